import csv
import json
from pathlib import Path

import pytest
import yaml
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
    assert run("solve", WAREHOUSES, "-k", 3, "--facilities", "f.csv").status == 0
    today, _ = run("solve", WAREHOUSES, "-k", 4, "--existing", "f.csv", "--format", "json").json["options"]
    assert today["objective_value"] == pytest.approx(38.821429)


@pytest.fixture
def dearer(write):
    def scenario(extra="", name="dearer.yaml"):
        text = TEN_YEARS.read_text().replace("warehouses.csv", str(WAREHOUSES)).replace("name: Ten-year cost\n", "")
        return write(name, text.replace("transport_rate: 100", "transport_rate: 90") + extra)

    return scenario


def test_compare_pairs_equal_counts_and_the_recommendations(run, dearer):
    assert run("solve", TEN_YEARS, "-o", "base.json").status == 0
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
    [({"schema": 2}, "Upgrade"), ({"options": [{"k": "3"}]}, "options[0].k"), ({"options": [{}]}, "missing")],
)
def test_newer_and_damaged_results_are_refused(run, write, change, words):
    path = write("r.json", json.dumps(json.loads(SAVED[0].read_text()) | change))
    run("compare", SAVED[0], path).refused("r.json", words)


@pytest.mark.parametrize(
    ("change", "check", "words"),
    [
        ({"years": 5}, "total_cost > +2%", ["differ in years"]),
        ({"discount_rate": 0.2}, "transport_cost > +2%", ["differ in discount_rate"]),
        ({"service_distance": 3}, "service_share < -2%", ["differ in service_distance"]),
        ({"objective": "kmeans"}, "objective_value > +2%", ["differ in objective"]),
        ({"transport_rate": None}, "total_cost > +2%", ["other, k = 3", "transport_rate"]),
        ({"transport_rate": None}, "total_cost > 1e9", ["other, k = 3", "transport_rate"]),
        ({"k": [3, 4, 9]}, "total_cost > +2%", ["no k = 9"]),
    ],
)
def test_a_check_never_passes_what_it_cannot_test(run, write, change, check, words):
    base = yaml.safe_load(TEN_YEARS.read_text()) | {"sites": str(WAREHOUSES), "service_distance": 2, "name": None}
    files = [
        write(f"{name}.yaml", yaml.dump(keys)) for name, keys in (("a", base), ("b", base), ("other", base | change))
    ]
    assert run("compare", *files[:2], "--fail-if", check).status == 0
    run("compare", *files, "--fail-if", check).refused(*words)


def test_every_option_of_a_solve_is_tested(run):
    study = ["solve", EXAMPLES / "us-cities.csv", "-k", 1, 30, "--effort", "quick"]
    run(*study, "--fail-if", "gap > 1%").refused("k = 1", "--prove")
    assert run(*study, "--fail-if", "avg_distance_change > 0%").status == 0
    assert run(*study, "--fail-if", "sites > 10").status == 4
    never = run("solve", TEN_YEARS, "-k", 3, 4, "--transport-rate", 1, "--fail-if", "payback_years > 20")
    assert never.status == 4


def test_compare_shows_and_gates_on_lost_sites(run, write):
    write("fewer.csv", "\n".join(WAREHOUSES.read_text().splitlines()[:14]))
    files = [
        write(f"{name}.yaml", f"sites: {sites}\nk: 3\n") for name, sites in (("a", WAREHOUSES), ("b", "fewer.csv"))
    ]
    ran = run("compare", *files, "--fail-if", "total_demand < -5%", "--fail-if", "sites != +0")
    assert (ran.status, ran.err.count("went from 17 to 13")) == (4, 2)
    assert ["Sites", "17", "13", "-4", "-23.5%"] in [line.split() for line in ran.out.splitlines()]


def test_compare_names_the_facilities_that_open_close_and_move():
    def changes(first, second, **settings):
        results = (facloc.solve([[0, 0], [2, 0], [50, 0], [last, 0]], k=k, **settings) for last, k in (first, second))
        return facloc.compare(*results).to_dict()["pairs"][0]["facilities"]

    assert changes((52, 2), (56, 2)) == {
        "opened": [],
        "closed": [],
        "moved": [{"id": "F2", "base_id": "F2", "distance": 2}],
    }
    assert changes((52, 2), (-40, 3))["opened"] == ["F1"]
    spots = [{"id": name, "x": x, "y": 0} for name, x in (("West", 1), ("East", 51), ("Far", 70))]
    assert changes((52, 2), (99, 2), candidates=spots, objective="kmeans") == {
        "opened": ["Far"],
        "closed": ["East"],
        "moved": [],
    }


def test_an_old_result_gains_its_statuses(write):
    document = facloc.solve(WAREHOUSES, k=[1, 4], capacity=5).to_dict()
    for option in document["options"]:
        del option["status"]
    loaded = facloc.load(write("r.json", json.dumps(document)))
    assert [option.status for option in loaded.options] == ["infeasible", "feasible"]
