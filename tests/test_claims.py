"""Nothing is called infeasible, optimal, fewest or cheapest without a proof, and stated ranges hold."""

from itertools import combinations

import numpy as np
import pytest
import reference
from conftest import WAREHOUSES
from planted import planted

import facloc
from facloc.model.proofs import LowerBound, NoCover
from facloc.model.solution import Outcome, Status


@pytest.mark.parametrize("batch", range(4))
def test_planted_networks_are_never_ruled_out(batch):
    found = bounded = 0
    for seed in range(6 * batch, 6 * batch + 6):
        settings, planted_value = planted(seed)
        option = facloc.solve(**settings, effort="quick").option(settings["k"])
        assert option.status != "infeasible", (seed, option.reason)
        assert (option.lower_bound or 0) <= planted_value * (1 + 1e-9), seed
        found, bounded = found + option.feasible, bounded + bool(option.lower_bound)
    assert found >= 4
    assert bounded >= 2


def test_a_proof_that_a_solution_contradicts_is_withdrawn():
    worse, better = (facloc.solve(WAREHOUSES, k=k).option(k).solution for k in (3, 4))
    held = Outcome(worse, LowerBound(worse.minimised * 0.99))
    assert held.checked().proof == held.proof
    withdrawn = held.checked([better])
    assert (withdrawn.solution, withdrawn.proof) == (better, None)
    assert Outcome(worse, LowerBound(worse.minimised * (1 + 1e-9))).checked().proof is None
    assert Outcome(None, NoCover()).checked([worse]).status is Status.FEASIBLE


@pytest.mark.parametrize("no_route", [9999, 1e6, 1e9, 1e15])
@pytest.mark.parametrize("objective", ["kmeans", "distance", "coverage"])
@pytest.mark.parametrize("split", [False, True])
def test_huge_cells_bend_neither_the_answer_nor_the_bound(no_route, objective, split):
    for seed in range(4):
        case = reference.random_case(seed, objective, "matrix", ["split" if split else "capacity"])
        case.matrix[np.random.default_rng(seed).random(case.matrix.shape) < 0.45] = np.inf
        best = reference.optimum(case)
        case.matrix[case.matrix == np.inf] = no_route
        option = facloc.solve(**case.settings()).option(case.k)
        if best < np.inf:
            assert option.objective_value <= best * (1 + 1e-6) + 1e-9
            assert 0.999 * option.objective_value <= option.lower_bound <= option.objective_value


def test_today_under_a_capacity_is_optimal_only_as_far_as_shown():
    rng = np.random.default_rng(0)
    sites = np.column_stack([rng.uniform(0, 100, (300, 2)), rng.integers(1, 50, 300)])
    settings = {"existing": rng.uniform(0, 100, (35, 2)), "k": 35, "capacity": "3.1%", "objective": "distance"}
    whole, split = (facloc.solve(sites, split=split, **settings).option(35) for split in (False, True))
    assert whole.lower_bound <= split.objective_value < whole.objective_value


@pytest.mark.parametrize(
    ("settings", "statuses"),
    [
        ({"k": [1, 4], "capacity": 5}, ["infeasible", "feasible"]),
        ({"k": 2, "plant_cost": 9, "budget": 9}, ["unaffordable"]),
        ({"k": 4, "existing": [[0, 0]], "max_distance": 3}, ["breaks_rules", "feasible"]),
        ({"k": 1, "existing": [[0, 0]], "max_distance": 3}, ["infeasible"]),
    ],
)
def test_each_option_has_a_status(settings, statuses):
    assert [option["status"] for option in facloc.solve(WAREHOUSES, **settings).to_dict()["options"]] == statuses


