"""`worst` with whole sites in capacities: on candidates, or on all crossings of the circles around a few sites."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution
from facloc.solvers.assignment.cheapest import assignment_of
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.covering.p_centre import Reach
from facloc.solvers.covering.set_cover import circle_points
from facloc.solvers.discrete.selection import PACKING_ROUTES
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import at_cheapest, evaluate
from facloc.solvers.location_allocation.pool import CROSSING_SITES
from facloc.solvers.methods.packing import FEW_SITES, centred, leading_networks, with_flows

_SHARE_PER_RANGE, _RANGES = 0.3, 3  # The second is times the usual number.
_WIDENING, _MOST_ROUTES = 1.5, 1e5
_CLOSED, _REOPENED = 1.01, 0.85  # Ratios of the bisection's two ends.


def suits_packing_in_range(problem: Problem, work: Work) -> bool:
    """It proves nothing, which on candidates the exact assignments can."""
    if not problem.capacitated or problem.rules.split or problem.rules.service_share or len(problem.sites) <= FEW_SITES:
        return False
    if problem.anywhere:
        return len(problem.sites) <= CROSSING_SITES
    return not work.must_prove and PACKING_ROUTES < len(problem.places) * len(problem.sites) <= _MOST_ROUTES


def pack_for_least_range(problem: Problem, reach: Reach, starts: Sequence[Places], work: Work) -> Solution | None:
    """A bisection in which facilities move to the middle of their sites. None if it is not needed, or fails."""
    best, low, longest = at_cheapest(problem, reach.facilities, work), reach.longest, problem.rules.max_distance
    if best.feasible:
        return None
    best = min([best, *(evaluate(problem, start, work) for start in starts)], key=Solution.rank)
    hasty, radius = replace(work, effort=work.effort.hasty(_SHARE_PER_RANGE)), low
    for _ in range(_RANGES * work.effort.minimax_ranges):
        radius = (low + best.max_distance) / 2 if best.feasible else min(_WIDENING * radius, longest)
        found = _pack_in_range(problem, radius, best.facilities, hasty)
        found = centred(problem, found, work) if problem.anywhere else found
        best = min(best, found, key=Solution.rank)
        low = low if found.feasible and found.max_distance <= radius * SLACK else radius
        # A failure proves nothing, so ranges that failed are tried again from the better network.
        if best.feasible and low * _CLOSED > best.max_distance:
            low = max(reach.longest, best.max_distance * _REOPENED)
        if best.feasible and best.max_distance <= reach.longest * SLACK:
            break
    if not best.feasible:
        return None
    return _with_short_trips(problem, best, work) if problem.anywhere else best


def _with_short_trips(problem: Problem, best: Solution, work: Work) -> Solution:
    """Facilities that do not decide the longest trip move to where their sites travel least."""
    within, labels = within_range(problem, best.max_distance), assignment_of(problem, best).facility
    moved = centred(within, with_flows(within, best.facilities, labels), work)
    return min(best, with_flows(problem, moved.facilities, assignment_of(within, moved).facility), key=Solution.rank)


def within_range(problem: Problem, radius: float) -> Problem:
    """The least distance with no trip longer than this."""
    rules, costs = replace(problem.rules, max_distance=radius), replace(problem.costs, transport_rate=None)
    return replace(problem, objective=DISTANCE, rules=rules, costs=costs)


def _pack_in_range(problem: Problem, radius: float, start: Places, work: Work) -> Solution:
    from facloc.solvers.discrete.packing import pack

    within, places = within_range(problem, radius), problem.places
    if problem.anywhere:
        sites = problem.site_points.points
        crossings = circle_points(problem.geometry, sites, [radius], work)
        places = problem.with_new(np.hstack([problem.points(start.optional), sites, crossings]))
    known = leading_networks(places, len(start.optional), 1) if problem.anywhere else [places.positions_of(start)]
    packing = pack(cost_matrix_of(within, places), len(start), known, work, any_will_do=True)[0]
    return with_flows(problem, places[packing.places], packing.labels)
