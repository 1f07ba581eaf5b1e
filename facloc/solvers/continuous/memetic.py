"""The global search: a memetic algorithm, in which each child is improved by Lloyd's algorithm.

Children come from crossover, from moving one site, or from breathing: adding centres and removing
others (Fritzke, 2020). Hundreds of centres are searched by regions, as in Taillard's POPMUSIC.
"""

from typing import Self

import numpy as np

from facloc.arrays import Floats, smallest
from facloc.records import record
from facloc.solvers.continuous.lloyd import lloyd
from facloc.solvers.continuous.operators import add_centres, crossover, kmeans_plus_plus, remove_centres, transfer_site
from facloc.solvers.effort import Step, Work, round_work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints
from facloc.spatial.priced import PricedPoints

_SAME = 2e-6  # Costs this close belong to the same placement.
_AGREEING = 1e-5  # Two runs whose best costs are this close have found the same.
# Each rises evenly between two values of k. What a member needs to mature sizes the population to the budget.
_ROUNDS_TO_MATURE, _LARGEST_POPULATION = ((0, 29), (60, 350)), ((0, 10), (8, 48))
_BASE_PATIENCE, _CENTRES_PER_EXTRA_PATIENCE, _SMALL_POPULATION = 3, 3, 8
_SMALL_BREATH, _CENTRES_PER_BREATH = 3, 5
_SEEDING_TRIALS = 3
# Rounds and tolerance for Lloyd's algorithm.
_FIRST_DESCENT, _CHILD_DESCENT, _BREATH_DESCENT, _LAST_DESCENT = (30, 1e-3), (60, 1e-4), (2, 0.0), (20, 1e-4)
_CROSSOVER_RATE = 0.65
_GENERATIONS_BEFORE_CROSSOVER = 3  # Parents must have something to pass on.
# Single sites matter most in small groups, and trying them takes a matrix of centres by points.
_SMALL_GROUP, _TRANSFER_RATE_IF_SMALL, _TRANSFER_RATE, _MOST_TRANSFER_PAIRS = 40, 0.45, 0.15, 1e6
_REGION = 40  # Centres re-solved together when there are too many to search at once.
_MOST_AT_ONCE = 3 * _REGION
_PATIENCE_BEFORE_REGIONS = 8
_VISITS_PER_CENTRE = 3
_LEAST_REGION_BUDGET = 3e7
_FINDING_A_REGION = Step(0, 5)


@record
class Population:
    """Placements, (dimensions, members, k), cheapest first."""

    centres: Floats
    costs: Floats

    @classmethod
    def of(cls, centres: Floats, costs: Floats, size: int) -> Self:
        """The `size` cheapest, with one of each set of equals."""
        order = np.argsort(costs, kind="stable")
        distinct = np.diff(costs[order], prepend=-np.inf) > _SAME * costs[order]
        kept = order[distinct][:size]
        return cls(centres[:, kept], costs[kept])

    def best(self, size: int) -> Self:
        return self.of(self.centres, self.costs, size)

    def joined(self, other: Self, size: int) -> Self:
        centres = np.concatenate([self.centres, other.centres], axis=1)
        return self.of(centres, np.append(self.costs, other.costs), size)


