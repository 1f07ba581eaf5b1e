"""From facilities to a Solution: assign the sites, then score.

The figures depend on the facilities alone, so a plan that is saved and read back scores the same.
"""

from dataclasses import replace

import numpy as np

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Assignment, Solution
from facloc.model.violations import NoRoute, OutOfRange, OverCapacity, ServiceShortfall
from facloc.solvers.assignment.bottleneck import assign_bottleneck
from facloc.solvers.assignment.capacitated import assign_within_limits
from facloc.solvers.assignment.cheapest import assign_cheapest
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.effort import Step, Work
from facloc.solvers.scoring import score

_SCORING, _SCORING_PASSES = Step(0, 1), 15  # Over the sites, beside one for each facility.


def evaluate(problem: Problem, facilities: Places, work: Work) -> Solution:
    """For facilities that a search found. If they are too far away in any case, capacities are passed over."""
    cheapest = _at_cheapest(problem, facilities.in_order(), work)
    if _is_too_far(cheapest):
        return replace(cheapest, violations=tuple(v for v in cheapest.violations if not isinstance(v, OverCapacity)))
    return _rationed(problem, cheapest, work)


def evaluate_given(problem: Problem, facilities: Places, work: Work) -> Solution:
    """For a network that the user gave. It keeps its order, and its capacities even if it breaks other rules."""
    return _rationed(problem, _at_cheapest(problem, facilities, work), work)


def _at_cheapest(problem: Problem, facilities: Places, work: Work) -> Solution:
    work.count(_SCORING, len(problem.sites) * (_SCORING_PASSES + len(facilities)))
    served = assign_cheapest(problem, facilities)
    near = problem.distances.nearest_sites(facilities, served.facility, served.distance)
    return score(problem, facilities, served, near, is_rationed=False)


def _is_too_far(solution: Solution) -> bool:
    return solution.breaks(NoRoute, OutOfRange, ServiceShortfall)


def _rationed(problem: Problem, cheapest: Solution, work: Work) -> Solution:
    if not cheapest.breaks(OverCapacity):
        return cheapest
    served = _within_capacity(problem, cheapest.facilities, work, not _is_too_far(cheapest))
    return cheapest if served is None else score(problem, cheapest.facilities, served, cheapest.near, is_rationed=True)


def _within_capacity(problem: Problem, facilities: Places, work: Work, is_in_reach: bool) -> Assignment | None:
    """An assignment that keeps every rule, or failing that the capacities at least."""
    matrix = cost_matrix_of(problem, facilities).all_open()
    assign = assign_bottleneck if problem.objective.longest else assign_within_limits
    served = assign(matrix, work) if is_in_reach else None
    if served is None and (matrix.serviced or problem.rules.ranged):
        return assign(replace(matrix.with_rules(max_distance=np.inf), uncovered_limit=np.inf), work)
    return served
