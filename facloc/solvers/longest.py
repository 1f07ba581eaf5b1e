"""The `worst` objective under any constraints: a search for the least range at which they can be kept."""

from dataclasses import replace

import numpy as np

from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Problem
from facloc.model.solution import Outcome
from facloc.solvers.allocate import EXACT_SITES
from facloc.solvers.anywhere import shake_exactly
from facloc.solvers.effort import Work
from facloc.solvers.finish import alternate
from facloc.solvers.ground import Ground
from facloc.solvers.network import network_of
from facloc.solvers.score import score
from facloc.solvers.sums import beyond_range, least_sum, reach_for


def least_longest(problem: Problem, ground: Ground, k: int, work: Work, prove: bool) -> Outcome:
    """The least range that keeps the rules, and within it the least average distance."""
    reach = reach_for(problem, ground, k, work, prove, None)
    if reach.longest > problem.rules.max_distance * SLACK >= reach.bound:
        reach = replace(reach_for(problem, ground, k, work, prove, problem.rules.max_distance), bound=reach.bound)
    refusal = beyond_range(problem, ground, reach)
    if refusal:
        return refusal
    free, small = problem.candidates is None, len(ground.rows) <= EXACT_SITES
    best, bound = score(problem, ground, reach.facilities, work), reach.bound
    low, radius = reach.longest, reach.longest
    hasty = replace(work, effort=work.effort * (0.9 if small else 0.3), proving=False, spent=0.0)
    limit = work.spent + work.effort * 5e9
    for _ in range(work.by_effort(4, 8, 14) if free or not small else 40):
        within = replace(problem, objective=DISTANCE, rules=replace(problem.rules, max_distance=max(radius, 1e-100)))
        outcome = least_sum(within, ground, k, [best.facilities, reach.facilities], hasty, False)
        if outcome.solution is not None:
            found = score(problem, ground, outcome.solution.facilities, work)
            found = alternate(problem, ground, found, work, 4) if free and radius > reach.longest else found
            best = found if replace(found, minimised=found.minimised / SLACK**3).beats(best) else best
        proven = outcome.solution is None
        if radius >= problem.rules.max_distance and best.broken:
            return outcome if proven else Outcome(best)
        if best.broken or best.max_distance > radius * SLACK**3:
            low = radius
            bound = max(bound, _next_length(problem, ground, radius)) if proven else bound
        if not best.broken and (best.max_distance <= low * (1 + 1e-6) or best.max_distance <= bound):
            break
        if not best.broken and work.spent + hasty.spent > limit:
            break
        low = max(low, bound)
        radius = problem.rules.max_distance if best.broken else (low + best.max_distance) / 2
    if free and small and best.max_distance > reach.longest * (1 + 1e-6):
        best = shake_exactly(problem, ground, best, ground.rows.points, work)
    return Outcome(best, bound if bound or not best.max_distance else None)


def _next_length(problem: Problem, ground: Ground, radius: float) -> float:
    """The least longest distance that is possible once `radius` has been ruled out."""
    if problem.candidates is None or len(ground.rows) > EXACT_SITES:
        return radius
    distance = network_of(problem, problem.existing + problem.candidates, ground.rows).distance
    return float(distance.min(where=distance > radius * SLACK, initial=np.inf))
