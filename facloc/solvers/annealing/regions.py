"""Annealing the whole network once, then one neighbourhood after another (after Taillard's POPMUSIC)."""

from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import TINY, Floats, Ints, blocks, draw, sums_by
from facloc.model.objectives import SLACK
from facloc.solvers.annealing.kernel import Instance, Region, Schedule, anneal
from facloc.solvers.assignment.duals import appraise, priced
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Step, Work

MOVE = Step(200_000, 50)
MOST_PRICED, SOFTNESS = 100, 0.05  # With more facilities, each has so few sites that prices say little.
_NEAR_PLACES = 12
_DEAREST = 1e10  # In typical costs. Dearer routes are cut down to this, so that sums keep their digits.
_LEAST_UNIT, _UNIT_OF_COVERAGE = 0.05, 0.1  # Of a site's whole cost, and of its demand.
_INSIDE = (1 + SLACK) / 2  # Loads drift by rounding, so half of the slack is kept back.
# Temperatures are in typical costs of a site. A penalty weight of 1 makes one site's overload cost about that.
_WHOLE_TEMPERATURE, _REGION_TEMPERATURES, _LAST_TEMPERATURE = 0.5, (0.1, 1.0), 0.02
_WHOLE_PENALTY, _REGION_PENALTIES, _LAST_PENALTY = 0.4, (0.1, 1.5), 500.0
_LEAST_SWEEPS, _REGION_SWEEPS = 150, (200, 1000)
_OPTIONS = 5
# Where the limits were not kept: ever more facilities for each site, with its costs counting ever less.
_PERSISTENCE = ((_OPTIONS, 3.0), (12, 30.0), (40, 1000.0))
_REGION_SIZES = (4, 12)
_JUMP_RATE, _FAR_DONOR_RATE = 0.5, 0.7
_BASE_ROOM = 0.05  # Facilities with room to spare jump most often; this share of a load gives the others a chance.
_GAIN = 1e-7
_REASSIGNING_BUDGET, _MOST_TIMES, _REASSIGNING_PATIENCE = 4e8, 8, 3
_REPACKING, _REPACKING_BUDGET, _TURNS_PER_PAIR = Step(3000, 2), 1e9, 300
_SCALE_SAMPLE, _CELLS_AT_ONCE = 100, 1 << 19
_PERSISTING_FACTOR = 3
_COVERAGE_TIEBREAK = 1e-3  # Annealing cannot tell routes apart by much less.
_STRICT_BUDGET = 1e3  # Overspending by the dearest place's cost adds this many ceilings.
_NEAR_JUMP_BIAS = 3


@dataclass
class Packing:
    """Open places, and each site's position among them. `cost` is infinite unless the limits are kept."""

    places: Ints
    labels: Ints
    prices: Floats
    cost: float


