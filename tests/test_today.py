"""Today's network as the baseline, and the inputs of the whole cost as people give them."""

import json

import pytest
from conftest import EXAMPLES, ROOT

import facloc

STUDY = EXAMPLES / "whole-cost.yaml"
SITES = {"id": list("abc"), "x": [0, 10, 20], "y": [0, 0, 0], "demand": [1, 1, 1]}
PORT, WORKS = {"id": "Port", "x": 0, "y": 0}, {"id": "Works", "x": 20, "y": 0}


@pytest.fixture(scope="module")
def result():
    return facloc.solve(scenario=STUDY)


def test_the_worked_example_is_what_the_manual_says(result):
    today, best, manual = result.options[0], result.recommended, (ROOT / "docs/costs.md").read_text("utf-8")
    assert (today.name, today.reference, today.k, best.k, best.closed) == ("today", True, 2, 2, ("Quay",))
    assert (today.transport_cost, best.transport_cost) == pytest.approx((80.52098 * 1520, 80.52098 * 590))
    for part in ("building", "closing", "overhead", "inventory", "inbound", "handling", "transport", "total"):
        assert " | ".join(f"{getattr(option, part + '_cost'):,.0f}" for option in (today, best)) + " |" in manual
    assert (best.saving, best.payback_on_today) == pytest.approx((58_457, 1.7555), rel=1e-4)
    assert (best.worse_share, best.better_share) == pytest.approx((2 / 282, 80 / 282))


def test_the_recommendation_leads_with_the_decision(result):
    assert result.recommendation.startswith(
        "Choose k = 2: keep Old Mill; close Quay; build Junction. That takes 18,000"
    )
    for words in (
        "58,457 EUR (23.8%) less than today",
        "Against today it pays back in 1.8 years",
        "Elm (0 to 94.9 km)",
    ):
        assert words in result.recommendation


def test_groups_have_their_figures_now_and_today(result):
    east, west = result.recommended.groups
    assert (east.name, east.demand, west.name, west.avg_distance) == ("East", 122, "West", 18.75)
    assert (east.avg_distance_today, east.max_distance_today) == pytest.approx(((80 * 120 + 40 * 50) / 122, 120))


def test_a_saved_result_opens_whole(result, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(result.to_dict()))
    assert facloc.load(tmp_path / "r.json") == result


def test_without_its_flows_today_is_priced_on_the_cheapest(result):
    assert facloc.solve(scenario=STUDY, served_by="none").options[0].total_cost < result.options[0].total_cost


def test_flows_that_break_a_rule_keep_their_figures(result):
    today = facloc.solve(scenario=STUDY, capacity=200).options[0]
    assert (today.status, today.total_cost) == ("breaks_rules", result.options[0].total_cost)


def test_a_plan_read_back_costs_the_same_and_closes_what_it_leaves_out(run):
    best = run("solve", STUDY, "-k", 2, "--facilities", "f.csv", "--format", "json").json["options"][1]
    plan, _, today = run("evaluate", "-s", STUDY, "--plan", "f.csv", "--format", "json").json["options"]
    assert (plan["total_cost"], plan["saving"], plan["closed"]) == (best["total_cost"], best["saving"], ["Quay"])
    assert (plan["excess"], today["name"]) == (0, "today")


def test_checks_and_compare_take_the_new_figures(run):
    assert run("solve", STUDY, "-k", 2, "--fail-if", "saving < -1", "--fail-if", "worse_share > 1%").status == 0
    assert run("solve", STUDY, "--fail-if", "worse_share > 1%").status == 4
    assert run("solve", STUDY, "-o", "base.json").status == 0
    assert run("compare", "base.json", STUDY, "--inbound-rate", 0.03, "--fail-if", "inbound_cost > +40%").status == 4


def test_only_the_costs_in_use_are_shown(run):
    simple, whole = run("solve", EXAMPLES / "ten-years.yaml"), run("solve", STUDY, "--report", "r.html")
    assert (simple.status, whole.status) == (0, 0)
    for header in ("Inbound", "Handling", "Inventory", "Closing", "on today", "By region"):
        assert header in whole.out
        assert header not in simple.out


@pytest.mark.parametrize("named", ["c", ["c"], "c.csv", [{"id": "c"}]])
def test_a_forced_site_pays_its_own_costs(named, write, monkeypatch):
    monkeypatch.chdir(write("c.csv", "id\nc\n").parent)
    candidates = SITES | {"plant_cost": [1, 2, 70]}
    option = facloc.solve(SITES, k=2, candidates=candidates, must_open=named, transport_rate=1).option(2)
    assert ([(f.id, f.existing) for f in option.facilities], option.total_cost) == ([("c", False), ("a", False)], 81)


def test_several_forced_sites_as_flags(run, write):
    sites = write("s.csv", "id,x,y\na,0,0\nb,1,0\nc,9,0\n")
    for flags in (["--must-open", "a,b"], ["--must-open", "a", "--must-open", "b"]):
        (option,) = run("solve", sites, "-k", 2, *flags, "--format", "json").json["options"]
        assert [facility["id"] for facility in option["facilities"]] == ["a", "b"]


