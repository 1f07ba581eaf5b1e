"""The Lagrangian bound for placement anywhere: dual ascent finds prices, and a spatial search certifies them."""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats, blocks, smallest
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound
from facloc.solvers.bounds.dual_ascent import DualAscent
from facloc.solvers.bounds.spatial_search import certify
from facloc.solvers.discrete.lagrangian import lagrangian_bound
from facloc.solvers.effort import Proofs, Work
from facloc.spatial.points import WeightedPoints, cost_of, nearest

_MOST_UNASKED_K = 20
_FEW_CENTRES, _CELLS_FOR_FEW, _LEAST_CELLS, _CELLS_PER_CENTRE = 25, 4096, 2048, 32
_BASE_POOL, _POOL_PER_CENTRE, _LEAST_POOL_PER_CENTRE = 100, 25, 3
MOST_PAIRS = 2e7  # Pool places × cells.
_UNASKED_ROUNDS, _STEPS_PER_ROUND, _CERTIFY_EVERY = 27, 30, 3
_FIRST_SOFTNESS, _LAST_SOFTNESS = 0.05, 3e-5
_CLOSE_ENOUGH = 5e-5
_TOLERANCE = 0.2  # Of the softness.
_SURPRISE, _REHEATING_ROUNDS = 3, 4  # If the pool missed so many softnesses, the ascent goes back some rounds.
_DOUBTFUL_GAP, _MOST_FAVOURITES = 3e-4, 600
_CELL_BUDGET, _ROW_BUDGET, _MOST_TIMES = 2e9, 3e10, 4
_PROBED_CENTRES = 10
_COORDINATE_ERROR = 1e-15
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Favourites:
    """Where a gap remains: the points that the prices favour, the given new centres first, and their sites."""

    points: Floats
    sites: WeightedPoints


def is_wanted(problem: Problem, k: int, work: Work) -> bool:
    is_cheap = len(problem.sites) * k <= work.effort.bounded_unasked and k <= _MOST_UNASKED_K
    return problem.objective.is_power_sum and (work.must_prove or (is_cheap and work.proofs is Proofs.IF_CHEAP))


def bound_anywhere(problem: Problem, centres: Floats, work: Work) -> tuple[LowerBound | None, Favourites | None]:
    """A bound on every placement of as many centres. The forced ones come first."""
    rows, fixed_count, k = problem.coresets.rows, len(problem.places.forced), centres.shape[1]
    cost = cost_of(rows, centres)
    if cost == 0:
        return LowerBound(0.0), None
    cells = problem.coresets.about(max(_CELLS_FOR_FEW if k <= _FEW_CENTRES else _LEAST_CELLS, _CELLS_PER_CENTRE * k))
    pool_size = int(min(_BASE_POOL + _POOL_PER_CENTRE * k, MOST_PAIRS / len(cells)))
    if pool_size < _LEAST_POOL_PER_CENTRE * k or cost_of(cells, centres) == 0:
        return None, None
    ascent = DualAscent(cells, centres, fixed_count, work)
    prices, bound = _ascend(ascent, pool_size, work.effort.ascent_rounds if work.must_prove else _UNASKED_ROUNDS, work)
    favourites = None
    if bound < ascent.cost * (1 - _DOUBTFUL_GAP):
        favoured = np.union1d(np.arange(ascent.count), smallest(-ascent.gains, _MOST_FAVOURITES))
        favourites = Favourites(ascent.pool[:, favoured], cells)
    if cells is not rows:
        bound = _on_rows(rows, _spread(rows, cells, prices, centres, fixed_count), centres[:, fixed_count:], cost, work)
    return LowerBound(max(bound, 0.0) * problem.geometry.scale**rows.power), favourites


def _ascend(ascent: DualAscent, pool_size: int, rounds: int, work: Work) -> tuple[Floats, float]:
    """The best certified prices. Each certificate also finds the places that the pool had missed."""
    sites, count, close_enough = ascent.sites, ascent.count, ascent.cost * (1 - _CLOSE_ENOUGH)
    best = ascent.prices, -np.inf
    softness, cooling = _FIRST_SOFTNESS, (_LAST_SOFTNESS / _FIRST_SOFTNESS) ** (1 / rounds)
    peaks = ascent.centres
    for turn in range(1, 2 * rounds + 1):
        ascent.recruit(softness, pool_size, peaks)
        ascent.climb(softness, _STEPS_PER_ROUND)
        softness *= cooling
        is_last = softness < _LAST_SOFTNESS or turn == 2 * rounds
        if turn % _CERTIFY_EVERY and not is_last and ascent.estimate < close_enough:
            peaks = peaks[:, :0]
            continue
        tolerance = _TOLERANCE * max(softness, _CLOSE_ENOUGH) * ascent.cost / count
        # The pool's gains are in float32, so they are only a hint of where to stop splitting.
        found = certify(sites, ascent.prices, float(ascent.gains.max()), tolerance, work, _CELL_BUDGET)
        bound = _safely(sites, ascent.prices, count, found.most)
        best = max(best, (ascent.prices, bound), key=lambda pair: pair[1])
        peaks = found.peaks[:, : pool_size // 2]
        missed = (ascent.estimate - bound) / ascent.cost
        if missed > _SURPRISE * softness:
            softness = min(missed / _SURPRISE, softness / cooling**_REHEATING_ROUNDS)
        elif is_last or bound >= close_enough:
            break
    return best


def _on_rows(rows: WeightedPoints, prices: Floats, new_centres: Floats, cost: float, work: Work) -> float:
    count, probes = new_centres.shape[1], new_centres.T[:_PROBED_CENTRES, :, None]
    known = max(float(np.maximum(prices - _unit_costs(rows, centre), 0) @ rows.weights) for centre in probes)
    tolerance, budget = work.effort.row_tolerance * cost / count, work.budget(_ROW_BUDGET, _MOST_TIMES)
    return _safely(rows, prices, count, certify(rows, prices, known, tolerance, work, budget).most)


def _unit_costs(sites: WeightedPoints, centres: Floats) -> Floats:
    return sites.unit_cost(nearest(sites, centres)[1])


def _safely(sites: WeightedPoints, prices: Floats, count: int, most_gain: float) -> float:
    """The bound, less what rounding in the coordinates themselves could have added."""
    slope = sites.power * prices ** (1 - 1 / sites.power)
    blur = _COORDINATE_ERROR * float((np.abs(sites.points).max(axis=0) * slope) @ sites.weights)
    return lagrangian_bound(float(prices @ sites.weights), np.full(count, -most_gain)) - (count + 1) * blur


def _spread(rows: WeightedPoints, cells: WeightedPoints, prices: Floats, centres: Floats, fixed_count: int) -> Floats:
    """Each row's price: its own cost, plus what the nearest cell is priced above its cost."""
    markup = prices - _unit_costs(cells, centres)
    spread = np.empty(len(rows))
    for part in blocks(len(rows), size=_ROWS_AT_ONCE):
        block = rows.subset(part)
        cell = block.assign(cells.points[:, None])[0][0]
        spread[part] = np.maximum(_unit_costs(block, centres) + markup[cell], 0)
    return np.minimum(spread, _unit_costs(rows, centres[:, :fixed_count])) if fixed_count else spread
