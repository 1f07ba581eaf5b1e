"""The objectives that add up over sites, under any constraints."""

from dataclasses import replace

import numpy as np

from facloc.errors import counted
from facloc.model.objectives import COVERAGE, SLACK
from facloc.model.problem import Places, Problem
from facloc.model.solution import Outcome, Solution
from facloc.solvers.anywhere import place_anywhere, unconstrained
from facloc.solvers.bound import bound_anywhere, bound_candidates, is_cheap_to_bound
from facloc.solvers.candidates import place_on_candidates
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.obstacles import least_building, share_out_of_reach
from facloc.solvers.reach import Reach, least_reach
from facloc.solvers.score import out_of_range, score


def reach_for(problem: Problem, ground: Ground, k: int, work: Work, prove: bool, goal: float | None) -> Reach:
    budget = 3e10 if prove else 2e10 if problem.on_matrix else 1.5e9
    return least_reach(problem, ground, k, work, budget * min(work.effort, 10), goal)


def beyond_range(problem: Problem, ground: Ground, reach: Reach) -> Outcome | None:
    limit = min(problem.rules.max_distance * SLACK, 1e300)
    if reach.longest <= limit:
        return None
    distance = ground.nearest(problem, reach.facilities)[1]
    missed = "in the best attempt, " + out_of_range(problem, np.arange(len(distance)), distance, "facility")
    if reach.bound > limit or reach.ruled_out >= min(problem.rules.max_distance, 1e300):
        count = counted(len(reach.facilities), "facility", "facilities")
        return Outcome.infeasible(f"{count} cannot reach every site; {missed}")
    return Outcome.none_found(missed)


def least_sum(problem: Problem, ground: Ground, k: int, starts: list[Places], work: Work, prove: bool) -> Outcome:
    """The solution may break a constraint, if no proof could be found that it must."""
    places = problem.candidates
    gaps = places is not None and places.distances is not None and places.distances.max() == np.inf
    if not starts and (problem.rules.max_distance < np.inf or gaps):
        reach = reach_for(problem, ground, k, work, prove, min(problem.rules.max_distance, 1e300))
        refusal = beyond_range(problem, ground, reach)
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


def with_or_without_loan(problem: Problem, ground: Ground, k: int, work: Work, prove: bool) -> Outcome:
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
        outcome = least_sum(case, ground, k, [], work, prove)
        proven_empty = outcome.solution is None and str(outcome.reason).startswith("infeasible")
        bound = np.inf if proven_empty else outcome.lower_bound
        bounds.append(None if bound is None else bound + constant)
        if outcome.solution is not None:
            solution = score(problem, ground, problem.restated(outcome.solution.facilities), work)
            best = solution if solution.beats(best) else best
    if best is None:
        return outcome
    return Outcome(best, None if None in bounds else min(bound for bound in bounds if bound is not None))
