"""Scoring on the user's own rows: the only maker of a Solution.

The figures depend on the facilities alone, so a plan that is saved and read back scores the same.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Ints, blocks, smallest, sums_by
from facloc.model.objectives import SLACK
from facloc.model.problem import Places, Problem, Rules
from facloc.model.solution import Assignment, Solution
from facloc.model.violations import (
    NAMED,
    NoRoute,
    OffCandidates,
    OutOfRange,
    OverBudget,
    OverCapacity,
    ServiceShortfall,
    Violation,
)
from facloc.solvers.assignment.capacitated import allocate
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.spatial.geometry import squared_chords


def score(problem: Problem, ground: Ground, facilities: Places, work: Work) -> Solution:
    """Score facilities that a solver found, numbering them by the fixed rule."""
    return score_as_listed(problem, ground, _in_order(problem, facilities), work, thorough=False)


def _in_order(problem: Problem, facilities: Places) -> Places:
    """Existing ones first, then candidates as they were listed, or free ones by their coordinates."""
    new = facilities[len(problem.existing) :]
    if problem.candidates is not None or new.coordinates is None:
        return problem.existing + new[np.argsort(new.rows)]
    return problem.existing + new[np.lexsort(new.coordinates[::-1].round(9))]


def score_as_listed(
    problem: Problem, ground: Ground, facilities: Places, work: Work, thorough: bool = True
) -> Solution:
    """Unless `thorough`, capacities are passed over where the facilities are too far away in any case."""
    work.add(len(problem.sites) * (15 + len(facilities)))
    plain = ground.to_nearest(problem, facilities)
    served, limits = plain, facilities.capacity
    if problem.capacitated and (_loads(plain, facilities) > limits * SLACK).any():
        reachable = not any(_too_far(problem, plain))
        if reachable or thorough:
            served = _within_capacity(problem, ground, facilities, work, reachable) or plain
        else:
            limits = np.full(len(facilities), np.inf)
    longest = float(served.distance.max())
    routed = served if longest < np.inf else _with_a_route(served)
    loads, demand_distance = _loads(routed, facilities), float(routed.distance @ routed.demand)
    building, overhead = facilities.building, float(facilities.overhead.sum())
    value = minimised = np.inf
    if longest < np.inf or problem.objective.uncovered:
        value = problem.objective.value(served.distance, served.demand, problem.rules.service_distance)
        minimised = problem.costs.total(building, overhead, demand_distance) if problem.minimises_total_cost else value
    return Solution(
        facilities=facilities,
        objective_value=value,
        minimised=minimised,
        demand_distance=demand_distance,
        max_distance=longest,
        covered_demand=_covered(problem, served),
        unrouted_demand=0.0 if routed is served else float(served.demand[served.distance == np.inf].sum()),
        loads=loads,
        site_counts=np.bincount(routed.facility, minlength=len(facilities)),
        near=_nearest_sites(problem, ground, facilities, plain),
        violations=(
            *_overloaded(problem, loads, limits),
            *_too_far(problem, served),
            *_unaffordable(problem, building),
            *_off_candidates(problem, facilities),
        ),
        rationed=None if served is plain else served,
    )


def _loads(served: Assignment, facilities: Places) -> Floats:
    return sums_by(served.facility, served.demand, len(facilities))


def _with_a_route(served: Assignment) -> Assignment:
    kept = served.distance < np.inf
    return Assignment(served.site[kept], served.facility[kept], served.distance[kept], served.demand[kept])


def _within_capacity(
    problem: Problem, ground: Ground, facilities: Places, work: Work, reachable: bool
) -> Assignment | None:
    """An assignment that keeps every rule, or failing that the capacities at least."""
    network = cost_matrix_of(problem, facilities, ground.rows)
    served = allocate(network, work) if reachable else None
    if served is None and (network.serviced or problem.rules.max_distance < np.inf):
        lenient = replace(network, rules=replace(problem.rules, max_distance=np.inf), uncovered_limit=np.inf)
        return allocate(lenient, work)
    return served


def _covered(problem: Problem, served: Assignment) -> float:
    reach = problem.rules.service_distance * SLACK
    return problem.sites.total_demand if reach == np.inf else float(served.demand @ (served.distance <= reach))


def _nearest_sites(problem: Problem, ground: Ground, facilities: Places, plain: Assignment) -> Ints:
    if facilities.distances is not None:
        return facilities.distances.argmin(axis=0)
    points = problem.points(facilities)
    # A site nearer to a facility than any that it serves is nearer still to its own facility.
    closest_served = np.full(len(facilities), np.inf)
    np.minimum.at(closest_served, plain.facility, plain.distance)
    reach = closest_served.max()
    rows = np.flatnonzero(plain.distance <= reach * (1 + 1e-6))
    close = ground.rows.points.take(rows, axis=1)
    parts = [squared_chords(points[:, part], close).argmin(axis=1) for part in blocks(len(facilities), len(rows))]
    return rows[np.concatenate(parts)]


def _overloaded(problem: Problem, loads: Floats, limits: Floats) -> Iterator[Violation]:
    over = np.flatnonzero(loads > limits * SLACK)
    if len(over):
        excess = float((loads - limits)[over].sum()) / problem.sites.total_demand
        yield OverCapacity(excess, len(over), tuple(over[:NAMED].tolist()))


def _too_far(problem: Problem, served: Assignment) -> Iterator[Violation]:
    rules = problem.rules
    if (rules.max_distance < np.inf or problem.on_matrix) and served.distance.max() > rules.longest_allowed:
        yield out_of_reach(rules, served.site, served.distance)
    if rules.service_share:
        share = _covered(problem, served) / problem.sites.total_demand
        if not rules.share_is_met(share):
            yield ServiceShortfall(rules.service_share - share, share)


def _unaffordable(problem: Problem, building: float) -> Iterator[Violation]:
    if not problem.costs.affordable(building):
        yield OverBudget(1 - problem.costs.budget / building, building)


def _off_candidates(problem: Problem, facilities: Places) -> Iterator[Violation]:
    strays = np.flatnonzero(facilities.rows < 0)[len(problem.existing) :]
    if problem.candidates is not None and len(strays):
        yield OffCandidates(len(strays) / len(facilities), len(strays), tuple(strays[:NAMED].tolist()))


def out_of_reach(rules: Rules, sites: Ints, distance: Floats) -> NoRoute | OutOfRange:
    """The sites that have no route, or else those beyond the range."""
    stranded = np.flatnonzero(distance == np.inf)
    if len(stranded):
        return NoRoute(len(stranded), len(stranded), tuple(sites[stranded[:NAMED]].tolist()))
    count = int((distance > rules.longest_allowed).sum())
    farthest = smallest(-distance, min(count, NAMED))
    overshoot = 1 - rules.max_distance / float(distance.max())
    return OutOfRange(overshoot, count, tuple(sites[farthest].tolist()), tuple(distance[farthest].tolist()))
