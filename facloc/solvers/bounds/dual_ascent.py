"""Site prices that make the bound for free placement high.

The bound is the priced demand less `count` times the greatest gain of any place. Prices climb a
softened version of it against a pool of rival places, and the rivals climb their own gain.
"""

import numpy as np

from facloc.arrays import Floats, blocks, smallest, sums_by
from facloc.solvers.continuous.operators import draw
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_chords
from facloc.spatial.points import WeightedPoints, nearest

_MOMENTUM = 0.95


class Ascent:
    """`prices` are per unit of weight. `centres` is the placement to be proven, the pinned ones first."""

    def __init__(self, cloud: WeightedPoints, centres: Floats, pinned: int, work: Work) -> None:
        self.cloud, self.work = cloud, work
        self.count = centres.shape[1] - pinned
        self.centres = centres[:, pinned:]
        labels, chords = nearest(cloud, centres)
        own = cloud.unit_cost(chords)
        self.cost = float(own @ cloud.weights)
        self.unit = self.cost / cloud.weights.sum()  # Brings costs to a size that float32 holds.
        self.caps = np.full(len(cloud), np.inf)
        if pinned:
            self.caps = cloud.unit_cost(nearest(cloud, centres[:, :pinned])[1])
        self.group_weight = sums_by(labels, cloud.weights)[labels]
        # Each facility starts with the gain that one more facility tends to bring.
        self.prices = np.minimum(own + cloud.power / 2 * self.cost / centres.shape[1] / self.group_weight, self.caps)
        self.velocity = np.zeros(len(cloud))
        self.pool = self.centres
        self.gains = self._gains(self.pool)

    @property
    def estimate(self) -> float:
        """The bound if no place gained more than the pool's best."""
        return float(self.prices @ self.cloud.weights - self.count * self.gains.max())

    def _costs(self, points: Floats) -> Floats:
        self.work.add(30_000 + 2 * len(points) * points.shape[1] * len(self.cloud))
        return self.cloud.unit_cost(squared_chords(points, self.cloud.points))

    def _gains(self, points: Floats) -> Floats:
        parts = blocks(points.shape[1], len(self.cloud), 1 << 16)
        return np.concatenate(
            [np.maximum(self.prices - self._costs(points[:, part]), 0) @ self.cloud.weights for part in parts]
        )

    def _climbed(self, points: Floats) -> Floats:
        """Each point moved towards the centre of the sites that gain from it."""
        cloud, moved = self.cloud, points.copy()
        for part in blocks(points.shape[1], len(cloud), 1 << 16):
            self.work.add(50_000 + 3 * len(points) * len(cloud) * (part.stop - part.start))
            chords = squared_chords(points[:, part], cloud.points)
            costs = cloud.unit_cost(chords)
            pull = (costs < self.prices) * cloud.weights
            if cloud.power == 1:
                pull /= costs + 1e-6 * self.unit
            mass = pull.sum(axis=1)
            means = np.divide(cloud.points @ pull.T, mass, out=points[:, part].copy(), where=mass > 0)
            moved[:, part] = cloud.geometry.move(points[:, part], 1.5 * (means - points[:, part]))
        return moved

    def recruit(self, softness: float, size: int, peaks: Floats) -> None:
        """Renew the pool: keep the rivals that matter, and add `peaks`, fresh ones and climbed copies."""
        cloud, rng = self.cloud, self.work.rng
        fresh = cloud.points
        if len(cloud) > size // 2:
            fresh = fresh[:, np.unique(draw((self.prices * cloud.weights)[None], size // 4, rng))]
        strong = self.pool[:, smallest(-self.gains, size // 3)]
        climbers = np.hstack([strong, self._climbed(fresh), peaks])
        for _ in range(2):
            climbers = self._climbed(climbers)
        new = np.hstack([climbers, *([fresh] if cloud.power == 1 else []), peaks])
        pool = np.hstack([self.centres, self.pool, new])
        gains = np.concatenate([self._gains(self.centres), self.gains, self._gains(new)])
        # Near-copies would crowd out rivals elsewhere, so each small cell keeps only its best.
        spacing = self.unit ** (1 / cloud.power) * np.sqrt(softness)
        order = np.argsort(-gains, kind="stable")
        cell = np.floor((pool[:, order] - cloud.origin) / spacing)
        first = np.unique(np.array([1.0, 1e5 * np.pi, 1e10 * np.e])[: len(cell)] @ cell, return_index=True)[1]
        kept = np.union1d(np.arange(self.count), order[np.sort(first)][:size])
        self.pool, self.gains = pool[:, kept], gains[kept]

    def climb(self, softness: float, steps: int) -> None:
        """Accelerated gradient steps on the bound, with the greatest gain softened by `softness`."""
        cloud = self.cloud
        dtype = np.float32 if len(cloud) > 300 else np.float64
        costs = np.minimum(self._costs(self.pool) / self.unit, 1e30).astype(dtype)
        weights = cloud.weights / cloud.weights.sum()
        light = weights.astype(dtype)
        prices, caps, velocity = self.prices / self.unit, self.caps / self.unit, self.velocity
        temperature = softness / self.count
        rate = 0.6 * temperature * cloud.weights.sum() / self.group_weight
        for step in range(steps):
            ahead = np.minimum(prices + _MOMENTUM * velocity, caps).astype(dtype)
            if step % 8 == 0:
                gains = np.maximum(ahead - costs, 0) @ light
                close = costs[gains > gains.max() - 25 * temperature]
                self.work.add(costs.size)
            self.work.add(25_000 + 0.6 * close.size)
            left = ahead - close
            np.maximum(left, 0, out=left)
            gains = left @ light
            chance = np.exp(np.maximum((gains - gains.max()) / temperature, -30))
            served = (chance * (self.count / chance.sum())) @ np.sign(left, out=left)
            # Where one rival stands out it counts for every facility, and its sites' prices would crash.
            slope = np.maximum(1 - served, -3)
            velocity = np.where(slope * velocity < 0, 0.8 * velocity, velocity)  # Brake on overshooting.
            moved = np.minimum(np.maximum(prices + _MOMENTUM * velocity + rate * slope, 0), caps)
            prices, velocity = moved, moved - prices
        self.prices, self.velocity = np.minimum(prices * self.unit, self.caps), velocity
        self.gains = np.maximum(prices.astype(dtype) - costs, 0) @ weights * self.cost
