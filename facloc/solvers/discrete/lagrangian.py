"""The Lagrangian relaxation of the duty to serve each site (Cornuéjols, Fisher and Nemhauser, 1977).

For any prices p, every choice of places costs at least sum(p) plus, for each open place, its
reduced cost: its opening cost less its gain, the sum of max(0, p - cost). Capacities and shares are left out.
"""

import numpy as np

from facloc.arrays import TINY, Floats, Ints, blocks, two_least
from facloc.records import record
from facloc.solvers.cost_matrix import ROUNDING
from facloc.solvers.effort import Step, Work

_STEP_FLOOR = 0.1  # Steps go by each site's price, plus this share of the mean price.
_FULL_PASS_EVERY = 12
_CONTENDERS_PER_PLACE, _LEAST_CONTENDERS = 6, 150
_USAGE_MEMORY = 0.9
_DEFLECTION = 0.7
_LEAST_BOLDNESS = 1e-4
_HALVINGS = 25  # The steps are enough for about so many.
_LEAST_IDLE_STEPS = 4
_LEAST_RISE = 1e-7
_SITES_AT_ONCE = 1 << 14  # Their prices stay in the cache.
_SUBGRADIENT_STEP = Step(50_000, 0.7)


@record
class Relaxation:
    bound: float
    prices: Floats
    reduced_costs: Floats
    usage: Floats  # How often each place was among the best of late.


def gains(costs: Floats, prices: Floats) -> Floats:
    total = np.zeros(len(costs))
    for sites in blocks(len(prices), size=_SITES_AT_ONCE):
        some, ones = prices[sites], np.ones(sites.stop - sites.start)
        for places in blocks(len(costs), len(some)):
            total[places] += np.minimum(costs[places, sites], some) @ ones
    return prices.sum() - total


def _times_served(costs: Floats, picked: Ints, prices: Floats) -> Ints:
    parts = blocks(len(prices), len(picked))
    return np.concatenate([(costs[picked, part] < prices[part]).sum(axis=0, dtype=np.int32) for part in parts])


def lagrangian_bound(paid: float, reduced_costs: Floats) -> float:
    """From the sum of the prices and the reduced costs of the best places, less what rounding could have added."""
    return float(paid * (1 - ROUNDING * (len(reduced_costs) + 1)) + reduced_costs.sum())


def first_prices(open_costs: Floats, markup: float) -> Floats:
    """Each site's cost in a good solution, plus this share of the step to its second place."""
    _, first, second = two_least(open_costs)
    return np.minimum(first + markup * (second - first), 2 * first + first.mean())


def relax(
    costs: Floats, opening: Floats, caps: Floats, count: int, prices: Floats, target: float, steps: int, work: Work
) -> Relaxation:
    """Raise the bound for opening `count` places by deflected subgradient steps.

    `caps` is each site's cost from places that are open already. It stops on reaching `target`.
    """
    best = Relaxation(-np.inf, prices, opening, opening)
    usage = np.zeros(len(costs))
    direction: Floats = np.zeros(len(prices))
    prices = np.minimum(prices, caps)
    step_scale = prices + _STEP_FLOOR * prices.mean() + TINY
    boldness, idle = 1.0, 0
    # Between full passes only the places that come close to the best are looked at.
    contender_count = _CONTENDERS_PER_PLACE * count + _LEAST_CONTENDERS
    thins_out = len(costs) > 2 * contender_count
    contenders, contender_costs = np.arange(len(costs)), costs
    most_idle = max(steps // _HALVINGS, 2 * _FULL_PASS_EVERY if thins_out else _LEAST_IDLE_STEPS)
    for step in range(steps):
        is_full = not thins_out or step % _FULL_PASS_EVERY == 0 or step == steps - 1
        reduced = opening - gains(costs, prices) if is_full else opening[contenders] - gains(contender_costs, prices)
        work.count(_SUBGRADIENT_STEP, len(reduced) * len(prices))
        order = np.argsort(reduced, kind="stable")
        picked = order[:count] if is_full else contenders[order[:count]]
        bound = lagrangian_bound(prices.sum(), reduced[order[:count]])
        usage *= _USAGE_MEMORY
        usage[picked] += 1 - _USAGE_MEMORY
        if is_full and bound > best.bound:
            best, idle = Relaxation(bound, prices, reduced, usage), 0
        if best.bound >= target or boldness < _LEAST_BOLDNESS:
            break
        if is_full and thins_out:
            contenders = np.sort(order[:contender_count])
            contender_costs = costs[contenders]
        idle += 1
        if idle > most_idle:
            boldness, idle = boldness / 2, 0
        slope = 1.0 - _times_served(costs, picked, prices)
        direction = _DEFLECTION * direction + (1 - _DEFLECTION) * slope if step else slope
        direction[(prices >= caps) & (direction > 0)] = 0
        if norm := float((direction * direction) @ step_scale):
            rise = max(target - max(bound, best.bound), _LEAST_RISE * abs(target))
            prices = np.clip(prices + boldness * rise / norm * step_scale * direction, 0, caps)
    return best
