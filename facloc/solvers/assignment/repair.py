"""Making whole sites fit capacities without an integer model: by an auction (after Bertsekas), or by exchanges.

`regret` is what a unit of demand pays on each route over its favourite.
"""

import numpy as np

from facloc.arrays import TINY, Floats, Ints, Mask, smallest, sums_by
from facloc.model.objectives import SLACK
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Step, Work

_SITES_PER_SIDE = 400
_EXCHANGES = 25
_BIDS_PER_PLACE = 100
_BID_STEP = 0.01  # Of a typical margin, for each visit to the place.
_KEPT_ROOM = 0.9  # The share of the spare capacity that stays where it is.
_BID, _BID_PASSES, _EXCHANGE = Step(50_000, 1), 5, Step(2e6, 10)
_RUNAWAY_PRICE = 1e12  # Times the largest regret: past it, full places only outbid one another.


def auction(matrix: CostMatrix, regret: Floats, labels: Ints, work: Work) -> Ints | None:
    """Labels within capacity, or None, by raising each overloaded place's price until enough sites leave."""
    demand, labels, limits = matrix.demand, labels.copy(), matrix.capacity * SLACK
    regret = np.where(_open_routes(matrix, labels), regret, np.inf)
    loads = sums_by(labels, demand, len(limits))
    prices, visits = np.zeros((2, len(limits)))
    hopeless = _RUNAWAY_PRICE * regret.max(where=regret < np.inf, initial=0)
    for _ in range(_BIDS_PER_PLACE * len(limits)):
        place = int((loads - limits).argmax())
        over = loads[place] - limits[place]
        if over <= 0:
            return labels
        rows = np.flatnonzero((labels == place) & (demand > 0))
        work.count(_BID, len(labels) + _BID_PASSES * len(rows) * len(limits))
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
        step = _BID_STEP * visits[place] * float(np.median(np.abs(margin[margin < np.inf])))
        prices[place] += max(float(margin[leaver]), 0) + step
        labels[site] = target
        loads[[place, target]] += [-demand[site], demand[site]]
    return None


def _open_routes(matrix: CostMatrix, labels: Ints) -> Mask:
    """The routes in range that give up no coverage that is promised."""
    losing = matrix.uncovered & ~matrix.uncovered[labels, np.arange(len(labels))]
    return matrix.allowed & ~losing if matrix.serviced else matrix.allowed


def exchange_along_tree(matrix: CostMatrix, regret: Floats, labels: Ints, work: Work) -> Ints | None:
    """Labels within capacities that have no room to spare, or None.

    Neighbouring places are joined in a tree around the roomiest. From the leaves inwards, each is
    brought to its capacity by exchanges with its parent, so the root takes up what is left.
    """
    demand, labels = matrix.demand, labels.copy()
    capacity = np.minimum(matrix.capacity * (1 + SLACK) / 2, demand.sum())
    regret = np.where(_open_routes(matrix, labels), regret, np.inf)
    room = np.maximum(capacity - sums_by(labels, demand, len(capacity)), 0)
    slack = capacity.sum() - demand.sum()
    # The room that each place may leave unused: most of what it has now, and a share of the rest.
    unused = room * (_KEPT_ROOM * slack / (room.sum() or 1.0))
    unused += (slack - unused.sum() + unused.max()) / len(room)
    for place, parent in _tree(regret, labels, int(room.argmax()))[::-1]:
        for _ in range(_EXCHANGES):
            over = demand[labels == place].sum() - capacity[place]
            if -unused[place] <= over <= 0:
                break
            work.count(_EXCHANGE, len(labels))
            _exchange(demand, regret, labels, place, parent, over, over + unused[place])
    return labels if (sums_by(labels, demand, len(capacity)) <= matrix.capacity * SLACK).all() else None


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
        cheapest = smallest(cost / np.sqrt(demand[rows] + TINY), _SITES_PER_SIDE)
        sides.append((rows[cheapest], np.append(demand[rows[cheapest]], 0), np.append(cost[cheapest], 0)))
    (leaving, shed, leave_cost), (coming, gained, come_cost) = sides
    net, cost = shed[:, None] - gained, leave_cost[:, None] + come_cost
    miss = np.maximum(np.maximum(low - net, net - high), 0)
    # The cheapest trade that fits; failing that, the cheapest that goes half the way.
    wanted = miss <= (0 if not miss.min() else (miss.min() + miss[-1, -1]) / 2)
    out, back = np.unravel_index(np.where(wanted, cost, np.inf).argmin(), cost.shape)
    labels[leaving[out : out + 1]], labels[coming[back : back + 1]] = parent, place
