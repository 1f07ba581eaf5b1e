"""The bounds that count constraints, called directly: `solve` withdraws a bound that it sees is wrong."""

from itertools import product

import numpy as np
import pytest
from reference import Case
from strong_model import least, lumpy
from whole_cost import random_study

import facloc
from facloc.model import cost_model
from facloc.read.study import gather_settings, read_study
from facloc.solvers.bounds.constrained_anywhere import RelaxationAnywhere
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.effort import EFFORTS, Proofs, Work
from facloc.solvers.relaxation.ascent import Relaxation
from facloc.solvers.relaxation.branching import Tree
from facloc.solvers.relaxation.gains import NONE_FAR, SPLIT, filled
from facloc.solvers.relaxation.knapsacks import Market, Search


def problem_of(settings):
    return read_study(gather_settings(None, None, dict(settings))).problem


def brief_work():
    return Work(np.random.default_rng(0), EFFORTS["thorough"].hasty(0.001), Proofs.ASKED)


def test_a_knapsack_is_never_underrated_and_is_exact_given_time():
    rng, subsets = np.random.default_rng(0), np.array(list(product((0, 1), repeat=11)))
    for _ in range(300):
        sizes = rng.integers(0, 30, 11).astype(float)
        gains = sizes * rng.normal(5, rng.choice([0, 0.05, 3]), 11) + (rng.random(11) < 0.1)
        room = np.array([rng.uniform(0.1, 0.8) * sizes.sum()])
        best = (subsets @ gains)[subsets @ sizes <= room].max()
        exact, *limits = (
            filled(np.zeros((1, 11)), NONE_FAR, np.arange(1), room, Market(gains, 0.0, sizes), search, brief_work())[0][
                0
            ]
            for search in (Search(0.0, 10**5), Search(2.0, 10**5), Search(0.0, 3), SPLIT)
        )
        assert exact == pytest.approx(best)
        assert min(limits) >= best - 1e-9


@pytest.mark.parametrize("rules", ["capacity", "service", "capacity service"])
@pytest.mark.parametrize("seed", range(2))
def test_the_root_reaches_the_linear_relaxation_and_branching_comes_near_the_optimum(rules, seed):
    points, demand = lumpy(50, seed)
    case = Case(points, demand, 6, "distance", candidates=points[:20])
    case.rules |= {"capacity": demand.sum() / 5.4} if "capacity" in rules else {}
    case.rules |= {"service_distance": 280, "service_share": 0.85} if "service" in rules else {}
    problem, optimum = problem_of(case.settings()), least(case, whole=True)
    relaxation = Relaxation(cost_matrix_of(problem, problem.places), 6, brief_work())
    root = relaxation.root()
    assert 0.99 * least(case, whole=False) <= root.bound <= optimum
    # A poor incumbent must not let the bound run on.
    assert 0.98 * optimum <= Tree(relaxation, 1.2 * optimum).explore(root) <= optimum


def bound_anywhere(settings, k, value):
    """From a poor start, and aiming well above the `value` of a known network."""
    problem = problem_of(settings)
    start = problem.with_new(problem.site_points.points[:, [0] * (k - len(problem.places.forced))])
    relaxation = RelaxationAnywhere(problem, [start], brief_work())
    tree = Tree(relaxation, 1.2 * cost_model.in_solver_units(problem, value, k))
    return relaxation.proof(tree.explore(relaxation.root())).value


@pytest.mark.parametrize("globe", [False, True])
@pytest.mark.parametrize(
    ("objective", "rules"),
    [
        ("distance", {"capacity": "28%"}),
        ("kmeans", {"capacity": "26%", "split": True}),
        ("distance", {"max_distance": 330}),
        ("kmeans", {"service_distance": 150, "service_share": 0.8}),
        ("coverage", {"service_distance": 150}),
    ],
)
def test_anywhere_the_bound_counts_the_constraints(objective, rules, globe):
    points, demand = lumpy(40, 1)
    case = Case(points / 111.2 if globe else points, demand, 4, objective, globe, rules=rules)
    found = facloc.solve(**case.settings(), effort="quick").option(4).objective_value
    assert 0.9 * found <= bound_anywhere(case.settings(), 4, found) <= found


@pytest.mark.parametrize("ground", ["plane", "globe"])
@pytest.mark.parametrize(
    "features", ["cheapest minimum closing forced", "mix handling rates closing capacity", "mix inventory split"]
)
def test_anywhere_the_bound_on_the_whole_cost_stays_below_the_enumerated_optimum(features, ground):
    study = random_study([1, len(features)], ground, features.split(), sites=5)
    optimum = study.optimum_anywhere(3)
    assert 0.95 * optimum <= bound_anywhere(study.given, 3, optimum) <= optimum


def test_a_range_gets_a_close_bound_unasked():
    points, demand = lumpy(150, 0)
    option = facloc.solve(np.c_[points, demand], k=8, objective="distance", max_distance=260).option(8)
    assert option.gap < 0.02
