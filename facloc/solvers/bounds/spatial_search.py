"""A certain upper limit on what any one place can gain at given prices, by branch and bound on boxes.

It follows the big square, small square method (Hansen, Peeters, Richard and Thisse, 1985).
The gain of a place y is the sum over sites of weight × max(0, price - cost from y). Each cost is
convex in the embedded y, so its tangent at a box's middle lies below it. With tangents in place of
costs the gain is convex, and so is greatest at a corner. docs/methods.md has the derivation.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from facloc.arrays import BLOCK, TINY, Floats, Mask, blocks, smallest
from facloc.records import record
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


@record
class Certificate:
    most: float  # No place gains more.
    peaks: Floats  # The places seen that gain most.
    heights: Floats  # Their gains.


@record
class Gain:
    """What a place gains from the sites, at prices for a unit of their weight."""

    sites: WeightedPoints
    prices: Floats

    def near(self, points: Floats, corners: Floats) -> Self:
        """The same for the sites that could gain from somewhere in these boxes. No length is shorter than its chord."""
        sites, least = self.sites, least_chords(self.sites.points, points, corners) ** self.sites.power
        if isinstance(sites, PricedPoints):
            least = np.maximum(sites.floors, sites.rates * least) + sites.surcharge.base
            least += sites.surcharge.total(
                sites.surcharge.pulls * least_chords(sites.surcharge.sources, points, corners)
            )
        kept = least < self.prices
        return self if kept.all() else self.subset(kept)

    def subset(self, kept: Mask) -> Self:
        return replace(self, sites=self.sites.subset(kept), prices=self.prices[kept])

    def in_boxes(self, points: Floats, corners: Floats, work: Work) -> tuple[Floats, Floats]:
        """The gain at each box's middle, and an upper limit on the gain anywhere in it."""
        work.count(_BOUNDING, points.size * len(self.sites))
        totals = np.zeros((points.shape[1], 1 + corners.shape[1]))
        for part, costs in tangent_costs(self.sites, points, corners):
            left = np.subtract(self.prices[part], costs, out=costs)
            totals += np.maximum(left, 0, out=left) @ self.sites.weights[part]
        return totals[:, 0], totals[:, 1:].max(axis=1)


def certify(whole: Gain, known: float, tolerance: float, work: Work, budget: float) -> Certificate:
    """`known` is a gain that some place has. Boxes within `tolerance` of the best seen are not split."""
    sites, limit = whole.sites, work.spent + budget
    # Some best place lies among the points that pull on it.
    pulling = np.hstack([sites.points, sites.surcharge.sources]) if isinstance(sites, PricedPoints) else sites.points
    geometry = sites.geometry
    middle, half = geometry.domain(geometry.coordinates(pulling))
    blur = _COORDINATE_ERROR * (np.abs(middle) + half)  # Rounding must leave no sliver between boxes.
    stack = [(*_split(*_split(middle[:, None], half)), whole)]
    most, peaks, heights = -np.inf, [], []
    while stack:
        middles, half, gain = stack.pop()
        points, corners = geometry.embed(middles), geometry.corners(middles, half + blur)
        if len(whole.sites) > _FEW_SITES:
            work.count(_THINNING, len(gain.sites))
            gain = gain.near(points, corners)
        if middles.shape[1] * max(len(gain.sites), _FEWEST_BOXES**2) > BLOCK and middles.shape[1] > _FEWEST_BOXES:
            order = np.argsort(points[np.ptp(points, axis=1).argmax()], kind="stable")
            stack += [(middles[:, part], half, gain) for part in np.array_split(order, 2)]
            continue
        at_middle, at_best = gain.in_boxes(points, corners, work)
        is_peak = at_middle >= min(known - tolerance, at_middle.max())
        peaks.append(points[:, is_peak])
        heights.append(at_middle[is_peak])
        known = max(known, float(at_middle.max()))
        # Past the budget the tolerance widens, which ends the search with a looser limit.
        widenings = np.clip(_WIDENINGS_PER_BUDGET * (work.spent - limit) / budget, 0, _MOST_WIDENINGS)
        allowed = tolerance * _WIDENING**widenings
        unsettled = (at_best > known + allowed) & bool((half > _SMALLEST_BOX * blur).any())
        most = max(most, float(at_best.max(where=~unsettled, initial=-np.inf)))
        if unsettled.any():
            stack.append((*_split(middles[:, unsettled], half), gain))
    highest = smallest(-np.concatenate(heights), _MOST_PEAKS)
    return Certificate(most, np.hstack(peaks)[:, highest], np.concatenate(heights)[highest])


def _split(middles: Floats, half: Floats) -> tuple[Floats, Floats]:
    """Halve every box twice, each time across its longer side."""
    for _ in range(2):
        cut = np.where(np.arange(2) == half.argmax(), half / 2, 0)
        middles, half = np.hstack([middles - cut[:, None], middles + cut[:, None]]), half - cut
    return middles, half


def least_chords(others: Floats, points: Floats, corners: Floats) -> Floats:
    """How near any of the boxes can come to each of the others."""
    middle = points.mean(axis=1, keepdims=True)
    radius = np.sqrt(squared_norm(points - middle).max()) + np.sqrt(squared_norm(corners).max())
    return np.maximum(np.sqrt(squared_norm(others - middle)) - radius * _RADIUS_ERROR, 0)


def tangent_costs(sites: WeightedPoints, points: Floats, corners: Floats) -> Iterator[tuple[slice, Floats]]:
    """By blocks of sites, a unit's cost from each box's middle and its tangent at the corners: (boxes, 5, sites)."""
    offsets = np.concatenate([np.zeros_like(corners[:, :1]), corners], axis=1).T
    surcharges = _surcharge_tangents(sites, points, offsets) if isinstance(sites, PricedPoints) else None
    for part in blocks(len(sites), points.shape[1], BLOCK // 8):
        cost, gradient = _tangents(sites.geometry, points, sites.points[:, part], sites.power)
        if isinstance(sites, PricedPoints):
            rates, floors = sites.rates[part], sites.floors[part]
            gradient *= (rates * (rates * cost > floors))[:, None]
            cost = np.maximum(floors, rates * cost)
        costs = offsets @ gradient
        costs += cost[:, None]
        if surcharges is not None:
            costs += surcharges[:, :, None]
        yield part, costs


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
    """The least of several tangents is concave, so the cheapest source keeps the gain convex too."""
    length, gradient = _tangents(sites.geometry, points, sites.surcharge.sources, power=1)
    return sites.surcharge.base + sites.surcharge.total((length[:, None] + offsets @ gradient) * sites.surcharge.pulls)