def memetic_search(sites: WeightedPoints, fixed: Floats, k: int, work: Work, budget: float) -> Population:
    """Good placements of k centres that start with the `fixed` ones.

    Populations are bred afresh until independent runs agree on the best or the budget is spent.
    """
    fixed_count, deadline = fixed.shape[1], work.spent + budget
    by_regions = k - fixed_count > _MOST_AT_ONCE
    size = 1 if by_regions else _population_size(sites, k, budget)

    def seeds() -> Floats:
        return kmeans_plus_plus(sites, np.repeat(fixed[:, None], size, axis=1), k - fixed_count, work, _SEEDING_TRIALS)

    starts = seeds()
    sites = sites.quickest(float(sites.total(sites.assign(starts[:, :1])[1])[0]))
    if by_regions:
        elite = _breed(sites, starts, fixed_count, size, work, deadline - budget / 2, _PATIENCE_BEFORE_REGIONS)
        return _by_regions(sites, elite, fixed_count, work, deadline)
    elite = _breed(sites, starts, fixed_count, size, work, deadline)
    agreed = 0
    while work.spent < deadline and agreed < work.effort.agreeing_runs:
        rival = _breed(sites, seeds(), fixed_count, size, work, deadline)
        if abs(rival.costs[0] - elite.costs[0]) <= _AGREEING * elite.costs[0]:
            agreed += 1
        else:
            agreed = agreed if elite.costs[0] < rival.costs[0] else 0
            both = elite.best(size // 2 + 1).joined(rival.best(size // 2 + 1), size + 1)
            rival = _breed(sites, both.centres, fixed_count, size, work, deadline)
        elite = elite.joined(rival, size)
    return elite


def search_from(
    sites: WeightedPoints, start: Floats, fixed_count: int, k: int, work: Work, budget: float
) -> Population:
    """One line of descent from a good placement of fewer centres."""
    deadline = work.spent + budget
    starts = kmeans_plus_plus(sites, start[:, None], k - start.shape[1], work, _SEEDING_TRIALS)
    sites = sites.quickest(float(sites.total(sites.assign(starts)[1])[0]))
    if k - fixed_count <= _MOST_AT_ONCE:
        return _breed(sites, starts, fixed_count, _population_size(sites, k, budget), work, deadline)
    elite = _breed(sites, starts, fixed_count, 1, work, deadline - budget / 2)
    return _by_regions(sites, elite, fixed_count, work, deadline)


def _population_size(sites: WeightedPoints, k: int, budget: float) -> int:
    """Few centres mature sooner, and have fewer placements to offer."""
    rounds_to_mature, worth_keeping = np.interp(k, *_ROUNDS_TO_MATURE), np.interp(k, *_LARGEST_POPULATION)
    return int(np.clip(budget / round_work(sites, k) / rounds_to_mature, 1, worth_keeping))


def _patience(movable: int, size: int) -> float:
    """Generations without a new best before giving up: more for more centres, and for a small population."""
    return (_BASE_PATIENCE + movable / _CENTRES_PER_EXTRA_PATIENCE) * max(1, _SMALL_POPULATION / size)


def _transfer_rate(sites: WeightedPoints, k: int, movable: int) -> float:
    if sites.power > 2 or isinstance(sites, PricedPoints) or len(sites) * k > _MOST_TRANSFER_PAIRS:
        return 0.0
    return _TRANSFER_RATE_IF_SMALL if len(sites) < _SMALL_GROUP * movable else _TRANSFER_RATE


def _breed(
    sites: WeightedPoints, starts: Floats, fixed_count: int, size: int, work: Work, deadline: float, patience: float = 0
) -> Population:
    """Breed from `starts` until the best stops improving or the deadline passes."""
    rng, movable = work.rng, starts.shape[2] - fixed_count
    population = Population.of(*lloyd(sites, starts, fixed_count, work, *_FIRST_DESCENT), size)
    patience, transfer_rate = patience or _patience(movable, size), _transfer_rate(sites, starts.shape[2], movable)
    generation = stalled = 0
    while work.spent < deadline and stalled < patience:
        generation += 1
        members = len(population.costs)
        mothers = rng.permutation(size) % members
        children = population.centres[:, mothers]
        can_cross = members > 1 and movable > 1 and generation > _GENERATIONS_BEFORE_CROSSOVER
        if can_cross and rng.random() < _CROSSOVER_RATE:
            fathers = (mothers + rng.integers(1, members, size)) % members
            children = crossover(sites, children, population.centres[:, fathers], fixed_count, rng)
        elif stalled and rng.random() < transfer_rate:
            children = transfer_site(sites, children, fixed_count, work)
        else:
            children = _breathe(sites, children, fixed_count, work)
        bar = population.costs[-1] if members >= size else np.inf
        offspring = Population(*lloyd(sites, children, fixed_count, work, *_CHILD_DESCENT, bar))
        stalled = 0 if offspring.costs.min() < population.costs[0] * (1 - _SAME) else stalled + 1
        population = population.joined(offspring, size)
    return population


def _breathe(sites: WeightedPoints, centres: Floats, fixed_count: int, work: Work) -> Floats:
    """Add some centres, let them find their groups, and remove as many."""
    movable = centres.shape[2] - fixed_count
    count = int(work.rng.integers(1, max(min(movable, _SMALL_BREATH), movable // _CENTRES_PER_BREATH) + 1))
    grown = lloyd(sites, add_centres(sites, centres, count, work), fixed_count, work, *_BREATH_DESCENT)[0]
    return remove_centres(sites, grown, count, fixed_count, work)


def _by_regions(sites: WeightedPoints, elite: Population, fixed_count: int, work: Work, deadline: float) -> Population:
    """Re-solve one neighbourhood of centres at a time, the least visited first."""
    centres = elite.centres[:, 0].copy()
    k = centres.shape[1]
    budget = max((deadline - work.spent) / (_VISITS_PER_CENTRE * k / _REGION), _LEAST_REGION_BUDGET)
    visits = np.where(np.arange(k) < fixed_count, np.inf, work.rng.random(k))
    labels = sites.assign(centres[:, None])[0][0]
    while work.spent < deadline:
        work.count(_FINDING_A_REGION, len(sites))
        region = np.sort(smallest(squared_norm(centres - centres[:, visits.argmin(), None]), _REGION))
        visits[region] += 1
        rows = np.flatnonzero(np.isin(labels, region))
        if len(rows) <= _REGION:
            continue
        local = sites.subset(rows).with_fixed(region[region < fixed_count])
        size = _population_size(local, _REGION, budget)
        fixed_here = int((region < fixed_count).sum())
        found = _breed(local, centres[:, None, region], fixed_here, size, work, work.spent + budget)
        centres[:, region] = found.centres[:, 0]
        labels[rows] = region[local.assign(found.centres[:, :1])[0][0]]
    return Population(*lloyd(sites, centres[:, None], fixed_count, work, *_LAST_DESCENT))
