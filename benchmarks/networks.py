"""Candidates, matrices and constraints."""

import inputs
import numpy as np
import orlib
import polars as pl
from free_placement import sites
from harness import WORK, cached, facloc, peer, records, say


def _matrix_files(name, demand, matrix):
    ids = [f"S{i}" for i in range(len(matrix))]
    pl.DataFrame({"id": ids, "demand": demand}).write_csv(WORK / f"{name}-sites.csv")
    values = matrix.astype(int) if (matrix % 1 == 0).all() else matrix
    pl.DataFrame({"id": ids} | {f"C{j}": column for j, column in enumerate(values.T)}).write_csv(WORK / f"{name}.csv")
    return [WORK / f"{name}-sites.csv", "--distances", WORK / f"{name}.csv"]


def _opened(option):
    return [int(facility["id"][1:]) for facility in option["facilities"]]


def _tally(label, known, values, runs, tolerance=1e-6):
    """`known` and `values` are by instance; the records cover only some, and a closed gap proves the rest."""
    gaps = {name: values[name] / best - 1 for name, best in known.items()}
    worst = max(gaps, key=gaps.get)
    seconds = [run.seconds for run, _ in runs]
    say(
        label,
        f"{sum(gap <= tolerance for gap in gaps.values())} of {len(gaps)} known optima",
        f"worst {gaps[worst]:.2%} ({worst})",
        f"{sum(option['gap'] is not None and option['gap'] < 1e-6 for _, option in runs)} of {len(runs)} proven",
        f"median {np.median(seconds):.2f} s, longest {max(seconds):.1f} s",
    )


def _known(data, problem):
    return {case["instance"]: case["value"] for case in records(data, problem)}


def pmed(data):
    """OR-Library p-median and p-centre, beside FasterPAM and spopt."""
    cases = {f"pmed{n}": orlib.pmed(data / f"orlib/pmed/pmed{n}.txt") for n in range(1, 41)}
    files = {name: _matrix_files(name, demand, matrix) for name, (demand, matrix, _) in cases.items()}
    found = {}
    for label, flags, total in (
        ("p-median", [], np.sum),
        ("p-median --prove", ["--prove"], np.sum),
        ("p-centre", ["--objective", "worst"], np.max),
    ):
        runs = {name: facloc(*files[name], "-k", k, *flags) for name, (_, _, k) in cases.items()}
        values = {name: total(cases[name][1][:, _opened(run.options[0])].min(axis=1)) for name, run in runs.items()}
        _tally(label, _known(data, label.split()[0]), values, [(run, run.options[0]) for run in runs.values()])
        found[label] = runs, values
    runs, optima = found["p-median"][0], found["p-median --prove"][1]
    say(
        f"the default finds {sum(found['p-median'][1][name] == optima[name] for name in cases)} of the 40 proven optima"
    )
    theirs = {name: peer("fasterpam", files[name][-1], [k]) for name, (_, _, k) in cases.items()}
    hits = sum(
        matrix[:, theirs[name].positions[k][0]].min(axis=1).sum() == optima[name]
        for name, (_, matrix, k) in cases.items()
    )
    say(
        "FasterPAM",
        f"{hits} of 40 optima",
        f"median {np.median([run.seconds for run in theirs.values()]):.2f} s",
    )
    for name in ("pmed6", "pmed11"):
        ours, theirs = runs[name].seconds, peer("spopt", files[name][-1], [cases[name][2]]).seconds
        say(
            name,
            f"{ours:.2f} s against spopt {theirs:.1f} s: {theirs / ours:.0f}x",
        )


def _capacitated_pmed(data, effort):
    known, values, runs = {}, {}, []
    for path in sorted((data / "orlib/pmedcap").glob("*.txt")):
        demand, matrix, k, capacity, known[path.stem] = orlib.pmedcap(path)
        flags = ["-k", k, "--capacity", capacity, "--effort", effort, "--assignments", WORK / "served.csv"]
        run = facloc(*_matrix_files(path.stem, demand, matrix), *flags)
        served = pl.read_csv(WORK / "served.csv")["facility"].str.slice(1).cast(int).to_numpy()
        assert np.bincount(served, demand).max() <= capacity
        values[path.stem] = matrix[np.arange(len(served)), served] @ demand
        runs.append((run, run.options[0]))
    _tally(f"capacitated p-median, {effort}", known, values, runs)


