"""Weighted points whose cost is a whole lane, so that the nearest centre need not be the cheapest.

A unit of weight pays max(floor, rate × length), plus its centre's surcharge. Where `WeightedPoints`
gives squared chords, this class gives those unit costs, which is all that the search compares.
"""

from dataclasses import field, replace
from functools import cached_property
from typing import Self

import numpy as np

from facloc.arrays import BLOCK, Floats, Ints, Mask, blocks
from facloc.records import record
from facloc.spatial.geometry import Geometry, squared_chords
from facloc.spatial.points import WeightedPoints, flatten, rank_packed


@record
class Surcharge:
    """What a unit of weight pays at its centre: a base, and for the way from the sources."""

    sources: Floats  # Embedded points.
    pulls: Floats  # The cost of a unit of length from each.
    is_mix: bool  # Whether every source counts, or only the cheapest.
    base: float = 0.0
    fixed: Floats = field(default_factory=lambda: np.empty(0))  # The whole surcharge of the leading centres.

    def _from_each(self, geometry: Geometry, centres: Floats) -> Floats:
        lengths = geometry.length(squared_chords(self.sources, centres.reshape(len(centres), -1)))
        return (self.pulls[:, None] * lengths).reshape(len(self.pulls), *centres.shape[1:])

    def of_new(self, geometry: Geometry, centres: Floats) -> Floats:
        return self.base + self.total(self._from_each(geometry, centres), axis=0)

    def total(self, from_each: Floats, axis: int = -1) -> Floats:
        return from_each.sum(axis=axis) if self.is_mix else from_each.min(axis=axis)

    def of(self, geometry: Geometry, centres: Floats) -> Floats:
        surcharges = self.of_new(geometry, centres)
        surcharges[..., : len(self.fixed)] = self.fixed
        return surcharges

    def pulls_on(self, geometry: Geometry, centres: Floats) -> Floats:
        """Each source's pull on each centre, with the sources along the last axis."""
        if self.is_mix:
            return np.broadcast_to(self.pulls, (*centres.shape[1:], len(self.pulls)))
        cheapest = self._from_each(geometry, centres).argmin(axis=0)
        return self.pulls * (cheapest[..., None] == np.arange(len(self.pulls)))


@record
class PricedPoints(WeightedPoints):
    """`figures` holds each point's rate and floor."""

    surcharge: Surcharge = field(kw_only=True)

    @property
    def rates(self) -> Floats:
        assert self.figures is not None
        return self.figures[0]

    @property
    def floors(self) -> Floats:
        assert self.figures is not None
        return self.figures[1]

    @cached_property
    def has_floors(self) -> bool:
        return bool(self.floors.any())

    @cached_property
    def has_rates(self) -> bool:
        return bool((self.rates != 1).any())

    def with_fixed(self, kept: Ints | Mask | slice) -> Self:
        return replace(self, surcharge=replace(self.surcharge, fixed=self.surcharge.fixed[kept]))

    def outbound(self, squared_chord: Floats, part: slice = slice(None)) -> Floats:
        costs = self.geometry.length(squared_chord)
        if self.has_rates:
            costs *= self.rates[part]
        return np.maximum(costs, self.floors[part], out=costs) if self.has_floors else costs

    def unit_cost(self, squared_chord: Floats) -> Floats:
        return squared_chord

    def costs_from(self, points: Floats) -> Floats:
        surcharges = self.surcharge.of_new(self.geometry, points)
        return self.outbound(squared_chords(points, self.points)) + surcharges[:, None]

    def chords_to(self, centres: Floats) -> Floats:
        return self.outbound(super().chords_to(centres)) + self.surcharge.of_new(self.geometry, centres)[..., None]

    def costs_at(self, centres: Floats, labels: Ints) -> Floats:
        surcharges = self.surcharge.of(self.geometry, centres).take(flatten(labels, centres.shape[2]))
        return self.outbound(self.exact_chords(centres, labels)) + surcharges

    def assign(self, centres: Floats, exact: bool = False) -> tuple[Ints, Floats]:
        labels = self.ranked(centres, 1)[0][0]
        return labels, self.costs_at(centres, labels)

    def ranked(self, centres: Floats, ranks: int) -> tuple[Ints, Floats]:
        _, members, k = centres.shape
        lifted = self._lift(centres)
        surcharges = self.surcharge.of(self.geometry, centres).astype(lifted.dtype)
        labels = np.empty((ranks, members, len(self)), np.intp)
        costs = np.empty(labels.shape, lifted.dtype)
        for group in blocks(members, k * len(self), BLOCK):
            for part in blocks(len(self), k, BLOCK):
                chords = lifted[group] @ self.lifted[:, part]
                lanes = self.outbound(np.abs(chords, out=chords), part)
                lanes += surcharges[group, :, None]
                rank_packed(lanes, labels[:, group, part], costs[:, group, part])
        return labels, costs

    def doubtful(self, chords: Floats) -> Ints:
        return np.arange(0)
