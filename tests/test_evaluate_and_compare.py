import csv
import json
from pathlib import Path

import pytest
from conftest import EXAMPLES, WAREHOUSES

import facloc

TEN_YEARS = EXAMPLES / "ten-years.yaml"
SAVED = sorted((Path(__file__).parent / "saved").glob("*.json"))
FIGURES = (
    "objective_value",
    "avg_distance",
    "max_distance",
    "service_share",
    "plant_cost",
    "total_cost",
    "facilities",
)


@pytest.mark.parametrize(
    "study",
    [
        [TEN_YEARS],
        [EXAMPLES / "national.yaml", "-k", 7, "--capacity", "22%"],
        [EXAMPLES / "theme-park.yaml", "-k", 6],
        [WAREHOUSES, "-k", 3, "--candidates", "sites", "--objective", "worst", "--capacity", 6],
    ],
)
def test_written_facilities_score_exactly_as_they_were_solved(run, study):
    solved = run("solve", *study, "--effort", "quick", "--facilities", "f.csv", "--format", "json").json
    scored = run("evaluate", *study, "--effort", "quick", "--plan", "f.csv", "--format", "json").json
    solved, scored = ([o for o in result["options"] if not o["reference"]] for result in (solved, scored))
    assert [[o[name] for name in FIGURES] for o in scored] == [[o[name] for name in FIGURES] for o in solved]
    assert {o["excess"] for o in scored} == {0}


def test_plans_show_their_excess_and_what_they_break():
    plans = {"corner": [[0, 0], [1, 0], [0, 1]], "board": EXAMPLES / "board-plan.csv"}
    corner, board, best = facloc.evaluate(WAREHOUSES, plans, objective="distance", max_distance=4).options
    assert (corner.feasible, board.feasible, best.reference) == (False, True, True)
    assert "beyond max_distance 4" in corner.reason
    assert board.excess == pytest.approx(board.objective_value / 23.402287 - 1, rel=1e-6)


def test_a_plan_may_name_candidates_and_keeps_existing_facilities():
    candidates = [{"id": "A", "x": 1, "y": 5, "plant_cost": 7}, {"id": "B", "x": 6, "y": 5, "plant_cost": 9}]
    plans = {"named": [{"id": "B"}], "stray": [{"id": "Z", "x": 3, "y": 3}]}
    named, stray, _ = facloc.evaluate(WAREHOUSES, plans, candidates=candidates, existing=[[2, 1]]).options
    assert ([f.id for f in named.facilities], named.plant_cost) == (["E1", "B"], 9)
    assert stray.reason == "not on a candidate: Z"


def test_written_facilities_serve_as_existing_ones(run):
    run("solve", WAREHOUSES, "-k", 3, "--facilities", "f.csv")
    today, _ = run("solve", WAREHOUSES, "-k", 4, "--existing", "f.csv", "--format", "json").json["options"]
    assert today["objective_value"] == pytest.approx(38.821429)


@pytest.fixture
def dearer(write):
    def scenario(extra="", name="dearer.yaml"):
        text = TEN_YEARS.read_text().replace("warehouses.csv", str(WAREHOUSES)).replace("name: Ten-year cost\n", "")
        return write(name, text.replace("transport_rate: 100", "transport_rate: 90") + extra)

    return scenario


def test_compare_pairs_equal_counts_and_the_recommendations(run, dearer):
    run("solve", TEN_YEARS, "-o", "base.json")
    pairs = run("compare", "base.json", dearer(), "--format", "json").json["pairs"]
    assert [(p["pairing"], p["base_k"], p["k"]) for p in pairs] == [
        ("same k", 3, 3),
        ("same k", 4, 4),
        ("recommended", 4, 3),
    ]
    assert pairs[0]["changes"]["total_cost"]["absolute"] == pytest.approx(-573_164.1, abs=0.1)
    rows = list(csv.DictReader(run("compare", "base.json", dearer(), "--format", "csv").out.splitlines()))
    assert float(rows[6]["relative"]) == pairs[0]["changes"]["total_cost"]["relative"]
    assert (
        "| Total cost | 9,738,153 | 9,164,989 | -573,164 | -5.9% |"
        in run("compare", "base.json", dearer(), "--format", "markdown").out
    )


@pytest.mark.parametrize(
    ("check", "status", "words"),
    [
        ("total_cost > +2%", 0, []),
        ("total_cost < -5%", 4, ["9,738,153", "9,164,989", "-5.89%"]),
        ("total_cost < -600000", 0, []),
        ("avg_distance > +0%", 4, ["recommended"]),
        ("avg_distance >= 1.2", 4, ["k = 3", "1.37661", "1.2"]),
        ("service_share < 80%", 2, ["nothing to test"]),
        ("avg_distnce > 1", 2, ["'avg_distance'"]),
        ("total_cost > 2%", 2, ["+2%"]),
        ("__import__('os')", 2, ["operator"]),
    ],
)
def test_checks_gate_a_comparison(run, dearer, check, status, words):
    ran = run("compare", TEN_YEARS, dearer(), "--fail-if", check)
    assert ran.status == status
    assert all(word in ran.err for word in words), ran.err


def test_an_option_that_became_infeasible_trips_every_check(run, dearer):
    ran = run("compare", TEN_YEARS, dearer("capacity: 5\n"), "--fail-if", "plant_cost > 1e12")
    assert ran.status == 4
    assert "3 x 5 capacity" in ran.err


def test_checks_gate_a_solve(run):
    tripped = run("solve", WAREHOUSES, "-k", 3, 4, "--fail-if", "avg_distance > 1.2", "--fail-if", "k > 9")
    assert (tripped.status, tripped.err.count("tripped")) == (4, 1)
    assert "1.415" in tripped.out
    run("solve", WAREHOUSES, "-k", 3, "--fail-if", "avg_distance > +2%").refused("compare")


def test_unlike_units_and_unrelated_counts_are_refused(run, dearer):
    run("compare", TEN_YEARS, dearer("units: mi\n")).refused("same units")
    run("compare", dearer("currency: EUR\n", "a.yaml"), dearer("currency: USD\n", "b.yaml")).refused("same currency")
    three, four, more = (facloc.solve(WAREHOUSES, k=k) for k in (3, 4, [5, 6]))
    assert [pair.pairing for pair in facloc.compare(three, four).pairs] == ["only option"]
    with pytest.raises(facloc.InputError, match="no k in common"):
        facloc.compare(three, more)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_results_saved_by_every_release_open_whole(path):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items() if key != "schema")
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    assert holds(facloc.load(path).to_dict(), json.loads(path.read_text()))


def test_a_fresh_result_survives_saving(write):
    result = facloc.solve(scenario=TEN_YEARS)
    assert facloc.load(write("r.json", json.dumps(result.to_dict()))) == result


@pytest.mark.parametrize(
    ("change", "words"),
    [({"schema": 2}, "Upgrade"), ({"options": [{"k": "3"}]}, "'k'"), ({"options": [{}]}, "missing")],
)
def test_newer_and_damaged_results_are_refused(run, write, change, words):
    path = write("r.json", json.dumps(json.loads(SAVED[0].read_text()) | change))
    run("compare", SAVED[0], path).refused("r.json", words)
