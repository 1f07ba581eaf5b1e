"""The one cost model: what a network costs in money, and what its parts cost to a solver.

    lane(i, j) = max(min_charge, rate_i × demand_i × distance_ij) + demand_i × (handling_j + inbound_j)
    total = building + closing + annuity × (overhead + inventory_cost × √k + trips_per_year × Σ lanes)

Solvers work in units of the objective. Where the total is minimised, one unit is the cost of carrying
one unit of demand over one unit of distance, and what every network of a size pays alike is left out.
"""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.model.costs import Costs
from facloc.model.places import Places, PlaceStatus
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, Proof
from facloc.model.solution import Assignment, Traffic
from facloc.records import record
from facloc.spatial.coreset import Coresets
from facloc.spatial.points import WeightedPoints
from facloc.spatial.priced import PricedPoints, Surcharge

_NEARER_WINS_BY = 1e-12  # Between lanes that cost the same, as they do under a minimum charge.


@record
class Bill:
    """Present values."""

    building: float
    closing: float
    overhead: float
    inventory: float
    transport: float
    inbound: float
    handling: float

    @property
    def outlay(self) -> float:
        return self.building + self.closing

    @property
    def running(self) -> float:
        return self.overhead + self.inventory + self.transport + self.inbound + self.handling

    @property
    def total(self) -> float:
        return self.outlay + self.running


def bill(problem: Problem, facilities: Places, traffic: Traffic) -> Bill:
    """Where the outbound cost is proportional to the rate, the traffic may have been found at another rate."""
    costs, trips = problem.costs, problem.costs.annuity * problem.costs.trips_per_year
    is_proportional = problem.sites.tariff is None
    return Bill(
        costs.financed(facilities.building),
        float(closed(problem, facilities).closing_cost.sum()),
        costs.annuity * float(facilities.overhead.sum()),
        inventory(problem, len(facilities)),
        costs.transport_factor * traffic.demand_distance if is_proportional else trips * traffic.outbound,
        trips * traffic.inbound,
        trips * traffic.handling,
    )


def closed(problem: Problem, facilities: Places) -> Places:
    closable = problem.places.closable
    return closable[~np.isin(closable.index, facilities.index)] if len(closable) else closable


def inventory(problem: Problem, k: int) -> float:
    return problem.costs.annuity * problem.costs.inventory_cost * math.sqrt(k)


def traffic(problem: Problem, facilities: Places, served: Assignment, loads: Floats) -> Traffic:
    demand_distance = float(served.distance @ served.demand)
    carried = (problem.costs.transport_rate or 0.0) * demand_distance
    if (tariff := problem.sites.tariff) is not None:
        tariff = (
            tariff if len(served.site) == len(problem.sites) and not problem.rules.split else tariff[:, served.site]
        )
        carried = outbound(problem.costs, tariff, served.distance, served.demand)
    return Traffic(
        demand_distance, carried, float(loads @ inbound(problem, facilities)), float(loads @ facilities.handling_cost)
    )


def outbound(costs: Costs, tariff: Floats, distance: Floats, demand: Floats) -> float:
    rates, floors = site_rates(costs, tariff)
    return float(np.maximum(floors, rates * distance) @ demand)


def site_rates(costs: Costs, tariff: Floats) -> tuple[Floats, Floats]:
    """For a unit of each site's demand: its cost per unit of distance, and the least that it pays."""
    own_rate, follows_setting, trips = tariff
    return own_rate + follows_setting * (costs.transport_rate or 0.0), trips * costs.min_charge


def inbound(problem: Problem, places: Places) -> Floats:
    """What a unit of demand costs to bring to each place."""
    sources, geometry = problem.sources, problem.geometry
    if sources is None:
        return np.zeros(len(places))
    if sources.legs is not None:
        return sources.cost_by_road(places.matrix_row)
    distances = geometry.distances(geometry.embed(sources.coordinates), problem.points(places))
    return sources.cost_at(sources.pulls[:, None] * distances)


def fixed_costs(problem: Problem, places: Places, building_factor: float = 1.0) -> Floats:
    """The present value of having each place open. A loan multiplies what building costs by some factor."""
    spared = np.where(places.status == PlaceStatus.CLOSABLE, places.closing_cost, 0)
    return building_factor * places.plant_cost + problem.costs.annuity * places.overhead - spared


def common_cost(problem: Problem, k: int) -> float:
    """What a network costs beside its lanes and its places' fixed costs: its stock, and closing all that may."""
    return inventory(problem, k) + float(problem.places.closable.closing_cost.sum())


def least_handling(problem: Problem) -> float:
    """For all the demand, as a present value."""
    costs = problem.costs
    return costs.annuity * costs.trips_per_year * problem.least_handling * problem.sites.total_demand


def money_per_unit(problem: Problem) -> float:
    """What one of the solvers' units is in the units of what is minimised."""
    return problem.costs.transport_factor if problem.minimises_total_cost else 1.0


