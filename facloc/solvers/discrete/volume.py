"""The Lagrangian bound with capacities, the service share and the budget, by the volume algorithm.

The duty to serve each site, the share and the budget are priced, which leaves a knapsack for each
place (Klincewicz and Luss, 1986). Steps follow a running average of the relaxed solutions (Barahona
and Anbil, 2000), which also shows where facilities belong. Importing this module starts numba.
"""

from typing import NamedTuple

import numpy as np

from facloc.arrays import TINY, Floats, Ints, smallest
from facloc.model.objectives import SLACK
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.discrete.knapsacks import gains, routes_below, served
from facloc.solvers.discrete.lagrangian import ROUNDING
from facloc.solvers.effort import Step, Work

_FIRST_PRICE = 0.9  # Of the cost of a site's route to its share of the places.
_STEP_FLOOR, _TRUST = 0.1, 0.2  # Steps go by each price plus a share of the mean; prices may rise by so much of that.
_STEPS_PER_ROUND, _ROUNDS_PER_LISTING, _MOST_CAPPED = 15, 4, 0.01
_CONTENDERS_PER_PLACE, _CONTENDING_ROUTES, _LEAST_USAGE = 4, 60_000, 0.003
_AVERAGING = (0.1, 0.04, 0.02)  # In each third of the run.
_FIRST_STEP, _LONGEST_STEP, _LENGTHEN, _SHORTEN, _PATIENCE = 0.005, 0.1, 1.15, 0.66, 8
_LEAST_SIZE = 0.1  # Of the sum of the prices, where the bound itself is still near zero.
_USAGE_BONUS = (0.25, 0.75)  # Of an average gain.
_LISTING, _PRICING, _SAMPLING = Step(100_000, 2), Step(60_000, 12), Step(0, 50_000)


class _Relaxed(NamedTuple):
    bound: float
    chosen: Ints
    rents: Floats
    reduced_costs: Floats


