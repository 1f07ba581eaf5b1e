"""Addresses against their true positions, and what looking them up adds to a large run."""

import numpy as np
import polars as pl
from harness import cached, facloc, say

from facloc.gazetteer import tables
from facloc.gazetteer.geocoding import geocode

ORDER_LINES, CUSTOMERS = 1_000_000, 30_000


def _order_lines():
    """Each customer is a real town with the ZIP code nearest to it."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    codes, towns = tables.postcodes(["US"]).collect(), tables.towns(["US"]).filter("is_postal").collect()
    towns = towns.sample(min(CUSTOMERS, len(towns)), seed=0)
    nearest = KDTree(codes["lat", "lon"].to_numpy()).query(towns["lat", "lon"].to_numpy())[1]
    customers = codes[nearest].select("lat", "lon", zip="code", city=towns["name"], state=towns["within"])
    lines = customers[rng.integers(len(customers), size=ORDER_LINES)]
    return lines.with_columns(demand=rng.integers(1, 100, ORDER_LINES)).with_row_index("id")


def places(data):
    """Breweries with known coordinates, and a million order lines."""
    known = pl.read_csv(data / "places/known_addresses.csv", infer_schema=False).rename({"state": "region"})
    truth = [pl.lit(known[axis].cast(pl.Float64)) for axis in ("lat", "lon")]
    for dropped in ([], ["city", "region"], ["postcode"], ["postcode", "region"], ["country"]):
        addresses = known.drop("lat", "lon").with_columns(**dict.fromkeys(dropped, pl.lit(None, pl.String)))
        errors = geocode(addresses).places.select(tables.kilometres(pl.col("lat"), pl.col("lon"), *truth)).to_series()
        placed = f"{errors.is_not_null().mean():.2%} placed"
        far = f"{(errors > 100).mean():.2%} beyond 100 km"
        say(f"without {dropped}" if dropped else "whole", placed, f"median {errors.median():.1f} km", far)
    for name, dropped in (("coordinates", []), ("addresses", ["lat", "lon"])):
        path = cached(f"order-{name}.csv", lambda path, dropped=dropped: _order_lines().drop(dropped).write_csv(path))
        say(f"a million lines with {name}", f"{facloc(path, '-k', 5, '--skip-invalid', repeats=3).seconds:.2f} s")
