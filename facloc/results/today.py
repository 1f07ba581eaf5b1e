"""Each option against today's network, and its figures by group."""

from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, smallest, sums_by
from facloc.model import cost_model
from facloc.model.objectives import ANY_ROUTE, SLACK
from facloc.model.problem import Problem
from facloc.model.solution import Assignment, Solution
from facloc.read.meanings.site_columns import Grouping
from facloc.records import record
from facloc.results.options import payback
from facloc.results.result import Group, Option
from facloc.solvers.assignment.cheapest import trips_of

_MOST_REPEATS = 50
_GroupFigures = tuple[float | None, float | None, float | None]


@record
class TripChange:
    site: int
    before: float
    after: float


class Baseline:
    """Today's network, if there is one, and the groups, if the user named any."""

    def __init__(self, problem: Problem, today: Solution | None, grouping: Grouping | None) -> None:
        self.problem, self.today, self.grouping = problem, today, grouping
        if today is not None:
            served = trips_of(problem, today)
            self._trips_today, self._groups_today = self._trips(served), self._by_group(served)

    def measured(self, option: Option) -> Option:
        solution = option.solution
        is_compared = self.today is not None and solution is not self.today
        if solution is None or not (is_compared or self.grouping):
            return option
        served = trips_of(self.problem, solution)
        if self.grouping is not None:
            option = replace(option, groups=self._groups(self.grouping, served))
        return self._against_today(option, solution, self._trips(served)) if is_compared else option

    def setbacks(self, solution: Solution, count: int) -> list[TripChange]:
        """The sites whose demand × distance rises most."""
        return self._largest_changes(solution, count, 1)

    def gains(self, solution: Solution, count: int) -> list[TripChange]:
        return self._largest_changes(solution, count, -1)

    def _largest_changes(self, solution: Solution, count: int, sign: int) -> list[TripChange]:
        before, after = self._trips_today, self._trips(trips_of(self.problem, solution))
        longer, shorter = (after, before)[::sign]
        rows = np.flatnonzero((longer > shorter * SLACK) & (after < np.inf))
        change = np.nan_to_num(longer[rows] - shorter[rows], posinf=ANY_ROUTE**0.5) * self.problem.sites.demand[rows]
        # Order lines from one place would fill the list with the same change.
        ranked = rows[smallest(-change, count * _MOST_REPEATS)].tolist()
        firsts = {(before[row], after[row]): row for row in reversed(ranked)}
        return [
            TripChange(row, float(before[row]), float(after[row]))
            for row in ranked
            if firsts[before[row], after[row]] == row
        ][:count]

    def _against_today(self, option: Option, solution: Solution, trips: Floats) -> Option:
        problem, sites, today = self.problem, self.problem.sites, self.today
        assert today is not None
        option = replace(
            option,
            worse_share=min(float(sites.demand @ (trips > self._trips_today * SLACK)) / sites.total_demand, 1.0),
            better_share=min(float(sites.demand @ (self._trips_today > trips * SLACK)) / sites.total_demand, 1.0),
        )
        if option.total_cost is None or today.unrouted_demand or today.objective_value == np.inf:
            return option
        old, new = (cost_model.bill(problem, network.facilities, network.traffic) for network in (today, solution))
        return replace(option, saving=old.total - new.total, payback_on_today=payback(problem.costs, old, new))

    def _trips(self, served: Assignment) -> Floats:
        """Each site's distance; for a split site, its average."""
        sites = self.problem.sites
        if len(served.site) == len(sites):
            return served.distance
        weights = np.where(sites.demand[served.site] > 0, served.demand, 1.0)
        return sums_by(served.site, weights * served.distance) / sums_by(served.site, weights)

    def _groups(self, grouping: Grouping, served: Assignment) -> tuple[Group, ...]:
        demand = sums_by(grouping.of_site, self.problem.sites.demand).tolist()
        today = [(None, None, None)] * len(demand) if self.today is None else self._groups_today
        rows = zip(grouping.names, demand, self._by_group(served), today, strict=True)
        return tuple(Group(name, total, *now, *before) for name, total, now, before in rows)

    def _by_group(self, served: Assignment) -> list[_GroupFigures]:
        """The average distance, the longest and the service share; None where one is not known."""
        if self.grouping is None:
            return []
        group, reach = self.grouping.of_site[served.site], self.problem.rules.service_distance
        demand, longest = sums_by(group, served.demand), np.zeros(len(self.grouping.names))
        np.maximum.at(longest, group, served.distance)
        with np.errstate(invalid="ignore"):
            average = sums_by(group, served.demand * np.where(served.demand > 0, served.distance, 0)) / demand
            share = sums_by(group, served.demand * (self.problem.service_lengths(served) <= reach * SLACK)) / demand
        figures = np.stack([average, longest, share if reach < np.inf else np.full(len(demand), np.nan)], axis=1)
        known = np.where(np.isfinite(figures), figures.astype(object), np.full(figures.shape, None))
        return [tuple(row) for row in known.tolist()]
