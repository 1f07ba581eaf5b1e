"""A certain upper limit on what any one place can gain at given prices, by branch and bound on boxes.

The gain of a place y is the sum over sites of weight × max(0, price - cost from y). Each cost is
convex in the embedded y, so its tangent at a box's middle lies below it. With tangents in place of
costs the gain is convex, and so is greatest at a corner. docs/methods.md has the derivation.
"""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import BLOCK, Floats, blocks, smallest
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

_FEWEST_BOXES = 8  # Groups are halved, to leave out more far sites, until they are this small.


@dataclass(frozen=True)
class Certificate:
    most: float  # No place gains more.
    peaks: Floats  # The places seen that gain most.


def certify(
    cloud: WeightedPoints, prices: Floats, known: float, tolerance: float, work: Work, budget: float
) -> Certificate:
    """`known` is a gain that some place has. Boxes within `tolerance` of the best seen are not split."""
    geometry, limit = cloud.geometry, work.spent + budget
    middle, half = geometry.domain(geometry.coordinates(cloud.points))
    blur = 4e-15 * (np.abs(middle) + half)  # Rounding must leave no sliver between boxes.
    stack = [(*_split(*_split(middle[:, None], half)), cloud, prices)]
    most, peaks, heights = 0.0, [], []
    while stack:
        middles, half, sites, offered = stack.pop()
        points, corners = geometry.embed(middles), geometry.corners(middles, half + blur)
        if len(sites) > 200:
            sites, offered = _in_reach(sites, offered, points, corners, work)
        if middles.shape[1] * len(sites) > BLOCK and middles.shape[1] > _FEWEST_BOXES:
            order = np.argsort(points[np.ptp(points, axis=1).argmax()], kind="stable")
            stack += [(middles[:, part], half, sites, offered) for part in np.array_split(order, 2)]
            continue
        at_middle, at_best = _gains(sites, offered, points, corners, work)
        top = int(at_middle.argmax())
        peaks.append(points[:, at_middle >= min(known - tolerance, at_middle[top])])
        heights.append(at_middle[at_middle >= min(known - tolerance, at_middle[top])])
        known = max(known, float(at_middle[top]))
        # Past the budget the tolerance widens, which ends the search with a looser limit.
        allowed = tolerance * 4 ** min(max(0.0, 8 * (work.spent - limit) / budget), 200)
        unsettled = (at_best > known + allowed) & bool((half > 4 * blur).any())
        most = max(most, float(at_best.max(where=~unsettled, initial=0)))
        if unsettled.any():
            stack.append((*_split(middles[:, unsettled], half), sites, offered))
    return Certificate(most, np.hstack(peaks)[:, smallest(-np.concatenate(heights), 2000)])


def _split(middles: Floats, half: Floats) -> tuple[Floats, Floats]:
    """Halve every box twice, each time across its longer side."""
    for _ in range(2):
        cut = np.where(np.arange(2) == half.argmax(), half / 2, 0)
        middles, half = np.hstack([middles - cut[:, None], middles + cut[:, None]]), half - cut
    return middles, half


def _in_reach(
    sites: WeightedPoints, prices: Floats, points: Floats, corners: Floats, work: Work
) -> tuple[WeightedPoints, Floats]:
    """The sites that could gain from somewhere in these boxes. No length is shorter than its chord."""
    work.add(40_000 + 12 * len(sites))
    middle = points.mean(axis=1, keepdims=True)
    radius = np.sqrt(squared_norm(points - middle).max()) + np.sqrt(squared_norm(corners).max())
    closest = np.maximum(np.sqrt(squared_norm(sites.points - middle)) - radius * (1 + 1e-9), 0)
    kept = closest**sites.power < prices
    return (sites, prices) if kept.all() else (sites.subset(kept), prices[kept])


def _gains(sites: WeightedPoints, prices: Floats, points: Floats, corners: Floats, work: Work) -> tuple[Floats, Floats]:
    """The gain at each box's middle, and an upper limit on the gain anywhere in it."""
    boxes = points.shape[1]
    work.add(100_000 + 6 * len(points) * boxes * len(sites))
    offsets = np.concatenate([np.zeros_like(corners[:, :1]), corners], axis=1).T
    totals = np.zeros((boxes, 5))
    for part in blocks(len(sites), boxes, BLOCK // 8):
        away = points.T[:, :, None] - sites.points[:, part]
        chord = np.sqrt(np.einsum("bdn,bdn->bn", away, away))
        cost, slope = sites.geometry.length_tangent(chord)
        if sites.power == 2:
            cost, slope = cost * cost, 2 * cost * slope
        away *= (slope / np.maximum(chord, 1e-300))[:, None]
        left = offsets @ away
        np.subtract((prices[part] - cost)[:, None], left, out=left)
        totals += np.maximum(left, 0, out=left) @ sites.weights[part]
    return totals[:, 0], totals[:, 1:].max(axis=1)
