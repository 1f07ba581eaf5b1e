"""The frozen statement of a study. Constraints are fields whose defaults constrain nothing."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from facloc.arrays import Floats, Ints, Mask
from facloc.errors import amount, inert
from facloc.model.costs import Costs
from facloc.model.objectives import ANY_ROUTE, DISTANCE, SLACK, Objective
from facloc.spatial.geometry import Geometry

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Sites:
    """The demand to be served. `coordinates` is (2, sites), or None where a matrix gives the distances."""

    ids: pl.Series
    demand: Floats
    coordinates: Floats | None

    def __len__(self) -> int:
        return len(self.demand)

    def name(self, row: int) -> str:
        return inert(self.ids[int(row)])

    @cached_property
    def total_demand(self) -> float:
        return float(self.demand.sum())


@dataclass(frozen=True)
class Places:
    """Facilities, or places for them. Every array has one entry per place along its last axis."""

    ids: NDArray[np.object_]
    rows: Ints  # Each place's position among the candidates, or -1.
    plant_cost: Floats
    overhead: Floats
    capacity: Floats
    coordinates: Floats | None
    distances: Floats | None = None  # (sites, places) from the user's matrix; inf is no route.

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, kept: Ints | Mask | slice) -> Places:
        columns = (getattr(self, column.name) for column in fields(self))
        return Places(*(None if values is None else values[..., kept] for values in columns))  # type: ignore[arg-type]

    @property
    def building(self) -> float:
        return float(self.plant_cost.sum())

    def unlimited(self) -> Places:
        return replace(self, capacity=np.full(len(self), np.inf))

    def __add__(self, other: Places) -> Places:
        if not len(self) or not len(other):
            return self if len(self) else other
        pairs = ((getattr(self, column.name), getattr(other, column.name)) for column in fields(self))
        joined = (None if a is None or b is None else np.concatenate([a, b], axis=-1) for a, b in pairs)
        return Places(*joined)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Rules:
    capacity: float = np.inf
    split: bool = False
    max_distance: float = np.inf
    service_distance: float = np.inf
    service_share: float = 0.0
    routes_optional: bool = False  # Under coverage, a site without a route is merely not covered.
    least_building: float = 0.0  # Set while solving the case in which a loan is taken.

    @property
    def longest_allowed(self) -> float:
        """A site may be served from up to this distance. Where there is no route the distance is infinite."""
        return self.max_distance * SLACK if self.routes_optional else min(self.max_distance * SLACK, ANY_ROUTE)

    def share_is_met(self, share: float) -> bool:
        return share >= self.service_share - (SLACK - 1)


def places_at(coordinates: Floats, costs: Costs, rules: Rules) -> Places:
    """Unnamed new facilities with the scenario's costs and capacity."""
    count = coordinates.shape[1]
    shared = (np.full(count, value) for value in (costs.plant_cost, costs.overhead, rules.capacity))
    plant_cost, overhead, capacity = shared
    return Places(np.full(count, "", object), np.full(count, -1), plant_cost, overhead, capacity, coordinates)


@dataclass(frozen=True)
class Problem:
    """With a matrix, `candidates` and `existing` carry the distances and `geometry` only draws."""

    sites: Sites
    geometry: Geometry
    objective: Objective
    existing: Places
    candidates: Places | None = None
    rules: Rules = field(default_factory=Rules)
    costs: Costs = field(default_factory=Costs)
    units: str | None = None

    @property
    def on_matrix(self) -> bool:
        return self.candidates is not None and self.candidates.distances is not None

    @property
    def capacitated(self) -> bool:
        known = (self.existing, self.candidates)
        own = any(np.isfinite(places.capacity).any() for places in known if places is not None)
        return own or (self.candidates is None and self.rules.capacity < np.inf)

    @property
    def constrained(self) -> bool:
        return self.capacitated or self.rules.max_distance < np.inf or self.rules.service_share > 0

    @property
    def plain(self) -> bool:
        """Whether the classical problem is all there is: a sum of distances, anywhere, without constraints."""
        return self.candidates is None and self.objective.is_power_sum and not self.constrained

    @property
    def budget_limits_choice(self) -> bool:
        """Whether some networks of a size may be affordable and others not."""
        limited = self.costs.loan_rate is None and self.costs.budget < np.inf
        return limited and self.candidates is not None and len(np.unique(self.candidates.plant_cost)) > 1

    def uncapacitated(self) -> Problem:
        return replace(
            self,
            existing=self.existing.unlimited(),
            candidates=None if self.candidates is None else self.candidates.unlimited(),
            rules=replace(self.rules, capacity=np.inf),
        )

    def fixed_costs(self, places: Places) -> Floats:
        """The present value of building and running each place."""
        return places.plant_cost + self.costs.annuity * places.overhead

    @property
    def has_own_costs(self) -> bool:
        places, costs = self.candidates, self.costs
        return places is not None and bool(
            (places.plant_cost != costs.plant_cost).any() or (places.overhead != costs.overhead).any()
        )

    @cached_property
    def minimises_total_cost(self) -> bool:
        return self.has_own_costs and self.costs.transport_rate is not None and self.objective is DISTANCE

    def points(self, places: Places | Sites) -> Floats:
        assert places.coordinates is not None
        return self.geometry.embed(places.coordinates)

    @cached_property
    def candidate_points(self) -> Floats:
        assert self.candidates is not None
        return self.points(self.candidates)

    def with_new(self, points: Floats) -> Places:
        """The existing facilities, then new ones at these embedded points."""
        return self.existing + places_at(self.geometry.coordinates(points), self.costs, self.rules)

    def restated(self, facilities: Places) -> Places:
        """The same facilities with this problem's costs and capacities."""
        new = facilities[len(self.existing) :]
        if self.candidates is not None:
            return self.existing + self.candidates[new.rows]
        assert new.coordinates is not None
        return self.existing + places_at(new.coordinates, self.costs, self.rules)

    def length(self, distance: float) -> str:
        return f"{amount(distance)} {self.units}" if self.units else amount(distance)
