"""Simulated annealing on shifts, exchanges and relocations (Osman and Christofides, 1994).

Capacities and the service share are held by an augmented Lagrangian: each has a price that follows
its excess, and a quadratic penalty that starts soft and ends hard. So full facilities can trade sites.
"""

from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.solvers.compiled import inlined, kernel, random_below

_LEAST_REFRESH_INTERVAL = 8  # In sweeps.
_PARTNERS_TRIED = 2
_RELOCATIONS_PER_SWEEP = 2
_MEMBERS_PER_DRAW, _MOST_DRAWS = 6, 8  # The most central of several members proposes a facility's new place.
_NEAR_PLACE_BIAS = 6
_PRICE_STEP = 0.03
_WARM_UP, _COOL_DOWN = 0.5, 0.7  # Shares of the run.
_PRICE_GROWTH = 1.03  # In the cool-down, so that even a tiny excess is driven out.
_LAST_STRETCH = 0.85  # From here prices only rise, until the limits have been kept once.
_GAIN = 1e-9
_DRAWS = 4096
_EXPONENTIAL = -np.log((np.arange(_DRAWS) + 0.5) / _DRAWS)


class Instance(NamedTuple):
    """Matrices are (sites, places)."""

    cost: Floats
    is_far: Mask  # Beyond the service distance; empty without a service share.
    near_places: Ints  # Each site's cheapest few.
    demand: Floats
    capacity: Floats
    opening: Floats
    building: Floats
    is_forced: Mask
    overspending: float


class Region(NamedTuple):
    """Some facilities and their sites, with what the rest of the network leaves to them."""

    sites: Ints
    places: Ints
    labels: Ints
    prices: Floats  # Of each facility's capacity, and last of uncovered demand.
    is_taken: Mask
    uncovered_limit: float
    budget: float


class Schedule(NamedTuple):
    sweeps: int
    options: int  # The facilities that a site may move to.
    first_temperature: float
    last_temperature: float
    first_penalty: float
    last_penalty: float


@inlined
def _penalty(excess: float, price: float, weight: float) -> float:
    return excess * (price + weight * excess / 2) if price + weight * excess > 0 else -price * price / (2 * weight)


@inlined
def _penalty_change(excess: float, change: float, price: float, weight: float) -> float:
    return _penalty(excess + change, price, weight) - _penalty(excess, price, weight)


@kernel
def _refresh_options(cost: Floats, sites: Ints, demand: Floats, places: Ints, prices: Floats, options: Ints) -> None:
    values = np.empty(options.shape[1])
    for site in range(len(sites)):
        for rank in range(len(values)):
            values[rank] = np.inf
        for slot in range(len(places)):
            value, rank = cost[sites[site], places[slot]] + prices[slot] * demand[site] / 2, len(values) - 1
            if value < values[rank]:
                while rank > 0 and values[rank - 1] > value:
                    values[rank], options[site, rank] = values[rank - 1], options[site, rank - 1]
                    rank -= 1
                values[rank], options[site, rank] = value, slot


class _State(NamedTuple):
    places: Ints
    labels: Ints
    own_cost: Floats
    excess: Floats  # Of each facility's load, and last of the uncovered demand.
    members: Ints
    sizes: Ints
    positions: Ints  # Of each site among its facility's members.


@inlined
def _join(state: _State, site: int, slot: int) -> None:
    state.labels[site], state.positions[site] = slot, state.sizes[slot]
    state.members[slot, state.sizes[slot]] = site
    state.sizes[slot] += 1


@inlined
def _leave(state: _State, site: int) -> None:
    slot = state.labels[site]
    state.sizes[slot] -= 1
    last = state.members[slot, state.sizes[slot]]
    state.members[slot, state.positions[site]], state.positions[last] = last, state.positions[site]


