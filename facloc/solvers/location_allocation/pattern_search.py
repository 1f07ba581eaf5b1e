"""Pattern search (after Hooke and Jeeves, 1961): small moves of many facilities at once, judged by prices."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints, smallest, sums_by, two_least
from facloc.model import cost_model
from facloc.model.objectives import SLACK
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.records import record
from facloc.solvers.assignment.duals import Appraisal, appraise, priced
from facloc.solvers.continuous.weber import centre_step
from facloc.solvers.cost_matrix import CostMatrix, cost_matrix_of
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

_SOFTNESS = 0.02
_CENTRING_STEPS = (1.7, 0.8)  # Times the way to the centre of a facility's sites: past it first, then short of it.
_LEAST_GAIN = 1e-9
_GAIN_PER_STRIDE, _STRIDE_DECAY = 0.003, 0.55  # The stride shrinks after a round that gains less.
_DIRECTIONS = 12
_STRIDE_OCTAVES = (-2, 1)
_TOWARDS_CENTRE = (1, 0.3)
_NEIGHBOURS, _CENTRAL_CANDIDATES, _CENTRAL_OVERSHOOT = 1000, 6, 1.5
_COVERAGE_RATES = np.logspace(-2, 4, 25)  # In average unit costs.
_STRICT_PENALTY = 1e3  # In ceilings.
_LAYING_OUT, _FINDING_NEIGHBOURS, _TRYING = Step(60_000, 6), Step(0, 20), Step(150_000, 14)


class Descent(NamedTuple):
    """Strides are shares of a facility's average trip."""

    rounds: int
    first_stride: float
    last_stride: float


@record
class Layout:
    """Facilities, the forced ones first, appraised on some set of sites."""

    facilities: Places
    matrix: CostMatrix
    appraisal: Appraisal

    @property
    def rank(self) -> tuple[float, float]:
        return self.appraisal.breach, self.appraisal.cost


_Ranking = tuple[Ints, Floats, Floats]  # Each site's best facility, its value there, and at the next.


