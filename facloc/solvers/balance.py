"""Making whole sites fit capacities that leave little or no room, by exchanging them in pairs."""

import numpy as np

from facloc.model.arrays import Floats, Ints, smallest, sums_by
from facloc.model.objectives import SLACK
from facloc.solvers.effort import Work
from facloc.solvers.network import Network

_SITES_PER_SIDE = 400
_EXCHANGES = 25


def balance(network: Network, regret: Floats, labels: Ints, work: Work) -> Ints | None:
    """Labels within capacity, or None. `regret` is what a unit of demand pays over its favourite.

    Neighbouring places are joined in a tree around the roomiest. From the leaves inwards, each is
    brought to its capacity by exchanges with its parent, so the root takes up what is left.
    """
    demand, labels = network.demand, labels.copy()
    capacity = np.minimum(network.capacity * (1 + SLACK) / 2, demand.sum())
    regret = np.where(network.allowed, regret, np.inf)
    if network.serviced:
        regret[network.uncovered & ~network.uncovered[labels, np.arange(len(labels))]] = np.inf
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