def opening_costs(problem: Problem, places: Places) -> Floats:
    """What opening each place adds, in the solvers' units, raised so that none is negative."""
    if not problem.minimises_total_cost:
        return np.zeros(len(places))
    return (fixed_costs(problem, places) + _opening_raise(problem)) / money_per_unit(problem)


def _opening_raise(problem: Problem) -> float:
    closable = problem.places.closable
    return -float(fixed_costs(problem, closable).min(initial=0)) if len(closable) else 0.0


def overspending_cost(problem: Problem) -> float:
    """What each unit of building beyond the budget adds, in the solvers' units: infinite without a loan.

    A loan that costs less than cash counts as cash here, and `methods.cheap_loan` makes up for it.
    """
    costs = problem.costs
    if costs.loan_rate is None:
        return np.inf
    return max(costs.loan_factor - 1, 0) / money_per_unit(problem) if problem.minimises_total_cost else 0.0


def as_minimised(problem: Problem, proof: Proof | None, k: int) -> Proof | None:
    """A solver's proof about networks of k facilities, in the units of what is minimised."""
    if not isinstance(proof, LowerBound) or not problem.minimises_total_cost:
        return proof
    return proof.rescaled(money_per_unit(problem), _left_out(problem, k))


def in_solver_units(problem: Problem, minimised: float, k: int) -> float:
    if not problem.minimises_total_cost:
        return minimised
    return (minimised - _left_out(problem, k)) / money_per_unit(problem)


def _left_out(problem: Problem, k: int) -> float:
    return common_cost(problem, k) + least_handling(problem) - k * _opening_raise(problem)


@record
class Lanes:
    """What a unit of demand costs on each route, in the solvers' units, where that is not just its distance."""

    tariff: Floats | None  # Each site's rate and floor, unless they are 1 and 0.
    surcharges: Floats  # Each place's.

    def places(self, kept: Ints | Mask) -> Self:
        return replace(self, surcharges=self.surcharges[kept])

    def sites(self, kept: Ints | Mask | slice) -> Self:
        return self if self.tariff is None else replace(self, tariff=self.tariff[:, kept])

    def unit_cost(self, distance: Floats) -> Floats:
        outbound = distance if self.tariff is None else np.maximum(self.tariff[1], self.tariff[0] * distance)
        return outbound + self.surcharges[:, None]

    def cheapest(self, distance: Floats, longest_allowed: float) -> Ints:
        """Each site's cheapest allowed place, or its nearest if none is allowed."""
        allowed = None if distance.max() <= longest_allowed else distance <= longest_allowed
        finite = distance if allowed is None else np.where(allowed, distance, 0)
        cost = self.unit_cost(finite)
        if self.tariff is not None:
            cost += _NEARER_WINS_BY * finite
        return cost.argmin(axis=0) if allowed is None else least_allowed(cost, allowed, distance)


def least_allowed(figure: Floats, allowed: Mask, distance: Floats) -> Ints:
    """Each site's allowed place with the least figure, or its nearest if none is allowed."""
    return np.where(allowed.any(axis=0), np.where(allowed, figure, np.inf).argmin(axis=0), distance.argmin(axis=0))


def lanes(problem: Problem, places: Places, tariff: Floats | None) -> Lanes | None:
    """`tariff` is that of the sites, or of points that stand in for them."""
    if not problem.prices_lanes:
        return None
    unit = problem.costs.transport_rate or 1.0
    surcharges = (places.handling_cost - problem.least_handling + inbound(problem, places)) / unit
    return Lanes(None if tariff is None else np.array(site_rates(problem.costs, tariff)) / unit, surcharges)


def priced_points(problem: Problem, sites: WeightedPoints, fixed: Places) -> WeightedPoints:
    """The sites as placement anywhere sees them, when the leading centres are the `fixed` places."""
    found = lanes(problem, fixed, sites.figures)
    if found is None:
        return sites
    geometry, sources, unit = problem.geometry, problem.sources, problem.costs.transport_rate or 1.0
    rates, floors = (np.ones(len(sites)), np.zeros(len(sites))) if found.tariff is None else found.tariff
    surcharge = Surcharge(
        sites.points[:, :0] if sources is None else geometry.embed(sources.coordinates),
        np.empty(0) if sources is None else sources.pulls / unit,
        is_mix=sources is None or sources.shares is not None,
        base=(problem.costs.handling_cost - problem.least_handling) / unit / geometry.scale,
        fixed=found.surcharges / geometry.scale,
    )
    figures = np.stack([rates, floors / geometry.scale])
    return PricedPoints(sites.points, sites.weights, geometry, sites.power, figures=figures, surcharge=surcharge)


def priced_coresets(problem: Problem) -> Coresets:
    """The same for every resolution, with the forced places fixed."""
    if not problem.prices_lanes:
        return problem.coresets
    return problem.coresets.seen_as(lambda sites: priced_points(problem, sites, problem.places.forced))
