"""The centre step for the longest distance: each group's smallest enclosing circle."""

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, nearest

_PAIRS = np.array([[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]])  # Of the three points that a circle rests on.
_MOST_GROWTH_STEPS = 30
_ROUNDING, _AT_REST = 1e-13, 1e-14
_FINDING_FARTHEST = Step(200_000, 12)


def farthest_in_groups(labels: Ints, lengths: Floats, k: int) -> tuple[Ints, Floats]:
    """Each group's farthest point and its length; an empty group has length -1."""
    longest = np.full(k, -1.0)
    np.maximum.at(longest, labels, lengths)
    at_edge = np.flatnonzero(lengths == longest[labels])
    points = np.zeros(k, np.intp)
    points[labels[at_edge]] = at_edge
    return points, longest


def enclosing_centres(sites: WeightedPoints, centres: Floats, labels: Ints, work: Work) -> Floats:
    """Grow every group's circle at once, each resting on up to three points (Elzinga and Hearn, 1972)."""
    k = centres.shape[1]
    groups = np.arange(k)

    def farthest(middles: Floats) -> tuple[Ints, Floats]:
        work.count(_FINDING_FARTHEST, len(sites))
        return farthest_in_groups(labels, sites.exact_chords(middles[:, None], labels[None])[0], k)

    outer, before = farthest(centres)
    middles, radius = sites.points[:, outer], np.zeros(k)
    support = np.repeat(middles[:, None], 3, axis=1)
    for _ in range(_MOST_GROWTH_STEPS):
        outer, reach = farthest(middles)
        growing = reach > radius * (1 + _ROUNDING)
        if not growing.any():
            break
        new = sites.points[:, None, outer]
        first, second = support[:, _PAIRS[:, 0]], support[:, _PAIRS[:, 1]]
        options = sites.geometry.project(new + _circumcentres(first - new, second - new))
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
    proper = area > _ROUNDING * aa * bb
    area = np.where(proper, 2 * area, 1)
    return np.where(proper, (a * bb * (aa - ab) + b * aa * (bb - ab)) / area, a / 2)


def tighten(sites: WeightedPoints, centres: Floats, fixed_count: int, work: Work, rounds: int) -> tuple[Floats, float]:
    """Alternate assigning and enclosing. Returns the centres and their longest squared chord."""
    for _ in range(rounds):
        work.count_round(sites, centres[:, None])
        moved = enclosing_centres(sites, centres, nearest(sites, centres)[0], work)
        moved[:, :fixed_count] = centres[:, :fixed_count]
        resting, centres = np.allclose(moved, centres, rtol=_AT_REST, atol=0), moved
        if resting:
            break
    return centres, float(nearest(sites, centres)[1].max())
