"""Times as limits, by road against brute force and by a speed; and servers that misbehave. None needs the bindings."""

import json
import socket
import sys
import time
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from conftest import EXAMPLES
from mock_osrm import route, serving, table

import facloc
from facloc.solvers.effort import EFFORTS

RULES = [
    (),
    ("range",),
    ("share",),
    ("range", "share"),
    ("capacity", "range"),
    ("capacity", "share"),
    ("range in km", "share"),
    ("range", "share in km"),
]


@pytest.fixture(scope="module")
def server():
    with serving() as (address, _):
        yield address


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("facloc.roads.server.PAUSES", (0, 0, 0))


def scatter(rng, count, prefix):
    points = (rng.uniform(0, 0.3, (count, 2)) + [48, 9]).round(4).tolist()  # noqa: RUF005
    return [{"id": f"{prefix}{i}", "lat": lat, "lon": lon} for i, (lat, lon) in enumerate(points)]


def routes(starts, ends):
    """Kilometres and minutes, each (starts, ends)."""
    found = [[route((a["lat"], a["lon"]), (b["lat"], b["lon"])) for b in ends] for a in starts]
    return np.moveaxis(np.array(found), 2, 0)


def brute_force(study, rules, demand, km, minutes, surcharge=None):
    least, sites = np.inf, np.arange(len(demand))
    for chosen in combinations(range(len(km)), study["k"]):
        ways = np.array(list(product(chosen, repeat=len(demand))))
        far, slow = km[ways, sites], minutes[ways, sites]
        covered = (far <= 13 if "share in km" in rules else slow <= 17) @ demand
        is_kept = covered >= study.get("service_share", 0) * demand.sum() - 1e-9
        if "max_distance" in study:
            is_kept &= (far <= 24 if "range in km" in rules else slow <= 30).all(axis=1)
        for place in chosen:
            is_kept &= (ways == place) @ demand <= study.get("capacity", np.inf)
        values = {
            "distance": far @ demand + (0 if surcharge is None else surcharge[ways] @ demand),
            "kmeans": far**2 @ demand,
            "worst": far.max(axis=1),
            "coverage": demand.sum() - covered,
        }
        least = min(least, values[study["objective"]][is_kept].min(initial=np.inf))
    return least


def limited(rules, demand):
    study = {"k": 2, "service_distance": 13 if "share in km" in rules else "17min"}
    study |= {"service_share": 0.7} if {"share", "share in km"} & {*rules} else {}
    study |= {"max_distance": "0.5h"} if "range" in rules else {"max_distance": 24} if "range in km" in rules else {}
    return study | ({"capacity": float(np.ceil(demand.sum() * 0.58))} if "capacity" in rules else {})


@pytest.mark.parametrize("rules", RULES, ids="+".join)
@pytest.mark.parametrize("objective", ["distance", "kmeans", "worst", "coverage"])
def test_cost_follows_distance_while_limits_follow_time(server, objective, rules):
    solved = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        sites, candidates, demand = scatter(rng, 7, "S"), scatter(rng, 6, "C"), rng.integers(1, 9, 7).astype(float)
        study = limited(rules, demand) | {"objective": objective}
        km, minutes = routes(candidates, sites)
        weighed = [row | {"demand": weight} for row, weight in zip(sites, demand, strict=True)]
        result = facloc.solve(weighed, candidates=candidates, roads=server, **study)
        option, least = result.option(2), brute_force(study, rules, demand, km, minutes)
        assert option.status == ("feasible" if least < np.inf else "infeasible")
        if option.feasible:
            assert option.objective_value == pytest.approx(least)
            served = result.assignments(2)
            place = served["facility"].str.slice(1).cast(int).to_numpy()
            assert served["distance"].to_numpy() == pytest.approx(km[place, range(7)])
            assert option.avg_minutes == pytest.approx(minutes[place, range(7)] @ demand / demand.sum())
            assert option.max_minutes == pytest.approx(served["minutes"].max())
            solved += 1
    assert solved


