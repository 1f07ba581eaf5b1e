"""The answer for one k: the method that suits the problem, or the reason that there is no answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facloc.model.problem import Places, Problem
from facloc.model.solution import Outcome
from facloc.solvers.bounds.anywhere import bound_given
from facloc.solvers.bounds.infeasibility import (
    budget_obstacle,
    capacity_obstacle,
    largest_capacities,
    standing_obstacle,
)
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.methods.minimax import least_longest
from facloc.solvers.methods.minisum import least_sum, with_or_without_loan
from facloc.solvers.scoring import score, score_as_listed


def place(
    problem: Problem, ground: Ground, k: int, work: Work, prove: bool = False, starts: Sequence[Places] = ()
) -> Outcome:
    """The search also starts from `starts`, which are networks of k facilities."""
    if obstacle := standing_obstacle(problem, ground) or capacity_obstacle(
        problem, largest_capacities(problem, k), work
    ):
        return Outcome(proof=obstacle)
    if obstacle := budget_obstacle(problem, k):
        unlimited = replace(problem, costs=replace(problem.costs, budget=np.inf))
        outcome = place(unlimited, ground, k, work, prove, starts)
        if outcome.solution is None or not outcome.solution.feasible:
            return outcome
        return Outcome(score(problem, ground, outcome.solution.facilities, work), obstacle)
    if k == len(problem.existing):
        outcome = judge(problem, ground, problem.existing, work, bounded=True)
    elif problem.objective.longest:
        outcome = least_longest(problem, ground, k, starts, work, prove)
    elif problem.minimises_total_cost and problem.costs.loan_factor != 1 and problem.costs.budget < np.inf:
        outcome = with_or_without_loan(problem, ground, k, starts, work, prove)
    else:
        outcome = least_sum(problem, ground, k, starts, work, prove)
    return outcome.checked()


def judge(problem: Problem, ground: Ground, facilities: Places, work: Work, bounded: bool = False) -> Outcome:
    """A given network. The proof is about its assignments; unless `bounded`, it is sought only for a failure."""
    solution = score_as_listed(problem, ground, facilities, work)
    if solution.feasible and not bounded:
        return Outcome(solution)
    return Outcome(solution, bound_given(problem, ground, facilities, work)).checked()
