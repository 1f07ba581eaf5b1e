"""The search over a study's counts, before any of it is put into words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution, Status
from facloc.parallel.runner import Progress
from facloc.read.study import Study
from facloc.records import record
from facloc.results.options import option_of
from facloc.results.result import Option
from facloc.study.counts.sweep import Sweep
from facloc.study.limits import check_counts, largest_count
from facloc.study.solver import Solver
from facloc.values import LARGEST_K

if TYPE_CHECKING:
    from facloc.study.counts.auto import CountSearch

_ROUNDING = 1e-9


@record
class Search:
    """`counts` are those to show. Under `k: auto`, `chosen` is the count that won, if any."""

    study: Study
    solver: Solver
    sweep: Sweep
    counts: Sequence[int]
    auto: "CountSearch | None" = None
    chosen: int | None = None

    @cached_property
    def winner(self) -> Option:
        """The count chosen, the cheapest, or else the largest that is feasible, or the largest."""
        outcomes, is_priced = self.sweep.outcomes, self.study.problem.costs.transport_rate is not None
        feasible = [k for k in reversed(self.counts) if outcomes[k].status is Status.FEASIBLE] or self.counts[-1:]
        k = self.chosen or (min(sorted(feasible), key=self.sweep.total) if is_priced else feasible[0])
        return option_of(self.study.problem, k, outcomes[k])

    @property
    def attempts(self) -> list[Solution]:
        """The best network seen for each count, whether or not it keeps the rules."""
        return [found for k in self.counts if (found := self.sweep.outcomes[k].solution)]


def search_study(study: Study, progress: Progress | None, known: Sequence[Solution] = ()) -> Search:
    search = _search(study, Solver(study, progress, known))
    if not study.problem.shortlisted:
        return search
    from facloc.study.road_search import refined

    study, known = refined(study, search.attempts, progress)
    return _search(study, Solver(study, progress, known))


def _search(study: Study, solver: Solver) -> Search:
    problem, counts = study.problem, study.settings.k
    solve = partial(solver.outcomes, starts=_today_as_a_start(problem))
    sweep = Sweep.of(problem, solve)
    if isinstance(counts, tuple):
        check_counts(problem, counts, study.settings)
        sweep.attempt(*counts)
        _mend_rises(solver, sweep)
        return Search(study, solver, sweep, counts)
    return _search_all_counts(study, solver, sweep, replace(sweep, solve=partial(solve, hasty=True)))


def _search_all_counts(study: Study, solver: Solver, sweep: Sweep, hasty: Sweep) -> Search:
    from facloc.study.counts.auto import CountSearch
    from facloc.study.counts.scouting import cheapest_after_scouting, is_worth_scouting

    problem, priced = study.problem, study.problem.costs.transport_rate is not None
    _check_automatic(study, priced)
    largest = max(largest_count(problem, LARGEST_K)[0], len(problem.places.forced))
    is_scouted = priced and is_worth_scouting(problem)
    auto = CountSearch(hasty if is_scouted else sweep, largest)
    if is_scouted:
        k = cheapest_after_scouting(solver, auto)
    else:
        k = auto.cheapest(solver.any_count(problem)) if priced else auto.fewest()
    shown = [max(sweep.outcomes)] if k is None else auto.around(k - 1, k, k + priced)
    return Search(study, solver, auto.sweep, sorted(set(shown)), auto, k)


def _today_as_a_start(problem: Problem) -> dict[int, list[Places]]:
    """Where facilities may close, the answer for today's count must be no worse than keeping them all."""
    network = problem.places[problem.places.is_given] if len(problem.places.closable) else None
    return {} if network is None else {len(network): [network]}


def _mend_rises(solver: Solver, sweep: Sweep) -> None:
    """One more facility can always stand idle, so a count that did worse than a smaller one starts again from it."""
    problem, smaller = solver.problem, None
    if problem.minimises_total_cost or problem.costs.budget < math.inf:
        return
    for k in sorted(sweep.outcomes):
        found = sweep.network(k)
        if smaller is not None and (found is None or found.minimised > smaller.minimised * (1 + _ROUNDING)):
            sweep.outcomes[k] = solver.from_smaller(k, smaller, sweep.outcomes[k])
        smaller = sweep.network(k) or smaller


def has_a_fewest(problem: Problem) -> bool:
    """Whether anything can call for more than one facility."""
    return problem.constrained or (problem.on_matrix and not problem.rules.routes_optional)


def _check_automatic(study: Study, priced: bool) -> None:
    problem, settings = study.problem, study.settings
    if not priced and not has_a_fewest(problem):
        raise settings.error(
            "k",
            "auto needs a transport_rate to find the cheapest count, or a capacity, max_distance or "
            "service_share to find the fewest. Set one, or give counts such as 2-10.",
        )
    costs = problem.costs
    if priced and not any((costs.plant_cost, costs.overhead, costs.inventory_cost, problem.has_own_costs)):
        raise settings.error("k", "auto would open everything while facilities are free; set a plant_cost or overhead.")
