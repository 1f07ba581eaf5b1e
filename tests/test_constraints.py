from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import reference
from conftest import EXAMPLES, WAREHOUSES
from reference import Case, check_against_optimum, random_case

import facloc
from facloc.model.objectives import DISTANCE
from facloc.model.problem import Rules
from facloc.solvers.assignment.duals import appraise
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.effort import Work

OBJECTIVES = ["kmeans", "distance", "worst", "coverage"]
SINGLES = ["", "existing", "capacity", "split", "range", "service", "existing capacity range service"]
GRID = [(o, g, c) for o in OBJECTIVES for g in ("plane", "globe", "matrix") for c in SINGLES]


@pytest.mark.parametrize(("objective", "ground", "constraints"), GRID)
def test_candidates_match_brute_force(objective, ground, constraints):
    for seed in range(2):
        case = random_case(
            [seed, GRID.index((objective, ground, constraints))],
            objective,
            ground,
            ["candidates", *constraints.split()],
        )
        check_against_optimum(case, facloc.solve(**case.settings()))


@pytest.mark.parametrize(("objective", "ground", "constraints"), [case for case in GRID if case[1] != "matrix"])
def test_free_placement_matches_brute_force(objective, ground, constraints):
    case = random_case(GRID.index((objective, ground, constraints)), objective, ground, constraints.split(), sites=5)
    check_against_optimum(case, facloc.solve(**case.settings()), tolerance=1e-4)


@pytest.mark.parametrize("seed", range(24))
def test_random_settings_on_degenerate_sites_keep_every_rule(seed):
    rng = np.random.default_rng(seed)
    constraints = [
        name for name in ("existing", "candidates", "capacity", "split", "range", "service") if rng.random() < 0.35
    ]
    case = random_case(seed, OBJECTIVES[seed % 4], "plane", constraints, sites=14)
    case.points = np.round(case.points / 2.5) * [2.5, 2.5 * (seed % 3 > 0)]
    case.demand[rng.integers(14, size=3)] = 0
    result = facloc.solve(**case.settings(), effort="quick")
    option = result.option(case.k)
    if option.feasible:
        reference.audit(case, result, option)
        assert (case.candidates is None and case.objective == "coverage") or option.gap >= 0
    else:
        assert option.reason.startswith(("infeasible: ", "none found: "))


@pytest.mark.parametrize(
    "rules",
    [
        {"capacity": 5500},
        {"capacity": 5500, "split": True},
        {"max_distance": 37},
        {"capacity": 6500, "max_distance": 45, "service_distance": 24, "service_share": 0.7},
    ],
)
@pytest.mark.parametrize("shortlist", [False, True])
def test_thousands_of_sites_keep_every_rule(rules, shortlist):
    rng = np.random.default_rng(3)
    case = Case(100 * rng.beta(1, 1.6, (5000, 2)), rng.integers(1, 10, 5000).astype(float), 5, rules=rules)
    case.candidates = rng.uniform(0, 100, (600, 2)) if shortlist else None
    result = facloc.solve(**case.settings(), effort="quick")
    assert result.option(5).feasible
    reference.audit(case, result, result.option(5))


def test_whole_sites_fill_capacities_to_the_last_unit():
    rng = np.random.default_rng(0)
    demand = rng.integers(100, 9000, 900).astype(float)
    demand[0] += -demand.sum() % 3
    case = Case(rng.beta(1, 2, (900, 2)), demand, 3, rules={"capacity": demand.sum() / 3})
    result = facloc.solve(**case.settings(), effort="quick")
    reference.audit(case, result, result.option(3))
    assert [f.utilisation for f in result.option(3).facilities] == [1, 1, 1]


def test_an_infeasible_k_is_a_row_and_the_others_still_run(run, write):
    sites = write("s.csv", "id,x,y,demand\nA,0,0,90\nB,5,0,80\nC,9,9,100\nD,1,7,70\n")
    options = run("solve", sites, "-k", 3, 4, "--capacity", 100, "--format", "json").json["options"]
    assert options[0]["reason"] == "infeasible: 3 x 100 capacity is less than demand 340"
    assert (options[0]["avg_distance"], options[1]["feasible"]) == (None, True)


