"""What networks of every size must cost."""

from dataclasses import replace

import numpy as np

from facloc.model import cost_model
from facloc.model.objectives import DISTANCE
from facloc.model.problem import Problem, Rules
from facloc.model.proofs import LowerBound
from facloc.model.solution import Solution
from facloc.records import record
from facloc.solvers.bounds.anywhere import MOST_PAIRS
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.selection import EXACT_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import at_cheapest, evaluate
from facloc.solvers.milp import solve_exactly

_NODES = 2000


@record
class AnyCount:
    """A bound on the total cost, and the network that looks cheapest."""

    proof: LowerBound | None = None
    solution: Solution | None = None
    lanes: float = 0.0  # The least that transport, inbound and handling can cost.


def bound_any_count(problem: Problem, work: Work) -> AnyCount:
    """From one integer model where that beats solving count by count, else from the least that lanes can cost."""
    costs, routes = problem.costs, len(problem.places.optional) * len(problem.sites)
    if problem.anywhere or routes > MOST_PAIRS:
        return AnyCount(lanes=_least_lanes_anywhere(problem))
    is_hard = problem.has_own_costs or problem.constrained
    if not (is_hard and problem.objective is DISTANCE and routes <= EXACT_ROUTES):
        return AnyCount(lanes=_least_lanes_with_all_open(problem, work))
    # A cheap loan makes building cost less than its price, but never less than if all of it were borrowed.
    fixed = cost_model.fixed_costs(problem, problem.places, min(costs.loan_factor, 1))
    matrix = replace(cost_matrix_of(problem, problem.places), opening=fixed / costs.transport_factor)
    answer = solve_exactly(matrix, None, work, _NODES)
    left_out = cost_model.common_cost(problem, max(1, len(problem.places.forced))) + cost_model.least_handling(problem)
    proof = LowerBound(answer.bound * costs.transport_factor + left_out) if abs(answer.bound) < np.inf else None
    return AnyCount(proof, None if answer.shares is None else evaluate(problem, problem.places[answer.opened], work))


def _least_lanes_with_all_open(problem: Problem, work: Work) -> float:
    free = replace(problem, objective=DISTANCE, rules=Rules())
    bill = cost_model.bill(free, free.places, at_cheapest(free, free.places, work).traffic)
    return bill.transport + bill.inbound + bill.handling


def _least_lanes_anywhere(problem: Problem) -> float:
    """No way from a source through a facility is shorter than the straight one, or cheaper than its cheaper leg."""
    sites, costs, sources, geometry = problem.sites, problem.costs, problem.sources, problem.geometry
    rates, floors = (
        (costs.transport_rate or 0.0, 0.0) if sites.tariff is None else cost_model.site_rates(costs, sites.tariff)
    )
    least = np.broadcast_to(floors, len(sites))
    if sources is not None and not problem.on_matrix:
        shares = np.ones(len(sources.rates)) if sources.shares is None else sources.shares
        direct = geometry.distances(geometry.embed(sources.coordinates), problem.site_points.points)
        least = np.maximum(least, sources.cost_at(shares[:, None] * np.minimum(sources.rates[:, None], rates) * direct))
    return costs.annuity * costs.trips_per_year * float(least @ sites.demand) + cost_model.least_handling(problem)