class Annealer:
    def __init__(self, matrix: CostMatrix, work: Work) -> None:
        matrix = replace(matrix, tiebreak=_COVERAGE_TIEBREAK) if matrix.objective.uncovered else matrix
        self.matrix, self.work, self.total = matrix, work, float(matrix.demand.sum())
        self.least, sites = matrix.cost.min(axis=0), len(matrix.demand)
        # Costs are divided by a typical one, so that float32 holds them.
        self.scale = (
            float(np.median(matrix.ordinary_unit_cost[:, :: sites // _SCALE_SAMPLE + 1])) * self.total / sites or 1.0
        )
        cost, near = (
            np.empty((sites, len(matrix)), np.float32),
            np.empty((sites, min(_NEAR_PLACES, len(matrix))), np.int64),
        )
        for part in blocks(sites, len(matrix), _CELLS_AT_ONCE):
            cost[part] = np.minimum(matrix.cost[:, part].T / self.scale, _DEAREST)
            near[part] = _cheapest_first(cost[part], near.shape[1])
        is_far = np.ascontiguousarray(matrix.uncovered.T) if matrix.serviced else np.zeros((0, 0), bool)
        overspending = 0.0
        if matrix.budgeted:
            overspending = min(matrix.overspending, _STRICT_BUDGET * matrix.ceiling / (matrix.building.max() or 1.0))
        self.instance = Instance(
            cost,
            is_far,
            near,
            np.array(matrix.demand),
            np.minimum(matrix.capacity * _INSIDE, 2 * self.total),
            matrix.opening / self.scale,
            np.array(matrix.building),
            np.array(matrix.forced),
            float(overspending / self.scale),
        )
        self.uncovered_limit = min(matrix.uncovered_limit - (SLACK - _INSIDE) * self.total, 2 * self.total)
        self.budget = float(min(matrix.budget * _INSIDE, 2 * matrix.building.sum()))

    def whole(self, places: Ints, moves: float, labels: Ints | None = None, heat: float = 1.0) -> Packing:
        """From the `labels`, or else from every site at its cheapest place under the prices of split sites."""
        opened = self.matrix.places(places)
        prices: Floats = np.zeros(len(places) + 1)
        if len(places) <= MOST_PRICED:
            prices = appraise(opened, self.work, softness=SOFTNESS).prices
        labels = priced(opened, prices).argmin(axis=0) if labels is None else labels
        found = Packing(np.array(places, np.int64), np.array(labels, np.int64), prices / self.scale, np.inf)
        region = self._region(found, np.arange(len(places)))
        sweeps = max(int(moves / len(labels)), _LEAST_SWEEPS)
        is_kept = self._anneal(region, sweeps, _WHOLE_TEMPERATURE * heat, _WHOLE_PENALTY)
        return Packing(region.places, region.labels, region.prices, self._cost(region) if is_kept else np.inf)

    def persist(self, packing: Packing, moves: float) -> Packing:
        """Try harder to keep the limits. Each attempt goes on from where the one before ended."""
        for options, boldness in _PERSISTENCE:
            if packing.cost < np.inf:
                break
            region = self._region(packing, np.arange(len(packing.places)))
            sweeps = max(int(moves / len(packing.labels)), _LEAST_SWEEPS)
            is_kept = self._anneal(region, sweeps, _WHOLE_TEMPERATURE, _WHOLE_PENALTY, options, boldness)
            packing = Packing(region.places, region.labels, region.prices, self._cost(region) if is_kept else np.inf)
        return packing if packing.cost < np.inf else self._repacked(packing)

    def _repacked(self, packing: Packing) -> Packing:
        region = self._region(packing, np.arange(len(packing.places)))
        if self.instance.capacity[packing.places].sum() < self.total:
            return packing
        from facloc.solvers.annealing.repacking import repack

        turn_work = _REPACKING.fixed + _REPACKING.per_item * len(region.sites)
        turns = int(
            min(self.work.budget(_REPACKING_BUDGET, _MOST_TIMES) / turn_work, _TURNS_PER_PAIR * len(region.places) ** 2)
        )
        self.work.count(Step(0, turn_work), turns)
        is_kept = repack(self.instance, region, turns, self._typical_cost(region), int(self.work.rng.integers(1 << 62)))
        return replace(packing, labels=region.labels, cost=self._cost(region)) if is_kept else packing

    def by_regions(self, packing: Packing, deadline: float, patience: int, target: float = -np.inf) -> None:
        """Improve a packing that keeps the limits, until the deadline or so many regions in a row bring nothing."""
        rng, stalled = self.work.rng, 0
        while self.work.spent < deadline and stalled < patience and packing.cost > target:
            site, slots, jumper = self._neighbourhood(packing)
            region = self._region(packing, slots)
            before, stalled = self._cost(region), stalled + 1
            if jumper is not None:
                self._jump(region, int(np.searchsorted(slots, jumper)), site)
            sweeps, temperature, penalty = (
                np.exp(rng.uniform(*np.log(ends))) for ends in (_REGION_SWEEPS, _REGION_TEMPERATURES, _REGION_PENALTIES)
            )
            if self._anneal(region, int(sweeps), temperature, penalty) and self._cost(region) < before * (1 - _GAIN):
                packing.places[slots], packing.labels[region.sites] = region.places, slots[region.labels]
                packing.prices[np.append(slots, -1)] = region.prices
                packing.cost, stalled = self._cost(self._region(packing, np.arange(len(packing.places)))), 0

    def _neighbourhood(self, packing: Packing) -> tuple[int, Ints, int | None]:
        """A site, the facilities to anneal, and perhaps one of them that is first to jump to that site."""
        rng, cost, places, labels = self.work.rng, self.instance.cost, packing.places, packing.labels
        paid = cost[np.arange(len(labels)), places[labels]].astype(float)
        site = int(draw((paid + paid.mean())[None], 1, rng)[0, 0])

        def around(site: int, count: int) -> Ints:
            return np.append(np.argsort(self.matrix.distance[places, site], kind="stable")[: count - 1], labels[site])

        size, movable = int(rng.integers(_REGION_SIZES[0], _REGION_SIZES[1] + 1)), ~self.instance.is_forced[places]
        if not movable.any() or rng.random() >= _JUMP_RATE:
            return site, np.unique(around(site, size)), None
        loads = sums_by(labels, self.instance.demand, len(places))
        spare = np.minimum(self.instance.capacity[places] - loads, loads.mean()) + _BASE_ROOM * loads.mean()
        if len(places) <= size or rng.random() >= _FAR_DONOR_RATE:
            slots = np.unique(around(site, size))
            return site, slots, int(rng.choice(slots[movable[slots]])) if movable[slots].any() else None
        donor = int(draw((spare**2 * movable)[None], 1, rng)[0, 0])
        home = int(self.matrix.distance[places[donor]].argmin())
        return (
            site,
            np.unique(np.concatenate([around(site, size // 2 + 1), around(home, size // 2 + 1), [donor]])),
            donor,
        )

    def _jump(self, region: Region, slot: int, site: int) -> None:
        instance, near = self.instance, self.instance.near_places[site]
        free = near[~region.is_taken[near]]
        if len(free):
            new = free[int(self.work.rng.random() ** _NEAR_JUMP_BIAS * len(free))]
            region.is_taken[region.places[slot]], region.is_taken[new] = False, True
            region.places[slot], region.prices[slot] = (
                new,
                region.prices[region.labels[np.searchsorted(region.sites, site)]],
            )
            paid = (
                instance.cost[np.ix_(region.sites, region.places)]
                + region.prices[:-1] * instance.demand[region.sites, None]
            )
            region.labels[:] = paid.argmin(axis=1)

    def _region(self, packing: Packing, slots: Ints) -> Region:
        instance, places, labels = self.instance, packing.places, packing.labels
        position = np.full(len(places), -1)
        position[slots] = np.arange(len(slots))
        sites, is_taken = np.flatnonzero(position[labels] >= 0), np.zeros(len(instance.opening), bool)
        is_taken[places] = True
        limit = self.uncovered_limit
        if instance.is_far.size:
            others = np.flatnonzero(position[labels] < 0)
            limit -= float(instance.demand[others] @ instance.is_far[others, places[labels[others]]])
        budget = self.budget - float(instance.building[places[position < 0]].sum())
        return Region(
            sites, places[slots], position[labels[sites]], packing.prices[np.append(slots, -1)], is_taken, limit, budget
        )

    def _cost(self, region: Region) -> float:
        matrix = self.matrix
        overspent = max(float(matrix.building[region.places].sum()) - region.budget, 0.0)
        fixed = float(matrix.opening[region.places].sum()) + overspent * self.instance.overspending * self.scale
        return float(matrix.cost[region.places[region.labels], region.sites].sum()) + fixed

    def _anneal(
        self,
        region: Region,
        sweeps: int,
        temperature: float,
        penalty: float,
        options: int = _OPTIONS,
        boldness: float = 1.0,
    ) -> bool:
        demand = float(self.instance.demand[region.sites].sum())
        if not demand:
            return False
        unit, site_demand = boldness * self._typical_cost(region), demand / len(region.sites)
        weight = unit / site_demand**2
        schedule = Schedule(
            sweeps, options, temperature * unit, _LAST_TEMPERATURE * unit, penalty * weight, _LAST_PENALTY * weight
        )
        self.work.count(MOVE, sweeps * (len(region.sites) + 2 * len(region.places)))
        return anneal(self.instance, region, schedule, int(self.work.rng.integers(1 << 62)))

    def _typical_cost(self, region: Region) -> float:
        """What a site pays above the least that it could, on the routes that are in range."""
        matrix, routes = self.matrix, (region.places[region.labels], region.sites)
        demand = matrix.demand[region.sites]
        paid = matrix.ordinary_unit_cost[routes] * demand
        floor = _UNIT_OF_COVERAGE * demand.mean() if matrix.objective.uncovered else _LEAST_UNIT * paid.mean()
        typical = max(float(np.maximum(paid - self.least[region.sites], 0).mean()), float(floor)) / self.scale
        return typical if typical > TINY else _LEAST_UNIT


def reassigned(matrix: CostMatrix, work: Work) -> Ints:
    """Each site's place, when every place is open and stays. The limits may not be kept."""
    annealer, budget = Annealer(matrix, work), work.budget(_REASSIGNING_BUDGET, _MOST_TIMES)
    moves = budget / MOVE.per_item / 2
    packing = annealer.persist(annealer.whole(np.arange(len(matrix)), moves), _PERSISTING_FACTOR * moves)
    if packing.cost < np.inf:
        annealer.by_regions(packing, work.spent + budget / 2, _REASSIGNING_PATIENCE * len(matrix))
    return packing.labels


def _cheapest_first(cost: Floats, count: int) -> Ints:
    few = np.sort(np.argpartition(cost, count - 1, axis=1)[:, :count], axis=1)
    return np.take_along_axis(few, np.take_along_axis(cost, few, axis=1).argsort(axis=1, kind="stable"), axis=1)
