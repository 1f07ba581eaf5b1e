"""Choosing among candidates by swaps: close one place, open another."""

from collections.abc import Iterator

import numpy as np

from facloc.arrays import BLOCK, Floats, Ints, blocks, smallest, two_least
from facloc.solvers.assignment.duals import Appraisal, appraise, priced
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work


class SwapTable:
    """The total of a (sites, places) cost matrix after every possible swap (after Whitaker, 1983).

    Sums are kept for each open place's sites, and redone only where those sites' two best costs change.
    """

    def __init__(self, costs: Floats, k: int, work: Work) -> None:
        self.costs, self.work = costs, work
        self.if_kept, self.if_closed = np.zeros((2, k, costs.shape[1]))
        unknown = np.full(len(costs), -1.0)
        self.seen: tuple[Ints, Floats, Floats] = np.zeros(len(costs), np.intp), unknown, unknown

    def totals(self, open_costs: Floats) -> Floats:
        """The total if each open place (row) gave way to each place (column)."""
        slot, first, second = now = two_least(open_costs)
        changed = (slot != self.seen[0]) | (first != self.seen[1]) | (second != self.seen[2])
        stale = np.zeros(len(open_costs), bool)
        stale[slot[changed]] = stale[self.seen[0][changed]] = True
        self.seen = now
        slots, sites = np.flatnonzero(stale), np.flatnonzero(stale[slot])
        self.if_kept[slots] = self.if_closed[slots] = 0
        sites = sites[np.argsort(slot[sites], kind="stable")]
        width = self.costs.shape[1]
        self.work.add(80_000 + 2 * len(sites) * width + 4 * (self.if_kept.size + open_costs.size))
        for part in blocks(len(sites), width, BLOCK // 2):
            rows = sites[part]
            present = np.unique(slot[rows])
            members = (slot[rows] == present[:, None]).astype(float)
            costs = self.costs[rows]
            self.if_closed[present] += members @ np.minimum(costs, second[rows, None], out=costs)
            self.if_kept[present] += members @ np.minimum(costs, first[rows, None], out=costs)
        return self.if_kept.sum(axis=0) - self.if_kept + self.if_closed


class SwapSearch:
    """Local search over sets of k places, each an array of indices that starts with the pinned ones."""

    def __init__(self, network: CostMatrix, k: int, work: Work) -> None:
        self.network, self.k, self.work = network, k, work
        self.by_site = np.ascontiguousarray(network.cost.T)
        self.cost_table = SwapTable(self.by_site, k, work)
        self.uncovered = network.uncovered * network.demand if network.serviced else None
        if self.uncovered is not None:
            self.uncovered_table = SwapTable(np.ascontiguousarray(self.uncovered.T), k, work)
        self.appraised: dict[tuple[int, ...], Appraisal] = {}

    def greedy(self, chosen: Ints | None = None) -> Ints:
        """Complete `chosen` by opening the most useful place again and again."""
        network = self.network
        picks = list(range(network.pinned) if chosen is None else chosen)
        best = network.cost[picks].min(axis=0) if picks else network.cost.max(axis=0)
        totals = network.opening + self._sum_below(np.arange(len(best)), best)
        while len(picks) < self.k:
            totals[picks] = np.inf
            picks.append(int(totals.argmin()))
            gained = np.flatnonzero(network.cost[picks[-1]] < best)
            totals -= self._sum_below(gained, best)
            best[gained] = network.cost[picks[-1], gained]
            totals += self._sum_below(gained, best)
        return np.array(picks)

    def _sum_below(self, sites: Ints, ceilings: Floats) -> Floats:
        self.work.add(2 * len(sites) * len(self.network))
        total = np.zeros(len(self.network))
        for part in blocks(len(sites), len(total)):
            total += np.minimum(self.by_site[sites[part]], ceilings[sites[part], None]).sum(axis=0)
        return total

    def improve(self, starts: list[Ints], budget: float, persistence: int) -> Ints:
        """Descend from each start, then shake the best and descend again until that stops paying."""
        limit = self.work.spent + budget
        best, held = self.descend(starts[0])
        current, standing = best, held
        free, spare = self.k - self.network.pinned, len(self.network) - self.k
        patience = min((10 + 3 * free) * persistence, free * spare) * self.work.by_effort(1, 2, 20)
        trials, stalled = starts[1:], 0
        while trials or (stalled < patience and self.work.spent < limit):
            chosen = trials.pop() if trials else self._shaken(current)
            if self.uncovered is not None:
                # A spell under a mild penalty lets the search cross the border of the service share.
                strictness = abs(held.cost) * 10 ** self.work.rng.uniform(-0.5, 1.5)
                chosen = self._descend_nearest(chosen, strictness)
            chosen, found = self.descend(chosen)
            stalled += 1
            if found.beats(held):
                best, held, stalled = chosen, found, 0
            if not standing.beats(found) or not held.beats(found, margin=0.003):
                current, standing = chosen, found
        return best

    def _shaken(self, chosen: Ints) -> Ints:
        rng, pinned = self.work.rng, self.network.pinned
        closed = np.setdiff1d(np.arange(len(self.network)), chosen)
        count = min(int(rng.integers(1, 5)), self.k - pinned, len(closed))
        shaken = chosen.copy()
        shaken[pinned + rng.choice(self.k - pinned, count, replace=False)] = rng.choice(closed, count, replace=False)
        return shaken

    def appraisal(self, chosen: Ints, start: Floats | None = None, bar: float = np.inf) -> Appraisal:
        found = appraise(self.network.places(chosen), self.work, start, bar)
        if found.cost <= bar:
            self.appraised[tuple(sorted(chosen.tolist()))] = found
        return found

    def descend(self, chosen: Ints) -> tuple[Ints, Appraisal]:
        if not self.network.capacitated:
            chosen = self._descend_nearest(chosen, 1e4 * self.network.ceiling)
            return chosen, self.appraisal(chosen)
        held = self.appraisal(chosen)
        while True:
            for trial, prices in self._promising(chosen, held):
                known = self.appraised.get(tuple(sorted(trial.tolist())))
                if known is not None and not known.beats(held, margin=1e-4):
                    continue
                found = self.appraisal(trial, prices, np.inf if held.breach else held.cost * 1.02)
                if found.beats(held, margin=1e-6):
                    chosen, held = trial, found
                    break
            else:
                return chosen, held

    def _after_swaps(self, chosen: Ints) -> tuple[Floats, Floats | float]:
        """The cost and the breach after each swap, with every site at its nearest place."""
        network = self.network

        def swapped(values: Floats) -> Floats:
            return values[chosen].sum() - values[chosen, None] + values

        costs = self.cost_table.totals(network.cost[chosen])
        if network.opening.any():
            costs += swapped(network.opening)
        own = np.arange(self.k), chosen
        standing = costs[own]
        costs[: network.pinned] = costs[:, chosen] = np.inf
        costs[own] = standing
        if self.uncovered is None and not network.capacitated and not network.budgeted:
            return costs, 0.0
        uncovered = 0.0 if self.uncovered is None else self.uncovered_table.totals(self.uncovered[chosen])
        capacity = swapped(np.minimum(network.capacity, network.demand.sum()))
        return costs, network.breach(uncovered, capacity, swapped(network.building))

    def _descend_nearest(self, chosen: Ints, strictness: float) -> Ints:
        chosen, before = chosen.copy(), np.inf
        while True:
            costs, breach = self._after_swaps(chosen)
            merit = costs + strictness * breach
            slot, place = np.unravel_index(merit.argmin(), merit.shape)
            if merit[slot, place] >= min(merit[0, chosen[0]], before) * (1 - 1e-12):
                return chosen
            chosen[slot], before = place, merit[slot, place]

    def _promising(self, chosen: Ints, held: Appraisal) -> Iterator[tuple[Ints, Floats]]:
        """Swaps that the present prices cannot rule out, best first, with prices to start from."""
        network = self.network
        costs, breach = self._after_swaps(chosen)
        prices, service_price = held.prices[:-1], held.prices[-1]
        paid = priced(network.places(chosen), held.prices) * network.demand
        room = np.minimum(network.capacity, network.demand.sum())
        rent = (prices @ room[chosen] - prices * room[chosen])[:, None]
        routes = self.by_site
        if self.uncovered is not None and service_price:
            routes = routes + service_price * self.uncovered_table.costs
            rent = rent + service_price * network.uncovered_limit
        opening = network.opening[chosen].sum() - network.opening[chosen, None] + network.opening
        # Any price for the newcomer gives a lower bound: try none, and that of the place it most resembles.
        local = prices[paid.argmin(axis=0)[network.distance.argmin(axis=1)]]
        for entry in (np.zeros(len(network)), local):
            table = SwapTable(routes + network.demand[:, None] * entry, self.k, self.work)
            costs = np.maximum(costs, table.totals(paid) - rent - entry * room + opening)
        costs[np.arange(self.k), chosen] = np.inf
        merit = (costs + 1e4 * network.ceiling * breach).ravel()
        bar = np.inf if held.breach else held.cost
        for index in smallest(merit, self.work.by_effort(6, 16, 60)):
            if merit[index] >= bar:
                return
            slot, place = divmod(int(index), len(network))
            trial, start = chosen.copy(), held.prices.copy()
            trial[slot], start[slot] = place, local[place]
            yield trial, start
