"""The packed tables. tools/pack_places.py writes them."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

import polars as pl

from facloc.spatial.geometry import EARTH_RADIUS, Sphere

FOLDER = Path(__file__).with_name("data")
GLOBE = Sphere(EARTH_RADIUS["km"])
STEPS_PER_DEGREE = 1000
CODED_REGIONS = ("US", "CA", "AU")  # Where people say the state, and not the country.


def _placed(name: str, countries: Collection[str] | None) -> pl.LazyFrame:
    table = pl.scan_parquet(FOLDER / f"{name}.parquet", glob=False)
    table = table if countries is None else table.filter(pl.col("country").is_in(list(countries)))
    return table.with_columns(pl.col("lat", "lon") / STEPS_PER_DEGREE)


def towns(countries: Collection[str] | None = None) -> pl.LazyFrame:
    """`spellings` are joined by bars, the town's own first. `is_postal` marks the town that the post means by it."""
    return _placed("towns", countries)


def landmarks() -> pl.LazyFrame:
    """The towns that are known well enough to name a facility by."""
    return _placed("landmarks", None)


def postcodes(countries: Collection[str] | None = None) -> pl.LazyFrame:
    return _placed("postcodes", countries)


@cache
def regions() -> pl.DataFrame:
    """Each spelling of a region, with its country and the `area` that the towns carry."""
    return pl.read_parquet(FOLDER / "regions.parquet", glob=False)


@cache
def countries() -> dict[str, str]:
    """From each spelling to the two-letter code."""
    return dict(pl.read_parquet(FOLDER / "countries.parquet", glob=False).iter_rows())


def label() -> pl.Expr:
    """'Fort Worth, TX' or 'Lyon, France'."""
    return pl.concat_str("name", "within", separator=", ")


def kilometres(lat: pl.Expr, lon: pl.Expr, other_lat: pl.Expr, other_lon: pl.Expr) -> pl.Expr:
    north, east = ((lat - other_lat).radians() / 2).sin(), ((lon - other_lon).radians() / 2).sin()
    half_chord = (north**2 + lat.radians().cos() * other_lat.radians().cos() * east**2).sqrt()
    return 2 * EARTH_RADIUS["km"] * half_chord.clip(0, 1).arcsin()