def test_today_comes_first_even_where_it_breaks_the_rules():
    result = facloc.solve(WAREHOUSES, k=4, existing=[{"id": "F1", "x": 0, "y": 0}], max_distance=3, plant_cost=10)
    today, new = result.options
    assert (today.k, today.feasible, today.reference, today.plant_cost) == (1, False, True, 0)
    assert today.max_distance == pytest.approx(85**0.5)
    assert [f.id for f in new.facilities] == ["F1", "F2", "F3", "F4"]
    assert new.plant_cost == 30


def test_a_failed_search_is_not_called_infeasible():
    sites = np.random.default_rng(0).uniform(0, 100, (400, 2))
    option = facloc.solve(sites, k=2, service_distance=5, service_share="90%", effort="quick").option(2)
    assert option.reason.startswith("none found: ")


def test_auto_is_the_fewest_that_meets_the_constraints():
    result = facloc.solve(WAREHOUSES, k="auto", max_distance=1.6, effort="quick")
    fewer, fewest = result.options
    assert fewer.reason.startswith("infeasible")
    assert (result.recommended_k, result.recommendation_proven) == (fewest.k, True)
    assert fewest.max_distance <= 1.6 < facloc.solve(WAREHOUSES, k=fewer.k, objective="worst").options[0].lower_bound


def test_several_facilities_share_one_busy_site():
    result = facloc.solve(scenario=EXAMPLES / "theme-park.yaml", effort="quick")
    served = result.assignments(result.recommended_k).filter(id="Food court")
    assert (len(served), served["demand"].sum()) == (3, pytest.approx(1400))


@pytest.mark.parametrize("loan_rate", [None, 0.01, 0.6])
@pytest.mark.parametrize("seed", range(4))
def test_own_costs_budget_and_loan_steer_the_choice(seed, loan_rate):
    rng = np.random.default_rng(seed)
    sites, spots = rng.uniform(0, 10, (12, 2)), rng.uniform(0, 10, (7, 2))
    building, overhead = rng.uniform(5, 60, 7), rng.uniform(0, 3, 7)
    budget, matrix = np.sort(building)[:3].sum() + 15, reference.distances(sites, spots, False)

    def annuity(rate):
        return sum((1 + rate) ** -year for year in range(1, 6))

    def total(chosen):
        over = max(0, building[chosen].sum() - budget)
        loan = over and (np.inf if loan_rate is None else over * annuity(0.1) / annuity(loan_rate))
        return (
            building[chosen].sum()
            - over
            + loan
            + annuity(0.1) * (overhead[chosen].sum() + matrix[:, chosen].min(axis=1).sum())
        )

    candidates = {"x": spots[:, 0], "y": spots[:, 1], "plant_cost": building, "overhead": overhead}
    money = {"transport_rate": 1, "years": 5, "discount_rate": 0.1, "budget": budget, "loan_rate": loan_rate}
    best = {k: min(total(list(chosen)) for chosen in combinations(range(7), k)) for k in range(1, 8)}
    option = facloc.solve(sites, k=3, candidates=candidates, **money).option(3)
    assert option.total_cost == pytest.approx(best[3])
    assert best[3] * (1 - 1e-5) <= option.lower_bound <= best[3] * (1 + 1e-12)
    assert facloc.solve(sites, k="auto", candidates=candidates, **money).recommended_k == min(best, key=best.get)


