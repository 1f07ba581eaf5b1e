"""Free placement without constraints: search on cells, refine on finer ones, finish on the rows."""

from dataclasses import replace

import numpy as np

from facloc.model.arrays import Floats
from facloc.solvers.aggregate import Cells, Levels
from facloc.solvers.cloud import Cloud
from facloc.solvers.effort import Work, round_cost
from facloc.solvers.search import Population, search
from facloc.solvers.settle import polish, settle


def place_freely(levels: Levels, fixed: Floats, k: int, work: Work) -> Floats:
    """The best k centres found, (dimensions, k), starting with the `fixed` ones."""
    return refine(levels, shortlist(levels, fixed, k, work), fixed.shape[1], work)


def shortlist(levels: Levels, fixed: Floats, k: int, work: Work) -> Population:
    """The best distinct placements on a coarse stand-in for the rows."""
    per_centre = work.by_effort(24, 64, 512) if k <= 128 else work.by_effort(12, 24, 128)
    coarse = levels.about(max(per_centre * k, work.by_effort(512, 1024, 8192)))
    return search(coarse, fixed, k, work, _budget(k - fixed.shape[1], work))


def _budget(free: int, work: Work) -> float:
    """Small counts are easy; the hardest for their size are the dozens; hundreds go region by region."""
    return work.effort * min(2.5e7 + 3e5 * free**2, 4e8 + 4e3 * free**2, 8e9 / np.sqrt(max(work.effort, 1)))


def refine(levels: Levels, population: Population, pinned: int, work: Work) -> Floats:
    """Carry placements to ever finer levels, dropping those that fall behind."""
    k = population.centres.shape[2]
    budget = _budget(k - pinned, work)
    fine = levels.about(levels.fine_size(k))
    middle = levels.about(levels.fine_size(k) / 8)
    for cloud, finalists in ((middle, work.by_effort(1, 4, 12)), (fine, work.by_effort(1, 1, 6))):
        close = int((population.costs <= population.costs[0] * 1.01).sum())
        starts = population.centres[:, : min(finalists, close)]
        quickest = cloud.quickest(population.costs[0])
        rounds = _rounds(budget / 4, cloud, k, work.by_effort(3, 15, 15))
        population = Population.of(*settle(quickest, starts, pinned, work, rounds, 1e-5 / work.effort), finalists)
    centres = population.centres[:, 0]
    rows = levels.rows
    if fine is not rows and levels.gridded:
        if work.effort < 1:
            return polish(fine, centres, pinned, work, 1)[0]
        rows = _unpacked(rows, levels.cells(levels.fine_size(k)), centres)
    elif fine is not rows:
        rounds = work.by_effort(2, 40, 300)
        centres = settle(rows.quickest(population.costs[0]), centres[:, None], pinned, work, rounds, 2e-5)[0][:, 0]
    return polish(rows, centres, pinned, work, _rounds(budget / 4 if len(rows) > 5000 else budget, rows, k, 2))[0]


def _rounds(budget: float, cloud: Cloud, k: int, at_least: int) -> int:
    return int(np.clip(budget / (2 * round_cost(cloud, k)), at_least, 1000))


def _unpacked(rows: Cloud, cells: Cells, centres: Floats) -> Cloud:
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
