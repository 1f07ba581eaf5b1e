"""The constrained Weber problem, by sequential quadratic programming.

It is the centre step under constraints: the best place for each group that keeps its sites in reach.
"""

from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Ints, smallest
from facloc.model import cost_model
from facloc.model.objectives import SLACK
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution
from facloc.solvers.assignment.cheapest import assignment_of
from facloc.solvers.continuous.lloyd import polish
from facloc.solvers.covering.min_circle import enclosing_centres
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

# Aim just inside each limit, so that the answer also passes a check that allows no rounding.
_INSIDE = 1 - 2e-9
_POLISHED_POINTS, _LEAST_POLISHING, _MOST_POLISHING = 2e5, 4, 60  # Rounds × sites, and rounds.
_WATCHED_AT_ONCE, _MOST_WATCHING_ROUNDS = 24, 8  # Only the sites nearest to their limits become constraints.
_TOLERANCE, _MOST_ITERATIONS = 1e-11, 40
_COSTING = Step(60_000, 8)


def relocate(problem: Problem, solution: Solution, work: Work) -> Places:
    served, rules, sites = assignment_of(problem, solution), problem.rules, problem.site_points
    movable = np.flatnonzero(~solution.facilities.is_forced)
    shares = cost_model.priced_points(
        problem, replace(sites.subset(served.site), weights=served.demand), problem.places[:0]
    )
    centres = problem.points(solution.facilities).copy()
    longest = problem.objective.longest
    circles = enclosing_centres(shares, centres, served.facility, work) if longest else centres
    total = problem.sites.total_demand
    spare = 0.0 if problem.objective.uncovered else solution.covered_demand - rules.service_share * total
    covered = (served.distance <= rules.service_distance * SLACK) & (served.demand > 0)
    covered &= problem.objective.uncovered or rules.service_share > 0
    for j in work.rng.permutation(movable):
        members = np.flatnonzero(served.facility == j)
        if not len(members):
            continue
        group, here = shares.subset(members), centres[:, j : j + 1]
        rounds = int(np.clip(_POLISHED_POINTS / len(group), _LEAST_POLISHING, _MOST_POLISHING))
        ideal = circles[:, j : j + 1] if longest else polish(group, here, 0, work, rounds)[0]
        distance = problem.geometry.distances(ideal, group.points)[0]
        # Coverage beyond the required share may be given up, starting with the sites that hold it back most.
        held = np.flatnonzero(covered[members] & (distance > rules.service_distance))
        held = held[np.argsort(-distance[held], kind="stable")]
        released = held[np.cumsum(group.weights[held]) <= spare]
        spare -= group.weights[released].sum()
        covered[members[released]] = False
        limits = np.where(covered[members], min(rules.service_distance, rules.max_distance), rules.max_distance)
        best = ideal if (distance <= limits * _INSIDE).all() else _within_limits(group, here, limits, longest, work)
        centres[:, j] = best[:, 0]
    return problem.with_new(centres[:, movable])


def _within_limits(group: WeightedPoints, here: Floats, limits: Floats, longest: bool, work: Work) -> Floats:
    """Minimise the group's cost, or its longest trip, with each site within its limit; else stay `here`."""
    from scipy.optimize import minimize

    geometry = group.geometry
    sizes, which = np.unique(limits, return_inverse=True)
    reach = np.array([geometry.chord(size * _INSIDE) if size < np.inf else size for size in sizes])[which]
    axes = np.hstack(geometry.frame(here)) * reach.min()
    before = squared_norm(group.points - here)
    unit = float(before.max() if longest else group.costs_from(here)[0] @ group.weights) or 1.0

    # The unknowns are two offsets from `here` and, for the longest trip, its square.
    def point(unknowns: Floats) -> Floats:
        return geometry.project(here + axes @ unknowns[:2, None])

    def cost(unknowns: Floats) -> float:
        work.count(_COSTING, len(group))
        return unknowns[2] if longest else float(group.costs_from(point(unknowns))[0] @ group.weights) / unit

    def room(unknowns: Floats, rows: Ints) -> Floats:
        found = squared_norm(group.points[:, rows] - point(unknowns))
        spare = 1 - found / reach[rows] ** 2
        return np.stack([spare, unknowns[2] - found / unit]) if longest else spare[None]

    unknowns, everyone = np.array([0.0, 0.0, 1.0][: 2 + longest]), np.arange(len(group))
    watched = everyone[:0]
    for _ in range(_MOST_WATCHING_ROUNDS):
        watched = np.union1d(watched, smallest(room(unknowns, everyone).min(axis=0), _WATCHED_AT_ONCE))
        constraint = {"type": "ineq", "fun": lambda trial, rows=watched: room(trial, rows).ravel()}
        unknowns = minimize(
            cost,
            unknowns,
            method="SLSQP",
            constraints=constraint,
            tol=_TOLERANCE,
            options={"maxiter": _MOST_ITERATIONS},
        ).x
        if room(unknowns, everyone).min() > _INSIDE - 1:
            return point(unknowns)
        if room(unknowns, watched).min() <= _INSIDE - 1:
            break
    return here
