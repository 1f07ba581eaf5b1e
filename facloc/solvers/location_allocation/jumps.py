"""Iterated local search: move a facility far away, descend again, and keep the better (Brimberg et al., 2000)."""

from itertools import pairwise

import numpy as np

from facloc.arrays import Floats, draw, sums_by
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution
from facloc.solvers.assignment.duals import priced
from facloc.solvers.effort import Work
from facloc.solvers.evaluation import evaluate
from facloc.solvers.location_allocation.alternation import alternate
from facloc.solvers.location_allocation.pattern_search import Descent, Layout, PatternSearch

_DESCENT = Descent(rounds=50, first_stride=0.3, last_stride=0.015)
_BUDGET_PER_FACILITY, _LEAST_BUDGET, _MOST_BUDGET = 5e7, 3e8, 4e9
_BASE_PATIENCE, _PATIENCE_PER_FACILITY = 3, 2
_REAL_GAIN, _DISTINCT, _EXACT_GAIN = 1e-3, 1e-4, 1e-6
_EVENNESS = 0.3  # Lightly used facilities jump most often; this share of the mean use gives the others a chance.
_NO_USE = 1e-100
_EXACT_BUDGET, _MOST_SHAKEN, _ALTERNATIONS = 1e9, 3, 6


def explore(search: PatternSearch, starts: list[Places], work: Work, jumps: bool = True) -> list[Layout]:
    """The distinct layouts found from the starts and from jumps, the best first."""
    count = len(starts[0].optional)
    deadline = work.deadline(np.clip(_BUDGET_PER_FACILITY * count, _LEAST_BUDGET, _MOST_BUDGET))
    patience = (_BASE_PATIENCE + _PATIENCE_PER_FACILITY * count) * work.effort.jump_patience
    layouts = [search.descend(start, _DESCENT) for start in starts]
    best, stalled = min(layouts, key=lambda layout: layout.rank), 0
    while jumps and work.spent < deadline and stalled < patience:
        layouts.append(search.descend(_after_a_jump(search, best, work.rng), _DESCENT))
        stalled = 0 if layouts[-1].appraisal.beats(best.appraisal, _REAL_GAIN) else stalled + 1
        best = min(best, layouts[-1], key=lambda layout: layout.rank)
    layouts.sort(key=lambda layout: layout.rank)
    return [layouts[0], *(b for a, b in pairwise(layouts) if a.appraisal.beats(b.appraisal, _DISTINCT))]


def _after_a_jump(search: PatternSearch, layout: Layout, rng: np.random.Generator) -> Places:
    """A facility that is little used moves to a site that pays much, or is out of range."""
    matrix, sites = layout.matrix, search.sites
    paid = priced(matrix, layout.appraisal.prices)
    spent = paid.min(axis=0) * sites.weights
    need = spent + matrix.ceiling * matrix.overshoot(matrix.distance.min(axis=0))
    use = sums_by(paid.argmin(axis=0), spent, len(paid))[~matrix.forced]
    moved = int(draw(1 / (use + _EVENNESS * use.mean() + _NO_USE)[None], 1, rng)[0, 0])
    points = search.problem.points(layout.facilities.optional).copy()
    points[:, moved] = sites.points[:, draw(need[None], 1, rng)[0, 0]]
    return search.problem.with_new(points)


def shake_exactly(problem: Problem, best: Solution, pool: Floats, work: Work) -> Solution:
    """With few sites, whole sites matter more than prices can tell: try random moves with exact steps."""
    rng, deadline = work.rng, work.deadline(_EXACT_BUDGET)
    stalled = 0
    while work.spent < deadline and stalled < work.effort.exact_shakes:
        if best.feasible and not best.minimised:
            break
        points = problem.points(best.facilities.optional).copy()
        moved = np.unique(rng.integers(points.shape[1], size=rng.integers(1, _MOST_SHAKEN + 1)))
        ends = pool[:, rng.integers(pool.shape[1], size=(2, len(moved)))]
        blend = rng.random(len(moved)) * rng.integers(2)
        points[:, moved] = problem.geometry.project(ends[:, 0] + blend * (ends[:, 1] - ends[:, 0]))
        found = alternate(problem, evaluate(problem, problem.with_new(points), work), work, _ALTERNATIONS)
        best, stalled = (found, 0) if found.beats(best, _EXACT_GAIN) else (best, stalled + 1)
    return best
