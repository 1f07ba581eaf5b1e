"""Placement anywhere as a choice among likely points, which gives the local search its starts."""

import numpy as np

from facloc.arrays import Floats, draw
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, Proof
from facloc.records import record
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.covering.set_cover import circle_points, crossings_suffice
from facloc.solvers.discrete.selection import Choice, choose, choose_and_prove
from facloc.solvers.effort import Work
from facloc.spatial.points import WeightedPoints, farthest_first

CROSSING_SITES = 250  # Up to here every useful place for covering can be listed.
_POOL, _POOL_UNDER_CAPACITY = 400, 200
MOST_POOLED = 16  # With more facilities, swaps under capacities cost more than they find.
_PROOF_BUDGET = 1e9


@record
class Pooled:
    points: Floats
    choices: list[Places]
    bound: Proof | None = None  # Where the pool holds every useful place.


def choose_from_pool(problem: Problem, sites: WeightedPoints, known: list[Places], work: Work) -> Pooled:
    """The pool starts with the new facilities of the `known` networks."""
    radii, k, count = _radii(problem), len(known[0]), len(known[0].optional)
    parts = [*(problem.points(network.optional) for network in known), likely_points(problem, sites, k, work)]
    is_complete = bool(radii) and len(problem.sites) <= CROSSING_SITES
    if is_complete:
        parts.append(circle_points(problem.geometry, sites.points, radii, work))
    points = np.hstack(parts)
    if not radii and k > MOST_POOLED:
        return Pooled(points, [])
    places = problem.with_new(points)
    matrix = cost_matrix_of(problem, places.unlimited() if k > MOST_POOLED else places, sites)
    forced, pooled = np.flatnonzero(matrix.forced), np.flatnonzero(~matrix.forced)
    starts = [np.append(forced, own) for own in pooled[: len(known) * count].reshape(len(known), count)]
    if is_complete and _pool_holds_an_optimum(problem, sites, radii):
        choice = choose_and_prove(matrix, k, work, starts, work.budget(_PROOF_BUDGET))
    else:
        choice = Choice(choose(matrix, k, work, starts))
    bound = choice.proof if isinstance(choice.proof, LowerBound) else None
    return Pooled(points, [places[chosen] for chosen in choice.finalists], bound)


def _radii(problem: Problem) -> list[float]:
    rules = problem.rules
    radii = [rules.max_distance] if rules.ranged else []
    return [*radii, rules.service_distance] if rules.service_share or problem.objective.uncovered else radii


def likely_points(problem: Problem, sites: WeightedPoints, k: int, work: Work) -> Floats:
    """Sites drawn by their demand, some that lie far apart, and the sources."""
    size = _POOL_UNDER_CAPACITY if problem.capacitated else _POOL
    sources = [] if problem.sources is None else [problem.geometry.embed(problem.sources.coordinates)]
    if len(sites) <= size:
        return np.hstack([sites.points, *sources])
    heavy = draw(np.stack([np.sqrt(sites.weights), sites.weights]), max(size // 2, 2 * k), work.rng)
    return np.hstack([sites.points[:, np.union1d(heavy, farthest_first(sites.points, size // 4))], *sources])


def _pool_holds_an_optimum(problem: Problem, sites: WeightedPoints, radii: list[float]) -> bool:
    only_reach_counts = problem.objective.uncovered and not (problem.rules.service_share or problem.capacitated)
    return only_reach_counts and all(crossings_suffice(problem.geometry, sites.points, radius) for radius in radii)
