"""Interchange: close one place and open another (Teitz and Bart, 1968).

Descents are wrapped in the shaking of variable neighbourhood search (Hansen and Mladenović, 1997).
"""

from collections.abc import Iterator

import numpy as np

from facloc.arrays import BLOCK, Floats, Ints, blocks, smallest, two_least
from facloc.solvers.assignment.duals import Appraisal, appraise, priced
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Step, Work

_BASE_PATIENCE, _PATIENCE_PER_PLACE = 10, 3  # Shakes without a new best.
_MOST_SHAKEN = 4
_MILD_PENALTY = (-0.5, 1.5)  # Powers of ten, times the cost.
_STRICT_PENALTY = 1e4  # In ceilings, for each unit of breach.
_WANDER = 0.003  # The search moves on from a choice that is worse than the best by this share at most.
_WORTH_APPRAISING = 1.02  # Times the present cost. A dearer choice is not priced to the end.
_KNOWN_MARGIN, _NEW_MARGIN, _ROUNDING = 1e-4, 1e-6, 1e-12  # What a swap must gain, by how its cost is known.
_TABLE_UPDATE, _TABLE_READING, _SUMMING = Step(80_000, 2), Step(0, 4), Step(0, 2)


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
        self.work.count(_TABLE_UPDATE, len(sites) * width)
        self.work.count(_TABLE_READING, self.if_kept.size + open_costs.size)
        for part in blocks(len(sites), width, BLOCK // 2):
            rows = sites[part]
            present = np.unique(slot[rows])
            members = (slot[rows] == present[:, None]).astype(float)
            costs = self.costs[rows]
            self.if_closed[present] += members @ np.minimum(costs, second[rows, None], out=costs)
            self.if_kept[present] += members @ np.minimum(costs, first[rows, None], out=costs)
        return self.if_kept.sum(axis=0) - self.if_kept + self.if_closed


class Interchange:
    """Local search over sets of k places, each an array of indices that includes the forced ones."""

    def __init__(self, matrix: CostMatrix, k: int, work: Work) -> None:
        self.matrix, self.k, self.work = matrix, k, work
        self.by_site = np.ascontiguousarray(matrix.cost.T)
        self.cost_table = SwapTable(self.by_site, k, work)
        self.uncovered = matrix.uncovered * matrix.demand if matrix.serviced else None
        if self.uncovered is not None:
            self.uncovered_table = SwapTable(np.ascontiguousarray(self.uncovered.T), k, work)
        self.appraised: dict[tuple[int, ...], Appraisal] = {}

    def greedy(self, chosen: Ints | None = None) -> Ints:
        """Complete `chosen` by opening the most useful place again and again."""
        matrix = self.matrix
        picks = list(np.flatnonzero(matrix.forced) if chosen is None else chosen)
        best = matrix.cost[picks].min(axis=0) if picks else matrix.cost.max(axis=0)
        totals = matrix.opening + self._sum_below(np.arange(len(best)), best)
        while len(picks) < self.k:
            totals[picks] = np.inf
            picks.append(int(totals.argmin()))
            gained = np.flatnonzero(matrix.cost[picks[-1]] < best)
            totals -= self._sum_below(gained, best)
            best[gained] = matrix.cost[picks[-1], gained]
            totals += self._sum_below(gained, best)
        return np.array(picks)

    def _sum_below(self, sites: Ints, ceilings: Floats) -> Floats:
        self.work.count(_SUMMING, len(sites) * len(self.matrix))
        total = np.zeros(len(self.matrix))
        for part in blocks(len(sites), len(total)):
            total += np.minimum(self.by_site[sites[part]], ceilings[sites[part], None]).sum(axis=0)
        return total

    def improve(self, starts: list[Ints], budget: float) -> Ints:
        """Descend from each start, then shake the best and descend again until that stops paying."""
        limit = self.work.spent + budget
        best, held = self.descend(starts[0])
        current, standing = best, held
        free, spare = self.k - int(self.matrix.forced.sum()), len(self.matrix) - self.k
        patience = min(_BASE_PATIENCE + _PATIENCE_PER_PLACE * free, free * spare)
        patience *= self.work.effort.shaking_patience
        trials, stalled = starts[1:], 0
        while trials or (stalled < patience and self.work.spent < limit):
            chosen = trials.pop() if trials else self._shaken(current)
            if self.uncovered is not None:
                # A spell under a mild penalty lets the search cross the border of the service share.
                strictness = abs(held.cost) * 10 ** self.work.rng.uniform(*_MILD_PENALTY)
                chosen = self._descend_unpriced(chosen, strictness)
            chosen, found = self.descend(chosen)
            stalled += 1
            if found.beats(held):
                best, held, stalled = chosen, found, 0
            if not standing.beats(found) or not held.beats(found, _WANDER):
                current, standing = chosen, found
        return best

    def _shaken(self, chosen: Ints) -> Ints:
        rng, shaken = self.work.rng, chosen.copy()
        slots, closed = np.flatnonzero(~self.matrix.forced[chosen]), np.setdiff1d(np.arange(len(self.matrix)), chosen)
        count = min(int(rng.integers(1, _MOST_SHAKEN + 1)), len(slots), len(closed))
        shaken[rng.choice(slots, count, replace=False)] = rng.choice(closed, count, replace=False)
        return shaken

    def appraisal(self, chosen: Ints, start: Floats | None = None, bar: float = np.inf) -> Appraisal:
        found = appraise(self.matrix.places(chosen), self.work, start, bar)
        if found.cost <= bar:
            self.appraised[tuple(sorted(chosen.tolist()))] = found
        return found

    def ranked(self) -> list[tuple[Ints, Appraisal]]:
        """Every choice appraised so far, the best first."""
        items = sorted(self.appraised.items(), key=lambda item: (item[1].breach, item[1].cost))
        return [(np.array(chosen), appraisal) for chosen, appraisal in items]

    def descend(self, chosen: Ints) -> tuple[Ints, Appraisal]:
        if not self.matrix.rationed:
            chosen = self._descend_unpriced(chosen, _STRICT_PENALTY * self.matrix.ceiling)
            return chosen, self.appraisal(chosen)
        held = self.appraisal(chosen)
        while True:
            for trial, prices in self._promising(chosen, held):
                known = self.appraised.get(tuple(sorted(trial.tolist())))
                if known is not None and not known.beats(held, _KNOWN_MARGIN):
                    continue
                found = self.appraisal(trial, prices, np.inf if held.breach else held.cost * _WORTH_APPRAISING)
                if found.beats(held, _NEW_MARGIN):
                    chosen, held = trial, found
                    break
            else:
                return chosen, held

    def _fixed_costs_after_swaps(self, chosen: Ints) -> Floats:
        matrix = self.matrix
        loan = matrix.loan_cost(_swapped(matrix.building, chosen)) if matrix.budgeted else 0.0
        return _swapped(matrix.opening, chosen) + loan

    def _after_swaps(self, chosen: Ints) -> tuple[Floats, Floats | float]:
        """The cost and the breach after each swap, with every site at its cheapest place."""
        matrix = self.matrix
        costs = self.cost_table.totals(matrix.cost[chosen])
        if matrix.opening.any():
            costs += self._fixed_costs_after_swaps(chosen)
        own = np.arange(self.k), chosen
        standing = costs[own]
        costs[matrix.forced[chosen]] = costs[:, chosen] = np.inf
        costs[own] = standing
        if not matrix.has_side_constraints:
            return costs, 0.0
        uncovered = 0.0 if self.uncovered is None else self.uncovered_table.totals(self.uncovered[chosen])
        capacity = _swapped(np.minimum(matrix.capacity, matrix.demand.sum()), chosen)
        return costs, matrix.breach(uncovered, capacity, _swapped(matrix.building, chosen))

    def _descend_unpriced(self, chosen: Ints, strictness: float) -> Ints:
        chosen, before = chosen.copy(), np.inf
        while True:
            costs, breach = self._after_swaps(chosen)
            merit = costs + strictness * breach
            slot, place = np.unravel_index(merit.argmin(), merit.shape)
            if merit[slot, place] >= min(merit[0, chosen[0]], before) * (1 - _ROUNDING):
                return chosen
            chosen[slot], before = place, merit[slot, place]

    def _promising(self, chosen: Ints, held: Appraisal) -> Iterator[tuple[Ints, Floats]]:
        """Swaps that the present prices cannot rule out, best first, with prices to start from."""
        matrix = self.matrix
        costs, breach = self._after_swaps(chosen)
        prices, service_price = held.prices[:-1], held.prices[-1]
        paid = priced(matrix.places(chosen), held.prices) * matrix.demand
        room = np.minimum(matrix.capacity, matrix.demand.sum())
        rent = (prices @ room[chosen] - prices * room[chosen])[:, None]
        routes = self.by_site
        if self.uncovered is not None and service_price:
            routes = routes + service_price * self.uncovered_table.costs
            rent = rent + service_price * matrix.uncovered_limit
        opening = self._fixed_costs_after_swaps(chosen)
        # Any price for the newcomer gives a lower bound: try none, and that of the place it most resembles.
        local = prices[paid.argmin(axis=0)[matrix.distance.argmin(axis=1)]]
        for entry in (np.zeros(len(matrix)), local):
            table = SwapTable(routes + matrix.demand[:, None] * entry, self.k, self.work)
            costs = np.maximum(costs, table.totals(paid) - rent - entry * room + opening)
        costs[np.arange(self.k), chosen] = np.inf
        merit = (costs + _STRICT_PENALTY * matrix.ceiling * breach).ravel()
        bar = np.inf if held.breach else held.cost
        for index in smallest(merit, self.work.effort.priced_swaps):
            if merit[index] >= bar:
                return
            slot, place = divmod(int(index), len(matrix))
            trial, start = chosen.copy(), held.prices.copy()
            trial[slot], start[slot] = place, local[place]
            yield trial, start


def _swapped(values: Floats, chosen: Ints) -> Floats:
    """The sum over the open places if each (row) gave way to each place (column)."""
    return values[chosen].sum() - values[chosen, None] + values
