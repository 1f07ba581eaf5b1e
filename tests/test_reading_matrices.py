"""One set of distances in every layout that tools and people write, and the layouts that must be refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facloc
from facloc.read.study import gather_settings, read_study

TOWNS, PLANTS = ["Ashby", "Brill", "Corve", "Denby", "Elsay"], ["Norgate", "Ostwick", "Pellam"]
KM = np.array([[14, 31, 22], [27, 9, 35], [18, 24, 6], [33, 12, 29], [8, 26, 17]])
INF = np.inf
IDS = {
    "names": (TOWNS, PLANTS),
    "numbers apart": (["501", "502", "503", "504", "505"], ["101", "102", "103"]),
    "both counted from 1": (list("12345"), list("123")),
    "counted and shuffled": (list("31524"), ["101", "102", "103"]),
    "leading zeros": (["01", "02", "03", "04", "05"], ["007", "008", "009"]),
}
LONG = {
    "plain": ("site,facility,distance", "{s},{f},{d}"),
    "no known word": ("a,b,c", "{s},{f},{d}"),
    "no known word, facility first": ("a,b,c", "{f},{s},{d}"),
    "site means the candidate": ("site,customer,km", "{f},{s},{d}"),
    "R with row numbers": ('"","from_id","to_id","travel_time"', '"{n}","{s}","{f}",{d}'),
    "pandas with row numbers": (",from_id,to_id,travel_time_p50", "{n0},{f},{s},{d}"),
    "QGIS": ("InputID,TargetID,Distance", "{f},{s},{d}"),
    "QNEAT3": ("fid,origin_id,destination_id,entry_cost,network_cost,exit_cost,total_cost", "{n},{s},{f},1,3,2,{d}"),
    "OSRM": ("source,destination,duration,distance", "{s},{f},{n},{d}"),
    "ArcGIS Pro": (
        "OBJECTID,OriginOID,DestinationOID,DestinationRank,Total_Time,OriginName,DestinationName,Shape_Length",
        "{n},{i},{j},{rank},{d},{s},{f},0.{n}",
    ),
    "ArcMap": (
        "ObjectID,Name,OriginID,DestinationID,DestinationRank,Total_Miles",
        "{n},{f} - {s},{j},{i},{rank},{d}",
    ),
    "with the sites' demand": ("distance,name,DestinationName,demand", "{d},{f},{s},{i}00"),
    "German": ("Kunde;Lager;Entfernung (km)", "{s};{f};{d},0"),
    "clock times": ("from,to,duration", "{s},{f},0:{d:02}:00"),
    "spelled times": ("from,to,Drive time", "{s},{f},{d} mins"),
}


def study(sites, matrix, **settings):
    table = {"id": sites, "demand": [1] * len(sites)} if isinstance(sites, list) else sites
    return read_study(gather_settings(table, None, {"distances": matrix, **settings}))


def read(sites, matrix, **settings):
    problem = study(sites, matrix, **settings).problem
    return dict(zip(problem.places.ids, problem.distances.between(problem.places).tolist(), strict=True))


def by_facility(facilities, distances=KM):
    return dict(zip(facilities, distances.T.tolist(), strict=True))


def long_text(layout, sites, facilities, distances=KM):
    header, row = LONG[layout]
    lines = [header]
    for (i, j), d in np.ndenumerate(distances):
        if d < INF:
            counters = {"n": len(lines), "n0": len(lines) - 1, "i": i + 1, "j": j + 1}
            lines.append(row.format(s=sites[i], f=facilities[j], d=int(d), rank=(distances[i] <= d).sum(), **counters))
    return "\n".join(lines)


def wide_text(corner, down, across, distances, start="{id}"):
    rows = [[start.format(id=name, n=n), *map(str, distances[n - 1])] for n, name in enumerate(down, 1)]
    return "\n".join(",".join(row) for row in [[corner, *across], *rows])


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", LONG)
def test_long_layouts(write, layout, ids):
    sites, facilities = IDS[ids]
    assert read(sites, write("m.csv", long_text(layout, sites, facilities))) == by_facility(facilities)


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("corner", "start"),
    [("ID", "{id}"), ("", "{id}"), ("From \\ To", "{id}"), (",id", "{n},{id}"), ("Unnamed: 0,name", "{n},{id}")],
)
def test_wide_layouts(write, corner, start, turned, ids):
    sites, facilities = IDS[ids]
    down, across, distances = (facilities, sites, KM.T) if turned else (sites, facilities, KM)
    assert read(sites, write("m.csv", wide_text(corner, down, across, distances, start))) == by_facility(facilities)


@given(st.integers(0, 10**6), st.sampled_from(list(LONG)), st.booleans())
def test_small_numbers_are_read_rightly_or_refused(tmp_path_factory, seed, layout, wide):
    """Ids and distances are all small whole numbers here, so any column can pass for another."""
    rng = np.random.default_rng(seed)
    sites, facilities = ([str(i + 1) for i in rng.permutation(rng.integers(2, 7))] for _ in range(2))
    distances = rng.integers(1, 8, (len(sites), len(facilities)))
    path = tmp_path_factory.mktemp("matrix") / "m.csv"
    path.write_text(
        wide_text("id", sites, facilities, distances) if wide else long_text(layout, sites, facilities, distances)
    )
    try:
        assert read(sites, path) == by_facility(facilities, distances)
    except facloc.InputError as error:
        assert not wide
        assert "--matrix-" in str(error)


@pytest.mark.parametrize("names", [["Warehouse (North)", "Warehouse (South)"], ["Miles City", "Billings"], ["X", "Y"]])
def test_two_facilities_with_telling_names_are_a_wide_matrix(write, names):
    assert read(TOWNS, write("m.csv", wide_text("id", TOWNS, names, KM[:, :2]))) == by_facility(names, KM[:, :2])


def test_several_measures_need_a_choice(write):
    path = write("m.csv", "OriginName,DestinationName,Total_Time,Total_Distance\nA,P,1,10\nB,P,2,20\n")
    with pytest.raises(facloc.InputError, match=r"'Total_Time' and 'Total_Distance'.*--matrix-distance"):
        read(["A", "B"], path)
    assert read(["A", "B"], path, matrix_distance="total_time") == {"P": [1, 2]}


SQUARE = {"A": [0, 3, 5], "B": [1, 0, 6], "C": [2, 4, 0]}
TURNED = {"A": [0, 1, 2], "B": [3, 0, 4], "C": [5, 6, 0]}


@pytest.mark.parametrize(
    "text",
    [
        "id,A,B,C\nA,0,1,2\nB,3,0,4\nC,5,6,0\n",
        ",A,B,C\nA,-,1,2\nB,3,-,4\nC,5,6,-\n",
        ",A,B,C\nA,,1,2\nB,3,,4\nC,5,6,\n",
        "to_id,from_id,time\nA,A,0\nB,A,1\nC,A,2\nA,B,3\nC,B,4\nA,C,5\nB,C,6\n",
    ],
)
@pytest.mark.parametrize("names", ["ABC", "123"])
def test_a_square_matrix_can_be_turned(write, text, names):
    rename = str.maketrans("ABC", names)
    path = write("m.csv", text.translate(rename))
    for rows, expected in ((None, SQUARE), ("sites", SQUARE), ("facilities", TURNED)):
        assert read(list(names), path, matrix_rows=rows) == {k.translate(rename): v for k, v in expected.items()}
    assert "--matrix-rows" in study(list(names), path).notes[0]


def test_a_mileage_chart_is_mirrored(write):
    chart = write("m.csv", ",A,B,C\nA,-\nB,3,-\nC,5,6,-\n")
    assert read(list("ABC"), chart) == {"A": [0, 3, 5], "B": [3, 0, 6], "C": [5, 6, 0]}


def test_a_gap_where_numbers_coincide_is_no_route(write):
    assert read(list("123"), write("m.csv", "id,1,7\n1,-,4\n2,5,6\n3,7,8\n")) == {"1": [INF, 5, 7], "7": [4, 6, 8]}


TABLEAU = "Plant,A,B,Supply,Fixed Cost\nP,1,2,60,7\nQ,3,4,,9\nDemand,30,45,,\n"


@pytest.mark.parametrize("text", [TABLEAU, ",P,Q,Demand\nA,1,3,30\nB,2,4,45\nSupply,60,,\nFixed Cost,7,9,\n"])
def test_margins_give_the_facilities_their_figures(write, text):
    path = write("m.csv", text)
    places = study(["A", "B"], path, capacity=80).problem.places
    assert read(["A", "B"], path) == {"P": [1, 2], "Q": [3, 4]}
    assert (places.capacity.tolist(), places.plant_cost.tolist()) == ([60, 80], [7, 9])
    with pytest.raises(facloc.InputError, match=r"'Demand' is not read.*--demand none"):
        read({"id": ["A", "B"]}, path)


def test_a_tableau_is_not_a_table_of_sites(write):
    path = write("m.csv", TABLEAU)
    with pytest.raises(facloc.InputError, match=r"row 'Demand'.*column 'Supply'"):
        read(path, path)


def test_durations_are_minutes(write):
    path = write("m.csv", "id,P,Q\nA,1:30:30,1 hour 5 mins\nB,0 days 00:10:00,PT1H30S\nC,0,2h\n")
    assert read(list("ABC"), path) == {"P": [90.5, 10, 0], "Q": [65, 60.5, 120]}
    assert study(list("ABC"), path).problem.units == "min"
    with pytest.raises(facloc.InputError, match="read as minutes"):
        read(list("ABC"), path, units="km")
    frame = pd.DataFrame({"P": pd.to_timedelta([90, None], "s")}, index=["A", "B"])
    assert read(["A", "B"], frame) == {"P": [1.5, INF]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,P\nA,1:30\nB,0:45\n", "row 2.*two ways"),
        ("id,P\nA,0:30:00\nB,45\n", "row 3.*same way"),
        ("id,P,Q\nA,1,#N/A\nB,2,#N/A\n", "row 2.*#N/A"),
        ("id,P,Q\nA,1,2\nB,3,4\nA,5,6\n", "row 4.*repeats a site"),
        ("A,P,1\nA,Q,2\nB,P,3\nB,Q,4\nA,R,5\nB,R,6\n", "no header"),
        ("id,P,Capacity\nA,1,2\nB,3,4\n", "'Capacity' has a figure for each site"),
        ("id,A,B\nA,0,1\nB,1,0\nC,2,3\n", "--matrix-rows"),
        ("Plant,A\nP,1\n", "no distances for site 'B'"),
        ("id,P\n7,1\n8,2\n", "column 'code'.*--id"),
        ('{"code": "Ok", "durations": [[0]]}', "OSRM"),
    ],
)
def test_doubtful_matrices_are_refused(write, text, words):
    with pytest.raises(facloc.InputError, match=words):
        read({"id": ["A", "B"], "code": ["7", "8"], "demand": [1, 1]}, write("m.csv", text))


COVERAGE = {"objective": "coverage", "service_distance": 20}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("layout", ["plain", "R with row numbers", "QGIS", "ArcGIS Pro"])
def test_coverage_takes_a_cut_off_matrix(write, layout, ids):
    sites, facilities = IDS[ids]
    near = np.where(KM < [15, 13, 0], KM, INF)
    path = write("m.csv", long_text(layout, sites, facilities, near))
    assert read(sites, path, candidates=facilities, **COVERAGE) == by_facility(facilities, near)
    with pytest.raises(facloc.InputError, match=f"no distances for site '{sites[2]}'"):
        read(sites, path)


@pytest.mark.parametrize(
    ("sites", "candidates", "words"),
    [
        (["A", "07"], None, "no distances for site '07'.*'7'"),
        (["Y", "Z"], None, "no distances for site 'Y' and 'Z'"),
        (["A", "7"], ["P", "q"], "'q' is 'Q'"),
        (["A", "7"], ["Y", "Z"], "no distances for 'Y' and 'Z'"),
    ],
)
def test_ids_that_do_not_match_are_not_taken_for_a_cut_off(write, sites, candidates, words):
    with pytest.raises(facloc.InputError, match=words):
        read(sites, write("m.csv", "site,facility,distance\nA,P,1\n7,Q,2\n"), candidates=candidates, **COVERAGE)


def test_a_site_covers_itself_although_the_matrix_omits_it(write):
    path = write("m.csv", "InputID,TargetID,Distance\nA,B,4\nB,A,4\n")
    expected = {"A": [0, 4, INF], "B": [4, 0, INF], "C": [INF, INF, 0]}
    assert read(list("ABC"), path, candidates="sites", **COVERAGE) == expected


def test_a_wide_matrix_may_have_its_ids_last_or_remarks_beside_it():
    distances = dict(zip(PLANTS, KM.T.tolist(), strict=True))
    assert read(TOWNS, distances | {"site": TOWNS}) == by_facility(PLANTS)
    assert read(TOWNS, {"site": TOWNS} | distances | {"Remarks": ["checked"] * 5}) == by_facility(PLANTS)


@pytest.mark.parametrize("ids", IDS)
def test_the_id_column_of_a_wide_matrix_may_stand_last(write, ids):
    sites, facilities = IDS[ids]
    rows = [[*facilities, "id"], *([*map(str, row), site] for row, site in zip(KM, sites, strict=True))]
    assert read(sites, write("m.csv", "\n".join(map(",".join, rows)))) == by_facility(facilities)
