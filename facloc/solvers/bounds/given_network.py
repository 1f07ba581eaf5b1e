"""What can be proven about one given network, of which only the assignment is open."""

from dataclasses import replace

import numpy as np

from facloc.model import cost_model
from facloc.model.objectives import SLACK
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import Exhausted, LowerBound, Proof
from facloc.solvers.assignment.bottleneck import may_have_room
from facloc.solvers.bounds.infeasibility import capacity_obstacle
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.selection import EXACT_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import evaluate_given
from facloc.solvers.milp import solve_exactly

_NODES = 200


def bound_given(problem: Problem, facilities: Places, work: Work) -> Proof:
    """Without capacities, every site at its cheapest facility is the best."""
    unlimited = evaluate_given(problem, facilities.unlimited(), work)
    if not unlimited.feasible:
        return Exhausted()
    if (unlimited.loads <= facilities.capacity * SLACK).all():
        return LowerBound(unlimited.minimised)
    if obstacle := capacity_obstacle(problem, facilities.capacity, work):
        return obstacle
    matrix = cost_matrix_of(problem, facilities).all_open().without_tiebreak()
    matrix = replace(matrix, opening=np.zeros(len(matrix)), budget=np.inf)
    if not matrix.allowed.all() and not may_have_room(matrix, work):
        return Exhausted()
    if matrix.distance.size > EXACT_ROUTES:
        return LowerBound(unlimited.minimised)
    least = solve_exactly(matrix, None, work, _NODES).bound
    if least == np.inf:
        return Exhausted()
    if problem.objective.longest:
        return LowerBound(unlimited.minimised)
    rationing = least - float(matrix.cost.min(axis=0).sum())
    return LowerBound(unlimited.minimised + max(rationing, 0.0) * cost_model.money_per_unit(problem))
