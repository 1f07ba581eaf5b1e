"""The answer for one k: the method that suits the problem, or the reason that there is no answer."""

from dataclasses import replace

import numpy as np

from facloc.model.problem import Problem
from facloc.model.solution import Outcome
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.longest import least_longest
from facloc.solvers.obstacles import capacity_obstacle, least_building, standing_obstacle
from facloc.solvers.score import score
from facloc.solvers.sums import least_sum, with_or_without_loan


def place(problem: Problem, ground: Ground, k: int, work: Work, prove: bool = False) -> Outcome:
    """An outcome with a reason is not feasible; it keeps its solution only if money is all that it lacks."""
    obstacle = standing_obstacle(problem, ground) or capacity_obstacle(problem, k, work)
    if obstacle:
        return Outcome.infeasible(obstacle)
    if not problem.costs.affordable(least_building(problem, k)):
        outcome = place(replace(problem, costs=replace(problem.costs, budget=np.inf)), ground, k, work, prove)
        if outcome.solution is None:
            return outcome
        solution = score(problem, ground, outcome.solution.facilities, work)
        return Outcome(solution, outcome.lower_bound, solution.broken[-1])
    if k == len(problem.existing):
        outcome = _only_existing(problem, ground, work)
    elif problem.objective.longest:
        outcome = least_longest(problem, ground, k, work, prove)
    elif problem.minimises_total_cost and problem.costs.loan_factor != 1 and problem.costs.budget < np.inf:
        outcome = with_or_without_loan(problem, ground, k, work, prove)
    else:
        outcome = least_sum(problem, ground, k, [], work, prove)
    if outcome.solution is not None and outcome.solution.broken:
        return Outcome.none_found("in the best attempt, " + "; ".join(outcome.solution.broken))
    return outcome


def _only_existing(problem: Problem, ground: Ground, work: Work) -> Outcome:
    nearest = score(problem, ground, problem.existing.unlimited(), work)
    if nearest.broken:
        return Outcome.infeasible("; ".join(nearest.broken))
    return Outcome(score(problem, ground, problem.existing, work), nearest.minimised)
