"""Scoring on the user's own rows: the only maker of a Solution.

The figures depend on the facilities alone, so a plan that is saved and read back scores the same.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facloc.errors import amount, counted, inert, listing
from facloc.model.arrays import Floats, Ints, blocks, smallest, sums_by
from facloc.model.geometry import squared_chords
from facloc.model.objectives import SLACK
from facloc.model.problem import Places, Problem
from facloc.model.solution import Assignment, Solution
from facloc.solvers.allocate import allocate
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.network import network_of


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
    served, loads = plain, sums_by(plain.facility, plain.demand, len(facilities))
    rules, limits = problem.rules, facilities.capacity
    if (loads > limits * SLACK).any():
        reachable = not any(_too_far(problem, plain))
        if reachable or thorough:
            served = _within_capacity(problem, ground, facilities, work, reachable) or plain
            loads = sums_by(served.facility, served.demand, len(facilities))
        else:
            limits = np.full(len(facilities), np.inf)
    longest = float(served.distance.max())
    value = demand_distance = np.inf
    if longest < np.inf:
        value = problem.objective.value(served.distance, served.demand, rules.service_distance)
        demand_distance = float(served.distance @ served.demand)
    building, overhead = float(facilities.plant_cost.sum()), float(facilities.overhead.sum())
    return Solution(
        facilities=facilities,
        objective_value=value,
        minimised=problem.costs.total(building, overhead, demand_distance) if problem.minimises_total_cost else value,
        demand_distance=demand_distance,
        max_distance=longest,
        covered_demand=_covered(problem, served),
        loads=loads,
        site_counts=np.bincount(served.facility, minlength=len(facilities)),
        near=_nearest_sites(problem, ground, facilities, plain),
        broken=(
            *_overloaded(facilities, loads, limits),
            *_too_far(problem, served),
            *_unaffordable(problem, building),
        ),
        rationed=None if served is plain else served,
    )


def _within_capacity(
    problem: Problem, ground: Ground, facilities: Places, work: Work, reachable: bool
) -> Assignment | None:
    """An assignment that keeps every rule, or failing that the capacities at least."""
    network = network_of(problem, facilities, ground.rows)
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


def _overloaded(facilities: Places, loads: Floats, limits: Floats) -> Iterator[str]:
    over = np.flatnonzero(loads > limits * SLACK)
    if len(over):
        names = [inert(name) or "a new facility" for name in facilities.ids[over[:5]]]
        named = [
            f"{name} would serve {amount(loads[j])} (limit {amount(limits[j])})"
            for name, j in zip(names, over, strict=False)
        ]
        yield f"over capacity: {listing(named, len(over))}"


def _too_far(problem: Problem, served: Assignment) -> Iterator[str]:
    rules = problem.rules
    if (rules.max_distance < np.inf or problem.on_matrix) and served.distance.max() > min(
        rules.max_distance * SLACK, 1e300
    ):
        yield out_of_range(problem, served.site, served.distance, "facility")
    if rules.service_share and (
        share := _covered(problem, served) / problem.sites.total_demand
    ) < rules.service_share - (SLACK - 1):
        yield (
            f"{np.floor(share * 1e4) / 1e4:.2%} of demand is within {problem.length(rules.service_distance)}, "
            f"short of service_share {amount(rules.service_share * 100)}%"
        )


def _unaffordable(problem: Problem, building: float) -> Iterator[str]:
    if not problem.costs.affordable(building):
        yield (
            f"unaffordable: building costs {amount(building)} and the budget is "
            f"{amount(problem.costs.budget)}; set loan_rate to borrow the rest"
        )


def out_of_range(problem: Problem, sites: Ints, distance: Floats, noun: str) -> str:
    """Words for the sites that have no route, or else for those beyond the range."""
    stranded = np.flatnonzero(distance == np.inf)
    if len(stranded):
        names = [problem.sites.name(sites[row]) for row in stranded[:5]]
        return f"no route to any {noun} from {listing(names, len(stranded))}"
    count = int((distance > problem.rules.max_distance * SLACK).sum())
    farthest = smallest(-distance, min(count, 5))
    named = [f"{problem.sites.name(sites[row])} at {problem.length(distance[row])}" for row in farthest]
    return (
        f"{counted(count, 'site is', 'sites are')} beyond max_distance "
        f"{problem.length(problem.rules.max_distance)} from any {noun}: {listing(named, count)}"
    )