def test_long_and_wide_matrices_agree_without_coordinates(run, write):
    sites = write("s.csv", "id,demand\n01,5\n02,1\n03,2\n")
    wide = write("w.csv", "site,7,8\n03,1,\n01,4,2\n02,3,9\n")
    long = write("l.csv", "km,to,from,note\n4,7,01,a\n2,8,01,a\n3,7,02,a\n9,8,02,a\n1,7,03,a\n")
    names = ["--matrix-site", "from", "--matrix-facility", "to", "--matrix-distance", "km"]
    first = run("solve", sites, "-k", 1, 2, "--distances", wide, "--format", "json").json["options"]
    second = run("solve", sites, "-k", 1, 2, "--distances", long, *names, "--format", "json").json["options"]
    assert first == second
    assert [(o["objective_value"], [f["id"] for f in o["facilities"]]) for o in first] == [
        (25, ["7"]),
        (15, ["7", "8"]),
    ]


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ("site,A\n1,2\n", ["no distances for site", "'2'"]),
        ("site,A\n1,2\n2,far\n", ["row 3", "not a number"]),
        ("site,A\n1,2\n2,-1\n", ["row 3", "negative"]),
        ("site,A,A\n1,2,3\n2,1,1\n", ["more than once"]),
        ("site,facility,distance\n1,A,2\n2,A,3\n1,A,4\n", ["row 2", "again"]),
    ],
)
def test_bad_matrices_are_named(run, write, matrix, words):
    run("solve", write("s.csv", "id,x,y\n1,0,0\n2,1,1\n"), "-k", 1, "--distances", write("m.csv", matrix)).refused(
        "m.csv", *words
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"split": True}, "without a capacity"),
        ({"service_share": 0.5}, "service_distance"),
        ({"objective": "coverage"}, "service_distance"),
        ({"loan_rate": 0.1}, "budget"),
        ({"k": "auto"}, "transport_rate"),
        ({"k": 1, "existing": [[0, 0], [1, 1]]}, "below the 2 existing"),
        ({"candidates": [[0, 0], [1, 1]]}, "2 candidates"),
        ({"existing": [{"lat": 1, "lon": 2}]}, "same kind of coordinates"),
        ({"distances": np.ones((17, 4)), "circuity": 1.2}, "circuity"),
    ],
)
def test_settings_without_meaning_are_refused(settings, words):
    with pytest.raises(facloc.InputError, match=words):
        facloc.solve(WAREHOUSES, **{"k": 3} | settings)


def test_a_matrix_column_takes_a_site_s_position_only_if_it_is_that_site():
    sites = {"id": ["1", "2"], "x": [0, 9], "y": [0, 9]}
    same, other = (facloc.solve(sites, k=1, distances={"id": ["1", "2"], "2": lengths}) for lengths in ([5, 0], [5, 3]))
    assert [result.option(1).facilities[0].x for result in (same, other)] == [9, None]


@pytest.mark.parametrize("header", ["site,facility,km", "origin,destination,minutes", "customer,depot,road"])
def test_a_long_matrix_with_numbered_facilities_is_not_read_as_wide(write, header):
    matrix = write("m.csv", f"{header}\n1,101,5\n2,102,7\n")
    result = facloc.solve({"id": ["1", "2"]}, k=2, distances=matrix)
    assert ([f.id for f in result.option(2).facilities], result.option(2).objective_value) == (["101", "102"], 12)


def test_columns_that_describe_sites_are_not_facilities(write):
    both = write("m.csv", "id,x,y,demand,P,Q,Min\n1,0,0,1,100,200,100\n2,1,1,2,300,100,100\n")
    result = facloc.solve(both, k=1, distances=both)
    assert result.option(1).facilities[0].id == "Q"
    assert "'demand'" in result.notes[0]


def test_unused_figures_of_candidates_are_named():
    result = facloc.solve(WAREHOUSES, k=1, candidates={"x": [0, 1], "y": [0, 1], "floor_area": [5, 9]})
    assert "'floor_area'" in result.notes[0]


