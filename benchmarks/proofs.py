"""How tight the certified gaps are, and that no bound exceeds a known optimum."""

from pathlib import Path

import numpy as np
from free_placement import sites
from harness import facloc, records, say
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

OBJECTIVES = ("kmeans", "distance")


def _gaps(label, paths, counts):
    found = {
        (path.stem, objective, k): facloc(path, "-k", k, "--objective", objective, "--prove")
        for path in paths
        for objective in OBJECTIVES
        for k in counts
    }
    gaps = {case: 100 * run.options[0]["gap"] for case, run in found.items()}
    worst = max(gaps, key=gaps.get)
    longest = max(run.seconds for run in found.values())
    say(
        label,
        f"median gap {np.median(list(gaps.values())):.4f}%, worst {gaps[worst]:.4f}% {worst}",
        f"longest {longest:.1f} s",
    )


def _duality_gap(path, k, value):
    """How far below `value` the best possible prices leave the bound: a linear program over every set of sites."""
    points = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    members = (np.arange(1, 2 ** len(points))[:, None] >> np.arange(len(points))) & 1
    centres = members @ points / members.sum(axis=1, keepdims=True) + 1e-3
    for _ in range(300):
        distance = np.maximum(cdist(centres, points), 1e-12)
        centres = (members / distance) @ points / (members / distance).sum(axis=1, keepdims=True)
    costs = np.minimum((members * distance).sum(axis=1), (members @ cdist(points, points)).min(axis=1))
    constraints = np.vstack([members.T, np.ones(len(members))])
    return 1 - linprog(costs, A_eq=constraints, b_eq=[1] * len(points) + [k]).fun / value


def gaps(data):
    """Certified gaps for free placement."""
    warehouses = Path(__file__).parents[1] / "examples/warehouses.csv"
    for objective in OBJECTIVES:
        unasked = facloc(warehouses, "-k", "1-10", "--objective", objective).options
        say(f"17 warehouses, {objective}, unasked", *(f"{100 * option['gap']:.4f}%" for option in unasked))
        for option in unasked:
            if option["gap"] > 1e-4 and objective == "distance":
                least = _duality_gap(warehouses, option["k"], option["objective_value"])
                say(f"at k = {option['k']} no prices can do better than {100 * least:.4f}%")
    medium = [data / f"planar/{name}.csv" for name in ("gr666", "u1060", "p654")] + [data / "geo/us_counties_2020.csv"]
    _gaps("up to 3,221 sites, k = 2-10", medium, [2, 4, 6, 8, 10])
    _gaps("up to 3,221 sites, k = 50", medium, [50])
    _gaps("US tracts, k = 10", [data / "geo/us_tracts_2020.csv"], [10])
    _gaps("1M sites, k = 10", [sites(10**6), sites(10**6, True)], [10])


def bounds_hold(data):
    """Bounds for free placement against every proven k-means optimum on the plane."""
    cases = [case for case in records(data, "kmeans") if case["status"] == "optimal" and case["instance"] != "iris"]
    bounds = [
        facloc(data / f"planar/{case['instance']}.csv", "-k", case["k"], "--prove").options[0]["lower_bound"]
        for case in cases
    ]
    for case, bound in zip(cases, bounds, strict=True):
        if bound > case["value"] * (1 + 1e-5):
            say(f"{case['instance']}, k = {case['k']}", f"bound {bound:.2f}", f"record {case['value']}")
    ratios = np.divide(bounds, [case["value"] for case in cases])
    # The records have six digits.
    say(
        f"{(ratios > 1 + 1e-5).sum()} of {len(cases)} bounds exceed their record",
        f"highest ratio {ratios.max():.6f}",
    )
