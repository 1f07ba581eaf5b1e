"""The one cost model: what a network costs in money, and what its parts cost to a solver.

Solvers work in units of the objective. Where the total cost is minimised, one unit is the cost of
carrying one unit of demand over one unit of distance.
"""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, Proof


@dataclass(frozen=True)
class Bill:
    """Present values."""

    building: float
    overhead: float
    transport: float

    @property
    def total(self) -> float:
        return self.building + self.overhead + self.transport


def bill(problem: Problem, facilities: Places, demand_distance: float) -> Bill:
    costs = problem.costs
    return Bill(
        costs.financed(facilities.building),
        costs.annuity * float(facilities.overhead.sum()),
        costs.transport_factor * demand_distance,
    )


def fixed_costs(problem: Problem, places: Places, building_factor: float = 1.0) -> Floats:
    """The present value of having each place open. A loan multiplies what building costs by some factor."""
    return building_factor * places.plant_cost + problem.costs.annuity * places.overhead


def money_per_unit(problem: Problem) -> float:
    """What one of the solvers' units is in the units of what is minimised."""
    return problem.costs.transport_factor if problem.minimises_total_cost else 1.0


def opening_costs(problem: Problem, places: Places) -> Floats:
    """What opening each place adds, in the solvers' units."""
    if not problem.minimises_total_cost:
        return np.zeros(len(places))
    return fixed_costs(problem, places) / money_per_unit(problem)


def overspending_cost(problem: Problem) -> float:
    """What each unit of building beyond the budget adds, in the solvers' units: infinite without a loan.

    A loan that costs less than cash counts as cash here, and `methods.cheap_loan` makes up for it.
    """
    costs = problem.costs
    if costs.loan_rate is None:
        return np.inf
    return max(costs.loan_factor - 1, 0) / money_per_unit(problem) if problem.minimises_total_cost else 0.0


def as_minimised(problem: Problem, proof: Proof | None) -> Proof | None:
    """A solver's proof, in the units of what is minimised."""
    return proof.rescaled(money_per_unit(problem)) if isinstance(proof, LowerBound) else proof
