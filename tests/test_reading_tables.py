import gzip
import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
import yaml
from hypothesis import given
from hypothesis import strategies as st

import facloc
from facloc.read.meanings.sites import read_sites
from facloc.settings import Settings

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text())
ROWS = [
    ["02134", "45.5", "-3.25", "1200"],
    ["Château", "46.125", "4.5", "80.5"],
    ["02134", "-47.75", "5", "7"],
]
CLEAN = "id,lat,lon,demand\n" + "".join(",".join(row) + "\n" for row in ROWS)


def read(path, **settings):
    sites = read_sites(Settings(sites=path, **settings)).sites
    return sites.ids.to_list(), sites.coordinates.tolist(), sites.demand.tolist()


RIGHT = ["02134", "Château", "02134"], [[45.5, 46.125, -47.75], [-3.25, 4.5, 5]], [1200.0, 80.5, 7.0]


@pytest.mark.parametrize("name", EXPECTED)
def test_awkward_files(run, write, name):
    case = EXPECTED[name]
    scenario = ["-s", write("s.yaml", yaml.dump(case["scenario"]))] if "scenario" in case else []
    ran = run("solve", INPUTS / name, *case["args"], *scenario, "--format", "json")
    assert ran.status == case["exit"], ran.err
    for word in case.get("stderr_names", []):
        assert word.lower() in ran.err.lower()
    for figure in {"objective_value", "avg_distance"} & set(case):
        assert ran.json["options"][-1][figure] == pytest.approx(case[figure], rel=1e-6)


def cells(change):
    return "".join(",".join(map(change, line.split(","))) + "\n" for line in CLEAN.splitlines())


