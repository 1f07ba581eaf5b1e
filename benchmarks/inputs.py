"""Seeded synthetic site tables."""

from pathlib import Path

import numpy as np
import polars as pl


def clustered(count, seed=0):
    """Sixty towns of uneven size and spread on a 1,000 square, with a rural tenth and skewed demand."""
    rng = np.random.default_rng(seed)
    towns, spread = rng.uniform(0, 1000, (60, 2)), rng.lognormal(2.7, 0.6, 60)
    town = rng.choice(60, count, p=rng.dirichlet(np.ones(60)))
    points = towns[town] + rng.standard_normal((count, 2)) * spread[town, None]
    rural = rng.random(count) < 0.1
    points[rural] = rng.uniform(0, 1000, (rural.sum(), 2))
    return points, np.ceil(rng.lognormal(3, 1, count))


def awkward(shape, count, seed=0):
    points, demand = clustered(count, seed)
    rng = np.random.default_rng(seed + 1)
    if shape == "outlier":
        points[0] = 1e8, -1e8
    elif shape == "dense city":
        points[count // 20 :] = 400 + points[count // 20 :] / 2000
        demand[count // 20 :] *= 1e5
    elif shape == "line":
        points[:, 1] = 0.5 * points[:, 0]
    elif shape == "repeats":
        points[count // 50 :] = points[rng.integers(300, size=count - count // 50)]
    elif shape == "nine orders":
        demand = 10 ** rng.uniform(-3, 6, count)
    elif shape == "utm":
        points = points + np.array([6e5, 5.4e6])
    return points, demand


SHAPES = ("outlier", "dense city", "line", "repeats", "nine orders", "utm")


def write(path, points, demand=None, globe=False):
    columns = {"id": np.arange(1, len(points) + 1)}
    if globe:
        columns |= {"lat": (25 + points[:, 1] / 42).round(6), "lon": (-123 + points[:, 0] / 19).round(6)}
    else:
        columns |= {"x": points[:, 0].round(6), "y": points[:, 1].round(6)}
    if demand is not None:
        columns["demand"] = demand.astype(int) if (demand % 1 == 0).all() else demand
    pl.DataFrame(columns).write_csv(path)
    return Path(path)
