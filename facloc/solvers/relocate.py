"""The centre step under constraints: the best place for each group that keeps its sites in reach."""

from dataclasses import replace

import numpy as np

from facloc.model.arrays import Floats, Ints, smallest
from facloc.model.geometry import squared_norm
from facloc.model.objectives import SLACK
from facloc.model.problem import Places, Problem
from facloc.model.solution import Solution
from facloc.solvers.cloud import Cloud
from facloc.solvers.effort import Work
from facloc.solvers.enclose import enclosing_centres
from facloc.solvers.ground import Ground
from facloc.solvers.settle import polish

# Aim just inside each limit, so that the answer also passes a check that allows no rounding.
_INSIDE = 1 - 2e-9


def relocate(problem: Problem, ground: Ground, solution: Solution, work: Work) -> Places:
    served, rules, pinned = solution.assignment(), problem.rules, len(problem.existing)
    shares = replace(ground.rows, points=ground.rows.points[:, served.site], weights=served.demand)
    centres = problem.points(solution.facilities).copy()
    if problem.objective.longest:
        return problem.with_new(enclosing_centres(shares, centres, served.facility, work)[:, pinned:])
    total = problem.sites.total_demand
    spare = 0.0 if problem.objective.uncovered else solution.covered_demand - rules.service_share * total
    covered = (served.distance <= rules.service_distance * SLACK) & (served.demand > 0)
    covered &= problem.objective.uncovered or rules.service_share > 0
    for j in pinned + work.rng.permutation(centres.shape[1] - pinned):
        members = np.flatnonzero(served.facility == j)
        if not len(members):
            continue
        group, here = shares.subset(members), centres[:, j : j + 1]
        ideal = polish(group, here, 0, work, int(np.clip(2e5 / len(group), 4, 200)))[0]
        distance = problem.geometry.distances(ideal, group.points)[0]
        # Coverage beyond the required share may be given up, starting with the sites that hold it back most.
        held = np.flatnonzero(covered[members] & (distance > rules.service_distance))
        held = held[np.argsort(-distance[held], kind="stable")]
        released = held[np.cumsum(group.weights[held]) <= spare]
        spare -= group.weights[released].sum()
        covered[members[released]] = False
        limits = np.where(covered[members], min(rules.service_distance, rules.max_distance), rules.max_distance)
        best = ideal if (distance <= limits * _INSIDE).all() else _within_limits(group, here, limits, work)
        centres[:, j] = best[:, 0]
    return problem.with_new(centres[:, pinned:])


def _within_limits(group: Cloud, here: Floats, limits: Floats, work: Work) -> Floats:
    """Minimise the group's cost with each site within its limit; `here` again if that cannot be done."""
    from scipy.optimize import minimize

    geometry = group.geometry
    sizes, which = np.unique(limits, return_inverse=True)
    reach = np.array([geometry.chord(size * _INSIDE) for size in sizes])[which]
    bound = np.flatnonzero(limits < np.inf)
    axes = np.hstack(geometry.frame(here)) * reach[bound].min()
    unit = float(group.total(squared_norm(group.points - here))) or 1.0

    def at(offset: Floats) -> Floats:
        return geometry.project(here + axes @ offset[:, None])

    def cost(offset: Floats) -> float:
        work.add(40_000 + 8 * len(group))
        return float(group.total(squared_norm(group.points - at(offset)))) / unit

    def room(offset: Floats, rows: Ints) -> Floats:
        return 1 - squared_norm(group.points[:, rows] - at(offset)) / reach[rows] ** 2

    offset, watched = np.zeros(2), bound[:0]
    for _ in range(8):
        watched = np.union1d(watched, bound[smallest(room(offset, bound), 24)])
        constraint = {"type": "ineq", "fun": room, "args": (watched,)}
        offset = minimize(cost, offset, method="SLSQP", constraints=constraint, tol=1e-11, options={"maxiter": 40}).x
        if room(offset, bound).min() > _INSIDE - 1:
            return at(offset)
        if len(watched) == len(bound) or room(offset, watched).min() < -1e-6:
            break
    return here
