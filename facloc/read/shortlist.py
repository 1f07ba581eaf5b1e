"""On roads without candidates, the first places to try: every site where that is affordable, else a spread of them."""

from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Ints, sums_by
from facloc.model.problem import Problem, places_at
from facloc.read.roads import Roads, on_roads, with_places
from facloc.roads.router import distinct
from facloc.settings import Settings
from facloc.solvers.effort import EFFORTS
from facloc.spatial.points import farthest_first

_LEAST_PLACES, _PLACES_PER_FACILITY = 100, 3
_OUTLYING_SHARE = 0.3  # Of the places go by distance alone, for a range or the longest trip.
_REACHING_ROUNDS = 4


def shortlisted(problem: Problem, roads: Roads, settings: Settings) -> tuple[Problem, list[str]]:
    sites = problem.sites.coordinates
    assert sites is not None
    largest = settings.k[-1] if isinstance(settings.k, tuple) else 0
    count = max(
        EFFORTS[settings.effort].road_routes // len(problem.sites), _LEAST_PLACES, _PLACES_PER_FACILITY * largest
    )
    position = distinct(sites)[1]
    rows = np.sort(np.unique(position, return_index=True)[1])
    if len(rows) > count:
        demand = sums_by(position, problem.sites.demand)[position[rows]]
        rows = rows[_spread(problem.geometry.embed(sites[:, rows]), demand, count, settings.seed)]
    places = problem.places + places_at(sites[:, rows], problem.costs, problem.rules)
    problem, notes = on_roads(replace(problem, places=places, anywhere=False, shortlisted=True), roads)
    for _ in range(_REACHING_ROUNDS):
        is_beyond = problem.distances.nearest(problem.places)[1] > problem.rules.longest_allowed
        beyond = np.flatnonzero(is_beyond & ~np.isin(position, position[rows]))
        if not len(beyond):
            break
        added = beyond[farthest_first(problem.geometry.embed(sites[:, beyond]), count // _REACHING_ROUNDS)]
        rows = np.append(rows, added)
        problem = with_places(problem, roads, places_at(sites[:, added], problem.costs, problem.rules))[0]
    return problem, notes


def _spread(points: Floats, demand: Floats, count: int, seed: int) -> Ints:
    """Sites drawn without repeats, the heavy ones more often, and the outlying ones."""
    outlying = farthest_first(points, int(_OUTLYING_SHARE * count))
    luck = np.random.default_rng(seed).exponential(size=len(demand)) / np.sqrt(demand + demand.mean() * 1e-9)
    luck[outlying] = -1
    return np.sort(np.argsort(luck, kind="stable")[:count])
