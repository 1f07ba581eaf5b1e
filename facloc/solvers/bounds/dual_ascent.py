"""Site prices that make the bound for free placement high.

The bound is the priced demand less `count` times the greatest gain of any place. Prices climb a
softened version of it against a pool of rival places, and the rivals climb their own gain.
A closable facility is one more rival, which can be chosen only once.
"""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, draw, smallest, sums_by, union
from facloc.records import record
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_chords
from facloc.spatial.points import WeightedPoints
from facloc.spatial.priced import PricedPoints

_MOMENTUM, _BRAKE, _RATE = 0.95, 0.8, 0.6
_STEEPEST_FALL = -3  # Where one rival stands out it counts for every facility, and its sites' prices would crash.
_BLOCK = 1 << 16
_NEAR_A_SITE = 1e-6  # In average costs. It keeps Weiszfeld's step finite.
_OVERSHOOT = 1.5
_FRESH_SHARE, _CLIMBING_SHARE = 1 / 4, 1 / 3  # Of the pool, in each round.
_CELL_HASH = np.array([1.0, 1e5 * np.pi, 1e10 * np.e])  # No two cells share a sum.
_LEVEL_GRID, _LEVEL_ZOOMS = np.linspace(0, 1, 64), 4
_FEW_SITES = 300  # Up to here float64 is as quick as float32.
_LARGEST_FLOAT32 = 1e30
_RESELECT_EVERY, _CONTENDING, _LEAST_EXPONENT = 8, 25, -30  # Steps, and temperatures below the best gain.
_COSTING, _CLIMBING, _SELECTING, _STEPPING = Step(30_000, 2), Step(50_000, 3), Step(0, 1), Step(25_000, 0.6)


@record
class Incumbent:
    """The network to be proven, as the sites see it. All costs are per unit of weight."""

    labels: Ints
    costs: Floats
    caps: Floats  # From the forced facilities.
    closable_costs: Floats  # (closable places, sites).
    advantages: Floats  # What keeping each closable place saves over building a new one.
    new_centres: Floats
    count: int  # The facilities that are not forced.
    k: int


