"""`k: auto`: the fewest facilities that meet the constraints, or the cheapest count."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Problem
from facloc.solvers.choose import EXACT_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.exact import solve_exactly
from facloc.solvers.ground import Ground
from facloc.solvers.network import network_of
from facloc.solvers.obstacles import largest_capacities, least_building, standing_obstacle
from facloc.study.result import Option


class CountSearch:
    """`solve` answers a batch of counts. Batches do not depend on the number of cores."""

    def __init__(self, problem: Problem, ground: Ground, most: int, solve: Callable[[Sequence[int]], list[Option]]):
        self.problem, self.ground, self.solve = problem, ground, solve
        self.least = max(1, len(problem.existing))
        # Past the budget every count fails, so the search must stay below it.
        affordable = (k for k in range(most, self.least, -1) if problem.costs.affordable(least_building(problem, k)))
        self.most = next(affordable, self.least)
        self.largest = most
        self.tried: dict[int, Option] = {}

    def _try(self, *counts: int) -> None:
        new = sorted({k for k in counts if self.least <= k <= self.largest} - set(self.tried))
        self.tried |= dict(zip(new, self.solve(new), strict=True))

    def _around(self, *counts: int) -> list[Option]:
        self._try(*counts)
        return [self.tried[k] for k in counts if k in self.tried]

    def _first_feasible(self) -> int | None:
        supply = np.cumsum(largest_capacities(self.problem, self.most))
        low = min(max(self.least, int((supply * SLACK < self.problem.sites.total_demand).sum()) + 1), self.most)
        high, step = low, 1
        while not self._around(high)[0].feasible:
            if high == self.most or standing_obstacle(self.problem, self.ground):
                return None
            low, high, step = high + 1, min(high + step, self.most), 2 * step
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self._around(middle)[0].feasible else (middle + 1, high)
        while high > self.least and self._around(high - 1)[0].feasible:
            high -= 1
        return high

    def fewest(self) -> list[Option]:
        """The fewest, after the count that falls short."""
        k = self._first_feasible()
        return [self.tried[max(self.tried)]] if k is None else self._around(k - 1, k)

    def cheapest(self, hint: int | None) -> list[Option]:
        """The cheapest, between its neighbours. Total cost is taken to fall and then rise, with small bumps."""
        if hint is not None and self._around(hint)[0].feasible:
            return self._settled(1)
        first = self._first_feasible()
        if first is None:
            return [self.tried[max(self.tried)]]
        while (best := self._best()) == max(self.tried) < self.most:
            self._try(min(self.most, best + max(1, best // 2)), min(self.most, 2 * best + 1))
        while True:
            best = self._best()
            below = max((k for k in self.tried if k < best), default=best)
            above = min((k for k in self.tried if k > best), default=best)
            if best - below <= 2 and above - best <= 2:
                return self._settled(2)
            self._try((below + best) // 2, (best + above + 1) // 2)

    def _best(self) -> int:
        totals = {k: option.total_cost if option.feasible else None for k, option in self.tried.items()}
        return min(sorted(totals), key=lambda k: math.inf if (total := totals[k]) is None else total)

    def _settled(self, reach: int) -> list[Option]:
        while True:
            best = self._best()
            self._try(*range(best - reach, best + reach + 1))
            if self._best() == best:
                return self._around(best - 1, best, best + 1)


def cheapest_count(problem: Problem, ground: Ground, work: Work) -> int | None:
    """The count that one integer model prefers, where there are few enough routes to ask it."""
    candidates, costs = problem.candidates, problem.costs
    if candidates is None or problem.objective is not DISTANCE or len(candidates) * len(problem.sites) > EXACT_ROUTES:
        return None
    places = problem.existing + candidates
    opening = problem.fixed_costs(places) / costs.transport_factor
    plan = solve_exactly(replace(network_of(problem, places, ground.rows), opening=opening), None, work, nodes=2000)
    return None if plan.shares is None or costs.loan(places.plant_cost[plan.opened].sum()) else len(plan.opened)
