"""Free placement for the sum objectives, with or without constraints."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from facloc.arrays import Floats, sums_by
from facloc.model.problem import Places, Problem
from facloc.model.proofs import LowerBound
from facloc.model.solution import Outcome, Solution
from facloc.solvers.assignment.capacitated import EXACT_SITES
from facloc.solvers.continuous.memetic import Population
from facloc.solvers.continuous.multilevel import place_freely, refine
from facloc.solvers.continuous.operators import draw
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.covering.set_cover import circle_points, crossings_suffice
from facloc.solvers.discrete.selection import choose
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground, farthest_first
from facloc.solvers.location_allocation.alternation import alternate, finish
from facloc.solvers.location_allocation.pattern_search import Layout, Nudger
from facloc.solvers.scoring import score
from facloc.spatial.points import WeightedPoints, cost_of

_CROSSING_SITES = 250  # Up to here every useful place for covering can be listed.
_POOL = 400
_MOST_POOLED = 16  # With more facilities, swaps under capacities cost more than they find.


def unconstrained(problem: Problem, ground: Ground, k: int, work: Work) -> Floats:
    """The best centres found when only the objective counts, the existing ones first."""
    fixed, demanded = problem.points(problem.existing), ground.levels.rows
    count = k - fixed.shape[1]
    if ground.has_more_places_than(k):
        return place_freely(ground.levels, fixed, k, work)
    centres = np.hstack([fixed, demanded.points[:, farthest_first(demanded.points, count + 1, fixed)]])
    if centres.shape[1] > k:
        return place_freely(ground.levels, fixed, k, work)
    # Every site with demand has its own facility, so the spare ones go to the other sites.
    spare = farthest_first(ground.rows.points, k - centres.shape[1], centres)
    heaviest = np.argsort(-ground.rows.weights, kind="stable")[:k]
    return np.hstack([centres, ground.rows.points[:, np.append(spare, np.resize(heaviest, k))]])[:, :k]


def best_with_starts(ground: Ground, found: Floats, starts: list[Floats], pinned: int, work: Work) -> Floats:
    """The cheapest of the centres `found` and of each start brought to rest."""
    rows = ground.levels.rows
    rested = [
        refine(ground.levels, Population(start[:, None], np.array([cost_of(rows, start)])), pinned, work)
        for start in starts
    ]
    return min([found, *rested], key=lambda centres: cost_of(rows, centres))


def place_anywhere(problem: Problem, ground: Ground, ideal: Floats, starts: list[Places], work: Work) -> Outcome:
    """The best solution found from the unconstrained `ideal`; it may break a constraint."""
    pinned, k, rules = len(problem.existing), ideal.shape[1], problem.rules
    first = problem.with_new(ideal[:, pinned:])
    if not problem.objective.uncovered:
        plain = score(problem.uncapacitated(), ground, first.unlimited(), work)
        facilities = problem.restated(plain.facilities)
        if plain.feasible and (plain.loads <= facilities.capacity).all():
            return Outcome(replace(plain, facilities=facilities))
    sites = ground.stand_in(max(work.by_effort(512, 1024, 2048), 32 * k), rules.max_distance < np.inf)
    pool, pooled, bound = _from_pool(problem, ground, sites, [first, *starts], work)
    layouts = _explore(Nudger(problem, sites, work), [first, *starts, *pooled], work)
    small = len(ground.rows) <= EXACT_SITES
    limit = work.spent + work.effort * 6e8
    best: Solution | None = None
    for layout in layouts[: work.by_effort(1, 4, 12) if small else work.by_effort(1, 2, 6)]:
        if best is not None and (work.spent > limit or layout.appraisal.breach):
            break
        solution = finish(problem, ground, layout.facilities, work)
        solution = alternate(problem, ground, solution, work, 8 if small else work.by_effort(0, 1, 5))
        best = solution if solution.beats(best) else best
    assert best is not None
    for facilities in [*starts, *pooled] if small or not best.feasible else []:
        if work.spent > limit and best.feasible:
            break
        solution = alternate(problem, ground, score(problem, ground, facilities, work), work, 8 if small else 1)
        best = solution if solution.beats(best) else best
    return Outcome(shake_exactly(problem, ground, best, pool, work) if small else best, bound)


def _from_pool(
    problem: Problem, ground: Ground, sites: WeightedPoints, known: list[Places], work: Work
) -> tuple[Floats, list[Places], LowerBound | None]:
    """A pool of likely places, the best choices from it, and a bound where it holds every useful place."""
    rules, pinned, k = problem.rules, len(problem.existing), len(known[0])
    radii = [rules.max_distance] if rules.max_distance < np.inf else []
    if rules.service_share or problem.objective.uncovered:
        radii.append(rules.service_distance)
    likely, size = sites.points, _POOL // 2 if problem.capacitated else _POOL
    if len(sites) > size:
        heavy = draw(np.stack([np.sqrt(sites.weights), sites.weights]), max(size // 2, 2 * k), work.rng)
        likely = sites.points[:, np.union1d(heavy, farthest_first(sites.points, size // 4))]
    complete = bool(radii) and len(ground.rows) <= _CROSSING_SITES
    corners = [circle_points(problem.geometry, sites.points, radii, work)] if complete else []
    pool = np.hstack([*(problem.points(places)[:, pinned:] for places in known), likely, *corners])
    if not radii and k > _MOST_POOLED:
        return pool, [], None
    places = problem.with_new(pool)
    network = cost_matrix_of(problem, places.unlimited() if k > _MOST_POOLED else places, sites)
    count = k - pinned
    starts = [np.append(np.arange(pinned), pinned + count * i + np.arange(count)) for i in range(len(known))]
    proves = complete and problem.objective.uncovered and not rules.service_share and not problem.capacitated
    proves = proves and all(crossings_suffice(problem.geometry, sites.points, radius) for radius in radii)
    choice = choose(network, k, work, starts, work.effort * 1e9 if proves else 0)
    bound = choice.proof if proves and isinstance(choice.proof, LowerBound) else None
    return pool, [places[chosen] for chosen in choice.finalists], bound


def _explore(nudger: Nudger, starts: list[Places], work: Work) -> list[Layout]:
    """Descend from each start, then move one facility of the best far away and descend again."""
    problem, sites, pinned = nudger.problem, nudger.sites, nudger.pinned
    count = len(starts[0]) - pinned
    limit = work.spent + work.effort * np.clip(5e7 * count, 3e8, 4e9)
    layouts = [nudger.descend(nudger.layout(start), 50, 0.3, 0.015) for start in starts]
    best, stalled = min(layouts, key=lambda layout: layout.rank), 0
    while work.spent < limit and stalled < (3 + 2 * count) * work.by_effort(1, 1, 10):
        network, prices = best.network, best.appraisal.prices
        paid = network.unit_cost + prices[:-1, None] + prices[-1] * network.uncovered
        need = paid.min(axis=0) * sites.weights + network.ceiling * network.overshoot(network.distance.min(axis=0))
        loads = sums_by(paid.argmin(axis=0), paid.min(axis=0) * sites.weights, len(paid))[pinned:]
        moved = int(draw(1 / (loads + 0.3 * loads.mean() + 1e-100)[None], 1, work.rng)[0, 0])
        points = problem.points(best.facilities)[:, pinned:].copy()
        points[:, moved] = sites.points[:, draw(need[None], 1, work.rng)[0, 0]]
        layouts.append(nudger.descend(nudger.layout(problem.with_new(points)), 50, 0.3, 0.015))
        stalled = 0 if layouts[-1].appraisal.beats(best.appraisal, 1e-3) else stalled + 1
        best = min(best, layouts[-1], key=lambda layout: layout.rank)
    layouts.sort(key=lambda layout: layout.rank)
    return [
        layouts[0],
        *(b for a, b in pairwise(layouts) if a.appraisal.beats(b.appraisal, 1e-4)),
    ]


def shake_exactly(problem: Problem, ground: Ground, best: Solution, pool: Floats, work: Work) -> Solution:
    """With few sites, whole sites matter more than prices can tell: try random moves with exact steps."""
    pinned, limit, stalled = len(problem.existing), work.spent + work.effort * 1e9, 0
    while work.spent < limit and stalled < work.by_effort(5, 25, 200) and (best.violations or best.minimised):
        points = problem.points(best.facilities)[:, pinned:].copy()
        moved = np.unique(work.rng.integers(points.shape[1], size=work.rng.integers(1, 4)))
        ends = pool[:, work.rng.integers(pool.shape[1], size=(2, len(moved)))]
        blend = work.rng.random(len(moved)) * work.rng.integers(2)
        points[:, moved] = problem.geometry.project(ends[:, 0] + blend * (ends[:, 1] - ends[:, 0]))
        found = alternate(problem, ground, score(problem, ground, problem.with_new(points), work), work, 6)
        better = replace(found, minimised=found.minimised * (1 + 1e-6)).beats(best)
        best, stalled = (found, 0) if better else (best, stalled + 1)
    return best
