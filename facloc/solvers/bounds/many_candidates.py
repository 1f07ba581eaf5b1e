"""The Lagrangian bound for more routes than one matrix holds: prices are found on cells and checked on the rows."""

from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, blocks
from facloc.model import cost_model
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, Proof
from facloc.solvers.bounds.anywhere import MOST_PAIRS, bound_anywhere
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.lagrangian import first_prices, gains, lagrangian_bound, relax
from facloc.solvers.effort import Step, Work
from facloc.spatial.points import WeightedPoints

_LEAST_CELLS, _CELLS_PER_FACILITY = 2048, 32
_MOST_ROUTES_ON_ROWS, _MOST_ROUTES_ON_CELLS = 5e9, 3 * MOST_PAIRS
_FIRST_MARKUP = 0.5
_ROUTES_AT_ONCE, _CHECKING = 1 << 20, Step(1e7, 0)


def bound_many_candidates(problem: Problem, facilities: Places, work: Work) -> Proof | None:
    """A bound on every network of this size; the better the `facilities`, the tighter."""
    candidates, forced, rows = problem.places.optional, problem.places.forced, problem.coresets.rows
    cells = problem.coresets.about(max(_LEAST_CELLS, _CELLS_PER_FACILITY * len(facilities)))
    if len(candidates) * len(rows) > _MOST_ROUTES_ON_ROWS or len(candidates) * len(cells) > _MOST_ROUTES_ON_CELLS:
        if not problem.objective.is_power_sum or problem.minimises_total_cost:
            return None
        # Candidates are some of the places on the ground, so a bound for anywhere holds for them.
        free = replace(problem, places=forced, anywhere=True)
        return bound_anywhere(free, free.with_new(problem.points(facilities.optional)), work)[0]
    markup = _markups(problem, facilities, cells, work)[rows.assign(cells.points[:, None])[0][0]]
    prices = np.clip(_least_costs(problem, facilities, rows) + markup, 0, _least_costs(problem, forced, rows))
    prices *= rows.weights
    reduced = cost_model.opening_costs(problem, candidates)
    for part in blocks(len(rows), len(candidates), _ROUTES_AT_ONCE):
        work.count(_CHECKING)
        reduced -= gains(_unit_costs(problem, candidates, rows.subset(part)) * rows.weights[part], prices[part])
    bound = lagrangian_bound(prices.sum(), np.sort(reduced)[: len(facilities.optional)])
    bound += float(cost_model.opening_costs(problem, forced).sum())
    return cost_model.as_minimised(problem, LowerBound(max(bound, 0.0)), len(facilities))


def _markups(problem: Problem, facilities: Places, cells: WeightedPoints, work: Work) -> Floats:
    """What each cell's price is above its cost from the facilities, for a unit of demand."""
    candidates, chosen = problem.places.optional, facilities.optional
    held = _unit_costs(problem, facilities, cells) * cells.weights
    own, start = held.min(axis=0), first_prices(held, _FIRST_MARKUP)
    costs, opening = (
        _unit_costs(problem, candidates, cells) * cells.weights,
        cost_model.opening_costs(problem, candidates),
    )
    caps = _least_costs(problem, problem.places.forced, cells) * cells.weights
    target = float(own.sum() + cost_model.opening_costs(problem, chosen).sum())
    found = relax(costs, opening, caps, len(chosen), start, target, work.effort.coreset_steps, work)
    return (found.prices - own) / cells.weights


def _unit_costs(problem: Problem, places: Places, sites: WeightedPoints) -> Floats:
    return cost_matrix_of(problem, places, sites).without_tiebreak().unit_cost


def _least_costs(problem: Problem, places: Places, sites: WeightedPoints) -> Floats:
    if not len(places):
        return np.full(len(sites), np.inf)
    parts = blocks(len(sites), len(places))
    return np.concatenate([_unit_costs(problem, places, sites.subset(part)).min(axis=0) for part in parts])