@pytest.mark.parametrize("rules", RULES[:4], ids="+".join)
def test_goods_come_in_by_road(server, rules):
    rng = np.random.default_rng(3)
    sites, candidates, sources = scatter(rng, 7, "S"), scatter(rng, 6, "C"), scatter(rng, 2, "P")
    study, demand = limited(rules, np.ones(7)) | {"objective": "distance"}, np.ones(7)
    money = {"transport_rate": 1, "inbound_rate": 0.5, "sources": sources}
    option = facloc.solve(sites, candidates=candidates, roads=server, **study, **money).option(2)
    inbound = 0.5 * routes(sources, candidates)[0].min(axis=0)
    assert option.total_cost == pytest.approx(brute_force(study, rules, demand, *routes(candidates, sites), inbound))


@pytest.mark.parametrize("more", [{}, {"capacity": "28%"}, {"objective": "coverage"}], ids=str)
def test_many_sites_keep_their_promises_in_minutes(server, more):
    rng = np.random.default_rng(0)
    sites, candidates = scatter(rng, 180, "S"), scatter(rng, 30, "C")
    limits = {"service_distance": "11min", "service_share": 0.5, "max_distance": "32min"}
    result = facloc.solve(sites, 4, candidates=candidates, roads=server, effort="quick", **limits, **more)
    place = result.assignments(4)["facility"].str.slice(1).cast(int).to_numpy()
    minutes = routes(candidates, sites)[1][place, range(180)]
    assert minutes.max() <= 32
    assert 0.5 <= (minutes <= 11).mean() == pytest.approx(result.option(4).service_share)


def test_a_plan_that_is_too_slow_keeps_its_true_figures(server):
    rng = np.random.default_rng(1)
    sites, plan = scatter(rng, 9, "S"), scatter(rng, 1, "P")
    km, minutes = routes(plan, sites)[:, 0]
    option = facloc.evaluate(sites, plan, roads=server, max_distance="10min").options[0]
    assert (option.avg_distance, option.max_minutes) == pytest.approx((km.mean(), minutes.max()))
    assert f"max_distance 10 min from any facility: S{minutes.argmax()} at {minutes.max():.4g} min" in option.reason


def test_a_shortlist_never_loses_to_the_sites_and_claims_nothing_of_other_places(server):
    sites, study = scatter(np.random.default_rng(2), 25, "S"), {"roads": server, "effort": "quick"}
    free, on_sites = (facloc.solve(sites, [2, 4], candidates=c, **study) for c in (None, "sites"))
    assert all(free.option(k).objective_value <= on_sites.option(k).objective_value for k in (2, 4))
    assert "places tried" in free.bounds_hold_for
    assert on_sites.bounds_hold_for is None
    fewest = facloc.solve(sites, "auto", max_distance="15min", **study)
    assert (fewest.options[0].status, fewest.recommendation_proven) == ("none_found", False)


def test_many_sites_need_far_fewer_routes_than_their_square(monkeypatch):
    monkeypatch.setitem(EFFORTS, "quick", replace(EFFORTS["quick"], road_routes=2000))
    monkeypatch.setattr("facloc.read.shortlist._LEAST_PLACES", 10)
    monkeypatch.setattr("facloc.study.road_search._ROUTES_PER_ROUND", 0)
    with serving() as (address, _):
        result = facloc.solve(scatter(np.random.default_rng(0), 200, "S"), 2, roads=address, effort="quick")
    assert result.option(2).feasible
    assert len(result.problem.places) < 60


