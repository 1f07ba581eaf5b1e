"""Which k to build, in a plain sentence, and what would change that."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from facloc.errors import counted, listing
from facloc.model.objectives import DISTANCE
from facloc.model.problem import Problem
from facloc.study.options import against
from facloc.study.result import Option, Range, Result

_TOO_CLOSE = 0.01


def money(value: float, currency: str | None = None) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:,.2f}".removesuffix(".00")
    digits = f"{value:.3g}" if 0 < abs(value) < 0.1 else digits
    if not currency:
        return digits
    return f"{digits} {currency}" if currency[-1].isalpha() else currency + digits


def recommend_fewest(result: Result) -> Result:
    fewest = next((option for option in result.asked if option.feasible), None)
    if fewest is None:
        return result
    fewer = [option for option in result.options if option.k == fewest.k - 1]
    proven = all(str(option.reason).startswith("infeasible") or option.solution for option in fewer)
    sentence = f"{counted(fewest.k, 'facility is', 'facilities are')} the fewest "
    sentence += (
        "that can meet the constraints." if proven else "found to meet the constraints; fewer are not ruled out."
    )
    return replace(result, recommended_k=fewest.k, recommendation=sentence, recommendation_proven=bool(proven))


def recommend_cheapest(result: Result, problem: Problem) -> Result:
    priced = [option for option in result.asked if option.feasible and option.total_cost is not None]
    if not priced:
        return result
    best, *others = sorted(priced, key=_total)
    costs = problem.costs
    horizon = counted(costs.years, "year")
    sentence = f"Choose k = {best.k}: it costs {money(_total(best), result.currency)} over {horizon}"
    if others:
        saving = _total(others[0]) - _total(best)
        sentence += (
            f", {money(saving, result.currency)} ({saving / (_total(others[0]) or 1):.1%}) less than k = {others[0].k}"
        )
    rivals = [option for option in result.asked if option is not best]
    proven = bool(rivals) and all(_least_total(option, problem) > _total(best) for option in rivals)
    sentences = [sentence + ".", *_remarks(result, problem, best, priced)]
    if proven:
        sentences.append("No placement with another of these counts can cost less.")
    return replace(
        result,
        recommended_k=best.k,
        recommendation=" ".join(sentences),
        recommendation_proven=proven,
        sensitivity=_sensitivity(result, problem, best) if rivals else {},
    )


def _duration(years: float) -> str:
    return f"{years:.1f} years" if years >= 1 else counted(math.ceil(12 * years), "month")


def _total(option: Option) -> float:
    return math.inf if option.total_cost is None else option.total_cost


def _remarks(result: Result, problem: Problem, best: Option, priced: Sequence[Option]) -> list[str]:
    remarks, costs = [], problem.costs
    smaller = [option for option in priced if option.k < best.k]
    larger = [option for option in priced if option.k > best.k]
    if smaller and (years := against(best, smaller[-1], costs).payback_years):
        extra = "facility pays" if best.k - smaller[-1].k == 1 else "facilities pay"
        remarks.append(f"Against k = {smaller[-1].k}, the extra {extra} back in {_duration(years)}.")
    elif larger and _total(larger[0]) > _total(best):
        years = against(larger[0], best, costs).payback_years
        remarks.append(
            f"Going to k = {larger[0].k} would "
            + (f"take {_duration(years)} to pay back." if years else "never pay back.")
        )
    if best.loan:
        remarks.append(f"It needs a loan of {money(best.loan, result.currency)}.")
    close = [
        str(option.k) for option in priced if option is not best and _total(option) <= _total(best) * (1 + _TOO_CLOSE)
    ]
    if close:
        remarks.append(
            f"k = {listing(close)} {'is' if len(close) == 1 else 'are'} within 1% of it, so other factors may decide."
        )
    most = math.inf if problem.candidates is None else len(problem.existing) + len(problem.candidates)
    if result.settings["k"] != "auto" and len(result.asked) > 1:
        if best is result.asked[-1] and best.k < most:
            remarks.append("It is the largest k tried; a larger one may cost less (try -k auto).")
        elif best is result.asked[0] and best.k > len(problem.existing) + 1:
            remarks.append("It is the smallest k tried; a smaller one may cost less (try -k auto).")
    for today in (option for option in result.options if option.reference and option.feasible):
        if _total(today) < _total(best):
            remarks.append(f"Keeping today's network is cheaper still, at {money(_total(today), result.currency)}.")
    return remarks


def _least_total(option: Option, problem: Problem) -> float:
    """What every feasible placement of this size is proven to cost at least."""
    if not option.feasible:
        return -math.inf if str(option.reason).startswith("none found") else math.inf
    if option.lower_bound is None or problem.objective is not DISTANCE:
        return -math.inf
    if problem.minimises_total_cost:
        return option.lower_bound
    return _total(option) - (option.transport_cost or 0) + problem.costs.transport_factor * option.lower_bound


def _sensitivity(result: Result, problem: Problem, best: Option) -> dict[str, Range]:
    """Each option keeps its facilities while one input varies."""
    costs, pinned = problem.costs, len(problem.existing)
    # An option that only the budget rules out comes back when plants are cheaper.
    solved = [
        (option.k, option.solution) for option in result.asked if option.solution and option.total_cost is not None
    ]
    rows = [
        (k, float(s.facilities.plant_cost.sum()), float(s.facilities.overhead.sum()), s.demand_distance)
        for k, s in solved
        if k > pinned or not s.broken
    ]
    rate = costs.transport_rate or 0.0
    plant_cost = (best.plant_cost or 0.0) / (best.k - pinned) if best.k > pinned else costs.plant_cost

    def winner(at_rate: float, at_plant_cost: float) -> int | None:
        totals = {}
        for k, building, overhead, demand_distance in rows:
            building += (k - pinned) * (at_plant_cost - plant_cost)
            if costs.affordable(building):
                totals[k] = costs.total(building, overhead, demand_distance * at_rate / rate)
        return min(totals, key=lambda k: totals[k], default=None)

    return {
        "transport_rate": _holding_range(lambda value: winner(value, plant_cost), rate, rate),
        "plant_cost": _holding_range(lambda value: winner(rate, value), plant_cost, plant_cost or _total(best) * 1e-6),
    }


def _holding_range(winner: Callable[[float], int | None], value: float, unit: float) -> Range:
    held = winner(value)

    def edge(trials: Sequence[float]) -> tuple[float | None, int | None]:
        inside = value
        for outside in trials:
            if winner(outside) != held:
                for _ in range(50):
                    middle = (inside + outside) / 2
                    inside, outside = (middle, outside) if winner(middle) == held else (inside, middle)
                return float(f"{inside:.12g}"), winner(outside)
            inside = outside
        return None, None

    below = [value * (1 - step / 20) for step in range(1, 20)] + [value * 1e-9]
    above = [value + unit * (1.3**step - 1) for step in range(1, 90)]
    return Range(value, *edge(below), *edge(above))
