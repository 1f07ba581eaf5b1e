import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import EXAMPLES, WAREHOUSES
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import facloc
from facloc.render.maps import PALETTE
from facloc.render.plots import mapped_options, plot_result

NATIONAL = [EXAMPLES / "national.yaml", "-k", 7, 8, "--effort", "quick"]


def colours_in(path):
    pixels = imread(path)[..., :3].reshape(-1, 3)
    dots = 0.25 + 0.75 * np.array([to_rgb(colour) for colour in PALETTE])
    return sum((np.abs(pixels - dot).max(axis=1) < 0.01).sum() > 30 for dot in dots)


@pytest.mark.parametrize(
    "command",
    [
        ["solve", WAREHOUSES, "-k", 4],
        ["trace", WAREHOUSES, "-k", 4],
        ["cluster", EXAMPLES / "customers.csv", "--scale"],
    ],
)
def test_each_command_draws(run, tmp_path, command):
    assert run(*command, "--plot", "p.png").status == 0
    assert colours_in(tmp_path / "p.png") == 4


@pytest.mark.parametrize(("name", "start"), [("p.svg", b"<?xml"), ("p.pdf", b"%PDF")])
def test_pictures_are_the_same_bytes_each_time(run, tmp_path, name, start):
    made = []
    for _ in range(2):
        assert run("solve", WAREHOUSES, "-k", 2, "--plot", name).status == 0
        made.append((tmp_path / name).read_bytes())
    assert made[0] == made[1]
    assert made[0].startswith(start)


def test_a_map_across_the_antimeridian_is_narrow():
    atlas, _ = mapped_options(facloc.solve({"lat": [-17, -18, -16], "lon": [178, -179, 179]}, k=1))
    assert 3 < atlas.high[0] - atlas.low[0] < 5


def test_many_sites_are_drawn_as_one_image():
    result = facloc.solve(np.random.default_rng(0).normal(size=(20_000, 2)), k=[2, 3], transport_rate=1, effort="quick")
    first, _, curve = plot_result(result)().axes
    assert (len(first.images), first.get_aspect()) == (1, 1)
    assert "recommended" in [text.get_text() for text in curve.texts]


def test_results_without_a_map_still_draw_and_report(run, write, tmp_path):
    matrix = [
        write("s.csv", "id\n1\n2\n"),
        "-k",
        1,
        2,
        "--distances",
        write("m.csv", "id,A,B\n1,2,5\n2,7,1\n"),
    ]
    assert run("solve", *matrix, "--plot", "p.png", "--report", "r.html").status == 0
    assert run("solve", WAREHOUSES, "-k", 2, "--capacity", 1, "--plot", "p.png", "--report", "r.html").status == 3
    assert "No option meets" in (tmp_path / "r.html").read_text()


def test_the_report_is_self_contained_and_starts_with_the_recommendation(run, tmp_path):
    assert run("solve", *NATIONAL, "--report", "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert "<script" not in page
    order = [
        "Choose k = ",
        "The options",
        "Where the facilities go",
        "What it costs",
        "How close demand is",
        "Assumptions",
    ]
    assert sorted(order, key=page.index) == order


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_the_report_fits_a_phone_and_switches_maps_in_a_browser(run, write, tmp_path):
    assert run("solve", *NATIONAL, "--report", "r.html").status == 0
    probe = """<iframe src="r.html" width="375" height="700"></iframe><script>onload = () => {
      const page = frames[0].document, facts = [page.documentElement.scrollWidth <= 375];
      facts.push([...page.images].every(image => image.naturalWidth > 0));
      for (const label of page.querySelectorAll("label")) {
        label.click();
        facts.push([...page.querySelectorAll(".view")].filter(view => view.offsetHeight).map(view => view.id));
      }
      document.title = facts.join(" ");
    }</script>"""
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    flags += " --disable-sync --disable-quic --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        write("probe.html", probe).as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>true true view-1 view-2 view-3</title>" in shown
