"""How far the transport rate or the cost of a plant can move before another count wins.

Each network seen so far has a total at every value, and they suggest where the winner changes. The
study is solved again there, and the search goes on until that brings no surprise. Since each count's
least total is concave in the value, a rival that loses at both ends of a stretch loses all along it
(Eisner and Severance, 1976).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Protocol

import numpy as np

from facloc.arrays import Floats
from facloc.model import cost_model
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Solution, Traffic
from facloc.records import record
from facloc.results.result import Range
from facloc.solvers.assignment.cheapest import assignment_of
from facloc.study.counts.scouting import is_solved_inexactly

MOST_SITES_SOLVED_AGAIN = 20_000  # Beyond this, a range that needs new solves would take most of the run.
_MOST_SOLVES = 16  # For one end of one range. A range that has not settled by then is not reported.
_PAST_THE_EDGE, _ROUNDING = 1e-7, 1e-13
# Facilities placed anywhere, and rationed flows, shift a little at every solve,
# but the gain is of the second order in the step.
_SAME_VALUE, _SAME_VALUE_IF_INEXACT = 1e-9, 3e-3
_RISING_STEPS, _FALLING_STEPS, _BISECTIONS = 90, 21, 50
_LOWEST, _HIGHEST = 1e-9, 1e10  # The ends of the search, as multiples of the present value.


@record
class Probe:
    """The study at other prices, and the networks seen so far that are cheapest there, by count and best first."""

    problem: Problem
    moves_facilities: bool
    cheapest: dict[int, Places]
    least_total: float


SolveAgain = Callable[[Probe], Iterable[Solution]]


@record
class _Network:
    facilities: Places  # At the study's own prices.
    traffic: Traffic
    outbound_at: Callable[[float], float]  # The outbound cost of one trip at any rate, on the same lanes.


class _Input(Protocol):
    value: float
    moves_facilities: bool

    def problem_at(self, value: float) -> Problem: ...

    def pricer(self, network: _Network) -> Callable[[float], float]:
        """The network's total as a function of the value; infinite where it is unaffordable."""


class _TransportRate:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.value = problem, problem.costs.transport_rate or 0.0
        self.moves_facilities = problem.minimises_total_cost or problem.sites.tariff is not None

    def problem_at(self, value: float) -> Problem:
        return replace(self.problem, costs=replace(self.problem.costs, transport_rate=value))

    def pricer(self, network: _Network) -> Callable[[float], float]:
        costs, bill = self.problem.costs, cost_model.bill(self.problem, network.facilities, network.traffic)
        if not costs.affordable(network.facilities.building):
            return lambda _: math.inf
        others, trips = bill.total - bill.transport, costs.annuity * costs.trips_per_year
        return lambda value: others + trips * network.outbound_at(value)


class _PlantCost:
    """The setting, where some new facility pays it. Otherwise every candidate's own cost moves by the same amount."""

    def __init__(self, problem: Problem, recommended: Places) -> None:
        self.problem, self.value = problem, problem.costs.plant_cost
        new = problem.places[~problem.places.exists].plant_cost
        pays_it = np.append(new == self.value, [True] * problem.anywhere)
        self.moves_all = not pays_it.all() and not (self.value and pays_it.any())
        if self.moves_all:
            built = recommended.plant_cost[~recommended.exists]
            self.value = float((built if len(built) else new).mean())
        moves_alike = (self.moves_all or pays_it.all()) and not len(problem.places.closable)
        budgeted = problem.has_own_costs and problem.costs.budget < math.inf
        self.moves_facilities = budgeted or (problem.minimises_total_cost and not moves_alike)

    def _plant_costs(self, places: Places, value: float) -> Floats:
        follows = ~places.exists & (self.moves_all | (places.plant_cost == self.value))
        return np.maximum(places.plant_cost + (value - self.value) * follows, 0)

    def problem_at(self, value: float) -> Problem:
        problem = self.problem
        places = replace(problem.places, plant_cost=self._plant_costs(problem.places, value))
        costs = replace(problem.costs, plant_cost=max(problem.costs.plant_cost + (value - self.value), 0))
        return replace(problem, places=places, costs=costs)

    def pricer(self, network: _Network) -> Callable[[float], float]:
        costs, bill = self.problem.costs, cost_model.bill(self.problem, network.facilities, network.traffic)

        def total(value: float) -> float:
            building = float(self._plant_costs(network.facilities, value).sum())
            return bill.total - bill.building + costs.financed(building) if costs.affordable(building) else math.inf

        return total


