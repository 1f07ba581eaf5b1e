"""Mid-sized problems built around a known network, with limits that it only just keeps."""

import numpy as np
from reference import Case, distances

KINDS = ("today", "candidates", "matrix", "anywhere")
OBJECTIVES = ("distance", "kmeans", "coverage", "worst", "distance")


def planted(seed):
    """Settings for `solve`, and the objective value of a network that keeps them."""
    rng = np.random.default_rng(seed)
    kind, objective = KINDS[seed % 4], OBJECTIVES[seed % 5]
    count, k = int(rng.integers(100, 401)), int(rng.choice([3, 6, 12, 25, 40]))
    length, weight = 10.0 ** rng.choice([-5, 0, 0, 7]), 10.0 ** rng.choice([-6, 0, 0, 9])
    points = (rng.uniform(0, 100, (8, 2))[rng.integers(8, size=count)] + rng.normal(0, 9, (count, 2))) * length
    demand = np.ceil(rng.lognormal(3, rng.choice([0.3, 1.2]), count)) * weight
    spots = points[rng.choice(count, k + 10, replace=False)] + rng.normal(0, 2, (k + 10, 2)) * length
    # Most networks are near the optimum, where a bound that is a little too high shows.
    noise = rng.choice([0.0, 0.05, 0.3])
    for _ in range(20 * (noise < 0.3)):
        mine = distances(points, spots[:k], False).argmin(axis=1) == np.arange(k)[:, None]
        used = np.flatnonzero(mine.any(axis=1))
        spots[used] = (mine[used] * demand) @ points / (mine[used] @ demand)[:, None]
    matrix = distances(points, spots, False)
    served_by = (matrix[:, :k] * rng.lognormal(0, noise, (count, k))).argmin(axis=1)
    trips, loads = matrix[np.arange(count), served_by], np.bincount(served_by, demand, k)

    case = Case(points, demand, k, objective)
    limits = rng.permutation(["capacity", "range", "share"])[: rng.integers(1, 4)]
    if "share" in limits or objective == "coverage":
        case.rules["service_distance"] = float(np.quantile(trips, 0.7))
    if "share" in limits:
        case.rules["service_share"] = float(demand @ (trips <= case.rules["service_distance"]) / demand.sum())
    if "range" in limits:
        case.rules["max_distance"] = float(trips.max())
    if "capacity" in limits:
        case.rules |= {"capacity": float(loads.max()), "split": bool(rng.random() < 0.3)}
    if kind == "today":
        case.existing = spots[:k]
    elif kind != "anywhere":
        case.candidates = spots
    if kind == "matrix":
        far = matrix > np.maximum(trips[:, None], np.quantile(matrix, rng.choice([0.2, 0.6])))
        case.matrix = np.where(far, rng.choice([np.inf, 1e4 * length, 1e9 * length, 1e12]), matrix)
    settings = case.settings()
    if "capacity" in limits and kind != "anywhere" and rng.random() < 0.6:
        room = loads * rng.choice([1, 1.02, 1.1])
        for place, capacity in zip(settings["existing" if kind == "today" else "candidates"], room, strict=False):
            place["capacity"] = float(capacity) or None
    return settings, float(case.value(trips, demand))
