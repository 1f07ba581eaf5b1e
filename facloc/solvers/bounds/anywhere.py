"""The Lagrangian bound for placement anywhere: dual ascent finds prices, and a spatial search certifies them."""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, smallest, union
from facloc.model import cost_model
from facloc.model.places import UNLISTED, Places
from facloc.model.problem import Problem, places_at
from facloc.model.proofs import LowerBound, Proof
from facloc.records import record
from facloc.solvers.bounds.dual_ascent import DualAscent, Incumbent, closable_gains
from facloc.solvers.bounds.spatial_search import Gain, certify
from facloc.solvers.discrete.lagrangian import lagrangian_bound
from facloc.solvers.effort import Proofs, Work
from facloc.spatial.points import WeightedPoints, nearest
from facloc.spatial.priced import PricedPoints

_MOST_UNASKED_K = 20
_TIMES_IF_CONSTRAINED = 4  # Such a study takes longer in any case.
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


@record
class Favourites:
    """Where a gap remains: the points that the prices favour, the given new centres first, and their sites."""

    points: Floats
    sites: WeightedPoints


def is_wanted(problem: Problem, k: int, work: Work) -> bool:
    allowed = work.effort.bounded_unasked * (_TIMES_IF_CONSTRAINED if problem.constrained else 1)
    is_cheap = len(problem.sites) * k <= allowed and k <= _MOST_UNASKED_K
    return problem.objective.is_power_sum and (work.must_prove or (is_cheap and work.proofs is Proofs.IF_CHEAP))


def bound_anywhere(problem: Problem, facilities: Places, work: Work) -> tuple[Proof | None, Favourites | None]:
    """A bound on every network of this size; the better the `facilities`, the tighter."""
    k, plain_rows = len(facilities), problem.coresets.rows
    plain_cells = problem.coresets.about(
        max(_CELLS_FOR_FEW if k <= _FEW_CENTRES else _LEAST_CELLS, _CELLS_PER_CENTRE * k)
    )
    on_rows = _incumbent(problem, facilities, plain_rows)
    cost = float(on_rows.costs @ plain_rows.weights)
    if cost == 0:
        return _bound(problem, on_rows, plain_rows, np.zeros(len(plain_rows)), 0.0), None
    on_cells = on_rows if plain_cells is plain_rows else _incumbent(problem, facilities, plain_cells)
    pool_size = int(min(_BASE_POOL + _POOL_PER_CENTRE * k, MOST_PAIRS / len(plain_cells)))
    if pool_size < _LEAST_POOL_PER_CENTRE * k or not on_cells.costs.any():
        return None, None
    cells, rows = (cost_model.priced_points(problem, sites, facilities[:0]) for sites in (plain_cells, plain_rows))
    ascent = DualAscent(cells, on_cells, work)
    target = ascent.cost - float(_advantages(problem, facilities.closable).sum())
    rounds = work.effort.ascent_rounds if work.must_prove else _UNASKED_ROUNDS
    prices, most, reached = _ascend(ascent, target, pool_size, rounds, work)
    favourites = None
    if reached < target - _DOUBTFUL_GAP * ascent.cost:
        favoured = union(np.arange(ascent.centres.shape[1]), smallest(-ascent.gains, _MOST_FAVOURITES))
        favourites = Favourites(ascent.pool[:, favoured], plain_cells)
    if plain_cells is not plain_rows:
        prices = _spread(plain_rows, plain_cells, prices - on_cells.costs, on_rows)
        most = _most_gain_on_rows(rows, prices, ascent.pool[:, :_PROBED_CENTRES], cost / ascent.count, work)
    return _bound(problem, on_rows, rows, prices, most), favourites


def _incumbent(problem: Problem, facilities: Places, sites: WeightedPoints) -> Incumbent:
    def assigned(places: Places, listed: Places) -> tuple[Ints, Floats]:
        priced = cost_model.priced_points(problem, sites, listed)
        labels, chords = nearest(priced, problem.points(places))
        return labels, priced.unit_cost(chords)

    forced, closable, is_new = problem.places.forced, problem.places.closable, facilities.index == UNLISTED
    each_closable = [assigned(closable[one], closable[one])[1] for one in blocks(len(closable), size=1)]
    return Incumbent(
        *assigned(facilities[~is_new] + facilities[is_new], facilities[~is_new]),
        caps=assigned(forced, forced)[1] if len(forced) else np.full(len(sites), np.inf),
        closable_costs=np.reshape(each_closable, (len(closable), len(sites))),
        advantages=_advantages(problem, closable),
        new_centres=problem.points(facilities[is_new]),
        count=len(facilities) - len(forced),
        k=len(facilities),
    )


