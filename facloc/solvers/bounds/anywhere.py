"""Certified lower bounds on the user's own rows, for free placement and for very many candidates."""

from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import Floats, blocks, smallest, two_least
from facloc.model.costs import Costs
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Places, Problem, Rules
from facloc.model.proofs import Exhausted, Infeasibility, LowerBound, Proof
from facloc.solvers.assignment.capacitated import EXACT_SITES, may_have_room
from facloc.solvers.bounds.dual_ascent import Ascent
from facloc.solvers.bounds.infeasibility import capacity_obstacle
from facloc.solvers.bounds.spatial_search import certify
from facloc.solvers.continuous.memetic import Population
from facloc.solvers.continuous.multilevel import refine
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.lagrangian import ROUNDING, gains, relax
from facloc.solvers.discrete.selection import EXACT_ROUTES, choose
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.milp import solve_exactly
from facloc.solvers.scoring import score_as_listed
from facloc.spatial.points import WeightedPoints, cost_of, nearest

_CLOSE_ENOUGH = 5e-5
_MOST_PAIRS = 2e7  # Pool places × cells.
_MOST_CANDIDATE_ROUTES = 5e9


def is_cheap_to_bound(ground: Ground, k: int, work: Work) -> bool:
    return len(ground.rows) * k <= work.by_effort(200, 1000, 40_000) and k <= 20


def bound_anywhere(
    problem: Problem, ground: Ground, centres: Floats, work: Work, prove: bool
) -> tuple[Floats, LowerBound | None]:
    """A bound on every placement of as many centres, and the centres again, improved if the bound showed how."""
    rows, pinned, k = ground.levels.rows, len(problem.existing), centres.shape[1]
    cost = cost_of(rows, centres)
    cells = ground.levels.about(max(4096 if k <= 25 else 2048, 32 * k))
    size = int(min(100 + 25 * k, _MOST_PAIRS / len(cells)))
    if cost == 0 or size < 3 * k:
        return centres, LowerBound(0.0) if cost == 0 else None
    if cost_of(cells, centres) == 0:
        return centres, None
    ascent = Ascent(cells, centres, pinned, work)
    rounds = work.by_effort(16, 36, 120) if prove else 27
    prices, bound = _ascend(ascent, size, rounds, 3e-5, work)
    if bound < ascent.cost * (1 - 3e-4):
        rival = _from_rivals(problem, ground, ascent, work)
        centres = rival if cost_of(rows, rival) < cost else centres
    if cells is not rows:
        prices = _spread(rows, cells, prices, centres, pinned)
        known = max(
            float(np.maximum(prices - _unit_costs(rows, centres[:, [j]]), 0) @ rows.weights)
            for j in range(pinned, min(k, pinned + 10))
        )
        tolerance = work.by_effort(10, 3, 1) * 3e-4 * cost / ascent.count
        most = certify(rows, prices, known, tolerance, work, 3e10 * min(work.effort, 4)).most
        bound = _safely(rows, prices, ascent.count, most)
    return centres, LowerBound(max(bound, 0.0) * problem.geometry.scale**rows.power)


def _unit_costs(cloud: WeightedPoints, centres: Floats) -> Floats:
    return cloud.unit_cost(nearest(cloud, centres)[1])


def _safely(cloud: WeightedPoints, prices: Floats, count: int, most: float) -> float:
    """The bound, less what rounding in the sums and in the coordinates themselves could have added."""
    paid = float(prices @ cloud.weights)
    slope = cloud.power * prices ** (1 - 1 / cloud.power)
    blur = 1e-15 * float((np.abs(cloud.points).max(axis=0) * slope) @ cloud.weights)
    return paid - count * most - (count + 1) * (ROUNDING * paid + blur)


