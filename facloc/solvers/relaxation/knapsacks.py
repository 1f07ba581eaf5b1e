"""The kernels of the relaxation: each place gains from its most gainful sites until it is full."""

from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.solvers.compiled import kernel

_MOST_WHOLE_SITES = 2000  # With more in reach of one place, keeping them whole changes little and takes long.
_SORTING_STEPS_PER_NODE = 40
_WIDEST_EDGE, _LONGEST_LEVEL_STEP, _MOST_LEVEL_STEPS = 12.0, 4.0, 60
_COUNT_TOLERANCE, _LEAST_SLOPE = 1e-3, 1e-9


class Market(NamedTuple):
    """What each site pays for being served, and what a unit of demand beyond the service distance forfeits."""

    prices: Floats
    service_price: float
    demand: Floats


class Routes(NamedTuple):
    """Some routes of some places, place by place."""

    starts: Ints
    sites: Ints
    costs: Floats
    uncovered: Floats  # The demand that a route leaves beyond the service distance.
    capacity: Floats


class Search(NamedTuple):
    """How hard to look for the best whole sites. With an infinite tolerance, sites are split."""

    tolerance: float
    nodes: int


@kernel
def gain_limits(cost: Floats, is_far: Mask, market: Market, capacity: Floats, rents: Floats) -> Floats:
    """For each place, a gain that it cannot exceed. Any rent on its capacity gives one."""
    totals, prices, demand = rents * capacity, market.prices, market.demand
    for place in range(len(cost)):
        row, rent, total = cost[place], rents[place], 0.0
        for site in range(len(prices)):
            gain = prices[site] - row[site] - rent * demand[site]
            if gain > 0:
                if is_far.size and is_far[place, site]:
                    gain = max(gain - market.service_price * demand[site], 0.0)
                total += gain
        totals[place] += total
    return totals


@kernel
def gainful_routes(cost: Floats, is_far: Mask, market: Market, capacity: Floats, rents: Floats, places: Ints) -> Routes:
    """The routes of the `places` that gain more than each one's entry in `rents`."""
    prices, demand, most = market.prices, market.demand, len(places) * len(market.prices)
    starts, sites, costs, uncovered = (
        np.zeros(len(places) + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most),
        np.empty(most),
    )
    route = 0
    for index in range(len(places)):
        row = cost[places[index]]
        for site in range(len(prices)):
            gain = prices[site] - row[site] - rents[index] * demand[site]
            if gain > 0:
                far = demand[site] if is_far.size and is_far[places[index], site] else 0.0
                if gain > market.service_price * far:
                    sites[route], costs[route], uncovered[route] = site, row[site], far
                    route += 1
        starts[index + 1] = route
    return Routes(starts, sites[:route], costs[:route], uncovered[:route], capacity)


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
def _best_flips(
    ratios: Floats, weights: Floats, first_out: int, room: float, search: Search, flips: Ints
) -> tuple[float, int]:
    """What the 0-1 knapsack gains over its items before `first_out`, which leave `room`; `flips` ends with -1.

    The items are in falling order of ratio. The search moves outwards from the first that does not
    fit (Pisinger, 1995). The answer is an upper limit, within the tolerance unless the nodes run out.
    """
    count, best, depth = len(ratios), 0.0, 0
    gained, left = np.zeros(count + 1), np.full(count + 1, room)
    removable, addable, path = (
        np.full(count + 1, first_out - 1),
        np.full(count + 1, first_out),
        np.empty(count, np.int64),
    )
    flips[0], most = -1, 0.0
    for node in range(search.nodes):
        fits = left[depth] >= 0
        item = addable[depth] if fits else removable[depth]
        hope = gained[depth] + left[depth] * ratios[item] if 0 <= item < count else -np.inf
        if hope <= best + search.tolerance:
            most, depth = max(most, hope), depth - 1
            if depth < 0:
                return max(most, best), node
            continue
        addable[depth], removable[depth] = addable[depth] + fits, removable[depth] - (not fits)
        path[depth], added = item, weights[item] if fits else -weights[item]
        depth += 1
        gained[depth], left[depth] = gained[depth - 1] + added * ratios[item], left[depth - 1] - added
        addable[depth], removable[depth] = addable[depth - 1], removable[depth - 1]
        if left[depth] >= 0 and gained[depth] > best:
            best, flips[depth] = gained[depth], -1
            for level in range(depth):
                flips[level] = path[level]
    for level in range(depth + 1):
        item = addable[level] if left[level] >= 0 else removable[level]
        if 0 <= item < count:
            most = max(most, gained[level] + left[level] * ratios[item])
    return max(most, best), search.nodes


