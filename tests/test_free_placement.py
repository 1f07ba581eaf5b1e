import numpy as np
import pytest
import reference
from conftest import WAREHOUSES
from hypothesis import given
from hypothesis import strategies as st

import facloc
from facloc.solvers.continuous.weber import centre_step
from facloc.spatial.geometry import Plane
from facloc.spatial.points import WeightedPoints


def towns(count, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 100, (12, 2))[rng.integers(12, size=count)] + rng.normal(0, 2, (count, 2))
    return np.column_stack([points, rng.integers(1, 50, count)])


def positions(option):
    return np.array([[f.x, f.y] for f in option.facilities])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("objective", "values", "averages"),
    [
        ("kmeans", [38.821429, 20.666667], [1.41463, 1.05415]),
        ("distance", [23.402287, 17.640004], [1.37661, 1.03765]),
    ],
)
def test_warehouse_optima_for_every_seed(seed, objective, values, averages):
    options = facloc.solve(WAREHOUSES, k=[3, 4], objective=objective, seed=seed).options
    assert [option.objective_value for option in options] == pytest.approx(values, abs=1e-6)
    assert [option.avg_distance for option in options] == pytest.approx(averages, abs=1e-5)


def test_facilities_are_numbered_by_position():
    option = facloc.solve(WAREHOUSES, k=4).option(4)
    np.testing.assert_allclose(positions(option), [[1.25, 5], [2.5, 1.25], [5.5, 6], [17 / 3, 2]])
    assert [(f.id, f.near, f.sites) for f in option.facilities][:2] == [("F1", "3", 4), ("F2", "6", 4)]


@pytest.mark.parametrize("objective", ["kmeans", "distance"])
def test_weights_equal_repeated_rows(objective):
    sites = towns(25)
    sites[:, 2] = sites[:, 2] % 3 + 1
    repeated = np.repeat(sites[:, :2], sites[:, 2].astype(int), axis=0)
    weighted, plain = (facloc.solve(rows, k=4, objective=objective).option(4) for rows in (sites, repeated))
    assert weighted.objective_value == pytest.approx(plain.objective_value, rel=1e-7)


@given(st.integers(0, 10_000))
def test_a_heavy_site_is_exactly_its_own_median(seed):
    sites = towns(9, seed)
    sites[0, 2] = sites[1:, 2].sum()
    facility = facloc.solve(sites, k=1, objective="distance", effort="quick").option(1).facilities[0]
    assert [facility.x, facility.y] == pytest.approx(sites[0, :2].tolist(), abs=1e-9)


@pytest.mark.parametrize(("dimensions", "k"), [(2, 5), (2, 9), (20, 30), (150, 270)])
def test_every_placement_of_a_batch_steps_to_the_means_of_its_groups(dimensions, k):
    rng = np.random.default_rng(k)
    sites = WeightedPoints(rng.normal(size=(dimensions, 900)), rng.uniform(1, 9, 900), Plane())
    labels = np.array([rng.permutation(900) % k for _ in range(60)])
    centres = np.zeros((dimensions, len(labels), k))
    found = centre_step(sites, centres, labels, sites.exact_chords(centres, labels))[0]
    shares = (labels[:, None] == np.arange(k)[:, None]) * sites.weights
    np.testing.assert_allclose(found.transpose(1, 2, 0), shares @ sites.points.T / shares.sum(axis=2, keepdims=True))


def test_an_answer_does_not_depend_on_the_other_counts():
    sites = towns(3000)
    alone, among = facloc.solve(sites, k=7).option(7), facloc.solve(sites, k="5-8").option(7)
    assert [(f.x, f.y) for f in alone.facilities] == [(f.x, f.y) for f in among.facilities]


def test_the_objective_falls_as_k_grows_and_no_facility_is_idle():
    options = facloc.solve(WAREHOUSES, k="1-17", effort="quick").options
    assert (np.diff([option.objective_value for option in options]) < 0).all()
    assert all(f.sites for option in options for f in option.facilities)
    assert options[-1].objective_value == 0


def test_spare_facilities_go_to_sites_without_demand():
    option = facloc.solve([[0, 0, 5], [9, 0, 0], [4, 4, 0]], k=3).option(3)
    assert option.max_distance == 0


