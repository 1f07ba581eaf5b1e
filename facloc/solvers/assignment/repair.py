"""Making whole sites fit capacities without an integer model.

`regret` is what a unit of demand pays on each route over its favourite.
"""

import numpy as np

from facloc.arrays import Floats, Ints, Mask, smallest, sums_by
from facloc.model.objectives import SLACK
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work

_SITES_PER_SIDE = 400
_EXCHANGES = 25
_RUNAWAY_PRICE = 1e12  # Times the largest regret: past it, full places only outbid one another.


def shed(network: CostMatrix, regret: Floats, labels: Ints, work: Work) -> Ints | None:
    """Labels within capacity, or None, by raising each overloaded place's price until enough sites leave."""
    demand, labels, limits = network.demand, labels.copy(), network.capacity * SLACK
    regret = np.where(_open_routes(network, labels), regret, np.inf)
    loads = sums_by(labels, demand, len(limits))
    prices, visits = np.zeros((2, len(limits)))
    hopeless = _RUNAWAY_PRICE * regret.max(where=regret < np.inf, initial=0)
    for _ in range(100 * len(limits)):
        place = int((loads - limits).argmax())
        over = loads[place] - limits[place]
        if over <= 0:
            return labels
        rows = np.flatnonzero((labels == place) & (demand > 0))
        work.add(50_000 + len(labels) + 5 * len(rows) * len(limits))
        paid = regret[:, rows] + prices[:, None]
        here, paid[place] = paid[place].copy(), np.inf
        margin = paid.min(axis=0) - here
        # A site much larger than the excess would leave paid-for room empty.
        cost = np.maximum(margin, 0) * demand[rows] + prices[place] * np.maximum(demand[rows] - over, 0)
        leaver = int((cost / np.minimum(demand[rows], over)).argmin())
        if margin[leaver] == np.inf or prices[place] > hopeless:
            break
        target, site = int(paid[:, leaver].argmin()), rows[leaver]
        # The step grows with each visit, or two full neighbours would pass a site to and fro for long.
        visits[place] += 1
        step = 0.01 * visits[place] * float(np.median(np.abs(margin[margin < np.inf])))
        prices[place] += max(float(margin[leaver]), 0) + step
        labels[site] = target
        loads[[place, target]] += [-demand[site], demand[site]]
    return None


def _open_routes(network: CostMatrix, labels: Ints) -> Mask:
    """The routes in range that give up no coverage that is promised."""
    losing = network.uncovered & ~network.uncovered[labels, np.arange(len(labels))]
    return network.allowed & ~losing if network.serviced else network.allowed


def balance(network: CostMatrix, regret: Floats, labels: Ints, work: Work) -> Ints | None:
    """Labels within capacities that have no room to spare, or None.

    Neighbouring places are joined in a tree around the roomiest. From the leaves inwards, each is
    brought to its capacity by exchanges with its parent, so the root takes up what is left.
    """
    demand, labels = network.demand, labels.copy()
    capacity = np.minimum(network.capacity * (1 + SLACK) / 2, demand.sum())
    regret = np.where(_open_routes(network, labels), regret, np.inf)
    room = np.maximum(capacity - sums_by(labels, demand, len(capacity)), 0)
    slack = capacity.sum() - demand.sum()
    # The room that each place may leave unused: most of what it has now, and a share of the rest.
    unused = room * (0.9 * slack / (room.sum() or 1.0))
    unused += (slack - unused.sum() + unused.max()) / len(room)
    for place, parent in _tree(regret, labels, int(room.argmax()))[::-1]:
        for _ in range(_EXCHANGES):
            over = demand[labels == place].sum() - capacity[place]
            if -unused[place] <= over <= 0:
                break
            work.add(2e6 + 10 * len(labels))
            _exchange(demand, regret, labels, place, parent, over, over + unused[place])
    return labels if (sums_by(labels, demand, len(capacity)) <= network.capacity * SLACK).all() else None


def _tree(regret: Floats, labels: Ints, root: int) -> list[tuple[int, int]]:
    """Each place with its parent, in the order they join, along the borders that have the most sites."""
    k = len(regret)
    others = np.where(np.arange(k)[:, None] == labels, np.inf, regret).argmin(axis=0)
    border = np.bincount(labels * k + others, minlength=k * k).reshape(k, k)
    border, joined, edges = border + border.T, np.arange(k) == root, []
    while not joined.all():
        place, parent = divmod(int(np.where(~joined[:, None] & joined, border, -1).argmax()), k)
        joined[place] = True
        edges.append((place, parent))
    return edges


def _exchange(demand: Floats, regret: Floats, labels: Ints, place: int, parent: int, low: float, high: float) -> None:
    """Trade one site for one or none, so that `place` sheds between `low` and `high` or comes nearer to it."""
    sides = []
    for source, target in ((place, parent), (parent, place)):
        rows = np.flatnonzero((labels == source) & (regret[target] < np.inf))
        cost = (regret[target, rows] - regret[source, rows]) * demand[rows]
        cheapest = smallest(cost / np.sqrt(demand[rows] + 1e-300), _SITES_PER_SIDE)
        sides.append((rows[cheapest], np.append(demand[rows[cheapest]], 0), np.append(cost[cheapest], 0)))
    (leaving, shed, leave_cost), (coming, gained, come_cost) = sides
    net, cost = shed[:, None] - gained, leave_cost[:, None] + come_cost
    miss = np.maximum(np.maximum(low - net, net - high), 0)
    # The cheapest trade that fits; failing that, the cheapest that goes a good part of the way.
    wanted = miss <= (0 if not miss.min() else miss.min() + 0.5 * (miss[-1, -1] - miss.min()))
    out, back = np.unravel_index(np.where(wanted, cost, np.inf).argmin(), cost.shape)
    labels[leaving[out : out + 1]], labels[coming[back : back + 1]] = parent, place