class Volume:
    """`prices` has one entry for each site, then the value of all uncovered demand, then that of the whole budget."""

    def __init__(self, matrix: CostMatrix, k: int, work: Work) -> None:
        self.matrix, self.k, self.work = matrix, k, work
        self.demand, self.total = np.array(matrix.demand), float(matrix.demand.sum())
        self.capacity = np.minimum(matrix.capacity * SLACK, 2 * self.total)
        self.is_far = matrix.uncovered if matrix.serviced else np.zeros((0, 0), bool)
        self.money = float(matrix.building.max()) * k or 1.0
        rank = min(len(matrix) // k, len(matrix) - 1)
        start = np.partition(matrix.ordinary_unit_cost, rank, axis=0)[rank] * self.demand
        self.prices = np.append(_FIRST_PRICE * start, [0.0, 0.0])
        self.best_prices, self.bound, self.usage = self.prices, -np.inf, np.zeros(len(matrix))
        self._caps = self.prices

    def ascend(self, rounds: int, target: float = np.inf) -> float:
        """The best bound so far. It stops on reaching `target`."""
        step, misses, average = _FIRST_STEP, 0, None
        for turn in range(rounds):
            scale = self._scale()
            if turn % _ROUNDS_PER_LISTING == 0 or (self.prices >= self._caps)[:-2].mean() > _MOST_CAPPED:
                self._list_routes(self.prices + _TRUST * scale)
            held = self._certified()
            if self.bound >= min(target, self.matrix.ceiling):
                break
            contenders, value = self._contenders(held.reduced_costs), held.bound
            average = self._slopes(self.prices, held) if average is None else average
            weight = _AVERAGING[len(_AVERAGING) * turn // rounds]
            for _ in range(_STEPS_PER_ROUND):
                direction = np.where((self.prices > 0) | (average > 0), average, 0)
                length = step * max(value, _LEAST_SIZE * self.prices.sum()) / max((direction * direction) @ scale, TINY)
                trial = np.clip(self.prices + length * scale * direction, 0, self._caps)
                relaxed = self._relax(trial, contenders)
                slopes = self._slopes(trial, relaxed)
                average += weight * (slopes - average)
                self.usage *= 1 - weight
                self.usage[relaxed.chosen] += weight
                if relaxed.bound > value:
                    step = min(step * _LENGTHEN, _LONGEST_STEP) if (slopes * scale) @ direction >= 0 else step
                    self.prices, value, misses = trial, relaxed.bound, 0
                elif (misses := misses + 1) >= _PATIENCE:
                    step, misses = step * _SHORTEN, 0
        self._certified()
        return self.bound

    def rounded(self) -> Ints:
        """k places, each the most gainful once those before it have taken their sites. Each call varies the choice."""
        matrix, prices, routes = self.matrix, self.prices.copy(), self._routes
        size = abs(self.best_prices[:-2].sum() - self.bound) / self.k
        bonus = self.usage * size * self.work.rng.uniform(*_USAGE_BONUS, len(matrix)) - self._opening(prices)
        bonus[matrix.forced] = np.inf
        worth, chosen = self._gains(np.arange(len(matrix)), prices)[0] + bonus, list[int]()
        while len(chosen) < self.k:
            place = int(worth.argmax())
            (gain,), (rent,) = self._gains(np.array([place]), prices)
            if gain + bonus[place] < worth[place]:
                worth[place] = gain + bonus[place]
                continue
            chosen.append(place)
            worth[place], own = -np.inf, slice(*routes.starts[place : place + 2])
            sites, paid = routes.sites[own], routes.costs[own] + prices[-2] / self.total * routes.uncovered[own]
            prices[sites] = np.minimum(prices[sites], paid + rent * self.demand[sites])
        return np.array(chosen)

    def sampled(self) -> Ints:
        """k places drawn by their usage, so that each neighbourhood gets about as many as the relaxation gives it.

        This is the local pivotal method (Grafström, Lundström and Schelin, 2012): two neighbours pool
        their chances, and one of them takes as much as it can hold.
        """
        matrix, rng = self.matrix, self.work.rng
        usage = np.where(matrix.forced, 0, self.usage)
        count = self.k - int(matrix.forced.sum())
        places = smallest(matrix.forced - usage, max(count, int((usage > _LEAST_USAGE).sum())))
        chances = np.minimum(usage[places] * count / (usage[places].sum() or 1.0), 1)
        apart = matrix.distance[np.ix_(places, matrix.distance[places].argmin(axis=1))].clip(max=np.finfo(float).max)
        np.fill_diagonal(apart, np.inf)
        undecided = list(np.flatnonzero(chances < 1))
        self.work.count(_SAMPLING, len(undecided))
        while len(undecided) > 1:
            first = undecided[rng.integers(len(undecided))]
            second = undecided[int(apart[undecided, first].argmin())]
            pooled = chances[first] + chances[second]
            more = min(pooled, 1)
            is_first = rng.random() * (2 * more - pooled) < chances[first] - (pooled - more)
            winner, loser = (first, second) if is_first else (second, first)
            chances[winner], chances[loser] = more, pooled - more
            undecided.remove(winner if more == 1 else loser)
        return np.append(np.flatnonzero(matrix.forced), places[smallest(-chances, count)])

    def _scale(self) -> Floats:
        matrix, sites = self.matrix, self.prices[:-2]
        mean = float(sites.mean()) or float(matrix.opening.mean()) * self.k / len(sites) or self.total / len(sites)
        others = (self.prices[-2:] + mean * len(sites)) * [matrix.serviced, matrix.budgeted]
        return np.append(sites + _STEP_FLOOR * mean, others)

    def _list_routes(self, caps: Floats) -> None:
        self.work.count(_LISTING, self.matrix.cost.size)
        self._caps = np.append(caps[:-2], [np.inf, self.matrix.overspending * self.money])
        self._routes = routes_below(self.matrix.cost, self.is_far, self.demand, self._caps[:-2])

    def _certified(self) -> _Relaxed:
        """Only a relaxation over every place is a bound."""
        relaxed = self._relax(self.prices, np.arange(len(self.matrix)))
        if relaxed.bound > self.bound:
            self.bound, self.best_prices = relaxed.bound, self.prices
        return relaxed

    def _contenders(self, reduced_costs: Floats) -> Ints:
        order = np.argsort(reduced_costs, kind="stable")
        affordable = int(np.searchsorted(np.cumsum(np.diff(self._routes.starts)[order]), _CONTENDING_ROUTES))
        in_use = np.flatnonzero((self.usage > _LEAST_USAGE) | self.matrix.forced)
        return np.union1d(order[: max(_CONTENDERS_PER_PLACE * self.k, affordable)], in_use)

    def _gains(self, places: Ints, prices: Floats) -> tuple[Floats, Floats]:
        starts = self._routes.starts
        self.work.count(_PRICING, int((starts[places + 1] - starts[places]).sum()))
        return gains(self._routes, places, prices[:-2], prices[-2] / self.total, self.demand, self.capacity)

    def _opening(self, prices: Floats) -> Floats:
        return self.matrix.opening + prices[-1] / self.money * self.matrix.building

    def _relax(self, prices: Floats, places: Ints) -> _Relaxed:
        matrix, (gained, rents) = self.matrix, self._gains(places, prices)
        reduced = self._opening(prices)[places] - gained
        best = smallest(np.where(matrix.forced[places], -np.inf, reduced), self.k)
        granted = float(prices[-2:] @ self._limits())
        bound = prices[:-2].sum() + reduced[best].sum() - granted - ROUNDING * (self.k + 1) * prices.sum()
        return _Relaxed(float(bound), places[best], rents[best], reduced)

    def _limits(self) -> Floats:
        matrix = self.matrix
        budget = matrix.budget * SLACK / self.money if matrix.budgeted else 0.0
        return np.array([matrix.uncovered_limit / self.total if matrix.serviced else 0.0, budget])

    def _slopes(self, prices: Floats, relaxed: _Relaxed) -> Floats:
        matrix, service_price = self.matrix, prices[-2] / self.total
        taken, far = served(
            self._routes, relaxed.chosen, relaxed.rents, prices[:-2], service_price, self.demand, self.capacity
        )
        used = np.array([far / self.total, matrix.budgeted * matrix.building[relaxed.chosen].sum() / self.money])
        return np.append(1 - taken, used - self._limits())
