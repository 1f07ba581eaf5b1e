"""The relaxation with every constraint, for placement anywhere.

Prices climb against a pool of points. A search over boxes then finds the most that any point gains, which
makes the bound true, and its peaks join the pool. A box reaches every site that some point of it may reach.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from facloc.arrays import TINY, Floats, Ints, Mask
from facloc.model import cost_model
from facloc.model.objectives import SLACK
from facloc.model.places import UNLISTED, Places
from facloc.model.problem import Problem
from facloc.model.proofs import LowerBound, Proof
from facloc.records import record
from facloc.solvers.bounds.spatial_search import Gain, certify, least_chords, tangent_costs
from facloc.solvers.cost_matrix import CostMatrix, cost_matrix_of
from facloc.solvers.effort import Step, Work
from facloc.solvers.relaxation.ascent import Cooling, Dual, Relaxation
from facloc.solvers.relaxation.gains import NONE_FAR, SPLIT, filled
from facloc.solvers.relaxation.knapsacks import Market, Search
from facloc.spatial.geometry import squared_chords, squared_norm
from facloc.spatial.points import WeightedPoints

_MOST_ROUTES, _MOST_SITES_POOLED = 1.5e7, 1000
_ROUNDS_PER_STAGE, _PEAKS_PER_FACILITY = 6, 6
_ON_THE_FIRST_POOL, _FROM_GOOD_PRICES = Cooling(0.3, 0.05, 12), Cooling(0.02, 0.004, 18)
_ROOT_SOFTNESS, _ROOT_ROUNDS = (0.1, 0.002), 4 / 3  # Times the rounds on candidates.
_TOLERANCE, _KNAPSACK_NODES = 0.5, 300  # In temperatures.
_IN_USE = 1e-3
_COORDINATE_ERROR = 1e-7  # The share of a bound that is given up to the last digits of coordinates.
_BOX_BUDGET = 1e9
_COSTING, _WIDENING = Step(300_000, 30), Step(300_000, 8)


class RelaxationAnywhere(Relaxation):
    """The pool starts with the sites and the new facilities of the `known` networks."""

    def __init__(self, problem: Problem, known: Sequence[Places], work: Work) -> None:
        self.problem, sites = problem, problem.site_points
        self._sites = cost_model.priced_points(problem, sites, problem.places[:0])
        points = [problem.points(network[network.index == UNLISTED]) for network in known]
        spread = sites.points[:, :: len(sites) // _MOST_SITES_POOLED + 1]
        self.pool = problem.places + problem.new_at(np.hstack([*points, spread]))
        super().__init__(self._matrix_of(self.pool), len(known[0]), work, listed=len(problem.places))

    def root(self) -> Dual:
        warm = super().ascend(self.start(), _ON_THE_FIRST_POOL)
        return self.ascend(warm, Cooling(*_ROOT_SOFTNESS, int(_ROOT_ROUNDS * self.work.effort.relaxation_rounds)))

    def from_prices(self, on_sites: Dual) -> Dual:
        """The relaxation with the sites as candidates leaves little to do."""
        return self.ascend(on_sites, _FROM_GOOD_PRICES)

    def favourites(self, dual: Dual) -> Floats:
        """The points in use, and the peaks found last."""
        is_wanted = np.append(dual.usage > _IN_USE, np.ones(len(self.pool) - len(dual.usage), bool))
        return self.problem.points(self.pool[is_wanted & (self.pool.index == UNLISTED)])

    def proof(self, bound: float) -> Proof | None:
        """None where a loan makes building cheaper than the matrix has it."""
        problem = self.problem
        if problem.costs.loan_factor < 1 and problem.costs.budget < np.inf:
            return None
        return cost_model.as_minimised(problem, LowerBound(max(bound, 0.0) * (1 - _COORDINATE_ERROR)), self.k)

    def _matrix_of(self, places: Places) -> CostMatrix:
        matrix = cost_matrix_of(self.problem, places)
        return replace(matrix.without_tiebreak(), budget=self.problem.costs.budget)

    @property
    def zones(self) -> Ints:
        """A zone is the ground that is nearest to one site."""
        return self.homes

    def apart(self, zones: Ints) -> Floats:
        return np.sqrt(squared_chords(self._sites.points[:, zones], self._sites.points))

    def ascend(self, start: Dual, cooling: Cooling, target: float = np.inf, whole: bool = False) -> Dual:
        held, best = start, -np.inf
        softness = np.geomspace(*cooling[:2], max(cooling.rounds // _ROUNDS_PER_STAGE, 1) + 1)
        for first, last in pairwise(softness):
            held = super().ascend(held, Cooling(first, last, _ROUNDS_PER_STAGE), whole=whole)
            bound = self._certified(held, last, whole)
            best = max(best, bound)
            if bound >= target:
                break
        return replace(held, bound=best)

    def _certified(self, dual: Dual, softness: float, whole: bool) -> float:
        share, market = self.share(dual), self.market(dual.prices)
        tolerance, uses = _TOLERANCE * softness * share, self.uses(dual)
        search = self.search(tolerance / 2, _KNAPSACK_NODES) if whole else SPLIT
        worth = self.worth(dual.prices, uses, tolerance, search)
        opening = self.matrix.opening[-1] + dual.prices[len(self.demand) + 1] * uses[0, -1]
        per_unit = market.prices / np.maximum(self.demand, TINY**0.5) / self.problem.geometry.scale**self._sites.power
        tolls = _Tolls(self._sites.points, np.zeros(len(self.demand)))
        for (region, sign, _), price in zip(dual.counts, dual.prices[len(self.demand) + 2 :], strict=True):
            tolls.prices[region] += sign * price
        gain = _ConstrainedGain(self._sites, per_unit, market, self, tolls, search)
        known = float(worth[self.listed :].max() + opening)
        found = certify(gain, known, tolerance, self.work, _BOX_BUDGET)
        worth[self.listed :] = found.most - opening
        bound = self.bound(dual, worth)
        self._widen(found.peaks[:, found.heights > known - tolerance])
        return bound

    def _widen(self, peaks: Floats) -> None:
        """Add the highest peak around each site."""
        room = int(min(_PEAKS_PER_FACILITY * self.k, _MOST_ROUTES / len(self.demand) - len(self.matrix)))
        if room > 0 and peaks.size:
            homes = squared_chords(peaks, self._sites.points).argmin(axis=1)
            self.pool += self.problem.new_at(peaks[:, np.sort(np.unique(homes, return_index=True)[1])[:room]])
            self.work.count(_WIDENING, len(self.pool) * len(self.demand))
            self.use(self._matrix_of(self.pool))


class _Tolls(NamedTuple):
    """What the limits on counts charge for a facility in the zones of these sites."""

    sites: Floats
    prices: Floats

    def near(self, points: Floats, corners: Floats) -> Self:
        """The zones that these boxes may touch."""
        least = least_chords(self.sites, points, corners)
        farthest = np.sqrt(squared_norm(points - self.sites[:, least.argmin(), None]).max())
        kept = np.flatnonzero(least <= farthest + _radii(corners).max())
        kept = kept if np.ptp(self.prices[kept]) else kept[:1]
        return self._replace(sites=self.sites[:, kept], prices=self.prices[kept])

    def in_boxes(self, points: Floats, corners: Floats) -> tuple[Floats, Floats]:
        """The toll at each box's middle, and the least in the box."""
        chords = np.sqrt(squared_chords(points, self.sites))
        may_touch = chords <= (chords.min(axis=1) + 2 * _radii(corners))[:, None]
        return self.prices[chords.argmin(axis=1)], np.where(may_touch, self.prices, np.inf).min(axis=1)


