"""Site prices that make the bound for free placement high.

The bound is the priced demand less `count` times the greatest gain of any place. Prices climb a
softened version of it against a pool of rival places, and the rivals climb their own gain.
"""

import numpy as np

from facloc.arrays import Floats, blocks, draw, smallest, sums_by
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_chords
from facloc.spatial.points import WeightedPoints, nearest

_MOMENTUM, _BRAKE, _RATE = 0.95, 0.8, 0.6
_STEEPEST_FALL = -3  # Where one rival stands out it counts for every facility, and its sites' prices would crash.
_BLOCK = 1 << 16
_NEAR_A_SITE = 1e-6  # In average costs. It keeps Weiszfeld's step finite.
_OVERSHOOT = 1.5
_FRESH_SHARE, _CLIMBING_SHARE = 1 / 4, 1 / 3  # Of the pool, in each round.
_CELL_HASH = np.array([1.0, 1e5 * np.pi, 1e10 * np.e])  # No two cells share a sum.
_FEW_SITES = 300  # Up to here float64 is as quick as float32.
_LARGEST_FLOAT32 = 1e30
_RESELECT_EVERY, _CONTENDING, _LEAST_EXPONENT = 8, 25, -30  # Steps, and temperatures below the best gain.
_COSTING, _CLIMBING, _SELECTING, _STEPPING = Step(30_000, 2), Step(50_000, 3), Step(0, 1), Step(25_000, 0.6)


class DualAscent:
    """`prices` are per unit of weight. `centres` is the placement to be proven, the fixed ones first."""

    def __init__(self, sites: WeightedPoints, centres: Floats, fixed_count: int, work: Work) -> None:
        self.sites, self.work = sites, work
        self.count = centres.shape[1] - fixed_count
        self.centres = centres[:, fixed_count:]
        labels, chords = nearest(sites, centres)
        own = sites.unit_cost(chords)
        self.cost = float(own @ sites.weights)
        self.unit = self.cost / sites.weights.sum()  # Brings costs to a size that float32 holds.
        self.caps = np.full(len(sites), np.inf)
        if fixed_count:
            self.caps = sites.unit_cost(nearest(sites, centres[:, :fixed_count])[1])
        self.group_weight = sums_by(labels, sites.weights)[labels]
        # Each facility starts with the gain that one more facility tends to bring.
        self.prices = np.minimum(own + sites.power / 2 * self.cost / centres.shape[1] / self.group_weight, self.caps)
        self.velocity = np.zeros(len(sites))
        self.pool = self.centres
        self.gains = self._gains(self.pool)

    @property
    def estimate(self) -> float:
        """The bound if no place gained more than the pool's best."""
        return float(self.prices @ self.sites.weights - self.count * self.gains.max())

    def _costs(self, points: Floats) -> Floats:
        self.work.count(_COSTING, points.size * len(self.sites))
        return self.sites.unit_cost(squared_chords(points, self.sites.points))

    def _gains(self, points: Floats) -> Floats:
        parts = blocks(points.shape[1], len(self.sites), _BLOCK)
        return np.concatenate(
            [np.maximum(self.prices - self._costs(points[:, part]), 0) @ self.sites.weights for part in parts]
        )

    def _climbed(self, points: Floats) -> Floats:
        """Each point moved towards the centre of the sites that gain from it."""
        sites, moved = self.sites, points.copy()
        for part in blocks(points.shape[1], len(sites), _BLOCK):
            self.work.count(_CLIMBING, points[:, part].size * len(sites))
            chords = squared_chords(points[:, part], sites.points)
            costs = sites.unit_cost(chords)
            pull = (costs < self.prices) * sites.weights
            if sites.power == 1:
                pull /= costs + _NEAR_A_SITE * self.unit
            mass = pull.sum(axis=1)
            means = np.divide(sites.points @ pull.T, mass, out=points[:, part].copy(), where=mass > 0)
            moved[:, part] = sites.geometry.move(points[:, part], _OVERSHOOT * (means - points[:, part]))
        return moved

    def recruit(self, softness: float, size: int, peaks: Floats) -> None:
        """Renew the pool: keep the rivals that matter, and add `peaks`, fresh ones and climbed copies."""
        sites, rng = self.sites, self.work.rng
        fresh = sites.points
        if len(sites) > size // 2:
            fresh = fresh[:, np.unique(draw((self.prices * sites.weights)[None], int(size * _FRESH_SHARE), rng))]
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
        kept = np.union1d(np.arange(self.count), order[np.sort(first)][:size])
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
            served = (chance * (self.count / chance.sum())) @ np.sign(left, out=left)
            slope = np.maximum(1 - served, _STEEPEST_FALL)
            velocity = np.where(slope * velocity < 0, _BRAKE * velocity, velocity)
            moved = np.minimum(np.maximum(prices + _MOMENTUM * velocity + rate * slope, 0), caps)
            prices, velocity = moved, moved - prices
        self.prices, self.velocity = np.minimum(prices * self.unit, self.caps), velocity
        self.gains = np.maximum(prices.astype(dtype) - costs, 0) @ weights * self.cost
