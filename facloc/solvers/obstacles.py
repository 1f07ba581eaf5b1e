"""Proofs, in numbers, that no k facilities can keep the rules."""

import numpy as np

from facloc.errors import amount, counted, listing
from facloc.model.arrays import Floats, smallest
from facloc.model.objectives import DISTANCE, SLACK
from facloc.model.problem import Problem, Rules
from facloc.solvers.allocate import EXACT_SITES
from facloc.solvers.effort import Work
from facloc.solvers.exact import solve_exactly
from facloc.solvers.ground import Ground
from facloc.solvers.network import Network
from facloc.solvers.score import out_of_range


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


def standing_obstacle(problem: Problem, ground: Ground) -> str | None:
    """A reason that holds for every k."""
    sites, rules, candidates = problem.sites, problem.rules, problem.candidates
    largest = float(largest_capacities(problem, len(problem.existing) + 1).max())
    oversize = np.flatnonzero(sites.demand > largest * SLACK)
    if len(oversize) and not rules.split:
        biggest = oversize[smallest(-sites.demand[oversize], 5)]
        named = listing([f"{sites.name(row)} ({amount(sites.demand[row])})" for row in biggest], len(oversize))
        return f"capacity {amount(largest)} is less than the demand of {named}; raise it or allow split"
    limited = rules.max_distance < np.inf or rules.service_share or problem.on_matrix
    if candidates is None or not limited or len(candidates) * len(sites) > 5e9:
        return None
    distance = ground.nearest(problem, problem.existing + candidates)[1]
    if distance.max() > min(rules.max_distance * SLACK, 1e300):
        return out_of_range(problem, np.arange(len(sites)), distance, "candidate")
    share = sites.demand @ (distance <= rules.service_distance * SLACK) / sites.total_demand
    if share < rules.service_share - (SLACK - 1):
        return share_out_of_reach(problem, "with every candidate open", float(share))
    return None


def share_out_of_reach(problem: Problem, condition: str, most: float) -> str:
    rules = problem.rules
    return (
        f"{condition}, at most {np.ceil(most * 1e4 - 1e-6) / 1e4:.2%} of demand is within "
        f"{problem.length(rules.service_distance)}, short of service_share {amount(rules.service_share * 100)}%"
    )


def capacity_obstacle(problem: Problem, k: int, work: Work) -> str | None:
    capacities, demand, total = (
        largest_capacities(problem, k),
        problem.sites.demand,
        problem.sites.total_demand,
    )
    alike = (capacities == capacities[0]).all()
    supply = f"{k} x {amount(capacities[0])} capacity" if alike else f"capacity {amount(capacities.sum())} at most"
    if capacities.sum() * SLACK < total:
        return f"{supply} is less than demand {amount(total)}"
    # Filling one facility after another wastes less than the largest site at each.
    if problem.rules.split or np.maximum(capacities - demand.max(), 0).sum() >= total:
        return None
    largest = -np.sort(-demand[demand > 0])[:EXACT_SITES]
    if _packs_greedily(largest, capacities):
        return None
    none = np.zeros(k)
    bins = Network(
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
    sizes = listing([amount(size) for size in largest[:5]], len(largest))
    return f"{counted(len(largest), 'whole site')} ({sizes}) cannot be packed into {supply}; raise it or allow split"


def _packs_greedily(sizes: Floats, capacities: Floats) -> bool:
    room = capacities * SLACK
    for size in sizes:
        fits = np.where(room >= size, room, np.inf)
        if not (room >= size).any():
            return False
        room[fits.argmin() if fits.min() < np.inf else room.argmax()] -= size
    return True
