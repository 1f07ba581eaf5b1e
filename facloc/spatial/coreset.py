"""Coresets: a few weighted points that stand in for many. Grid cells in two dimensions, samples in more."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np

from facloc.arrays import TINY, Floats, Ints, blocks, sums_by
from facloc.records import record
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, farthest_first

_FINE_CELLS = 1 << 15
_FINE_CELLS_PER_CENTRE = 128
_MOST_PASSES = 12
_EDGE_ROOM = 1 + 1e-9  # Keeps the farthest row inside the first box.
_MOST_CELLS_PER_ROW = 16  # A box is not cut much finer than its rows could fill.
_SMALLEST_SPLIT = 4  # Two cuts each way.
_WORTH_A_PASS = 0.2  # The share of the target that boxes must still deserve.
_CROWDED = 64  # A box that deserves this many cells is split even once the target is met.
_MOST_ROWS_TO_SPREAD = 20_000
_SPREAD_CELLS = 8192
_MOST_OUTLYING_ROWS = 1000
_FIRST_LOOK = 500  # Rows among which distinct places are counted, beyond a few for each that is wanted.
LONGEST_POWER = 8  # A high power of distance is a smooth stand-in for the longest one.


@record
class Cells:
    """Rows merged into weighted centroids. No row is farther from its cell's than `radius`."""

    centroids: WeightedPoints
    of_row: Ints
    radius: Floats


def grid_cells(sites: WeightedPoints, coordinates: Floats, target: int) -> Cells:
    """About `target` cells, small where demand is dense.

    Boxes are split again and again in proportion to what their size can cost, so that one far
    outlier, or a dense city in an empty continent, does not leave everything in one cell.
    """
    low = coordinates.min(axis=1, keepdims=True)
    extent = coordinates.max(axis=1, keepdims=True) - low
    side = np.array([extent.max() * _EDGE_ROOM or 1.0])
    of_row = np.zeros(len(sites), np.intp)
    weight, rows = np.array([sites.weights.sum()]), np.array([len(sites)])
    # Most of the first grid is empty on real maps, so it starts finer than the target.
    cuts = np.array([int(np.sqrt(2 * target))])
    for _ in range(_MOST_PASSES):
        first_child = np.cumsum(cuts**2) - cuts**2
        _descend(of_row, coordinates, low, cuts / side, cuts, first_child)
        rows = np.bincount(of_row)
        used = np.flatnonzero(rows)
        weight, rows = sums_by(of_row, sites.weights, len(rows))[used], rows[used]
        renumber = np.zeros(used[-1] + 1, np.intp)
        renumber[used] = np.arange(len(used))
        renumber.take(of_row, out=of_row, mode="clip")
        parent = np.searchsorted(first_child, used, side="right") - 1
        side = (side / cuts)[parent]
        low = low[:, parent] + side * np.stack(np.divmod(used - first_child[parent], cuts[parent]))
        # The count that each box deserves if the total error is to be least.
        claim = np.where(rows > 1, (weight * side**sites.power) ** (2 / (2 + sites.power)), 0)
        share = np.minimum(target * claim / max(claim.sum(), TINY), _MOST_CELLS_PER_ROW * rows)
        little_to_gain = share[share >= _SMALLEST_SPLIT].sum() < _WORTH_A_PASS * target
        if little_to_gain or (len(used) > target and share.max() < _CROWDED):
            break
        cuts = np.maximum(np.sqrt(share).astype(np.intp), 1)
    sums = np.array([sums_by(of_row, axis * sites.weights, len(weight)) for axis in sites.points])
    merged = replace(sites, points=sites.geometry.project(sums / weight), weights=weight)
    if sites.figures is not None:
        merged = replace(
            merged, figures=np.array([sums_by(of_row, row * sites.weights) for row in sites.figures]) / weight
        )
    return Cells(merged, of_row, np.where(rows > 1, side * np.sqrt(2) * sites.geometry.length_per_unit, 0))


def _descend(of_row: Ints, coordinates: Floats, low: Floats, density: Floats, cuts: Ints, first: Ints) -> None:
    """Replace each row's box by the child box that holds it."""
    for part in blocks(len(of_row), 8):
        box = of_row[part] if len(cuts) > 1 else 0
        count, per_unit = cuts[box], density[box]
        across, up = (
            np.clip(((axis[part] - edge[box]) * per_unit).astype(np.intp), 0, count - 1)
            for axis, edge in zip(coordinates, low, strict=True)
        )
        of_row[part] = first[box] + across * count + up