def _ascend(ascent: Ascent, size: int, rounds: int, finest: float, work: Work) -> tuple[Floats, float]:
    """The best certified prices. Each certificate also finds the places that the pool had missed."""
    cloud, count = ascent.cloud, ascent.count
    best = ascent.prices, -np.inf
    softness, cooling = 0.05, (finest / 0.05) ** (1 / rounds)
    peaks = ascent.centres
    for turn in range(2 * rounds):
        ascent.recruit(softness, size, peaks)
        ascent.climb(softness, 30)
        softness *= cooling
        last = softness < finest or turn == 2 * rounds - 1
        if turn % 3 != 2 and not last and ascent.estimate < ascent.cost * (1 - _CLOSE_ENOUGH):
            peaks = peaks[:, :0]
            continue
        tolerance = max(0.2 * softness, 0.2 * _CLOSE_ENOUGH) * ascent.cost / count
        # The pool's gains are in float32, so they are only a hint of where to stop splitting.
        found = certify(cloud, ascent.prices, float(ascent.gains.max()), tolerance, work, 2e9)
        bound = _safely(cloud, ascent.prices, count, found.most)
        best = max(best, (ascent.prices, bound), key=lambda pair: pair[1])
        peaks = found.peaks[:, : size // 2]
        missed = (ascent.estimate - bound) / ascent.cost
        if missed > 3 * softness:
            softness = min(missed / 3, softness / cooling**4)
        elif last or bound >= ascent.cost * (1 - _CLOSE_ENOUGH):
            break
    return best


def _from_rivals(problem: Problem, ground: Ground, ascent: Ascent, work: Work) -> Floats:
    """The best placement that the pool suggests: its places are the ones the prices favour."""
    plain = replace(problem, candidates=None, existing=problem.existing.unlimited(), rules=Rules(), costs=Costs())
    pinned = len(problem.existing)
    places = plain.with_new(ascent.pool[:, np.union1d(np.arange(ascent.count), smallest(-ascent.gains, 600))])
    k = pinned + ascent.count
    chosen = choose(cost_matrix_of(plain, places, ascent.cloud), k, work, [np.arange(k)], 0).finalists[0]
    start = plain.points(places[chosen])
    return refine(ground.levels, Population(start[:, None], np.array([ascent.cost])), pinned, work)


def _spread(rows: WeightedPoints, cells: WeightedPoints, prices: Floats, centres: Floats, pinned: int) -> Floats:
    """Each row's price: its own cost, plus what the nearest cell is priced above its cost."""
    markup = prices - _unit_costs(cells, centres)
    spread = np.empty(len(rows))
    for part in blocks(len(rows), size=1 << 16):
        block = rows.subset(part)
        cell = block.assign(cells.points[:, None])[0][0]
        spread[part] = np.maximum(_unit_costs(block, centres) + markup[cell], 0)
    return np.minimum(spread, _unit_costs(rows, centres[:, :pinned])) if pinned else spread


def bound_candidates(problem: Problem, ground: Ground, facilities: Places, work: Work) -> LowerBound | None:
    """For more routes than one matrix holds: prices are found on cells and checked on the rows."""
    candidates, pinned, rows = problem.candidates, len(problem.existing), ground.levels.rows
    assert candidates is not None
    count, centres = len(facilities) - pinned, problem.points(facilities)
    cells = ground.levels.about(max(2048, 32 * len(facilities)))
    if len(candidates) * len(rows) > _MOST_CANDIDATE_ROUTES or len(candidates) * len(cells) > 3 * _MOST_PAIRS:
        if not problem.objective.is_power_sum or problem.minimises_total_cost:
            return None
        # Candidates are some of the places on the ground, so a bound for anywhere holds for them.
        return bound_anywhere(problem, ground, centres, work, True)[1]

    def unit_costs(places: Places, sites: WeightedPoints) -> Floats:
        return replace(cost_matrix_of(problem, places, sites), tiebreak=0).unit_cost

    def least(places: Places, sites: WeightedPoints) -> Floats:
        parts = blocks(len(sites), len(places))
        if not len(places):
            return np.full(len(sites), np.inf)
        return np.concatenate([unit_costs(places, sites.subset(part)).min(axis=0) for part in parts])

    opening = cost_matrix_of(problem, candidates, cells.subset(slice(1))).opening
    held = cost_matrix_of(problem, facilities, cells.subset(slice(1))).opening
    _, first, second = two_least(unit_costs(facilities, cells) * cells.weights)
    start = np.minimum((first + second) / 2, 2 * first + first.mean())
    caps = least(problem.existing, cells) * cells.weights
    target = float(first.sum() + held[pinned:].sum())
    costs = unit_costs(candidates, cells) * cells.weights
    found = relax(costs, opening, caps, count, start, target, work.by_effort(300, 1500, 5000), work)
    markup = (found.prices - first) / cells.weights
    prices = np.maximum(least(facilities, rows) + markup[rows.assign(cells.points[:, None])[0][0]], 0)
    prices = np.minimum(prices, least(problem.existing, rows)) * rows.weights
    worth = opening.copy()
    for part in blocks(len(rows), len(candidates), 1 << 20):
        work.add(1e7)
        worth -= gains(unit_costs(candidates, rows.subset(part)) * rows.weights[part], prices[part])
    bound = prices.sum() * (1 - ROUNDING * (count + 1)) + np.sort(worth)[:count].sum() + held[:pinned].sum()
    unit = problem.costs.transport_factor if problem.minimises_total_cost else 1.0
    return LowerBound(max(float(bound), 0.0) * unit)


def bound_given(problem: Problem, ground: Ground, facilities: Places, work: Work) -> Proof:
    """For one given network, whose assignment alone is open. Without capacities the nearest is the best."""
    nearest = score_as_listed(problem, ground, facilities.unlimited(), work)
    if not nearest.feasible:
        return Exhausted()
    if (nearest.loads <= facilities.capacity * SLACK).all():
        return LowerBound(nearest.minimised)
    if obstacle := capacity_obstacle(problem, facilities.capacity, work):
        return obstacle
    network = replace(cost_matrix_of(problem, facilities, ground.rows, len(facilities)), tiebreak=0)
    if not network.allowed.all() and not may_have_room(network, work):
        return Exhausted()
    if network.distance.size > EXACT_ROUTES:
        return LowerBound(nearest.minimised)
    least = solve_exactly(network, None, work, nodes=200).bound
    if least == np.inf:
        return Exhausted()
    if problem.objective.longest or problem.costs.loan(facilities.building):
        return LowerBound(nearest.minimised)
    unit = problem.costs.transport_factor if problem.minimises_total_cost else 1.0
    return LowerBound(max(nearest.minimised, least * unit))


def bound_beyond(problem: Problem, ground: Ground, radius: float, ruled_out: Infeasibility) -> LowerBound:
    """The least longest distance that is possible, given a proof that a range of `radius` is not."""
    if problem.candidates is None or len(ground.rows) > EXACT_SITES:
        return LowerBound(radius)
    distance = cost_matrix_of(problem, problem.existing + problem.candidates, ground.rows).distance
    longer = distance[(distance > radius * SLACK) & (distance < np.inf)]
    return LowerBound(float(longer.min()) if len(longer) else radius)


@dataclass(frozen=True)
class AnyCount:
    """A bound on the total cost of networks of every size, and the size that looks cheapest."""

    proof: LowerBound | None = None
    k: int | None = None
    transport: float = 0.0  # The least that transport can cost.


def bound_any_count(problem: Problem, ground: Ground, work: Work) -> AnyCount:
    """From one integer model where that beats solving count by count, else from opening every candidate for free."""
    candidates, costs = problem.candidates, problem.costs
    if candidates is None or len(candidates) * len(problem.sites) > _MOST_PAIRS:
        return AnyCount()
    places = problem.existing + candidates
    hard = problem.has_own_costs or problem.constrained
    if not hard or problem.objective is not DISTANCE or len(candidates) * len(problem.sites) > EXACT_ROUTES:
        distance = ground.nearest(problem, places)[1]
        routed = distance < np.inf
        return AnyCount(transport=costs.transport_factor * float(distance[routed] @ problem.sites.demand[routed]))
    # A cheap loan makes building cost less than its price, but never less than if all of it were borrowed.
    fixed = min(costs.loan_factor, 1) * places.plant_cost + costs.annuity * places.overhead
    network = replace(cost_matrix_of(problem, places, ground.rows), opening=fixed / costs.transport_factor)
    plan = solve_exactly(network, None, work, nodes=2000)
    proof = LowerBound(plan.bound * costs.transport_factor) if 0 < plan.bound < np.inf else None
    return AnyCount(proof, None if plan.shares is None else len(plan.opened))
