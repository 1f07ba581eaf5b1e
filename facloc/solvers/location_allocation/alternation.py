"""Cooper's alternation (1964) on the user's own rows, with an exact assignment and an exact place for each group."""

from dataclasses import replace

import numpy as np

from facloc.arrays import smallest
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import evaluate
from facloc.solvers.location_allocation.constrained_weber import relocate
from facloc.solvers.location_allocation.pattern_search import Descent, PatternSearch

_BUDGET = 3e8
_A_HAIR = 1e-7  # What stepping just inside a limit may cost, and what counts as no gain.
_LESS_BREACH = 0.99
_FINE_CORESET = 16384
_FIRST_STRIDE, _LAST_STRIDE = 0.05, 2e-3
# Extra service share asked of the coreset when rounding to whole rows has lost too much.
_SHARE_MARGINS = (0.0, 1e-4, 1e-3, 4e-3, 1.5e-2)
_FARTHEST_ROWS, _EDGE_ROWS, _EDGE_THINNING = 2000, 40_000, 20


def carry_to_rows(problem: Problem, facilities: Places, work: Work) -> Solution:
    """From a layout that looks good on a coreset to a solution that keeps every rule on the rows."""
    rules, coresets = problem.rules, problem.coresets
    sites = coresets.stand_in(_FINE_CORESET, rules.ranged)
    descent, solutions = Descent(work.effort.finishing_rounds, _FIRST_STRIDE, _LAST_STRIDE), []
    for margin in _SHARE_MARGINS if rules.ranged or rules.service_share else _SHARE_MARGINS[:1]:
        share = min(rules.service_share + margin, 1.0) if rules.service_share else 0.0
        stricter = replace(problem, rules=replace(rules, service_share=share))
        layout = PatternSearch(stricter, sites, work).descend(facilities, descent)
        facilities = layout.facilities
        solutions.append(evaluate(problem, facilities, work))
        if solutions[-1].feasible or layout.appraisal.breach:
            break
        if rules.ranged and sites is not coresets.all_rows:
            edge = smallest(-problem.distances.nearest(facilities)[1], _EDGE_ROWS)
            sites = coresets.with_rows(sites, np.union1d(edge[:_FARTHEST_ROWS], edge[::_EDGE_THINNING]))
    return min(solutions, key=Solution.rank)


def alternate(problem: Problem, solution: Solution, work: Work, rounds: int) -> Solution:
    """Move each free facility to the best place for its own sites, reassign, and repeat."""
    deadline = work.deadline(_BUDGET)
    for _ in range(rounds):
        moved = evaluate(problem, relocate(problem, solution, work), work)
        if not moved.beats(solution, margin=-_A_HAIR):
            break
        gained, solution = _has_gained(moved, solution), moved
        if not gained or work.spent > deadline:
            break
    return solution


def _has_gained(new: Solution, old: Solution) -> bool:
    return (
        new.breach < old.breach * _LESS_BREACH
        or new.minimised < old.minimised * (1 - _A_HAIR)
        or new.demand_distance <= old.demand_distance * (1 - _A_HAIR)
    )
