"""The least longest distance that k facilities can achieve, capacities aside.

Each radius is tried on a small set of critical sites, which grows by the sites that a trial
misses. A radius that fails on some of the sites fails on all, and that is the proof.
"""

from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import Floats, Ints, Mask, blocks, smallest
from facloc.model.objectives import ANY_ROUTE, SLACK
from facloc.model.problem import Places, Problem, Rules
from facloc.model.proofs import LowerBound, NoCover
from facloc.solvers.continuous.memetic import search
from facloc.solvers.covering.min_circle import farthest_in_groups, tighten
from facloc.solvers.covering.set_cover import circle_points, cover, crossings_suffice, undominated
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground, farthest_first, snapped

_MOST_CROSSING_SITES = 450  # Circle crossings grow with the square of this.
_MOST_ROUTES = 6e7


@dataclass(frozen=True)
class Reach:
    """Facilities whose longest distance is `longest`; no k facilities do better than `bound`."""

    facilities: Places
    longest: float
    bound: float
    ruled_out: float  # The largest range shown to be impossible.

    @property
    def proof(self) -> LowerBound | None:
        return LowerBound(self.bound) if self.bound or not self.longest else None

    def rules_out(self, rules: Rules) -> NoCover | None:
        shown = self.bound > rules.longest_allowed or self.ruled_out >= min(rules.max_distance, ANY_ROUTE)
        return NoCover() if shown else None


def least_reach(problem: Problem, ground: Ground, k: int, work: Work, budget: float, goal: float | None) -> Reach:
    """With a `goal`, stop as soon as it is met or shown to be out of reach."""
    trials = _Trials(problem, ground, k, work, work.spent + budget)
    if goal is not None:
        if trials.longest > goal * SLACK:
            trials.attempt(goal)
        return Reach(trials.best, trials.longest, trials.bound, trials.ruled_out)
    given_up, halve = 0.0, True
    while work.spent < trials.limit and max(trials.bound, given_up) < trials.longest * (1 - 3e-7):
        low, high = max(trials.bound, given_up), min(trials.longest, ANY_ROUTE)
        # A tight placement is often the best already, so every other trial is just below it.
        radius = (low + high) / 2 if halve and low < high * 0.999 else high * (1 - 1e-7)
        if not trials.attempt(ANY_ROUTE if high == ANY_ROUTE else radius):
            given_up = np.inf if high == ANY_ROUTE else radius
        halve = not halve
    return Reach(trials.best, trials.longest, trials.bound, trials.ruled_out)


