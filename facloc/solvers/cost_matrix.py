"""Any objective on any source of distances, reduced to what routes cost, which are allowed and which cover."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from facloc.arrays import TINY, Floats, Ints, Mask
from facloc.model import cost_model
from facloc.model.objectives import DISTANCE, SLACK, Objective
from facloc.model.places import Places
from facloc.model.problem import Problem, Rules
from facloc.records import record
from facloc.spatial.points import WeightedPoints

ROUNDING = 1e-11  # The share of a bound's summed prices given up to floating-point error, for each facility.
# In service distances. Without a limit, one huge distance would outweigh the coverage itself.
_FARTHEST_TIEBREAK = 50
_LAST_RESORT_JUMP = 10  # Real distances leave no gap of this ratio at the top of a matrix.
_LEAST_OVERSHOOT = 0.01
_FORBIDDEN = 2 / _LEAST_OVERSHOOT  # In ceilings, so that the least overshoot still costs two.


@record
class CostMatrix:
    """Matrices are (places, sites)."""

    distance: Floats
    demand: Floats
    objective: Objective
    rules: Rules
    forced: Mask  # The places that are open in any case.
    capacity: Floats
    opening: Floats  # What opening each place adds to the objective.
    building: Floats
    budget: float = np.inf  # For the open places' total `building`.
    overspending: float = np.inf  # What each unit beyond the budget adds to the objective.
    uncovered_limit: float = np.inf  # The most demand that may be beyond the service distance.
    # Among equal coverages, shorter trips win by this much per service distance.
    tiebreak: float = 1e-6
    last_resort: float = np.inf  # From here up, a distance is a huge number that stands for no route.
    lanes: cost_model.Lanes | None = None
    minutes: Floats | None = None  # Where service follows time.

    @classmethod
    def of_bins(cls, sizes: Floats, capacities: Floats) -> Self:
        """Bin packing: every route is free, and only the capacities count."""
        count, none = len(capacities), np.zeros(len(capacities))
        return cls(
            np.zeros((count, len(sizes))), sizes, DISTANCE, Rules(), np.ones(count, bool), capacities, none, none
        )

    def __len__(self) -> int:
        return len(self.distance)

    def places(self, kept: Ints | Mask) -> Self:
        per_place = ("distance", "forced", "capacity", "opening", "building")
        lanes = self.lanes and self.lanes.places(kept)
        minutes = None if self.minutes is None else self.minutes[kept]
        return replace(self, lanes=lanes, minutes=minutes, **{name: getattr(self, name)[kept] for name in per_place})

    def sites(self, kept: Ints | Mask) -> Self:
        distance, lanes = np.ascontiguousarray(self.distance[:, kept]), self.lanes and self.lanes.sites(kept)
        minutes = None if self.minutes is None else np.ascontiguousarray(self.minutes[:, kept])
        return replace(self, distance=distance, demand=self.demand[kept], lanes=lanes, minutes=minutes)

    def all_open(self) -> Self:
        return replace(self, forced=np.ones(len(self), bool))

    def with_rules(self, **changes: float) -> Self:
        return replace(self, rules=replace(self.rules, **changes))  # type: ignore[arg-type]

    def without_tiebreak(self) -> Self:
        """The objective itself, which is what a bound must be about."""
        return replace(self, tiebreak=0) if self.objective.uncovered else self

    def without_side_constraints(self) -> Self:
        return replace(self, capacity=np.full(len(self), np.inf), uncovered_limit=np.inf, budget=np.inf)

    @property
    def capacitated(self) -> bool:
        return bool((self.capacity * SLACK < self.demand.sum()).any())

    @property
    def serviced(self) -> bool:
        return self.uncovered_limit < np.inf

    @property
    def budgeted(self) -> bool:
        return self.budget < np.inf and self.overspending > 0

    @property
    def has_side_constraints(self) -> bool:
        return self.capacitated or self.serviced or self.budgeted

    @property
    def rationed(self) -> bool:
        """Whether a site may have to forgo its cheapest place: for lack of room, or for the service share."""
        if self.capacitated or not self.serviced:
            return self.capacitated
        if self.minutes is not None:
            return not self.objective.uncovered
        return self.lanes is not None and bool(np.ptp(self.lanes.surcharges))

    @property
    def packs_whole_sites(self) -> bool:
        return self.rationed and not self.rules.split

    @cached_property
    def allowed(self) -> Mask:
        return self.distance <= self.rules.longest_allowed

    @property
    def service_lengths(self) -> Floats:
        return self.distance if self.minutes is None else self.minutes

    @cached_property
    def uncovered(self) -> Mask:
        return self.service_lengths > self.rules.service_distance * SLACK

    @cached_property
    def cheapest(self) -> Ints:
        """Each site's cheapest allowed place, or its nearest if none is allowed."""
        if self.minutes is not None and self.objective.uncovered:
            return cost_model.least_allowed(self.minutes, self.allowed, self.distance)
        if self.lanes is None:
            return self.distance.argmin(axis=0)
        return self.lanes.cheapest(self.distance, self.rules.longest_allowed)

    @property
    def least_cost(self) -> float:
        """With every site at its cheapest place."""
        if (self.lanes is None and self.minutes is None) or self.allowed.all():
            return float(self.unit_cost.min(axis=0) @ self.demand)
        return float(np.take_along_axis(self.unit_cost, self.cheapest[None], axis=0)[0] @ self.demand)

    @cached_property
    def unit_cost(self) -> Floats:
        """The cost of one unit of demand on each route; where there is no route, a finite stand-in."""
        distance = self.service_lengths if self.objective.uncovered else self.distance
        if distance.max() == np.inf:
            distance = np.minimum(distance, 2 * distance.max(where=np.isfinite(distance), initial=1.0))
        if self.objective.uncovered:
            reach = self.rules.service_distance
            return self.uncovered + np.minimum(distance, _FARTHEST_TIEBREAK * reach) * (self.tiebreak / reach)
        return self.objective.unit_cost(distance) if self.lanes is None else self.lanes.unit_cost(distance)

    @cached_property
    def ordinary_unit_cost(self) -> Floats:
        """The same with last resorts cut down to size, since they would swamp the search for prices."""
        if self.last_resort == np.inf:
            return self.unit_cost
        return np.minimum(self.unit_cost, self.unit_cost.max(where=self.distance < self.last_resort, initial=0))

    @cached_property
    def cost(self) -> Floats:
        """The cost of serving each whole site. A forbidden route costs more than `ceiling`."""
        cost = self.unit_cost * self.demand
        if not self.allowed.all():
            cost += self.overshoot(self.distance) * (_FORBIDDEN * self.ceiling)
        return cost

    @cached_property
    def ceiling(self) -> float:
        """More than any choice of places that keeps to the allowed routes can cost."""
        fixed = np.abs(self.opening).sum() + self.loan_cost(
            self.building.sum() + self.budget
        )  # As if all were borrowed.
        return float(self.unit_cost.max(axis=0) @ self.demand + fixed) * 2 or 1.0

    def overshoot(self, distance: Floats) -> Floats:
        """0 within range. Beyond it, from a little to a little over 1 as the distance grows."""
        reach = self.rules.longest_allowed
        if reach == np.inf:
            return np.zeros(distance.shape)
        return np.where(distance > reach, 1 + _LEAST_OVERSHOOT - reach / np.maximum(distance, max(reach, TINY)), 0)

    def loan_cost(self, building: Floats | float) -> Floats | float:
        """What borrowing adds when the open places' total is `building`."""
        if not self.budgeted or self.overspending == np.inf:
            return 0.0
        return self.overspending * np.maximum(building - self.budget, 0)

    def breach(self, uncovered: Floats | float, capacity: Floats | float, building: Floats | float) -> Floats:
        """How far totals over the open places are from meeting the rules, as a sum of shares."""
        total = self.demand.sum()
        short = np.maximum(uncovered - self.uncovered_limit, 0) + np.maximum(total - capacity * SLACK, 0)
        unaffordable = np.maximum(building - self.budget * SLACK, 0) if self.overspending == np.inf else 0.0
        return short / total + unaffordable / (self.building.max() or 1.0)