@kernel
def _whole_gain(
    ratios: Floats, weights: Floats, routes: Ints, rent: float, room: float, search: Search, shares: Floats
) -> tuple[float, int]:
    """What whole sites can add to those that pay above the rent, which leave `room`."""
    order, count, first_out = np.empty(len(ratios), np.int64), 0, 0
    for item in range(len(ratios)):
        # A site that is this far from the rent loses more by changing sides than the room can bring.
        if abs(ratios[item] - rent) * weights[item] < room * rent:
            rank = count
            while rank and ratios[order[rank - 1]] < ratios[item]:
                order[rank], rank = order[rank - 1], rank - 1
            order[rank], count, first_out = item, count + 1, first_out + int(ratios[item] > rent)
    core_ratios, core_weights, flips = np.empty(count), np.empty(count), np.empty(count + 1, np.int64)
    for rank in range(count):
        core_ratios[rank], core_weights[rank] = ratios[order[rank]], weights[order[rank]]
    gain, nodes = _best_flips(core_ratios, core_weights, first_out, room, search, flips)
    for flipped in flips:
        if flipped < 0:
            break
        shares[routes[order[flipped]]] = flipped >= first_out
    return gain, nodes + count * count // _SORTING_STEPS_PER_NODE


@kernel
def fill(routes: Routes, market: Market, search: Search, shares: Floats) -> tuple[Floats, Floats, int]:
    """The most that the places can gain, their rents, and the routes and nodes visited. It sets each route's share."""
    totals, rents, demand = np.zeros(len(routes.capacity)), np.zeros(len(routes.capacity)), market.demand
    size, effort = len(demand), len(routes.sites)
    ratios, weights, found = np.empty(size), np.empty(size), np.empty(size, np.int64)
    spare_ratios, spare_weights = np.empty(size), np.empty(size)
    for place in range(len(totals)):
        count, load, total, room = 0, 0.0, 0.0, routes.capacity[place]
        for route in range(routes.starts[place], routes.starts[place + 1]):
            site = routes.sites[route]
            gain = market.prices[site] - routes.costs[route] - market.service_price * routes.uncovered[route]
            shares[route] = gain > 0
            if gain > 0:
                total += gain
                if demand[site] > 0:
                    ratios[count] = spare_ratios[count] = gain / demand[site]
                    weights[count] = spare_weights[count] = demand[site]
                    found[count], load, count = route, load + demand[site], count + 1
        if load > room:
            rent = rents[place] = _critical_ratio(spare_ratios, spare_weights, count, room)
            at_margin = 0.0
            for item in range(count):
                if ratios[item] > rent:
                    room -= weights[item]
                else:
                    shares[found[item]], total = 0, total - ratios[item] * weights[item]
                    at_margin += weights[item] * (ratios[item] == rent)
            if room * rent > search.tolerance and count <= _MOST_WHOLE_SITES:
                gain, nodes = _whole_gain(ratios[:count], weights[:count], found, rent, room, search, shares)
                total, effort = total + gain, effort + nodes
            else:
                total += room * rent
                for item in range(count):
                    if ratios[item] == rent:
                        shares[found[item]] = room / at_margin
        totals[place] = total
    return totals, rents, effort


@kernel
def served(routes: Routes, shares: Floats, usage: Floats, site_count: int) -> tuple[Floats, float]:
    """How often each site is taken if the places are open by their `usage`, and the demand left uncovered."""
    taken, uncovered = np.zeros(site_count), 0.0
    for place in range(len(usage)):
        if usage[place]:
            for route in range(routes.starts[place], routes.starts[place + 1]):
                taken[routes.sites[route]] += usage[place] * shares[route]
                uncovered += usage[place] * shares[route] * routes.uncovered[route]
    return taken, uncovered


@kernel
def soft_choice(edges: Floats, is_repeatable: Mask, count: int, level: float) -> Floats:
    """How far each place is open, adding up to `count`: a logistic function of its edge over a common level.

    For a place that may be opened again and again it is the exponential. Newton's steps start at `level`.
    """
    usage, low, high = np.empty(len(edges)), -np.inf, np.inf
    for place in range(len(edges)):
        level = max(level, edges[place] - np.log(count)) if is_repeatable[place] else level
    for _ in range(_MOST_LEVEL_STEPS):
        excess, slope = -float(count), _LEAST_SLOPE
        for place in range(len(edges)):
            edge = min(edges[place] - level, _WIDEST_EDGE)
            odds = np.exp(edge) if edge > -_WIDEST_EDGE else 0.0
            usage[place] = odds if is_repeatable[place] else odds / (1 + odds)
            excess, slope = excess + usage[place], slope + (odds if is_repeatable[place] else odds / (1 + odds) ** 2)
        if abs(excess) < _COUNT_TOLERANCE:
            break
        low, high = (level, high) if excess > 0 else (low, level)
        level += max(min(excess / slope, _LONGEST_LEVEL_STEP), -_LONGEST_LEVEL_STEP)
        level = level if low < level < high else (low + high) / 2
    return usage
