"""Weighted points, and the assignment step: which centre is nearest to each."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from facloc.arrays import BLOCK, Floats, Ints, Mask, blocks
from facloc.records import record
from facloc.spatial.geometry import Geometry, squared_chords, squared_norm

# Above this many centres numpy's own argmin beats packing the index into the float.
_PACKED_CENTRES = 96
_MEDIAN_SAMPLE = 500
_FLOAT32_RANGE = 1e12  # Squares of lengths between this and its inverse fit with room to spare.
_FLOAT32_SPREAD = 70.0  # The data's size over a typical trip, up to which float32 tells trips apart.
_PRODUCT_PRECISION = 1e-6  # A squared chord below this share of the point's own square has lost its digits.


@record
class WeightedPoints:
    """Embedded points whose cost is weight × length^power, in the geometry's own lengths.

    Centres come in batches, (dimensions, members, k), so that one numpy call advances many trials.
    """

    points: Floats
    weights: Floats
    geometry: Geometry
    power: int = 2
    single: bool = False  # Compare distances in float32, which is twice as fast.
    figures: Floats | None = None  # Rows of other figures per unit of weight, which merged points average.

    def __len__(self) -> int:
        return len(self.weights)

    def subset(self, kept: Ints | Mask | slice) -> Self:
        points, figures = np.ascontiguousarray(self.points[:, kept]), self.figures
        return replace(
            self, points=points, weights=self.weights[kept], figures=None if figures is None else figures[:, kept]
        )

    def joined(self, other: Self) -> Self:
        figures = None if self.figures is None or other.figures is None else np.hstack([self.figures, other.figures])
        points, weights = np.hstack([self.points, other.points]), np.append(self.weights, other.weights)
        return replace(self, points=points, weights=weights, figures=figures)

    def with_fixed(self, kept: Ints | Mask | slice) -> Self:
        """The same points, for placements that keep only these of the fixed centres."""
        return self

    @cached_property
    def origin(self) -> Floats:
        """A median, which a far outlier cannot drag away from the rest."""
        sample = np.sort(self.points[:, :: max(1, len(self) // _MEDIAN_SAMPLE)], axis=1)
        return sample[:, sample.shape[1] // 2, None]

    @cached_property
    def lifted(self) -> Floats:
        """Rows (x, 1, |x|²): one product with rows (-2c, |c|², 1) gives every squared chord."""
        lifted = np.empty((len(self.points) + 2, len(self)), np.float32 if self.single else np.float64)
        centred = self.points - self.origin
        lifted[:-2], lifted[-2], lifted[-1] = centred, 1, squared_norm(centred)
        return lifted

    @cached_property
    def moments(self) -> Floats:
        """Rows (weight × x, weight), whose sums over a group give its mean."""
        return np.vstack([self.points * self.weights, self.weights])

    @cached_property
    def homogeneous(self) -> Floats:
        """Rows (x, 1)."""
        return np.vstack([self.points, np.ones(len(self))])

    def quickest(self, cost: float) -> Self:
        """The same points in float32, if that resolves the distances of a placement of this cost."""
        return self._in_single if self._spread < _FLOAT32_SPREAD**self.power * cost else self

    @cached_property
    def _spread(self) -> float:
        """The cost of serving every point from the origin, or infinity where float32 cannot hold the squares."""
        reach = np.sqrt(squared_norm(self.points - self.origin))
        return float(self.weights @ reach**self.power) if 1 / _FLOAT32_RANGE < reach.max() < _FLOAT32_RANGE else np.inf

    @cached_property
    def _in_single(self) -> Self:
        return replace(self, single=True)

    def unit_cost(self, squared_chord: Floats) -> Floats:
        if self.power == 1:
            return self.geometry.length(squared_chord)
        squared = self.geometry.squared_length(squared_chord)
        return squared if self.power == 2 else squared.astype(float) ** (self.power // 2)

    def total(self, squared_chord: Floats) -> Floats:
        return self.unit_cost(squared_chord) @ self.weights

    def costs_from(self, points: Floats) -> Floats:
        """The (points, sites) unit costs of new centres, to full precision."""
        return self.unit_cost(squared_chords(points, self.points))

    def doubtful(self, chords: Floats) -> Ints:
        """Far from the origin the product cannot tell close centres apart."""
        return np.flatnonzero(chords < _PRODUCT_PRECISION * self.lifted[-1])

    def chords_to(self, centres: Floats) -> Floats:
        """Squared chords from each centre to every point, to the precision of the product."""
        chords = self._lift(centres) @ self.lifted
        return np.abs(chords, out=chords)

    def assign(self, centres: Floats, exact: bool = False) -> tuple[Ints, Floats]:
        """Each member's nearest centre for each point, and the squared chord to it."""
        labels, chords = self.ranked(centres, 1)
        # A square root magnifies the product's rounding where a centre is on a site.
        if exact or self.power == 1:
            return labels[0], self.exact_chords(centres, labels[0])
        return labels[0], chords[0]

    def exact_chords(self, centres: Floats, labels: Ints) -> Floats:
        flat = flatten(labels, centres.shape[2])
        total = np.zeros(labels.shape)
        for centre_axis, point_axis in zip(centres, self.points, strict=True):
            gap = centre_axis.take(flat, mode="clip")
            gap -= point_axis
            gap *= gap
            total += gap
        return total

    def ranked(self, centres: Floats, ranks: int) -> tuple[Ints, Floats]:
        """The `ranks` nearest centres and their squared chords, as (ranks, members, points)."""
        _, members, k = centres.shape
        lifted = self._lift(centres)
        labels = np.empty((ranks, members, len(self)), np.intp)
        chords = np.empty(labels.shape, lifted.dtype)
        rank = _rank_narrow if k <= _PACKED_CENTRES else _rank_wide
        size = BLOCK * 8 // lifted.itemsize
        for group in blocks(members, k * len(self), size):
            for part in blocks(len(self), k, size):
                rank(lifted[group], self.lifted[:, part], labels[:, group, part], chords[:, group, part])
        return labels, np.abs(chords, out=chords)

    def _lift(self, centres: Floats) -> Floats:
        centred = centres.reshape(len(centres), -1) - self.origin
        lifted = np.empty((centred.shape[1], len(centres) + 2), self.lifted.dtype)
        lifted[:, :-2], lifted[:, -2], lifted[:, -1] = -2 * centred.T, squared_norm(centred), 1
        return lifted.reshape(*centres.shape[1:], -1)


