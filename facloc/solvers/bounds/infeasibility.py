"""Proofs, in numbers, that no k facilities can keep the rules."""

import numpy as np

from facloc.arrays import Floats, smallest
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Problem, Rules
from facloc.model.proofs import (
    CapacityShortfall,
    Infeasibility,
    LowerBound,
    NoPacking,
    OversizeSites,
    Proof,
    RemoteShare,
    RemoteSites,
    ShareOutOfReach,
    Unaffordable,
)
from facloc.model.violations import NAMED
from facloc.solvers.assignment.capacitated import EXACT_SITES
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.milp import solve_exactly
from facloc.solvers.scoring import out_of_reach


def largest_capacities(problem: Problem, k: int) -> Floats:
    count = k - len(problem.existing)
    if problem.candidates is None:
        return np.append(problem.existing.capacity, np.full(count, problem.rules.capacity))
    return np.append(problem.existing.capacity, -np.sort(-problem.candidates.capacity)[:count])


def least_building(problem: Problem, k: int) -> float:
    count = k - len(problem.existing)
    if problem.candidates is None:
        return count * problem.costs.plant_cost
    return float(np.sort(problem.candidates.plant_cost)[:count].sum())


def standing_obstacle(problem: Problem, ground: Ground) -> Infeasibility | None:
    """A reason that holds for every k."""
    sites, rules, candidates = problem.sites, problem.rules, problem.candidates
    largest = float(largest_capacities(problem, len(problem.existing) + 1).max())
    oversize = np.flatnonzero(sites.demand > largest * SLACK)
    if len(oversize) and not rules.split:
        biggest = oversize[smallest(-sites.demand[oversize], NAMED)]
        return OversizeSites(largest, len(oversize), tuple(biggest.tolist()))
    limited = rules.max_distance < np.inf or rules.service_share or problem.on_matrix
    if candidates is None or not limited or len(candidates) * len(sites) > 5e9:
        return None
    distance = ground.nearest(problem, problem.existing + candidates)[1]
    if distance.max() > rules.longest_allowed:
        return RemoteSites(out_of_reach(rules, np.arange(len(sites)), distance))
    share = float(sites.demand @ (distance <= rules.service_distance * SLACK)) / sites.total_demand
    return None if rules.share_is_met(share) else RemoteShare(share)


def budget_obstacle(problem: Problem, k: int) -> Infeasibility | None:
    return None if problem.costs.affordable(least_building(problem, k)) else Unaffordable()


def share_obstacle(problem: Problem, least_uncovered: Proof | None) -> Infeasibility | None:
    """What a proof about coverage alone says of the service share."""
    if not isinstance(least_uncovered, LowerBound):
        return None
    most = 1 - least_uncovered.value / problem.sites.total_demand
    return None if problem.rules.share_is_met(most) else ShareOutOfReach(most)


def capacity_obstacle(problem: Problem, capacities: Floats, work: Work) -> Infeasibility | None:
    k, demand, total = len(capacities), problem.sites.demand, problem.sites.total_demand
    if capacities.sum() * SLACK < total:
        return CapacityShortfall(tuple(capacities.tolist()))
    # Filling one facility after another wastes less than the largest site at each.
    if problem.rules.split or np.maximum(capacities - demand.max(), 0).sum() >= total:
        return None
    largest = -np.sort(-demand[demand > 0])[:EXACT_SITES]
    if _packs_greedily(largest, capacities):
        return None
    none = np.zeros(k)
    bins = CostMatrix(
        np.zeros((k, len(largest))),
        largest,
        DISTANCE,
        Rules(),
        k,
        capacities,
        none,
        none,
        (0, np.inf),
        np.inf,
    )
    if solve_exactly(bins, None, work, work.by_effort(100, 2000, 20_000)).bound < np.inf:
        return None
    return NoPacking(tuple(capacities.tolist()), tuple(largest.tolist()))


def _packs_greedily(sizes: Floats, capacities: Floats) -> bool:
    room = capacities * SLACK
    for size in sizes:
        fits = np.where(room >= size, room, np.inf)
        if not (room >= size).any():
            return False
        room[fits.argmin() if fits.min() < np.inf else room.argmax()] -= size
    return True
