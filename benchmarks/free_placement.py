"""Quality and speed of placement anywhere, without constraints."""

from pathlib import Path

import inputs
import numpy as np
import polars as pl
from harness import WORK, cached, facloc, objectives, peer, records, say

SWEEP = range(2, 11)


def sites(count, globe=False, seed=0):
    name = f"{'globe' if globe else 'plane'}-{count}-{seed}.csv"
    return cached(name, lambda path: inputs.write(path, *inputs.clustered(count, seed), globe))


def _against_records(data, problem, sides):
    gaps, seconds = {side: [] for side in sides}, {side: [] for side in sides}
    cases = records(data, problem)
    for case in cases:
        iris = case["instance"] == "iris"
        path = data / ("tables" if iris else "planar") / f"{case['instance']}.csv"
        for side in sides:
            if side in ("quick", "normal", "thorough"):
                flags = [] if iris else ["--objective", problem]
                run = facloc(path, "-k", case["k"], "--effort", side, *flags, verb="cluster" if iris else "solve")
            else:
                run = peer(side, path, [case["k"]])
            gaps[side].append(100 * (objectives(path, run, 2 if problem == "kmeans" else 1)[0] / case["value"] - 1))
            seconds[side].append(run.seconds)
    for side in sides:
        gap, worst = np.array(gaps[side]), cases[int(np.argmax(gaps[side]))]
        say(
            side,
            f"mean gap {gap.mean():.4f}% (beaten records as 0: {np.maximum(gap, 0).mean():.4f}%)",
            f"worst {gap.max():.3f}% ({worst['instance']}, k = {worst['k']})",
            f"{(gap <= 0.01).sum()} of {len(gap)} within 0.01%",
            f"mean {np.mean(seconds[side]):.2f} s, longest {max(seconds[side]):.2f} s",
        )
    if "bkmeans" in sides:
        ratios = np.divide(seconds["bkmeans"], seconds["normal"])
        say(f"normal is {np.median(ratios):.1f}x the speed of bkmeans (median), and at least {ratios.min():.1f}x")


def kmeans_records(data):
    """k-means against the published records."""
    _against_records(data, "kmeans", ["normal", "quick", "sklearn1", "sklearn10", "bkmeans", "faiss"])


def distance_records(data):
    """The distance objective against the p654 records, and against the baseline on real maps."""
    _against_records(data, "distance", ["normal", "medians"])
    for path in sorted((data / "geo").glob("*.csv")):
        counts = [2, 3, 5, 10, 25]
        ours, theirs = facloc(path, "-k", *counts, "--objective", "distance"), peer("medians", path, counts)
        lower = 100 * (1 - objectives(path, ours, 1) / objectives(path, theirs, 1))
        say(
            path.stem,
            f"{lower.min():.4f}% to {lower.max():.2f}% lower",
            f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s",
        )


def thorough_records(data):
    """Both sets of records at thorough effort."""
    _against_records(data, "kmeans", ["thorough"])
    _against_records(data, "distance", ["thorough"])