class _Trials:
    def __init__(self, problem: Problem, ground: Ground, k: int, work: Work, limit: float) -> None:
        self.problem, self.ground, self.k, self.work, self.limit = problem, ground, k, work, limit
        self.pinned = len(problem.existing)
        self.bound, self.ruled_out, self.longest = 0.0, 0.0, np.inf
        self.critical: Ints = np.arange(0)
        self.best = self._first_guess()
        self.served_by_existing = ground.nearest(problem, problem.existing)[1] if self.pinned else None
        self._offer(self.best, 0.0)

    def _first_guess(self) -> Places:
        problem, ground, k, work = self.problem, self.ground, self.k, self.work
        if problem.on_matrix and problem.candidates is not None:
            return problem.existing + problem.candidates[: k - self.pinned]
        fixed = problem.points(problem.existing)
        spread = ground.rows.subset(ground.spread(max(800, 12 * k)))
        outliers = farthest_first(spread.points, k - self.pinned + 1, fixed)
        centres = np.hstack([fixed, spread.points[:, np.resize(np.append(outliers, 0), k - self.pinned)]])
        if len(outliers) > k - self.pinned:
            # A high power of distance is a smooth stand-in for the longest one.
            smooth = replace(spread, weights=np.ones(len(spread)), power=8)
            found = search(smooth, fixed, k, work, work.effort * min(1e7 + 1e6 * k * k, 2e8)).centres
            starts = [centres, *found.transpose(1, 0, 2)[: work.by_effort(2, 6, 24)]]
            centres = min((tighten(spread, start, self.pinned, work, 12) for start in starts), key=lambda t: t[1])[0]
        if problem.candidates is None:
            return self._tightened(centres)
        return problem.existing + problem.candidates[snapped(problem, centres[:, self.pinned :])]

    def _tightened(self, centres: Floats) -> Places:
        rows = self.ground.rows
        if len(rows) > 20_000:
            # Circles rest on the rows at the edge of their groups, so only those are looked at.
            labels, distance = self.ground.nearest(self.problem, self.problem.with_new(centres[:, self.pinned :]))
            edge = np.flatnonzero(distance >= 0.8 * farthest_in_groups(labels, distance, self.k)[1][labels])
            rows = rows.subset(np.union1d(edge[:: len(edge) // 50_000 + 1], self.critical))
        centres = tighten(rows, centres, self.pinned, self.work, 3)[0]
        return self.problem.with_new(centres[:, self.pinned :])

    def _offer(self, facilities: Places, radius: float) -> bool:
        """Keep the facilities if they are the best yet, and note the sites they leave beyond `radius`."""
        self.work.add(len(self.ground.rows) * (20 + self.k))
        labels, distance = self.ground.nearest(self.problem, facilities)
        if distance.max() < self.longest:
            self.best, self.longest = facilities, float(distance.max())
        rows, reach = farthest_in_groups(labels, distance, self.k)
        self.critical = np.union1d(self.critical, rows[reach > radius * SLACK])
        return bool(distance.max() <= radius * SLACK)

    def attempt(self, radius: float) -> bool:
        """Look for facilities within `radius` of every site."""
        latest = self.best
        self._offer(latest, radius)
        while self.work.spent < self.limit:
            rows = self.critical
            if self.served_by_existing is not None:
                rows = rows[self.served_by_existing[rows] > radius * SLACK]
            options = self._options(rows, radius)
            if options is None:
                return False
            pool, reach, proves = options
            held = self._distances(latest[self.pinned :], rows) <= radius * SLACK
            start = (held.astype(np.float32) @ reach.T.astype(np.float32)).argmax(axis=1)
            found, proven = cover(reach, start, self.work, self.work.by_effort(20, 300, 5000))
            if found is None:
                if proven and proves is not None:
                    self.bound, self.ruled_out = max(self.bound, proves), max(self.ruled_out, radius)
                return False
            latest = self.problem.existing + self._without_repeats(pool, found)
            known = len(self.critical)
            if self.problem.candidates is None:
                tight = self._tightened(self.problem.points(latest))
                if self._offer(tight, radius):
                    return True
            if self._offer(latest, radius):
                return True
            if len(self.critical) == known:
                return False
        return False

    def _options(self, rows: Ints, radius: float) -> tuple[Places, Mask, float | None] | None:
        """The places worth trying, the `rows` that each reaches, and the bound that a failure would prove."""
        problem, geometry = self.problem, self.problem.geometry
        if problem.candidates is None:
            if len(rows) > _MOST_CROSSING_SITES:
                return None
            points = circle_points(geometry, self.ground.rows.points[:, rows], [radius], self.work)
            pool = problem.with_new(points)[self.pinned :]
            proves = radius if crossings_suffice(geometry, points, radius) else None
            return pool, self._distances(pool, rows) <= radius * SLACK**2, proves
        if len(problem.candidates) * len(rows) > _MOST_ROUTES:
            return None
        reach, proves = np.empty((len(problem.candidates), len(rows)), bool), np.inf
        for part in blocks(len(reach), len(rows)):
            distance = self._distances(problem.candidates, rows, part)
            reach[part] = distance <= radius * SLACK
            proves = min(proves, distance.min(where=~reach[part], initial=np.inf))
        if self.served_by_existing is not None:
            proves = min(proves, self.served_by_existing[rows].min())
        kept = undominated(reach, self.work)
        spare = np.setdiff1d(smallest(-reach.sum(axis=1).astype(float), self.k), kept)
        kept = np.append(kept, spare[: max(0, self.k - self.pinned - len(kept))])
        return problem.candidates[kept], reach[kept], float(proves)

    def _distances(self, places: Places, rows: Ints, part: slice = slice(None)) -> Floats:
        self.work.add(4 * len(rows) * len(places.ids[part]))
        if places.distances is not None:
            return places.distances[rows, part].T
        return self.problem.geometry.distances(self.problem.points(places[part]), self.ground.rows.points[:, rows])

    def _without_repeats(self, pool: Places, found: Ints) -> Places:
        distinct = np.unique(found)
        return pool[np.resize(np.append(distinct, np.setdiff1d(np.arange(len(pool)), distinct)), len(found))]
