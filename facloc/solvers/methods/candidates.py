"""Placement on candidates for the sum objectives: one matrix where it fits, else in two stages."""

import numpy as np

from facloc.arrays import Ints
from facloc.model.problem import Places, Problem
from facloc.model.proofs import LowerBound
from facloc.model.solution import Outcome, Solution
from facloc.solvers.continuous.operators import draw
from facloc.solvers.cost_matrix import CostMatrix, cost_matrix_of
from facloc.solvers.discrete.selection import choose
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground, snapped
from facloc.solvers.location_allocation.alternation import finish
from facloc.solvers.methods.anywhere import unconstrained
from facloc.solvers.scoring import score
from facloc.spatial.points import WeightedPoints, nearest

ONE_MATRIX = 2.5e6
_ONE_MATRIX_TO_PROVE = 2.5e7
_THINNED = 1000


def place_on_candidates(
    problem: Problem, ground: Ground, k: int, starts: list[Places], work: Work, prove: bool
) -> Outcome:
    """The best solution found, which may break a constraint."""
    candidates, pinned = problem.candidates, len(problem.existing)
    assert candidates is not None
    routes = len(candidates) * len(ground.rows)
    known = [facilities.rows[pinned:] for facilities in starts]
    if problem.on_matrix or routes <= (_ONE_MATRIX_TO_PROVE if prove else ONE_MATRIX):
        places = problem.existing + candidates
        network = cost_matrix_of(problem, places, ground.rows)
        indices = [np.append(np.arange(pinned), pinned + rows) for rows in known]
        choice = choose(network, k, work, indices, _proof_budget(network, work, prove))
        best = _best_of(problem, ground, [places[chosen] for chosen in choice.finalists], starts, work)
        unit = problem.costs.transport_factor if problem.minimises_total_cost else 1.0
        return Outcome(best, choice.proof.rescaled(unit) if isinstance(choice.proof, LowerBound) else choice.proof)
    sites = ground.stand_in(max(work.by_effort(512, 1024, 4096), 24 * k), problem.rules.max_distance < np.inf)
    known.append(snapped(problem, unconstrained(problem, ground, k, work)[:, pinned:]))
    kept = np.union1d(np.concatenate(known), _thinned(problem, sites, k, work))
    places = problem.existing + candidates[kept]
    indices = [np.append(np.arange(pinned), pinned + np.searchsorted(kept, rows)) for rows in known]
    chosen = choose(cost_matrix_of(problem, places, sites), k, work, indices, 0).finalists[0]
    finalists = {tuple(sorted(option)): places[option] for option in (chosen, indices[-1])}
    best = min((finish(problem, ground, facilities, work) for facilities in finalists.values()), key=Solution.rank)
    return Outcome(best if best.feasible else _best_of(problem, ground, [best.facilities], starts, work))


def _proof_budget(network: CostMatrix, work: Work, prove: bool) -> float:
    if prove:
        return 6e10 * min(work.effort, 5)
    return min(work.effort, 4) * (2e9 if network.distance.size <= 1e6 else 5e8)


def _thinned(problem: Problem, sites: WeightedPoints, k: int, work: Work) -> Ints:
    """The candidates nearest to a spread of the demand, and the cheapest and roomiest."""
    candidates, count = problem.candidates, max(_THINNED, 6 * k)
    assert candidates is not None
    if len(candidates) <= count:
        return np.arange(len(candidates))
    drawn = draw(np.sqrt(sites.weights)[None], count, work.rng)[0]
    spread = sites.subset(np.union1d(drawn, np.flatnonzero(sites.weights == 0)))
    cheap = np.argsort(problem.fixed_costs(candidates), kind="stable")
    roomy = np.argsort(-candidates.capacity, kind="stable")
    return np.concatenate([nearest(spread, problem.candidate_points)[0], cheap[: 5 * k], roomy[: 2 * k]])


def _best_of(problem: Problem, ground: Ground, finalists: list[Places], spares: list[Places], work: Work) -> Solution:
    """Score the finalists while that is cheap, and the spares too if none keeps the rules."""
    best, limit = None, work.spent + work.effort * 3e8
    for position, facilities in enumerate([*finalists, *spares]):
        if best is not None and best.feasible and (work.spent > limit or position >= len(finalists)):
            break
        solution = score(problem, ground, facilities, work)
        best = solution if solution.beats(best) else best
    assert best is not None
    return best
