"""Filling capacities almost to the last unit, where single shifts and exchanges cannot.

Two facilities at a time share out some of their sites in the best of all ways, under a rising penalty on overload.
"""

import numpy as np

from facloc.solvers.annealing.kernel import Instance, Region
from facloc.solvers.compiled import inlined, kernel, random_below

MOST_SITES_SHARED = 10
_FIRST_PENALTY, _LAST_PENALTY = 1.0, 1e6  # In typical costs, for an overload of one typical site.
_RISING_SHARE = 0.5  # Of the run.
_SPREADING = 1e-3  # Loads below the capacity are evened out a little, which keeps the search moving.


@inlined
def _overload(excess: float, site_demand: float) -> float:
    share = excess / site_demand
    return share * (1 + share) if share > 0 else _SPREADING * share * share


@kernel
def repack(instance: Instance, region: Region, turns: int, unit: float, seed: int) -> bool:
    """Overwrite the region's labels, and say whether they keep the limits. Once they do, only costs fall."""
    sites, places, labels, k = region.sites, region.places, region.labels, len(region.places)
    demand, cost, is_far, random = instance.demand, instance.cost, instance.is_far, np.full(1, seed, np.uint64)
    excess, uncovered, site_demand = np.zeros(k), -region.uncovered_limit, 0.0
    for slot in range(k):
        excess[slot] = -instance.capacity[places[slot]]
    for site in range(len(sites)):
        excess[labels[site]] += demand[sites[site]]
        site_demand += demand[sites[site]] / len(sites)
        if is_far.size and is_far[sites[site], places[labels[site]]]:
            uncovered += demand[sites[site]]
    shared, changes = np.empty(MOST_SITES_SHARED, np.int64), np.zeros((1 << MOST_SITES_SHARED, 3))
    is_kept = False
    for turn in range(turns):
        first, second, overloaded = random_below(random, k), random_below(random, k), 0
        for slot in range(k):
            overloaded += excess[slot] > 0
            if excess[slot] > 0 and turn % 2 and random_below(random, overloaded) == 0:
                first = slot
        is_kept = not overloaded and uncovered <= 0
        if first == second:
            continue
        seen = 0
        for site in range(len(sites)):
            if labels[site] == first or labels[site] == second:
                position, seen = seen if seen < MOST_SITES_SHARED else random_below(random, seen + 1), seen + 1
                if position < MOST_SITES_SHARED:
                    shared[position] = site
        penalty = unit * _FIRST_PENALTY * _LAST_PENALTY ** min(turn / turns / _RISING_SHARE, 1.0)
        best, least = 0, np.inf
        # Each subset of the sites changes sides: what that costs, what `first` gains, and what it uncovers.
        for bit in range(min(seen, MOST_SITES_SHARED)):
            row, here = sites[shared[bit]], labels[shared[bit]]
            old, new = places[here], places[first + second - here]
            far = demand[row] * (int(is_far[row, new]) - int(is_far[row, old])) if is_far.size else 0.0
            for subset in range(1 << bit):
                changes[subset + (1 << bit), 0] = changes[subset, 0] + cost[row, new] - cost[row, old]
                changes[subset + (1 << bit), 1] = changes[subset, 1] + (demand[row] if here == second else -demand[row])
                changes[subset + (1 << bit), 2] = changes[subset, 2] + far
        for subset in range(1 << min(seen, MOST_SITES_SHARED)):
            value, moved, short = changes[subset, 0], changes[subset, 1], uncovered + changes[subset, 2]
            if not is_kept:
                value += penalty * (
                    _overload(excess[first] + moved, site_demand) + _overload(excess[second] - moved, site_demand)
                )
                value += penalty * max(short, 0.0) / site_demand
            elif max(excess[first] + moved, excess[second] - moved, short) > 0:
                continue
            if value < least:
                best, least = subset, value
        excess[first] += changes[best, 1]
        excess[second] -= changes[best, 1]
        uncovered += changes[best, 2]
        for bit in range(MOST_SITES_SHARED):
            if best >> bit & 1:
                labels[shared[bit]] = first + second - labels[shared[bit]]
    return is_kept
