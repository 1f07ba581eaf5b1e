"""From a network to a larger one that is no worse."""

import numpy as np

from facloc.arrays import smallest
from facloc.model.problem import Problem
from facloc.model.solution import Outcome, Solution
from facloc.solvers.assignment.cheapest import assignment_of
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import evaluate, rescored_with_idle
from facloc.solvers.solve import solve_count


def solve_from_smaller(problem: Problem, k: int, smaller: Solution, earlier: Outcome, work: Work) -> Outcome:
    """The better of the `earlier` answer for k and a search from the `smaller` network with facilities added."""
    count = k - len(smaller.facilities)
    if problem.anywhere:
        served = assignment_of(problem, smaller)
        costliest = served.site[smallest(-served.distance * served.demand, count)]
        added = problem.new_at(problem.site_points.points[:, np.resize(costliest, count)])
    else:
        optional = problem.places.optional
        added = optional[np.flatnonzero(~np.isin(optional.index, smaller.facilities.index))[:count]]
    larger = (smaller.facilities + added).in_order()
    found = [evaluate(problem, larger, work), solve_count(problem, k, [larger], work).solution]
    if smaller.rationed is not None:
        found.append(rescored_with_idle(problem, smaller, added))
    return earlier.checked(filter(None, found))
