"""The centre step for the longest distance: each group's smallest enclosing circle."""

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, nearest

_PAIRS = np.array([[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]])


def farthest_in_groups(labels: Ints, lengths: Floats, k: int) -> tuple[Ints, Floats]:
    """Each group's farthest point and its length; an empty group has length -1."""
    longest = np.full(k, -1.0)
    np.maximum.at(longest, labels, lengths)
    at_edge = np.flatnonzero(lengths == longest[labels])
    points = np.zeros(k, np.intp)
    points[labels[at_edge]] = at_edge
    return points, longest


def enclosing_centres(cloud: WeightedPoints, centres: Floats, labels: Ints, work: Work) -> Floats:
    """Grow every group's circle at once, each resting on up to three points (Elzinga and Hearn, 1972)."""
    k = centres.shape[1]
    groups = np.arange(k)

    def farthest(middles: Floats) -> tuple[Ints, Floats]:
        work.add(200_000 + 12 * len(cloud))
        return farthest_in_groups(labels, cloud.exact_chords(middles[:, None], labels[None])[0], k)

    outer, before = farthest(centres)
    middles, radius = cloud.points[:, outer], np.zeros(k)
    support = np.repeat(middles[:, None], 3, axis=1)
    for _ in range(30):
        outer, reach = farthest(middles)
        growing = reach > radius * (1 + 1e-13)
        if not growing.any():
            break
        new = cloud.points[:, None, outer]
        first, second = support[:, _PAIRS[:, 0]], support[:, _PAIRS[:, 1]]
        options = cloud.geometry.project(new + _circumcentres(first - new, second - new))
        sizes = squared_norm(options[:, :, None] - np.concatenate([support, new], axis=1)[:, None]).max(axis=1)
        best = sizes.argmin(axis=0)
        rests_on = np.stack([first[:, best, groups], second[:, best, groups], new[:, 0]], axis=1)
        support = np.where(growing, rests_on, support)
        middles = np.where(growing, options[:, best, groups], middles)
        radius = np.where(growing, sizes[best, groups], radius)
    return np.where(farthest(middles)[1] < before, middles, centres)


def _circumcentres(a: Floats, b: Floats) -> Floats:
    """Centres of the circles through the origin, a and b; for points on a line, halfway to a."""
    aa, bb, ab = squared_norm(a), squared_norm(b), (a * b).sum(axis=0)
    area = aa * bb - ab * ab
    proper = area > 1e-13 * aa * bb
    area = np.where(proper, 2 * area, 1)
    return np.where(proper, (a * bb * (aa - ab) + b * aa * (bb - ab)) / area, a / 2)


def tighten(cloud: WeightedPoints, centres: Floats, pinned: int, work: Work, rounds: int) -> tuple[Floats, float]:
    """Alternate assigning and enclosing. Returns the centres and their longest squared chord."""
    for _ in range(rounds):
        work.spend(cloud, centres[:, None])
        moved = enclosing_centres(cloud, centres, nearest(cloud, centres)[0], work)
        moved[:, :pinned] = centres[:, :pinned]
        resting, centres = np.allclose(moved, centres, rtol=1e-14, atol=0), moved
        if resting:
            break
    return centres, float(nearest(cloud, centres)[1].max())