SHAPES = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped with points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "grouped with spaces": CLEAN.replace("1200", "1\xa0200"),
    "quoted decimal commas": cells(lambda cell: f'"{cell.replace(".", ",")}"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Sites, 2026 plan\nExported,2026-01-31\n\n" + CLEAN,
    "padded title": "Sites,,,\nRows,3,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "padded cells": cells(lambda cell: f"  {cell} "),
    "padded quotes": cells(lambda cell: f' "{cell}" '),
    "units row": CLEAN.replace("demand\n", "demand\n,deg,deg,(t)\n"),
    "repeated header": CLEAN + "id,lat,lon,demand\n",
    "reversed columns": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "other headers": CLEAN.replace("id,lat,lon,demand", "Store ID,INTPTLAT,Longitude (deg),Volume [t]"),
    "demand wins": CLEAN.replace("demand", "Demand (t),weight,demand_id"),
    "inch marks": CLEAN.replace("demand", "demand,note").replace("1200", '1200,12" pipe'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_reads_as_the_clean_file(write, shape):
    assert read(write("sites.csv", SHAPES[shape])) == RIGHT


def test_parquet_and_geojson(write, tmp_path):
    ids, (lat, lon), demand = RIGHT
    pl.DataFrame({"id": ids, "lat": lat, "lon": lon, "demand": demand}).write_parquet(tmp_path / "s.parquet")
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [x, y, 0]},
            "properties": {"name": i, "demand": d},
        }
        for i, y, x, d in zip(ids, lat, lon, demand, strict=True)
    ]
    geojson = write("s.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    assert read(tmp_path / "s.parquet") == read(geojson) == RIGHT


def test_workbooks(tmp_path):
    def save(*sheets):
        with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
            book.add_worksheet("Read me").write(0, 0, "Notes")
            for name in sheets:
                sheet = book.add_worksheet(name)
                sheet.write(1, 1, "Our sites")
                sheet.write_row(3, 1, ["id", "lat", "lon", "demand"])
                for number, row in enumerate(ROWS, 4):
                    sheet.write_row(number, 1, [row[0], *map(float, row[1:3]), row[3] if name == "2026" else "?"])
        return tmp_path / "s.xlsx"

    assert read(save("2026")) == read(save("2025", "2026"), sheet="2026") == RIGHT
    with pytest.raises(facloc.InputError, match="--sheet"):
        read(save("2025", "2026"))
    with pytest.raises(facloc.InputError, match=r"sheet '2025'.* row 5 "):
        read(save("2025"))


def test_a_named_encoding_wins(write):
    assert read(write("s.csv", CLEAN.encode("cp850")), encoding="cp850") == RIGHT


def test_a_late_thousands_point_is_not_read_as_a_decimal(write):
    text = "x;y;demand\n" + "1,5;2;3,5\n" * 300 + "1;2;1.250\n"
    assert read(write("s.csv", text))[2][-1] == 1250


@given(
    st.lists(st.integers(0, 10**11), min_size=1, max_size=6),
    st.sampled_from([(".", ""), (".", ","), (".", " "), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]),
    st.sampled_from([0, 1, 2, 3, 4]),
)
def test_numbers_are_read_rightly_or_refused(wholes, marks, decimals):
    numbers = [(whole + 1) / 10**decimals for whole in wholes]
    typed = [f"{n:,.{decimals}f}".translate({ord("."): marks[0], ord(","): marks[1]}) for n in numbers]
    columns = {"x": [f"0{marks[0]}5"] * len(typed), "y": ["0"] * len(typed), "demand": typed}
    assert read(columns)[2] == pytest.approx(numbers, rel=1e-15)


@given(
    st.tuples(st.integers(0, 89), st.integers(0, 59), st.integers(1, 599), st.booleans()),
    st.sampled_from(
        [
            "{d}°{m}'{s}\"{h}",
            "{h} {d}° {m}′ {s}″",
            "{sign}{d}:{m}:{s}",
            "{d} {m} {s} {h}",
            "{d}d {m}m {s}s {h}",
        ]
    ),
)
def test_degrees_minutes_and_seconds(angle, pattern):
    d, m, tenths, negative = angle
    lat, lon = (pattern.format(d=d, m=m, s=tenths / 10, h=both[negative], sign="-" * negative) for both in ("NS", "EW"))
    expected = (d + m / 60 + tenths / 36_000) * (-1 if negative else 1)
    assert read({"lat": [lat], "lon": [lon]})[1] == [[pytest.approx(expected)]] * 2


@given(
    st.floats(0.001, 89),
    st.floats(-179, 179),
    st.sampled_from(
        ["POINT ({lon} {lat})", "point z({lon} {lat} 3)", "{lat}, {lon}", "({lat}°,{lon}°)", "{lat} {lon}"]
    ),
)
def test_points_in_one_cell(lat, lon, pattern):
    lat, lon = f"{lat:.5f}", f"{lon:.5f}"
    assert read({"where": [pattern.format(lat=lat, lon=lon)]})[1] == [[float(lat)], [float(lon)]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["empty"]),
        ("id,x,y\n", ["no rows"]),
        ("id,x,y\nA,1,2\n\nB,one,2\n", ["row 4", "'one'", "--skip-invalid"]),
        ("id,x,y\nA,1,2\nB,inf,2\n", ["row 3"]),
        ("id,x,y,demand\nA,1,2,3\nB,1,3,-2\n", ["row 3", "negative"]),
        ("id,x,y,demand\nA,1,2,3\nB,1,3,(2)\n", ["row 3", "negative"]),
        ("id,x,y,demand\nA,1,2,0\n", ["zero", "--demand none"]),
        ("id,x,y,demand\nA,1,2,3 t\nB,1,3,4 kg\n", ["row 2"]),
        ("id,x,y,weight,volume\nA,1,2,3,4\n", ["'weight'", "'volume'", "--demand"]),
        ("id,x,x,y\nA,1,2,3\n", ["'x' and 'x'"]),
        ("id,east,north\nA,1,2\n", ["'east'", "--x"]),
        ("id;x;y;demand\nA;1;2;1,250\nB;2;2;7\n", ["row 2", "1250 or 1.250", "--decimal"]),
        ("id,x,y,demand\nA,1,2,1.250\nB,2,2,980\n", ["1250 or 1.250"]),
        ("id,x,y\nA,1,2\nB,1,5,2\n", ["row 3", "more cells"]),
        ('id,x,y,note\nA,1,2,"open\nB,1,5,x\n', ["row 2", "quotation"]),
        ("id,lat,lon\nA,5400000,612000\n", ["row 2", "projected"]),
        ("id,lat,lon\nA,10°E,20°N\n", ["row 2", "latitude"]),
        ("id,x,y,demand\nA,1,2,3\nB,2,2,4\nNorth total,1,2,7\nC,5,5,1\nD,6,5,1\n", ["row 4", "totals row"]),
        ("id,x,y,demand\nA,1,2,3\nB,2,2,4\n,3,4,7\n", ["row 4", "totals row"]),
        (b"PK\x03\x04 cut", ["workbook"]),
        (b"PAR1 cut", ["Parquet"]),
        (gzip.compress(CLEAN.encode())[:-12], ["gzip"]),
        ('{"features": [{"geometry": {"type": "Polygon"}}]}', ["feature 1", "not a point"]),
    ],
)
def test_mistakes_are_named(run, write, text, words):
    run("solve", write("sites.csv", text), "-k", 1).refused("sites.csv", *words)


def test_a_shop_called_total_is_a_site(write):
    text = "name,x,y,demand\nEsso,1,2,3\nTotal Wine,2,2,4\nShell,3,3,9\n"
    assert read(write("s.csv", text))[0] == ["Esso", "Total Wine", "Shell"]


def test_the_decimal_setting_decides_an_ambiguous_column(write):
    path = write("s.csv", "x;y;demand\n1;2;1,250\n")
    assert (read(path, decimal=",")[2], read(path, decimal=".")[2]) == ([1.25], [1250])


def test_skipping_reports_rows_and_demand(run):
    ran = run("solve", INPUTS / "blank-coordinates.csv", "-k", 2, "--skip-invalid", "--format", "json")
    assert (ran.json["sites"], ran.json["total_demand"]) == (6, 39)
    assert "2 invalid rows" in ran.err
    assert "demand 15 (27.8%" in ran.err
