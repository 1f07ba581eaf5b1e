"""What places gain at given prices."""

import numpy as np

from facloc.arrays import Floats, Ints, Mask, blocks
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Step, Work
from facloc.solvers.relaxation.knapsacks import Market, Search, fill, gainful_routes

SPLIT = Search(np.inf, 0)
SCANNING, FILLING = Step(20_000, 0.7), Step(20_000, 12)
_ROUTES_AT_ONCE = 1 << 20
NONE_FAR = np.zeros((0, 0), bool)


def far_routes(matrix: CostMatrix) -> Mask:
    return matrix.uncovered if matrix.serviced else NONE_FAR


def filled(
    cost: Floats, is_far: Mask, places: Ints, capacity: Floats, market: Market, search: Search, work: Work
) -> tuple[Floats, Floats]:
    """The gains of the `places`, which have these capacities, and the rents on them."""
    gains, rents = np.zeros((2, len(places)))
    for part in blocks(len(places), len(market.prices), _ROUTES_AT_ONCE):
        routes = gainful_routes(cost, is_far, market, capacity[part], rents[part], places[part])
        gains[part], rents[part], effort = fill(routes, market, search, np.empty(len(routes.sites)))
        work.count(SCANNING, len(routes.capacity) * len(market.prices))
        work.count(FILLING, effort)
    return gains, rents
