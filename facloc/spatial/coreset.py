"""Stand-ins for large inputs: adaptive grid cells in two dimensions, weighted samples in more."""

from dataclasses import dataclass, replace
from threading import RLock

import numpy as np

from facloc.arrays import Floats, Ints, blocks, sums_by
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

_FINE_CELLS = 1 << 15
_MOST_PASSES = 12


@dataclass(frozen=True)
class Cells:
    """Rows merged into weighted centroids. No row is farther from its cell's than `radius`."""

    cloud: WeightedPoints
    of_row: Ints
    radius: Floats


def grid_cells(cloud: WeightedPoints, coordinates: Floats, target: int) -> Cells:
    """About `target` cells, small where demand is dense.

    Boxes are split again and again in proportion to what their size can cost, so that one far
    outlier, or a dense city in an empty continent, does not leave everything in one cell.
    """
    low = coordinates.min(axis=1, keepdims=True)
    extent = coordinates.max(axis=1, keepdims=True) - low
    side = np.array([extent.max() * (1 + 1e-9) or 1.0])
    of_row = np.zeros(len(cloud), np.intp)
    weight, rows = np.array([cloud.weights.sum()]), np.array([len(cloud)])
    # Most of the first grid is empty on real maps, so it starts finer than the target.
    cuts = np.array([int(np.sqrt(2 * target))])
    for _ in range(_MOST_PASSES):
        first_child = np.cumsum(cuts**2) - cuts**2
        _descend(of_row, coordinates, low, cuts / side, cuts, first_child)
        rows = np.bincount(of_row)
        used = np.flatnonzero(rows)
        weight, rows = sums_by(of_row, cloud.weights)[used], rows[used]
        renumber = np.zeros(used[-1] + 1, np.intp)
        renumber[used] = np.arange(len(used))
        renumber.take(of_row, out=of_row, mode="clip")
        parent = np.searchsorted(first_child, used, side="right") - 1
        side = (side / cuts)[parent]
        low = low[:, parent] + side * np.stack(np.divmod(used - first_child[parent], cuts[parent]))
        # The count that each box deserves if the total error is to be least.
        claim = np.where(rows > 1, (weight * side**cloud.power) ** (2 / (2 + cloud.power)), 0)
        share = np.minimum(target * claim / max(claim.sum(), 1e-300), 16 * rows)
        if share[share >= 4].sum() < target / 5 or (len(used) > target and share.max() < 64):
            break
        cuts = np.maximum(np.sqrt(share).astype(np.intp), 1)
    sums = np.array([sums_by(of_row, axis * cloud.weights) for axis in cloud.points])
    merged = replace(cloud, points=cloud.geometry.project(sums / weight), weights=weight)
    return Cells(merged, of_row, np.where(rows > 1, side * np.sqrt(2) * cloud.geometry.length_per_unit, 0))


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


def sample(cloud: WeightedPoints, target: int) -> WeightedPoints:
    """A weighted sample that favours remote rows (a lightweight coreset: Bachem et al., 2018)."""
    remoteness = cloud.weights * squared_norm(cloud.points - cloud.origin)
    importance = cloud.weights / cloud.weights.sum() + remoteness / max(remoteness.sum(), 1e-300)
    chance = np.minimum(importance * target / 2, 1)
    kept = np.flatnonzero(np.random.default_rng(target).random(len(cloud)) < chance)
    return replace(cloud.subset(kept), weights=cloud.weights[kept] / chance[kept])


class Coresets:
    """The rows that have demand at several resolutions, each made once and shared by every k."""

    def __init__(self, cloud: WeightedPoints, coordinates: Floats) -> None:
        demanded = cloud.weights > 0
        self.rows = cloud if demanded.all() else cloud.subset(demanded)
        self._coordinates = coordinates if demanded.all() else coordinates[:, demanded]
        self._cells: dict[int, Cells] = {}
        self._clouds: dict[int, WeightedPoints] = {}
        self._lock = RLock()

    @property
    def gridded(self) -> bool:
        return len(self._coordinates) == 2

    def cells(self, target: int) -> Cells:
        with self._lock:
            if target not in self._cells:
                self._cells[target] = grid_cells(self.rows, self._coordinates, target)
            return self._cells[target]

    def fine_size(self, k: int) -> int:
        return max(_FINE_CELLS, _power_of_two(128 * k))

    def about(self, count: float) -> WeightedPoints:
        """The rows, or a stand-in with about `count` points where that is much smaller."""
        target = _power_of_two(count)
        if len(self.rows) <= 2 * target:
            return self.rows
        with self._lock:
            if target not in self._clouds:
                self._clouds[target] = self._reduced(target)
            return self._clouds[target]

    def _reduced(self, target: int) -> WeightedPoints:
        if not self.gridded:
            return sample(self.rows, 2 * target)
        if target >= _FINE_CELLS:
            return self.cells(target).cloud
        fine = self.about(_FINE_CELLS)
        if len(fine) <= 2 * target:
            return fine
        cells = grid_cells(fine, fine.geometry.coordinates(fine.points), target).cloud
        # bincount is three times as fast when neighbouring rows belong to different groups.
        return cells.subset(np.random.default_rng(target).permutation(len(cells)))


def _power_of_two(count: float) -> int:
    return 1 << round(np.log2(count))
