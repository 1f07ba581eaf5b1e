"""Prices that ration capacity: the dual of the transportation problem for a given set of open places.

The dual is smoothed with an entropy term, as in Cuturi's optimal transport (2013), and climbed by Newton steps.
"""

import numpy as np

from facloc.arrays import Floats, Mask
from facloc.records import record
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Step, Work

USUAL_SOFTNESS = 0.01  # The smoothing, as a share of a typical step from the best route to the next.
_COLD_START = 10  # Times the softness, for the first pass.
_HIGHEST_PRICE = 20  # In dearest routes. A limit that is still exceeded at this price cannot be kept.
_BARRED = 3  # In highest prices, so that no price makes a barred route the best.
_SAME_BREACH, _SAME_COST = 1e-13, 1e-9
_SCALE_SAMPLE = 500
_LEAST_SCALE = 1e-9  # In highest prices.
_MOST_STEPS = 60
_FIRST_DAMPING, _LEAST_DAMPING, _DAMPING_EASED, _DAMPING_RAISED = 0.1, 1e-9, 5, 10
_EXCESS_TOLERANCE, _VALUE_TOLERANCE = 0.05, 0.1  # Times the softness, as shares of the demand and of the bound.
_LEAST_EXPONENT = -60  # Below it, subnormal numbers would slow the products.
_APPRAISING, _PRICING = Step(60_000, 8), Step(70_000, 5)


@record
class Appraisal:
    """How good a set of open places is if sites may be split.

    `prices` has one entry per place, then one for demand beyond the service distance.
    """

    breach: float
    cost: float
    prices: Floats

    def beats(self, other: "Appraisal", margin: float = _SAME_COST) -> bool:
        if abs(self.breach - other.breach) > _SAME_BREACH:
            return self.breach < other.breach
        return self.cost < other.cost - margin * abs(other.cost)


def appraise(
    matrix: CostMatrix, work: Work, start: Floats | None = None, bar: float = np.inf, softness: float = USUAL_SOFTNESS
) -> Appraisal:
    """Appraise the matrix with every place open. It stops early once the cost is sure to exceed `bar`."""
    work.count(_APPRAISING, matrix.distance.size)
    nearest = matrix.distance.min(axis=0)
    uncovered = float(matrix.demand @ matrix.uncovered.all(axis=0)) if matrix.serviced else 0.0
    breach = matrix.breach(uncovered, matrix.capacity.sum(), matrix.building.sum())
    breach = breach + matrix.overshoot(nearest).sum()
    opening = float(matrix.opening.sum() + matrix.loan_cost(matrix.building.sum()))
    prices: Floats = np.zeros(len(matrix) + 1)
    least_cost = matrix.least_cost
    if not matrix.rationed:
        return Appraisal(float(breach), least_cost + opening, prices)
    dual = _SmoothedDual(matrix, work)
    # Prices left over from an overloaded layout lie where the dual is flat, and would never come down.
    if start is None or start.max() > dual.highest / _HIGHEST_PRICE:
        start = dual.clear(prices, _COLD_START * softness, bar - opening)[0]
    prices, cost, unmet = dual.clear(start, softness, bar - opening)
    cost = max(cost, least_cost)
    # Without this, a few sites that fit nowhere in range would look cheaper than a move that makes room.
    breach = breach + unmet / dual.total
    return Appraisal(float(breach), cost + opening, prices)


def priced(matrix: CostMatrix, prices: Floats) -> Floats:
    """What a unit of demand pays on each route."""
    return _with_prices(_route_costs(matrix), matrix.uncovered if prices[-1] else None, prices)


def _with_prices(routes: Floats, uncovered: Floats | Mask | None, prices: Floats) -> Floats:
    paid = routes + prices[:-1, None]
    if uncovered is not None and prices[-1]:
        paid += prices[-1] * uncovered
    return paid


def _route_costs(matrix: CostMatrix) -> Floats:
    usable = matrix.allowed
    if matrix.last_resort < np.inf:
        usable = usable & (matrix.distance < matrix.last_resort)
    if usable.all():
        return matrix.unit_cost
    # A site out of everyone's range is already counted as a breach, and may use any route.
    barred = ~usable & usable.any(axis=0)
    return matrix.ordinary_unit_cost + barred * (_BARRED * _highest_price(matrix))


def _highest_price(matrix: CostMatrix) -> float:
    return _HIGHEST_PRICE * float(matrix.ordinary_unit_cost.max()) or 1.0


class _SmoothedDual:
    """Damped Newton ascent on the dual, with each site's choice softened so that it has a curvature."""

    def __init__(self, matrix: CostMatrix, work: Work) -> None:
        self.work = work
        self.demand = matrix.demand
        self.total = float(self.demand.sum())
        self.routes = _route_costs(matrix)
        self.uncovered = matrix.uncovered.astype(float) if matrix.serviced else None
        self.limits = np.minimum(np.append(matrix.capacity, matrix.uncovered_limit), 2 * self.total)
        self.highest = _highest_price(matrix)
        sample = slice(None, None, max(1, len(self.demand) // _SCALE_SAMPLE))
        steps = np.diff(np.sort(matrix.ordinary_unit_cost[:, sample], axis=0)[:2], axis=0).sum(axis=0)
        typical_step = steps @ self.demand[sample] / (self.demand[sample].sum() or 1.0)
        self.scale = max(float(typical_step), _LEAST_SCALE * self.highest)

    def clear(self, prices: Floats, softness: float, bar: float) -> tuple[Floats, float, float]:
        """Prices that ration every limit, the lower bound that they prove, and the excess that no price removes."""
        temperature = softness * self.scale
        prices = np.minimum(prices, self.highest)
        smooth, bound, shares = self._demand_at(prices, temperature)
        excess, curvature = self._slopes(shares, temperature)
        damping = _FIRST_DAMPING * self.total / len(prices) / self.scale
        enough = _EXCESS_TOLERANCE * softness * self.total
        for _ in range(_MOST_STEPS):
            free = np.where(excess > 0, prices < self.highest, prices > 0)
            off = np.abs(excess[free])
            is_cleared = off.sum() < enough and off @ prices[free] <= _VALUE_TOLERANCE * softness * abs(bound)
            if is_cleared or bound > bar:
                break
            trial = prices.copy()
            trial[free] += np.linalg.solve(curvature[free][:, free] + damping * np.eye(free.sum()), excess[free])
            trial = np.clip(trial, 0, self.highest)
            trial_smooth, trial_bound, shares = self._demand_at(trial, temperature)
            if trial_smooth > smooth:
                prices, smooth, bound = trial, trial_smooth, trial_bound
                excess, curvature = self._slopes(shares, temperature)
                damping = max(damping / _DAMPING_EASED, _LEAST_DAMPING * self.total / self.highest)
            else:
                damping *= _DAMPING_RAISED
        return prices, bound, float(np.maximum(excess[prices >= self.highest], 0).sum())

    def _demand_at(self, prices: Floats, temperature: float) -> tuple[float, float, Floats]:
        """The softened and the true value of the dual, and each site's shares among the places."""
        self.work.count(_PRICING, self.routes.size)
        paid = _with_prices(self.routes, self.uncovered, prices)
        least = paid.min(axis=0)
        paid -= least
        paid *= -1 / temperature
        shares = np.exp(np.maximum(paid, _LEAST_EXPONENT, out=paid), out=paid)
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
