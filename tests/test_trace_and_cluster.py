import csv
from itertools import product

import numpy as np
import pytest
import reference
from conftest import EXAMPLES, WAREHOUSES

import facloc

POINTS = np.loadtxt(WAREHOUSES, delimiter=",", skiprows=1)[:, 1:]


def blobs(count, dimensions, groups=3, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % groups
    return 12 * np.eye(groups, dimensions)[labels] + rng.normal(size=(count, dimensions)), labels


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def test_trace_is_the_textbook_algorithm():
    centres = np.array([[0.1, 5.2], [1.3, 6.1], [2.2, 4.9]])
    trace = facloc.trace(WAREHOUSES, start=centres)
    before = None
    for step in trace.rounds:
        matrix = reference.distances(POINTS, centres, False)
        labels = matrix.argmin(axis=1)
        np.testing.assert_allclose(step.positions, centres)
        assert step.objective_value == pytest.approx((matrix.min(axis=1) ** 2).sum())
        assert step.changed_sites == (
            [] if before is None else [str(row + 1) for row in np.flatnonzero(labels != before)]
        )
        before, centres = labels, np.array([POINTS[labels == j].mean(axis=0) for j in range(3)])
    assert (trace.converged, trace.rounds[-1].changed, len(trace.rounds) > 2) == (True, 0, True)
    assert trace.excess == pytest.approx(trace.rounds[-1].objective_value / 38.821429 - 1, abs=1e-6)


@pytest.mark.parametrize(("init", "objective"), list(product(["random", "k-means++"], ["kmeans", "distance"])))
def test_seeded_traces_repeat_and_never_get_worse(init, objective):
    first, again, other = (facloc.trace(WAREHOUSES, 4, init=init, objective=objective, seed=seed) for seed in (1, 1, 2))
    assert first.rounds == again.rounds != other.rounds
    assert (np.diff([step.objective_value for step in first.rounds]) <= 1e-12).all()


def test_trace_starts_from_written_facilities(run):
    assert run("solve", WAREHOUSES, "-k", 3, 4, "--facilities", "f.csv").status == 0
    assert "which is what solve finds" in run("trace", WAREHOUSES, "-k", 4, "--start", "f.csv").out
    run("trace", WAREHOUSES, "--start", "f.csv").refused("3 and 4")
    run("trace", EXAMPLES / "drones.yaml", "-k", 3).refused("classical")


def test_cluster_figures_match_their_definitions():
    rows = np.random.default_rng(0).normal(size=(8, 3))
    option = facloc.cluster(rows, k=3).option(3)

    def within(labels):
        return [((rows[labels == j] - rows[labels == j].mean(axis=0)) ** 2).sum() for j in sorted(set(labels))]

    assert option.withinss == pytest.approx(within(option.labels))
    assert option.tot_withinss == pytest.approx(
        min(sum(within(np.array((0, *c)))) for c in product(range(3), repeat=7))
    )
    assert (
        option.totss == pytest.approx(within(np.zeros(8))[0]) == pytest.approx(option.betweenss + option.tot_withinss)
    )
    apart, scores = reference.distances(rows, rows, False), []
    for row, label in enumerate(option.labels):
        own = apart[row, option.labels == label]
        a, b = (
            own.sum() / max(len(own) - 1, 1),
            min(apart[row, option.labels == j].mean() for j in {1, 2, 3} - {label}),
        )
        scores.append((b - a) / max(a, b) if len(own) > 1 else 0)
    assert option.silhouette == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(("count", "dimensions"), [(300, 2), (300, 12), (70_000, 6)])
def test_the_elbow_finds_the_groups(count, dimensions):
    rows, labels = blobs(count, dimensions)
    clustering = facloc.cluster(rows, k="1-6", effort="quick")
    assert clustering.elbow_k == 3
    assert same_partition(clustering.option(3).labels, labels)


def test_scaling_reports_centres_in_original_units_and_its_absence_is_noted():
    rows, labels = blobs(90, 2)
    rows *= [1e4, 1]
    assert "--scale" in facloc.cluster(rows, k=3).notes[0]
    scaled = facloc.cluster(rows, k=3, scale=True)
    assert (scaled.notes, scaled.option(3).totss) == ((), pytest.approx(2 * 89))
    np.testing.assert_allclose(scaled.option(3).centers, [rows[labels == j].mean(axis=0) for j in range(3)])


def test_outliers_are_set_aside_and_listed():
    rows, labels = blobs(100, 2)
    rows[:5] = [[300, 300], [301, 300], [-200, 5], [40, -90], [6, 40]]
    option = facloc.cluster(rows, k=3, outliers="5%").option(3)
    assert option.outliers == ["1", "2", "3", "4", "5"]
    assert same_partition(option.labels[5:], labels[5:])


@pytest.mark.parametrize(
    ("count", "outer", "noise"), [(120, 3, 0.05), (400, 2, 0.08), (1000, 2.5, 0.15), (8000, 5, 0.2)]
)
def test_the_kernel_separates_rings_at_its_default_width(count, outer, noise):
    rng = np.random.default_rng(count)
    ring, angle = np.arange(count) % 2, rng.uniform(0, 2 * np.pi, count)
    radius = np.where(ring, outer, 1) + rng.normal(0, noise, count)
    rows = 50 * radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    assert same_partition(facloc.cluster(rows, k=2, kernel="rbf").option(2).labels, ring)


def test_labels_write_the_table_back_as_typed(run, write):
    table = write("t.csv", "zip,name,sales,staff\n007,=a,1.50,1\n008,b,1.60,2\n009,c,9.00,9\n010,d,n/a,9\n")
    ran = run("cluster", table, "-k", 2, "--labels", "-", "--skip-invalid")
    assert list(csv.reader(ran.out.splitlines()))[1:] == [
        ["007", "'=a", "1.50", "1", "1"],
        ["008", "b", "1.60", "2", "1"],
        ["009", "c", "9.00", "9", "2"],
        ["010", "d", "n/a", "9", ""],
    ]
    run("cluster", table, "-k", 2).refused("row 5", "'sales'")
    run("cluster", table, "-k", 5, "--columns", "staff").refused("3 distinct")
    run("cluster", table, "--columns", "staf").refused("'staff'")
