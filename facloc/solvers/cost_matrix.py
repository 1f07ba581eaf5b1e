"""Any objective on any geometry, reduced to matrices between places and sites."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.model.objectives import SLACK, Objective
from facloc.model.problem import Places, Problem, Rules
from facloc.spatial.points import WeightedPoints

# In service distances. Without a limit, one huge distance would outweigh the coverage itself.
_FARTHEST_TIEBREAK = 50
_LAST_RESORT_JUMP = 10  # Real distances leave no gap of this ratio at the top of a matrix.


@dataclass(frozen=True)
class CostMatrix:
    """Matrices are (places, sites). The first `pinned` places are open in any case."""

    distance: Floats
    demand: Floats
    objective: Objective
    rules: Rules
    pinned: int
    capacity: Floats
    opening: Floats  # What opening each place adds to the objective.
    building: Floats
    building_range: tuple[float, float]  # Limits on the open places' total `building`.
    uncovered_limit: float  # The most demand that may be beyond the service distance.
    # Among equal coverages, shorter trips win by this much per service distance.
    tiebreak: float = 1e-6
    last_resort: float = np.inf  # From here up, a distance is a huge number that stands for no route.

    def __len__(self) -> int:
        return len(self.distance)

    def places(self, kept: Ints | Mask, pinned: int | None = None) -> Self:
        return replace(
            self,
            distance=self.distance[kept],
            pinned=self.pinned if pinned is None else pinned,
            capacity=self.capacity[kept],
            opening=self.opening[kept],
            building=self.building[kept],
        )

    def sites(self, kept: Ints | Mask) -> Self:
        return replace(self, distance=np.ascontiguousarray(self.distance[:, kept]), demand=self.demand[kept])

    @property
    def capacitated(self) -> bool:
        return bool((self.capacity * SLACK < self.demand.sum()).any())

    @property
    def serviced(self) -> bool:
        return self.uncovered_limit < np.inf

    @property
    def budgeted(self) -> bool:
        return self.building_range != (0, np.inf)

    @cached_property
    def allowed(self) -> Mask:
        return self.distance <= self.rules.longest_allowed

    @cached_property
    def uncovered(self) -> Mask:
        return self.distance > self.rules.service_distance * SLACK

    @cached_property
    def unit_cost(self) -> Floats:
        """The cost of one unit of demand on each route; where there is no route, a finite stand-in."""
        distance = self.distance
        if distance.max() == np.inf:
            distance = np.minimum(distance, 2 * distance.max(where=np.isfinite(distance), initial=1.0))
        if self.objective.uncovered:
            reach = self.rules.service_distance
            return self.uncovered + np.minimum(distance, _FARTHEST_TIEBREAK * reach) * (self.tiebreak / reach)
        return self.objective.unit_cost(distance)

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
            cost += self.overshoot(self.distance) * (200 * self.ceiling)
        return cost

    @cached_property
    def ceiling(self) -> float:
        """More than any choice of places that keeps to the allowed routes can cost."""
        return float(self.unit_cost.max(axis=0) @ self.demand + np.abs(self.opening).sum()) * 2 or 1.0

    def overshoot(self, distance: Floats) -> Floats:
        """0 within range, else from 0.01 to 1.01 as the distance grows."""
        reach = self.rules.longest_allowed
        if reach == np.inf:
            return np.zeros(distance.shape)
        return np.where(distance > reach, 1.01 - reach / np.maximum(distance, max(reach, 1e-300)), 0)

    def breach(self, uncovered: Floats | float, capacity: Floats | float, building: Floats | float) -> Floats:
        """How far totals over the open places are from meeting the rules, as a sum of shares."""
        total = self.demand.sum()
        short = np.maximum(uncovered - self.uncovered_limit, 0) + np.maximum(total - capacity * SLACK, 0)
        low, high = self.building_range
        outside = np.maximum(low - building * SLACK, 0) + np.maximum(building - high * SLACK, 0)
        return short / total + outside / (self.building.max() or 1.0)


def cost_matrix_of(problem: Problem, places: Places, sites: WeightedPoints, pinned: int | None = None) -> CostMatrix:
    """The problem between `places` and `sites`, which are its own rows or, off a matrix, a stand-in."""
    if places.distances is not None:
        distance = np.ascontiguousarray(places.distances.T)
    else:
        distance = problem.geometry.distances(problem.points(places), sites.points)
    costs, share = problem.costs, problem.rules.service_share
    opening: Floats = np.zeros(len(places))
    if problem.minimises_total_cost:
        opening = problem.fixed_costs(places) / costs.transport_factor
    # Without a loan the budget limits the choice, wherever places differ in what they cost to build.
    limited = problem.candidates is not None and costs.loan_rate is None and costs.budget < np.inf
    return CostMatrix(
        distance,
        sites.weights,
        problem.objective,
        problem.rules,
        len(problem.existing) if pinned is None else pinned,
        places.capacity,
        opening,
        places.plant_cost,
        (problem.rules.least_building, costs.budget if limited else np.inf),
        (SLACK - share) * problem.sites.total_demand if share else np.inf,
        last_resort=_last_resort(distance) if problem.on_matrix and problem.objective.is_power_sum else np.inf,
    )


def _last_resort(distance: Floats) -> float:
    """The least of the values that stand far above all others, or infinity."""
    least, top = np.inf, distance.max(where=distance < np.inf, initial=0)
    while 0 < (below := distance.max(where=distance < top, initial=0)) < top / _LAST_RESORT_JUMP:
        least, top = top, below
    return float(least)
