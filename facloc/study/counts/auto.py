"""`k: auto`: the fewest facilities that meet the constraints, or the cheapest count.

Cost may rise and fall any number of times as k grows. So every count is either tried, or shown by a
larger one to cost more than the best.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Problem, Rules
from facloc.model.proofs import Infeasibility, least_value
from facloc.model.solution import Status
from facloc.solvers.bounds.any_count import AnyCount
from facloc.solvers.bounds.infeasibility import largest_capacities
from facloc.study.counts.sweep import Sweep, least_fixed

# An integer model's bound stops this far short of its own answer.
PROOF_TOLERANCE = 1e-6


class CountSearch:
    """Counts are tried in batches of up to two, whatever the number of cores. `largest` is the limit on k."""

    def __init__(self, sweep: Sweep, largest: int, relaxed: Sweep | None = None) -> None:
        problem = sweep.prices
        self.sweep, self.least, self.largest = sweep, max(1, len(problem.places.forced)), largest
        self.relaxed = relaxed or _relaxed(sweep)
        # One count past the limit stands for all those beyond it.
        beyond = largest < problem.largest_network
        self.fixed = least_fixed(problem, largest + 1 + beyond)
        self.most = max(self.least, int(np.flatnonzero(self.fixed[: largest + 1] < np.inf).max(initial=0)))
        self.any_count = AnyCount()

    def around(self, *counts: int) -> list[int]:
        """Those of the counts that exist, solved."""
        valid = [k for k in counts if self.least <= k <= self.largest]
        self.sweep.attempt(*valid)
        return valid

    @cached_property
    def _unbudgeted(self) -> Sweep:
        """A sweep in which, past the first feasible count, every count is feasible."""
        problem = self.sweep.problem
        return Sweep.of(_without_budget(problem), self.sweep.solve) if problem.budget_limits_choice else self.sweep

    def fewest(self) -> int | None:
        first = self._first_to_keep_the_rules()
        for k in range(first or self.most + 1, self.most + 1):
            self.sweep.attempt(k)
            if self.sweep.network(k) is not None and self._affordable(k):
                return k
        self.sweep.attempt(*([] if self.sweep.outcomes else self._unbudgeted.outcomes))
        return None

    def _affordable(self, k: int) -> bool:
        network, prices = self.sweep.network(k), self.sweep.prices
        return network is not None and prices.costs.affordable(prices.restated(network.facilities).building)

    def first_to_supply(self, share: float) -> int:
        """The least count that can have capacity for this share of the demand."""
        problem = self.sweep.problem
        supply = np.cumsum(largest_capacities(problem, self.most))
        return min(max(self.least, int((supply < share * problem.sites.total_demand).sum()) + 1), self.most)

    def _first_to_keep_the_rules(self) -> int | None:
        """Gallop up from the count that has the capacity, then bisect."""
        sweep = self._unbudgeted

        def works(k: int) -> bool:
            sweep.attempt(k)
            return sweep.network(k) is not None

        low = high = self.first_to_supply(1 / SLACK)
        step = 1
        while not works(high):
            proof = sweep.outcomes[high].proof
            if high == self.most or (isinstance(proof, Infeasibility) and proof.holds_for_every_k):
                return None
            low, high, step = high + 1, min(high + step, self.most), 2 * step
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if works(middle) else (middle + 1, high)
        while high > self.least and works(high - 1):
            high -= 1
        return high

    def is_proven_fewest(self, fewest: int) -> bool:
        def infeasible(sweep: Sweep) -> list[int]:
            return [k for k, outcome in sweep.outcomes.items() if outcome.status is Status.INFEASIBLE]

        settled = max(infeasible(self._unbudgeted), default=self.least - 1)
        return set(range(settled + 1, fewest)) <= set(infeasible(self.sweep))

    def cheapest(self, any_count: AnyCount, with_neighbours: bool = True) -> int | None:
        self.any_count = any_count
        if any_count.solution is not None:
            self.around(len(any_count.solution.facilities))
        if self._best() is None and self.fewest() is None:
            return None
        while (best := self._best()) is not None:
            still_open = self._open_counts(self.sweep.total(best))
            if len(still_open):
                self._narrow(best, still_open)
            elif with_neighbours:
                self.around(best - 1, best + 1)
            if not len(still_open) and self._best() == best:
                break
        return best

    def is_proven_cheapest(self, best: int) -> bool:
        floors = self._floors(proven=True)
        for k in self.sweep.outcomes:
            floors[k] = max(floors[k], self.sweep.least_total(k))
        floors[best] = np.inf
        return bool(floors[self.least :].min() >= just_below(self.sweep.total(best)))

    def _best(self) -> int | None:
        totals = {k: self.sweep.total(k) for k in sorted(self.sweep.outcomes)}
        best = min(totals, key=totals.__getitem__, default=None)
        return None if best is None or totals[best] == math.inf else best

    def _floors(self, proven: bool) -> Floats:
        size, problem = len(self.fixed), self.sweep.problem
        floors = np.maximum(self.fixed + self.any_count.lanes, least_value(self.any_count.proof))
        floors = np.maximum(floors, self.relaxed.floors(size, proven))
        if problem.objective is DISTANCE and not problem.budget_limits_choice:
            floors = np.maximum(floors, self.sweep.floors(size, proven))
        outcomes = self._unbudgeted.outcomes
        works = min((k for k in outcomes if self._unbudgeted.network(k) is not None), default=size)
        for k, outcome in outcomes.items():
            if outcome.status is Status.INFEASIBLE or (k < works and not proven):
                floors[: k + 1] = np.inf
        return floors

    def _open_counts(self, cheapest: float) -> Ints:
        """The counts not tried that might cost less."""
        promising = self._floors(proven=False)[: self.most + 1] < just_below(cheapest)
        return np.setdiff1d(np.flatnonzero(promising), [*range(self.least), *self.sweep.outcomes])

    def _narrow(self, best: int, still_open: Ints) -> None:
        """Look for a better count beside the best. Failing that, try the largest, which rule out most."""
        tried = list(self.sweep.outcomes)
        if best == max(tried) < still_open[-1]:
            larger = still_open[still_open > best]
            reach = np.minimum([best // 2, best + 1], len(larger) - 1)
            return self.sweep.attempt(*larger[reach].tolist())
        below = still_open[(still_open < best) & (still_open > max((k for k in tried if k < best), default=0))]
        above = still_open[(still_open > best) & (still_open < min((k for k in tried if k > best), default=0))]
        if len(below) or len(above):
            return self.sweep.attempt(*(int(gap[len(gap) // 2]) for gap in (below, above) if len(gap)))
        smaller = still_open[still_open < best]
        batch = [int(still_open[-1]), int(smaller[-1] if len(smaller) else still_open[len(still_open) // 2 - 1])]
        unrelaxed = set(batch) - set(self.relaxed.outcomes)
        return self.relaxed.attempt(*unrelaxed) if unrelaxed else self.sweep.attempt(*batch)


def just_below(total: float) -> float:
    return total - PROOF_TOLERANCE * abs(total)


def _without_budget(problem: Problem) -> Problem:
    return problem.without_budget() if problem.budget_limits_choice else problem


def _relaxed(sweep: Sweep) -> Sweep:
    """The least total without constraints, which no count can beat and which is quick to find."""
    problem = sweep.problem
    if problem.objective is DISTANCE and not problem.constrained and not problem.budget_limits_choice:
        return sweep
    return Sweep.of(replace(_without_budget(problem).uncapacitated(), objective=DISTANCE, rules=Rules()), sweep.solve)