@kernel
def _move_sites(
    cost: Floats,
    is_far: Mask,
    sites: Ints,
    demand: Floats,
    state: _State,
    options: Ints,
    prices: Floats,
    temperature: float,
    weight: float,
    random: Ints,
) -> float:
    """Try to shift each site, or failing that to exchange it. Returns the change in cost."""
    places, labels, own_cost, excess = state.places, state.labels, state.own_cost, state.excess
    choices, has_share, change = options.shape[1], is_far.size > 0, 0.0
    for site in range(len(sites)):
        pair, source = random_below(random, choices * choices), labels[site]
        target = options[site, min(pair // choices, pair % choices)]
        if target == source:
            target = options[site, random_below(random, choices)]
        if target == source:
            continue
        allowance, row = temperature * _EXPONENTIAL[random_below(random, _DRAWS)], sites[site]
        shift = cost[row, places[target]] - own_cost[site]
        shift_far = (
            demand[site] * (int(is_far[row, places[target]]) - int(is_far[row, places[source]])) if has_share else 0.0
        )
        partner, added, moved, far = -1, shift, demand[site], shift_far
        for attempt in range(1 + _PARTNERS_TRIED * (state.sizes[target] > 0)):
            if attempt:
                partner = state.members[target, random_below(random, state.sizes[target])]
                other = sites[partner]
                added, moved = shift + cost[other, places[source]] - own_cost[partner], demand[site] - demand[partner]
                if has_share:
                    far = shift_far + demand[partner] * (
                        int(is_far[other, places[source]]) - int(is_far[other, places[target]])
                    )
            penalty = _penalty_change(excess[source], -moved, prices[source], weight)
            penalty += _penalty_change(excess[target], moved, prices[target], weight)
            if far:
                penalty += _penalty_change(excess[-1], far, prices[-1], weight)
            if added + penalty <= allowance:
                _leave(state, site)
                _join(state, site, target)
                own_cost[site] = cost[row, places[target]]
                if attempt:
                    _leave(state, partner)
                    _join(state, partner, source)
                    own_cost[partner] = cost[sites[partner], places[source]]
                excess[source] -= moved
                excess[target] += moved
                excess[-1] += far
                change += added
                break
    return change


@kernel
def _move_facilities(
    instance: Instance,
    sites: Ints,
    demand: Floats,
    state: _State,
    is_taken: Mask,
    overspent: Floats,
    prices: Floats,
    temperature: float,
    weight: float,
    random: Ints,
) -> float:
    """Try to move each facility, with its sites, to a place near one of them. Returns the change in cost."""
    cost, is_far, own_cost, excess = instance.cost, instance.is_far, state.own_cost, state.excess
    change = 0.0
    for turn in range(_RELOCATIONS_PER_SWEEP * len(state.places)):
        slot = turn // _RELOCATIONS_PER_SWEEP
        old, size = state.places[slot], state.sizes[slot]
        if instance.is_forced[old]:
            continue
        site = state.members[slot, random_below(random, size)] if size else random_below(random, len(sites))
        for _ in range(min(size // _MEMBERS_PER_DRAW, _MOST_DRAWS)):
            other = state.members[slot, random_below(random, size)]
            site = other if own_cost[other] * demand[site] < own_cost[site] * demand[other] else site
        rank = int((random_below(random, _DRAWS) / _DRAWS) ** _NEAR_PLACE_BIAS * instance.near_places.shape[1])
        new = instance.near_places[sites[site], rank]
        if is_taken[new]:
            continue
        built, room, far = (
            instance.building[new] - instance.building[old],
            instance.capacity[new] - instance.capacity[old],
            0.0,
        )
        added = instance.opening[new] - instance.opening[old]
        added += instance.overspending * (max(overspent[0] + built, 0.0) - max(overspent[0], 0.0))
        for member in state.members[slot, :size]:
            added += cost[sites[member], new] - own_cost[member]
            if is_far.size:
                far += demand[member] * (int(is_far[sites[member], new]) - int(is_far[sites[member], old]))
        penalty = _penalty_change(excess[slot], -room, prices[slot], weight) + _penalty_change(
            excess[-1], far, prices[-1], weight
        )
        if added + penalty <= temperature * _EXPONENTIAL[random_below(random, _DRAWS)]:
            is_taken[old], is_taken[new], state.places[slot] = False, True, new
            excess[slot] -= room
            excess[-1] += far
            overspent[0] += built
            change += added
            for member in state.members[slot, :size]:
                own_cost[member] = cost[sites[member], new]
    return change


@kernel
def _copy(source: Ints | Floats, target: Ints | Floats) -> None:
    """A slice assignment would take seconds to compile."""
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def anneal(instance: Instance, region: Region, schedule: Schedule, seed: int) -> bool:
    """Overwrite the region with the best state seen that keeps the limits, or else with the last and return False."""
    sites, count, k = region.sites, len(region.sites), len(region.places)
    demand, prices, random = np.empty(count), region.prices.copy(), np.full(1, seed, np.uint64)
    labels, sizes, positions = np.empty(count, np.int64), np.zeros(k, np.int64), np.empty(count, np.int64)
    state = _State(
        region.places.copy(), labels, np.empty(count), np.empty(k + 1), np.empty((k, count), np.int32), sizes, positions
    )
    overspent, options = np.full(1, -region.budget), np.empty((count, min(k, schedule.options)), np.int32)
    state.excess[k] = -region.uncovered_limit
    for slot in range(k):
        state.excess[slot] = -instance.capacity[state.places[slot]]
        overspent[0] += instance.building[state.places[slot]]
    for site in range(count):
        row, slot = sites[site], region.labels[site]
        demand[site], state.own_cost[site] = instance.demand[row], instance.cost[row, state.places[slot]]
        _join(state, site, slot)
        state.excess[slot] += demand[site]
        if instance.is_far.size and instance.is_far[row, state.places[slot]]:
            state.excess[k] += demand[site]
    total, best = 0.0, np.inf
    for sweep in range(schedule.sweeps):
        progress = sweep / (schedule.sweeps - 1)
        temperature = schedule.first_temperature * (schedule.last_temperature / schedule.first_temperature) ** progress
        weight = schedule.first_penalty * (schedule.last_penalty / schedule.first_penalty) ** (progress * progress)
        if sweep % (_LEAST_REFRESH_INTERVAL + k // 2) == 0:
            _refresh_options(instance.cost, sites, demand, state.places, region.prices, options)
        total += _move_sites(
            instance.cost, instance.is_far, sites, demand, state, options, prices, temperature, weight, random
        )
        total += _move_facilities(
            instance, sites, demand, state, region.is_taken, overspent, prices, temperature, weight, random
        )
        keeps_limits = True
        for limit in range(k + 1):
            if state.excess[limit] > 0 or progress < _LAST_STRETCH or best < np.inf:
                prices[limit] = max(0.0, prices[limit] + _PRICE_STEP * weight * state.excess[limit])
            if state.excess[limit] > 0:
                keeps_limits = False
                prices[limit] *= _PRICE_GROWTH if progress > _COOL_DOWN else 1.0
        if progress < _WARM_UP:
            _copy(prices, region.prices)
        is_best = keeps_limits and total < best - _GAIN * temperature
        if is_best or (best == np.inf and sweep == schedule.sweeps - 1):
            best = total if is_best else best
            _copy(state.places, region.places)
            _copy(state.labels, region.labels)
    return best < np.inf
