"""What every k of a study shares: the rows as a cloud, and their stand-ins."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from facloc.arrays import Floats, Ints, blocks
from facloc.model.problem import Places, Problem
from facloc.model.solution import Assignment, Solution
from facloc.spatial.coreset import Coresets
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, nearest

_ROWS_AT_ONCE = 1 << 15
_KEPT_ROWS = 3_000_000  # Up to here the prepared blocks are kept between passes.


class Ground:
    """The problem's sites, prepared once. With a matrix the cloud has weights but no dimensions."""

    def __init__(self, problem: Problem) -> None:
        sites = problem.sites
        coordinates: Floats = np.empty((0, len(sites)))
        points = coordinates
        if sites.coordinates is not None and not problem.on_matrix:
            coordinates, points = sites.coordinates, problem.points(sites)
        self.rows = WeightedPoints(points, sites.demand, problem.geometry, problem.objective.power)
        self.levels = Coresets(self.rows, coordinates)
        self._blocks: dict[int, WeightedPoints] = {}

    def in_blocks(self) -> Iterator[tuple[slice, WeightedPoints]]:
        for part in blocks(len(self.rows), size=_ROWS_AT_ONCE):
            block = self._blocks.get(part.start)
            if block is None:
                block = replace(self.rows, points=self.rows.points[:, part], weights=self.rows.weights[part])
            if len(self.rows) <= _KEPT_ROWS:
                self._blocks[part.start] = block
            yield part, block

    def nearest(self, problem: Problem, places: Places) -> tuple[Ints, Floats]:
        """Each row's nearest place, and its distance."""
        if places.distances is not None:
            return places.distances.argmin(axis=1), places.distances.min(axis=1)
        points = problem.points(places)
        labels, distance = np.empty(len(self.rows), np.intp), np.empty(len(self.rows))
        for part, block in self.in_blocks():
            labels[part], chords = nearest(block, points)
            distance[part] = problem.geometry.distance(chords)
        return labels, distance

    def to_nearest(self, problem: Problem, places: Places) -> Assignment:
        return Assignment(self._everyone, *self.nearest(problem, places), problem.sites.demand)

    def assignment(self, problem: Problem, solution: Solution) -> Assignment:
        return solution.rationed or self.to_nearest(problem, solution.facilities)

    @cached_property
    def _everyone(self) -> Ints:
        return np.arange(len(self.rows))

    def has_more_places_than(self, count: int) -> bool:
        """A quick look among the first rows with demand; False means only that it saw no more."""
        return len(set(map(tuple, self.levels.rows.points[:, : 8 * count + 500].T.tolist()))) > count

    def spread(self, count: int) -> Ints:
        """Up to `count` rows as far apart as may be, whatever their demand."""
        rows = np.arange(len(self.rows)) if len(self.rows) <= 20_000 else self._one_per_cell
        return rows[farthest_first(self.rows.points[:, rows], count)]

    @cached_property
    def _one_per_cell(self) -> Ints:
        even = replace(self.rows, weights=np.ones(len(self.rows)), power=8)
        cells = Coresets(even, even.geometry.coordinates(even.points)).cells(8192)
        rows = np.zeros(len(cells.cloud), np.intp)
        rows[cells.of_row] = np.arange(len(cells.of_row))
        return rows

    def stand_in(self, count: float, ranged: bool) -> WeightedPoints:
        """About `count` points with the rows' demand, and the outlying rows too where a range must hold."""
        if len(self.rows) <= 2 * count or not len(self.rows.points):
            return self.rows
        cells = self.levels.about(count)
        return self.with_rows(cells, self.spread(min(int(count) // 3, 1000))) if ranged else cells

    def with_rows(self, cloud: WeightedPoints, rows: Ints) -> WeightedPoints:
        """The cloud and these rows, which add no demand but must be in range."""
        points = np.hstack([cloud.points, self.rows.points[:, rows]])
        return replace(cloud, points=points, weights=np.append(cloud.weights, np.zeros(len(rows))))


def snapped(problem: Problem, points: Floats) -> Ints:
    """A different candidate for each point, the nearest that is still free."""
    picks: list[int] = []
    for point in points.T:
        apart = squared_norm(problem.candidate_points - point[:, None])
        apart[picks] = np.inf
        picks.append(int(apart.argmin()))
    return np.array(picks, np.intp)


def farthest_first(points: Floats, count: int, taken: Floats | None = None) -> Ints:
    """Up to `count` distinct points, each the farthest from those before (Gonzalez, 1985)."""
    apart = np.full(points.shape[1], np.inf)
    for point in [] if taken is None else taken.T:
        apart = np.minimum(apart, squared_norm(points - point[:, None]))
    picks: list[int] = []
    while len(picks) < count and apart.max() > 0:
        picks.append(int(apart.argmax()))
        apart = np.minimum(apart, squared_norm(points - points[:, picks[-1], None]))
    return np.array(picks, np.intp)
