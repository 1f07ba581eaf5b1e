"""The kernels of the Lagrangian with capacities: each place gains from its most gainful sites until it is full."""

from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.solvers.compiled import kernel

_TIE = 1e-12


class Routes(NamedTuple):
    """The routes that could gain at prices up to some caps, place by place."""

    starts: Ints
    sites: Ints
    costs: Floats
    uncovered: Floats  # The demand that a route leaves beyond the service distance.


@kernel
def routes_below(cost: Floats, is_far: Mask, demand: Floats, caps: Floats) -> Routes:
    starts = np.zeros(len(cost) + 1, np.int64)
    for place in range(len(cost)):
        count = 0
        for site in range(len(caps)):
            count += cost[place, site] < caps[site]
        starts[place + 1] = starts[place] + count
    routes = Routes(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]), np.zeros(starts[-1]))
    for place in range(len(cost)):
        route = starts[place]
        for site in range(len(caps)):
            if cost[place, site] < caps[site]:
                routes.sites[route], routes.costs[route] = site, cost[place, site]
                if is_far.size and is_far[place, site]:
                    routes.uncovered[route] = demand[site]
                route += 1
    return routes


@kernel
def _critical_ratio(ratios: Floats, weights: Floats, count: int, room: float) -> float:
    """The gain per unit of the site that fills the room, by partitioning (Balas and Zemel, 1980)."""
    low, high = 0, count
    while low < high:
        pivot, above, at, below = ratios[(low + high) // 2], low, low, high
        weight_above = weight_equal = 0.0
        while at < below:
            ratio, weight = ratios[at], weights[at]
            if ratio < pivot:
                below -= 1
                ratios[at], weights[at], ratios[below], weights[below] = ratios[below], weights[below], ratio, weight
                continue
            if ratio > pivot:
                ratios[at], weights[at], ratios[above], weights[above] = ratios[above], weights[above], ratio, weight
                weight_above += weight
                above += 1
            else:
                weight_equal += weight
            at += 1
        if weight_above > room:
            high = above
        elif weight_above + weight_equal >= room:
            return pivot
        else:
            room, low = room - weight_above - weight_equal, below
    return 0.0


@kernel
def gains(
    routes: Routes, places: Ints, prices: Floats, service_price: float, demand: Floats, capacity: Floats
) -> tuple[Floats, Floats]:
    """The most that each of the places can gain, and the rent on its capacity that shows it."""
    totals, rents = np.zeros(len(places)), np.zeros(len(places))
    ratios, weights = np.empty(len(prices)), np.empty(len(prices))
    for index in range(len(places)):
        place, count, load, total = places[index], 0, 0.0, 0.0
        for route in range(routes.starts[place], routes.starts[place + 1]):
            site = routes.sites[route]
            gain = prices[site] - routes.costs[route] - service_price * routes.uncovered[route]
            if gain > 0:
                total += gain
                if demand[site] > 0:
                    ratios[count], weights[count] = gain / demand[site], demand[site]
                    load, count = load + demand[site], count + 1
        if load > capacity[place]:
            rent = rents[index] = _critical_ratio(ratios, weights, count, capacity[place])
            total += rent * capacity[place]
            for item in range(count):
                total -= min(ratios[item], rent) * weights[item]
        totals[index] = total
    return totals, rents


@kernel
def served(
    routes: Routes, places: Ints, rents: Floats, prices: Floats, service_price: float, demand: Floats, capacity: Floats
) -> tuple[Floats, float]:
    """How often the places take each site, and the demand that they leave uncovered."""
    taken, uncovered = np.zeros(len(prices)), 0.0
    for index in range(len(places)):
        place, room = places[index], capacity[places[index]]
        # The sites that clearly pay the rent come first, and then those at the margin while there is room.
        for at_margin in (False, True):
            for route in range(routes.starts[place], routes.starts[place + 1]):
                site = routes.sites[route]
                gain = prices[site] - routes.costs[route] - service_price * routes.uncovered[route]
                rent = rents[index] * demand[site]
                if gain > rent * (1 - _TIE) and at_margin == (gain <= rent * (1 + _TIE)):
                    share = min(1.0, max(room, 0.0) / demand[site]) if at_margin else 1.0
                    taken[site] += share
                    uncovered += share * routes.uncovered[route]
                    room -= share * demand[site]
            if not rents[index]:
                break
    return taken, uncovered
