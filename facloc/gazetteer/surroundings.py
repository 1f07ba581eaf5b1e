"""The real towns around some sites."""

from collections.abc import Collection

import numpy as np
import polars as pl

from facloc.arrays import Floats
from facloc.gazetteer import tables
from facloc.gazetteer.tables import GLOBE

_MARGIN_SHARE, _LEAST_MARGIN_KM = 0.1, 50  # Beyond the sites, as a share of their extent.
_FEW_SITES, _NEARLY_ALL = 100, 0.8
_SAMPLE, _WITNESSES = 20_000, 4  # A site is in a country if this many nearest places are, which a border town fails.


def towns_around(coordinates: Floats, least_people: int, countries: Collection[str]) -> pl.DataFrame:
    """Labels and coordinates, the largest first. Without `countries`, those are taken in which the sites lie."""
    points, table = GLOBE.embed(coordinates), tables.towns(countries or None).drop("spellings").collect()
    towns = GLOBE.embed(table["lat", "lon"].to_numpy().T)
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    margin = max(_MARGIN_SHARE * float((high - low).max()), _LEAST_MARGIN_KM / GLOBE.scale)
    is_near = ((towns >= low - margin) & (towns <= high + margin)).all(axis=0)
    table = table.filter(is_near)
    if not countries and len(table):
        table = table.filter(pl.col("country").is_in(_countries_of(points, towns[:, is_near], table["country"])))
    table = table.filter(~pl.col("is_district"), pl.col("population") >= least_people)
    table = table.sort("population", descending=True, maintain_order=True).select("lat", "lon", label=tables.label())
    copy = pl.col("label").cum_count().over("label")
    return table.with_columns(
        pl.when(copy > 1).then(pl.format("{} ({})", "label", copy)).otherwise("label").alias("label")
    )


def main_country(coordinates: Floats) -> str | None:
    """The one that nearly all sites are nearest to."""
    table, points = (
        tables.landmarks().collect(),
        GLOBE.embed(coordinates[:, :: coordinates.shape[1] // _FEW_SITES + 1]),
    )
    nearest = (points.T @ GLOBE.embed(table["lat", "lon"].to_numpy().T)).argmax(axis=1)
    country, count = table["country"].gather(nearest).value_counts(sort=True).row(0)
    return country if count >= _NEARLY_ALL * len(nearest) else None


def _countries_of(points: Floats, towns: Floats, countries: pl.Series) -> list[str]:
    from scipy.spatial import KDTree

    ranks = list(range(1, min(_WITNESSES, len(countries)) + 1))
    nearest = KDTree(towns.T).query(points[:, :: points.shape[1] // _SAMPLE + 1].T, ranks)[1]
    seen = countries.to_numpy()[nearest]
    is_clear = (seen == seen[:, :1]).all(axis=1)
    return np.unique(seen[is_clear, 0] if is_clear.any() else seen[:, 0]).tolist()