class DualAscent:
    """`prices` are per unit of weight."""

    def __init__(self, sites: WeightedPoints, incumbent: Incumbent, work: Work) -> None:
        self.sites, self.incumbent, self.work = sites, incumbent, work
        self.count, self.caps, self.centres = incumbent.count, incumbent.caps, incumbent.new_centres
        self.cost = float(incumbent.costs @ sites.weights)
        self.unit = self.cost / sites.weights.sum()  # Brings costs to a size that float32 holds.
        self.group_weight = sums_by(incumbent.labels, sites.weights)[incumbent.labels]
        # Each facility starts with the gain that one more facility tends to bring.
        markup = sites.power / 2 * self.cost / incumbent.k / self.group_weight
        self.prices = np.minimum(incumbent.costs + markup, self.caps)
        self.velocity = np.zeros(len(sites))
        self.pool = self.centres if self.centres.size else sites.points[:, :1]
        self.gains = self._gains(self.pool)

    def best_gains(self, most_anywhere: float) -> Floats:
        """Those of the `count` best places, if no new one gains more than this."""
        kept = closable_gains(self.incumbent, self.prices, self.sites.weights)
        return np.sort(np.append(kept, np.full(self.count, most_anywhere)))[-self.count :]

    @property
    def estimate(self) -> float:
        """The bound if no place gained more than the pool's best."""
        return float(self.prices @ self.sites.weights - self.best_gains(self.gains.max()).sum())

    def _costs(self, points: Floats) -> Floats:
        self.work.count(_COSTING, points.size * len(self.sites))
        return self.sites.costs_from(points)

    def _gains(self, points: Floats) -> Floats:
        gains = np.empty(points.shape[1])
        for part in blocks(len(gains), len(self.sites), _BLOCK):
            gains[part] = np.maximum(self.prices - self._costs(points[:, part]), 0) @ self.sites.weights
        return gains

    def _climbed(self, points: Floats) -> Floats:
        """Each point moved towards the centre of the sites that gain from it."""
        sites, moved = self.sites, points.copy()
        for part in blocks(points.shape[1], len(sites), _BLOCK):
            self.work.count(_CLIMBING, points[:, part].size * len(sites))
            pulling, pull = self._pulls(points[:, part])
            mass = pull.sum(axis=1)
            means = np.divide(pulling @ pull.T, mass, out=points[:, part].copy(), where=mass > 0)
            moved[:, part] = sites.geometry.move(points[:, part], _OVERSHOOT * (means - points[:, part]))
        return moved

    def _pulls(self, points: Floats) -> tuple[Floats, Floats]:
        """The sites and sources that draw the points, and their weights in Weiszfeld's step."""
        sites, geometry, near = self.sites, self.sites.geometry, _NEAR_A_SITE * self.unit
        costs = sites.costs_from(points)
        gaining = (costs < self.prices) * sites.weights
        if not isinstance(sites, PricedPoints):
            return sites.points, gaining / (costs + near) if sites.power == 1 else gaining
        pulling = np.hstack([sites.points, sites.surcharge.sources])
        lengths = geometry.length(squared_chords(points, pulling))
        outbound = gaining * sites.rates * (sites.rates * lengths[:, : len(sites)] > sites.floors)
        inbound = gaining.sum(axis=1, keepdims=True) * sites.surcharge.pulls_on(geometry, points)
        return pulling, np.hstack([outbound, inbound]) / (lengths + near)

    def recruit(self, softness: float, size: int, peaks: Floats) -> None:
        """Renew the pool: keep the rivals that matter, and add `peaks`, fresh ones and climbed copies."""
        sites, rng = self.sites, self.work.rng
        fresh = sites.points
        if len(sites) > size // 2:
            fresh = fresh[:, union(draw((self.prices * sites.weights)[None], int(size * _FRESH_SHARE), rng)[0])]
        strong = self.pool[:, smallest(-self.gains, int(size * _CLIMBING_SHARE))]
        climbers = np.hstack([strong, self._climbed(fresh), peaks])
        for _ in range(2):
            climbers = self._climbed(climbers)
        new = np.hstack([climbers, *([fresh] if sites.power == 1 else []), peaks])
        pool = np.hstack([self.centres, self.pool, new])
        gains = np.concatenate([self._gains(self.centres), self.gains, self._gains(new)])
        # Near-copies would crowd out rivals elsewhere, so each small cell keeps only its best.
        spacing = self.unit ** (1 / sites.power) * np.sqrt(softness)
        order = np.argsort(-gains, kind="stable")
        cell = np.floor((pool[:, order] - sites.origin) / spacing)
        first = np.unique(_CELL_HASH[: len(cell)] @ cell, return_index=True)[1]
        kept = union(np.arange(self.centres.shape[1]), order[np.sort(first)][:size])
        self.pool, self.gains = pool[:, kept], gains[kept]

    def climb(self, softness: float, steps: int) -> None:
        """Nesterov's accelerated steps on the bound, with the greatest gain softened by `softness`."""
        sites = self.sites
        dtype = np.float32 if len(sites) > _FEW_SITES else np.float64
        costs = np.minimum(self._costs(self.pool) / self.unit, _LARGEST_FLOAT32).astype(dtype)
        weights = sites.weights / sites.weights.sum()
        light = weights.astype(dtype)
        prices, caps, velocity = self.prices / self.unit, self.caps / self.unit, self.velocity
        temperature = softness / self.count
        closable, advantages = self.incumbent.closable_costs / self.unit, self.incumbent.advantages / self.cost
        rate = _RATE * temperature * sites.weights.sum() / self.group_weight
        for step in range(steps):
            ahead = np.minimum(prices + _MOMENTUM * velocity, caps).astype(dtype)
            if step % _RESELECT_EVERY == 0:
                gains = np.maximum(ahead - costs, 0) @ light
                close = costs[gains > gains.max() - _CONTENDING * temperature]
                self.work.count(_SELECTING, costs.size)
            self.work.count(_STEPPING, close.size)
            left = ahead - close
            np.maximum(left, 0, out=left)
            gains = left @ light
            chance = np.exp(np.maximum((gains - gains.max()) / temperature, _LEAST_EXPONENT))
            new, served = float(self.count), np.zeros(len(sites))
            if len(closable):
                edges = np.maximum(ahead - closable, 0) @ weights + advantages - gains.max()
                kept = _soft_choice(edges / temperature - np.log(chance.sum()), self.count)
                new, served = self.count - float(kept.sum()), kept @ (ahead > closable)
            served += (chance * (new / chance.sum())) @ np.sign(left, out=left)
            slope = np.maximum(1 - served, _STEEPEST_FALL)
            velocity = np.where(slope * velocity < 0, _BRAKE * velocity, velocity)
            moved = np.minimum(np.maximum(prices + _MOMENTUM * velocity + rate * slope, 0), caps)
            prices, velocity = moved, moved - prices
        self.prices, self.velocity = np.minimum(prices * self.unit, self.caps), velocity
        self.gains = np.maximum(prices.astype(dtype) - costs, 0) @ weights * self.cost


def closable_gains(incumbent: Incumbent, prices: Floats, weights: Floats) -> Floats:
    return np.maximum(prices - incumbent.closable_costs, 0) @ weights + incumbent.advantages


def _soft_choice(edges: Floats, count: int) -> Floats:
    """How far each closable place is kept, from its edge over the new ones in temperatures.

    At a level v, it is kept by the logistic function of its edge less v, and exp(-v) new ones open.
    The level is found at which they add up to `count`.
    """
    low, high = -np.log(count), max(float(edges.max()), 0.0) - _LEAST_EXPONENT
    for _ in range(_LEVEL_ZOOMS):
        levels = low + (high - low) * _LEVEL_GRID
        kept = (1 + np.tanh((edges - levels[:, None]) / 2)) / 2
        at = max(int((kept.sum(axis=1) + np.exp(-levels) <= count).argmax()), 1)
        low, high = levels[at - 1 : at + 1]
    return kept[at]