@pytest.mark.parametrize("objective", ["kmeans", "distance"])
@pytest.mark.parametrize("shape", ["plain", "outlier", "offset", "line", "repeats"])
def test_large_inputs_are_scored_and_settled_on_their_own_rows(objective, shape):
    sites = towns(90_000)
    if shape == "outlier":
        sites[0, :2] = 1e12
    elif shape == "offset":
        sites[:, :2] += 5e9
    elif shape == "line":
        sites[:, 1] = 3
    elif shape == "repeats":
        sites[2000:, :2] = sites[np.arange(88_000) % 40, :2]
    option = facloc.solve(sites, k=5, objective=objective).option(5)
    matrix, power = (
        reference.distances(sites[:, :2], positions(option), False),
        2 if objective == "kmeans" else 1,
    )
    assert option.objective_value == pytest.approx(sites[:, 2] @ matrix.min(axis=1) ** power, rel=1e-9)
    assert [f.near for f in option.facilities] == [str(row + 1) for row in matrix.argmin(axis=0)]
    on_sample = facloc.solve(sites[::30], k=5, objective=objective).option(5)
    rival = sites[:, 2] @ reference.distances(sites[:, :2], positions(on_sample), False).min(axis=1) ** power
    assert option.objective_value <= rival * (1 + 1e-6)


def test_hundreds_of_facilities_find_hundreds_of_villages():
    rng = np.random.default_rng(0)
    villages = np.indices((13, 10)).reshape(2, -1).T * 10.0
    scatter = rng.normal(0, 1, (130, 12, 2))
    option = facloc.solve((villages[:, None] + scatter).reshape(-1, 2), k=130, effort="quick").option(130)
    assert option.objective_value <= scatter.var(axis=1).sum() * 12 * (1 + 1e-9)


@pytest.mark.parametrize("objective", ["kmeans", "distance", "worst"])
def test_a_ring_around_the_pole_is_served_from_the_pole(objective):
    ring = {"lat": [80] * 5, "lon": [-180, -108, -36, 36, 108]}
    option = facloc.solve(ring, k=1, objective=objective).option(1)
    assert option.facilities[0].lat == pytest.approx(90, abs=1e-4)
    assert option.avg_distance == pytest.approx(np.radians(10) * reference.EARTH_KM, rel=1e-7)


def test_units_and_circuity_scale_distances():
    pair = {"lat": [1, -1], "lon": [179, -179]}
    km = facloc.solve(pair, k=1).option(1)
    assert abs(km.facilities[0].lon) == pytest.approx(180)
    roads = facloc.solve(pair, k=1, units="Miles", circuity=1.3).option(1)
    assert roads.avg_distance == pytest.approx(km.avg_distance * 1.3 / 1.609344)


def test_the_library_takes_frames_arrays_and_columns_alike():
    import polars as pl

    sites = towns(40)
    columns = dict(zip(("x", "y", "demand"), sites.T, strict=True))
    forms = [sites, sites.tolist(), columns, pl.DataFrame(columns), pl.DataFrame(columns).to_dicts()]
    assert len({facloc.solve(form, k=3, effort="quick").option(3).facilities for form in forms}) == 1


def test_progress_reaches_the_number_of_counts():
    calls = []
    facloc.solve(WAREHOUSES, k=[2, 3], progress=lambda done, due: calls.append((done, due)))
    assert calls[-1] == (2, 2)


def test_a_thorough_run_finishes_with_a_proof_and_no_worse():
    sites = np.random.default_rng(5).gamma(2, 50, (300, 2))
    quick, thorough = (facloc.solve(sites, k=7, effort=effort).option(7) for effort in ("quick", "thorough"))
    assert thorough.lower_bound <= thorough.objective_value <= quick.objective_value * (1 + 1e-9)
    assert thorough.gap < 0.005


@pytest.mark.parametrize("objective", ["kmeans", "distance"])
def test_a_large_input_on_the_globe_across_the_date_line_and_a_pole(objective):
    rng = np.random.default_rng(0)
    towns = np.array([[-17.0, 180.0], [88.0, 10.0], [40.0, -74.0], [-34.0, 18.0]])
    points = np.repeat(towns, 50_000, axis=0) + rng.uniform(-1, 1, (200_000, 2))
    points[:, 1] = (points[:, 1] + 180) % 360 - 180
    option = facloc.solve({"lat": points[:, 0], "lon": points[:, 1]}, k=4, objective=objective).option(4)
    found = [[facility.lat, facility.lon] for facility in option.facilities]
    assert reference.distances(towns, found, True).min(axis=1).max() < 2
    assert option.avg_distance == pytest.approx(reference.distances(points, found, True).min(axis=1).mean())


def test_a_long_sweep_grows_each_count_from_the_last_and_stays_close_to_solving_it_alone():
    points = np.random.default_rng(0).uniform(0, 1000, (300, 2))
    sweep = facloc.solve(points, k=range(15, 60), effort="quick")
    values = [option.objective_value for option in sweep.options]
    assert [len(option.facilities) for option in sweep.options] == list(range(15, 60))
    assert values == sorted(values, reverse=True)
    assert sweep.option(40).objective_value <= 1.01 * facloc.solve(points, k=40).option(40).objective_value