def capacitated(data):
    """OR-Library capacitated p-median and warehouse location, and San Francisco."""
    _capacitated_pmed(data, "normal")
    values, runs = {}, []
    for path in sorted((data / "orlib/cap").glob("*.txt")):
        demand, matrix, capacity, plant_cost = orlib.cap(path)
        places = {
            "id": [f"C{j}" for j in range(len(capacity))],
            "capacity": capacity,
            "plant_cost": plant_cost,
        }
        pl.DataFrame(places).write_csv(WORK / "places.csv")
        flags = ["--candidates", WORK / "places.csv", "-k", "auto", "--split", "--transport-rate", 1]
        run = facloc(*_matrix_files(path.stem, demand, matrix), *flags)
        best = next(option for option in run.options if option["k"] == run.json["recommended_k"])
        values[path.stem] = best["total_cost"]
        runs.append((run, best))
    _tally("warehouse location, k auto", _known(data, "capacitated-facility-location"), values, runs)
    city = data / "san_francisco"
    study = [
        city / "tracts.csv",
        "--id",
        "NAME",
        "--demand",
        "POP2000",
        "--distances",
        city / "road_distances.csv",
    ]
    study += ["--candidates", city / "stores.csv"]
    for flags, figure, expected in (
        (["-k", 4], "objective_value", 2848268129.71),
        (["-k", 4, "--objective", "worst"], "objective_value", 7403.06),
        (
            ["-k", 4, "--objective", "coverage", "--service-distance", 5000],
            "objective_value",
            955_113 - 875_247,
        ),
        (["-k", "auto", "--max-distance", 5000], "k", 8),
        (["-k", "auto", "--max-distance", 8000], "k", 3),
    ):
        run = facloc(*study, *flags)
        say(
            "San Francisco " + " ".join(map(str, flags)),
            f"{run.options[-1][figure]:.2f}, known {expected}",
            f"{run.seconds:.2f} s",
        )


def capacitated_thorough(data):
    """OR-Library capacitated p-median at thorough effort."""
    _capacitated_pmed(data, "thorough")


def large_networks(data):
    """Capacity beside k-means-constrained, and national studies."""
    for label, points in (
        ("clustered", inputs.clustered(10_000)[0]),
        ("uniform", np.random.default_rng(0).uniform(0, 1000, (10_000, 2))),
    ):
        path = cached(f"equal-{label}.csv", lambda target, points=points: inputs.write(target, points))
        ours = facloc(path, "-k", 20, "--capacity", 550, "--assignments", WORK / "served.csv")
        theirs = peer("constrained", path, [20])

        def spread(labels, points=points):
            assert np.bincount(labels).max() <= 550
            return sum(points[labels == j].var(axis=0).sum() * (labels == j).sum() for j in set(labels))

        labels = pl.read_csv(WORK / "served.csv")["facility"].str.slice(1).cast(int).to_numpy()
        change = spread(labels) / spread(theirs.positions[20][0]) - 1
        say(
            f"10,000 {label} sites, k = 20",
            f"{ours.seconds:.1f} s against {theirs.seconds:.1f} s: {theirs.seconds / ours.seconds:.1f}x",
            f"objective {change:+.2%}",
        )
    run = facloc(sites(100_000), "-k", 20, "--capacity", "5.5%")
    say("100,000 weighted sites, k = 20, capacity 10% above the mean", f"{run.seconds:.1f} s")
    counties = data / "geo/us_counties_2020.csv"
    (WORK / "depots.csv").write_text("id,lat,lon\nMemphis,35.15,-90.05\nReno,39.53,-119.81\n")
    table = pl.read_csv(counties, schema_overrides={"id": pl.String})
    table.sort("demand", descending=True).head(100).write_csv(WORK / "shortlist.csv")
    study = [counties, "-k", "3-12", "--existing", WORK / "depots.csv", "--capacity", "20%", "--units", "mi"]
    study += ["--service-distance", 300, "--service-share", "80%"]
    for label, flags in (
        ("anywhere", []),
        ("anywhere, distance", ["--objective", "distance"]),
        ("100 candidates", ["--candidates", WORK / "shortlist.csv"]),
    ):
        run = facloc(*study, *flags, repeats=3)  # A first run may have kernels to compile.
        averages = {o["k"]: round(o["avg_distance"], 1) for o in run.options if o["feasible"]}
        say(f"US counties, k = 3-12, {label}", f"{run.seconds:.1f} s", f"average miles {averages}")
    priced = ["--capacity", "4%", "--transport-rate", 0.01, "--plant-cost", 1e7]
    say("US counties, k auto", f"{facloc(data / 'constrained/us48.csv', '-k', 'auto', *priced).seconds:.1f} s")
    run = facloc(data / "geo/us_tracts_2020.csv", "--candidates", counties, "-k", 20)
    say(
        "US tracts on county candidates, k = 20",
        f"{run.seconds:.1f} s",
        f"{run.megabytes:.0f} MB",
        f"average {run.options[0]['avg_distance']:.3f} km",
    )
