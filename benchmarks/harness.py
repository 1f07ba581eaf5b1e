"""Whole processes timed side by side, and objectives recomputed from what they return."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

WORK = Path(tempfile.gettempdir()) / "facloc-benchmarks"
WORK.mkdir(exist_ok=True)
# Some machines pin OpenBLAS to an old kernel, which would slow both sides unevenly.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
# A small parent, since a child's peak memory starts from its parent's.
_LAUNCHER = """import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
figures = usage.ru_maxrss / 1e3, os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
print(time.perf_counter() - began, *figures, file=sys.stderr)"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    status: int
    output: str
    processor_seconds: float

    @property
    def json(self):
        return json.loads(self.output)

    @property
    def options(self):
        return [option for option in self.json["options"] if not option.get("reference")]

    @property
    def positions(self):
        """The positions for each k, from either side."""
        if "options" not in self.json:
            return {int(k): np.array(found) for k, found in self.json.items()}
        axes = ("lat", "lon") if "lat" in self.json.get("columns", ()) else ("x", "y")
        return {
            o["k"]: np.array(o.get("centers") or [[f[axis] for axis in axes] for f in o["facilities"]])
            for o in self.options
        }


def timed(command, repeats=1, allowed=(0,)):
    """The run of median time."""
    runs = []
    for _ in range(repeats):
        # Replacing a large file makes the system flush and free it, which is no part of the job.
        (WORK / "assignments.csv").unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *map(str, command)],
            capture_output=True,
            text=True,
            env=ENVIRONMENT,
        )
        seconds, megabytes, status, processor_seconds = done.stderr.splitlines()[-1].split()
        if int(status) not in allowed:
            raise RuntimeError(f"{' '.join(map(str, command))} exited {status}:\n{done.stderr[-2000:]}")
        runs.append(Run(float(seconds), float(megabytes), int(status), done.stdout, float(processor_seconds)))
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


def facloc(*arguments, verb="solve", repeats=1, allowed=(0,), form=("--format", "json")):
    # Some planar instances hold degrees, and their records treat them as flat.
    flat = ["--x", "x", "--y", "y"] * (verb == "solve" and Path(str(arguments[0])).parent.name == "planar")
    return timed([sys.executable, "-m", "facloc", verb, *arguments, *flat, *form], repeats, allowed)


def peer(method, path, counts, repeats=1):
    return timed([sys.executable, Path(__file__).with_name("peers.py"), method, path, *counts], repeats)


def _on_sphere(degrees):
    lat, lon = np.radians(degrees.T)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)


@lru_cache(1)
def _table(path):
    table = pl.read_csv(path, schema_overrides={"id": pl.String}, infer_schema_length=None)
    demand = table["demand"].to_numpy() if "demand" in table.columns else np.ones(len(table))
    return table.drop("id", "demand", strict=False).to_numpy().astype(float), demand, "lat" in table.columns


def objectives(path, run, power=2):
    """The sum of demand × distance^power for each k of a run."""
    points, demand, globe = _table(path)
    totals = []
    for _, centres in sorted(run.positions.items()):
        if globe:
            chord = KDTree(_on_sphere(centres)).query(_on_sphere(points), workers=-1)[0]
            distance = 2 * 6371.0088 * np.arcsin(np.minimum(chord / 2, 1))
        else:
            distance = KDTree(centres).query(points, workers=-1)[0]
        totals.append(demand @ distance**power)
    return np.array(totals)


def records(data, problem):
    return pl.read_csv(data / "records.csv", infer_schema_length=None).filter(problem=problem).to_dicts()


def cached(name, write):
    """A generated input, written on first use."""
    if not (WORK / name).exists():
        write(WORK / name)
    return WORK / name


def say(*cells):
    print("  " + " | ".join(map(str, cells)), flush=True)