def test_a_pandas_index_holds_ids():
    sites = pd.DataFrame({"demand": [1, 2, 3]}, index=["c", "b", "a"])
    matrix = pd.DataFrame({"P": [5, 6, 7], "Q": [9, 9, 1]}, index=["a", "b", "c"])
    assert facloc.solve(sites, k=1, distances=matrix).option(1).objective_value == 7 + 12 + 15
    with pytest.raises(facloc.InputError, match="index"):
        facloc.solve(sites, k=1, distances=matrix.reset_index(drop=True))
    grouped = pd.DataFrame({"x": [0, 0, 4], "y": [1, 1, 1], "demand": [1, 2, 1]}).groupby(["x", "y"]).sum()
    assert facloc.solve(grouped, k=1).option(1).facilities[0].x == 1


def test_whole_sites_at_many_facilities_cost_little_more_than_split_ones():
    rng = np.random.default_rng(0)
    sites, plan = np.column_stack([rng.beta(2, 3, (3000, 2)), rng.integers(1, 20, 3000)]), rng.beta(2, 3, (40, 2))
    settings = {"k": 40, "candidates": plan, "capacity": "3%", "effort": "quick"}
    whole, split = (facloc.solve(sites, split=split, **settings).option(40) for split in (False, True))
    assert max(f.utilisation for f in whole.facilities) <= 1
    assert split.objective_value <= whole.objective_value < 1.01 * split.objective_value


def test_stale_prices_do_not_make_a_layout_look_cheap():
    rng = np.random.default_rng(0)
    distance = reference.distances(rng.uniform(0, 10, (4, 2)), rng.uniform(0, 10, (500, 2)), False)
    limit, none = (distance.min(axis=0) > 3).sum() + 0.5, np.zeros(4)
    rules = Rules(service_distance=3)
    network = CostMatrix(
        distance, np.ones(500), DISTANCE, rules, none == 0, none + 499, none, none, uncovered_limit=limit
    )
    stale = appraise(network, Work(rng), start=np.array([0, 0, 0, 0, 1e9]))
    assert stale.cost == pytest.approx(distance.min(axis=0).sum())


def test_packing_too_large_to_prove_unasked_is_close_to_the_proven_answer():
    rng = np.random.default_rng(2)
    points, demand = rng.uniform(0, 50, (32, 2)), rng.integers(1, 20, 32).astype(float)
    case = Case(points, demand, 4, "distance", candidates=points, rules={"capacity": np.ceil(demand.sum() / 3.8)})
    unasked, proven = (facloc.solve(**case.settings(), prove=prove) for prove in (False, True))
    reference.audit(case, unasked, unasked.option(4))
    assert proven.option(4).gap < 1e-6 < unasked.option(4).gap
    assert unasked.option(4).objective_value <= 1.005 * proven.option(4).objective_value


def test_opening_every_candidate_under_a_capacity_has_a_bound():
    option = facloc.solve({"id": ["a", "b"]}, k=2, distances=np.array([[1, 5], [2, 9]]), capacity=1, prove=True).option(
        2
    )
    assert 6.9999 < option.lower_bound <= option.objective_value == 7


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_capacities_that_differ_by_facility_match_brute_force(seed, split):
    case = random_case(seed, "distance", "plane", ["existing", "candidates"])
    case.k, case.rules = 3, {"split": split}
    capacities = np.ceil(case.demand.sum() * np.random.default_rng(seed).uniform(0.2, 0.55, 6))
    settings = case.settings()
    for place, capacity in zip(settings["existing"] + settings["candidates"], capacities, strict=True):
        place["capacity"] = capacity
    matrix = reference.distances(case.points, np.vstack([case.existing, case.candidates]), False)
    networks = [[0, *chosen] for chosen in combinations(range(1, 6), 2)]
    best = min(reference.best_assignment(case, matrix[:, open_], capacities[open_]) for open_ in networks)
    option = facloc.solve(**settings).option(3)
    assert (option.objective_value, option.lower_bound) == pytest.approx((best, best), rel=1e-5)
    assert all(f.demand <= capacities[case.names.index(f.id)] * (1 + 1e-9) for f in option.facilities)