def test_a_speed_turns_times_into_distances():
    cities, study = EXAMPLES / "us-cities.csv", {"k": 6, "objective": "distance", "units": "mi"}
    by_time = facloc.solve(cities, speed="50 mph", service_distance="4h30", max_distance="20h", **study).option(6)
    by_length = facloc.solve(cities, service_distance=225, max_distance="1609.344 km", **study).option(6)
    assert by_time.service_share == pytest.approx(by_length.service_share)
    assert by_time.avg_minutes == pytest.approx(by_length.avg_distance / 50 * 60)
    assert by_length.avg_minutes is None


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--service-distance 45min", "needs roads, or a speed"),
        ("--service-distance 45m", "metres, miles or minutes"),
        ("--max-distance 2days --speed 60", "write the hours"),
        ("--speed 60knots", "80km/h"),
        ("--max-snap 1", "without roads"),
        ("--roads localhost:5000", "http://localhost:5000"),
        ("--roads roads.csv", ".osm.pbf"),
        ("--roads http://127.0.0.1:9 --circuity 1.2", "--circuity"),
    ],
)
def test_refusals(run, flags, words):
    run("solve", EXAMPLES / "us-cities.csv", "-k", 2, *flags.split()).refused(words)


def test_without_the_bindings_the_error_says_what_to_install(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "facloc.roads.extract", raising=False)
    monkeypatch.setitem(sys.modules, "osrm", None)
    run("solve", EXAMPLES / "andorra.yaml").refused("pip install '.[roads]'", "osrm-bindings")


def solve_with(run, address, *more):
    return run("solve", EXAMPLES / "andorra-villages.csv", "-k", 2, "--candidates", "sites", "--roads", address, *more)


def test_the_output_names_the_server_and_never_its_secrets(run):
    with serving() as (address, requests):
        ran = solve_with(run, address.replace("//", "//me:hush@") + "/table/v1/car?key=hush", "--format", "json")
    assert f"sent to the OSRM server at {address}" in ran.json["notes"][0]
    assert "hush" not in ran.out + ran.err
    assert requests[0].path.startswith("/table/v1/car/") and requests[0].path.endswith("&key=hush")
    assert requests[0].headers["Authorization"] == "Basic bWU6aHVzaA=="


def test_a_busy_or_strict_server_gives_the_same_answer(run, server):
    failures = iter([(503, b""), (429, b"")])
    with serving(lambda path: next(failures, None) or table(path, most_cells=7)) as (address, _):
        assert solve_with(run, address).out == solve_with(run, server).out


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, b"<html>"), "is not OSRM's"),
        ((200, {"code": "Ok"}), "lacks distances"),
        ((400, {"code": "InvalidQuery", "message": "bad\x1b[0m"}), "InvalidQuery: bad\\x1b"),
        ((500, b""), "no answer in 4 tries (HTTP status 500)"),
    ],
)
def test_a_wrong_answer_is_a_short_error(run, answer, words):
    with serving(lambda _: answer) as (address, _):
        solve_with(run, address).refused(address, words)


def test_coordinates_do_not_follow_a_redirect(run):
    with serving() as (elsewhere, arrived), serving(lambda path: (302, b"", ("Location", elsewhere + path))) as (to, _):
        solve_with(run, to).refused("redirects")
    assert arrived == []


def test_a_dead_or_silent_server(run, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        solve_with(run, f"http://127.0.0.1:{unheard.getsockname()[1]}").refused("no answer", "refused")
    monkeypatch.setattr("facloc.roads.server.TIMEOUT_SECONDS", 0.02)
    with serving(lambda _: time.sleep(0.2) or (200, b"")) as (address, _):
        solve_with(run, address).refused("timed out")


@pytest.mark.parametrize("name", ["saved.csv", "saved.parquet"])
def test_saved_distances_give_the_same_answer(run, server, name):
    by_road = solve_with(run, server, "--save-distances", name, "--format", "json").json["options"][0]
    again = run("solve", EXAMPLES / "andorra-villages.csv", "-k", 2, "--distances", name, "--format", "json")
    assert json.loads(again.out)["options"][0]["objective_value"] == pytest.approx(by_road["objective_value"])
