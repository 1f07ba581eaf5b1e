"""Slow, plain answers that share no code with facloc."""

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

EARTH_KM = 6371.0088
ROUNDING = 1 + 1e-8


def distances(first, second, globe):
    """(len(first), len(second)); rows are (x, y) or (lat, lon)."""
    first, second = np.asarray(first, float)[:, None], np.asarray(second, float)[None]
    if not globe:
        return np.linalg.norm(first - second, axis=2)
    a, b = np.radians(first), np.radians(second)
    half = np.sin((a - b) / 2) ** 2
    return (
        2
        * EARTH_KM
        * np.arcsin(np.sqrt(np.clip(half[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * half[..., 1], 0, 1)))
    )


@dataclass
class Case:
    """A small problem. With a `matrix`, its columns are the existing facilities and then the candidates."""

    points: np.ndarray
    demand: np.ndarray
    k: int
    objective: str = "kmeans"
    globe: bool = False
    existing: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    candidates: np.ndarray | None = None
    matrix: np.ndarray | None = None
    rules: dict = field(default_factory=dict)

    @property
    def axes(self):
        return ("lat", "lon") if self.globe else ("x", "y")

    def rows(self, points, prefix):
        return [
            {"id": f"{prefix}{i}", **dict(zip(self.axes, map(float, p), strict=True))} for i, p in enumerate(points)
        ]

    def settings(self):
        sites = [row | {"demand": float(d)} for row, d in zip(self.rows(self.points, "S"), self.demand, strict=True)]
        given = {"sites": sites, "k": self.k, "objective": self.objective, **self.rules}
        given |= {"x": "x", "y": "y"} if "x" in sites[0] else {}
        if len(self.existing):
            given["existing"] = self.rows(self.existing, "E")
        if self.candidates is not None:
            given["candidates"] = self.rows(self.candidates, "C")
        if self.matrix is not None:
            columns = {
                name: [None if d == np.inf else float(d) for d in self.matrix[:, j]]
                for j, name in enumerate(self.names)
            }
            given["distances"] = {"id": [row["id"] for row in sites], **columns}
        return given

    @property
    def names(self):
        return [f"E{i}" for i in range(len(self.existing))] + [f"C{i}" for i in range(len(self.candidates))]

    def limit(self, name):
        return self.rules.get(name, np.inf)

    @property
    def longest(self):
        """Only coverage lets a site go without a route."""
        return min(self.limit("max_distance"), np.inf if self.objective == "coverage" else 1e99)

    def value(self, distance, demand):
        if self.objective == "worst":
            return distance.max(axis=-1, initial=0)
        if self.objective == "coverage":
            return (demand * (distance > self.limit("service_distance") * ROUNDING)).sum(axis=-1)
        return (demand * distance ** (2 if self.objective == "kmeans" else 1)).sum(axis=-1)


def random_case(seed, objective, ground, constraints, sites=6):
    """`ground` is plane, globe or matrix; `constraints` names what else the case has."""
    rng = np.random.default_rng(seed)
    globe = ground == "globe"

    def scatter(count):
        points = rng.uniform(0, 10, (count, 2)).round(2)
        return points * [2, 3] + [45, 165] - [0, 360] * (points[:, 1:] > 5) if globe else points

    case = Case(scatter(sites), rng.integers(1, 10, sites).astype(float), int(rng.integers(2, 4)), objective, globe)
    if "existing" in constraints:
        case.existing = scatter(1)
    if "candidates" in constraints or ground == "matrix":
        case.candidates = scatter(5)
    if ground == "matrix":
        case.matrix = rng.uniform(1, 9, (sites, len(case.names))).round(1)
        case.matrix[:, 1:][rng.random((sites, len(case.names) - 1)) < 0.12] = np.inf
    usual = distances(case.points, case.points, globe).mean() * (0.55 if case.candidates is None else 0.9)
    if "capacity" in constraints or "split" in constraints:
        case.rules["capacity"] = float(np.ceil(case.demand.sum() / case.k * rng.uniform(1, 1.3)))
    if "split" in constraints:
        case.rules["split"] = True
    if "range" in constraints:
        case.rules["max_distance"] = round(usual * rng.uniform(0.8, 1.5), 2)
    if "service" in constraints or objective == "coverage":
        case.rules["service_distance"] = round(usual * rng.uniform(0.4, 0.9), 2)
    if "service" in constraints:
        case.rules["service_share"] = round(rng.uniform(0.5, 0.9), 2)
    return case


def best_assignment(case, matrix, capacities=None):
    """The least objective with these (sites, facilities) distances, or infinity."""
    sites, k = matrix.shape
    capacities = np.full(k, case.limit("capacity")) if capacities is None else capacities
    if case.rules.get("split"):
        return _best_split(case, matrix, capacities)
    choices = np.array(list(product(range(k), repeat=sites)))
    distance = matrix[np.arange(sites), choices]
    loads = ((choices[:, :, None] == np.arange(k)) * case.demand[:, None]).sum(axis=1)
    covered = (distance <= case.limit("service_distance") * ROUNDING) @ case.demand
    allowed = (loads <= capacities).all(axis=1) & (distance <= case.longest * ROUNDING).all(axis=1)
    allowed &= covered * ROUNDING >= case.rules.get("service_share", 0) * case.demand.sum()
    return case.value(distance[allowed], case.demand).min(initial=np.inf)


def _best_split(case, matrix, capacities):
    sites, k = matrix.shape
    longest = case.longest
    for reach in np.unique(matrix[matrix <= longest]) if case.objective == "worst" else [longest]:
        costs = case.value(np.minimum(matrix, 1e6).reshape(-1, 1), 1.0)
        far = (matrix > case.limit("service_distance") * ROUNDING).reshape(1, -1)
        spare = (1 - case.rules.get("service_share", 0)) * case.demand.sum()
        found = linprog(
            costs,
            np.vstack([np.tile(np.eye(k), sites), far]),
            [*np.minimum(capacities, case.demand.sum()), spare],
            np.kron(np.eye(sites), np.ones(k)),
            case.demand,
            [(0, None if d <= reach * ROUNDING else 0) for d in matrix.ravel()],
        )
        if found.status == 0:
            return reach if case.objective == "worst" else found.fun
    return np.inf


def optimum(case):
    return _optimum_anywhere(case) if case.candidates is None else _optimum_on_candidates(case)


def _optimum_on_candidates(case):
    pinned = len(case.existing)
    matrix = case.matrix
    if matrix is None:
        matrix = distances(case.points, np.vstack([case.existing, case.candidates]), case.globe)
    subsets = combinations(range(pinned, matrix.shape[1]), case.k - pinned)
    return min(best_assignment(case, matrix[:, [*range(pinned), *chosen]]) for chosen in subsets)


def _optimum_anywhere(case):
    """Every partition into whole sites, with every choice of which sites must be within the service distance."""
    sites, pinned = len(case.points), len(case.existing)
    to_existing = distances(case.points, case.existing, case.globe)
    promised = "service_share" in case.rules or case.objective == "coverage"
    needed = case.rules.get("service_share", 0) * case.demand.sum()

    @cache
    def options(members, facility):
        """(covered demand, value) for each way to serve the members."""
        members = list(members)
        demand = case.demand[members]
        if demand.sum() > case.limit("capacity"):
            return []
        found = []
        for close in product([False, True], repeat=len(members)) if promised else [[False] * len(members)]:
            limits = np.minimum(np.where(close, case.limit("service_distance"), np.inf), case.limit("max_distance"))
            distance = to_existing[members, facility] if facility < pinned else _one_facility(case, members, limits)
            if distance is not None and (distance <= limits * (1 + 1e-7)).all():
                covered = demand[list(close)].sum() if members else 0.0
                found.append(
                    (
                        covered,
                        demand.sum() - covered if case.objective == "coverage" else case.value(distance, demand),
                    )
                )
        return [a for a in found if not any(b[0] > a[0] and b[1] <= a[1] for b in found)]

    best = np.inf
    for labels in product(range(case.k), repeat=sites):
        free = [label for label in dict.fromkeys(labels) if label >= pinned]
        if free != list(range(pinned, pinned + len(free))):
            continue
        groups = [options(tuple(i for i in range(sites) if labels[i] == j), min(j, pinned)) for j in range(case.k)]
        for picks in product(*groups):
            covered, parts = zip(*picks, strict=True)
            if sum(covered) * ROUNDING >= needed:
                best = min(best, max(parts) if case.objective == "worst" else sum(parts))
    return best


def _one_facility(case, members, limits):
    """The members' distances from the best place within `limits` of each, or None."""
    if len(members) <= 1:
        return np.zeros(len(members))
    points, demand = case.points[members].copy(), case.demand[members]
    if case.globe:
        points[:, 1] = (points[:, 1] - points[0, 1] + 180) % 360 - 180 + points[0, 1]
    apart = distances(points, points, case.globe)
    if (apart > (limits[:, None] + limits) * ROUNDING).any():
        return None
    unit, bounded = apart.max() or 1.0, np.isfinite(limits)
    if case.objective == "kmeans" and not case.globe and not bounded.any() and demand.any():
        return distances(points, [np.average(points, axis=0, weights=demand)], False)[:, 0]
    origin, size = points.mean(axis=0), np.ptp(points, axis=0).max() or 1.0

    def away(z):
        return distances(points, [origin + size * z[:2]], case.globe)[:, 0] / unit

    worst = case.objective in ("worst", "coverage")
    found = minimize(
        (lambda z: z[2]) if worst else (lambda z: case.value(away(z), demand) / (demand.sum() or 1)),
        [0.013, 0.007, 2.0],
        method="SLSQP",
        constraints={
            "type": "ineq",
            "fun": lambda z: np.append((limits / unit - away(z))[bounded], z[2] - away(z)),
        },
        tol=1e-13,
    )
    trials = [d for d in (away(found.x) * unit, *apart) if (d <= limits * (1 + 1e-7)).all()]
    return min(trials, key=lambda d: d.max() if worst else case.value(d, demand), default=None)


def audit(case, result, option):
    """Recompute an option's figures from its assignments, and check every constraint."""
    served = result.assignments(option)
    if option.unrouted_demand:
        assert case.objective == "coverage"
        routed = served.drop_nulls()
        assert option.unrouted_demand == pytest.approx(case.demand.sum() - routed["demand"].sum())
        assert option.objective_value == pytest.approx(
            option.unrouted_demand + case.value(routed["distance"].to_numpy(), routed["demand"].to_numpy())
        )
        return
    site = np.array([int(name[1:]) for name in served["id"]])
    facility = np.array([[f.id for f in option.facilities].index(name) for name in served["facility"]])
    if case.matrix is None:
        positions = [[getattr(f, axis) for axis in case.axes] for f in option.facilities]
        matrix = distances(case.points, positions, case.globe)
    else:
        matrix = case.matrix[:, [case.names.index(f.id) for f in option.facilities]]
    distance, demand = matrix[site, facility], served["demand"].to_numpy()
    close = {"rtol": 1e-7, "atol": 1e-7}
    assert len(option.facilities) == option.k
    np.testing.assert_allclose(served["distance"], distance, **close)
    np.testing.assert_allclose(np.bincount(site, demand), case.demand, **close)
    np.testing.assert_allclose(np.bincount(facility, demand, option.k), [f.demand for f in option.facilities], **close)
    np.testing.assert_allclose(option.objective_value, case.value(distance, demand), **close)
    np.testing.assert_allclose(option.avg_distance, distance @ demand / demand.sum(), **close)
    np.testing.assert_allclose(option.max_distance, distance.max(), **close)
    assert case.rules.get("split") or len(site) == len(case.demand)
    assert np.bincount(facility, demand).max() <= case.limit("capacity") * ROUNDING
    assert distance.max() <= case.limit("max_distance") * ROUNDING
    covered = demand[distance <= case.limit("service_distance") * ROUNDING].sum()
    assert covered * ROUNDING >= case.rules.get("service_share", 0) * demand.sum()
    kept = [[getattr(f, axis) for axis in case.axes] for f in option.facilities if f.existing]
    assert kept == case.existing.tolist()
    if "capacity" not in case.rules:
        np.testing.assert_allclose(distance, matrix.min(axis=1), **close)


def check_against_optimum(case, result, tolerance=1e-5):
    option, best = result.option(case.k), optimum(case)
    # Shares of a site can do better than the whole sites that the enumeration tries.
    enumerated = case.candidates is not None or not case.rules.get("split")
    if option.feasible:
        audit(case, result, option)
        assert option.objective_value <= best * (1 + tolerance) + 1e-7, f"{option.objective_value} is above {best}"
        assert not enumerated or option.objective_value >= best * (1 - 1e-5) - 1e-7, "better than the optimum"
        has_no_bound = case.candidates is None and case.objective == "coverage" and len(case.rules) > 1
        if not has_no_bound or option.lower_bound is not None:
            assert option.lower_bound <= min(best, option.objective_value) * (1 + 1e-7) + 1e-9
        assert case.candidates is None or option.gap < 1e-5
    else:
        assert best == np.inf, f"{option.reason}, but {best} is possible"
        assert option.reason.startswith("infeasible" if case.candidates is not None else ("infeasible", "none found"))