def sensitivity(
    problem: Problem, best: Solution, seen: Iterable[Solution], again: SolveAgain, may_move: bool
) -> dict[str, Range]:
    """`best` is the recommended network, and `seen` holds those of the other counts.

    Unless `may_move`, an input whose change would move facilities gets no range.
    """
    networks = _Networks(problem)
    networks.add(problem, [best, *seen])
    inputs: dict[str, _Input] = {
        "transport_rate": _TransportRate(problem),
        "plant_cost": _PlantCost(problem, best.facilities),
    }
    if problem.sites.tariff is not None and not problem.sites.tariff[1].any():
        del inputs["transport_rate"]  # Every site has its own.
    inputs = {name: varied for name, varied in inputs.items() if may_move or not varied.moves_facilities}
    total = abs(cost_model.bill(problem, best.facilities, best.traffic).total) or 1.0
    ranges = {}
    for name, varied in inputs.items():
        unit = varied.value or total * 1e-6
        ends = (varied.value * _LOWEST, varied.value + unit * _HIGHEST)
        edges = [_edge(varied, networks, again, end, unit) for end in ends]
        if edges[0] is not None and edges[1] is not None:
            ranges[name] = Range(varied.value, *edges[0], *edges[1])
    return ranges


class _Networks:
    """Every distinct network seen at any prices, the recommended one first."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.all: list[_Network] = []
        self._known: set[tuple[float, ...]] = set()

    def add(self, solved: Problem, solutions: Iterable[Solution]) -> None:
        for solution in solutions:
            key = (solution.demand_distance, *solution.facilities.index.tolist())
            if key not in self._known and solution.feasible_but_for_money and not solution.unrouted_demand:
                self._known.add(key)
                outbound_at = _outbound_by_rate(solved, solution)
                traffic = replace(solution.traffic, outbound=outbound_at(self.problem.costs.transport_rate or 0.0))
                self.all.append(_Network(self.problem.restated(solution.facilities), traffic, outbound_at))

    def cheapest_at(self, varied: _Input, value: float) -> dict[int, _Network]:
        """The cheapest affordable network of each count, the cheapest of all first."""
        totals = [varied.pricer(network)(value) for network in self.all]
        cheapest: dict[int, _Network] = {}
        for index in np.argsort(totals, kind="stable"):
            if totals[index] < math.inf:
                cheapest.setdefault(len(self.all[index].facilities), self.all[index])
        return cheapest


def _outbound_by_rate(problem: Problem, solution: Solution) -> Callable[[float], float]:
    tariff = problem.sites.tariff
    if tariff is None:
        return lambda rate: rate * solution.demand_distance

    @cache
    def lanes() -> tuple[Floats, Floats, Floats]:
        served = assignment_of(problem, solution)
        return tariff[:, served.site], served.distance, served.demand

    def outbound(rate: float) -> float:
        if rate == problem.costs.transport_rate:
            return solution.traffic.outbound
        return cost_model.outbound(replace(problem.costs, transport_rate=rate), *lanes())

    return outbound


def _edge(
    varied: _Input, networks: _Networks, again: SolveAgain, end: float, unit: float
) -> tuple[float | None, int | None] | None:
    """The last value towards `end` at which the recommended count wins and the count that follows it, if any."""
    k, settled, solved_at = len(networks.all[0].facilities), varied.value, None
    is_inexact = is_solved_inexactly(networks.problem)
    same_value = _SAME_VALUE_IF_INEXACT if is_inexact and varied.moves_facilities else _SAME_VALUE
    if end == settled:
        return None, None
    for _ in range(_MOST_SOLVES):
        leaders = networks.cheapest_at(varied, settled)
        if next(iter(leaders), None) != k:
            return None
        rivals = [varied.pricer(network) for network in networks.all if len(network.facilities) != k]
        edge = _first_loss(varied.pricer(leaders[k]), rivals, settled, end, unit)
        past = end if edge is None else edge + math.copysign(_PAST_THE_EDGE * max(edge, 1e-3 * unit), end - settled)
        if solved_at is None or not math.isclose(past, solved_at, rel_tol=same_value):
            known, probed = networks.cheapest_at(varied, past), varied.problem_at(past)
            least = min((varied.pricer(network)(past) for network in known.values()), default=math.inf)
            starts = {count: network.facilities for count, network in known.items()}
            networks.add(probed, again(Probe(probed, varied.moves_facilities, starts, least)))
            solved_at = past
            continue
        winner = next(iter(networks.cheapest_at(varied, past)), None)
        if edge is None or winner != k:
            return (None, None) if edge is None else (float(f"{edge:.12g}"), winner)
        settled = past
    return None


def _first_loss(
    leader: Callable[[float], float], rivals: Sequence[Callable[[float], float]], start: float, end: float, unit: float
) -> float | None:
    """Where `leader` first becomes unaffordable or dearer than a rival. Budgets make steps, so it scans first."""

    def leads(value: float) -> bool:
        total = leader(value)
        return total < math.inf and all(total - _ROUNDING * abs(total) <= rival(value) for rival in rivals)

    rising = start + unit * (np.geomspace(1, (end - start) / unit + 1, _RISING_STEPS) - 1) if end > start else None
    inside = start
    for outside in (np.linspace(start, end, _FALLING_STEPS) if rising is None else rising).tolist():
        if not leads(outside):
            for _ in range(_BISECTIONS):
                middle = (inside + outside) / 2
                inside, outside = (middle, outside) if leads(middle) else (inside, middle)
            return inside
        inside = outside
    return None
