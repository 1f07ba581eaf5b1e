"""The assignment step under capacities: who serves whom, for a given set of open places."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Ints, smallest, sums_by, two_least
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.solution import Assignment
from facloc.solvers.assignment.duals import appraise, priced
from facloc.solvers.assignment.repair import balance, shed
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work
from facloc.solvers.milp import solve_exactly

EXACT_SITES = 120  # Up to here every site goes into the integer model.
_LAST_STAGE_SITES = 10_000
_MOST_PACKED_PLACES = 30
_ROUTES_PER_SITE = 3

Shares = tuple[Ints, Ints, Floats]  # Sites, their places, and the share of the site that each serves.


def allocate(network: CostMatrix, work: Work, any_will_do: bool = False) -> Assignment | None:
    """The cheapest assignment found that keeps every rule, with all places open."""
    network = replace(network, pinned=len(network))
    if network.objective.longest:
        return _shortest_reach(replace(network, objective=DISTANCE), work)
    nearest = network.distance.argmin(axis=0)
    everyone = np.arange(len(nearest))
    uncovered = network.demand @ network.uncovered[nearest, everyone]
    short = network.capacity.sum() * SLACK < network.demand.sum()
    if short or uncovered > network.uncovered_limit or not network.allowed.any(axis=0).all():
        return None
    if (sums_by(nearest, network.demand, len(network)) <= network.capacity * SLACK).all():
        return _assignment(network, everyone, nearest, np.ones(len(nearest)))
    if len(nearest) > EXACT_SITES:
        found = _by_prices(replace(network, tiebreak=1e-2), work)
        return None if found is None else _assignment(network, *found)
    # Weigh distance as heavily as whole units of coverage allow, so that the solver can see it.
    lightest = network.demand.min(where=network.demand > 0, initial=np.inf)
    farthest = network.distance.max(where=network.allowed, initial=1e-300) / network.rules.service_distance
    network = replace(network, tiebreak=np.clip(0.01 * lightest / network.demand.sum() / max(farthest, 1), 1e-6, 1e-3))
    gap = 1.0 if any_will_do else 1e-7 if len(nearest) <= 30 else 1e-4
    plan = solve_exactly(network, None, work, nodes=1000, gap=gap)
    if plan.shares is None and plan.bound == np.inf:
        return None
    found = _by_prices(network, work) if plan.shares is None else _entries(plan.shares)
    return None if found is None else _assignment(network, *found)


def _entries(shares: Floats) -> Shares:
    site, place = np.nonzero(shares.T)
    return site, place, shares[place, site]


def _assignment(network: CostMatrix, site: Ints, place: Ints, share: Floats) -> Assignment:
    # A site without demand uses no capacity, and the model is indifferent to where it goes.
    idle = network.demand[site] == 0
    place[idle] = network.distance[:, site[idle]].argmin(axis=0)
    return Assignment(site, place, network.distance[place, site], share * network.demand[site])


def _by_prices(network: CostMatrix, work: Work, start: Floats | None = None) -> Shares | None:
    """Prices settle the sites that have a clear favourite, and the doubtful rest is solved again."""
    count = len(network.demand)
    if start is None and count > 40_000:
        sample = network.sites(np.arange(0, count, count // 20_000))
        scaled = sample.demand * network.demand.sum() / (sample.demand.sum() or 1.0)
        start = appraise(replace(sample, demand=scaled), work).prices if scaled.any() else None
    prices = appraise(network, work, start).prices
    if count > _LAST_STAGE_SITES:
        sizes = (count // 6, count // 2)
        return _resolve_doubts(network, _regret(network, prices), sizes, lambda rest, _: _by_prices(rest, work, prices))
    regret = _regret(network, appraise(network, work, prices, softness=0.002).prices)

    def exactly(rest: CostMatrix, doubtful: Ints) -> Shares | None:
        rank = min(_ROUTES_PER_SITE + len(doubtful) // 500, len(rest)) - 1
        routes = regret[:, doubtful] <= np.partition(regret[:, doubtful], rank, axis=0)[rank]
        # The gap is meant for the whole assignment, of which these sites are a small part.
        gap = min(3e-4 * network.demand.sum() / (rest.demand.sum() or 1.0), 0.02)
        shares = solve_exactly(rest, None, work, nodes=30, gap=gap, routes=routes).shares
        return None if shares is None else _entries(shares)

    split, typical = network.rules.split, float(np.median(network.demand))
    sizes = tuple(max(120, 10 * len(network)) * 3**step for step in range(6 if split else 2))
    spare = np.minimum(network.capacity, network.demand.sum()).sum() - network.demand.sum()
    # Filling capacities to the last unit is a subset-sum puzzle, on which the integer model is slow.
    # It then gets some extra room and places the large sites, and exchanges of small ones do the rest.
    puzzle = not split and spare < len(network) * typical / 50 and np.ptp(network.demand) > 0
    # With many places the integer model is slow in any case, and its split answer is rounded instead.
    rounded = not split and len(network) > _MOST_PACKED_PLACES
    eased = replace(
        network, capacity=network.capacity + puzzle * typical, rules=replace(network.rules, split=split or rounded)
    )
    found = _resolve_doubts(eased, regret, sizes, exactly)
    if found is not None and not puzzle and not rounded:
        return found
    labels = regret.argmin(axis=0)
    if found is not None:
        largest_last = np.argsort(found[2], kind="stable")
        labels[found[0][largest_last]] = found[1][largest_last]
    whole = None if puzzle else shed(network, regret, labels, work)
    whole = balance(network, regret, labels, work) if whole is None else whole
    return None if whole is None else (np.arange(count), whole, np.ones(count))


def _regret(network: CostMatrix, prices: Floats) -> Floats:
    """What a unit of demand pays on each route over its favourite."""
    paid = priced(network, prices)
    return paid - paid.min(axis=0)


def _resolve_doubts(
    network: CostMatrix, regret: Floats, sizes: Iterable[int], solve: Callable[[CostMatrix, Ints], Shares | None]
) -> Shares | None:
    """Send all but the most doubtful sites to their favourites, leaving more in doubt until `solve` succeeds."""
    favourite, _, margin = two_least(regret)
    margin[network.demand == 0] = np.inf
    for size in dict.fromkeys(min(size, len(margin)) for size in sizes):
        doubtful = np.sort(smallest(margin, size))
        rest = _residual(network, favourite, doubtful)
        found = None if rest is None else solve(rest, doubtful)
        if found is not None:
            settled = np.delete(np.arange(len(margin)), doubtful)
            site = np.append(settled, doubtful[found[0]])
            order = np.argsort(site, kind="stable")
            place, share = np.append(favourite[settled], found[1]), np.append(np.ones(len(settled)), found[2])
            return site[order], place[order], share[order]
    return None


def _residual(network: CostMatrix, favourite: Ints, doubtful: Ints) -> CostMatrix | None:
    """What is left for the doubtful sites when all others go to their favourites."""
    settled = network.demand.copy()
    settled[doubtful] = 0
    everyone = np.arange(len(settled))
    room = network.capacity * (1 + 1e-12) - sums_by(favourite, settled, len(network))
    limit = network.uncovered_limit - float(settled @ network.uncovered[favourite, everyone])
    if room.min() < 0 or limit < 0 or settled @ ~network.allowed[favourite, everyone]:
        return None
    return replace(network.sites(doubtful), capacity=room, uncovered_limit=limit)


def _shortest_reach(network: CostMatrix, work: Work) -> Assignment | None:
    """Bisect on the range for the assignment whose longest trip is least."""

    def within(reach: float) -> CostMatrix:
        return replace(network, rules=replace(network.rules, max_distance=reach))

    exact, least = len(network.demand) <= EXACT_SITES, network.distance.min(axis=0).max()
    lengths = network.distance[network.allowed & (network.distance >= least)]
    if len(lengths) > 1000 and not exact and least > 0:
        lengths = np.geomspace(least, lengths.max(), 1000)
    lengths = np.unique(lengths)
    # Most ranges fail even for split sites, which is far quicker to find out.
    lengths = lengths[bisect_left(lengths, True, key=lambda reach: may_have_room(within(reach), work)) :]
    best, step = None, 0
    while len(lengths) and (best is None or best.distance.max() > lengths[0] * (1 if exact else 1.002)):
        middle = min(step, len(lengths) - 1) if best is None else len(lengths) // 2
        found = allocate(within(lengths[middle]), work, any_will_do=True)
        if found is None:
            lengths, step = lengths[middle + 1 :], 4 * step + 1
        else:
            best, lengths = found, lengths[:middle][lengths[:middle] < found.distance.max()]
    if best is None:
        return allocate(network, work)
    return (allocate(within(best.distance.max()), work) if exact else None) or best


def may_have_room(network: CostMatrix, work: Work) -> bool:
    """False proves that the sites do not fit even if split. Sites that have the same routes are merged."""
    work.add(3 * network.distance.size)
    pattern = np.random.default_rng(0).random(len(network)) @ network.allowed
    _, first, kind = np.unique(pattern, return_index=True, return_inverse=True)
    merged = replace(network.sites(first), demand=sums_by(kind, network.demand), uncovered_limit=np.inf)
    return solve_exactly(replace(merged, rules=replace(network.rules, split=True)), None, work, 1).bound < np.inf
