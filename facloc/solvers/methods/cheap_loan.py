"""A loan below the discount rate, where the total cost is minimised.

Building then costs the lesser of two linear prices: all of it in cash, or all of it borrowed and the
discount on the budget paid back. So the best network is the best under one of the two.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, least_value
from facloc.model.solution import Outcome
from facloc.solvers.bounds.infeasibility import least_building
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import rescored
from facloc.solvers.methods import Method


def borrowing_pays(problem: Problem) -> bool:
    is_cheap = problem.costs.loan_factor < 1 and problem.costs.budget < math.inf
    return is_cheap and problem.minimises_total_cost and not problem.anywhere


def cash_or_credit(method: Method, problem: Problem, k: int, starts: Sequence[Places], work: Work) -> Outcome:
    cash, factor = problem.without_budget(), problem.costs.loan_factor
    credit = replace(
        cash,
        places=replace(cash.places, plant_cost=cash.places.plant_cost * factor),
        costs=replace(cash.costs, plant_cost=cash.costs.plant_cost * factor),
    )
    cases = [(credit, problem.costs.budget * (1 - factor))]
    if least_building(problem, k) <= problem.costs.budget:
        cases.append((cash, 0.0))
    solutions, proofs = [], []
    for case, constant in cases:
        outcome = method(case, k, starts, work)
        proof = outcome.proof
        proofs.append(proof.rescaled(constant=constant) if isinstance(proof, LowerBound) else proof)
        if outcome.solution is not None:
            solutions.append(rescored(problem, outcome.solution))
    return Outcome(proof=min(proofs, key=least_value)).checked(solutions)