def sample(sites: WeightedPoints, target: int) -> WeightedPoints:
    """A weighted sample that favours remote rows (a lightweight coreset: Bachem et al., 2018)."""
    remoteness = sites.weights * squared_norm(sites.points - sites.origin)
    importance = sites.weights / sites.weights.sum() + remoteness / max(remoteness.sum(), TINY)
    chance = np.minimum(importance * target / 2, 1)
    kept = np.flatnonzero(np.random.default_rng(target).random(len(sites)) < chance)
    return replace(sites.subset(kept), weights=sites.weights[kept] / chance[kept])


class Coresets:
    """The rows that have demand at several resolutions, each made once and shared by every k."""

    def __init__(self, all_rows: WeightedPoints, coordinates: Floats) -> None:
        demanded = all_rows.weights > 0
        self.all_rows, self._all_coordinates = all_rows, coordinates
        self.rows = all_rows if demanded.all() else all_rows.subset(demanded)
        self._coordinates = coordinates if demanded.all() else coordinates[:, demanded]
        self._cells: dict[int, Cells] = {}
        self._by_size: dict[int, WeightedPoints] = {}
        self._lock = RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Coresets, (replace(self.all_rows), self._all_coordinates)

    def seen_as(self, convert: Callable[[WeightedPoints], WeightedPoints]) -> "Coresets":
        return _Converted(self, convert)

    @property
    def gridded(self) -> bool:
        return len(self._coordinates) == 2

    def cells(self, target: int) -> Cells:
        with self._lock:
            if target not in self._cells:
                self._cells[target] = grid_cells(self.rows, self._coordinates, target)
            return self._cells[target]

    def fine_size(self, k: int) -> int:
        return max(_FINE_CELLS, _power_of_two(_FINE_CELLS_PER_CENTRE * k))

    def about(self, count: float) -> WeightedPoints:
        """The rows, or a stand-in with about `count` points where that is much smaller."""
        target = _power_of_two(count)
        if len(self.rows) <= 2 * target:
            return self.rows
        with self._lock:
            if target not in self._by_size:
                self._by_size[target] = self._reduced(target)
            return self._by_size[target]

    def _reduced(self, target: int) -> WeightedPoints:
        if not self.gridded:
            return sample(self.rows, 2 * target)
        if target >= _FINE_CELLS:
            return self.cells(target).centroids
        fine = self.about(_FINE_CELLS)
        if len(fine) <= 2 * target:
            return fine
        cells = grid_cells(fine, fine.geometry.coordinates(fine.points), target).centroids
        # Sums by label are three times as fast when neighbouring rows belong to different groups.
        return cells.subset(np.random.default_rng(target).permutation(len(cells)))

    def stand_in(self, count: float, ranged: bool) -> WeightedPoints:
        """About `count` points with the rows' demand, and the outlying rows too where a range must hold."""
        if len(self.all_rows) <= 2 * count:
            return self.all_rows
        cells = self.about(count)
        return self.with_rows(cells, self.spread(min(int(count) // 3, _MOST_OUTLYING_ROWS))) if ranged else cells

    def with_rows(self, sites: WeightedPoints, rows: Ints) -> WeightedPoints:
        """The sites and these rows, which add no demand but must be in range."""
        return sites.joined(replace(self.all_rows.subset(rows), weights=np.zeros(len(rows))))

    def spread(self, count: int) -> Ints:
        """Up to `count` rows as far apart as may be, whatever their demand."""
        size = len(self.all_rows)
        rows = np.arange(size) if size <= _MOST_ROWS_TO_SPREAD else self._one_row_per_cell
        return rows[farthest_first(self.all_rows.points[:, rows], count)]

    @cached_property
    def _one_row_per_cell(self) -> Ints:
        even = replace(self.all_rows, weights=np.ones(len(self.all_rows)), power=LONGEST_POWER, figures=None)
        cells = grid_cells(even, even.geometry.coordinates(even.points), _SPREAD_CELLS)
        rows = np.zeros(len(cells.centroids), np.intp)
        rows[cells.of_row] = np.arange(len(cells.of_row))
        return rows

    def has_more_places_than(self, count: int) -> bool:
        """A quick look among the first rows with demand; False means only that it saw no more."""
        return len(set(map(tuple, self.rows.points[:, : 8 * count + _FIRST_LOOK].T.tolist()))) > count


class _Converted(Coresets):
    """The same coresets as another kind of points, without making them again."""

    def __init__(self, plain: Coresets, convert: Callable[[WeightedPoints], WeightedPoints]) -> None:
        self._plain, self._convert = plain, convert
        self.all_rows, self.rows, self._coordinates = plain.all_rows, convert(plain.rows), plain._coordinates

    def about(self, count: float) -> WeightedPoints:
        found = self._plain.about(count)
        return self.rows if found is self._plain.rows else self._convert(found)


def _power_of_two(count: float) -> int:
    return 1 << round(np.log2(count))
