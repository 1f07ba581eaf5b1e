"""`solve`: place k facilities for each k, and compare the options."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from facloc.errors import InputError
from facloc.model.solution import Outcome
from facloc.read.study import Study, gather_settings, read_study
from facloc.settings import Settings
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.place import place
from facloc.solvers.score import score_as_listed
from facloc.study.auto import CountSearch, cheapest_count
from facloc.study.limits import check_counts, largest_count
from facloc.study.options import option_of, result_of, with_changes
from facloc.study.recommend import recommend_cheapest, recommend_fewest
from facloc.study.result import Option, Result
from facloc.study.runner import Progress, Runner
from facloc.values import LARGEST_K

_SLIGHT = 300  # Sites × facilities, below which starting workers takes longer than the work.


def solve(
    sites: Any = None,
    k: int | str | Sequence[int] | None = None,
    *,
    scenario: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Place k facilities for each k.

    `sites` is a path, a data frame, a mapping of columns, or an array of x, y and optionally demand.
    `settings` are the scenario keys, and win over the `scenario` file. Raises InputError on bad input.
    """
    return solve_settings(gather_settings(sites, scenario, settings if k is None else settings | {"k": k}), progress)


def solve_settings(settings: Settings, progress: Progress | None = None) -> Result:
    if settings.k is None and settings.sites is not None:
        raise InputError("no k given. Say how many facilities to compare, such as -k 3 4, -k 2-10 or -k auto.")
    study = read_study(settings)
    problem, solver = study.problem, Solver(study, progress)
    priced = problem.costs.transport_rate is not None
    if isinstance(settings.k, tuple):
        check_counts(problem, solver.ground, settings.k, settings)
        options = solver.options(settings.k)
    else:
        options = _automatic(solver, priced)
    result = result_of(
        study,
        solver.ground,
        with_changes(solver.with_today(options), problem.costs),
        _remarks(study, options),
    )
    if priced:
        return recommend_cheapest(result, problem)
    return recommend_fewest(result) if settings.k == "auto" else result


class Solver:
    """One study, ready to answer for any counts."""

    def __init__(self, study: Study, progress: Progress | None) -> None:
        self.problem, self.settings = study.problem, study.settings
        self.ground, self.runner = (
            Ground(study.problem),
            Runner(study.settings, len(study.problem.sites), progress),
        )

    def options(self, counts: Sequence[int]) -> list[Option]:
        problem = self.problem

        def job(k: int, work: Work) -> Option:
            return option_of(problem, k, place(problem, self.ground, k, work, self.settings.prove))

        slight = problem.plain and len(problem.sites) * sum(counts) < _SLIGHT and self.settings.effort != "thorough"
        return self.runner.map(job, counts, heavy=not slight)

    def with_today(self, options: list[Option]) -> list[Option]:
        """Today's network comes first, with its figures even if it breaks the constraints."""
        problem, pinned = self.problem, len(self.problem.existing)
        if not pinned:
            return options
        asked = options[0] if options and options[0].k == pinned else None
        if asked is None or asked.solution is None:
            (solution,) = self.runner.map(
                lambda _, work: score_as_listed(problem, self.ground, problem.existing, work), [pinned]
            )
            today = option_of(problem, pinned, Outcome(solution, reason=asked.reason if asked else None))
        else:
            today = asked
        return [replace(today, name="today", reference=asked is None), *options[asked is not None :]]


def _automatic(solver: Solver, priced: bool) -> list[Option]:
    problem, settings = solver.problem, solver.settings
    if not priced and not problem.constrained and not problem.on_matrix:
        raise settings.error(
            "k",
            "auto needs a transport_rate to find the cheapest count, or a capacity, max_distance or "
            "service_share to find the fewest. Set one, or give counts such as 2-10.",
        )
    if priced and not (problem.costs.plant_cost or problem.costs.overhead or problem.has_own_costs):
        raise settings.error("k", "auto would open everything while facilities are free; set a plant_cost or overhead.")
    most = largest_count(problem, solver.ground, LARGEST_K)[0]
    search = CountSearch(problem, solver.ground, max(most, len(problem.existing)), solver.options)
    if not priced:
        return search.fewest()
    return search.cheapest(*solver.runner.map(lambda _, work: cheapest_count(problem, solver.ground, work), [0]))


def _remarks(study: Study, options: list[Option]) -> list[str]:
    solved = [option for option in options if option.feasible and option.objective_value is not None]
    notes = []
    if not study.problem.minimises_total_cost and study.settings.budget is None:
        notes += [
            f"The search did worse for k = {more.k} than for k = {fewer.k}; --effort thorough may mend that."
            for fewer, more in pairwise(solved)
            if (more.objective_value or 0) > (fewer.objective_value or 0) * (1 + 1e-6)
        ]
    unproven = [str(option.k) for option in solved if option.lower_bound is None]
    if study.settings.prove and unproven:
        notes.append(f"No lower bound is available for k = {', '.join(unproven)} with this objective and size.")
    return notes
