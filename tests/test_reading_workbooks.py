"""Excel, Parquet and data frames, whose cells have kinds of their own."""

import datetime

import polars as pl
import pytest
import xlsxwriter

import facloc
from facloc.read.files import file_of
from facloc.read.study import gather_settings, read_study

SITES = [["id", "x", "y", "demand"], ["A", 0, 0, 10], ["B", 10, 0, 20], ["C", 0, 10, 30]]
COLUMNS = {name: [row[index] for row in SITES[1:]] for index, name in enumerate(SITES[0])}


def problem(sites, **settings):
    return read_study(gather_settings(sites, None, settings)).problem


@pytest.fixture
def workbook(tmp_path):
    """A cell is a value, (value, number format) or (formula, saved value)."""

    def save(name="book.xlsx", **sheets):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for r, c, cell in [(r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row)]:
                    if not isinstance(cell, tuple):
                        sheet.write(r, c, cell)
                    elif isinstance(cell[0], str):
                        sheet.write_formula(r, c, cell[0], None, cell[1])
                    else:
                        sheet.write(r, c, cell[0], book.add_format({"num_format": cell[1]}))
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("saved", "words"),
    [("#N/A", "#N/A"), ("#DIV/0!", "#DIV/0!"), ("#NAME?", "#NAME"), ("", "no saved value"), (0, "no saved value")],
)
def test_an_error_or_an_uncomputed_formula_is_never_a_blank(workbook, saved, words):
    cell = ("=Z1", saved)
    candidates = workbook("c.xlsx", S=[["id", "x", "y", "capacity"], ["P", 0, 0, 90], ["Q", 1, 1, cell]])
    matrix = workbook("m.xlsx", S=[["id", "P", "Q"], ["A", 1, 2], ["B", 1, cell], ["C", 1, 2]])
    for settings in ({"candidates": candidates}, {"distances": matrix}):
        with pytest.raises(facloc.InputError, match=f"row 3.*{words}"):
            problem(COLUMNS, **settings)
    unused = workbook(S=[[*row, cell if number else "ratio"] for number, row in enumerate(SITES)])
    assert problem(unused).sites.demand.tolist() == [10, 20, 30]


def test_a_row_of_errors_is_not_a_comment(workbook):
    with pytest.raises(facloc.InputError, match="row 5"):
        problem(workbook(S=[*SITES, [("=Z1", "#N/A")] * 4]))


def test_computed_formulas_are_values(workbook):
    path = workbook(S=[*SITES, ["D", ("=1-1", 0), 5, ("=2*20", 40)]])
    assert problem(path).sites.demand.tolist() == [10, 20, 30, 40]


def test_numbers_keep_their_values_beside_text(workbook):
    demand = [1.125, "2,5", 1 / 3]
    path = workbook(S=[SITES[0], *([*row[:3], cell] for row, cell in zip(SITES[1:], demand, strict=True))])
    for source in (path, COLUMNS | {"demand": demand}):
        assert problem(source).sites.demand.tolist() == [1.125, 2.5, pytest.approx(1 / 3, rel=1e-15)]


def test_codes_keep_their_shown_zeros(workbook):
    codes = [(2134, "00000"), (90210, "00000"), (21341234, "00000\\-0000"), 7]
    path = workbook(S=[["Orders"], [], ["zip", "x", "y"], *([code, 1, (2, "00")] for code in codes)])
    sites = problem(path).sites
    assert (sites.ids.to_list(), sites.coordinates[1].tolist()) == (["02134", "90210", "02134-1234", "7"], [2] * 4)


@pytest.mark.parametrize("style", ["[h]:mm", "h:mm:ss", "mm:ss"])
def test_durations_are_minutes(workbook, tmp_path, style):
    minutes = {"A": 10, "B": 0.5, "C": 80}
    excel = workbook(S=[["id", "P"], *([name, (time / 1440, style)] for name, time in minutes.items())])
    times = [datetime.timedelta(minutes=time) for time in minutes.values()]
    pl.DataFrame({"id": list(minutes), "P": times}).write_parquet(tmp_path / "m.parquet")
    for matrix in (excel, tmp_path / "m.parquet"):
        assert problem(COLUMNS, distances=matrix).distances.values[0].tolist() == [10, 0.5, 80]


def test_odd_columns_matter_only_when_they_are_used(tmp_path):
    odd = {
        "geometry": pl.Series([b"\xff"] * 3).ext.to(pl.Extension("geoarrow.wkb", pl.Binary)),
        "seen": pl.Series([datetime.datetime(2026, 1, 1)] * 3).dt.replace_time_zone("UTC"),
        "capacity": pl.Series([[1], [2], [3]]),
    }
    path = tmp_path / "s.parquet"
    pl.DataFrame(odd | COLUMNS).write_parquet(path)
    assert problem(path).sites.ids.to_list() == ["A", "B", "C"]
    with pytest.raises(facloc.InputError, match="'capacity' is not a number in row 1"):
        problem(path, candidates=path)


def test_every_input_can_name_its_sheet(run, write, workbook):
    matrix = [["id", "P", "Q", "R"], ["A", 1, 5, 9], ["B", 9, 2, 9], ["C", 9, 9, 3]]
    sheets = {"Shop #1": SITES, "Now": [["id"], ["P"]], "New": [["id"], ["Q"], ["R"]], "Km": matrix}
    workbook("a#b.xlsx", **sheets, Plan=[["id"], ["Q"]])
    keys = {"sites": '"a#b.xlsx#shop #1"', "existing": "a#b.xlsx#Now", "candidates": "a#b.xlsx#3"}
    scenario = write("s.yaml", "".join(f"{key}: {value}\n" for key, value in keys.items()))
    ran = run("evaluate", "-s", scenario, "--distances", "a#b.xlsx#Km", "--plan", "a#b.xlsx#Plan", "--format", "json")
    assert [option["objective_value"] for option in ran.json["options"]] == [320, 280]
    run("solve", "a#b.xlsx#Shops", "-k", 1).refused("no sheet 'Shops'", "'Shop #1'")
    run("solve", "absent.xlsx#Shops", "-k", 1).refused("absent.xlsx: no such file")


def test_a_file_with_that_very_name_wins(run, write):
    plain, marked = write("s.csv", "x,y\n0,0\n"), write("s.csv#2", "x,y\n0,0\n1,1\n")
    assert (file_of(marked), file_of(plain.with_name("s.csv#3"))) == (marked, plain)
    assert len(problem(marked).sites) == 2
    run("solve", "s.csv#3", "-k", 1).refused("not a workbook")


def test_an_input_with_a_sheet_is_not_overwritten(run, workbook):
    workbook("book.csv", Shops=SITES)
    run("solve", "book.csv#Shops", "-k", 1, "-o", "book.csv").refused("would be overwritten")