def _opening_anew(problem: Problem) -> float:
    return float(cost_model.opening_costs(problem, places_at(np.zeros((2, 1)), problem.costs, problem.rules))[0])


def _advantages(problem: Problem, closable: Places) -> Floats:
    return (_opening_anew(problem) - cost_model.opening_costs(problem, closable)) / problem.geometry.scale


def _bound(
    problem: Problem, incumbent: Incumbent, sites: WeightedPoints, prices: Floats, most_gain: float
) -> Proof | None:
    """The least over how many facilities are new, since that decides what is affordable and what a loan costs."""
    costs, forced, count = problem.costs, problem.places.forced, incumbent.count
    kept = -np.sort(-closable_gains(incumbent, prices, sites.weights))
    opening = count * _opening_anew(problem) + float(cost_model.opening_costs(problem, forced).sum())
    bounds = []
    for keeping in range(min(len(kept), count) + 1):
        building = forced.building + (count - keeping) * costs.plant_cost
        lanes = _safely(sites, prices, np.append(kept[:keeping], np.full(count - keeping, most_gain)))
        loan = (costs.financed(building) - building) / cost_model.money_per_unit(problem) * problem.minimises_total_cost
        least = max(lanes * problem.geometry.scale**sites.power + opening, 0.0) + loan
        bounds += [least] * costs.affordable(building)
    return cost_model.as_minimised(problem, LowerBound(min(bounds)), incumbent.k) if bounds else None


def _ascend(ascent: DualAscent, target: float, pool_size: int, rounds: int, work: Work) -> tuple[Floats, float, float]:
    """The best prices, the most that a place gains at them, and their bound.

    Each certificate also finds the places that the pool had missed.
    """
    sites, count, close_enough = ascent.sites, ascent.count, target - _CLOSE_ENOUGH * ascent.cost
    best = ascent.prices, np.inf, -np.inf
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
        found = certify(Gain(sites, ascent.prices), float(ascent.gains.max()), tolerance, work, _CELL_BUDGET)
        bound = _safely(sites, ascent.prices, ascent.best_gains(found.most))
        best = max(best, (ascent.prices, found.most, bound), key=lambda entry: entry[2])
        peaks = found.peaks[:, : pool_size // 2]
        missed = (ascent.estimate - bound) / ascent.cost
        if missed > _SURPRISE * softness:
            softness = min(missed / _SURPRISE, softness / cooling**_REHEATING_ROUNDS)
        elif is_last or bound >= close_enough:
            break
    return best


def _most_gain_on_rows(rows: WeightedPoints, prices: Floats, probes: Floats, cost_each: float, work: Work) -> float:
    known = max(
        float(np.maximum(prices - rows.costs_from(probe)[0], 0) @ rows.weights) for probe in probes.T[:, :, None]
    )
    tolerance, budget = work.effort.row_tolerance * cost_each, work.budget(_ROW_BUDGET, _MOST_TIMES)
    return certify(Gain(rows, prices), known, tolerance, work, budget).most


def _safely(sites: WeightedPoints, prices: Floats, gains: Floats) -> float:
    """The bound, less what rounding in the coordinates themselves could have added."""
    slope = sites.power * prices ** (1 - 1 / sites.power)
    if isinstance(sites, PricedPoints):
        slope = sites.rates + sites.surcharge.pulls.sum()
    blur = _COORDINATE_ERROR * float((np.abs(sites.points).max(axis=0) * slope) @ sites.weights)
    return lagrangian_bound(float(prices @ sites.weights), -gains) - (len(gains) + 1) * blur


def _spread(rows: WeightedPoints, cells: WeightedPoints, markups: Floats, on_rows: Incumbent) -> Floats:
    """Each row's price: its own cost, plus what the nearest cell is priced above its cost."""
    parts = blocks(len(rows), size=_ROWS_AT_ONCE)
    cell = np.concatenate([rows.subset(part).assign(cells.points[:, None])[0][0] for part in parts])
    return np.clip(on_rows.costs + markups[cell], 0, on_rows.caps)