def _race(label, path, counts, methods, *flags, repeats=3):
    """The two sides take turns, so that a machine whose speed drifts treats them alike."""
    for method in methods:
        pairs = [(facloc(path, "-k", *counts, *flags, repeats=3), peer(method, path, counts)) for _ in range(repeats)]
        ours, theirs = sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[repeats // 2]
        values = objectives(path, ours)
        change = 100 * (values / objectives(path, theirs) - 1)
        say(
            label,
            f"{ours.seconds:.2f} s against {method} {theirs.seconds:.2f} s: {theirs.seconds / ours.seconds:.1f}x",
            f"objective {change.min():+.3f}% to {change.max():+.3f}%",
        )
    return ours, values


def speed(data):
    """The example and a million sites, beside scikit-learn and faiss."""
    _race(
        "17 warehouses",
        Path(__file__).parents[1] / "examples/warehouses.csv",
        [3, 4],
        ["sklearn1"],
        repeats=11,
    )
    for ground in ("plane", "globe"):
        path = sites(10**6, ground == "globe")
        for counts, methods in (
            (SWEEP, ["sklearn10", "sklearn1"]),
            ([50], ["sklearn1"]),
            ([200], ["sklearn1"]),
        ):
            label = f"1M {ground}, k = {counts[0]}" + f"-{counts[-1]}" * (len(counts) > 1)
            _, normal = _race(label, path, counts, methods)
            _, quick = _race(label + ", quick", path, counts, ["faiss"], "--effort", "quick")
            say(label, f"quick is at most {100 * (quick / normal - 1).max():.3f}% above normal")


def scaling(data):
    """What the other objective, more output, dirtier files and more rows cost."""
    path = sites(10**6)

    def with_decimal_commas(target):
        pl.read_csv(path).write_csv(target, separator=";", decimal_comma=True)

    base = facloc(path, "-k", "2-10", repeats=5)
    say("1M plane, k = 2-10", f"{base.seconds:.2f} s", f"{base.megabytes:.0f} MB")
    for label, arguments in {
        "distance": [path, "--objective", "distance"],
        "globe": [sites(10**6, True)],
        "globe, distance": [sites(10**6, True), "--objective", "distance"],
        "all assignments": [path, "--assignments", WORK / "assignments.csv"],
        "semicolons and decimal commas": [cached("semicolons.csv", with_decimal_commas)],
        "plot": [path, "--plot", WORK / "map.png"],
        "10M plane": [sites(10**7)],
        "10M globe": [sites(10**7, True)],
    }.items():
        run = facloc(*arguments, "-k", "2-10", repeats=5 if "10M" not in label else 1)
        say(label, f"{run.seconds:.2f} s: {run.seconds / base.seconds:.2f}x", f"{run.megabytes:.0f} MB")
    run = facloc(sites(10**5), "-k", 1000)
    say("100,000 sites, k = 1,000", f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB")
    say("u1060, k = 1-500", f"{facloc(data / 'planar/u1060.csv', '-k', '1-500').seconds:.0f} s")
    for objective in ("kmeans", "distance"):
        run = facloc(data / "geo/us_tracts_2020.csv", "-k", "2-10", "--objective", objective, repeats=3)
        say(f"US tracts, k = 2-10, {objective}", f"{run.seconds:.2f} s")


def shapes(data):
    """Awkward shapes of 200,000 sites, and whether the objective ever rises with k."""
    for shape in inputs.SHAPES:
        path = cached(f"{shape}.csv", lambda target, shape=shape: inputs.write(target, *inputs.awkward(shape, 200_000)))
        counts = [3, 10, 30]
        normal, thorough = (
            objectives(path, facloc(path, "-k", *counts, "--effort", e)) for e in ("normal", "thorough")
        )
        theirs = objectives(path, peer("sklearn10", path, counts))
        say(
            shape,
            f"at most {100 * (normal / thorough - 1).max():+.3f}% on thorough",
            f"{100 * (normal / theirs - 1).max():+.3f}% on sklearn10",
        )
    for path, objective in (
        (data / "planar/u1060.csv", "kmeans"),
        (data / "geo/us_counties_2020.csv", "distance"),
    ):
        values = [option["objective_value"] for option in facloc(path, "-k", "1-100", "--objective", objective).options]
        say(f"{path.stem}, {objective}, k = 1-100", f"the objective rises {(np.diff(values) > 0).sum()} times")


def segments(data):
    """`cluster` on 200,000 rows by 20 columns, and through the kernel."""
    rng = np.random.default_rng(0)
    for label, spread in (("separate groups", 3.0), ("overlapping groups", 0.8)):
        rows = rng.normal(0, spread, (12, 20))[rng.choice(12, 200_000, p=rng.dirichlet([3] * 12))] + rng.normal(
            size=(200_000, 20)
        )
        path = cached(f"{label}.csv", pl.DataFrame(rows.round(4)).write_csv)
        ours, theirs = facloc(path, "-k", "2-10", verb="cluster", repeats=3), peer("sklearn10", path, SWEEP)
        change = 100 * (objectives(path, ours) / objectives(path, theirs) - 1)
        say(
            label,
            f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s: {theirs.seconds / ours.seconds:.1f}x",
            f"objective {change.min():+.3f}% to {change.max():+.3f}%",
        )
    angle, radius = rng.uniform(0, 7, 100_000), np.repeat([1, 3], 50_000) + rng.normal(0, 0.12, 100_000)
    path = cached("rings.csv", pl.DataFrame({"a": radius * np.cos(angle), "b": radius * np.sin(angle)}).write_csv)
    run = facloc(path, "-k", 2, "--kernel", "rbf", verb="cluster")
    say("two rings of 50,000 rows", f"{run.seconds:.2f} s", f"sizes {run.options[0]['sizes']}")
