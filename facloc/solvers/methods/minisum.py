"""The objectives that add up over sites, under any constraints."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facloc.model.objectives import ANY_ROUTE, COVERAGE
from facloc.model.problem import Places, Problem
from facloc.model.proofs import LowerBound, least_value
from facloc.model.solution import Outcome
from facloc.solvers.bounds.anywhere import bound_anywhere, bound_candidates, is_cheap_to_bound
from facloc.solvers.bounds.infeasibility import least_building, share_obstacle
from facloc.solvers.covering.p_centre import Reach, least_reach
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.methods.anywhere import best_with_starts, place_anywhere, unconstrained
from facloc.solvers.methods.candidates import place_on_candidates
from facloc.solvers.scoring import score


def reach_for(problem: Problem, ground: Ground, k: int, work: Work, prove: bool, goal: float | None) -> Reach:
    budget = 3e10 if prove else 2e10 if problem.on_matrix else 1.5e9
    return least_reach(problem, ground, k, work, budget * min(work.effort, 10), goal)


def beyond_range(problem: Problem, ground: Ground, reach: Reach, work: Work) -> Outcome | None:
    if reach.longest <= problem.rules.longest_allowed:
        return None
    return Outcome(score(problem, ground, reach.facilities, work), reach.rules_out(problem.rules))


def least_sum(problem: Problem, ground: Ground, k: int, starts: Sequence[Places], work: Work, prove: bool) -> Outcome:
    """The solution may break a constraint."""
    if _range_may_fail(problem) and not any(_in_range(problem, ground, start) for start in starts):
        reach = reach_for(problem, ground, k, work, prove, min(problem.rules.max_distance, ANY_ROUTE))
        refusal = beyond_range(problem, ground, reach, work)
        if refusal:
            return refusal
        starts = [*starts, reach.facilities]
    outcome = _search(problem, ground, k, starts, work, prove)
    assert outcome.solution is not None
    if outcome.solution.feasible or not problem.rules.service_share:
        return outcome
    widest = _search(_coverage_alone(problem), ground, k, starts, work, prove).checked()
    assert widest.solution is not None
    if obstacle := share_obstacle(problem, widest.proof):
        return Outcome(outcome.solution, obstacle)
    start = problem.restated(widest.solution.facilities)
    if problem.rules.share_is_met(widest.solution.covered_demand / problem.sites.total_demand):
        return _search(problem, ground, k, [*starts, start], work, prove)
    return outcome.checked([score(problem, ground, start, work)])


def _range_may_fail(problem: Problem) -> bool:
    distances = None if problem.candidates is None else problem.candidates.distances
    if distances is None:
        return problem.rules.max_distance < np.inf
    return problem.rules.max_distance < np.inf or distances.max() > problem.rules.longest_allowed


def _in_range(problem: Problem, ground: Ground, facilities: Places) -> bool:
    return bool(ground.nearest(problem, facilities)[1].max() <= problem.rules.longest_allowed)


def _coverage_alone(problem: Problem) -> Problem:
    free = problem.uncapacitated()
    rules = replace(free.rules, service_share=0.0, least_building=0.0)
    return replace(free, objective=COVERAGE, rules=rules, costs=replace(problem.costs, budget=np.inf))


def _search(problem: Problem, ground: Ground, k: int, starts: Sequence[Places], work: Work, prove: bool) -> Outcome:
    starts = [problem.restated(facilities) for facilities in starts]
    if problem.candidates is not None:
        outcome = place_on_candidates(problem, ground, k, starts, work, prove)
        if prove and outcome.proof is None and outcome.solution is not None:
            return replace(outcome, proof=bound_candidates(problem, ground, outcome.solution.facilities, work))
        return outcome
    ideal, bound = unconstrained(problem, ground, k, work), None
    if problem.plain and starts:
        ideal = best_with_starts(
            ground, ideal, [problem.points(start) for start in starts], len(problem.existing), work
        )
    if problem.objective.is_power_sum and work.proving and (prove or is_cheap_to_bound(ground, k, work)):
        ideal, bound = bound_anywhere(problem, ground, ideal, work, prove)
    outcome = place_anywhere(problem, ground, ideal, starts, work)
    return outcome if bound is None else replace(outcome, proof=bound)


def with_or_without_loan(
    problem: Problem, ground: Ground, k: int, starts: Sequence[Places], work: Work, prove: bool
) -> Outcome:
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
    solutions, proofs = [], []
    for case, constant in cases:
        outcome = least_sum(case, ground, k, starts, work, prove)
        proof = outcome.proof
        proofs.append(proof.rescaled(constant=constant) if isinstance(proof, LowerBound) else proof)
        if outcome.solution is not None:
            solutions.append(score(problem, ground, problem.restated(outcome.solution.facilities), work))
    return Outcome(proof=min(proofs, key=least_value)).checked(solutions)
