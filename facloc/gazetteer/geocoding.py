"""From addresses to coordinates, or to the reason that there are none."""

from enum import IntEnum, auto

import polars as pl

from facloc.gazetteer import tables
from facloc.gazetteer.countries import possible_countries, settled_countries
from facloc.gazetteer.matching import DOMINANCE, agreeing, among, code_matches, parsed, preferring, town_matches
from facloc.records import record

_SAME_TOWN_KM = 25  # Namesakes this close are parts of one town, or as good as.
_VAST_KM = 700  # A rural Canadian code can span so much, and its town is then the better guide.
_LEAST_PEOPLE = 200  # For a place whose population is not known.
_REAL_REGIONS = 0.5  # Where a smaller share of the regions is known, they are the firm's own, such as East.
_ZONE_DIGITS = 3


class Verdict(IntEnum):
    BY_POSTCODE = auto()
    BY_TOWN = auto()
    BY_LARGEST_TOWN = auto()  # It has distant namesakes, all far smaller.
    BLANK = auto()
    UNKNOWN_COUNTRY = auto()
    UNSETTLED_COUNTRY = auto()
    UNKNOWN_REGION = auto()
    CONTRADICTION = auto()
    OTHER_REGION = auto()
    ZONE = auto()
    AMBIGUOUS = auto()
    UNKNOWN = auto()


@record
class Geocoded:
    """`places` has `lat`, `lon`, `country`, `verdict` and the `label` of a town for each address, in their order."""

    places: pl.DataFrame
    _towns: pl.DataFrame
    _countries: pl.DataFrame

    def choices(self, address: int) -> list[str]:
        """The towns that an address may mean, the largest first, or else the countries that have its postcode."""
        towns, country = self._towns.filter(address=address), self.places["country"][address]
        towns = preferring(preferring(towns, pl.col("in_area")), pl.col("country").eq_missing(country))
        labels = towns.sort("is_own_name", "population", "label", descending=True)["label"].unique(maintain_order=True)
        return labels.to_list() or self._countries.filter(address=address)["country"].sort().to_list()


def geocode(addresses: pl.DataFrame, home: str | None = None) -> Geocoded:
    """`addresses` has `postcode`, `city`, `region` and `country` as text. Those that name no country prefer `home`."""
    forms = parsed(addresses)
    everywhere = town_matches(forms)
    forms = _with_typed_countries(forms, everywhere)
    codes = code_matches(forms)
    possible = possible_countries(forms, everywhere, codes)
    forms = forms.join(settled_countries(possible, home), on="address", how="left", maintain_order="left")
    forms = forms.with_columns(country=pl.coalesce("iso", "settled"))
    own = forms.select("address", "country")
    codes, towns = (matches.join(own, on=["address", "country"]) for matches in (codes, everywhere))
    towns = preferring(towns, pl.col("in_area"))
    zones = _zones(forms, codes, towns)
    is_vast = (pl.col("country") == "CA") & (pl.col("code").str.slice(1, 1) == "0")
    codes = codes.filter(~among(zones), ~among(agreeing(codes.filter(is_vast), towns, _VAST_KM)))
    places = forms.join(codes.select("address", "lat", "lon"), on="address", how="left", maintain_order="left")
    meant = _meant(towns.filter(~among(codes)))
    places = places.join(meant, on="address", how="left", maintain_order="left", suffix="_town")
    verdict = (
        pl.when(pl.col("code").is_null() & pl.col("spelling").is_null())
        .then(Verdict.BLANK)
        .when("has_unknown_country")
        .then(Verdict.UNKNOWN_COUNTRY)
        .when(pl.col("country").is_null() & among(possible))
        .then(Verdict.UNSETTLED_COUNTRY)
        .when(among(zones) & ~among(towns))
        .then(Verdict.ZONE)
        .otherwise(_verdict_in_its_country(forms, codes, towns, everywhere))
    )
    places, is_placed = places.with_columns(verdict=verdict.cast(pl.Int8)), pl.col("verdict") < Verdict.BLANK
    axes = [pl.when(is_placed).then(pl.coalesce(axis, f"{axis}_town")) for axis in ("lat", "lon")]
    return Geocoded(places.select(*axes, "country", "verdict", "label"), everywhere, possible)


def _with_typed_countries(forms: pl.DataFrame, towns: pl.DataFrame) -> pl.DataFrame:
    """'Shanghai, China' is abroad even in a study of one country."""

    def is_found_in(column: str, matches: pl.DataFrame) -> pl.Expr:
        return among(forms.join(matches, left_on=["address", column], right_on=["address", "country"], how="semi"))

    is_abroad = pl.col("iso").is_not_null() & ~is_found_in("iso", towns.filter("in_area"))
    is_abroad &= is_found_in("area_as_country", towns)
    return forms.with_columns(iso=pl.when(is_abroad).then("area_as_country").otherwise("iso"))


