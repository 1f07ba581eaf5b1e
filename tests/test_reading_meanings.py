"""What headers and rows are taken to mean, and when the run stops to ask."""

import gzip
import json
import tracemalloc

import numpy as np
import pytest

import facloc
from facloc.read.files import read_bytes
from facloc.read.study import gather_settings, read_study

SITES = {"id": ["A", "B", "C"], "x": [0, 10, 0], "y": [0, 0, 10], "demand": [10, 20, 30]}


def problem(sites, **settings):
    return read_study(gather_settings(sites, None, settings)).problem


@pytest.mark.parametrize(
    "header",
    [
        "CustomerID,Latitude,Longitude,Annual Demand (t)",
        "CUSTOMERID,Customer Lat,Customer Long,demand_2026",
        ",lat,lon,TotalDemand",
        "Kundennummer,Breitengrad,Längengrad,Menge",
        "Kunde,Breite,Länge,Bedarf (t)",
        "Client,Latitude,Longitude,Quantité",
        "Cliente,Latitud,Longitud,Demanda anual",
        "Nome,Latitude,Longitude,Quantidade",
        "Cliente,Latitudine,Longitudine,Quantità",
        "Klant,Breedtegraad,Lengtegraad,Vraag",
    ],
)
def test_headers(write, header):
    sites = problem(write("s.csv", f"{header}\n501,51.5,-2.25,420\n502,52.5,0.75,310\n")).sites
    assert sites.ids.to_list() == ["501", "502"]
    assert (sites.coordinates.tolist(), sites.demand.tolist()) == ([[51.5, 52.5], [-2.25, 0.75]], [420, 310])


@pytest.mark.parametrize("header", ["demand_id", "Demand Class", "Demand growth %"])
def test_a_column_about_demand_is_not_the_demand(header):
    assert problem({"x": [0, 1], "y": [0, 1], header: [5, 9]}).sites.total_demand == 2


def test_two_demands_need_a_choice():
    with pytest.raises(facloc.InputError, match="'Demand 2025' and 'Demand 2026'"):
        problem({"x": [0], "y": [0], "Demand 2025": [5], "Demand 2026": [6]})


@pytest.mark.parametrize("title", ["", "Sales by town\n\n", "Sales,by,town,and year\n"])
def test_years_are_column_names(write, title):
    path = write("s.csv", f"{title}Povoado,2021,2022,Soma\nA,18,5,23\nB,33,6,39\n")
    sites = problem(path, demand="2022", distances={"id": ["A", "B"], "P": [1, 2]}).sites
    assert sites.demand.tolist() == [5, 6]


@pytest.mark.parametrize("kind", ["Rua", "Store"])
def test_no_row_of_data_is_taken_for_the_header(write, kind):
    rows = "".join(f'{n},Vila {n},{kind},"(-12.4{n}, -45.02)"\n' for n in range(3))
    assert problem(write("s.csv", ",Povoado,Via,ponto\n" + rows)).sites.ids.to_list() == ["Vila 0", "Vila 1", "Vila 2"]
    with pytest.raises(facloc.InputError, match="no header"):
        problem(write("s.csv", rows))


def test_a_quoted_word_in_a_name(write):
    sites = problem(write("s.tsv", 'id\tx\ty\n"Big" Store\t0\t0\n"A ""B"""\t1\t1\n')).sites
    assert sites.ids.to_list() == ['"Big" Store', 'A "B"']


def test_a_stated_projection_is_flat(write):
    point = {"geometry": {"type": "Point", "coordinates": [100, 50]}}
    geojson = {"crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::27700"}}, "features": [point]}
    for source in ({"wkt": ["SRID=27700;POINT(100 50)"]}, write("s.geojson", json.dumps(geojson))):
        assert problem(source).sites.coordinates.tolist() == [[100], [50]]
    assert problem({"wkt": ["SRID=4326;POINT(100 50)"]}).sites.coordinates.tolist() == [[50], [100]]


