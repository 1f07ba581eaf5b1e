"""Prices that ration capacity: the dual of the assignment problem for a given set of open places."""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work


@dataclass(frozen=True)
class Appraisal:
    """How good a set of open places is if sites may be split.

    `prices` has one entry per place, then one for demand beyond the service distance.
    """

    breach: float
    cost: float
    prices: Floats

    def beats(self, other: "Appraisal", margin: float = 1e-9) -> bool:
        if abs(self.breach - other.breach) > 1e-13:
            return self.breach < other.breach
        return self.cost < other.cost - margin * abs(other.cost)


def appraise(
    network: CostMatrix, work: Work, start: Floats | None = None, bar: float = np.inf, softness: float = 0.01
) -> Appraisal:
    """Appraise the network with every place open. It stops early once the cost is sure to exceed `bar`."""
    work.add(60_000 + 8 * network.distance.size)
    nearest = network.distance.min(axis=0)
    uncovered = float(network.demand @ network.uncovered.all(axis=0)) if network.serviced else 0.0
    breach = network.breach(uncovered, network.capacity.sum(), network.building.sum())
    breach = breach + network.overshoot(nearest).sum()
    opening = network.opening.sum()
    prices: Floats = np.zeros(len(network) + 1)
    nearest_cost = float(network.unit_cost.min(axis=0) @ network.demand)
    if not network.capacitated:
        return Appraisal(float(breach), nearest_cost + opening, prices)
    market = _Market(network, work)
    # Prices left over from an overloaded layout lie where the dual is flat, and would never come down.
    if start is None or start.max() > market.highest / 20:
        start = market.clear(prices, 10 * softness, bar - opening)[0]
    prices, cost, unmet = market.clear(start, softness, bar - opening)
    cost = max(cost, nearest_cost)
    # Without this, a few sites that fit nowhere in range would look cheaper than a move that makes room.
    breach = breach + unmet / market.total
    return Appraisal(float(breach), cost + opening, prices)


def priced(network: CostMatrix, prices: Floats) -> Floats:
    """What a unit of demand pays on each route."""
    paid = _route_costs(network) + prices[:-1, None]
    return paid + prices[-1] * network.uncovered if prices[-1] else paid


def _route_costs(network: CostMatrix) -> Floats:
    usable = (
        network.allowed if network.last_resort == np.inf else network.allowed & (network.distance < network.last_resort)
    )
    if usable.all():
        return network.unit_cost
    # A site out of everyone's range is already counted as a breach, and may use any route.
    barred = ~usable & usable.any(axis=0)
    return network.ordinary_unit_cost + barred * (3 * _highest_price(network))


def _highest_price(network: CostMatrix) -> float:
    return 20 * float(network.ordinary_unit_cost.max()) or 1.0


class _Market:
    """Damped Newton ascent on the dual, with each site's choice softened so that it has a curvature."""

    def __init__(self, network: CostMatrix, work: Work) -> None:
        self.work = work
        self.demand = network.demand
        self.total = float(self.demand.sum())
        self.routes = _route_costs(network)
        self.uncovered = network.uncovered.astype(float) if network.serviced else None
        self.limits = np.minimum(np.append(network.capacity, network.uncovered_limit), 2 * self.total)
        self.highest = _highest_price(network)
        sample = slice(None, None, max(1, len(self.demand) // 500))
        steps = np.diff(np.sort(network.ordinary_unit_cost[:, sample], axis=0)[:2], axis=0).sum(axis=0)
        typical_step = steps @ self.demand[sample] / (self.demand[sample].sum() or 1.0)
        self.scale = max(float(typical_step), 1e-9 * self.highest)

    def clear(self, prices: Floats, softness: float, bar: float) -> tuple[Floats, float, float]:
        """Prices that ration every limit, the lower bound that they prove, and the excess that no price removes."""
        temperature = softness * self.scale
        prices = np.minimum(prices, self.highest)
        smooth, bound, shares = self._demand_at(prices, temperature)
        excess, curvature = self._slopes(shares, temperature)
        damping = 0.1 * self.total / len(prices) / self.scale
        enough = 0.05 * softness * self.total
        for _ in range(60):
            free = np.where(excess > 0, prices < self.highest, prices > 0)
            off = np.abs(excess[free])
            if bound > bar or (off.sum() < enough and off @ prices[free] <= 0.1 * softness * abs(bound)):
                break
            trial = prices.copy()
            trial[free] += np.linalg.solve(curvature[free][:, free] + damping * np.eye(free.sum()), excess[free])
            trial = np.clip(trial, 0, self.highest)
            trial_smooth, trial_bound, shares = self._demand_at(trial, temperature)
            if trial_smooth > smooth:
                prices, smooth, bound = trial, trial_smooth, trial_bound
                excess, curvature = self._slopes(shares, temperature)
                damping = max(damping / 5, 1e-9 * self.total / self.highest)
            else:
                damping *= 10
        return prices, bound, float(np.maximum(excess[prices >= self.highest], 0).sum())

    def _demand_at(self, prices: Floats, temperature: float) -> tuple[float, float, Floats]:
        """The softened and the true value of the dual, and each site's shares among the places."""
        self.work.add(70_000 + 5 * self.routes.size)
        paid = self.routes + prices[:-1, None]
        if self.uncovered is not None and prices[-1]:
            paid += prices[-1] * self.uncovered
        least = paid.min(axis=0)
        paid -= least
        paid *= -1 / temperature
        shares = np.exp(np.maximum(paid, -60, out=paid), out=paid)
        spread = shares.sum(axis=0)
        shares /= spread
        bound = float(least @ self.demand - prices @ self.limits)
        return bound - temperature * float(np.log(spread) @ self.demand), bound, shares

    def _slopes(self, shares: Floats, temperature: float) -> tuple[Floats, Floats]:
        """The use of each limit beyond its size, and how fast that falls as prices rise."""
        beyond = np.zeros_like(shares[:1]) if self.uncovered is None else shares * self.uncovered
        uses = np.vstack([shares, beyond.sum(axis=0)])
        used = uses @ self.demand
        curvature = np.diag(used) - (uses * self.demand) @ uses.T
        both = beyond @ self.demand
        curvature[:-1, -1] += both
        curvature[-1, :-1] += both
        return used - self.limits, curvature / temperature
