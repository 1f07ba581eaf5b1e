"""Every town and postcode that an address might mean. Addresses are rows of a frame, numbered by `address`."""

import polars as pl

from facloc.gazetteer import tables
from facloc.gazetteer.spelling import KNOWN_PARTS, OLD_PREFIXES, folded, prefix_and_code, without_zeros

_AGREEING_KM = 80  # A rural postcode can lie this far from the town that it is named for.
DOMINANCE = 20  # A town is meant if it has this many times the people of all its distant namesakes together.
# As in Wetter (Hessen), Lyon Cedex 03, Dublin 2 and Frankfurt/Main.
_QUALIFIER = r"(?i)\s*(\(|/|\bcedex\b|\s\d).*"
_TRAILING_CODE = r"^(.*\p{Ll}\.?)\s+([A-Z]{2,3})$"


def parsed(addresses: pl.DataFrame) -> pl.DataFrame:
    """The compared forms: `code`, `spelling`, `area_spelling` and `iso`. A city may hold 'Nashville, TN, USA'."""
    city = _with_code_apart(pl.col("city")).str.replace_all(r",\s*,", ",").str.splitn(",", 3).struct
    prefix, code = prefix_and_code(pl.col("postcode"))
    forms = addresses.with_row_index("address").with_columns(
        code=code,
        prefix=prefix.replace(OLD_PREFIXES),
        spelling=folded(city.field("field_0")),
        short_spelling=folded(city.field("field_0").str.replace(_QUALIFIER, "")),
        area_spelling=pl.coalesce(folded(city.field("field_1")), folded(pl.col("region"))),
        land=pl.coalesce(folded(city.field("field_2")), folded(pl.col("country"))),
        is_typed_area=folded(city.field("field_1")).is_not_null(),
    )

    def iso(name: pl.Expr) -> pl.Expr:
        return name.replace_strict(tables.countries(), default=None, return_dtype=pl.String)

    # In the US, 'DE 19801' is in Delaware.
    regions = tables.regions().select(pl.concat_str("country", "area_spelling")).to_series()
    letters = folded(pl.col("prefix"))
    is_region = pl.concat_str(iso(pl.col("land")), letters).is_in(regions.implode()).fill_null(False)
    return forms.with_columns(
        iso=pl.coalesce(pl.when(~is_region).then(iso(letters)), iso(pl.col("land"))),
        area_as_country=pl.when("is_typed_area").then(iso(pl.col("area_spelling"))),
        has_unknown_country=pl.col("land").is_not_null() & iso(pl.col("land")).is_null(),
    )


def _with_code_apart(city: pl.Expr) -> pl.Expr:
    """'Nashville TN' ends in a region, and 'Edwards AFB' does not."""
    code = city.str.extract(_TRAILING_CODE, 2).str.to_lowercase()
    is_code = code.is_in(tables.regions()["area_spelling"].implode()) | code.is_in(list(tables.countries()))
    return pl.when(is_code).then(city.str.replace(_TRAILING_CODE, "$1,$2")).otherwise(city)


def _spellings(names: list[str]) -> list[str | None]:
    return pl.select(folded(pl.lit(pl.Series(names, dtype=pl.String)))).to_series().to_list()


def country_code(name: str) -> str | None:
    return tables.countries().get(_spellings([name])[0] or "")


def is_region_or_country(names: list[str]) -> bool:
    """Whether each of them is."""
    return all(name in tables.countries() or name in tables.regions()["area_spelling"] for name in _spellings(names))


def town_matches(forms: pl.DataFrame) -> pl.DataFrame:
    """The towns of each address's name in any country. `in_area` says whether its region fits too."""
    named = pl.concat(
        forms.select("address", "area_spelling", "area_as_country", spelling=column, is_whole=column == "spelling")
        for column in ("spelling", "short_spelling")
    )
    named = named.drop_nulls("spelling").unique(["address", "spelling"], keep="first")
    towns = tables.towns().with_columns(spelling=pl.col("spellings").str.split("|")).drop("spellings")
    towns = towns.with_columns(own=pl.col("spelling").list.first()).explode("spelling")
    found = named.lazy().join(towns if len(named) else towns.head(0), on="spelling")
    found = found.filter(pl.col("is_whole") | ~pl.col("is_whole").any().over("address"))
    areas = tables.regions().lazy().with_columns(in_area=True)
    found = found.join(areas, on=["country", "area", "area_spelling"], how="left")
    return found.select(
        *("address", "country", "lat", "lon", "population", "is_postal"),
        label=tables.label(),
        is_own_name=pl.col("own") == pl.col("spelling"),
        in_area=pl.col("in_area").is_not_null() | pl.col("area_as_country").eq_missing(pl.col("country")),
    ).collect()


def code_matches(forms: pl.DataFrame) -> pl.DataFrame:
    """One row for each address and country that has its postcode, whole or else in part."""
    coded = forms.select("address", "code", "iso").drop_nulls("code")
    known = tables.postcodes(None if coded["iso"].has_nulls() else coded["iso"].unique().to_list()).collect()
    found = [coded.with_columns(without_zeros(pl.col("code"))).join(known, on="code")]
    for country, pattern in KNOWN_PARTS.items():
        part = coded.with_columns(without_zeros(pl.col("code").str.extract(pattern))).drop_nulls("code")
        found += [part.join(known.filter(country=country), on="code")] if len(part) else []
    matches = pl.concat(found).filter(pl.col("iso").is_null() | (pl.col("iso") == pl.col("country")))
    return matches.unique(["address", "country"], keep="first").select(
        "address", "country", "lat", "lon", "code", "area"
    )


def agreeing(codes: pl.DataFrame, towns: pl.DataFrame, kilometres: float = _AGREEING_KM) -> pl.DataFrame:
    """The addresses and countries in which the postcode lies near a town of that name."""
    pairs = codes.join(towns.select("address", "country", "lat", "lon"), on=["address", "country"], suffix="_town")
    apart = tables.kilometres(*map(pl.col, ("lat", "lon", "lat_town", "lon_town")))
    return pairs.filter(apart <= kilometres).select("address", "country").unique()


def among(matches: pl.DataFrame) -> pl.Expr:
    return pl.col("address").is_in(matches["address"].implode())


def preferring(matches: pl.DataFrame, is_better: pl.Expr) -> pl.DataFrame:
    """For each address, only the better matches if it has any."""
    marked = matches.with_columns(is_better=is_better)
    return marked.filter(pl.col("is_better") | ~pl.col("is_better").any().over("address")).drop("is_better")
