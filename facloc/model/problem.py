"""The frozen statement of a study. Constraints are fields whose defaults constrain nothing."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.errors import amount, inert
from facloc.model.costs import Costs
from facloc.model.distances import DistanceMatrix, Distances, StraightLines
from facloc.model.objectives import ANY_ROUTE, DISTANCE, SLACK, Objective
from facloc.model.places import UNLISTED, Places
from facloc.spatial.coreset import Coresets
from facloc.spatial.geometry import Geometry
from facloc.spatial.points import WeightedPoints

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

    def __reduce__(self) -> tuple[Any, ...]:
        return Sites, (self.ids, self.demand, self.coordinates)

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self))

    @cached_property
    def total_demand(self) -> float:
        return float(self.demand.sum())


@dataclass(frozen=True)
class Rules:
    capacity: float = np.inf
    split: bool = False
    max_distance: float = np.inf
    service_distance: float = np.inf
    service_share: float = 0.0
    routes_optional: bool = False  # Under coverage, a site without a route is merely not covered.

    @property
    def longest_allowed(self) -> float:
        """A site may be served from up to this distance. Where there is no route the distance is infinite."""
        return self.max_distance * SLACK if self.routes_optional else min(self.max_distance * SLACK, ANY_ROUTE)

    @property
    def ranged(self) -> bool:
        return self.max_distance < np.inf

    def share_is_met(self, share: float) -> bool:
        return share >= self.service_share - (SLACK - 1)


def places_at(coordinates: Floats, costs: Costs, rules: Rules) -> Places:
    """Unnamed new facilities with the scenario's costs and capacity."""
    ids = np.full(coordinates.shape[1], "", object)
    return Places.unlisted(
        ids, coordinates, plant_cost=costs.plant_cost, overhead=costs.overhead, capacity=rules.capacity
    )


@dataclass(frozen=True)
class Problem:
    sites: Sites
    geometry: Geometry  # With a matrix, it only draws.
    distances: Distances
    objective: Objective
    places: Places  # Those that the user listed, each with its status.
    anywhere: bool  # Whether new facilities may also stand at any other point.
    rules: Rules = field(default_factory=Rules)
    costs: Costs = field(default_factory=Costs)
    units: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(getattr(self, key.name) for key in fields(self))

    @property
    def on_matrix(self) -> bool:
        return isinstance(self.distances, DistanceMatrix)

    @cached_property
    def capacitated(self) -> bool:
        return bool(np.isfinite(self.places.capacity).any()) or (self.anywhere and self.rules.capacity < np.inf)

    @property
    def constrained(self) -> bool:
        return self.capacitated or self.rules.ranged or self.rules.service_share > 0

    @property
    def plain(self) -> bool:
        """Whether the classical problem is all there is: a sum of distances, anywhere, without constraints."""
        return self.anywhere and self.objective.is_power_sum and not self.constrained

    @cached_property
    def may_be_out_of_reach(self) -> bool:
        """Whether a network can fail for the distance to some site."""
        needs_routes = not self.rules.routes_optional
        return self.rules.ranged or (needs_routes and not self.distances.all_have_routes(self.places))

    @property
    def largest_network(self) -> float:
        return np.inf if self.anywhere else len(self.places)

    @cached_property
    def budget_limits_choice(self) -> bool:
        """Whether some networks of a size may be affordable and others not."""
        limited = self.costs.loan_rate is None and self.costs.budget < np.inf
        return limited and len(np.unique(self.places.optional.plant_cost)) > 1

    @cached_property
    def has_own_costs(self) -> bool:
        places, costs = self.places.optional, self.costs
        return bool((places.plant_cost != costs.plant_cost).any() or (places.overhead != costs.overhead).any())

    @cached_property
    def minimises_total_cost(self) -> bool:
        return self.has_own_costs and self.costs.transport_rate is not None and self.objective is DISTANCE

    def uncapacitated(self) -> Problem:
        return replace(self, places=self.places.unlimited(), rules=replace(self.rules, capacity=np.inf))

    def without_budget(self) -> Problem:
        return replace(self, costs=replace(self.costs, budget=np.inf))

    @cached_property
    def coresets(self) -> Coresets:
        assert isinstance(self.distances, StraightLines)
        return self.distances.coresets(self.objective.power)

    @property
    def site_points(self) -> WeightedPoints:
        return self.coresets.all_rows

    def points(self, places: Places) -> Floats:
        assert places.coordinates is not None
        return self.geometry.embed(places.coordinates)

    @cached_property
    def forced_points(self) -> Floats:
        return self.points(self.places.forced)

    @cached_property
    def optional_points(self) -> Floats:
        return self.points(self.places.optional)

    def new_at(self, points: Floats) -> Places:
        return places_at(self.geometry.coordinates(points), self.costs, self.rules)

    def with_new(self, points: Floats) -> Places:
        """The forced facilities, and new ones at these embedded points."""
        return self.places.forced + self.new_at(points)

    def restated(self, facilities: Places) -> Places:
        """The same facilities with this problem's costs and capacities."""
        is_listed = facilities.index != UNLISTED
        listed = self.places[self.places.positions_of(facilities[is_listed])]
        if facilities.coordinates is None:
            return listed
        return listed + places_at(facilities.coordinates[:, ~is_listed], self.costs, self.rules)

    def length(self, distance: float) -> str:
        return f"{amount(distance)} {self.units}" if self.units else amount(distance)
