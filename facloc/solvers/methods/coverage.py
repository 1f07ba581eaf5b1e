"""A start for the `coverage` objective, from a search that sees only which places reach which sites."""

import numpy as np

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.solvers.effort import Work

_FEW_ROUTES, _FEW_SITES = 2e5, 250  # Up to here the exact searches do well alone, on candidates and anywhere.
_MOST_ROUTES = 1e8
_ROUTES_ANYWHERE, _MOST_CROSSINGS = 4e7, 6000
_BUDGET_PER_FACILITY, _MOST_BUDGET, _MOST_TIMES = 1e8, 8e9, 8


def covering_start(problem: Problem, k: int, work: Work) -> list[Places]:
    """One network or none. It minds no constraint."""
    sites, places, count = len(problem.sites), problem.places.optional, k - len(problem.places.forced)
    routes = sites * (sites if problem.anywhere else len(places))
    is_small = sites <= _FEW_SITES if problem.anywhere else routes <= _FEW_ROUTES
    if not problem.objective.uncovered or problem.rules.ranged or is_small or routes > _MOST_ROUTES:
        return []
    from facloc.solvers.covering.local_search import crossing_points, maximal_cover

    if problem.anywhere:
        crossings = crossing_points(problem, int(min(_ROUTES_ANYWHERE / sites / 2, _MOST_CROSSINGS)), work)
        places = problem.new_at(np.hstack([problem.site_points.points, crossings]))
    if count > len(places):
        return []
    budget = work.budget(min(_BUDGET_PER_FACILITY * count, _MOST_BUDGET), _MOST_TIMES)
    chosen = maximal_cover(problem, places, count, budget, work)
    return [] if chosen is None else [problem.places.forced + places[chosen]]
