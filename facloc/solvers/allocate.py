"""The assignment step under capacities: who serves whom, for a given set of open places."""

from dataclasses import replace

import numpy as np

from facloc.model.arrays import Floats, Ints, Mask, smallest
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.solution import Assignment
from facloc.solvers.effort import Work
from facloc.solvers.exact import solve_exactly
from facloc.solvers.network import Network
from facloc.solvers.prices import appraise, priced

EXACT_SITES = 250  # Up to here every site goes into the integer model.
_ROUTES_PER_SITE = 3


def allocate(network: Network, work: Work) -> Assignment | None:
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
    if (np.bincount(nearest, network.demand, len(network)) <= network.capacity * SLACK).all():
        return _assignment(network, everyone, nearest, np.ones(len(nearest)))
    if len(nearest) <= EXACT_SITES:
        # Weigh distance as heavily as whole units of coverage allow, so that the solver can see it.
        lightest = network.demand.min(where=network.demand > 0, initial=np.inf)
        farthest = network.distance.max(where=network.allowed, initial=1e-300) / network.rules.service_distance
        tiebreak = np.clip(0.01 * lightest / network.demand.sum() / max(farthest, 1), 1e-6, 1e-3)
        shares = solve_exactly(replace(network, tiebreak=tiebreak), None, work, nodes=2000, gap=1e-7).shares
        found = None if shares is None else _entries(shares)
    else:
        found = _by_prices(replace(network, tiebreak=1e-2), work)
    return None if found is None else _assignment(network, *found)


def _entries(shares: Floats) -> tuple[Ints, Ints, Floats]:
    site, place = np.nonzero(shares.T)
    return site, place, shares[place, site]


def _assignment(network: Network, site: Ints, place: Ints, share: Floats) -> Assignment:
    # A site without demand uses no capacity, and the model is indifferent to where it goes.
    idle = network.demand[site] == 0
    place[idle] = network.distance[:, site[idle]].argmin(axis=0)
    return Assignment(site, place, network.distance[place, site], share * network.demand[site])


def _by_prices(network: Network, work: Work, start: Floats | None = None) -> tuple[Ints, Ints, Floats] | None:
    """Prices settle the sites that have a clear favourite, and the doubtful rest is solved again."""
    count = len(network.demand)
    if start is None and count > 40_000:
        sample = network.sites(np.arange(0, count, count // 20_000))
        scaled = sample.demand * network.demand.sum() / (sample.demand.sum() or 1.0)
        start = appraise(replace(sample, demand=scaled), work).prices if scaled.any() else None
    prices = appraise(network, work, start).prices
    final = count <= 40 * EXACT_SITES
    if final:
        prices = appraise(network, work, prices, softness=0.002).prices
    paid = priced(network, prices)
    favourite, everyone = paid.argmin(axis=0), np.arange(count)
    paid -= paid[favourite, everyone]
    paid[favourite, everyone] = np.inf
    margin = np.where(network.demand > 0, paid.min(axis=0), np.inf)
    paid[favourite, everyone] = 0
    size = min(max(120, 10 * len(network)), count) if final else count // 6
    for attempt in range(3 if not network.rules.split else 6):
        doubtful = np.sort(smallest(margin, size * 3**attempt))
        rest = _residual(network, favourite, doubtful)
        if rest is None:
            continue
        if final:
            shares = _solve_doubtful(rest, paid[:, doubtful], _ROUTES_PER_SITE + attempt, network, work)
            found = None if shares is None else _entries(shares)
        else:
            found = _by_prices(rest, work, prices) if len(doubtful) < count else None
        if found is not None:
            settled = np.delete(everyone, doubtful)
            site = np.append(settled, doubtful[found[0]])
            order = np.argsort(site, kind="stable")
            place, share = np.append(favourite[settled], found[1]), np.append(np.ones(len(settled)), found[2])
            return site[order], place[order], share[order]
        if len(doubtful) == count:
            break
    return None


def _residual(network: Network, favourite: Ints, doubtful: Ints) -> Network | None:
    """What is left for the doubtful sites when all others go to their favourites."""
    settled = network.demand.copy()
    settled[doubtful] = 0
    everyone = np.arange(len(settled))
    room = network.capacity * (1 + 1e-12) - np.bincount(favourite, settled, len(network))
    limit = network.uncovered_limit - float(settled @ network.uncovered[favourite, everyone])
    if room.min() < 0 or limit < 0 or settled @ ~network.allowed[favourite, everyone]:
        return None
    return replace(network.sites(doubtful), capacity=room, uncovered_limit=limit)


def _solve_doubtful(rest: Network, regret: Floats, width: int, whole: Network, work: Work) -> Floats | None:
    rank = min(width, len(rest)) - 1
    routes: Mask = regret <= np.partition(regret, rank, axis=0)[rank]
    # The gap is meant for the whole assignment, of which these sites are a small part.
    gap = min(3e-4 * whole.demand.sum() / (rest.demand.sum() or 1.0), 0.02)
    return solve_exactly(rest, None, work, nodes=30, gap=gap, routes=routes).shares


def _shortest_reach(network: Network, work: Work) -> Assignment | None:
    """Bisect on the range for the assignment whose longest trip is least."""
    best = allocate(network, work)
    if best is None:
        return None
    lengths = network.distance[network.distance >= network.distance.min(axis=0).max()]
    lengths = np.unique(lengths[lengths < best.distance.max()])
    precision = 0 if len(network.demand) <= EXACT_SITES else 2e-3
    middle = 0
    while len(lengths) and best.distance.max() > lengths[0] * (1 + precision):
        found = allocate(replace(network, rules=replace(network.rules, max_distance=lengths[middle])), work)
        if found is None:
            lengths = lengths[middle + 1 :]
        else:
            best, lengths = found, lengths[:middle][lengths[:middle] < found.distance.max()]
        middle = len(lengths) // 2
    return best
