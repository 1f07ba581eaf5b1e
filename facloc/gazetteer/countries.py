"""The country of addresses that name none, where the data settle it."""

import polars as pl

from facloc.gazetteer import tables
from facloc.gazetteer.matching import DOMINANCE, agreeing

_FITS_ALL, _FITS_TOO = 0.95, 0.8  # Shares of a table's addresses: for its one country, and for a rival.
_FEWEST_FITTING = 3  # From so many, one stray address does not unsettle a short table.
_WELL_KNOWN = 200_000  # People.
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
    # Without a region, Paris may be the one at home or the one abroad. With one, 'Salem, IN' is at home or in doubt.
    has_region = pl.col("strength") >= _BY_REGION
    at_home = is_home & (has_region | ~(is_dominant & ~is_home).any().over("address"))
    # Abroad, a small town's bare name or a bare code may be a slip of the pen.
    abroad = (people >= _WELL_KNOWN) & ~is_home.any().over("address") if home else pl.col("strength") > _BY_CODE
    is_settled = at_home | (is_alone & has_region) | (abroad & ~has_region & (is_dominant | is_alone))
    return possible.filter(is_settled).select("address", settled="country")


def _common_country(possible: pl.DataFrame) -> str | None:
    counts = possible["country"].value_counts(sort=True)
    (most, rival, *_), total = [*counts["count"], 0, 0], possible["address"].n_unique()
    fits_all = most >= min(_FITS_ALL * total, max(total - 1, _FEWEST_FITTING))
    return counts["country"][0] if total and fits_all and rival < _FITS_TOO * most else None
