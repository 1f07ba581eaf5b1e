"""Certified lower bounds on the user's own rows, for free placement and for very many candidates."""

from dataclasses import replace

import numpy as np

from facloc.model.arrays import Floats, blocks, smallest, two_least
from facloc.model.costs import Costs
from facloc.model.problem import Places, Problem, Rules
from facloc.solvers.ascent import Ascent
from facloc.solvers.certify import certify
from facloc.solvers.choose import choose
from facloc.solvers.cloud import Cloud, nearest
from facloc.solvers.effort import Work
from facloc.solvers.free import refine
from facloc.solvers.ground import Ground
from facloc.solvers.lagrange import ROUNDING, gains, relax
from facloc.solvers.network import network_of
from facloc.solvers.search import Population

_CLOSE_ENOUGH = 5e-5
_MOST_PAIRS = 2e7  # Pool places × cells.
_MOST_CANDIDATE_ROUTES = 5e9


def is_cheap_to_bound(ground: Ground, k: int, work: Work) -> bool:
    return len(ground.rows) * k <= work.by_effort(200, 1000, 40_000) and k <= 20


def bound_anywhere(
    problem: Problem, ground: Ground, centres: Floats, work: Work, prove: bool
) -> tuple[Floats, float | None]:
    """A bound on every placement of as many centres, and the centres again, improved if the bound showed how."""
    rows, pinned, k = ground.levels.rows, len(problem.existing), centres.shape[1]
    cost = _cost(rows, centres)
    cells = ground.levels.about(max(4096 if k <= 25 else 2048, 32 * k))
    size = int(min(100 + 25 * k, _MOST_PAIRS / len(cells)))
    if cost == 0 or size < 3 * k:
        return centres, 0.0 if cost == 0 else None
    if _cost(cells, centres) == 0:
        return centres, None
    ascent = Ascent(cells, centres, pinned, work)
    rounds = work.by_effort(16, 36, 120) if prove else 27
    prices, bound = _ascend(ascent, size, rounds, 3e-5, work)
    if bound < ascent.cost * (1 - 3e-4):
        rival = _from_rivals(problem, ground, ascent, work)
        centres = rival if _cost(rows, rival) < cost else centres
    if cells is not rows:
        prices = _spread(rows, cells, prices, centres, pinned)
        known = max(
            float(np.maximum(prices - _unit_costs(rows, centres[:, [j]]), 0) @ rows.weights)
            for j in range(pinned, min(k, pinned + 10))
        )
        tolerance = work.by_effort(10, 3, 1) * 3e-4 * cost / ascent.count
        most = certify(rows, prices, known, tolerance, work, 3e10 * min(work.effort, 4)).most
        bound = _safely(rows, prices, ascent.count, most)
    return centres, max(bound, 0.0) * problem.geometry.scale**rows.power


def _unit_costs(cloud: Cloud, centres: Floats) -> Floats:
    return cloud.unit_cost(nearest(cloud, centres)[1])


def _cost(cloud: Cloud, centres: Floats) -> float:
    return float(_unit_costs(cloud, centres) @ cloud.weights)


def _safely(cloud: Cloud, prices: Floats, count: int, most: float) -> float:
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
    chosen = choose(network_of(plain, places, ascent.cloud), k, work, [np.arange(k)], 0).finalists[0]
    start = plain.points(places[chosen])
    return refine(ground.levels, Population(start[:, None], np.array([ascent.cost])), pinned, work)


def _spread(rows: Cloud, cells: Cloud, prices: Floats, centres: Floats, pinned: int) -> Floats:
    """Each row's price: its own cost, plus what the nearest cell is priced above its cost."""
    markup = prices - _unit_costs(cells, centres)
    spread = np.empty(len(rows))
    for part in blocks(len(rows), size=1 << 16):
        block = rows.subset(part)
        cell = block.assign(cells.points[:, None])[0][0]
        spread[part] = np.maximum(_unit_costs(block, centres) + markup[cell], 0)
    return np.minimum(spread, _unit_costs(rows, centres[:, :pinned])) if pinned else spread


def bound_candidates(problem: Problem, ground: Ground, facilities: Places, work: Work) -> float | None:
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

    def unit_costs(places: Places, sites: Cloud) -> Floats:
        return replace(network_of(problem, places, sites), tiebreak=0).unit_cost

    def least(places: Places, sites: Cloud) -> Floats:
        parts = blocks(len(sites), len(places))
        if not len(places):
            return np.full(len(sites), np.inf)
        return np.concatenate([unit_costs(places, sites.subset(part)).min(axis=0) for part in parts])

    opening = network_of(problem, candidates, cells.subset(slice(1))).opening
    held = network_of(problem, facilities, cells.subset(slice(1))).opening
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
    return max(float(bound), 0.0) * (problem.costs.transport_factor if problem.minimises_total_cost else 1.0)
