"""Lower bounds and exact search for candidates, by pricing the duty to serve each site.

For any prices p, every choice of places costs at least sum(p) plus, for each open place, its
opening cost less its gain, the sum of max(0, p - cost). Capacities and shares are left out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats, Ints, Mask, blocks, two_least
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work

ROUNDING = 1e-11  # The share of the summed prices given up to floating-point error.


@dataclass(frozen=True)
class Relaxation:
    """`worth` is each free place's opening cost less its gain."""

    bound: float
    prices: Floats
    worth: Floats
    usage: Floats  # How often each place was among the best of late.


def gains(costs: Floats, prices: Floats) -> Floats:
    total = np.empty(len(costs))
    for part in blocks(len(costs), len(prices)):
        total[part] = np.minimum(costs[part], prices) @ np.ones(len(prices))
    return prices.sum() - total


def relax(
    costs: Floats,
    opening: Floats,
    caps: Floats,
    count: int,
    prices: Floats,
    target: float,
    steps: int,
    work: Work,
) -> Relaxation:
    """Raise the bound for opening `count` places by deflected subgradient steps.

    `caps` is each site's cost from places that are open already. It stops on reaching `target`.
    """
    best = Relaxation(-np.inf, prices, opening, opening)
    usage, direction = np.zeros(len(costs)), np.zeros(len(prices))
    prices = np.minimum(prices, caps)
    reach = prices + 0.1 * prices.mean() + 1e-300  # Sites with large costs take large steps.
    boldness, idle, active = 1.0, 0, np.arange(len(costs))
    nearby = costs
    for step in range(steps):
        # Between full passes only the places that come close to the best are looked at.
        full = step % 12 == 0 or step == steps - 1 or len(active) == len(costs)
        worth = opening - gains(costs, prices) if full else opening[active] - gains(nearby, prices)
        work.add(50_000 + 0.7 * len(worth) * len(prices))
        order = np.argsort(worth, kind="stable")
        picked = order[:count] if full else active[order[:count]]
        bound = float(prices.sum() * (1 - ROUNDING * (count + 1)) + worth[order[:count]].sum())
        usage *= 0.9
        usage[picked] += 0.1
        if full and bound > best.bound:
            best, idle = Relaxation(bound, prices, worth, usage), 0
        if best.bound >= target or boldness < 1e-4:
            break
        if full and len(costs) > 12 * count + 300:
            active = np.sort(order[: 6 * count + 150])
            nearby = costs[active]
        idle += 1
        if idle > max(steps // 25, 4 if len(active) == len(costs) else 24):
            boldness, idle = boldness / 2, 0
        slope = 1.0 - (costs[picked] < prices).sum(axis=0)
        direction = 0.7 * direction + 0.3 * slope if step else slope
        direction[(prices >= caps) & (direction > 0)] = 0
        norm = float((direction * direction) @ reach)
        if norm == 0:
            continue
        rise = max(target - max(bound, best.bound), 1e-7 * abs(target))
        prices = np.clip(prices + boldness * rise / norm * reach * direction, 0, caps)
    return best


class Tree:
    """Branch and bound on which places open, for a network whose only constraint is on routes."""

    def __init__(self, network: CostMatrix, chosen: Ints, work: Work, improve: Callable[[Ints], Ints]) -> None:
        self.network, self.work, self.improve = network, work, improve
        self.k, self.best, self.cost = len(chosen), chosen, np.inf
        whole = not (network.opening % 1).any() and not (network.cost[network.allowed] % 1).any()
        self.whole = whole and network.ceiling < 1e13
        self.offer(chosen)

    def offer(self, chosen: Ints) -> None:
        cost = float(self.network.cost[chosen].min(axis=0).sum() + self.network.opening[chosen].sum())
        if cost < self.cost:
            self.best, self.cost = chosen, cost

    @property
    def cutoff(self) -> float:
        """A branch whose bound reaches this holds nothing better worth having."""
        cost = min(self.cost, self.network.ceiling)
        return cost - max(1e-7 * cost, 0.999 if self.whole else 0)

    def explore(self, budget: float) -> float:
        """Search within `budget`. Returns a bound on every choice; `best` is the cheapest seen."""
        network, limit = self.network, self.work.spent + budget
        _, first, second = two_least(network.cost[self.best])
        prices = np.minimum(first + 0.3 * (second - first), 2 * first + first.mean())
        floor = np.inf
        stack = [(np.arange(network.pinned), np.arange(network.pinned, len(network)), prices, 0.0)]
        steps = int(np.clip(budget / (0.2 * network.cost.size + 50_000), 50, self.work.by_effort(150, 500, 1500)))
        root = True
        while stack and (root or self.work.spent < limit):
            opened, free, prices, known = stack.pop()
            count = self.k - len(opened)
            if count in (0, len(free)):
                self.offer(np.append(opened, free[:count]))
                continue
            base = float(network.opening[opened].sum())
            caps = network.cost[opened].min(axis=0, initial=np.inf)
            aim = min(self.cost, network.ceiling) - base
            relaxed = self._relax(free, caps, count, prices, aim, steps if root else 40)
            order = np.argsort(relaxed.worth, kind="stable")
            guess = np.append(opened, free[np.argsort(-relaxed.usage, kind="stable")[:count]])
            self.offer(np.append(opened, free[order[:count]]))
            self.offer(self.improve(guess) if root or self.work.rng.random() < 0.03 else guess)
            bound = max(relaxed.bound + base, known)
            if bound >= self.cutoff:
                floor = min(floor, bound)
                continue
            # The bound if a place outside the best were forced open, or one inside were forced shut.
            inside: Mask = np.isin(np.arange(len(free)), order[:count])
            last_in, first_out = relaxed.worth[order[count - 1 : count + 1]]
            forced = relaxed.bound + base + np.where(inside, first_out - relaxed.worth, relaxed.worth - last_in)
            decided = forced >= self.cutoff
            floor = min(floor, forced.min(where=decided, initial=np.inf))
            opened, usage, free = (
                np.append(opened, free[decided & inside]),
                relaxed.usage[~decided],
                free[~decided],
            )
            if decided.mean() > 0.15 or len(opened) == self.k or len(opened) + len(free) == self.k:
                stack.append((opened, free, relaxed.prices, bound))
                continue
            root = False
            pivot = int(np.abs(usage - 0.5).argmin())
            rest = np.delete(free, pivot)
            stack += [
                (opened, rest, relaxed.prices, bound),
                (np.append(opened, free[pivot]), rest, relaxed.prices, bound),
            ]
        floor = min([floor, self.cost, *(known for *_, known in stack)])
        return float(np.ceil(floor - 1e-6)) if self.whole else floor

    def _relax(self, free: Ints, caps: Floats, count: int, prices: Floats, aim: float, steps: int) -> Relaxation:
        costs = self.network.cost[free]
        caps = np.minimum(caps, self.network.ceiling)
        slack = min(self.cost, self.network.ceiling) - self.cutoff
        return relax(costs, self.network.opening[free], caps, count, prices, aim - slack, steps, self.work)
