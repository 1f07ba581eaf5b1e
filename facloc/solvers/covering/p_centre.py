"""The p-centre problem: the least longest distance that k facilities can achieve, capacities aside.

Each radius is tried on a small set of critical sites, which grows by the sites that a trial misses
(Chen and Chen, 2009). A radius that fails on some of the sites fails on all, and that is the proof.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints, Mask, blocks, smallest
from facloc.model.objectives import ANY_ROUTE, SLACK
from facloc.model.places import Places
from facloc.model.problem import Problem, Rules
from facloc.model.proofs import LowerBound, NoCover
from facloc.records import record
from facloc.solvers.continuous.memetic import memetic_search
from facloc.solvers.covering.min_circle import farthest_in_groups, tighten
from facloc.solvers.covering.set_cover import circle_points, cover, crossings_suffice, undominated
from facloc.solvers.effort import Step, Work
from facloc.spatial.coreset import LONGEST_POWER
from facloc.spatial.points import farthest_first, nearest_distinct

_BUDGET, _BUDGET_ON_A_MATRIX, _BUDGET_TO_PROVE, _MOST_TIMES = 1.5e9, 3e9, 3e10, 10
_LOCAL_BUDGET, _LOCAL_BUDGET_FOR_A_RANGE, _MOST_LOCAL_ROUTES = 4e9, 1.5e9, 4e7
_SETTLED, _JUST_BELOW, _WORTH_HALVING = 1 - 3e-7, 1 - 1e-7, 0.999  # Times the best radius.
_WORTH_THE_SITES = 0.95  # Nearer the bound, facilities anywhere are better than any on the sites.
_MOST_CROSSING_SITES = 450  # Circle crossings grow with the square of this.
_MOST_ROUTES = 6e7
_LEAST_SPREAD, _SPREAD_PER_CENTRE = 800, 12
_SMOOTH_BUDGET, _SMOOTH_BUDGET_PER_PAIR, _MOST_SMOOTH_BUDGET = 1e7, 1e6, 2e8
_FIRST_TIGHTENINGS, _TIGHTENINGS = 12, 3
_MANY_ROWS, _EDGE, _MOST_EDGE_ROWS = 20_000, 0.8, 50_000  # The edge starts at this share of a group's radius.
_MEASURING, _ASSIGNING, _ASSIGNING_PASSES = Step(0, 4), Step(0, 1), 20


@record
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


def least_reach(problem: Problem, k: int, work: Work) -> Reach:
    trials = _trials(problem, k, work)
    given_up, halve = 0.0, True
    while work.spent < trials.deadline and max(trials.bound, given_up) < trials.longest * _SETTLED:
        low, high = max(trials.bound, given_up), min(trials.longest, ANY_ROUTE)
        # A tight placement is often the best already, so every other trial is just below it.
        radius = (low + high) / 2 if halve and low < high * _WORTH_HALVING else high * _JUST_BELOW
        if not trials.attempt(ANY_ROUTE if high == ANY_ROUTE else radius):
            given_up = np.inf if high == ANY_ROUTE else radius
        halve = not halve
    # Under other constraints this radius is only where the search starts.
    is_final = not (problem.capacitated or problem.rules.service_share)
    if is_final and trials.bound < trials.longest * (_WORTH_THE_SITES if problem.anywhere else _SETTLED):
        trials.search_locally(trials.bound, work.budget(_LOCAL_BUDGET, _MOST_TIMES))
    return trials.reach


def reach_within_range(problem: Problem, k: int, work: Work) -> Reach:
    """Stops as soon as every site is in range, or that is shown to be impossible."""
    trials, goal = _trials(problem, k, work), min(problem.rules.max_distance, ANY_ROUTE)
    if trials.longest > goal * SLACK:
        trials.attempt(goal)
    if trials.longest > goal * SLACK and trials.ruled_out < goal:
        trials.search_locally(goal, work.budget(_LOCAL_BUDGET_FOR_A_RANGE, _MOST_TIMES))
    return trials.reach


def _trials(problem: Problem, k: int, work: Work) -> "_Trials":
    budget = _BUDGET_TO_PROVE if work.must_prove else _BUDGET_ON_A_MATRIX if problem.on_matrix else _BUDGET
    kind = _TrialsAnywhere if problem.anywhere else _TrialsOnCandidates
    return kind(problem, k, work, work.deadline(budget, _MOST_TIMES))


class _Options(NamedTuple):
    places: Places
    reach: Mask  # (places, critical sites).
    proves: float | None  # The bound that follows if no choice among them covers.


class _Trials(ABC):
    def __init__(self, problem: Problem, k: int, work: Work, deadline: float) -> None:
        self.problem, self.k, self.work, self.deadline = problem, k, work, deadline
        self.forced = problem.places.forced
        self.count = k - len(self.forced)
        self.bound, self.ruled_out, self.longest = 0.0, 0.0, np.inf
        self.critical: Ints = np.arange(0)
        self.best = self._first_guess()
        self.from_forced = np.full(len(problem.sites), np.inf)
        if len(self.forced):
            self.from_forced = problem.distances.nearest(self.forced)[1]
        self._offer(self.best, 0.0)

    @property
    def reach(self) -> Reach:
        return Reach(self.best, self.longest, self.bound, self.ruled_out)

    @abstractmethod
    def _first_guess(self) -> Places: ...

    @abstractmethod
    def _options(self, rows: Ints, radius: float) -> _Options | None:
        """The places worth trying for these rows, unless they are too many."""

    def _variants(self, facilities: Places) -> list[Places]:
        return [facilities]

    def attempt(self, radius: float) -> bool:
        """Look for facilities within `radius` of every site."""
        latest = self.best
        self._offer(latest, radius)
        while self.work.spent < self.deadline:
            rows = self.critical[self.from_forced[self.critical] > radius * SLACK]
            options = self._options(rows, radius)
            if options is None:
                return False
            held = self._distances(latest.optional, rows) <= radius * SLACK
            start = (held.astype(np.float32) @ options.reach.T.astype(np.float32)).argmax(axis=1)
            found, is_proven = cover(options.reach, start, self.work)
            if found is None:
                if is_proven and options.proves is not None:
                    self.bound, self.ruled_out = max(self.bound, options.proves), max(self.ruled_out, radius)
                return False
            latest, known = self.forced + _without_repeats(options.places, found), len(self.critical)
            if any(self._offer(variant, radius) for variant in self._variants(latest)):
                return True
            if len(self.critical) == known:
                return False
        return False

    def search_locally(self, goal: float, budget: float) -> None:
        """The exact trials grow slow with many critical sites. This search takes all sites, and proves nothing."""
        places, start = self._local_places()
        if len(places) * len(self.problem.sites) <= _MOST_LOCAL_ROUTES and self.longest < np.inf:
            from facloc.solvers.covering.local_search import shrink_radius

            found = self.forced + places[shrink_radius(self.problem, places, start, goal, budget, self.work)]
            for variant in self._variants(found):
                self._offer(variant, np.inf)

    @abstractmethod
    def _local_places(self) -> tuple[Places, Ints]:
        """The places to search among, and the positions of the best network's."""

    def _offer(self, facilities: Places, radius: float) -> bool:
        """Keep the facilities if they are the best yet, and note the sites they leave beyond `radius`."""
        self.work.count(_ASSIGNING, len(self.problem.sites) * (_ASSIGNING_PASSES + self.k))
        labels, distance = self.problem.distances.nearest(facilities)
        if distance.max() < self.longest:
            self.best, self.longest = facilities, float(distance.max())
        rows, reach = farthest_in_groups(labels, distance, self.k)
        self.critical = np.union1d(self.critical, rows[reach > radius * SLACK])
        return bool(distance.max() <= radius * SLACK)

    def _distances(self, places: Places, rows: Ints) -> Floats:
        self.work.count(_MEASURING, len(rows) * len(places))
        return self.problem.distances.between(places, rows)


