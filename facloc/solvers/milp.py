"""The integer model of a network: which places open, and how much of each site each one serves."""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work
from facloc.solvers.highs import Program


@dataclass(frozen=True)
class Plan:
    """`shares` is (places, sites), or None where nothing was found; an infinite bound proves there is none."""

    opened: Ints
    shares: Floats | None
    cost: float
    bound: float


def solve_exactly(
    network: CostMatrix,
    k: int | None,
    work: Work,
    nodes: int,
    gap: float = 1e-9,
    routes: Mask | None = None,
    start: Plan | None = None,
) -> Plan:
    """Open k places, or any number if k is None, using only `routes`."""
    routes = network.allowed if routes is None else routes & network.allowed
    if not routes.any(axis=0).all():
        return Plan(np.arange(0), None, np.inf, np.inf)
    place, site = np.nonzero(routes)
    flows = np.arange(len(place))
    optional = np.arange(network.pinned, len(network))
    doors = optional - network.pinned + len(flows)
    whole = np.full(len(flows), network.capacitated and not network.rules.split)
    costs = np.append(network.unit_cost[place, site] * network.demand[site], network.opening[optional])
    program = Program(costs, np.append(whole, np.ones(len(doors), bool)))
    program.require(site, flows, 1.0, np.ones(len(network.demand)), 1.0)
    if len(doors):
        gated = flows[place >= network.pinned]
        rows = np.tile(np.arange(len(gated)), 2)
        columns = np.append(gated, doors[place[gated] - network.pinned])
        program.require(rows, columns, np.repeat([1.0, -1.0], len(gated)), -np.inf, np.zeros(len(gated)))
        if k is not None:
            program.require(0, doors, 1.0, k - network.pinned, k - network.pinned)
        if network.budgeted:
            unit = network.building.max() / 1e3 or 1.0
            low, high = network.building_range
            program.require(0, doors, network.building[optional] / unit, low / unit, high / unit)
    _limit_demand(program, network, place, site, doors)
    guess = None
    if start is not None and start.shares is not None:
        guess = np.append(start.shares[place, site], np.isin(optional, start.opened).astype(float))
    answer = program.solve(work, nodes, gap, guess)
    constant = float(network.opening[: network.pinned].sum())
    if answer.values is None:
        return Plan(np.arange(0), None, np.inf, answer.bound + constant)
    shares = np.zeros(routes.shape)
    shares[place, site] = np.where(answer.values[flows] > 1e-10, answer.values[flows], 0)
    opened = np.append(np.arange(network.pinned), optional[answer.values[doors] > 0.5])
    return Plan(opened, shares / shares.sum(axis=0), float(costs @ answer.values) + constant, answer.bound + constant)


def _limit_demand(program: Program, network: CostMatrix, place: Ints, site: Ints, doors: Ints) -> None:
    """Add the capacities and the service share."""
    total = network.demand.sum()
    # A power of two keeps whole demands whole, at a size where the solver's tolerance is below ours.
    scale = 1.0 if 300 <= total <= 1e7 else 2.0 ** round(np.log2(1e4 / (total or 1.0)))
    flows, demand = np.arange(len(place)), network.demand[site] * scale
    if network.capacitated:
        room = np.minimum(network.capacity, total) * scale
        pinned = np.arange(len(network)) < network.pinned
        rows = np.append(place, np.flatnonzero(~pinned))
        program.require(rows, np.append(flows, doors), np.append(demand, -room[~pinned]), -np.inf, room * pinned)
        if len(doors):
            program.require(0, doors, room[~pinned], total * scale - room[pinned].sum(), np.inf)
    if network.serviced:
        far = network.uncovered[place, site]
        limit = max(network.uncovered_limit - 0.9e-9 * total, 0)
        program.require(0, flows[far], demand[far], -np.inf, limit * scale)
