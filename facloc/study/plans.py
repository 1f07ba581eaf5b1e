"""Networks from elsewhere, in the terms of one study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from facloc.arrays import Ints, Mask
from facloc.model.places import UNLISTED, Places
from facloc.model.problem import Problem, shared_figures
from facloc.model.solution import Solution
from facloc.parallel.runner import Progress
from facloc.read.roads import refuse_unsupplied, with_places
from facloc.read.study import Study
from facloc.solvers.effort import Proofs
from facloc.solvers.evaluation import evaluate_with_hint
from facloc.study.solver import Solver


def admitted(study: Study, plans: Sequence[Places]) -> tuple[Study, list[Places]]:
    """On roads, the study with routes from the plans' unlisted places, and the plans with their rows of the matrix."""
    roads, problem, routed = study.reader.roads, study.problem, list(plans)
    for at, plan in enumerate(plans):
        if roads is not None and (is_unlisted := plan.index == UNLISTED).any():
            problem, added = with_places(problem, roads, plan[is_unlisted])
            refuse_unsupplied(problem, added)
            routed[at] = (plan[~is_unlisted] + added)[np.argsort(np.argsort(is_unlisted, kind="stable"))]
    return replace(study, problem=problem), routed


def carried_over(
    source: Study, networks: Sequence[Solution], target: Study, progress: Progress | None
) -> tuple[Study, list[Solution]]:
    """Networks of one study scored under another's costs and rules, and that study with any routes that they need."""
    jobs = {}
    plans = [completed_plan(target.problem, _as_a_plan(target.problem, network.facilities)) for network in networks]
    target, plans = admitted(target, plans)
    has_same_sites = source.problem.sites.ids.equals(target.problem.sites.ids)
    for at, (network, plan) in enumerate(zip(networks, plans, strict=True)):
        flows = _flows_to(target.problem, plan, network) if has_same_sites else None
        jobs[at] = partial(evaluate_with_hint, target.problem, plan, flows)
    return target, Solver(target, progress).runner.map(jobs, Proofs.UNWANTED)


def _as_a_plan(problem: Problem, facilities: Places) -> Places:
    """Only their names and positions, with this problem's usual figures."""
    return Places.unlisted(facilities.ids, facilities.coordinates, **shared_figures(problem.costs, problem.rules))


def _flows_to(problem: Problem, plan: Places, network: Solution) -> Ints | None:
    """The network's whole sites by the plan's positions. Annealing found them, and assigning anew may do worse."""
    if network.rationed is None or len(network.rationed.site) != len(problem.sites):
        return None
    positions = [_match(problem, plan, network.facilities, at) for at in range(len(network.facilities))]
    return np.array([found[0] if len(found) else -1 for found in positions])[network.rationed.facility]


def completed_plan(problem: Problem, plan: Places) -> Places:
    """The forced facilities, which are open whether listed or not, then the plan's others."""
    forced, optional = problem.places.forced, problem.places.optional
    is_other = np.ones(len(plan), bool)
    for index in range(len(forced)):
        is_other[_match(problem, plan, forced, index, is_other)] = False
    places = forced
    for index in np.flatnonzero(is_other).tolist():
        # A place of facloc's own shortlist must not take away the name and figures that the user gave.
        listed = _match(problem, optional, plan, index, (optional.ids != "") | (not plan.ids[index]))
        places += optional[listed] if len(listed) else plan[index : index + 1]
    return places


def _match(problem: Problem, places: Places, other: Places, index: int, eligible: Mask | bool = True) -> Ints:
    """The position, if any, of the place that is `other`'s at `index`. Of several there, the namesake wins."""
    same = np.flatnonzero(_same_place(problem, places, other, index) & eligible)
    named = same[places.ids[same] == other.ids[index]]
    return (named if len(named) else same)[:1]


def _same_place(problem: Problem, places: Places, other: Places, index: int) -> Mask:
    if (problem.on_matrix and not problem.on_roads) or places.coordinates is None or other.coordinates is None:
        return places.ids == other.ids[index]
    first, second = np.isclose(places.coordinates, other.coordinates[:, index, None], rtol=1e-12, atol=1e-9)
    return first & second
