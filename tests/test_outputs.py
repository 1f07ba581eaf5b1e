import csv
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import EXAMPLES, WAREHOUSES

import facloc
from facloc.render.result_page import result_page
from facloc.render.terminal import for_terminal

COMMAND = [sys.executable, "-m", "facloc"]
NAMES = ["=SUM(A1)", "[/b][red]x", "<b>a|b</b>", "\x1b[31mred", "@all", "-5"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux processes")


@pytest.fixture
def hostile(write):
    return write("s.csv", "id,x,y\n" + "".join(f"{name},{10 * i},0\n" for i, name in enumerate(NAMES)))


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    path = tmp_path_factory.mktemp("many") / "many.csv"
    np.savetxt(path, np.random.default_rng(0).normal(size=(80_000, 2)), "%.5f", ",", header="x,y", comments="")
    return path


def test_the_table_of_the_example(run):
    ran = run("solve", "-s", EXAMPLES / "scenario.yaml")
    rows = [line.split() for line in ran.out.splitlines()]
    assert ["3", "1.415", "2.575", "3", "within", "0.01%"] in rows
    assert ["4", "1.054", "-25.5%", "1.803", "4", "+33.3%", "within", "0.01%"] in rows
    assert (ran.status, ran.err) == (0, "")


def test_a_terminal_gets_eighty_columns_and_folds_long_lists(monkeypatch):
    from rich.text import Text

    monkeypatch.setenv("COLUMNS", "80")
    result = facloc.solve(scenario=EXAMPLES / "national.yaml", k="7-9", effort="quick")
    lines = Text.from_ansi(for_terminal(result_page(result))).plain.splitlines()
    assert max(map(len, lines)) <= 80
    assert any(f"{result.option(9).total_cost:,.0f}" in line for line in lines)
    assert "All 24 facilities" in lines[-1]


def test_formats_agree(run, tmp_path):
    study = ["solve", EXAMPLES / "us-cities.csv", "-k", 2, 3]
    for name in ("r.json", "r.csv", "r.geojson", "r.md"):
        assert run(*study, "-o", name).out == ""
    options = json.loads((tmp_path / "r.json").read_text())["options"]
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [float(row["avg_distance"]) for row in rows] == [option["avg_distance"] for option in options]
    assert set(options[0]) - set(rows[0]) == {"facilities", "groups"}
    points = [f["geometry"]["coordinates"] for f in json.loads((tmp_path / "r.geojson").read_text())["features"]]
    assert points == [[f["lon"], f["lat"]] for option in options for f in option["facilities"]]
    assert f"| 2 | {options[0]['avg_distance']:.1f} |" in (tmp_path / "r.md").read_text()


def test_assignments_replace_the_main_output(run):
    lines = run("solve", WAREHOUSES, "-k", 3, 4, "--assignments", "-").out.splitlines()
    assert lines[:2] == ["k,id,facility,distance,demand", "3,1,F1,1.25,1"]
    assert len(lines) == 1 + 2 * 17


def test_names_stay_text_everywhere(run, hostile, tmp_path):
    study = ["solve", hostile, "-k", 6, "--candidates", "sites", "--name", NAMES[2]]
    assert [f["id"] for f in run(*study, "--format", "json").json["options"][0]["facilities"]] == NAMES
    assert "\\x1b[31mred" in run(*study, "--report", "r.html").out
    assert "<b>" not in (tmp_path / "r.html").read_text()
    markdown = run(*study, "--format", "markdown").out
    assert all(text not in markdown for text in ("<b>", "a|b", "[/b]", "@all", "\x1b"))
    shown = for_terminal(result_page(facloc.solve(hostile, k=6)))
    assert "[/b][red]x" in shown
    assert "\x1b[31mred" not in shown
    for flag in ("--assignments", "--facilities"):
        ids = [row["id"] for row in csv.DictReader(run(*study, flag, "-").out.splitlines())]
        assert ids == ["'=SUM(A1)", *NAMES[1:3], "\\x1b[31mred", "'@all", "-5"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--assignments", "s.csv"], ["is an input"]),
        (["-o", "link.csv"], ["is an input"]),
        (["-o", "a.csv", "--facilities", "./a.csv"], ["same name"]),
        (["-o", "absent/a.csv"], ["folder does not exist"]),
        (["-o", "a.docx"], ["--format"]),
        (["--plot", "a.jpg"], [".png"]),
        (["--assignments", "-", "--facilities", "-"], ["only one"]),
    ],
)
def test_bad_outputs_are_found_before_reading(run, write, tmp_path, flags, words):
    sites = write("s.csv", "not a table")
    (tmp_path / "link.csv").symlink_to(sites)
    run("solve", sites, "-k", 1, *flags).refused(*words)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.csv", "s.csv"]


def test_a_failure_while_writing_leaves_old_files_alone(run, write, tmp_path):
    old = write("a.csv", "old")
    study = [write("s.csv", "id\n1\n"), "-k", 1, "--distances", write("m.csv", "id,A\n1,2\n")]
    run("solve", *study, "--assignments", old, "-o", "r.geojson").refused("coordinates")
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "m.csv", "s.csv"]


def test_help_version_and_missing_pieces(run):
    assert run("--version").out == f"facloc {facloc.__version__}\n"
    for command in ("solve", "evaluate", "compare", "trace", "cluster"):
        assert f"Examples:\n    facloc {command}" in run(command, "--help").out
    run("solve", WAREHOUSES).refused("-k 3 4")
    run("solve", "-k", 3).refused("no sites")
    run("solve", EXAMPLES / "warehouse.csv", "-k", 3).refused("no such file", "warehouses.csv")


def test_standard_input():
    done = subprocess.run(
        [*COMMAND, "solve", "-", "-k", "4", "--format", "csv"],
        input=WAREHOUSES.read_bytes(),
        capture_output=True,
        check=True,
    )
    assert done.stdout.splitlines()[1].startswith(b"4,true,,20.66666")


@on_linux
def test_the_same_bytes_on_one_core_and_on_all(many):
    def output(cores):
        command = [*COMMAND, "solve", many, "-k", "2-5", "--format", "json", "--effort", "quick"]
        return subprocess.run(
            command, capture_output=True, check=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)
        ).stdout

    allowed = os.sched_getaffinity(0)
    assert output(allowed) == output({min(allowed)})


@on_linux
def test_a_closed_pipe_is_quiet_and_keeps_the_status(many):
    command = [*COMMAND, "solve", many, "-k", "2", "--assignments", "-", "--fail-if", "k > 1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read().decode().count("\n"), process.wait()) == (1, 4)


@on_linux
def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing(many, tmp_path):
    import pty

    ours, theirs = pty.openpty()
    command = [*COMMAND, "solve", many, "-k", "200-240", "--effort", "thorough", "-o", tmp_path / "r.json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        seen = b""
        while b"Solving" not in seen:
            seen += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        # The pipe closes only once every worker has gone.
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    os.close(ours)
    assert list(tmp_path.iterdir()) == []
