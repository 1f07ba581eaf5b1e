"""What can be proven about one given network, of which only the assignment is open."""

from dataclasses import replace

import numpy as np

from facloc.model import cost_model
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import Exhausted, LowerBound, Proof
from facloc.model.violations import OffCandidates, OverBudget
from facloc.solvers.assignment.bottleneck import may_have_room
from facloc.solvers.bounds.infeasibility import capacity_obstacle
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.selection import EXACT_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import at_cheapest, is_out_of_reach
from facloc.solvers.milp import solve_exactly

_NODES = 200


def bound_given(problem: Problem, facilities: Places, work: Work) -> Proof:
    """Every site at its cheapest facility is the best, if that keeps the rules."""
    cheapest = at_cheapest(problem, facilities, work)
    if is_out_of_reach(problem, cheapest) or cheapest.breaks(OverBudget, OffCandidates):
        return Exhausted()
    if cheapest.feasible:
        return LowerBound(cheapest.minimised)
    if obstacle := capacity_obstacle(problem, facilities.capacity, work):
        return obstacle
    matrix = cost_matrix_of(problem, facilities).all_open().without_tiebreak()
    matrix = replace(matrix, opening=np.zeros(len(matrix)), budget=np.inf)
    if not matrix.allowed.all() and not may_have_room(matrix, work):
        return Exhausted()
    if matrix.distance.size > EXACT_ROUTES:
        return LowerBound(cheapest.minimised)
    least = solve_exactly(matrix, None, work, _NODES).bound
    if least == np.inf:
        return Exhausted()
    if problem.objective.longest:
        return LowerBound(cheapest.minimised)
    rationing = least - matrix.least_cost
    return LowerBound(cheapest.minimised + max(rationing, 0.0) * cost_model.money_per_unit(problem))
