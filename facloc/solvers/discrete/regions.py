"""Many facilities among many candidates: solving one neighbourhood after another (Taillard's POPMUSIC).

A neighbourhood of facilities, their sites and the candidates around them is small enough for a
Lagrangian search, which interchange on the whole problem cannot match.
"""

import numpy as np

from facloc.arrays import smallest
from facloc.model.places import Places, PlaceStatus
from facloc.model.problem import Problem
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.branch_and_bound import BranchAndBound
from facloc.solvers.discrete.interchange import Interchange
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import nearest

_LEAST_FACILITIES = 20
_SITES_PER_REGION, _LEAST_REGION, _LARGEST_REGION = 500, 5, 30
_MOST_SITES, _MOST_CANDIDATES = 2500, 600
_BUDGET_PER_FACILITY, _MOST_BUDGET, _MOST_TIMES = 4e7, 7e9, 8
_REGION_BUDGET = 3e7
_VISITS = 3  # For each facility, since its neighbourhood last changed.
_GAIN = 1 - 1e-9
_GATHERING = Step(1e6, 30)


def suits_regions(problem: Problem, k: int) -> bool:
    count = k - len(problem.places.forced)
    is_free = not (problem.constrained or problem.costs.budget < np.inf or problem.has_surcharges)
    has_small_regions = count >= _LEAST_FACILITIES and _LEAST_REGION * len(problem.sites) <= _MOST_SITES * count
    return is_free and problem.objective.is_power_sum and has_small_regions


def improve_by_regions(problem: Problem, facilities: Places, work: Work) -> Places:
    forced, candidates, sites = problem.places.forced, problem.places.optional, problem.coresets.rows
    chosen, points = candidates.positions_of(facilities.optional), problem.optional_points
    size = int(np.clip(_SITES_PER_REGION * len(chosen) / len(sites), _LEAST_REGION, _LARGEST_REGION))
    visits = work.rng.random(len(chosen))
    deadline = work.deadline(min(_BUDGET_PER_FACILITY * len(chosen), _MOST_BUDGET), _MOST_TIMES)
    while work.spent < deadline and visits.min() < _VISITS:
        centres = np.hstack([points[:, chosen], problem.forced_points])
        region = smallest(squared_norm(points[:, chosen] - points[:, chosen[visits.argmin()], None]), size)
        visits[region] += 1
        local = sites.subset(np.isin(nearest(sites, centres)[0], region))
        if not len(local):
            continue
        drawn = local.subset(work.rng.permutation(len(local))[:_MOST_CANDIDATES])
        offered = np.append(chosen[region], np.setdiff1d(nearest(drawn, points)[0], chosen))
        # The facilities around the region stay, and may take over some of its sites.
        others = forced + candidates[np.delete(chosen, region)]
        border = (
            others[np.unique(nearest(local, problem.points(others))[0])].with_status(PlaceStatus.KEPT)
            if len(others)
            else others
        )
        matrix = cost_matrix_of(problem, candidates[offered] + border, local)
        work.count(_GATHERING, matrix.distance.size + len(sites))
        start = np.append(np.arange(len(region)), np.flatnonzero(matrix.forced))
        search = Interchange(matrix, len(start), work)
        tree = BranchAndBound(matrix, start, work, lambda guess, search=search: search.descend(guess)[0])  # type: ignore[misc]
        before = tree.cost
        tree.explore(_REGION_BUDGET)
        if tree.cost < before * _GAIN:
            found = offered[tree.best[~matrix.forced[tree.best]]]
            moved = region[~np.isin(chosen[region], found)]
            chosen[moved], visits[moved] = np.setdiff1d(found, chosen[region]), work.rng.random(len(moved))
    return forced + candidates[chosen]
