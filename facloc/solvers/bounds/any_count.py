"""What networks of every size must cost."""

from dataclasses import dataclass, replace

import numpy as np

from facloc.model import cost_model
from facloc.model.objectives import DISTANCE
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound
from facloc.solvers.bounds.anywhere import MOST_PAIRS
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.selection import EXACT_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.milp import solve_exactly

_NODES = 2000


@dataclass(frozen=True)
class AnyCount:
    """A bound on the total cost, and the size that looks cheapest."""

    proof: LowerBound | None = None
    k: int | None = None
    transport: float = 0.0  # The least that transport can cost.


def bound_any_count(problem: Problem, work: Work) -> AnyCount:
    """From one integer model where that beats solving count by count, else from opening every candidate for free."""
    costs, routes = problem.costs, len(problem.places.optional) * len(problem.sites)
    if problem.anywhere or routes > MOST_PAIRS:
        return AnyCount()
    is_hard = problem.has_own_costs or problem.constrained
    if not (is_hard and problem.objective is DISTANCE and routes <= EXACT_ROUTES):
        distance = problem.distances.nearest(problem.places)[1]
        routed = distance < np.inf
        return AnyCount(transport=costs.transport_factor * float(distance[routed] @ problem.sites.demand[routed]))
    # A cheap loan makes building cost less than its price, but never less than if all of it were borrowed.
    fixed = cost_model.fixed_costs(problem, problem.places, min(costs.loan_factor, 1))
    matrix = replace(cost_matrix_of(problem, problem.places), opening=fixed / costs.transport_factor)
    answer = solve_exactly(matrix, None, work, _NODES)
    proof = LowerBound(answer.bound * costs.transport_factor) if 0 < answer.bound < np.inf else None
    return AnyCount(proof, None if answer.shares is None else len(answer.opened))
