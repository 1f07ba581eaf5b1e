"""The frozen statement of a study. Constraints are fields whose defaults constrain nothing."""

from __future__ import annotations

from dataclasses import field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.errors import amount, inert
from facloc.model.costs import Costs
from facloc.model.distances import DistanceMatrix, Distances, RoadMatrix, StraightLines
from facloc.model.objectives import ANY_ROUTE, DISTANCE, SLACK, Objective
from facloc.model.places import UNLISTED, Places, PlaceStatus
from facloc.model.solution import Assignment
from facloc.model.sources import Sources
from facloc.records import record
from facloc.spatial.coreset import Coresets
from facloc.spatial.geometry import EARTH_RADIUS, Geometry
from facloc.spatial.points import WeightedPoints

if TYPE_CHECKING:
    import polars as pl


@record
class Sites:
    """The demand to be served. `coordinates` is (2, sites), or None where a matrix gives the distances."""

    ids: pl.Series
    demand: Floats
    coordinates: Floats | None
    # Where sites have their own rates or a minimum charge, three rows per unit of demand: the own rate,
    # 1 if the study's rate applies instead, and trips. All three can be averaged when sites are merged.
    tariff: Floats | None = None

    def __len__(self) -> int:
        return len(self.demand)

    def name(self, row: int) -> str:
        return inert(self.ids[int(row)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Sites, (self.ids, self.demand, self.coordinates, self.tariff)

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self))

    @cached_property
    def kilometres_across(self) -> float:
        """On the globe, roughly."""
        if self.coordinates is None:
            return np.inf
        lat, lon = np.radians(np.ptp(self.coordinates, axis=1))
        return EARTH_RADIUS["km"] * float(np.hypot(lat, lon * np.cos(np.radians(self.coordinates[0, 0]))))

    @cached_property
    def total_demand(self) -> float:
        return float(self.demand.sum())


@record
class Rules:
    capacity: float = np.inf
    split: bool = False
    max_distance: float = np.inf
    service_distance: float = np.inf
    service_share: float = 0.0
    routes_optional: bool = False  # Under coverage, a site without a route is merely not covered.
    # The two limits, where they were stated as times. On roads `service_distance` is then in minutes too.
    range_minutes: float | None = None
    service_minutes: float | None = None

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
    return Places.unlisted(ids, coordinates, **shared_figures(costs, rules))


def shared_figures(costs: Costs, rules: Rules) -> dict[str, float]:
    """A facility's figures, unless it has its own."""
    money = {"plant_cost": costs.plant_cost, "overhead": costs.overhead, "handling_cost": costs.handling_cost}
    return money | {"capacity": rules.capacity, "closing_cost": 0.0}


@record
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
    sources: Sources | None = None
    speed: float | None = None  # Distance per minute, where there are no roads.
    shortlisted: bool = False  # Whether facloc chose the candidates, so that nothing is proven of other places.

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(getattr(self, key.name) for key in fields(self))

    @property
    def on_matrix(self) -> bool:
        return isinstance(self.distances, DistanceMatrix)

    @property
    def on_roads(self) -> bool:
        return isinstance(self.distances, RoadMatrix)

    @property
    def serves_by_time(self) -> bool:
        """Whether service follows drive times, by which the nearest facility need not be the quickest."""
        return self.on_roads and self.rules.service_minutes is not None

    @property
    def service_distances(self) -> Distances:
        """What the service distance is held against."""
        distances = self.distances
        return distances.minutes if isinstance(distances, RoadMatrix) and self.serves_by_time else distances

    def service_lengths(self, driven: Assignment) -> Floats:
        return driven.minutes if self.serves_by_time and driven.minutes is not None else driven.distance

    @cached_property
    def capacitated(self) -> bool:
        return bool(np.isfinite(self.places.capacity).any()) or (self.anywhere and self.rules.capacity < np.inf)

    @property
    def constrained(self) -> bool:
        return self.capacitated or self.rules.ranged or self.rules.service_share > 0

    @property
    def plain(self) -> bool:
        """Whether it is a sum of distances or of costs, anywhere, without constraints."""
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
        return limited and len(np.unique(self._offered("plant_cost", self.places.optional))) > 1

    def _offered(self, figure: str, places: Places) -> Floats:
        """One of the places' costs, and that of a new facility if they may stand anywhere."""
        return np.append(getattr(places, figure), [getattr(self.costs, figure)] * self.anywhere)

    @cached_property
    def has_own_costs(self) -> bool:
        places, costs = self.places.optional, self.costs
        differs = (places.plant_cost != costs.plant_cost) | (places.overhead != costs.overhead)
        return bool(differs.any()) or len(self.places.closable) > 0

    @cached_property
    def least_handling(self) -> float:
        return float(self._offered("handling_cost", self.places).min())

    @cached_property
    def has_surcharges(self) -> bool:
        """Whether a unit of demand costs more through some facilities than through others."""
        return self.sources is not None or bool(np.ptp(self._offered("handling_cost", self.places)))

    @cached_property
    def minimises_total_cost(self) -> bool:
        """Otherwise the objective's value is minimised. With only a rate and shared costs, that comes to the same."""
        if self.costs.transport_rate is None or self.objective is not DISTANCE:
            return False
        has_lane_costs = self.has_surcharges or self.least_handling > 0 or self.sites.tariff is not None
        return has_lane_costs or self.has_own_costs or self.costs.inventory_cost > 0

    @property
    def nearest_is_cheapest(self) -> bool:
        goes_by_time = self.serves_by_time and self.objective.uncovered
        return not (goes_by_time or (self.minimises_total_cost and self.has_surcharges))

    @property
    def prices_lanes(self) -> bool:
        """Whether the solvers need more than a route's distance to know its cost."""
        return self.minimises_total_cost and (self.has_surcharges or self.sites.tariff is not None)

    def keeping(self, kept: Ints) -> Problem:
        """The problem in which the closable places with these indices stay, and the others are gone."""
        places, is_closable = self.places, self.places.status == PlaceStatus.CLOSABLE
        places = replace(places, status=np.where(is_closable, np.int8(PlaceStatus.KEPT), places.status))
        return replace(self, places=places[~is_closable | np.isin(places.index, kept)])

    def uncapacitated(self) -> Problem:
        return replace(self, places=self.places.unlimited(), rules=replace(self.rules, capacity=np.inf))

    def without_range(self) -> Problem:
        distances = self.distances.without_range() if isinstance(self.distances, RoadMatrix) else self.distances
        return replace(self, distances=distances, rules=replace(self.rules, max_distance=np.inf, range_minutes=None))

    def without_promises(self) -> Problem:
        """With neither a range nor a service share."""
        free = self.without_range()
        return replace(free, rules=replace(free.rules, service_share=0.0))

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