class _TrialsAnywhere(_Trials):
    def _first_guess(self) -> Places:
        return self._tightened(self.problem.with_new(_spread_centres(self.problem, self.k, self.work)))

    def _variants(self, facilities: Places) -> list[Places]:
        return [self._tightened(facilities), facilities]

    def _local_places(self) -> tuple[Places, Ints]:
        return self.best.optional + self.problem.new_at(self.problem.site_points.points), np.arange(self.count)

    def _tightened(self, facilities: Places) -> Places:
        problem, rows = self.problem, self.problem.site_points
        if len(rows) > _MANY_ROWS:
            # Circles rest on the rows at the edge of their groups, so only those are looked at.
            labels, distance = problem.distances.nearest(facilities)
            edge = np.flatnonzero(distance >= _EDGE * farthest_in_groups(labels, distance, self.k)[1][labels])
            rows = rows.subset(np.union1d(edge[:: len(edge) // _MOST_EDGE_ROWS + 1], self.critical))
        centres = tighten(rows, problem.points(facilities), len(self.forced), self.work, _TIGHTENINGS)[0]
        return problem.with_new(centres[:, ~facilities.is_forced])

    def _options(self, rows: Ints, radius: float) -> _Options | None:
        if len(rows) > _MOST_CROSSING_SITES:
            return None
        problem, geometry = self.problem, self.problem.geometry
        points = circle_points(geometry, problem.site_points.points[:, rows], [radius], self.work)
        places, proves = problem.new_at(points), radius if crossings_suffice(geometry, points, radius) else None
        return _Options(places, self._distances(places, rows) <= radius * SLACK**2, proves)


class _TrialsOnCandidates(_Trials):
    def _first_guess(self) -> Places:
        problem, candidates = self.problem, self.problem.places.optional
        if problem.on_matrix:
            return self.forced + candidates[: self.count]
        centres = _spread_centres(problem, self.k, self.work)
        return self.forced + candidates[nearest_distinct(centres, problem.optional_points)]

    def _local_places(self) -> tuple[Places, Ints]:
        candidates = self.problem.places.optional
        return candidates, candidates.positions_of(self.best.optional)

    def _options(self, rows: Ints, radius: float) -> _Options | None:
        candidates = self.problem.places.optional
        if len(candidates) * len(rows) > _MOST_ROUTES:
            return None
        reach, proves = np.empty((len(candidates), len(rows)), bool), self.from_forced[rows].min(initial=np.inf)
        for part in blocks(len(reach), len(rows)):
            distance = self._distances(candidates[part], rows)
            reach[part] = distance <= radius * SLACK
            proves = min(proves, distance.min(where=~reach[part], initial=np.inf))
        kept = undominated(reach, self.work)
        spare = np.setdiff1d(smallest(-reach.sum(axis=1).astype(float), self.k), kept)
        kept = np.append(kept, spare[: max(0, self.count - len(kept))])
        return _Options(candidates[kept], reach[kept], float(proves))


def _spread_centres(problem: Problem, k: int, work: Work) -> Floats:
    """Points for the new facilities that keep a spread of the sites near."""
    fixed, fixed_count = problem.forced_points, len(problem.places.forced)
    spread = problem.site_points.subset(problem.coresets.spread(max(_LEAST_SPREAD, _SPREAD_PER_CENTRE * k)))
    outliers = farthest_first(spread.points, k - fixed_count + 1, fixed)
    centres = np.hstack([fixed, spread.points[:, np.resize(np.append(outliers, 0), k - fixed_count)]])
    if len(outliers) > k - fixed_count:
        smooth = replace(spread, weights=np.ones(len(spread)), power=LONGEST_POWER)
        budget = work.budget(min(_SMOOTH_BUDGET + _SMOOTH_BUDGET_PER_PAIR * k * k, _MOST_SMOOTH_BUDGET))
        found = memetic_search(smooth, fixed, k, work, budget).centres
        starts = [centres, *found.transpose(1, 0, 2)[: work.effort.p_centre_starts]]
        tightened = (tighten(spread, start, fixed_count, work, _FIRST_TIGHTENINGS) for start in starts)
        centres = min(tightened, key=lambda pair: pair[1])[0]
    return centres[:, fixed_count:]


def _without_repeats(places: Places, found: Ints) -> Places:
    distinct = np.unique(found)
    return places[np.resize(np.append(distinct, np.setdiff1d(np.arange(len(places)), distinct)), len(found))]
