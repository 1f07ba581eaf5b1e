"""`evaluate`: hand-made plans beside the best plan of the same size."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facloc import values
from facloc.errors import InputError, inert, listing
from facloc.model.arrays import Mask
from facloc.model.problem import Places, Problem
from facloc.model.solution import Outcome
from facloc.read.study import Study, gather_settings, read_study
from facloc.settings import Origin, Settings
from facloc.solvers.effort import Work
from facloc.solvers.score import score_as_listed
from facloc.study.limits import largest_count
from facloc.study.options import change, option_of, result_of, with_changes
from facloc.study.result import Option, Result
from facloc.study.runner import Progress
from facloc.study.solving import Solver


def evaluate(
    sites: Any = None,
    plans: Any = None,
    *,
    scenario: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Score plans under a scenario's constraints and costs.

    `plans` is one table of facilities (a path, frame or array), a list of them, or a mapping from
    names to them. The other arguments are as for `solve`.
    """
    return evaluate_settings(gather_settings(sites, scenario, settings), plans, progress)


def evaluate_settings(settings: Settings, plans: Any, progress: Progress | None = None) -> Result:
    sources = _named(plans)
    study = read_study(settings)
    problem, solver = study.problem, Solver(study, progress)
    read = [plan for name, source in sources for plan in _read_plans(study, name, source)]
    if not read:
        raise settings.error("k", "no plan has that many facilities; remove it, or ask for a k that the file holds.")
    most = largest_count(problem, solver.ground, max(len(places) for _, places in read))[0]
    sizes = sorted({len(places) for _, places in read if len(places) <= most})
    best = dict(zip(sizes, solver.options(sizes), strict=True))

    def job(index: int, work: Work) -> Option:
        name, places = read[index]
        solution = score_as_listed(problem, solver.ground, places, work)
        new = places[len(problem.existing) :]
        if problem.candidates is not None and (new.rows < 0).any():
            strays = listing([inert(name) for name in new.ids[new.rows < 0]])
            solution = replace(solution, broken=(*solution.broken, f"not on a candidate: {strays}"))
        rival = best.get(len(places))
        bound = rival.lower_bound if rival and not solution.broken else None
        option = replace(option_of(problem, len(places), Outcome(solution, bound)), name=name)
        if rival is None or rival.solution is None or not rival.feasible or option.objective_value is None:
            return option
        # A feasible plan that beats the search is itself the best known.
        least = min(rival.solution.minimised, solution.minimised if option.feasible else np.inf)
        return replace(option, excess=change(least, solution.minimised))

    options = with_changes(solver.runner.map(job, range(len(read)), heavy=problem.capacitated), problem.costs)
    references = [
        replace(best[k], name=f"best {k}", reference=True, excess=0.0 if best[k].feasible else None) for k in sizes
    ]
    return result_of(study, solver.ground, [*options, *references])


def _named(plans: Any) -> list[tuple[str, Any]]:
    def is_table(item: Any) -> bool:
        if isinstance(item, list | tuple):
            return bool(item) and isinstance(item[0], list | tuple | Mapping)
        return isinstance(item, str | os.PathLike) or len(getattr(item, "shape", ())) == 2

    if isinstance(plans, Mapping) and plans and all(map(is_table, plans.values())):
        return [(str(name), values.source(source)) for name, source in plans.items()]
    if plans is None or (isinstance(plans, list | tuple) and not plans):
        raise InputError("no plan given. Name a table of facilities with --plan FILE.")
    several = isinstance(plans, list | tuple) and all(map(is_table, plans))
    sources = [values.source(source) for source in (plans if several else [plans])]
    names = [source.stem if isinstance(source, Path) else f"plan {i}" for i, source in enumerate(sources, 1)]
    return [
        (str(source) if names.count(name) > 1 else name, source) for name, source in zip(names, sources, strict=True)
    ]


def _read_plans(study: Study, name: str, source: Any) -> Iterator[tuple[str, Places]]:
    """A file written by --facilities holds a plan for each k. A k given as a flag or keyword picks among them."""
    problem, settings = study.problem, study.settings
    known = problem.existing if problem.candidates is None else problem.existing + problem.candidates
    table, groups = study.reader.groups(source, Origin(name), "P", known)
    picked = settings.k if isinstance(settings.k, tuple) and not settings.origin("k").in_scenario else None
    for k, places in groups.items():
        completed = _completed(problem, places)
        chosen = completed[completed.rows >= 0]
        if twice := [inert(chosen.ids[i]) for i, row in enumerate(chosen.rows) if row in chosen.rows[:i]]:
            raise table.error(f"it lists the candidate {listing(twice)} twice; keep one row for each place.")
        if picked is None or len(completed) in picked:
            yield (name if len(groups) == 1 else f"{name} k={k}"), completed


def _completed(problem: Problem, plan: Places) -> Places:
    """The existing facilities, which stay whether listed or not, then the plan's new ones."""
    new = np.ones(len(plan), bool)
    for index in range(len(problem.existing)):
        same = np.flatnonzero(_same_place(plan, problem.existing, index) & new)
        named = same[plan.ids[same] == problem.existing.ids[index]]
        new[(named if len(named) else same)[:1]] = False
    places = problem.existing
    for index in np.flatnonzero(new).tolist():
        place = plan[index : index + 1]
        if problem.candidates is not None:
            same = np.flatnonzero(_same_place(problem.candidates, plan, index))
            named = same[problem.candidates.ids[same] == plan.ids[index]]
            place = problem.candidates[(named if len(named) else same)[:1]] if len(same) else place
        places += place
    return places


def _same_place(places: Places, other: Places, index: int) -> Mask:
    if places.distances is not None or places.coordinates is None or other.coordinates is None:
        return places.ids == other.ids[index]
    first, second = np.isclose(places.coordinates, other.coordinates[:, index, None], rtol=1e-12, atol=1e-9)
    return first & second
