"""Placement anywhere without constraints: search on a coreset, refine on finer ones, and finish on the rows."""

from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats
from facloc.solvers.continuous.lloyd import lloyd, polish, polish_on_kinks
from facloc.solvers.continuous.memetic import Population, memetic_search, search_from
from facloc.solvers.effort import Work, round_work
from facloc.spatial.coreset import Cells, Coresets
from facloc.spatial.points import WeightedPoints, cost_of, farthest_first
from facloc.spatial.priced import PricedPoints

_MANY_CENTRES = 128
_SMOOTH_ROWS = 50_000  # From here, cells smooth away the lone sites that make small inputs treacherous.
_BASE_BUDGET, _BASE_BUDGET_ON_SAMPLES = 4e7, 1.2e7  # On the cells of many rows, it finds nothing more.
# Per squared count. Dozens of centres are the hardest for their size, and hundreds go region by region.
_BUDGET_FOR_DOZENS, _MOST_FOR_DOZENS, _BUDGET_FOR_HUNDREDS, _MOST_AT_NORMAL = 3e5, 5e8, 5e4, 8e9
_LEAST_BUDGET, _MOST_BUDGET = 7e6, 3e10
_USUAL_DIMENSIONS, _MOST_DIMENSION_FACTOR = 4, 10
_STAGE_SHARE = 0.25  # Of the search's budget, for each stage of refining.
_MIDDLE_SHARE = 1 / 8  # The middle coreset's size, as a share of the fine one's.
_CONTENDER_ON_CELLS, _CONTENDER_ON_SAMPLE = 1.01, 1.04  # Times the best cost.
_REFINING_TOLERANCE = 1e-5
_MOST_ROUNDS = 1000
_FEW_ROWS, _POLISHING_BUDGET = 5000, 3e7
_MEDIAN_REACH = 4  # In cell radii. Rows this near to a median decide where exactly it lies.


class _Stage(NamedTuple):
    sites: WeightedPoints
    finalists: int
    least_rounds: int


def place_centres(coresets: Coresets, fixed: Floats, k: int, work: Work) -> Floats:
    """The best k centres found, (dimensions, k), starting with the `fixed` ones."""
    population = memetic_search(_coarse(coresets, k, work), fixed, k, work, _budget(coresets, k - fixed.shape[1], work))
    return _refine(coresets, population, fixed.shape[1], work)


def grow_centres(coresets: Coresets, smaller: Floats, fixed_count: int, k: int, work: Work, budget: float) -> Floats:
    """The same from a good placement of fewer centres, which needs far less work."""
    population = search_from(_coarse(coresets, k, work), smaller, fixed_count, k, work, budget)
    return _refine(coresets, population, fixed_count, work)


def _coarse(coresets: Coresets, k: int, work: Work) -> WeightedPoints:
    effort = work.effort
    per_centre = effort.points_per_centre if k <= _MANY_CENTRES else effort.points_per_centre_of_many
    return coresets.about(max(per_centre * k, effort.least_coreset))


def best_centres(coresets: Coresets, fixed: Floats, k: int, work: Work) -> Floats:
    """The same for any k, even one above the number of places that have demand."""
    if coresets.has_more_places_than(k) or isinstance(coresets.rows, PricedPoints):
        return place_centres(coresets, fixed, k, work)
    demanded, rows = coresets.rows.points, coresets.all_rows
    centres = np.hstack([fixed, demanded[:, farthest_first(demanded, k - fixed.shape[1] + 1, fixed)]])
    if centres.shape[1] > k:
        return place_centres(coresets, fixed, k, work)
    # Every site with demand has its own facility, so the spare ones go to the other sites.
    spare = farthest_first(rows.points, k - centres.shape[1], centres)
    heaviest = np.argsort(-rows.weights, kind="stable")[:k]
    return np.hstack([centres, rows.points[:, np.append(spare, np.resize(heaviest, k))]])[:, :k]


def best_with_starts(coresets: Coresets, found: Floats, starts: list[Floats], fixed_count: int, work: Work) -> Floats:
    """The cheapest of the centres `found` and of each start brought to rest."""
    populations = (Population(start[:, None], np.array([cost_of(coresets.rows, start)])) for start in starts)
    rested = [_refine(coresets, population, fixed_count, work) for population in populations]
    return min([found, *rested], key=lambda centres: cost_of(coresets.rows, centres))


