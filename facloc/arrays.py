"""Array types, and the block size that keeps work inside the processor's cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

BLOCK = 1 << 17
TINY = 1e-300  # Stands in for zero as a divisor.


def blocks(count: int, width: int = 1, size: int = BLOCK) -> Iterator[slice]:
    """Slices of `count` items, so that each slice times `width` holds about `size` numbers."""
    step = max(1, size // max(1, width))
    for start in range(0, count, step):
        yield slice(start, min(count, start + step))


def union(*indices: Ints) -> Ints:
    """Small indices, in order and each once. np.unique would import all of numpy.ma for it."""
    return np.flatnonzero(np.bincount(np.concatenate(indices)))


def smallest(values: Floats, count: int) -> Ints:
    """Indices of the `count` smallest values, smallest first."""
    if count >= len(values):
        return np.argsort(values, kind="stable")
    kept = np.flatnonzero(values <= np.partition(values, max(count, 1) - 1)[max(count, 1) - 1])
    return kept[np.argsort(values[kept], kind="stable")[:count]]


def draw(scores: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` indices for each row of `scores`, drawn in proportion to the score."""
    members, size = scores.shape
    running = np.cumsum(scores + TINY, axis=1)
    rows = np.arange(members)[:, None]
    running = running / running[:, -1:] + rows
    picks = np.searchsorted(running.ravel(), rng.random((members, count)) + rows, side="right")
    return np.clip(picks - rows * size, 0, size - 1)


def sums_by(labels: Ints, values: Floats, count: int | None = None) -> Floats:
    """The sum of the values under each of `count` labels. By default the largest label is the last."""
    sums = np.zeros(int(labels.max(initial=-1)) + 1 if count is None else count)
    # A third quicker than bincount, but only for numpy's own float type: an unpickled array has a copy of it.
    np.add.at(sums, labels, np.asarray(values, float))
    return sums


def two_least(matrix: Floats) -> tuple[Ints, Floats, Floats]:
    """For each column, the row of its least value, that value, and the next (infinite for one row)."""
    columns = np.arange(matrix.shape[1])
    rows = matrix.argmin(axis=0)
    least = matrix[rows, columns]
    matrix[rows, columns] = np.inf
    runner_up = matrix.min(axis=0)
    matrix[rows, columns] = least
    return rows, least, runner_up