def _radii(corners: Floats) -> Floats:
    return np.sqrt(squared_norm(corners).max(axis=0))


@record
class _ConstrainedGain(Gain):
    market: Market
    relaxation: RelaxationAnywhere
    tolls: _Tolls
    search: Search

    def near(self, points: Floats, corners: Floats) -> Self:
        problem, market = self.relaxation.problem, self.market
        least = least_chords(self.sites.points, points, corners) * problem.geometry.scale
        kept = (least <= problem.rules.longest_allowed) & (market.prices > 0)
        if problem.objective.uncovered:
            near = self.subset(
                kept & ((least <= problem.rules.service_distance * SLACK) | (market.prices > market.demand))
            )
        else:
            near = Gain.near(self.subset(kept), points, corners)
        return replace(near, tolls=self.tolls.near(points, corners))

    def subset(self, kept: Mask) -> Self:
        market = Market(self.market.prices[kept], self.market.service_price, self.market.demand[kept])
        return replace(super().subset(kept), market=market)

    def in_boxes(self, points: Floats, corners: Floats, work: Work) -> tuple[Floats, Floats]:
        relaxation, boxes = self.relaxation, points.shape[1]
        gains: Floats = np.zeros((boxes, 1))
        work.count(_COSTING, boxes * (len(self.sites) + len(self.tolls.prices)))
        if len(self.sites):
            cost, is_far = self._costs(points, corners)
            rows = np.arange(len(cost))
            capacity = np.full(len(cost), relaxation.capacity[-1])
            gains = filled(cost, is_far, rows, capacity, self.market, self.search, work)[0].reshape(boxes, -1)
        toll, least_toll = self.tolls.in_boxes(points, corners)
        return gains[:, 0] - toll, gains.max(axis=1) - least_toll

    def _costs(self, points: Floats, corners: Floats) -> tuple[Floats, Mask]:
        """Whole sites' costs, and which sites are too far: a row for each box's middle, then for its corners."""
        problem, sites = self.relaxation.problem, self.sites
        geometry, rules, is_serviced = problem.geometry, problem.rules, self.relaxation.matrix.serviced

        def tangents(of: WeightedPoints) -> Floats:
            parts = [costs for _, costs in tangent_costs(of, points, corners)]
            return np.concatenate(parts, axis=2) * geometry.scale**of.power

        plain, is_coverage = WeightedPoints(sites.points, sites.weights, geometry, 1), problem.objective.uncovered
        cost = tangents(plain if is_coverage else sites)
        if not (rules.ranged or is_serviced or is_coverage):
            return (cost * self.market.demand).reshape(-1, len(sites)), NONE_FAR
        lengths = cost if is_coverage or (type(sites) is WeightedPoints and sites.power == 1) else tangents(plain)
        # Coverage has no slope, so one row does for all corners.
        nearest = np.stack([lengths[:, 0], *[lengths[:, 1:].min(axis=1)] * (1 if is_coverage else 4)], axis=1)
        is_far = nearest > rules.service_distance * SLACK
        cost = np.where(nearest > rules.longest_allowed, np.inf, (is_far if is_coverage else cost) * self.market.demand)
        return cost.reshape(-1, len(sites)), is_far.reshape(-1, len(sites)) if is_serviced else NONE_FAR
