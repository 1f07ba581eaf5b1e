"""The `worst` objective under any constraints: a search for the least range at which they can be kept."""

from collections.abc import Sequence
from dataclasses import replace

from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Places, Problem
from facloc.model.proofs import Infeasibility, least_value
from facloc.model.solution import Outcome, Solution
from facloc.solvers.assignment.capacitated import EXACT_SITES
from facloc.solvers.bounds.anywhere import bound_beyond
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.location_allocation.alternation import alternate
from facloc.solvers.methods.anywhere import shake_exactly
from facloc.solvers.methods.minisum import beyond_range, least_sum, reach_for
from facloc.solvers.scoring import score


def least_longest(
    problem: Problem, ground: Ground, k: int, starts: Sequence[Places], work: Work, prove: bool
) -> Outcome:
    """The least range that keeps the rules, and within it the least average distance."""
    reach = reach_for(problem, ground, k, work, prove, None)
    if reach.longest > problem.rules.max_distance * SLACK >= reach.bound:
        reach = replace(reach_for(problem, ground, k, work, prove, problem.rules.max_distance), bound=reach.bound)
    refusal = beyond_range(problem, ground, reach, work)
    if refusal:
        return refusal
    free, small = problem.candidates is None, len(ground.rows) <= EXACT_SITES
    best = min((score(problem, ground, start, work) for start in (reach.facilities, *starts)), key=Solution.rank)
    proof = reach.proof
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
        ruled_out = isinstance(outcome.proof, Infeasibility)
        if radius >= problem.rules.max_distance and not best.feasible:
            return Outcome(best, outcome.proof if ruled_out else None)
        if not best.feasible or best.max_distance > radius * SLACK**3:
            low = radius
            if isinstance(outcome.proof, Infeasibility):
                proof = max(proof, bound_beyond(problem, ground, radius, outcome.proof), key=least_value)
        if best.feasible and best.max_distance <= max(low * (1 + 1e-6), least_value(proof)):
            break
        if best.feasible and work.spent + hasty.spent > limit:
            break
        low = max(low, least_value(proof))
        radius = (low + best.max_distance) / 2 if best.feasible else problem.rules.max_distance
    if free and small and best.max_distance > reach.longest * (1 + 1e-6):
        best = shake_exactly(problem, ground, best, ground.rows.points, work)
    return Outcome(best, proof)