def flatten(labels: Ints, k: int) -> Ints:
    """Labels numbered through the whole batch, so that one sum by label serves every member."""
    return labels if len(labels) == 1 else labels + k * np.arange(len(labels))[:, None]


def _rank_narrow(centres: Floats, points: Floats, labels: Ints, chords: Floats) -> None:
    members, k, width = centres.shape
    rank_packed((centres.reshape(-1, width) @ points).reshape(members, k, -1), labels, chords)


def rank_packed(matrix: Floats, labels: Ints, chords: Floats) -> None:
    """Write each centre's index over the last bits of its chord: a plain minimum then finds both."""
    k = matrix.shape[1]
    integer: type[np.signedinteger[Any]] = np.int32 if matrix.dtype == np.float32 else np.int64
    keys: Ints = matrix.view(integer)
    mask = (1 << (k - 1).bit_length()) - 1
    keys &= ~mask
    keys |= np.arange(k, dtype=integer)[:, None]
    for rank in range(len(labels)):
        if rank:
            largest = np.array(np.finfo(matrix.dtype).max).view(integer) & ~mask
            np.put_along_axis(keys, labels[rank - 1][:, None], largest, axis=1)
        best = np.minimum.reduce(keys, axis=1, out=chords[rank].view(integer))
        np.bitwise_and(best, mask, out=labels[rank])


def _rank_wide(centres: Floats, points: Floats, labels: Ints, chords: Floats) -> None:
    rows = np.arange(points.shape[1])
    for member, lifted in enumerate(centres):
        matrix = points.T @ lifted.T
        for rank in range(len(labels)):
            best = labels[rank, member] = matrix.argmin(axis=1)
            chords[rank, member] = matrix[rows, best]
            matrix[rows, best] = np.inf


def nearest(sites: WeightedPoints, centres: Floats) -> tuple[Ints, Floats]:
    """One set of centres, (dimensions, k), assigned to full precision at any offset or scale."""
    (labels,), (chords,) = sites.assign(centres[:, None], exact=True)
    doubtful = sites.doubtful(chords)
    for part in blocks(len(doubtful), centres.shape[1]):
        rows = doubtful[part]
        matrix = squared_chords(centres, sites.points[:, rows])
        labels[rows], chords[rows] = matrix.argmin(axis=0), matrix.min(axis=0)
    return labels, chords


def cost_of(sites: WeightedPoints, centres: Floats) -> float:
    return float(sites.total(nearest(sites, centres)[1]))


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


def nearest_distinct(points: Floats, options: Floats) -> Ints:
    """A different one of the options for each point, the nearest that is still free."""
    picks: list[int] = []
    for point in points.T:
        apart = squared_norm(options - point[:, None])
        apart[picks] = np.inf
        picks.append(int(apart.argmin()))
    return np.array(picks, np.intp)
