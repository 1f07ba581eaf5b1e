"""From addresses to coordinates, or to the reason that there are none."""

from dataclasses import dataclass
from enum import IntEnum, auto

import polars as pl

from facloc.gazetteer import tables
from facloc.gazetteer.countries import possible_countries, settled_countries
from facloc.gazetteer.matching import DOMINANCE, agreeing, code_matches, parsed, preferring, town_matches

_SAME_TOWN_KM = 25  # Namesakes this close are parts of one town, or as good as.
_VAST_KM = 700  # A rural Canadian code can span so much, and its town is then the better guide.
_LEAST_PEOPLE = 200  # For a place whose population is not known.


class Verdict(IntEnum):
    BY_POSTCODE = auto()
    BY_TOWN = auto()
    BY_LARGEST_TOWN = auto()  # It has distant namesakes, all far smaller.
    BLANK = auto()
    UNKNOWN_COUNTRY = auto()
    UNSETTLED_COUNTRY = auto()
    CONTRADICTION = auto()
    OTHER_REGION = auto()
    AMBIGUOUS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Geocoded:
    """`places` has `lat`, `lon`, `country` and `verdict` for each address, in their order."""

    places: pl.DataFrame
    _towns: pl.DataFrame
    _countries: pl.DataFrame

    def choices(self, address: int) -> list[str]:
        """The towns that an address may mean, the largest first, or else the countries that have its postcode."""
        towns, country = self._towns.filter(address=address), self.places["country"][address]
        if self.places["verdict"][address] != Verdict.OTHER_REGION:
            towns = preferring(preferring(towns, pl.col("country").eq_missing(country)), pl.col("in_area"))
        labels = towns.sort("is_own_name", "population", "label", descending=True)["label"].unique(maintain_order=True)
        return labels.to_list() or self._countries.filter(address=address)["country"].sort().to_list()


def geocode(addresses: pl.DataFrame, home: str | None = None) -> Geocoded:
    """`addresses` has `postcode`, `city`, `region` and `country` as text. Those that name no country prefer `home`."""
    forms = parsed(addresses)
    everywhere = town_matches(forms)
    # 'Shanghai, China' is abroad even in a study of one country.
    abroad = forms.join(
        everywhere.filter("in_area"), left_on=["address", "iso"], right_on=["address", "country"], how="anti"
    )
    abroad = abroad.join(
        everywhere, left_on=["address", "area_as_country"], right_on=["address", "country"], how="semi"
    )
    forms = forms.with_columns(
        iso=pl.when(pl.col("address").is_in(abroad["address"].implode())).then("area_as_country").otherwise("iso")
    )
    codes = code_matches(forms)
    possible = possible_countries(forms, everywhere, codes)
    forms = forms.join(settled_countries(possible, home), on="address", how="left", maintain_order="left")
    forms = forms.with_columns(country=pl.coalesce("iso", "settled"))
    own = forms.select("address", "country")
    codes, towns = (matches.join(own, on=["address", "country"]) for matches in (codes, everywhere))
    towns = preferring(towns, pl.col("in_area"))
    is_vast = (pl.col("country") == "CA") & (pl.col("code").str.slice(1, 1) == "0")
    codes = codes.join(agreeing(codes.filter(is_vast), towns, _VAST_KM), on="address", how="anti").drop("code")

    def among(matches: pl.DataFrame) -> pl.Expr:
        return pl.col("address").is_in(matches["address"].implode())

    knows_area = among(forms.join(tables.regions(), on=["country", "area_spelling"], how="semi"))
    is_elsewhere = (knows_area | among(everywhere.filter("in_area"))) & ~among(towns.filter("in_area"))
    doubtful = forms.filter(is_elsewhere & among(towns)).join(tables.regions(), on=["country", "area_spelling"])
    has_code, has_town, is_agreed = among(codes), among(towns), among(agreeing(codes, towns))
    verdict = (
        pl.when(pl.col("code").is_null() & pl.col("spelling").is_null())
        .then(Verdict.BLANK)
        .when("has_unknown_country")
        .then(Verdict.UNKNOWN_COUNTRY)
        .when(pl.col("country").is_null() & among(possible))
        .then(Verdict.UNSETTLED_COUNTRY)
        # A village that the tables lack may have a namesake in another region.
        .when(has_code & (is_agreed | ~has_town | among(_in_their_regions(doubtful, codes))))
        .then(Verdict.BY_POSTCODE)
        .when(has_code)
        .then(Verdict.CONTRADICTION)
        .when(is_elsewhere & among(everywhere))
        .then(Verdict.OTHER_REGION)
        .otherwise(pl.col("town_verdict").fill_null(Verdict.UNKNOWN))
    )
    places = forms.join(codes.drop("country"), on="address", how="left", maintain_order="left")
    meant = _meant(towns.join(codes, on="address", how="anti"))
    places = places.join(meant, on="address", how="left", maintain_order="left", suffix="_town")
    places = places.with_columns(verdict=verdict.cast(pl.Int8))
    is_placed = pl.col("verdict") < Verdict.BLANK
    axes = [pl.when(is_placed).then(pl.coalesce(axis, f"{axis}_town")) for axis in ("lat", "lon")]
    return Geocoded(places.select(*axes, "country", "verdict"), everywhere, possible)


def _in_their_regions(forms: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """The addresses whose postcode lies by some town of their `area`."""
    coded = codes.join(forms.select("address", "area"), on="address")
    if not len(coded):
        return coded
    towns = tables.towns(coded["country"].unique().to_list()).select("country", "area", "lat", "lon").collect()
    # Only towns of about the same latitude are paired.
    bands = pl.col("lat").round().cast(pl.Int32)
    coded = coded.with_columns(band=pl.int_ranges(bands - 1, bands + 2)).explode("band")
    pairs = coded.join(towns.with_columns(band=bands.cast(pl.Int64)), on=["country", "area", "band"], suffix="_town")
    return pairs.filter(tables.kilometres(*map(pl.col, ("lat", "lon", "lat_town", "lon_town"))) <= _SAME_TOWN_KM)


def _meant(towns: pl.DataFrame) -> pl.DataFrame:
    """The largest match of each address, and whether its namesakes leave it in doubt."""
    people = pl.col("population").clip(_LEAST_PEOPLE)
    # Former and foreign names count only where they are far better known than the towns of that very name.
    largest_own = pl.when("is_own_name").then(people).max().over("address").fill_null(0)
    towns = towns.filter(pl.col("is_own_name") | (people > largest_own))
    towns = preferring(towns, pl.col("in_area") & pl.col("is_postal"))
    towns = towns.sort("address", "population", "lat", "lon", descending=[False, True, False, False])
    largest = [pl.col(axis).first().over("address") for axis in ("lat", "lon")]
    towns = towns.with_columns(
        rivals=people * (tables.kilometres(pl.col("lat"), pl.col("lon"), *largest) > _SAME_TOWN_KM)
    )
    meant = towns.group_by("address").agg(pl.first("lat", "lon"), people.first(), pl.sum("rivals"))
    is_clear = pl.col("population") >= DOMINANCE * pl.col("rivals")
    in_doubt = pl.when(is_clear).then(Verdict.BY_LARGEST_TOWN).otherwise(Verdict.AMBIGUOUS)
    return meant.select(
        "address", "lat", "lon", town_verdict=pl.when(rivals=0).then(Verdict.BY_TOWN).otherwise(in_doubt)
    )
