"""The answer for one k: the method that suits the problem, or the reason that there is no answer."""

from dataclasses import replace

import numpy as np

from facloc.errors import counted
from facloc.model.objectives import COVERAGE, DISTANCE, SLACK
from facloc.model.problem import Places, Problem
from facloc.model.solution import Outcome, Solution
from facloc.solvers.allocate import EXACT_SITES
from facloc.solvers.anywhere import place_anywhere, shake_exactly, unconstrained
from facloc.solvers.bound import bound_anywhere, bound_candidates, is_cheap_to_bound
from facloc.solvers.candidates import place_on_candidates
from facloc.solvers.effort import Work
from facloc.solvers.finish import alternate
from facloc.solvers.ground import Ground
from facloc.solvers.network import network_of
from facloc.solvers.obstacles import capacity_obstacle, least_building, share_out_of_reach, standing_obstacle
from facloc.solvers.reach import Reach, least_reach
from facloc.solvers.score import out_of_range, score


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
        outcome = _least_longest(problem, ground, k, work, prove)
    elif problem.minimises_total_cost and problem.costs.loan_factor != 1 and problem.costs.budget < np.inf:
        outcome = _with_or_without_loan(problem, ground, k, work, prove)
    else:
        outcome = _least_sum(problem, ground, k, [], work, prove)
    if outcome.solution is not None and outcome.solution.broken:
        return Outcome.none_found("in the best attempt, " + "; ".join(outcome.solution.broken))
    return outcome


def _only_existing(problem: Problem, ground: Ground, work: Work) -> Outcome:
    nearest = score(problem, ground, problem.existing.unlimited(), work)
    if nearest.broken:
        return Outcome.infeasible("; ".join(nearest.broken))
    return Outcome(score(problem, ground, problem.existing, work), nearest.minimised)


def _reach(problem: Problem, ground: Ground, k: int, work: Work, prove: bool, goal: float | None) -> Reach:
    budget = 3e10 if prove else 2e10 if problem.on_matrix else 1.5e9
    return least_reach(problem, ground, k, work, budget * min(work.effort, 10), goal)


def _beyond_range(problem: Problem, ground: Ground, reach: Reach) -> Outcome | None:
    limit = min(problem.rules.max_distance * SLACK, 1e300)
    if reach.longest <= limit:
        return None
    distance = ground.nearest(problem, reach.facilities)[1]
    missed = "in the best attempt, " + out_of_range(problem, np.arange(len(distance)), distance, "facility")
    if reach.bound > limit or reach.ruled_out >= min(problem.rules.max_distance, 1e300):
        count = counted(len(reach.facilities), "facility", "facilities")
        return Outcome.infeasible(f"{count} cannot reach every site; {missed}")
    return Outcome.none_found(missed)


def _least_sum(problem: Problem, ground: Ground, k: int, starts: list[Places], work: Work, prove: bool) -> Outcome:
    """The solution may break a constraint, if no proof could be found that it must."""
    places = problem.candidates
    gaps = places is not None and places.distances is not None and places.distances.max() == np.inf
    if not starts and (problem.rules.max_distance < np.inf or gaps):
        reach = _reach(problem, ground, k, work, prove, min(problem.rules.max_distance, 1e300))
        refusal = _beyond_range(problem, ground, reach)
        if refusal:
            return refusal
        starts = [reach.facilities]
    outcome = _search(problem, ground, k, starts, work, prove)
    assert outcome.solution is not None
    if outcome.solution.broken and problem.rules.service_share:
        widest = _search(_coverage_alone(problem), ground, k, starts, work, prove)
        assert widest.solution is not None
        most = 1 - (widest.lower_bound or 0.0) / problem.sites.total_demand
        if 0 <= most < problem.rules.service_share - (SLACK - 1):
            return Outcome.infeasible(share_out_of_reach(problem, f"with {counted(k, 'facility', 'facilities')}", most))
        start = problem.restated(widest.solution.facilities)
        if widest.solution.covered_demand * SLACK >= problem.rules.service_share * problem.sites.total_demand:
            outcome = _search(problem, ground, k, [*starts, start], work, prove)
        else:
            outcome = replace(outcome, solution=score(problem, ground, start, work))
    assert outcome.solution is not None
    if outcome.lower_bound == np.inf and outcome.solution.broken:
        missed = "; ".join(outcome.solution.broken)
        return Outcome.infeasible(f"no choice of candidates keeps all constraints; in the best attempt, {missed}")
    return outcome