def _zones(forms: pl.DataFrame, codes: pl.DataFrame, towns: pl.DataFrame) -> pl.DataFrame:
    """Where all ZIP codes have three digits they are probably zones, and not Puerto Rico's without their zeros."""
    zips = forms.filter(country="US").drop_nulls("code")
    are_short = bool((zips["code"].str.len_chars() <= _ZONE_DIGITS).all())
    return zips.filter(pl.lit(are_short), ~among(agreeing(codes, towns)))


def _verdict_in_its_country(
    forms: pl.DataFrame, codes: pl.DataFrame, towns: pl.DataFrame, everywhere: pl.DataFrame
) -> pl.Expr:
    in_regions = forms.join(tables.regions(), on=["country", "area_spelling"])
    has_code, has_town, is_agreed = among(codes), among(towns), among(agreeing(codes, towns))
    knows_area, is_in_area = among(in_regions), among(towns.filter("in_area"))
    are_real = in_regions["address"].n_unique() >= _REAL_REGIONS * forms["area_spelling"].count()
    has_area = pl.col("area_spelling").is_not_null() & (pl.col("is_typed_area") | are_real)
    is_elsewhere = ((has_area & knows_area) | among(everywhere.filter("in_area"))) & ~is_in_area
    code_fits_area = among(_in_their_regions(in_regions.filter(has_area, ~is_agreed), codes))
    # Elsewhere people write counties and provinces that the tables do not list.
    is_strange_area = has_area & ~knows_area & ~is_in_area & pl.col("country").is_in(tables.CODED_REGIONS)
    by_name = pl.col("town_verdict").fill_null(Verdict.UNKNOWN)
    return (
        pl.when(has_code & is_agreed)
        .then(Verdict.BY_POSTCODE)
        .when(is_strange_area & ~is_elsewhere & (has_code | has_town))
        .then(Verdict.UNKNOWN_REGION)
        # A village that the tables lack may have a namesake in another region.
        .when(
            has_code
            & pl.when(has_area & knows_area).then(code_fits_area & ~is_in_area).otherwise(~has_town & ~is_elsewhere)
        )
        .then(Verdict.BY_POSTCODE)
        .when(has_code)
        .then(Verdict.CONTRADICTION)
        .when(is_elsewhere & among(everywhere))
        .then(Verdict.OTHER_REGION)
        .when(has_area & ~is_in_area & (by_name == Verdict.BY_LARGEST_TOWN))
        .then(Verdict.AMBIGUOUS)
        .otherwise(by_name)
    )


def _in_their_regions(forms: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """The addresses whose postcode lies in their `area`, or just across its border."""
    coded = codes.join(forms.select("address", "area"), on="address", suffix="_named")
    inside = coded.filter(pl.col("area") == pl.col("area_named")).select("address")
    coded = coded.filter(~among(inside)).select("address", "country", "lat", "lon", area="area_named")
    if not len(coded):
        return inside
    towns = tables.towns(coded["country"].unique().to_list()).select("country", "area", "lat", "lon").collect()
    # Only towns of about the same latitude are paired.
    band = (2 * pl.col("lat")).round().cast(pl.Int64)
    coded = coded.with_columns(band=pl.int_ranges(band - 1, band + 2)).explode("band")
    pairs = coded.join(towns.with_columns(band=band), on=["country", "area", "band"], suffix="_town")
    apart = tables.kilometres(*map(pl.col, ("lat", "lon", "lat_town", "lon_town")))
    return pl.concat([inside, pairs.filter(apart <= _SAME_TOWN_KM).select("address")])


def _meant(towns: pl.DataFrame) -> pl.DataFrame:
    """The largest match of each address, and whether its namesakes leave it in doubt."""
    people = pl.col("population").clip(_LEAST_PEOPLE)
    # Former and foreign names count only where they are better known than the towns of that very name.
    largest_own = pl.when("is_own_name").then(people).max().over("address").fill_null(0)
    towns = towns.filter(pl.col("is_own_name") | (people > largest_own))
    towns = preferring(towns, pl.col("in_area") & pl.col("is_postal"))
    towns = towns.sort("address", "population", "lat", "lon", descending=[False, True, False, False])
    largest = [pl.col(axis).first().over("address") for axis in ("lat", "lon")]
    is_distant = tables.kilometres(pl.col("lat"), pl.col("lon"), *largest) > _SAME_TOWN_KM
    towns = towns.with_columns(rivals=people * is_distant)
    meant = towns.group_by("address").agg(pl.first("lat", "lon", "label"), people.first(), pl.sum("rivals"))
    is_clear = pl.col("population") >= DOMINANCE * pl.col("rivals")
    in_doubt = pl.when(is_clear).then(Verdict.BY_LARGEST_TOWN).otherwise(Verdict.AMBIGUOUS)
    verdict = pl.when(rivals=0).then(Verdict.BY_TOWN).otherwise(in_doubt)
    return meant.select("address", "lat", "lon", "label", town_verdict=verdict)
