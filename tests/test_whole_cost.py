"""Sources, handling, minimum charges, stock, closing and forced sites against enumeration."""

import numpy as np
import pytest
from whole_cost import random_study

import facloc

ALL = "mix handling minimum rates inventory closing"
COSTS = ["mix", "cheapest", "minimum", "rates", "closing", "forced inventory", "closing handling", ALL]
COSTS += ["cheapest minimum closing forced"]
RULES = ["capacity", "split", "range", "service", "budget", "loan", "capacity range service"]
MIXES = COSTS + [f"{ALL} {rule}" for rule in RULES]


def solved(study, k=3, **more):
    result = facloc.solve(**study.given | {"k": k} | more)
    return result, result.option(k)


@pytest.mark.parametrize("ground", ["plane", "globe", "matrix"])
@pytest.mark.parametrize("features", MIXES)
def test_candidates_match_enumeration(features, ground):
    for seed in range(3):
        study = random_study([seed, MIXES.index(features)], ground, ["candidates", *features.split()])
        (result, option), best = solved(study), study.optimum_among(study.given["candidates"], 3)
        if best == np.inf:
            assert option.status in ("infeasible", "unaffordable"), seed
            continue
        study.audit(result, option)
        assert option.total_cost == pytest.approx(best, rel=1e-6), seed
        assert best * (1 - 1e-5) <= option.lower_bound <= best * (1 + 1e-9), seed


@pytest.mark.parametrize("ground", ["plane", "globe"])
@pytest.mark.parametrize("features", [*COSTS, f"{ALL} capacity", f"{ALL} budget", f"{ALL} loan"])
def test_placement_anywhere_matches_enumeration(features, ground):
    study = random_study([len(ground), MIXES.index(features)], ground, features.split(), sites=5)
    (result, option), best = solved(study), study.optimum_anywhere(3)
    if best == np.inf:
        assert not option.feasible
        return
    study.audit(result, option)
    assert option.total_cost == pytest.approx(best, rel=1e-3 if "capacity" in features else 2e-5)
    assert option.lower_bound <= best * (1 + 1e-7)
    assert option.gap < 0.02 or features not in COSTS


@pytest.mark.parametrize("ground", ["plane", "globe"])
@pytest.mark.parametrize("rule", ["split", "range", "service", "capacity range service"])
def test_placement_anywhere_keeps_the_rules_and_beats_the_sites_as_candidates(rule, ground):
    study = random_study([len(ground), RULES.index(rule)], ground, [*ALL.split(), *rule.split()], sites=5)
    spots = [{axis: row[axis] for axis in study.axes} for row in study.given["sites"] + study.given["sources"]]
    (result, option), known = solved(study), study.optimum_among(spots, 3)
    study.audit(result, option)
    assert option.lower_bound <= option.total_cost <= known * (1 + 1e-6)


@pytest.mark.parametrize("features", ["closing", f"{ALL} loan", "cheapest inventory closing forced", f"{ALL} capacity"])
@pytest.mark.parametrize("seed", range(3))
def test_auto_finds_the_cheapest_count(features, seed):
    study = random_study(seed, "plane", ["candidates", *features.split()], sites=5)
    totals = {k: study.optimum_among(study.given["candidates"], k) for k in range(max(len(study.forced), 1), 7)}
    result = facloc.solve(**study.given, k="auto")
    assert result.recommended.total_cost == pytest.approx(min(totals.values()), rel=1e-6)


@pytest.mark.parametrize("features", ["closing", "mix minimum", ALL])
def test_the_ranges_hold_when_the_study_is_solved_again(features):
    study = random_study(4, "plane", ["candidates", *features.split()])
    result = facloc.solve(**study.given, k="1-4")
    edges = [
        (key, edge, side, winner)
        for key, span in result.sensitivity.items()
        for edge, side, winner in ((span.low, -1, span.k_below), (span.high, 1, span.k_above))
        if edge is not None
    ]
    assert edges
    for key, edge, side, winner in edges:
        for nudge, expected in ((side, winner), (-side, result.recommended_k)):
            assert facloc.solve(**study.given | {key: edge * (1 + 1e-4 * nudge)}, k="1-4").recommended_k == expected


@pytest.mark.parametrize("objective", ["kmeans", "worst", "coverage"])
@pytest.mark.parametrize("anywhere", [False, True])
def test_other_objectives_choose_by_their_own_measure_and_report_the_whole_cost(objective, anywhere):
    study = random_study(1, "plane", [*ALL.split(), "forced", *([] if anywhere else ["candidates"])], sites=5)
    study.given |= {"objective": objective, "service_distance": 2.5, "closing_cost": 5.0}
    result, option = solved(study)
    study.audit(result, option)
    unpriced = {key: study.given[key] for key in ("objective", "service_distance", "x", "y", "circuity")}
    places = [
        [{key: row[key] for key in ("id", "x", "y")} for row in study.get(kind, [])]
        for kind in ("must_open", "existing", "candidates")
    ]
    sites = [{key: row[key] for key in ("id", "x", "y", "demand")} for row in study.given["sites"]]
    same = facloc.solve(
        sites, k=3, existing=places[0], candidates=None if anywhere else places[1] + places[2], **unpriced
    )
    assert option.objective_value == pytest.approx(same.option(3).objective_value, rel=1e-5)


@pytest.mark.parametrize("features", ["mix closing", "cheapest minimum rates handling closing"])
def test_a_few_hundred_sites_are_proven_within_one_percent(features):
    study = random_study(2, "globe", features.split(), sites=250)
    study.given |= {"plant_cost": 200.0, "overhead": 40.0}
    result, option = solved(study, k=5, prove=True, effort="quick")
    study.audit(result, option)
    assert 0 <= option.gap < 0.01


@pytest.mark.parametrize("candidates", [None, "sites"])
def test_a_large_input_is_priced_on_its_own_rows(candidates):
    study = random_study(0, "plane", ALL.split(), sites=5000)
    study.given["candidates"] = [{key: row[key] for key in ("id", "x", "y")} for row in study.given["sites"][:600]]
    if candidates is None:
        del study.given["candidates"]
    result, option = solved(study, k=4, effort="quick", prove=True)
    study.audit(result, option)
    assert 0 <= option.gap < 0.02
