"""One problem's answers by count, and what they show about the counts that were not tried."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from facloc.arrays import Floats
from facloc.model import cost_model
from facloc.model.objectives import DISTANCE
from facloc.model.places import Places
from facloc.model.problem import Problem, places_at
from facloc.model.proofs import least_value
from facloc.model.solution import Outcome, Solution, Status

Solve = Callable[[Problem, Sequence[int]], list[Outcome]]


@dataclass
class Sweep:
    """Each count is solved once. `prices` may differ from `problem` in costs that move no facility."""

    problem: Problem
    solve: Solve
    prices: Problem
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, solve: Solve) -> "Sweep":
        return cls(problem, solve, problem)

    def repriced(self, prices: Problem) -> "Sweep":
        return replace(self, prices=prices)

    def attempt(self, *counts: int) -> None:
        new = sorted(set(counts) - set(self.outcomes))
        if new:
            self.outcomes.update(zip(new, self.solve(self.problem, new), strict=True))

    def network(self, k: int) -> Solution | None:
        """The network found for k, if it keeps every rule but perhaps the budget."""
        solution = self.outcomes[k].solution
        return solution if solution is not None and solution.feasible_but_for_money else None

    def total(self, k: int, within_budget: bool = True) -> float:
        """The total cost found for k, or infinity."""
        solution, costs = self.network(k), self.prices.costs
        if solution is None or solution.unrouted_demand:
            return math.inf
        facilities = self.prices.restated(solution.facilities)
        if within_budget and not costs.affordable(facilities.building):
            return math.inf
        return cost_model.bill(self.prices, facilities, solution.traffic).total

    def least_total(self, k: int) -> float:
        """What every feasible network of this size is proven to cost at least."""
        outcome, problem = self.outcomes[k], self.problem
        least = least_value(outcome.proof)
        if math.isinf(least) or problem.minimises_total_cost:
            return least
        if problem.objective is not DISTANCE or self.total(k) == math.inf:
            return -math.inf
        assert outcome.solution is not None
        return self.total(k) - problem.costs.transport_factor * (outcome.solution.demand_distance - least)

    def floors(self, size: int, proven: bool) -> Floats:
        """For each count below `size`, a total that it cannot beat, judged from the larger counts tried.

        Facilities can be added to any network without breaking a rule or raising its transport cost, so
        no count costs less than a larger one less the price of the difference. Unless `proven`, the
        totals found stand in for the bounds.
        """
        floors, added = np.full(size, -np.inf), _most_added(self.prices, size)
        for k, outcome in self.outcomes.items():
            if outcome.status is Status.INFEASIBLE:
                floors[: k + 1] = np.inf
            elif self.network(k) is not None and (outcome.status is Status.FEASIBLE or not proven):
                total = self.least_total(k) if proven else self.total(k, within_budget=False)
                floors[: k + 1] = np.maximum(floors[: k + 1], total - (added[k] - added[: k + 1]))
        return floors


def least_fixed(problem: Problem, size: int) -> Floats:
    """For each count below `size`, the least that building and running can cost; infinite past the budget."""
    costs = problem.costs
    building = _least_sums(problem, lambda places: places.plant_cost, size)
    financed = np.array([costs.financed(outlay) if costs.affordable(outlay) else np.inf for outlay in building])
    apart = financed + _least_fixed_costs(problem, size, building_factor=0)
    return np.maximum(apart, _least_fixed_costs(problem, size, min(costs.loan_factor, 1)))


def _most_added(problem: Problem, size: int) -> Floats:
    """Running sums, whose difference between two counts is the most that going from one to the other need cost."""
    costs = problem.costs
    if problem.has_own_costs:
        return _least_fixed_costs(problem, size, max(costs.loan_factor, 1))
    financed = np.array([costs.financed(outlay) for outlay in _least_sums(problem, lambda p: p.plant_cost, size)])
    return financed + _least_fixed_costs(problem, size, building_factor=0)


def _least_fixed_costs(problem: Problem, size: int, building_factor: float) -> Floats:
    common = [cost_model.common_cost(problem, k) for k in range(size)]
    return _least_sums(problem, lambda places: cost_model.fixed_costs(problem, places, building_factor), size) + common


def _least_sums(problem: Problem, figure: Callable[[Places], Floats], size: int) -> Floats:
    """For each count below `size`, the least sum of a figure over that many facilities."""
    forced = problem.places.forced
    anywhere = places_at(np.zeros((2, size * problem.anywhere)), problem.costs, problem.rules)
    offered = np.sort(np.append(figure(problem.places.optional), figure(anywhere)))[:size]
    return np.append(np.zeros(len(forced) + 1), np.cumsum(offered))[:size] + figure(forced).sum()
