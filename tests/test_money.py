import pytest
from conftest import EXAMPLES

import facloc


def study(**changes):
    return facloc.solve(scenario=EXAMPLES / "ten-years.yaml", **changes)


def test_the_worked_example():
    result = study()
    assert [round(option.total_cost) for option in result.options] == [9_738_153, 9_662_370]
    assert (result.objective, result.recommended_k, result.recommendation_proven) == ("distance", 4, True)
    for words in ("k = 4", "75,782", "9.0 years", "within 1%", "largest k tried"):
        assert words in result.recommendation
    four = result.option(4)
    assert four.building_cost + four.overhead_cost + four.transport_cost == pytest.approx(four.total_cost)


def test_the_fourth_plant_wins_only_after_its_payback():
    assert 8 < study().option(4).payback_years < 9
    assert [study(years=years).recommended_k for years in (5, 8, 9)] == [3, 3, 4]


@pytest.mark.parametrize(("key", "edge"), [("transport_rate", "low"), ("plant_cost", "high")])
def test_the_recommendation_flips_where_the_range_says(key, edge):
    span = study().sensitivity[key]
    winners = [study(**{key: getattr(span, edge) * factor}).recommended_k for factor in (0.9999, 1.0001)]
    assert winners == ([span.k_below, 4] if edge == "low" else [4, span.k_above])
    assert 3 in winners


def test_above_the_budget_an_option_needs_a_loan():
    without = study(budget=3e6)
    assert (without.recommended_k, without.option(4).feasible) == (3, False)
    assert without.option(4).reason.startswith("unaffordable")
    four = study(budget=3e6, loan_rate="10%").option(4)
    instalment = 1e6 * 0.1 / (1 - 1.1**-10)
    assert four.loan == 1e6
    assert four.building_cost == pytest.approx(3e6 + sum(instalment / 1.08**year for year in range(1, 11)))


def test_without_a_rate_there_is_a_break_even_and_no_total():
    result = facloc.solve(scenario=EXAMPLES / "scenario.yaml")
    four = result.option(4)
    assert (result.recommended_k, four.total_cost, round(four.break_even_rate, 4)) == (None, None, 0.1632)
    even = facloc.solve(scenario=EXAMPLES / "scenario.yaml", objective="kmeans", transport_rate=four.break_even_rate)
    assert even.option(3).total_cost == pytest.approx(even.option(4).total_cost)


@pytest.mark.parametrize("plant_cost", [1e5, 5e5, 3e6, 1e8])
def test_auto_is_the_cheapest_of_all_counts(plant_cost):
    settings = {"plant_cost": plant_cost, "overhead": 0, "effort": "quick"}
    assert study(k="auto", **settings).recommended_k == study(k="1-17", **settings).recommended_k


def test_a_kmeans_bound_proves_nothing_about_cost():
    assert not study(objective="kmeans").recommendation_proven
