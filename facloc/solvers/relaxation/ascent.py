"""Prices that make the bound high.

The duty to serve each site, the service share, the budget and any limits on counts are priced, which
leaves a knapsack for each place (Klincewicz and Luss, 1986). Prices climb by Nesterov's steps, with
the choice of places softened by a temperature that falls. That choice also shows where facilities belong.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from facloc.arrays import Floats, Ints, Mask, smallest
from facloc.model.objectives import SLACK
from facloc.records import record
from facloc.solvers.cost_matrix import ROUNDING, CostMatrix
from facloc.solvers.effort import Step, Work
from facloc.solvers.relaxation import knapsacks
from facloc.solvers.relaxation.gains import FILLING, SCANNING, SPLIT, far_routes, filled
from facloc.solvers.relaxation.knapsacks import Market, Routes, Search

_FIRST_PRICE = 0.9  # Of the cost of a site's route to its share of the places.
_FIRST_SOFTNESS, _LAST_SOFTNESS = 0.3, 0.001
_STEP_FLOOR = 0.1  # Steps go by each price plus this share of the mean.
_STEPS_PER_ROUND, _RATE, _MOMENTUM, _BRAKE = 15, 0.3, 0.95, 0.7
_TRUST, _TRUST_PER_SOFTNESS = 0.05, 4  # How far a price may rise in one round.
# A share that is missed by a hair has a faint slope, so its price gathers pace while it keeps its direction.
_FASTER, _SLOWER, _FASTEST = 1.15, 0.5, 300
_USAGE_MEMORY, _IN_USE = 0.97, 0.03
_LEAST_SIZE = 0.1  # Of the sum of the prices, where the bound itself is still near zero.
_CONTENDING, _FILLED_WITHIN = 12, 2  # In temperatures below the last place chosen.
_CONTENDERS_PER_FACILITY, _DISTRICTS_PER_FACILITY, _CONTENDING_ROUTES = 6, 10, 10_000
_STEP_TOLERANCE, _STEP_NODES = 0.3, 300  # In temperatures.
_LAST_TOLERANCE, _LAST_NODES = 1e-5, 5000  # In a facility's share of the cost.
_STEPPING = Step(60_000, 150)


class Cooling(NamedTuple):
    """Softness is the temperature as a share of what one facility costs."""

    first_softness: float
    last_softness: float
    rounds: int


class CountLimit(NamedTuple):
    """`sign` times the number of facilities in the region is at most `limit`."""

    region: Mask  # Over the zones.
    sign: int
    limit: float


@record
class Dual:
    """`prices` has one entry for each site, then the values of all uncovered demand, the budget and each count."""

    prices: Floats
    usage: Floats
    bound: float = -np.inf
    counts: tuple[CountLimit, ...] = ()

    def limited(self, count: CountLimit) -> Self:
        return replace(self, prices=np.append(self.prices, 0), counts=(*self.counts, count))


class Relaxation:
    """The places from `listed` on may each be opened any number of times."""

    def __init__(self, matrix: CostMatrix, k: int, work: Work, listed: int | None = None) -> None:
        self.k, self.work, self.listed = k, work, len(matrix) if listed is None else listed
        self.demand, self.total = np.array(matrix.demand), float(matrix.demand.sum())
        self.money = float(matrix.building.max()) * k or 1.0
        self._rents: Floats = np.zeros(0)
        self._service_pace = 1.0
        self.use(matrix)
        self._districts = self.owners(work.rng.permutation(self.zones)[: _DISTRICTS_PER_FACILITY * k])

    def use(self, matrix: CostMatrix) -> None:
        """Go on with a matrix that has the same places and more."""
        self.matrix, self.is_far, self.homes = matrix, far_routes(matrix), matrix.distance.argmin(axis=1)
        self.capacity = np.minimum(matrix.capacity * SLACK, 2 * self.total)
        self._rents = np.append(self._rents, np.zeros(len(matrix) - len(self._rents)))

    @property
    def zones(self) -> Ints:
        """Each place's zone. Regions are made of zones, and here each place is one."""
        return np.arange(len(self.matrix))

    def apart(self, zones: Ints) -> Floats:
        """From these zones to all. A matrix has no distances between places, so each stands at its nearest site."""
        distance = np.minimum(self.matrix.distance[np.ix_(zones, self.homes)], np.finfo(np.float32).max)
        distance[np.arange(len(zones)), zones] = 0
        return distance

    def owners(self, anchors: Ints) -> Ints:
        """For each zone, the position of the nearest of these."""
        apart = self.apart(anchors)
        self.work.count(FILLING, apart.size)
        return apart.argmin(axis=0)

    def root(self) -> Dual:
        return self.ascend(self.start(), Cooling(_FIRST_SOFTNESS, _LAST_SOFTNESS, self.work.effort.relaxation_rounds))

    def start(self) -> Dual:
        matrix = self.matrix
        rank = min(len(matrix) // self.k, len(matrix) - 1)
        costs = np.partition(matrix.ordinary_unit_cost, rank, axis=0)[rank] * self.demand
        return Dual(np.append(_FIRST_PRICE * costs, [0.0, 0.0]), np.zeros(len(matrix)))

    def ascend(self, start: Dual, cooling: Cooling, target: float = np.inf, whole: bool = False) -> Dual:
        """The last prices, with the best bound seen. Unless `whole`, only the last bound keeps sites whole."""
        held = replace(start, bound=-np.inf)
        uses, usage = self.uses(start), np.zeros(len(self.matrix))
        velocity = np.zeros(len(start.prices))
        for turn, softness in enumerate(np.geomspace(*cooling[:2], cooling.rounds + 1)):
            share, is_last = self.share(held if turn else start), turn == cooling.rounds
            search = self.search(_STEP_TOLERANCE * softness * share, _STEP_NODES) if whole else SPLIT
            worth = self.worth(held.prices, uses, softness * share, self.last_search(share) if is_last else search)
            held = replace(held, bound=max(held.bound, self.bound(held, worth)))
            if is_last or held.bound >= min(target, self.matrix.ceiling):
                break
            close = self._contenders(self._edges(worth, softness * share), usage)
            prices, opened = self._climb(held, close, uses[:, close], velocity, softness, search)
            held, usage = replace(held, prices=prices), usage * _USAGE_MEMORY**_STEPS_PER_ROUND
            usage[close] += opened
        return replace(held, usage=usage * self.k / (usage.sum() or 1.0))

    def share(self, dual: Dual) -> float:
        """About what one facility costs with its sites."""
        size = max(dual.bound, _LEAST_SIZE * float(self.market(dual.prices).prices.sum()))
        return size / self.k or float(self.matrix.opening.mean()) or self.total / self.k

    def search(self, tolerance: float, nodes: int) -> Search:
        return SPLIT if self.matrix.rules.split else Search(tolerance, nodes)

    def last_search(self, share: float) -> Search:
        return self.search(_LAST_TOLERANCE * share, _LAST_NODES)

    def market(self, prices: Floats) -> Market:
        count = len(self.demand)
        return Market(prices[:count], float(prices[count]) / self.total, self.demand)

    def uses(self, dual: Dual) -> Floats:
        """How much of the budget and of each count every place uses."""
        building = self.matrix.building * (self.matrix.budgeted / self.money)
        return np.array([building, *(count.sign * count.region[self.zones] for count in dual.counts)])

    def opening(self, prices: Floats, uses: Floats) -> Floats:
        return self.matrix.opening + prices[len(self.demand) + 1 :] @ uses

    def gain_limits(self, market: Market) -> Floats:
        self.work.count(SCANNING, self.matrix.cost.size)
        return knapsacks.gain_limits(self.matrix.cost, self.is_far, market, self.capacity, self._rents)

    def gains(self, places: Ints, market: Market, search: Search) -> tuple[Floats, Floats]:
        """The gains of some places, and their rents."""
        return filled(self.matrix.cost, self.is_far, places, self.capacity[places], market, search, self.work)

    def worth(self, prices: Floats, uses: Floats, temperature: float, search: Search) -> Floats:
        """At most what each place gains beyond its opening. It is exact for those that come close to being chosen."""
        market, opening = self.market(prices), self.opening(prices, uses)
        worth, is_exact = self.gain_limits(market) - opening, np.full(len(opening), not self.matrix.capacitated)
        while True:
            edges = self._edges(worth, temperature)
            doubtful = np.flatnonzero((edges >= -_FILLED_WITHIN * (search is SPLIT)) & ~is_exact)
            if not len(doubtful):
                return worth
            doubtful = doubtful[smallest(-edges[doubtful], self.k + len(doubtful) // 2)]
            gains, self._rents[doubtful] = self.gains(doubtful, market, search)
            worth[doubtful], is_exact[doubtful] = gains - opening[doubtful], True

    def bound(self, dual: Dual, worth: Floats) -> float:
        paid = self.market(dual.prices).prices.sum() - dual.prices[len(self.demand) :] @ self._limits(dual)
        return float(paid - worth[self._chosen(worth)].sum() - ROUNDING * (self.k + 1) * dual.prices.sum())

    def _limits(self, dual: Dual) -> Floats:
        matrix = self.matrix
        budget = matrix.budget * SLACK / self.money if matrix.budgeted else 0.0
        service = matrix.uncovered_limit / self.total if matrix.serviced else 0.0
        return np.array([service, budget, *(count.limit for count in dual.counts)])

    def _chosen(self, worth: Floats) -> Ints:
        best = smallest(np.where(self.matrix.forced, -np.inf, -worth), self.k)
        once = best[: int(np.argmax(np.append(best, self.listed) >= self.listed))]
        return np.append(once, np.repeat(best[len(once) : len(once) + 1], self.k - len(once)))

    def _edges(self, worth: Floats, temperature: float) -> Floats:
        """How far each place is above the last one chosen."""
        return np.where(self.matrix.forced, np.inf, (worth - worth[self._chosen(worth)[-1]]) / temperature)

    def _contenders(self, edges: Floats, usage: Floats) -> Ints:
        """The places that a round of steps sees. Each district keeps its best, or prices there would rise unopposed."""
        ranks = np.where(usage > _IN_USE, np.maximum(edges, 0), edges)
        most = self.k * max(_CONTENDERS_PER_FACILITY, _CONTENDING_ROUTES // len(self.demand))
        close = smallest(-ranks, int(np.clip((ranks >= -_CONTENDING).sum(), 2 * self.k, most)))
        order = np.argsort(-edges, kind="stable")
        return np.union1d(close, order[np.unique(self._districts[self.zones[order]], return_index=True)[1]])

    def _climb(
        self, dual: Dual, close: Ints, uses: Floats, velocity: Floats, softness: float, search: Search
    ) -> tuple[Floats, Floats]:
        """One round of steps, and the usage of the `close` places in it. It updates `velocity`."""
        count, prices, share, limits = len(self.demand), dual.prices, self.share(dual), self._limits(dual)
        scale = prices[:count] + _STEP_FLOOR * (prices[:count].mean() or share)
        trust, temperature = min(_TRUST + _TRUST_PER_SOFTNESS * softness, 1), softness * share
        spans = np.append([self.k, self.k], np.ones(len(dual.counts)))
        caps = prices + trust * np.append(scale, prices[count:] + share * spans)
        caps[count + 1] = min(caps[count + 1], self.matrix.overspending * self.money)
        rates = _RATE * temperature * np.append(scale * self.k / scale.sum(), spans)
        routes = self._routes(close, self.market(prices)._replace(prices=caps[:count]), 1 - trust)
        opening = np.where(self.matrix.forced[close], -np.inf, self.matrix.opening[close])
        shares, usage, is_repeatable = np.empty(len(routes.sites)), np.zeros(len(close)), close >= self.listed
        for _ in range(_STEPS_PER_ROUND):
            ahead = np.clip(prices + _MOMENTUM * velocity, 0, caps)
            gains, _, effort = knapsacks.fill(routes, self.market(ahead), search, shares)
            self.work.count(FILLING, effort)
            self.work.count(_STEPPING, len(close))
            edges = (gains - opening - ahead[count + 1 :] @ uses) / temperature
            opened = knapsacks.soft_choice(edges, is_repeatable, self.k, edges[smallest(-edges, self.k)[-1]])
            taken, far = knapsacks.served(routes, shares, opened, count)
            excess = np.append(far / self.total, uses @ opened) - limits
            pace = self._service_pace * (_FASTER if excess[0] * velocity[count] > 0 else _SLOWER)
            self._service_pace = min(max(pace, 1), _FASTEST)
            slopes = np.concatenate([1 - taken, excess[:1] * self._service_pace, excess[1:]])
            velocity[slopes * velocity < 0] *= _BRAKE
            moved = np.clip(prices + _MOMENTUM * velocity + rates * slopes, 0, caps)
            prices, velocity[:], usage = moved, moved - prices, _USAGE_MEMORY * usage + (1 - _USAGE_MEMORY) * opened
        return prices, usage

    def _routes(self, places: Ints, dearest: Market, kept_share: float) -> Routes:
        """The routes that could gain if rents and the price of service fell to this share."""
        self.work.count(SCANNING, len(places) * len(self.demand))
        market = dearest._replace(service_price=dearest.service_price * kept_share)
        rents = self._rents[places] * kept_share
        return knapsacks.gainful_routes(self.matrix.cost, self.is_far, market, self.capacity[places], rents, places)
