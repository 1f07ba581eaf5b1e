import pytest
from conftest import EXAMPLES, ROOT, WAREHOUSES

from facloc.read.study import gather_settings
from facloc.settings import ClusterSettings, Settings


@pytest.mark.parametrize(
    "arguments",
    [
        "FILE -k 3 4",
        "-k 3 4 FILE",
        "-k 3,4 FILE",
        "FILE -k 4 -k 3",
        "-k3 4 FILE",
        "-k 3-4 --seed 5 FILE",
        "FILE -k 3, 4",
    ],
)
def test_every_way_to_type_k(run, arguments):
    words = [WAREHOUSES if word == "FILE" else word for word in arguments.split()]
    assert [o["k"] for o in run("solve", *words, "--format", "json").json["options"]] == [3, 4]


def test_the_schema_and_not_yaml_decides_what_a_value_is(write):
    text = "name: no\nK: 2-4\nPlant cost: 1e6\noverhead: 1_000\nbudget: 2,500,000\ndiscount_rate: 8 %\nsplit: Yes\n"
    settings = gather_settings(None, write("s.yaml", text + "existing: [{id: 02134, x: 1, y: 2}]"), {})
    assert (settings.name, settings.k, settings.split, settings.existing[0]["id"]) == (
        "no",
        (2, 3, 4),
        True,
        "02134",
    )
    assert (settings.plant_cost, settings.overhead, settings.budget, settings.discount_rate) == (
        1e6,
        1000,
        2.5e6,
        0.08,
    )


def test_flags_win_and_paths_are_relative_to_the_scenario(run, write):
    write("study/sites.csv", WAREHOUSES.read_text())
    scenario = write("study/s.yaml", "sites: sites.csv\nk: 2\nplant_cost: 5\ncapacity: 1\n")
    result = run("solve", "-s", scenario, "-k", 3, "--capacity", "none", "--format", "json").json
    assert [(o["k"], o["plant_cost"]) for o in result["options"]] == [(3, 15)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plant_cots: 1", ["unknown key", "'plant_cost'"]),
        ("sites: other.csv", ["already set on line 1"]),
        ("k: 2:10", ["2-10"]),
        ("k: [1,000]", ["'000'"]),
        ("k: 0", ["from 1"]),
        ("k: 18", ["17 distinct"]),
        ("k: 1-999999999", ["5,000"]),
        ("k: 1-600", ["more than 500"]),
        ("k: [3, 4", ["not valid YAML"]),
        ("\tk: 3", ["tabs"]),
        ("plant_cost: 1,000", ["1000 or 1.000"]),
        ("plant_cost: .nan", ["not a number"]),
        ("plant_cost: inf", ["usable"]),
        ("plant_cost: -1", ["at least 0"]),
        ("plant_cost: [1, 2]", ["single value"]),
        ("capacity:", ["no value"]),
        ("discount_rate: 8", ["write 8%"]),
        ("objective: distnace", ["'distance'"]),
        ("encoding: rot13", ["not an encoding"]),
        ("name: " + "[" * 100_000, ["nest"]),
        ("existing: [{id: A, x: 1, y: far}]\nk: 2", ["'far'"]),
        ("existing: [{id: A, x: 1, y: 2, capcity: 3}]\nk: 2", ["'capcity'"]),
        ("existing: absent.csv\nk: 2", ["no such file"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_scenario_errors_name_their_line(run, write, line, words):
    run("solve", "-s", write("s.yaml", f"sites: {WAREHOUSES}\n{line}\n")).refused("s.yaml, line 2", *words)


def test_an_oversized_scenario_is_refused(run, write):
    run("solve", "-s", write("s.yaml", "# padding\n" * 200_000)).refused("limit of 1 MB")


def test_every_key_is_documented_and_shown_in_the_example():
    manual = (ROOT / "docs/settings.md").read_text()
    example = (EXAMPLES / "scenario.yaml").read_text()
    assert [key for key in Settings.specs() if f"`{key}`" not in manual or f"{key}:" not in example] == []
    assert [key for key in ClusterSettings.specs() if f"`{key}`" not in manual] == []
