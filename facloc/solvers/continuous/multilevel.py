"""Free placement without constraints: search on cells, refine on finer ones, finish on the rows."""

from dataclasses import replace

import numpy as np

from facloc.arrays import Floats
from facloc.solvers.continuous.lloyd import polish, settle
from facloc.solvers.continuous.memetic import Population, search
from facloc.solvers.effort import Work, round_cost
from facloc.spatial.coreset import Cells, Coresets
from facloc.spatial.points import WeightedPoints


def place_freely(levels: Coresets, fixed: Floats, k: int, work: Work) -> Floats:
    """The best k centres found, (dimensions, k), starting with the `fixed` ones."""
    return refine(levels, shortlist(levels, fixed, k, work), fixed.shape[1], work)


def shortlist(levels: Coresets, fixed: Floats, k: int, work: Work) -> Population:
    """The best distinct placements on a coarse stand-in for the rows."""
    per_centre = work.by_effort(24, 64, 512) if k <= 128 else work.by_effort(24, 40, 128)
    coarse = levels.about(max(per_centre * k, work.by_effort(512, 1024, 8192)))
    return search(coarse, fixed, k, work, _budget(levels, k - fixed.shape[1], work))


def _budget(levels: Coresets, free: int, work: Work) -> float:
    """Small counts are easy; the hardest for their size are the dozens; hundreds go region by region."""
    # Cells smooth away the lone sites that make small inputs treacherous.
    floor = 1.2e7 if len(levels.rows) > 50_000 else 4e7
    normal = min(floor + 3e5 * free**2, max(5e8, 5e4 * free**2), 8e9) * np.clip(len(levels.rows.points) / 4, 1, 10)
    return min(work.effort * normal, 3e10) if work.effort >= 1 else max(work.effort * normal, 7e6)


def refine(levels: Coresets, population: Population, pinned: int, work: Work) -> Floats:
    """Carry placements to ever finer levels, dropping those that fall behind."""
    k = population.centres.shape[2]
    budget = _budget(levels, k - pinned, work)
    fine = levels.about(levels.fine_size(k))
    middle = levels.about(levels.fine_size(k) / 8)
    rows = levels.rows
    stages = [(middle, work.by_effort(1, 4, 12), 15), (fine, work.by_effort(1, 1, 6), 15)]
    if not levels.gridded:
        # A sample ranks close rivals no better than chance, so more of them reach the rows.
        stages = [(middle, work.by_effort(2, 10, 24), 15), (fine, work.by_effort(1, 5, 12), 6)]
        stages += [(rows, work.by_effort(1, 4, 12), 2), (rows, 1, 40)] * (fine is not rows)
    for cloud, finalists, rounds in stages:
        close = int((population.costs <= population.costs[0] * (1.01 if levels.gridded else 1.04)).sum())
        starts = population.centres[:, : min(finalists, close)]
        rounds = _rounds(budget / 4, cloud, k, min(rounds, 3) if work.effort < 1 else rounds)
        settled = settle(cloud.quickest(population.costs[0]), starts, pinned, work, rounds, 1e-5 / work.effort)
        population = Population.of(*settled, finalists)
    centres = population.centres[:, 0]
    if fine is not rows and levels.gridded:
        rows = fine if work.effort < 1 else _unpacked(rows, levels.cells(levels.fine_size(k)), centres)
    budget = budget / 4 if len(rows) > 5000 else max(budget, 3e7 * work.effort)
    return polish(rows, centres, pinned, work, _rounds(budget, rows, k, work.by_effort(1, 2, 2)))[0]


def _rounds(budget: float, cloud: WeightedPoints, k: int, at_least: int) -> int:
    return int(np.clip(budget / (2 * round_cost(cloud, k)), at_least, 1000))


def _unpacked(rows: WeightedPoints, cells: Cells, centres: Floats) -> WeightedPoints:
    """The cells, with the real rows in place of those that may straddle a border or hold a median."""
    cloud = cells.cloud
    first, second = cloud.geometry.length(cloud.ranked(centres[:, None], 2)[1][:, 0])
    opened = second - first < cells.radius if centres.shape[1] > 1 else np.zeros(len(cloud), bool)
    if cloud.power == 1:
        opened |= first < 4 * cells.radius
    inside = np.flatnonzero(opened[cells.of_row])
    return replace(
        rows,
        points=np.hstack([cloud.points[:, ~opened], rows.points.take(inside, axis=1)]),
        weights=np.append(cloud.weights[~opened], rows.weights[inside]),
    )