def cost_matrix_of(problem: Problem, places: Places, stand_in: WeightedPoints | None = None) -> CostMatrix:
    """The problem between `places` and its own sites, or points that stand in for them."""
    if stand_in is None:
        distance, demand = problem.distances.between(places), problem.sites.demand
    else:
        distance, demand = problem.geometry.distances(problem.points(places), stand_in.points), stand_in.weights
    share = problem.rules.service_share
    return CostMatrix(
        distance,
        demand,
        problem.objective,
        problem.rules,
        places.is_forced,
        places.capacity,
        cost_model.opening_costs(problem, places),
        places.plant_cost,
        budget=problem.costs.budget if len(problem.places.optional) else np.inf,
        overspending=cost_model.overspending_cost(problem),
        uncovered_limit=(SLACK - share) * problem.sites.total_demand if share else np.inf,
        last_resort=_last_resort(distance) if problem.on_matrix and problem.objective.is_power_sum else np.inf,
        lanes=cost_model.lanes(problem, places, problem.sites.tariff if stand_in is None else stand_in.figures),
        minutes=problem.service_distances.between(places) if problem.serves_by_time else None,
    )


def _last_resort(distance: Floats) -> float:
    """The least of the values that stand far above all others, or infinity."""
    least, top = np.inf, distance.max(where=distance < np.inf, initial=0)
    while 0 < (below := distance.max(where=distance < top, initial=0)) < top / _LAST_RESORT_JUMP:
        least, top = top, below
    return float(least)
