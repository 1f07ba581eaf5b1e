"""The global search: a small population of placements that breathe, cross and compete."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facloc.arrays import Floats, smallest
from facloc.solvers.continuous.lloyd import settle
from facloc.solvers.continuous.operators import grow, scatter, shrink, splice, transfer
from facloc.solvers.effort import Work, round_cost
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

_SAME = 2e-6  # Costs this close belong to the same placement.
_ROUNDS_PER_MEMBER = 350  # What a member needs to mature; it sizes the population to the budget.
_LARGEST_POPULATION = 48
_REGION = 40  # Centres re-solved together when there are too many to search at once.


@dataclass(frozen=True)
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


def search(cloud: WeightedPoints, fixed: Floats, k: int, work: Work, budget: float) -> Population:
    """Good placements of k centres that start with the `fixed` ones.

    Populations are bred afresh until independent runs agree on the best or the budget is spent.
    """
    pinned = fixed.shape[1]
    limit = work.spent + budget
    by_regions = k - pinned > 3 * _REGION
    size = 1 if by_regions else _population_size(cloud, k, budget)
    starts = grow(cloud, np.repeat(fixed[:, None], size, axis=1), k - pinned, work, trials=3)
    cloud = cloud.quickest(float(cloud.total(cloud.assign(starts[:, :1])[1])[0]))
    if by_regions:
        elite = _breed(cloud, starts, pinned, size, work, limit - budget / 2, patience=8)
        return _by_regions(cloud, elite, pinned, work, limit)
    elite = _breed(cloud, starts, pinned, size, work, limit)
    agreed = 0
    while work.spent < limit and agreed < work.by_effort(0, 1, 8):
        starts = grow(cloud, np.repeat(fixed[:, None], size, axis=1), k - pinned, work, trials=3)
        rival = _breed(cloud, starts, pinned, size, work, limit)
        if abs(rival.costs[0] - elite.costs[0]) <= 5 * _SAME * elite.costs[0]:
            agreed += 1
        else:
            agreed = agreed if elite.costs[0] < rival.costs[0] else 0
            both = elite.best(size // 2 + 1).joined(rival.best(size // 2 + 1), size + 1)
            rival = _breed(cloud, both.centres, pinned, size, work, limit)
        elite = elite.joined(rival, size)
    return elite


def _population_size(cloud: WeightedPoints, k: int, budget: float) -> int:
    affordable = budget / round_cost(cloud, k) / min(_ROUNDS_PER_MEMBER, 60 + 10 * k)
    return int(np.clip(affordable, 1, min(_LARGEST_POPULATION, 8 + 4 * k)))


def _breed(
    cloud: WeightedPoints, starts: Floats, pinned: int, size: int, work: Work, limit: float, patience: float = 0
) -> Population:
    """Breed from `starts` until the best stops improving or `limit` work is spent."""
    rng = work.rng
    population = Population.of(*settle(cloud, starts, pinned, work, 30, 1e-3), size)
    free = starts.shape[2] - pinned
    patience = patience or (3 + free / 3) * max(1, 8 / size)
    # Single sites matter most in small groups, and trying them takes a matrix of centres by points.
    transfers = (
        0.0 if cloud.power > 2 or len(cloud) * starts.shape[2] > 1e6 else 0.45 if len(cloud) < 40 * free else 0.15
    )
    generation = stalled = 0
    while work.spent < limit and stalled < patience:
        generation += 1
        members = len(population.costs)
        mothers = rng.permutation(size) % members
        children = population.centres[:, mothers]
        if members > 1 and free > 1 and generation > 3 and rng.random() < 0.65:
            fathers = (mothers + rng.integers(1, members, size)) % members
            children = splice(cloud, children, population.centres[:, fathers], pinned, rng)
        elif stalled and rng.random() < transfers:
            children = transfer(cloud, children, pinned, work)
        else:
            count = int(rng.integers(1, max(min(free, 3), free // 5) + 1))
            children = settle(cloud, scatter(cloud, children, count, work), pinned, work, 2, 0)[0]
            children = shrink(cloud, children, count, pinned, work)
        bar = population.costs[-1] if members >= size else np.inf
        litter = Population(*settle(cloud, children, pinned, work, 60, 1e-4, bar))
        stalled = 0 if litter.costs.min() < population.costs[0] * (1 - _SAME) else stalled + 1
        population = population.joined(litter, size)
    return population


def _by_regions(cloud: WeightedPoints, elite: Population, pinned: int, work: Work, limit: float) -> Population:
    """Re-solve one neighbourhood of centres at a time (after Taillard's POPMUSIC)."""
    centres = elite.centres[:, 0].copy()
    k = centres.shape[1]
    share = max((limit - work.spent) / (3 * k / _REGION), 3e7)
    visits = np.where(np.arange(k) < pinned, np.inf, work.rng.random(k))
    labels = cloud.assign(centres[:, None])[0][0]
    while work.spent < limit:
        work.add(5 * len(cloud))
        region = np.sort(smallest(squared_norm(centres - centres[:, visits.argmin(), None]), _REGION))
        visits[region] += 1
        rows = np.flatnonzero(np.isin(labels, region))
        if len(rows) <= _REGION:
            continue
        local = cloud.subset(rows)
        size = _population_size(local, _REGION, share)
        held = int((region < pinned).sum())
        found = _breed(local, centres[:, None, region], held, size, work, work.spent + share)
        centres[:, region] = found.centres[:, 0]
        labels[rows] = region[local.assign(found.centres[:, :1])[0][0]]
    return Population(*settle(cloud, centres[:, None], pinned, work, 20, 1e-4))