class PatternSearch:
    """Moves facilities over the ground, or from candidate to nearby candidate."""

    def __init__(self, problem: Problem, sites: WeightedPoints, work: Work) -> None:
        self.problem, self.sites, self.work = problem, sites, work
        self._priced = cost_model.priced_points(problem, sites, problem.places.forced)
        self._around = self._points_around if problem.anywhere else self._candidates_around

    def descend(self, facilities: Places, descent: Descent) -> Layout:
        problem, stride = self.problem, descent.first_stride
        held = self._layout(facilities.forced + facilities.optional)
        # Where reach matters, the best place for a facility is seldom the centre of its sites.
        reach_matters = problem.rules.ranged or held.matrix.serviced or problem.objective.uncovered
        centring = problem.anywhere and not problem.objective.uncovered
        for _ in range(descent.rounds):
            paid = priced(held.matrix, held.appraisal.prices)
            if centring:
                better = self._first_better(held, self._centred(held, paid), descent.last_stride**2)
                centring = better is not None
                if not centring and not reach_matters:
                    break
            else:
                moves = self._combinations(held, paid, self._trials(held, paid, stride))
                better = self._first_better(held, moves, _LEAST_GAIN)
                if better is None or not better.appraisal.beats(held.appraisal, stride * _GAIN_PER_STRIDE):
                    stride *= _STRIDE_DECAY
            held = better or held
            if stride < descent.last_stride:
                break
        return held

    def _layout(self, facilities: Places, prices: Floats | None = None, bar: float = np.inf) -> Layout:
        self.work.count(_LAYING_OUT, len(facilities) * len(self.sites))
        matrix = cost_matrix_of(self.problem, facilities, self.sites)
        return Layout(facilities, matrix, appraise(matrix, self.work, prices, bar, _SOFTNESS))

    def _first_better(self, held: Layout, proposals: Iterator[Places], margin: float) -> Layout | None:
        bar = np.inf if held.appraisal.breach else held.appraisal.cost
        for facilities in proposals:
            found = self._layout(facilities, held.appraisal.prices, bar)
            if found.appraisal.beats(held.appraisal, margin):
                return found
        return None

    def _groups(self, held: Layout, paid: Floats) -> tuple[Floats, Floats, Floats]:
        """Each facility's point, the way to the centre of its sites, and their average chord."""
        points, labels = self.problem.points(held.facilities), paid.argmin(axis=0)[None]
        chords = self.sites.exact_chords(points[:, None], labels)
        steps = centre_step(self._priced, points[:, None], labels, chords)[0][:, 0] - points
        trips = sums_by(labels[0], np.sqrt(chords[0]), len(paid))
        return points, steps, trips / np.maximum(np.bincount(labels[0], minlength=len(paid)), 1)

    def _centred(self, held: Layout, paid: Floats) -> Iterator[Places]:
        problem, (points, steps, _) = self.problem, self._groups(held, paid)
        for length in _CENTRING_STEPS:
            yield problem.with_new(problem.geometry.move(points, steps * length)[:, ~held.matrix.forced])

    def _trials(self, held: Layout, paid: Floats, stride: float) -> list[Places]:
        """For each facility that may move: itself, then the places to try for it."""
        points, steps, trips = self._groups(held, paid)
        return [
            held.facilities[j : j + 1] + self._around(held, points[:, j, None], steps[:, j, None], stride * trips[j])
            for j in np.flatnonzero(~held.matrix.forced)
        ]

    def _points_around(self, held: Layout, here: Floats, step: Floats, radius: float) -> Places:
        """Towards the centre, and in random directions."""
        geometry, rng = self.problem.geometry, self.work.rng
        angles = 2 * np.pi * (np.arange(_DIRECTIONS) + rng.random()) / _DIRECTIONS
        lengths = radius * 2 ** rng.uniform(*_STRIDE_OCTAVES, _DIRECTIONS)
        across, up = geometry.frame(here)
        offsets = np.hstack([step * _TOWARDS_CENTRE, (across * np.cos(angles) + up * np.sin(angles)) * lengths])
        return self.problem.new_at(geometry.move(here, offsets))

    def _candidates_around(self, held: Layout, here: Floats, step: Floats, radius: float) -> Places:
        """The nearest, some farther ones, and those near the centre."""
        candidates, points = self.problem.places.optional, self.problem.optional_points
        self.work.count(_FINDING_NEIGHBOURS, len(candidates))
        close = smallest(squared_norm(points - here), _NEIGHBOURS)
        far = close[(len(close) ** self.work.rng.random(_DIRECTIONS)).astype(int) - 1]
        central = smallest(squared_norm(points - here - _CENTRAL_OVERSHOOT * step), _CENTRAL_CANDIDATES)
        taken = candidates.positions_of(held.facilities.optional)
        return candidates[np.setdiff1d(np.concatenate([close[:_DIRECTIONS], far, central]), taken)]

    def _combinations(self, held: Layout, paid: Floats, trials: list[Places]) -> Iterator[Places]:
        """The best trial for every facility together, then for half, then for one, since moves can clash."""
        together, alone = self._picks(held, *self._changes(held, paid, trials))
        half = together * (self.work.rng.random(len(trials)) < 1 / 2)
        pool, firsts = sum(trials[1:], trials[0]), np.cumsum([0, *map(len, trials[:-1])])
        for picks in filter(any, dict.fromkeys(map(tuple, (together, half, alone)))):
            moved = pool[firsts + picks]
            if self.problem.anywhere or len(set(moved.index)) == len(moved):
                yield held.facilities.forced + moved

    def _changes(self, held: Layout, paid: Floats, trials: list[Places]) -> Floats:
        """What each trial alone would add to the cost and to the uncovered demand, as (2, facilities, trials)."""
        changes = np.zeros((2, len(trials), max(map(len, trials))))
        changes[0] = np.inf
        by_price, by_distance = two_least(paid), two_least(held.matrix.distance)
        for slot, (j, trial) in enumerate(zip(np.flatnonzero(~held.matrix.forced), trials, strict=True)):
            totals = self._totals(held, paid, by_price, by_distance, int(j), trial)
            changes[:, slot, : len(trial)] = totals - totals[:, :1]
        return changes

    def _picks(self, held: Layout, costs: Floats, uncovered: Floats) -> tuple[Ints, Ints]:
        """A trial for each facility: the best set of moves, and the best single move."""
        matrix, slots = held.matrix, np.arange(len(costs))
        total = matrix.demand.sum()
        slack = matrix.uncovered_limit - float(matrix.demand @ matrix.uncovered.all(axis=0))
        # Facilities trade coverage among themselves at a common rate; each rate gives one combination.
        rates = np.append(0, abs(held.appraisal.cost) / total * _COVERAGE_RATES if matrix.serviced else [])
        picks = (costs + rates[:, None, None] * uncovered).argmin(axis=2)
        strictness = _STRICT_PENALTY * matrix.ceiling / total
        short = np.maximum(uncovered[slots, picks].sum(axis=1) - slack, 0)
        together = picks[(costs[slots, picks].sum(axis=1) + strictness * short).argmin()]
        alone = costs + strictness * np.maximum(uncovered - slack, 0)
        slot, pick = np.unravel_index(alone.argmin(), alone.shape)
        return together, np.where(slots == slot, pick, 0)

    def _totals(
        self, held: Layout, paid: Floats, by_price: _Ranking, by_distance: _Ranking, j: int, trial: Places
    ) -> Floats:
        """Cost and uncovered demand near facility j for each of its trial places, the others unmoved."""
        rows = np.flatnonzero(paid[j] <= by_price[2])
        rival_price, rival_distance = (
            np.where(best[rows] == j, second[rows], first[rows]) for best, first, second in (by_price, by_distance)
        )
        self.work.count(_TRYING, len(trial) * len(rows))
        if not len(rows):
            return np.zeros((2, len(trial)))
        moved = cost_matrix_of(self.problem, trial, self.sites.subset(rows))
        rules, prices = self.problem.rules, held.appraisal.prices
        price = moved.unit_cost + prices[j] + (prices[-1] * moved.uncovered if prices[-1] else 0)
        shortest = np.minimum(moved.distance, rival_distance)
        costs = moved.opening
        if rules.ranged:
            price = np.where(moved.allowed | (rival_distance > rules.max_distance * SLACK), price, np.inf)
            costs = costs + _STRICT_PENALTY * held.matrix.ceiling * moved.overshoot(shortest).sum(axis=1)
        uncovered = replace(moved, distance=shortest).uncovered @ moved.demand
        return np.stack([costs + np.minimum(price, rival_price) @ moved.demand, uncovered])
