"""Heuristic concentration (Rosing and ReVelle, 1997): the integer model on the few places that good choices use."""

from dataclasses import replace

import numpy as np

from facloc.arrays import Ints
from facloc.solvers.assignment.duals import Appraisal
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work
from facloc.solvers.milp import MilpSolution, solve_exactly

_BUDGET, _MOST_TIMES = 2e9, 10
_GAP = 1e-4
_ROUTES_PER_SITE = 4  # Beyond its best, for every k places.


def best_assigned(matrix: CostMatrix, ranked: list[tuple[Ints, Appraisal]], work: Work) -> MilpSolution | None:
    """The set of places that is cheapest once its sites are assigned exactly."""
    best, least, deadline = None, np.inf, work.deadline(_BUDGET, _MOST_TIMES)
    for chosen, appraisal in ranked[: work.effort.exactly_assigned]:
        if appraisal.breach or appraisal.cost >= least * (1 - _GAP) or work.spent > deadline:
            break
        found = _within(matrix.all_open(), chosen, len(chosen), work, None)
        if found.cost < least:
            best, least = found, found.cost
    return best


def concentrated(
    matrix: CostMatrix, k: int, finalists: list[Ints], incumbent: MilpSolution | None, work: Work
) -> MilpSolution | None:
    kept = set() if incumbent is None else set(incumbent.opened.tolist())
    for chosen in finalists:
        if len(kept) >= k + k * work.effort.recombined_spares:
            break
        kept |= set(chosen.tolist())
    found = _within(matrix, np.array(sorted(kept)), k, work, incumbent)
    return found if found.cost < (np.inf if incumbent is None else incumbent.cost) else incumbent


def _within(matrix: CostMatrix, kept: Ints, k: int, work: Work, start: MilpSolution | None) -> MilpSolution:
    """The best solution that opens only `kept` places, each site on one of its shorter routes."""
    part = matrix.places(kept)
    rank = min(len(kept) - 1, _ROUTES_PER_SITE * len(kept) // k)
    lengths = part.distance if part.lanes is None else np.where(part.allowed, part.unit_cost, np.inf)
    routes = lengths <= np.partition(lengths, rank, axis=0)[rank]
    if start is not None and start.shares is not None:
        routes |= start.shares[kept] > 0
        start = replace(start, opened=np.searchsorted(kept, start.opened), shares=start.shares[kept])
    found = solve_exactly(part, k, work, work.effort.recombining_nodes, _GAP, routes, start)
    if found.shares is None:
        return found
    shares = np.zeros(matrix.distance.shape)
    shares[kept] = found.shares
    return replace(found, opened=kept[found.opened], shares=shares)
