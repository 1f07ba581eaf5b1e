"""The country of addresses that name none, where the data settle it."""

import polars as pl

from facloc.gazetteer import tables
from facloc.gazetteer.matching import DOMINANCE, agreeing

_FITS_ALL, _FITS_TOO = 0.95, 0.8  # Shares of a table's addresses: for its one country, and for a rival.
_BY_CODE, _BY_NAME, _BY_REGION, _BY_BOTH = range(4)  # How strongly a match speaks for a country.


def possible_countries(forms: pl.DataFrame, towns: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """For each address without a country, those with the best evidence, and their largest town of that name."""
    unplaced = forms.filter(pl.col("iso").is_null()).select("address", "area_spelling")
    towns, codes = (matches.join(unplaced, on="address") for matches in (towns, codes))
    in_region = codes.join(tables.regions(), on=["country", "area_spelling"], how="semi")

    def evidence(matches: pl.DataFrame, strength: int | pl.Expr, people: str | int = 0) -> pl.DataFrame:
        columns = matches.with_columns(strength=strength, people=people)
        return columns.select("address", "country", pl.col("strength", "people").cast(pl.Int64))

    found = pl.concat(
        [
            evidence(codes, _BY_CODE),
            evidence(in_region, _BY_NAME),
            evidence(towns, pl.when("in_area").then(_BY_REGION).otherwise(_BY_NAME), "population"),
            evidence(agreeing(codes, towns), _BY_BOTH),
        ]
    )
    found = found.filter(pl.col("strength") == pl.col("strength").max().over("address"))
    return found.group_by("address", "country").agg(pl.max("strength", "people"))


def settled_countries(possible: pl.DataFrame, home: str | None) -> pl.DataFrame:
    """`address` and `settled`. `home` is the country of the rest of the study, if it has just one."""
    home, people = home or _common_country(possible), pl.col("people")
    is_home, is_alone = pl.col("country") == (home or ""), pl.len().over("address") == 1
    is_dominant = people > DOMINANCE * (people.sum().over("address") - people)
    # At home, Paris may be either. Abroad, a bare name or code may be a slip of the pen.
    at_home = is_home & ~(is_dominant & ~is_home).any().over("address")
    is_proven = is_alone & (pl.col("strength") >= _BY_REGION)
    is_settled = is_proven | (at_home if home else is_dominant | (is_alone & (pl.col("strength") > _BY_CODE)))
    return possible.filter(is_settled).select("address", settled="country")


def _common_country(possible: pl.DataFrame) -> str | None:
    counts = possible["country"].value_counts(sort=True)
    shares = [*(counts["count"] / (possible["address"].n_unique() or 1)), 0.0, 0.0]
    return counts["country"][0] if shares[0] >= _FITS_ALL and shares[1] < _FITS_TOO * shares[0] else None
