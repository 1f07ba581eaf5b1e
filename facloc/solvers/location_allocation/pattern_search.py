"""Local search under constraints: small moves of many facilities at once, guided by prices."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import Floats, Ints, smallest, sums_by, two_least
from facloc.model.objectives import SLACK
from facloc.model.problem import Places, Problem, places_at
from facloc.solvers.assignment.duals import Appraisal, appraise, priced
from facloc.solvers.continuous.weber import centre_step
from facloc.solvers.cost_matrix import CostMatrix, cost_matrix_of
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints

_DIRECTIONS = 12


@dataclass(frozen=True)
class Layout:
    """Facilities, appraised on some set of sites."""

    facilities: Places
    network: CostMatrix
    appraisal: Appraisal

    @property
    def rank(self) -> tuple[float, float]:
        return self.appraisal.breach, self.appraisal.cost


class Nudger:
    """Moves facilities over the ground, or from candidate to nearby candidate."""

    def __init__(self, problem: Problem, sites: WeightedPoints, work: Work) -> None:
        self.problem, self.sites, self.work = problem, sites, work
        self.pinned = len(problem.existing)

    def layout(self, facilities: Places, prices: Floats | None = None, bar: float = np.inf) -> Layout:
        self.work.add(60_000 + 6 * len(facilities) * len(self.sites))
        network = cost_matrix_of(self.problem, facilities, self.sites)
        return Layout(facilities, network, appraise(network, self.work, prices, bar, softness=0.02))

    def descend(self, held: Layout, rounds: int, stride: float, finest: float) -> Layout:
        """`stride` and `finest` are step lengths, as shares of a facility's average trip."""
        problem = self.problem
        edged = problem.rules.max_distance < np.inf or held.network.serviced or problem.objective.uncovered
        centring = problem.candidates is None and not problem.objective.uncovered
        for _ in range(rounds):
            paid = priced(held.network, held.appraisal.prices)
            points = problem.points(held.facilities)
            labels = paid.argmin(axis=0)[None]
            chords = self.sites.exact_chords(points[:, None], labels)
            steps = centre_step(self.sites, points[:, None], labels, chords)[0][:, 0] - points
            if centring:
                moves = (problem.geometry.move(points, steps * length)[:, self.pinned :] for length in (1.7, 0.8))
                better = self._first_better(held, map(problem.with_new, moves), finest**2)
                centring = better is not None
                if not centring and not edged:
                    break
            else:
                trips = sums_by(labels[0], np.sqrt(chords[0]), len(paid))
                trips = trips / np.maximum(np.bincount(labels[0], minlength=len(paid)), 1)
                trials = [
                    held.facilities[j : j + 1] + self._around(held, points[:, j], steps[:, j], stride * trips[j])
                    for j in range(self.pinned, len(paid))
                ]
                better = self._first_better(held, self._combinations(held, paid, trials), 1e-9)
                if better is None or not better.appraisal.beats(held.appraisal, stride * 0.003):
                    stride *= 0.55
            held = better or held
            if stride < finest:
                break
        return held

    def _first_better(self, held: Layout, proposals: Iterator[Places], margin: float) -> Layout | None:
        bar = np.inf if held.appraisal.breach else held.appraisal.cost
        for facilities in proposals:
            found = self.layout(facilities, held.appraisal.prices, bar)
            if found.appraisal.beats(held.appraisal, margin):
                return found
        return None

    def _around(self, held: Layout, point: Floats, step: Floats, radius: float) -> Places:
        """Places to try for one facility: towards its centre, and in random directions."""
        problem, geometry, rng = self.problem, self.problem.geometry, self.work.rng
        here = point[:, None]
        if problem.candidates is not None:
            self.work.add(20 * len(problem.candidates))
            close = smallest(squared_norm(problem.candidate_points - here), 1000)
            far = close[(len(close) ** rng.random(_DIRECTIONS)).astype(int) - 1]
            central = smallest(squared_norm(problem.candidate_points - here - 1.5 * step[:, None]), 6)
            return problem.candidates[np.setdiff1d(np.concatenate([close[:12], far, central]), held.facilities.rows)]
        angles = 2 * np.pi * (np.arange(_DIRECTIONS) + rng.random()) / _DIRECTIONS
        lengths = radius * 2 ** rng.uniform(-2, 1, _DIRECTIONS)
        across, up = geometry.frame(here)
        offsets = np.hstack([step[:, None] * [1, 0.3], (across * np.cos(angles) + up * np.sin(angles)) * lengths])
        return places_at(geometry.coordinates(geometry.move(here, offsets)), problem.costs, problem.rules)

    def _combinations(self, held: Layout, paid: Floats, trials: list[Places]) -> Iterator[Places]:
        """The best trial for every facility together, then for fewer, since neighbours' moves can clash."""
        network = held.network
        changes = np.zeros((2, len(trials), max(map(len, trials))))
        changes[0] = np.inf
        ranked = two_least(paid), two_least(network.distance)
        for slot, trial in enumerate(trials):
            totals = self._totals(held, paid, ranked, self.pinned + slot, trial)
            changes[:, slot, : len(trial)] = totals - totals[:, :1]
        costs, uncovered = changes
        total, slots = network.demand.sum(), np.arange(len(trials))
        slack = network.uncovered_limit - float(network.demand @ network.uncovered.all(axis=0))
        # Facilities trade coverage among themselves at a common rate; each rate gives one combination.
        rates = np.append(0, abs(held.appraisal.cost) / total * np.logspace(-2, 4, 25))
        picks = (costs + rates[: None if network.serviced else 1, None, None] * uncovered).argmin(axis=2)
        strictness = 1e3 * network.ceiling / total
        short = np.maximum(uncovered[slots, picks].sum(axis=1) - slack, 0)
        together = picks[(costs[slots, picks].sum(axis=1) + strictness * short).argmin()]
        alone = costs + strictness * np.maximum(uncovered - slack, 0)
        slot, pick = np.unravel_index(alone.argmin(), alone.shape)
        half = together * (self.work.rng.random(len(trials)) < 0.5)
        for choice in dict.fromkeys(map(tuple, (together, half, np.where(slots == slot, pick, 0)))):
            pool = sum(trials[1:], trials[0]) if any(choice) else None
            if pool is not None:
                new = pool[np.cumsum([0, *map(len, trials[:-1])]) + choice]
                if self.problem.candidates is None or len(set(new.rows)) == len(new):
                    yield self.problem.existing + new

    def _totals(
        self,
        held: Layout,
        paid: Floats,
        ranked: tuple[tuple[Ints, Floats, Floats], ...],
        j: int,
        trial: Places,
    ) -> Floats:
        """Cost and uncovered demand near facility j for each of its trial places, the others unmoved."""
        rows = np.flatnonzero(paid[j] <= ranked[0][2])
        rival_price, rival_distance = (
            np.where(best[rows] == j, second[rows], first[rows]) for best, first, second in ranked
        )
        self.work.add(150_000 + 14 * len(trial) * len(rows))
        if not len(rows):
            return np.zeros((2, len(trial)))
        moved = cost_matrix_of(self.problem, trial, self.sites.subset(rows))
        rules, prices = self.problem.rules, held.appraisal.prices
        price = moved.unit_cost + prices[j] + (prices[-1] * moved.uncovered if prices[-1] else 0)
        shortest = np.minimum(moved.distance, rival_distance)
        costs = moved.opening
        if rules.max_distance < np.inf:
            price = np.where(moved.allowed | (rival_distance > rules.max_distance * SLACK), price, np.inf)
            costs = costs + 1e3 * held.network.ceiling * moved.overshoot(shortest).sum(axis=1)
        uncovered = replace(moved, distance=shortest).uncovered @ moved.demand
        return np.stack([costs + np.minimum(price, rival_price) @ moved.demand, uncovered])