def _coverage_alone(problem: Problem) -> Problem:
    return replace(
        problem,
        objective=COVERAGE,
        rules=replace(problem.rules, capacity=np.inf, service_share=0.0, least_building=0.0),
        costs=replace(problem.costs, budget=np.inf),
        existing=problem.existing.unlimited(),
        candidates=None if problem.candidates is None else problem.candidates.unlimited(),
    )


def _search(problem: Problem, ground: Ground, k: int, starts: list[Places], work: Work, prove: bool) -> Outcome:
    starts = [problem.restated(facilities) for facilities in starts]
    if problem.candidates is not None:
        outcome = place_on_candidates(problem, ground, k, starts, work, prove)
        if prove and outcome.lower_bound is None and outcome.solution is not None:
            return replace(outcome, lower_bound=bound_candidates(problem, ground, outcome.solution.facilities, work))
        return outcome
    ideal, bound = unconstrained(problem, ground, k, work), None
    if problem.objective.is_power_sum and work.proving and (prove or is_cheap_to_bound(ground, k, work)):
        ideal, bound = bound_anywhere(problem, ground, ideal, work, prove)
    outcome = place_anywhere(problem, ground, ideal, starts, work)
    return outcome if bound is None else replace(outcome, lower_bound=bound)


def _with_or_without_loan(problem: Problem, ground: Ground, k: int, work: Work, prove: bool) -> Outcome:
    """A loan bends the cost of building at the budget, so each side of the bend is solved on its own."""
    costs, candidates = problem.costs, problem.candidates
    assert candidates is not None
    factor = costs.loan_factor
    borrowing = replace(
        problem,
        candidates=replace(candidates, plant_cost=candidates.plant_cost * factor),
        costs=replace(costs, budget=np.inf, plant_cost=costs.plant_cost * factor),
        rules=replace(problem.rules, least_building=costs.budget * factor),
    )
    cases = [(borrowing, costs.budget * (1 - factor))]
    if least_building(problem, k) <= costs.budget:
        cases.append((replace(problem, costs=replace(costs, loan_rate=None)), 0.0))
    best: Solution | None = None
    bounds = []
    for case, constant in cases:
        outcome = _least_sum(case, ground, k, [], work, prove)
        proven_empty = outcome.solution is None and str(outcome.reason).startswith("infeasible")
        bound = np.inf if proven_empty else outcome.lower_bound
        bounds.append(None if bound is None else bound + constant)
        if outcome.solution is not None:
            solution = score(problem, ground, problem.restated(outcome.solution.facilities), work)
            best = solution if solution.beats(best) else best
    if best is None:
        return outcome
    return Outcome(best, None if None in bounds else min(bound for bound in bounds if bound is not None))


def _least_longest(problem: Problem, ground: Ground, k: int, work: Work, prove: bool) -> Outcome:
    """The least range that keeps the rules, and within it the least average distance."""
    reach = _reach(problem, ground, k, work, prove, None)
    if reach.longest > problem.rules.max_distance * SLACK >= reach.bound:
        reach = replace(_reach(problem, ground, k, work, prove, problem.rules.max_distance), bound=reach.bound)
    refusal = _beyond_range(problem, ground, reach)
    if refusal:
        return refusal
    free, small = problem.candidates is None, len(ground.rows) <= EXACT_SITES
    best, bound = score(problem, ground, reach.facilities, work), reach.bound
    low, radius = reach.longest, reach.longest
    hasty = replace(work, effort=work.effort * (0.9 if small and not free else 0.3), proving=False, spent=0.0)
    limit = work.spent + work.effort * 5e9
    for _ in range(work.by_effort(4, 8, 14) if free or not small else 40):
        within = replace(problem, objective=DISTANCE, rules=replace(problem.rules, max_distance=max(radius, 1e-100)))
        outcome = _least_sum(within, ground, k, [best.facilities, reach.facilities], hasty, False)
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
    return Outcome(best, bound)


def _next_length(problem: Problem, ground: Ground, radius: float) -> float:
    """The least longest distance that is possible once `radius` has been ruled out."""
    if problem.candidates is None or len(ground.rows) > EXACT_SITES:
        return radius
    distance = network_of(problem, problem.existing + problem.candidates, ground.rows).distance
    return float(distance.min(where=distance > radius * SLACK, initial=np.inf))
