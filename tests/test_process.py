"""The command as a process among others: pipes, signals, limits and the user's environment."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from conftest import WAREHOUSES
from threadpoolctl import threadpool_info, threadpool_limits

import facloc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux processes")
COMMAND = [sys.executable, "-m", "facloc"]
SOLVE = f"{' '.join(COMMAND)} solve {WAREHOUSES} -k 3"


def shell(script, folder):
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["absent.csv", "-k", 3], 2),
        (["--no-such-flag"], 2),
        ([WAREHOUSES, "-k", 3, "--capacity", 1], 3),
        ([WAREHOUSES, "-k", 3, "--fail-if", "k > 1"], 4),
        (["--help"], 0),
    ],
)
def test_statuses_hold_when_nobody_reads(arguments, status):
    gone, pipe = os.pipe()
    os.close(gone)
    assert subprocess.run([*COMMAND, "solve", *map(str, arguments)], stdout=pipe, stderr=pipe).returncode == status
    os.close(pipe)


def test_statuses_hold_with_both_streams_closed(tmp_path):
    assert shell(f"{SOLVE} --fail-if 'k > 1' >&- 2>&-", tmp_path).returncode == 4


@pytest.mark.parametrize("target", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "link >> log"])
def test_an_open_descriptor_is_appended_to(tmp_path, target):
    shell(f"echo old > log; ln -s /dev/stdout link; {SOLVE} --format csv -o {target}", tmp_path)
    assert (tmp_path / "log").read_text().startswith("old\nk,feasible")


@pytest.mark.parametrize("output", ["--assignments a.parquet", "--assignments a.csv", "--plot a.pdf", "-o a.json"])
def test_a_failed_write_is_a_short_error_and_leaves_nothing(tmp_path, output):
    done = shell(f"ulimit -f 0; {SOLVE} {output}", tmp_path)
    assert done.returncode == 2
    assert "cannot be written" in done.stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def test_matplotlib_settings_change_nothing(tmp_path):
    shell(f"{SOLVE} --plot plain.png", tmp_path)
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsavefig.bbox: tight\nfigure.facecolor: black\n")
    assert shell(f"MPLBACKEND=module://absent {SOLVE} --plot set.png", tmp_path).returncode == 0
    assert (tmp_path / "set.png").read_bytes() == (tmp_path / "plain.png").read_bytes()


def test_termination_while_writing_leaves_no_draft(tmp_path):
    files = ["--assignments", tmp_path / "a.csv", "--report", tmp_path / "r.html"]
    with subprocess.Popen([*COMMAND, "solve", WAREHOUSES, "-k", "1-11", *files], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(tmp_path.glob(".*.part"))) < 2:
            time.sleep(0.005)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_overlapping_calls_restore_the_blas_threads():
    first_inside, second_inside, first_done = (threading.Event() for _ in range(3))

    def first():
        facloc.solve(WAREHOUSES, k=2, progress=lambda *_: (first_inside.set(), second_inside.wait(30)))
        first_done.set()

    with threadpool_limits(2, user_api="blas"):
        before = [pool["num_threads"] for pool in threadpool_info()]
        threading.Thread(target=first).start()
        first_inside.wait(30)
        facloc.solve(WAREHOUSES, k=2, progress=lambda *_: (second_inside.set(), first_done.wait(30)))
        assert [pool["num_threads"] for pool in threadpool_info()] == before


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_labels_are_escaped_like_every_other_table(run, tmp_path, kind):
    notes = pl.Series("note", [" =3+3", "a\u202eb", "＝1", " -5"], kind)
    pl.DataFrame({"a": np.arange(4.0), "b": [1.0, 5, 2, 9]}).with_columns(notes).write_parquet(tmp_path / "t.parquet")
    assert run("cluster", "t.parquet", "-k", 2, "--columns", "a,b", "--labels", "l.csv").status == 0
    written = [line.split(",")[2] for line in (tmp_path / "l.csv").read_text().splitlines()[1:]]
    assert written == ["' =3+3", "a\\u202eb", "'＝1", " -5"]
