"""Which k to build, in a plain sentence."""

import math
from collections.abc import Sequence
from dataclasses import replace

from facloc.errors import counted, listing
from facloc.model.problem import Problem
from facloc.results.options import against
from facloc.results.result import Option, Result

_TOO_CLOSE = 0.01


def money(value: float, currency: str | None = None) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:,.2f}".removesuffix(".00")
    digits = f"{value:.3g}" if 0 < abs(value) < 0.1 else digits
    if not currency:
        return digits
    return f"{digits} {currency}" if currency[-1].isalpha() else currency + digits


def recommend_fewest(result: Result, k: int, proven: bool) -> Result:
    sentence = f"{counted(k, 'facility is', 'facilities are')} the fewest "
    sentence += (
        "that can meet the constraints." if proven else "found to meet the constraints; fewer are not ruled out."
    )
    return replace(result, recommended_k=k, recommendation=sentence, recommendation_proven=proven)


def recommend_cheapest(result: Result, problem: Problem, k: int, proven: bool) -> Result:
    priced = [option for option in result.asked if option.feasible and option.total_cost is not None]
    best = next(option for option in priced if option.k == k)
    others = sorted((option for option in priced if option is not best), key=_total)
    costs = problem.costs
    horizon = counted(costs.years, "year")
    sentence = f"Choose k = {best.k}: it costs {money(_total(best), result.currency)} over {horizon}"
    if others:
        saving = _total(others[0]) - _total(best)
        sentence += (
            f", {money(saving, result.currency)} ({saving / (_total(others[0]) or 1):.1%}) less than k = {others[0].k}"
        )
    sentences = [sentence + ".", *_remarks(result, problem, best, priced)]
    if result.settings["k"] == "auto":
        sentences.append("No other count can cost less." if proven else "No other count was found to cost less.")
    elif proven:
        sentences.append("No placement with another of these counts can cost less.")
    return replace(result, recommended_k=k, recommendation=" ".join(sentences), recommendation_proven=proven)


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
    most = problem.largest_network
    if result.settings["k"] != "auto" and len(result.asked) > 1:
        if best is result.asked[-1] and best.k < most:
            remarks.append("It is the largest k tried; a larger one may cost less (try -k auto).")
        elif best is result.asked[0] and best.k > len(problem.places.forced) + 1:
            remarks.append("It is the smallest k tried; a smaller one may cost less (try -k auto).")
    elif result.settings["k"] == "auto" and best is result.asked[-1] and best.k < most and best.transport_cost:
        remarks.append("It is the largest k that facloc allows here; a larger one may cost less.")
    for today in (option for option in result.options if option.reference and option.feasible):
        if _total(today) < _total(best):
            remarks.append(f"Keeping today's network is cheaper still, at {money(_total(today), result.currency)}.")
    return remarks