def test_garbled_text_points_to_the_encoding(write):
    path = write("s.csv", "x,y,demand\n0,0,5 тонн\n1,1,шесть тонн\n".encode("cp1251"))
    with pytest.raises(facloc.InputError, match="--encoding"):
        problem(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_small_file_takes_little_memory(write, pack):
    path = write("s.csv", pack(b"x,y\n1,2\n"))
    tracemalloc.start()
    data, peak = read_bytes(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data, peak < 10e6) == (b"x,y\n1,2\n", True)


@pytest.mark.parametrize(
    "points",
    [
        {"x": [-73.99, -75.16], "y": [40.73, 39.95]},
        {"x": [52.52, 48.14], "y": [13.41, 11.58]},
        {"x": [31.24, 29.92, 32.64, 32.31, 31.18], "y": [30.04, 31.21, 25.69, 31.26, 27.18]},
        {"x": [-118.24, 3.38, 151.21, -0.13], "y": [34.05, 6.52, -33.87, 51.51]},
    ],
)
def test_degrees_under_x_and_y_stop_the_run(points):
    with pytest.raises(facloc.InputError, match=r"--lon 'x' --lat 'y'.*--x 'x' --y 'y'"):
        problem(points)
    assert (problem(points, lon="x", lat="y").units, problem(points, x="x", y="y").units) == ("km", None)


def test_made_up_squares_are_flat():
    squares = np.random.default_rng(0).uniform(0, 10, (50, 2, 8))
    assert [problem({"x": x, "y": y}).units for x, y in squares] == [None] * 50


@pytest.mark.parametrize(
    "settings", [{"transport_rate": 1}, {"capacity": 50}, {"candidates": {"x": [0], "y": [0], "capacity": [50]}}]
)
def test_amounts_are_not_computed_on_default_weights(settings):
    sites = {"x": [0, 1], "y": [0, 1], "zip": [10001, 10002], "Pallets": [30, 12]}
    with pytest.raises(facloc.InputError, match=r"--demand \('Pallets'\).*--demand none"):
        problem(sites, **settings)
    assert [problem(sites, demand=name, **settings).sites.total_demand for name in ("Pallets", "none")] == [42, 2]
    assert problem(sites, capacity="60%").sites.total_demand == 2
    assert problem({name: sites[name] for name in ("x", "y", "zip")}, **settings).sites.total_demand == 2


def test_a_bare_number_does_not_make_a_plant_a_customer():
    shops = {"ID": [1, 2], "Name": ["Shop 1", "Shop 2"], "City": ["Ely", "Rye"], "x": [3, 4], "y": [5, 6]}
    for plants in ({"ID": [2], "Name": ["Works"], "City": ["Rye"]}, {"ID": [2], "Plant": ["Works"]}):
        with pytest.raises(facloc.InputError, match=r"'Works'.*'Shop 2'"):
            problem(shops, existing=plants)
    for plants in ({"ID": [2], "Name": ["shop 2"]}, {"ID": [2], "Status": ["open"]}, [2]):
        assert problem(shops, existing=plants).places.coordinates.tolist() == [[4], [6]]


def test_skipped_rows_leave_the_others_their_ids(write):
    path = write("s.csv", "x,y,demand\n0,0,n/a\n\n1,0,1\n9,,5\n9,9,50\n")
    assert problem(path, skip_invalid=True).sites.ids.to_list() == ["2", "4"]


TOWNS = "id,x,y,demand,rating\nA,0,0,5,Good\nB,2,0,7,Poor\nC,7,6,4,Good\n"


@pytest.mark.parametrize(
    "row", ["Total,1,1,16,", "Total,1,1,15,", "Average,3,2,5.33,", "Summe,1,1,16,", ",1,1,16,Total", "Total,,,16,"]
)
def test_totals_rows(write, row):
    with pytest.raises(facloc.InputError, match="totals row is not a site in row 5"):
        problem(write("s.csv", TOWNS + row))


@pytest.mark.parametrize("row", ["D,9,9,40,Average", "D,9,9,16,Average", "Total,9,9,3,Good", "Media,9,9,40,Good"])
def test_a_word_alone_makes_no_totals_row(write, row):
    assert len(problem(write("s.csv", TOWNS + row)).sites) == 4


def candidates(header, cells=(5, 9), **settings):
    return problem(SITES, candidates={"x": [0, 1], "y": [0, 1], header: list(cells)}, **settings).places


@pytest.mark.parametrize(
    ("header", "figure"),
    [
        ("Fixed Cost", "plant_cost"),
        ("Opening cost ($)", "plant_cost"),
        ("Fixed cost (per year)", "overhead"),
        ("Annual Fixed Cost", "overhead"),
        ("Supply", "capacity"),
        ("Kapazität (t)", "capacity"),
        ("Storage capacity", "capacity"),
    ],
)
def test_the_figures_of_facilities(header, figure):
    assert getattr(candidates(header, transport_rate=1), figure).tolist() == [5, 9]


@pytest.mark.parametrize(
    ("header", "cells", "settings", "words"),
    [
        ("Fixed Cost", [5, 9], {"years": 10}, "once or every year"),
        ("Fixed Cost (per month)", [5, 9], {}, "once or every year"),
        ("Rent", [5, 9], {"transport_rate": 1}, "'Rent' would have no part"),
        ("capacity", ["5", " - "], {}, "row 2.*leave the cell blank"),
    ],
)
def test_doubtful_figures_stop_the_run(header, cells, settings, words):
    with pytest.raises(facloc.InputError, match=words):
        candidates(header, cells, **settings)


@pytest.mark.parametrize("key", ["existing", "candidates", "plans"])
@pytest.mark.parametrize("twice", [{"id": ["A", "A"]}, [{"id": "P", "x": 1, "y": 1}] * 2, [[1, 1], [1, 1]]])
def test_no_list_holds_a_place_twice(key, twice):
    with pytest.raises(facloc.InputError, match="a second time in row 2"):
        facloc.evaluate(SITES, **{"plans": {"id": ["B"]}} | {key: twice})


def test_a_plan_cannot_reach_one_candidate_by_two_names():
    plan = [{"id": name, "x": 0, "y": 0} for name in "PQ"]
    with pytest.raises(facloc.InputError, match="candidate A twice"):
        facloc.evaluate(SITES, plan, candidates="sites")


def test_places_may_share_a_name_or_a_position():
    places = {"id": ["Ely", "Ely", "Ely, large"], "x": [0, 1, 1], "y": [0, 1, 1]}
    assert len(problem(SITES, candidates=places).places) == 3


def test_order_lines_are_one_candidate():
    lines = {"id": ["A", "A", "B"], "x": [0, 0, 1], "y": [0, 0, 1]}
    assert problem(lines, candidates="sites").places.ids.tolist() == ["A", "B"]


def test_a_list_without_a_header_does_not_lose_its_first_place(write):
    with pytest.raises(facloc.InputError, match="no header"):
        problem(SITES, existing=write("e.csv", "A\nB\n"))