class Priced:
    """A small study on candidates, with the total of every subset worked out by hand."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        points, spots = rng.uniform(0, 100, (14, 2)), rng.uniform(0, 100, (8, 2))
        demand, matrix = rng.integers(1, 9, 14), reference.distances(points, spots, False)
        self.own = np.where(rng.random(8) < [0, 0.5, 1][seed % 3], rng.uniform(20, 700, 8).round(), np.nan)
        self.reach = [np.inf, float(matrix.min(axis=1).max() * 1.4)][seed % 5 == 4]
        self.budget, self.loan_rate = [(np.inf, None), (900, None), (500, 0.01), (500, 0.5)][seed % 4]
        self.subsets = [
            (list(chosen), demand @ trips)
            for size in range(1, 9)
            for chosen in combinations(range(8), size)
            if (trips := matrix[:, chosen].min(axis=1)).max() <= self.reach
        ]
        own = [None if np.isnan(cost) else cost for cost in self.own]
        self.values = {"transport_rate": 0.2, "plant_cost": 150.0}
        self.settings = {
            "sites": np.column_stack([points, demand]),
            "candidates": {"x": spots[:, 0], "y": spots[:, 1], "plant_cost": own},
            "max_distance": None if self.reach == np.inf else self.reach,
            "budget": None if self.budget == np.inf else self.budget,
            "loan_rate": self.loan_rate,
            "years": 10,
            "discount_rate": 0.15,
            **self.values,
        }

    def winner(self, counts, transport_rate, plant_cost):
        def annuity(rate):
            return (1 - (1 + rate) ** -10) / rate

        totals = []
        for chosen, demand_distance in self.subsets:
            building = np.nan_to_num(self.own, nan=plant_cost)[chosen].sum()
            over = max(building - self.budget, 0)
            if len(chosen) in counts and (self.loan_rate or not over):
                repaid = over and over * annuity(0.15) / annuity(self.loan_rate)
                totals.append(
                    (building - over + repaid + annuity(0.15) * transport_rate * demand_distance, len(chosen))
                )
        return min(totals, default=(None, None))


@pytest.mark.parametrize("k", ["auto", [2, 3, 5]])
@pytest.mark.parametrize("seed", range(12))
def test_the_count_is_the_cheapest_and_its_ranges_hold_when_solved_again(seed, k):
    study, counts = Priced(seed), range(1, 9) if k == "auto" else k
    result = facloc.solve(k=k, **study.settings)
    total, best = study.winner(counts, **study.values)
    assert (result.recommended_k, result.recommended.total_cost) == (best, pytest.approx(total))
    assert set(result.sensitivity) == set(study.values)
    for key, span in result.sensitivity.items():
        if key == "plant_cost" and not np.isnan(study.own).any():
            continue
        low, high = span.low or span.value * 1e-3, span.high or span.value * 1e3
        expected = dict.fromkeys(np.geomspace(low * 1.0001, high * 0.9999, 12), best)
        expected |= {low * 0.9999: span.k_below} if span.low else {}
        expected |= {high * 1.0001: span.k_above} if span.high else {}
        assert {at: study.winner(counts, **study.values | {key: at})[1] for at in expected} == expected


def test_auto_looks_past_a_rise_in_cost():
    """One large plant, or many small ones: two to five facilities are all dearer than one."""
    towns = 100 * np.column_stack([np.cos(np.arange(6) * np.pi / 3), np.sin(np.arange(6) * np.pi / 3)])
    sites = np.repeat(towns, 120, axis=0) + np.random.default_rng(0).normal(0, 1, (720, 2))
    candidates = [{"x": x, "y": y, "capacity": 120, "plant_cost": 14_000} for x, y in towns.tolist()]
    candidates.append({"x": 0, "y": 0, "plant_cost": 20_000})
    settings = {"candidates": candidates, "transport_rate": 1, "split": True, "effort": "quick"}
    one, two = facloc.solve(sites, k=[1, 2], **settings).options
    assert one.total_cost < two.total_cost
    assert facloc.solve(sites, k="auto", **settings).recommended_k == 6


@pytest.mark.parametrize("transport_rate", [None, 1])
def test_auto_finds_the_window_under_a_budget(transport_rate):
    sites = [[0, 0], [100, 0], [200, 0]]
    candidates = {"x": [0, 100, 200, 50, 150, 70], "y": [0] * 6, "plant_cost": [10, 10, 10, 1, 1, 1]}
    result = facloc.solve(
        sites, k="auto", candidates=candidates, max_distance=5, budget=30, transport_rate=transport_rate
    )
    assert (result.recommended_k, result.recommendation_proven) == (3, True)


def test_fewest_is_not_claimed_over_a_count_that_was_only_not_found():
    sites = np.random.default_rng(0).uniform(0, 100, (400, 2))
    result = facloc.solve(sites, k="auto", service_distance=30, service_share="70%", effort="quick")
    assert (result.options[0].status, result.recommendation_proven) == ("none_found", False)
    assert "fewer are not ruled out" in result.recommendation


def test_the_best_of_a_size_is_no_worse_than_any_plan():
    rng = np.random.default_rng(0)
    sites = np.column_stack([rng.uniform(0, 100, (500, 2)), rng.integers(1, 99, 500)])
    good = facloc.solve(sites, k=40).option(40)
    assert good.objective_value < facloc.solve(sites, k=40, effort="quick").option(40).objective_value
    plan, best = facloc.evaluate(sites, [[f.x, f.y] for f in good.facilities], effort="quick").options
    assert best.objective_value <= plan.objective_value * (1 + 1e-9)


@pytest.mark.parametrize("constraints", [[], ["capacity"], ["existing"]])
@pytest.mark.parametrize("seed", range(4))
def test_coverage_is_the_same_on_a_cut_off_matrix(seed, constraints):
    case = reference.random_case(seed, "coverage", "matrix", constraints)
    case.matrix[case.matrix == np.inf] = 9
    whole = facloc.solve(**case.settings()).option(case.k)
    case.matrix[case.matrix > case.rules["service_distance"]] = np.inf
    assert facloc.solve(**case.settings()).option(case.k).objective_value == whole.objective_value


def test_demand_without_a_route_is_reported_and_not_assigned(run, write, tmp_path):
    sites = write("s.csv", "id,x,y,demand\nA,0,0,50\nB,1,0,40\nC,2,1,7\nD,3,3,2\n")
    matrix = write("m.csv", "id,A,B,C\nA,0,5,\nB,25,0,\nC,,,0\nD,,,\n")
    study = ["solve", sites, "--distances", matrix, "-k", 1, "--objective", "coverage", "--service-distance", 20]
    ran = run(*study, "--assignments", "a.csv", "--report", "r.html", "--plot", "p.png", "--format", "json")
    (option,) = ran.json["options"]
    assert (option["objective_value"], option["unrouted_demand"], option["avg_distance"]) == (9, 9, None)
    assert [(f["id"], f["sites"], f["demand"]) for f in option["facilities"]] == [("B", 2, 90)]
    assert "Demand of 2 has no route to any candidate" in ran.err
    assert (tmp_path / "a.csv").read_text().splitlines()[-1] == "1,D,,,2"
    assert "no route" in run(*study).out
