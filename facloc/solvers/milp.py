"""The integer model: which places open, and how much of each site each one serves.

It is the strong formulation of Balinski (1965), with a constraint for every route to an optional place.
"""

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.model.objectives import SLACK
from facloc.records import record
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work
from facloc.solvers.highs import EXACT_GAP, Program, scale_to

_LEAST_SHARE = 1e-10  # Below it, a share is the solver's rounding.
_DEAREST_BUILDING = 1e3  # In the budget's constraint, so that the solver's tolerance is below ours.
_LEAST_DEMAND, _USUAL_DEMAND, _MOST_DEMAND = 300, 1e4, 1e7  # Total demands at which the same holds.
_SHARE_MARGIN = 0.9 * (SLACK - 1)  # The solver uses its own tolerance, so most of ours is kept back.


@record
class MilpSolution:
    """`shares` is (places, sites), or None where nothing was found; an infinite bound proves there is none."""

    opened: Ints
    shares: Floats | None
    cost: float
    bound: float


@record
class _Variables:
    """The model's columns: a share for each route, a yes or no for each optional place, and the loan."""

    place: Ints
    site: Ints
    flows: Ints
    optional: Ints
    is_open: Ints
    loan: int


def solve_exactly(
    matrix: CostMatrix,
    k: int | None,
    work: Work,
    nodes: int,
    gap: float = EXACT_GAP,
    routes: Mask | None = None,
    start: MilpSolution | None = None,
) -> MilpSolution:
    """Open k places, or any number if k is None, using only `routes`."""
    routes = matrix.allowed if routes is None else routes & matrix.allowed
    if not routes.any(axis=0).all():
        return MilpSolution(np.arange(0), None, np.inf, np.inf)
    place, site = np.nonzero(routes)
    optional = np.flatnonzero(~matrix.forced)
    is_open = len(place) + np.arange(len(optional))
    variables = _Variables(place, site, np.arange(len(place)), optional, is_open, len(place) + len(optional))
    program = _program(matrix, k, variables)
    guess = None
    if start is not None and start.shares is not None:
        guess = np.append(start.shares[place, site], np.isin(optional, start.opened).astype(float))
    answer = program.solve(work, nodes, gap, guess)
    constant = float(matrix.opening[matrix.forced].sum())
    if answer.values is None:
        return MilpSolution(np.arange(0), None, np.inf, answer.bound + constant)
    shares, flows = np.zeros(routes.shape), answer.values[variables.flows]
    shares[place, site] = np.where(flows > _LEAST_SHARE, flows, 0)
    opened = np.append(np.flatnonzero(matrix.forced), optional[answer.values[is_open] == 1])
    cost = float(program.costs @ answer.values) + constant
    return MilpSolution(opened, shares / shares.sum(axis=0), cost, answer.bound + constant)


def _program(matrix: CostMatrix, k: int | None, variables: _Variables) -> Program:
    place, site, flows, is_open = variables.place, variables.site, variables.flows, variables.is_open
    largest_loan = matrix.loan_cost(matrix.building.sum())
    loan = [largest_loan] if largest_loan else []
    costs = np.concatenate(
        [matrix.unit_cost[place, site] * matrix.demand[site], matrix.opening[variables.optional], loan]
    )
    whole = np.repeat([matrix.packs_whole_sites, True, False], [len(flows), len(is_open), len(loan)])
    program = Program(costs, whole)
    program.require(site, flows, 1.0, np.ones(len(matrix.demand)), 1.0)
    if len(is_open):
        gated = flows[~matrix.forced[place]]
        rows = np.tile(np.arange(len(gated)), 2)
        columns = np.append(gated, is_open[np.searchsorted(variables.optional, place[gated])])
        program.require(rows, columns, np.repeat([1.0, -1.0], len(gated)), -np.inf, np.zeros(len(gated)))
        if k is not None:
            count = k - int(matrix.forced.sum())
            program.require(0, is_open, 1.0, count, count)
    if matrix.budgeted and (loan or len(is_open)):
        _limit_building(program, matrix, variables, bool(loan))
    _limit_demand(program, matrix, variables)
    return program


def _limit_building(program: Program, matrix: CostMatrix, variables: _Variables, may_borrow: bool) -> None:
    unit = matrix.building.max() / _DEAREST_BUILDING or 1.0
    columns, amounts = variables.is_open, matrix.building[variables.optional]
    if may_borrow:
        columns, amounts = np.append(columns, variables.loan), np.append(amounts, matrix.budget - matrix.building.sum())
    left = matrix.budget - matrix.building[matrix.forced].sum()
    program.require(0, columns, amounts / unit, -np.inf, left / unit)


def _limit_demand(program: Program, matrix: CostMatrix, variables: _Variables) -> None:
    """Add the capacities and the service share."""
    total, forced, flows, is_open = matrix.demand.sum(), matrix.forced, variables.flows, variables.is_open
    scale = 1.0 if _LEAST_DEMAND <= total <= _MOST_DEMAND else scale_to(_USUAL_DEMAND, total or 1.0)
    demand = matrix.demand[variables.site] * scale
    if matrix.capacitated:
        room = np.minimum(matrix.capacity, total) * scale
        rows = np.append(variables.place, variables.optional)
        program.require(rows, np.append(flows, is_open), np.append(demand, -room[~forced]), -np.inf, room * forced)
        if len(is_open):
            program.require(0, is_open, room[~forced], total * scale - room[forced].sum(), np.inf)
    if matrix.serviced:
        far = matrix.uncovered[variables.place, variables.site]
        limit = max(matrix.uncovered_limit - _SHARE_MARGIN * total, 0)
        program.require(0, flows[far], demand[far], -np.inf, limit * scale)