def _budget(coresets: Coresets, movable: int, work: Work) -> float:
    smooth = len(coresets.rows) > _SMOOTH_ROWS
    base_if_smooth = 0 if coresets.gridded else _BASE_BUDGET_ON_SAMPLES
    base = base_if_smooth if smooth else _BASE_BUDGET
    for_dozens = base + _BUDGET_FOR_DOZENS * movable**2
    for_hundreds = max(_MOST_FOR_DOZENS, _BUDGET_FOR_HUNDREDS * movable**2)
    dimension_factor = np.clip(len(coresets.rows.points) / _USUAL_DIMENSIONS, 1, _MOST_DIMENSION_FACTOR)
    at_normal = min(for_dozens, for_hundreds, _MOST_AT_NORMAL) * dimension_factor
    most = min(_MOST_BUDGET, work.effort.most_work_if_large * dimension_factor if smooth else np.inf)
    return float(np.clip(work.budget(at_normal), _LEAST_BUDGET, most))


def _stages(coresets: Coresets, k: int, work: Work) -> list[_Stage]:
    effort, rows = work.effort, coresets.rows
    fine, middle = coresets.about(coresets.fine_size(k)), coresets.about(coresets.fine_size(k) * _MIDDLE_SHARE)
    on_middle = _Stage(middle, effort.middle_finalists, least_rounds=15)
    if coresets.gridded:
        return [on_middle, _Stage(fine, effort.fine_finalists, least_rounds=15)]
    # A sample ranks close rivals no better than chance, so more of them reach the rows.
    on_samples = [
        on_middle._replace(finalists=2 * effort.sample_finalists),
        _Stage(fine, effort.sample_finalists, least_rounds=6),
    ]
    on_rows = [_Stage(rows, effort.middle_finalists, least_rounds=2), _Stage(rows, finalists=1, least_rounds=40)]
    return on_samples if fine is rows else on_samples + on_rows


def _refine(coresets: Coresets, population: Population, fixed_count: int, work: Work) -> Floats:
    """Carry placements to ever finer coresets, dropping those that fall behind."""
    effort, k = work.effort, population.centres.shape[2]
    budget = _budget(coresets, k - fixed_count, work)
    contender = _CONTENDER_ON_CELLS if coresets.gridded else _CONTENDER_ON_SAMPLE
    for sites, finalists, least_rounds in _stages(coresets, k, work):
        close = int((population.costs <= population.costs[0] * contender).sum())
        starts = population.centres[:, : min(finalists, close)]
        rounds = _rounds(budget * _STAGE_SHARE, sites, k, min(least_rounds, effort.least_refining_rounds))
        sites = sites.quickest(population.costs[0])
        rested = lloyd(sites, starts, fixed_count, work, rounds, _REFINING_TOLERANCE / effort.budget)
        population = Population.of(*rested, finalists)
    centres, rows, fine = population.centres[:, 0], coresets.rows, coresets.about(coresets.fine_size(k))
    if fine is not rows and coresets.gridded:
        unpacks = effort.ends_on_rows and not isinstance(rows, PricedPoints)
        rows = _unpacked(rows, coresets.cells(coresets.fine_size(k)), centres) if unpacks else fine
    budget = budget * _STAGE_SHARE if len(rows) > _FEW_ROWS else max(budget, work.budget(_POLISHING_BUDGET))
    centres = polish(rows, centres, fixed_count, work, _rounds(budget, rows, k, effort.least_final_rounds))[0]
    if isinstance(rows, PricedPoints) and rows.has_floors and len(rows) <= _FEW_ROWS:
        return polish_on_kinks(rows, centres, fixed_count, work)
    return centres


def _rounds(budget: float, sites: WeightedPoints, k: int, at_least: int) -> int:
    return int(np.clip(budget / (2 * round_work(sites, k)), at_least, _MOST_ROUNDS))


def _unpacked(rows: WeightedPoints, cells: Cells, centres: Floats) -> WeightedPoints:
    """The cells, with the real rows in place of those that may straddle a border or hold a median."""
    centroids = cells.centroids
    first, second = centroids.geometry.length(centroids.ranked(centres[:, None], 2)[1][:, 0])
    opened = second - first < cells.radius if centres.shape[1] > 1 else np.zeros(len(centroids), bool)
    if centroids.power == 1:
        opened |= first < _MEDIAN_REACH * cells.radius
    inside = np.flatnonzero(opened[cells.of_row])
    return centroids.subset(~opened).joined(rows.subset(inside))