def test_an_existing_facility_that_must_be_open_stays():
    assert facloc.solve(scenario=STUDY, must_open="Quay", k=2).option(2).closed == ()


def test_a_plant_cost_on_an_existing_facility_points_to_must_open():
    result = facloc.solve(SITES, k=2, existing=[PORT | {"plant_cost": 9}], plant_cost=5)
    assert (result.option(2).plant_cost, ["must_open" in note for note in result.notes]) == (5, [True])
    assert facloc.solve(SITES, k=2, existing=[PORT], plant_cost=5).notes == ()


@pytest.mark.parametrize("shares", [("75%", "25%"), (0.75, 0.25), (75, 25), ("0,75", "0,25")])
def test_shares_as_people_type_them(shares):
    sources = [PORT | {"share": shares[0]}, WORKS | {"share": shares[1]}]
    option = facloc.solve(SITES, k=1, must_open="a", sources=sources, inbound_rate=1, transport_rate=1).option(1)
    assert option.inbound_cost == pytest.approx(3 * 0.25 * 20)


def test_a_column_of_rates_prices_transport_by_itself():
    option = facloc.solve(SITES | {"transport_rate": [1, 1, 5]}, k=1).option(1)
    assert (option.facilities[0].x, option.total_cost) == pytest.approx((20, 30))


def test_on_a_matrix_only_the_facilities_and_sources_need_coordinates():
    study = {"k": 1, "distances": {"id": ["a"], "Port": [1], "Works": [2]}, "transport_rate": 1}
    study |= {"sources": [WORKS], "inbound_rate": 1}
    assert facloc.solve({"id": ["a"]}, candidates=[PORT, WORKS], **study).option(1).total_cost == 2
    with pytest.raises(facloc.InputError, match=r"no coordinates.*handling_cost"):
        facloc.solve({"id": ["a"]}, **study)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sources": [PORT | {"share": "60%"}, WORKS | {"share": "30%"}], "inbound_rate": 1}, "add up to 90%"),
        ({"sources": [PORT | {"share": 1}, WORKS], "inbound_rate": 1}, "blank or not a share in row 2"),
        ({"sources": [PORT]}, "need an inbound_rate"),
        ({"inbound_rate": 1}, "no meaning without sources"),
        ({"closing_cost": 1}, "no meaning without existing"),
        ({"min_charge": 1, "transport_rate": None}, "no meaning without transport_rate"),
        ({"must_open": ["a", "b", "c"]}, "2 is below the 3 facilities in must_open"),
        ({"must_open": "d"}, "no site or candidate is called 'd'"),
        ({"existing": [PORT], "served_by": "depot"}, r"one existing facility in row 3 \(c\): 'Prot'. They are 'Port'"),
        ({"sources": [PORT | {"Share of supply": "60%"}], "inbound_rate": 1}, "'Share of supply' would have no part"),
        ({"sources": [PORT | {"capacity": 5}], "inbound_rate": 1}, "no limit"),
        ({"by": "regoin"}, "no column 'regoin' for --by"),
        ({"sites": SITES | {"transport_rate": [1, None, 1]}, "transport_rate": None}, "row 2.*set transport_rate"),
    ],
)
def test_bad_input_gets_a_short_error(settings, words):
    with pytest.raises(facloc.InputError, match=words):
        facloc.solve(**{"sites": SITES | {"depot": ["Port", "port ", "Prot"]}, "k": 2, "transport_rate": 1} | settings)


def test_auto_with_forced_sites_beyond_the_budget_is_unaffordable():
    result = facloc.solve(SITES, k="auto", must_open="a", plant_cost=9, budget=5, transport_rate=1)
    assert [option.status for option in result.options] == ["unaffordable"]


@pytest.mark.parametrize("sale", ["-$50,000", "($50,000)", "$-50,000"])
def test_a_sale_as_a_spreadsheet_shows_it(sale, write):
    existing = write("e.csv", f'id,x,y,closing_cost\nPort,0,0,"{sale}"\nWorks,20,0,"$2,000"\n')
    assert facloc.solve(SITES, k=1, existing=existing, transport_rate=1).option(1).closing_cost == -50_000


def test_a_cost_column_that_sites_cannot_carry_gets_a_note():
    (note,) = facloc.solve(SITES | {"min_charge": [5, 5, 5]}, k=1, transport_rate=1).notes
    assert "'min_charge' had no part" in note


def test_given_flows_are_blamed_and_not_the_network():
    sites = SITES | {"depot": ["Port"] * 3, "area": ["East", "east", "West"]}
    today = facloc.solve(sites, k=2, existing=[PORT, WORKS], served_by="depot", max_distance=15, by="area").options[0]
    assert "15 from today's facility: c at 20" in today.reason
    assert [(group.name, group.demand) for group in today.groups] == [("East", 2), ("West", 1)]


def test_keeping_today_has_nothing_to_pay_back():
    result = facloc.solve(SITES, k=2, existing=[PORT, WORKS], closing_cost=1e9, transport_rate=1)
    assert (result.option(2).payback_on_today, "the same as today" in result.recommendation) == (0, True)


def test_a_named_plan_may_be_a_mapping_of_columns():
    assert facloc.evaluate(SITES, {"mine": {"x": [10], "y": [0]}}).options[0].name == "mine"
