"""A certain upper limit on what any one place can gain at given prices, by branch and bound on boxes.

It follows the big square, small square method (Hansen, Peeters, Richard and Thisse, 1985).
The gain of a place y is the sum over sites of weight × max(0, price - cost from y). Each cost is
convex in the embedded y, so its tangent at a box's middle lies below it. With tangents in place of
costs the gain is convex, and so is greatest at a corner. docs/methods.md has the derivation.
"""

from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import BLOCK, TINY, Floats, blocks, smallest
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import Geometry, squared_norm
from facloc.spatial.points import WeightedPoints
from facloc.spatial.priced import PricedPoints

_FEWEST_BOXES = 8  # Groups are halved, to leave out more far sites, until they are this small.
_FEW_SITES = 200  # Too few to be worth thinning.
_COORDINATE_ERROR, _RADIUS_ERROR = 4e-15, 1 + 1e-9
_SMALLEST_BOX = 4  # In coordinate errors.
_WIDENING, _WIDENINGS_PER_BUDGET, _MOST_WIDENINGS = 4, 8, 200
_MOST_PEAKS = 2000
_THINNING, _BOUNDING = Step(40_000, 12), Step(100_000, 6)


@dataclass(frozen=True)
class Certificate:
    most: float  # No place gains more.
    peaks: Floats  # The places seen that gain most.


def certify(
    sites: WeightedPoints, prices: Floats, known: float, tolerance: float, work: Work, budget: float
) -> Certificate:
    """`known` is a gain that some place has. Boxes within `tolerance` of the best seen are not split."""
    if not isinstance(sites, PricedPoints):
        return _search(sites, sites.points, prices, known, tolerance, work, budget)
    # A place draws on one source or on one mix, so its gain is the greatest of these convex cases.
    cases = [
        _search(
            replace(sites, surcharge=part),
            np.hstack([sites.points, part.sources]),
            prices,
            known,
            tolerance,
            work,
            budget,
        )
        for part in sites.surcharge.convex_parts()
    ]
    cases.sort(key=lambda case: -case.most)
    return Certificate(cases[0].most, np.hstack([case.peaks[:, : _MOST_PEAKS // len(cases)] for case in cases]))


def _search(
    all_sites: WeightedPoints,
    pulling: Floats,
    prices: Floats,
    known: float,
    tolerance: float,
    work: Work,
    budget: float,
) -> Certificate:
    """Some best place lies among the `pulling` points."""
    geometry, limit = all_sites.geometry, work.spent + budget
    middle, half = geometry.domain(geometry.coordinates(pulling))
    blur = _COORDINATE_ERROR * (np.abs(middle) + half)  # Rounding must leave no sliver between boxes.
    stack = [(*_split(*_split(middle[:, None], half)), all_sites, prices)]
    most, peaks, heights = 0.0, [], []
    while stack:
        middles, half, sites, offered = stack.pop()
        points, corners = geometry.embed(middles), geometry.corners(middles, half + blur)
        if len(sites) > _FEW_SITES:
            sites, offered = _in_reach(sites, offered, points, corners, work)
        if middles.shape[1] * len(sites) > BLOCK and middles.shape[1] > _FEWEST_BOXES:
            order = np.argsort(points[np.ptp(points, axis=1).argmax()], kind="stable")
            stack += [(middles[:, part], half, sites, offered) for part in np.array_split(order, 2)]
            continue
        at_middle, at_best = _gains(sites, offered, points, corners, work)
        is_peak = at_middle >= min(known - tolerance, at_middle.max())
        peaks.append(points[:, is_peak])
        heights.append(at_middle[is_peak])
        known = max(known, float(at_middle.max()))
        # Past the budget the tolerance widens, which ends the search with a looser limit.
        widenings = np.clip(_WIDENINGS_PER_BUDGET * (work.spent - limit) / budget, 0, _MOST_WIDENINGS)
        allowed = tolerance * _WIDENING**widenings
        unsettled = (at_best > known + allowed) & bool((half > _SMALLEST_BOX * blur).any())
        most = max(most, float(at_best.max(where=~unsettled, initial=0)))
        if unsettled.any():
            stack.append((*_split(middles[:, unsettled], half), sites, offered))
    return Certificate(most, np.hstack(peaks)[:, smallest(-np.concatenate(heights), _MOST_PEAKS)])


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
    work.count(_THINNING, len(sites))
    middle = points.mean(axis=1, keepdims=True)
    radius = np.sqrt(squared_norm(points - middle).max()) + np.sqrt(squared_norm(corners).max())

    def closest(others: Floats) -> Floats:
        return np.maximum(np.sqrt(squared_norm(others - middle)) - radius * _RADIUS_ERROR, 0)

    least = closest(sites.points) ** sites.power
    if isinstance(sites, PricedPoints):
        surcharge = sites.surcharge
        least = (
            np.maximum(sites.floors, sites.rates * least)
            + surcharge.base
            + surcharge.pulls @ closest(surcharge.sources)
        )
    kept = least < prices
    return (sites, prices) if kept.all() else (sites.subset(kept), prices[kept])


def _gains(sites: WeightedPoints, prices: Floats, points: Floats, corners: Floats, work: Work) -> tuple[Floats, Floats]:
    """The gain at each box's middle, and an upper limit on the gain anywhere in it."""
    boxes = points.shape[1]
    work.count(_BOUNDING, len(points) * boxes * len(sites))
    offsets = np.concatenate([np.zeros_like(corners[:, :1]), corners], axis=1).T
    totals = np.zeros(offsets.shape[:2])
    surcharges = _surcharge_tangents(sites, points, offsets) if isinstance(sites, PricedPoints) else None
    for part in blocks(len(sites), boxes, BLOCK // 8):
        cost, gradient = _tangents(sites.geometry, points, sites.points[:, part], sites.power)
        if isinstance(sites, PricedPoints):
            rates, floors = sites.rates[part], sites.floors[part]
            gradient *= (rates * (rates * cost > floors))[:, None]
            cost = np.maximum(floors, rates * cost)
        left = offsets @ gradient
        np.subtract((prices[part] - cost)[:, None], left, out=left)
        if surcharges is not None:
            left -= surcharges[:, :, None]
        totals += np.maximum(left, 0, out=left) @ sites.weights[part]
    return totals[:, 0], totals[:, 1:].max(axis=1)


def _tangents(geometry: Geometry, points: Floats, others: Floats, power: int) -> tuple[Floats, Floats]:
    """Length^power from each point to the others, and its gradient as (points, dimensions, others)."""
    away = points.T[:, :, None] - others
    chord = np.sqrt(np.einsum("bdn,bdn->bn", away, away))
    cost, slope = geometry.length_tangent(chord)
    if power == 2:
        cost, slope = cost * cost, 2 * cost * slope
    away *= (slope / np.maximum(chord, TINY))[:, None]
    return cost, away


def _surcharge_tangents(sites: PricedPoints, points: Floats, offsets: Floats) -> Floats:
    """The surcharge at each box's middle, and its tangent at the corners."""
    length, gradient = _tangents(sites.geometry, points, sites.surcharge.sources, power=1)
    return sites.surcharge.base + (length[:, None] + offsets @ gradient) @ sites.surcharge.pulls
