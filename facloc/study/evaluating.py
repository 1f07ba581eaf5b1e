"""`evaluate`: hand-made plans beside the best plan of the same size."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from facloc import values
from facloc.errors import InputError, inert, listing
from facloc.model.places import UNLISTED, Places
from facloc.model.solution import Outcome, Solution
from facloc.model.violations import OffCandidates
from facloc.parallel.runner import Progress
from facloc.read.study import Study, gather_settings, read_study
from facloc.results.options import (
    change,
    option_of,
    option_of_given,
    option_of_today,
    result_of,
    with_bound,
    with_changes,
)
from facloc.results.result import Option, Result
from facloc.results.today import Baseline
from facloc.settings import Origin, Settings
from facloc.study.limits import largest_count
from facloc.study.plans import admitted, completed_plan
from facloc.study.road_search import refined
from facloc.study.solver import Solver
from facloc.words.reasons import never_routed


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
    study = read_study(settings, progress)
    read = [plan for name, source in sources for plan in _read_plans(study, name, source)]
    study, routed = admitted(study, [places for _, places in read])
    read = [(name, places) for (name, _), places in zip(read, routed, strict=True)]
    problem, solver = study.problem, Solver(study, progress)
    if not read:
        raise settings.error("k", "no plan has that many facilities; remove it, or ask for a k that the file holds.")
    most = largest_count(problem, max(len(places) for _, places in read))[0]
    sizes = sorted({len(places) for _, places in read if len(places) <= most})
    judged = solver.judged([places for _, places in read])
    by_size = {k: [o.solution for o in judged if o.solution and len(o.solution.facilities) == k] for k in sizes}
    starts = {k: [plan.facilities for plan in plans if _is_a_start(plan)] for k, plans in by_size.items()}
    searched = dict(zip(sizes, solver.outcomes(problem, sizes, starts), strict=True))
    if problem.shortlisted:
        study, known = refined(study, [found.solution for found in searched.values() if found.solution], progress)
        problem, solver = study.problem, Solver(study, progress, known)
        searched = dict(zip(sizes, solver.outcomes(problem, sizes, starts), strict=True))
    best = {k: searched[k].checked(plan for plan in by_size[k] if plan.feasible) for k in sizes}
    options = [
        _against_the_best(option_of_given(problem, name, outcome), best.get(len(places)))
        for (name, places), outcome in zip(read, judged, strict=True)
    ]
    references = [replace(option_of(problem, k, best[k]), name=f"best {k}", reference=True) for k in sizes]
    references = [replace(option, excess=0.0 if option.feasible else None) for option in references]
    baseline = Baseline(problem, None if solver.today is None else solver.today.solution, study.grouping)
    if solver.today is not None and (study.flows_today is not None or len(problem.places.closable)):
        references.append(replace(option_of_today(study, solver.today), reference=True))
    shown = map(baseline.measured, [*with_changes(problem, options), *references])
    return result_of(study, shown, never_routed(problem))


def _is_a_start(plan: Solution) -> bool:
    return not plan.breaks(OffCandidates)


def _against_the_best(plan: Option, best: Outcome | None) -> Option:
    if best is None or best.solution is None or not best.solution.feasible:
        return plan
    if plan.solution is None or plan.objective_value is None:
        return plan
    least, value = best.solution.minimised, plan.solution.minimised
    # Networks are ranked to nine digits, so a plan that ties with the best may differ in the tenth.
    plan = replace(plan, excess=0.0 if math.isclose(least, value, rel_tol=2e-9) else change(least, value))
    return with_bound(plan, best.lower_bound if plan.feasible else None)


def _named(plans: Any) -> list[tuple[str, Any]]:
    def is_table(item: Any) -> bool:
        if isinstance(item, list | tuple):
            return bool(item) and isinstance(item[0], list | tuple | Mapping)
        return isinstance(item, str | os.PathLike) or len(getattr(item, "shape", ())) == 2

    if isinstance(plans, Mapping) and plans and all(is_table(p) or isinstance(p, Mapping) for p in plans.values()):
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
    table, groups = study.reader.groups(source, Origin(name), "P", problem.places)
    picked = settings.k if isinstance(settings.k, tuple) and not settings.origin("k").in_scenario else None
    for k, places in groups.items():
        completed = completed_plan(problem, places)
        chosen = completed[completed.index != UNLISTED]
        if twice := [inert(chosen.ids[i]) for i, row in enumerate(chosen.index) if row in chosen.index[:i]]:
            raise table.error(f"it lists the candidate {listing(twice)} twice; keep one row for each place.")
        if problem.sources is not None and completed.coordinates is None:
            raise table.error("the way from the sources needs coordinates for every facility; add them.")
        if picked is None or len(completed) in picked:
            yield (name if len(groups) == 1 else f"{name} k={k}"), completed
