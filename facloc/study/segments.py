"""One k of `cluster`: the segments and their figures. Workers run this, so it imports no polars."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.solvers.continuous.segmentation import OUTLIER, coresets_of, on_unit_sphere, segment, segment_trimmed
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm

SILHOUETTE_ROWS = 2000


@dataclass(frozen=True)
class ClusterOption:
    """Sums of squares are on the scaled columns if `scale` is set; centres are in the original units."""

    k: int
    totss: float
    tot_withinss: float
    betweenss: float
    silhouette: float | None
    withinss: list[float]
    sizes: list[int]
    centers: list[list[float]]
    outliers: list[str]
    labels: Ints = field(compare=False, repr=False)  # 1 to k for each row used, largest first; 0 for an outlier.


class Segmenter:
    """`points` are the `raw` columns as they are compared, and `mapped` the same through a kernel, if there is one."""

    def __init__(self, raw: Floats, points: Floats, mapped: Floats | None, outliers: int, seed: int) -> None:
        self.raw, self.points, self.mapped, self.outliers, self.seed = raw, points, mapped, outliers, seed
        self._coresets = coresets_of(points)

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmenter, (self.raw, self.points, self.mapped, self.outliers, self.seed)

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        return _silhouette_sample(self.points, self.seed)

    def option(self, k: int, work: Work) -> ClusterOption:
        """Its outliers are not named yet."""
        space = self._coresets if self.mapped is None else coresets_of(on_unit_sphere(self.mapped[:k]))
        found = segment_trimmed(space, k, self.outliers, work) if self.outliers else segment(space, k, work)
        labels = _by_size(found, k)
        rows, apart = self._sample if self.mapped is None else _silhouette_sample(space.rows.points, self.seed)
        return _option(k, labels, self.points, self.raw, _silhouette(apart, labels[rows], k))


def _by_size(labels: Ints, k: int) -> Ints:
    """Clusters renumbered from 1, largest first and then by first row; outliers are 0."""
    sizes = np.bincount(labels - OUTLIER, minlength=k + 1)[1:]
    first = np.full(k + 1, len(labels))
    np.minimum.at(first, labels - OUTLIER, np.arange(len(labels)))
    number = np.zeros(k + 1, np.int16)
    number[1 + np.lexsort([first[1:], -sizes])] = np.arange(1, k + 1)
    return number[labels - OUTLIER]


def _option(k: int, labels: Ints, points: Floats, raw: Floats, silhouette: float | None) -> ClusterOption:
    groups = labels.astype(np.intp)
    sizes = np.bincount(groups, minlength=k + 1)

    def means(columns: Floats) -> Floats:
        return np.array([np.bincount(groups, column, k + 1) for column in columns]) / np.maximum(sizes, 1)

    centres, squares = means(points), np.zeros(len(groups))
    for centre, column in zip(centres, points, strict=True):
        squares += np.square(column - centre[groups])
    within = np.bincount(groups, squares, k + 1)[1:]
    middle = centres[:, 1:] @ sizes[1:] / sizes[1:].sum()
    between = float(squared_norm(centres[:, 1:] - middle[:, None]) @ sizes[1:]) if k > 1 else 0.0
    original = (centres if raw is points else means(raw))[:, 1:].T.tolist()
    total = float(within.sum())
    return ClusterOption(
        k,
        total + between,
        total,
        between,
        silhouette,
        within.tolist(),
        sizes[1:].tolist(),
        original,
        [],
        labels,
    )


def _silhouette_sample(points: Floats, seed: int) -> tuple[Ints, Floats]:
    rows = np.sort(np.random.default_rng(seed).permutation(points.shape[1])[:SILHOUETTE_ROWS])
    sample = coresets_of(points[:, rows]).rows
    apart = np.sqrt(sample.chords_to(sample.points))
    np.fill_diagonal(apart, 0)
    return rows, apart


def _silhouette(apart: Floats, labels: Ints, k: int) -> float | None:
    """Rousseeuw's mean silhouette; a row alone in its cluster scores 0."""
    members = labels == np.arange(1, k + 1)[:, None]
    members = members[members.any(axis=1)]
    if len(members) < 2:
        return None
    sizes, sums = members.sum(axis=1, keepdims=True), members.astype(float) @ apart
    own = (members * sums / np.maximum(sizes - 1, 1)).sum(axis=0)
    other = np.where(members, np.inf, sums / sizes).min(axis=0)
    scores = (other - own) / np.maximum(np.maximum(own, other), 1e-300) * (members * (sizes > 1)).any(axis=0)
    return float(scores[labels > 0].mean())
