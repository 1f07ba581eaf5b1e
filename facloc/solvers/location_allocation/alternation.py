"""From a layout that looks good on a stand-in to a solution that keeps every rule on the rows."""

from dataclasses import replace

import numpy as np

from facloc.arrays import smallest
from facloc.model.problem import Places, Problem
from facloc.model.solution import Solution
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.location_allocation.constrained_weber import relocate
from facloc.solvers.location_allocation.pattern_search import Nudger
from facloc.solvers.scoring import score

# Extra service share asked of the stand-in when rounding to whole rows has lost too much.
_MARGINS = (0.0, 1e-4, 1e-3, 4e-3, 1.5e-2)


def finish(problem: Problem, ground: Ground, facilities: Places, work: Work) -> Solution:
    rules = problem.rules
    ranged = rules.max_distance < np.inf
    sites = ground.stand_in(16384, ranged)
    best = None
    for margin in _MARGINS:
        share = min(rules.service_share + margin, 1.0) if rules.service_share else 0.0
        nudger = Nudger(replace(problem, rules=replace(rules, service_share=share)), sites, work)
        layout = nudger.descend(nudger.layout(facilities), work.by_effort(10, 25, 100), 0.05, 2e-3)
        facilities = layout.facilities
        solution = score(problem, ground, facilities, work)
        best = solution if solution.beats(best) else best
        if solution.feasible or layout.appraisal.breach or not (ranged or rules.service_share):
            break
        if ranged and sites is not ground.rows:
            distance = ground.nearest(problem, facilities)[1]
            edge = smallest(-distance, 40_000)
            sites = ground.with_rows(sites, np.union1d(edge[:2000], edge[::20]))
    assert best is not None
    return best


def alternate(problem: Problem, ground: Ground, solution: Solution, work: Work, rounds: int) -> Solution:
    """Move each free facility to the best place for its own sites, reassign, and repeat."""
    limit = work.spent + work.effort * 3e8
    for _ in range(rounds):
        moved = score(problem, ground, relocate(problem, ground, solution, work), work)
        # Stepping inside a limit costs a hair, and is worth it.
        if not replace(moved, minimised=moved.minimised * (1 - 1e-7)).beats(solution):
            break
        resting = moved.breach >= solution.breach * 0.99 and moved.demand_distance > solution.demand_distance * (
            1 - 1e-7
        )
        resting &= moved.minimised >= solution.minimised * (1 - 1e-7)
        solution = moved
        if resting or work.spent > limit:
            break
    return solution
