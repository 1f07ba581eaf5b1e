"""The solvers' own bounds, before any rounding for display, against exhaustive optima."""

from itertools import combinations

import numpy as np
import pytest
import reference
from conftest import WAREHOUSES

import facloc
from facloc.read.study import gather_settings, read_study
from facloc.solvers.bounds.anywhere import bound_anywhere
from facloc.solvers.bounds.many_candidates import bound_many_candidates
from facloc.solvers.bounds.spatial_search import Gain, certify
from facloc.solvers.cost_matrix import cost_matrix_of
from facloc.solvers.discrete.branch_and_bound import BranchAndBound
from facloc.solvers.effort import EFFORTS, Proofs, Work
from facloc.spatial.geometry import Plane, Sphere, squared_chords
from facloc.spatial.points import WeightedPoints


def prepared(case):
    problem = read_study(gather_settings(None, None, case.settings())).problem
    return problem, Work(np.random.default_rng(0), EFFORTS["quick"], Proofs.ASKED)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", ["plane", "globe", "repeats", "line", "existing", "heavy", "offset"])
@pytest.mark.parametrize("objective", ["kmeans", "distance"])
def test_a_bound_from_a_poor_start_is_below_the_optimum(objective, shape, seed):
    case = reference.random_case(seed, objective, "globe" if shape == "globe" else "plane", [shape])
    if shape == "repeats":
        case.points[3] = case.points[2]
    elif shape == "line":
        case.points[:, 1] = 2 * case.points[:, 0]
    elif shape == "heavy":
        case.demand[2] = 1e6
    best = reference.optimum(case)
    case.points += 4e6 * (shape == "offset")
    problem, work = prepared(case)
    huddled = problem.geometry.embed(case.points[:1].T + 0.01 * np.arange(1, 1 + case.k - len(case.existing)))
    bound, _ = bound_anywhere(problem, problem.with_new(huddled), work)
    assert bound.value <= best * (1 + 1e-9)
    assert shape == "heavy" or bound.value > 0.8 * best


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("geometry", [Plane(), Sphere()])
@pytest.mark.parametrize("seed", range(5))
def test_no_place_on_earth_gains_more_than_the_certificate(geometry, power, seed):
    rng = np.random.default_rng(seed)
    anywhere = rng.uniform([-90, -180], [90, 180], (40_000, 2)).T
    anywhere[:, :3] = [[90, 10, -10], [0, 180, 0]]  # A pole, and two antipodes.
    sites = WeightedPoints(geometry.embed(anywhere[:, :12]), rng.uniform(0.1, 3, 12), geometry, power)
    costs = sites.unit_cost(squared_chords(geometry.embed(anywhere), sites.points))
    prices = costs.mean() * rng.uniform(0, 2.5, 12)
    seen = (np.maximum(prices - costs, 0) @ sites.weights).max()
    for tolerance in (0.3, 1e-4):
        most = certify(Gain(sites, prices), 0, tolerance * seen, Work(rng), 1e9).most
        assert seen <= most * (1 + 1e-12) <= seen * (1.02 + 1.1 * tolerance)


@pytest.mark.parametrize("budget", [1e5, 1e10])
@pytest.mark.parametrize("seed", range(8))
def test_branch_and_bound_from_a_poor_start(seed, budget):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(1, 99, (25, 13)).round(seed % 2)
    case = reference.Case(np.zeros((25, 2)), np.ones(25), 4, "distance", candidates=np.zeros((13, 2)), matrix=matrix)
    problem, work = prepared(case)
    best = min(matrix[:, chosen].min(axis=1).sum() for chosen in combinations(range(13), 4))
    tree = BranchAndBound(cost_matrix_of(problem, problem.places), np.arange(4), work, lambda chosen: chosen)
    bound = tree.explore(budget)
    assert bound <= best * (1 + 1e-12)
    assert budget < 1e10 or (tree.cost, bound) == pytest.approx((best, best), rel=1e-6)


@pytest.mark.parametrize("objective", ["distance", "coverage"])
def test_prices_from_cells_bound_candidates_on_the_rows(objective):
    rng = np.random.default_rng(0)
    points, spots = rng.uniform(0, 10, (6000, 2)), rng.uniform(0, 10, (9, 2))
    case = reference.Case(points, np.ones(6000), 3, objective, candidates=spots, rules={"service_distance": 3})
    problem, work = prepared(case)
    matrix = reference.distances(points, spots, False)
    values = {c: case.value(matrix[:, c].min(axis=1), case.demand) for c in combinations(range(9), 3)}
    best = min(values, key=values.get)
    assert (
        0.85 * values[best] < bound_many_candidates(problem, problem.places[np.array(best)], work).value <= values[best]
    )
    assert bound_many_candidates(problem, problem.places[:3], work).value <= values[best]


def test_prices_from_cells_bound_free_placement_on_the_rows():
    points = np.random.default_rng(0).normal(size=(3, 4000, 2)) + np.array([[[0, 0]], [[40, 0]], [[0, 40]]])
    best = points.var(axis=1).sum() * 4000
    option = facloc.solve(points.reshape(-1, 2), k=3, prove=True, effort="quick").option(3)
    assert 0.98 * best < option.lower_bound < best


def test_the_bound_points_to_a_better_placement_than_it_was_given():
    case = reference.Case(np.array([[0, 0], [0, 1], [9, 0], [9, 1.0]]), np.ones(4), 2)
    problem, work = prepared(case)
    bound, favourites = bound_anywhere(problem, problem.with_new(np.array([[4.5, 4.5], [0, 1.0]])), work)
    assert squared_chords(np.array([[0, 9], [0.5, 0.5]]), favourites.points).min(axis=1).max() < 0.3
    assert bound.value <= 1


@pytest.mark.parametrize("objective", ["kmeans", "distance"])
def test_the_warehouses_are_proven_unasked(objective):
    options = facloc.solve(WAREHOUSES, k="1-10", objective=objective).options
    # For distance at k = 9, a linear program over all sets of sites shows that no prices do better than 0.56%.
    assert all(0 < option.gap <= (0.006 if (objective, option.k) == ("distance", 9) else 1e-4) for option in options)


def test_larger_problems_are_proven_only_on_request():
    sites = np.random.default_rng(1).normal(size=(400, 2))
    assert facloc.solve(sites, k=4).option(4).lower_bound is None
    assert facloc.solve(sites, k=4, prove=True).option(4).gap < 0.002
