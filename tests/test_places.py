"""Postcodes and towns in, towns out. True positions are those of the towns' centres, to a few kilometres."""

import numpy as np
import polars as pl
import pytest
import reference

import facloc
from facloc import InputError
from facloc.gazetteer.landmarks import whereabouts
from facloc.read.study import gather_settings, read_study

BOSTON, NASHVILLE, MUNICH, LONDON = (42.36, -71.06), (36.17, -86.78), (48.14, 11.58), (51.5, -0.14)
DALLAS, DENVER, RENO = (32.78, -96.8), (39.74, -104.98), (39.53, -119.81)
US_SITES = [
    {"id": name, "lat": lat, "lon": lon}
    for name, (lat, lon) in zip("ABCD", (BOSTON, DALLAS, DENVER, RENO), strict=True)
]


def study(sites, **settings):
    return read_study(gather_settings(sites, None, settings))


def kilometres_off(coordinates, expected):
    return np.diag(reference.distances(np.transpose(coordinates), expected, True)).max()


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        *(
            ({"ZIP": code, "Country": "US"}, BOSTON)
            for code in ("02108", 2108, 2108.0, "02108-1234", "21081234", " 02108 1234")
        ),
        ({"Postal Code": "US-02108"}, BOSTON),
        ({"zip": "MA 02108", "country": "US"}, BOSTON),
        ({"zip": "A-1010", "country": "CH"}, (48.21, 16.37)),
        ({"zip": "00901", "country": "United States of America"}, (18.47, -66.11)),
        *(({"PLZ": code}, MUNICH) for code in ("D-80331", "DE 80331", "DE80331")),
        ({"PLZ": "80331", "Ort": "München"}, MUNICH),
        *(({"postcode": code, "country": "UK"}, LONDON) for code in ("SW1A 1AA", "sw1a1aa", "SW1A")),
        ({"postcode": "M5V 3L9", "country": "Canada"}, (43.64, -79.39)),
        ({"postcode": "V0N 1B0", "city": "Whistler", "country": "CAN"}, (50.12, -122.95)),
        ({"postcode": "1012 AB", "country": "Nederland"}, (52.37, 4.9)),
        ({"code postal": "75008 CEDEX 08", "pays": "France"}, (48.87, 2.32)),
        ({"postcode": "00-010", "country": "Polska"}, (52.23, 21.01)),
        ({"postcode": "99999", "city": "Boston", "state": "MA"}, BOSTON),
        *(({"city": name, "country": "Deutschland"}, MUNICH) for name in ("München", "Munich", "MUENCHEN", "munchen")),
        *(({"Ship-to City": name, "State": "MO"}, (38.63, -90.2)) for name in ("St. Louis", "Saint Louis", "ST LOUIS")),
        *(({"city": "London", "province": name}, (42.98, -81.23)) for name in ("ON", "Ontario", "CA-ON")),
        ({"city": "New York", "state": "New York", "region": "East"}, (40.71, -74.01)),
        ({"city": "Springfield", "state": "Illinois"}, (39.8, -89.64)),
        ({"city": "Neustadt an der Weinstraße", "Bundesland": "Rheinland-Pfalz"}, (49.35, 8.14)),
        *(
            ({"city": name}, NASHVILLE)
            for name in ("Nashville, TN", "Nashville TN", "Nashville, Tennessee, USA", "Nashville")
        ),
        ({"zip": "67210", "city": "McConnell AFB", "state": "KS"}, (37.64, -97.26)),
        ({"city": "Cologne"}, (50.94, 6.96)),
        ({"city": "Miami", "state": "Okla.", "country": "US"}, (36.87, -94.88)),
        ({"city": "Frankfurt (Oder)", "country": "DE"}, (52.35, 14.55)),
        ({"city": "Lyon Cedex 03", "country": "FR"}, (45.75, 4.85)),
        ({"city": "Chicago", "zip": "606", "country": "US"}, (41.85, -87.65)),
        ({"city": "Chicago", "region": "East", "country": "US"}, (41.85, -87.65)),
        ({"Ship To City": "Dallas, TX", "Billing ZIP": "43215"}, DALLAS),
    ],
)
def test_an_address_is_placed_as_people_type_it(row, expected):
    assert kilometres_off(study([row]).problem.sites.coordinates, [expected]) < 12


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"city": "Springfield", "country": "US"}, ["several towns", "Springfield, MO", "Springfield, IL"]),
        ({"city": "Portland", "country": "US"}, ["Portland, OR", "Portland, ME"]),
        (
            {"city": "Portland", "state": "ME", "zip": "97201", "country": "US"},
            ["postcode is far from", "Portland, ME"],
        ),
        ({"city": "Chicago", "state": "NY", "zip": "98101", "country": "US"}, ["postcode is far from"]),
        ({"city": "Toronto", "state": "ON", "country": "US"}, ["not in its region or country", "Toronto, ON"]),
        ({"city": "Seattle", "state": "TX", "country": "US"}, ["not in its region", "Seattle, WA"]),
        ({"state": "TX", "zip": "10001", "country": "US"}, ["postcode is far from"]),
        ({"city": "Dallas, Texsa", "country": "US"}, ["region is not known"]),
        ({"zip": "606", "country": "US"}, ["three digits"]),
        ({"city": "None"}, ["no coordinates, postcode or town"]),
        ({"city": "Salem, IN"}, ["Salem, IN", "Salem, India"]),
        ({"city": "Qwertyville", "country": "US"}, ["not known", "Qwertyville"]),
        ({"zip": "10115"}, ["country is not clear", "DE", "--country"]),
        ({"city": "Birmingham"}, ["country is not clear", "Birmingham, AL", "United Kingdom"]),
        ({"zip": "10115", "country": "Atlantis"}, ["country is not known", "Atlantis"]),
    ],
)
def test_a_doubtful_address_is_refused_with_its_row_and_choices(row, words):
    with pytest.raises(InputError) as error:
        study([row])
    assert all(word in str(error.value) for word in ["row 1", *words]), error.value


def test_a_table_settles_its_country_but_not_a_stray_row():
    codes = ["02108", "75201", "80202", "89501", "98101", "60601", "10115"]
    assert study({"zip": codes}).reader.sites.home() == "US"
    with pytest.raises(InputError, match="row 5"):
        study({"city": ["Chicago", "Seattle", "San Diego", "Minneapolis", "Paris"]})


def test_only_blanks_are_looked_up_and_what_is_left_out_is_counted(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("id,lat,lon,zip,city,demand\nA,41,-100,02108,,1\nB,,,02108,,2\nC,,,,Denver,3\nD,,,,Springfield,4\n")
    read = study(path, country="US", skip_invalid=True)
    assert kilometres_off(read.problem.sites.coordinates, [(41, -100), BOSTON, DENVER]) < 5
    assert "with demand 4 (40.0% of the total)" in read.notes[0]
    assert "1 row by postcode and 1 row by town" in read.notes[1]


def test_columns_and_the_country_can_be_named():
    sites = {"a": ["80331"], "b": ["Germany"]}
    assert kilometres_off(study(sites, postcode="a", country="b").problem.sites.coordinates, [MUNICH]) < 5
    with pytest.raises(InputError, match="'Germny' is not a country"):
        study(sites, postcode="a", country="Germny")


def test_every_list_of_places_takes_addresses_and_names():
    problem = study(
        US_SITES,
        country="US",
        existing=[{"id": "East", "zip": "02108"}],
        must_open=["Nashville, TN"],
        candidates={"city": ["Reno", "Dallas"], "state": ["NV", "TX"]},
        sources=["Shanghai, China", "A,B"],
        transport_rate=1,
        inbound_rate=1,
    ).problem
    assert list(problem.places.ids) == ["East", "Nashville, TN", "Reno", "Dallas"]
    assert kilometres_off(problem.places.coordinates, [BOSTON, NASHVILLE, RENO, DALLAS]) < 5
    assert kilometres_off(problem.sources.coordinates, [(31.22, 121.46), BOSTON, DALLAS]) < 5
    with pytest.raises(InputError, match="Columbus, GA"):
        study(US_SITES, must_open="Columbus")


def test_a_typed_name_is_read_in_the_sites_country_and_shown():
    read = study(US_SITES, must_open=["Salem, IN", "Shanghai"])
    assert kilometres_off(read.problem.places.coordinates, [(38.61, -86.1), (31.22, 121.46)]) < 5
    assert "'Shanghai' is Shanghai, China" in read.notes[0]
    with pytest.raises(InputError, match="Rotterdam, Netherlands"):
        study(US_SITES, country="US", must_open="Rotterdam")


def test_orders_name_their_depot_without_its_state():
    orders = {"zip": ["02108", "89501"], "depot": ["Reno", "Dallas"]}
    read = study(orders, country="US", existing=["Dallas, TX", "Reno, NV"], served_by="depot")
    assert read.flows_today.tolist() == [1, 0]


def test_a_named_postcode_wins_over_other_coordinates_and_none_declines_one():
    sites = {"Customer ZIP": ["75201"], "DC Lat": [39.96], "DC Lon": [-83.0]}
    assert kilometres_off(study(sites, postcode="Customer ZIP", country="US").problem.sites.coordinates, [DALLAS]) < 5
    sites = {"city": ["Dallas, TX"], "zip": ["43215"]}
    assert kilometres_off(study(sites, postcode="none").problem.sites.coordinates, [DALLAS]) < 5


def test_a_sites_id_wins_over_a_town_of_that_name():
    sites = [{"city": "Dallas", "lat": 45.0, "lon": -100.0}]
    assert study(sites, existing={"city": ["Dallas"]}).problem.places.coordinates.T.tolist() == [[45.0, -100.0]]


def test_a_comma_in_the_id_of_a_matrix_facility_does_not_split_it():
    distances = {"id": ["A", "B"], "Acme, Inc": [1, 2], "Depot, North": [3, 1]}
    places = study(
        {"id": ["A", "B"]}, distances=distances, existing=["Acme, Inc"], candidates=["Depot, North"]
    ).problem.places
    assert list(places.ids) == ["Acme, Inc", "Depot, North"]


def test_a_matrix_needs_no_addresses():
    sites = {"id": ["A", "B"], "city": ["Springfield", "Nowhere at all"]}
    assert facloc.solve(sites, k=1, distances={"id": ["A", "B"], "P": [1, 2]}).option(1).objective_value == 3


@pytest.mark.parametrize(
    ("point", "town", "direction", "in_water"),
    [
        ((32.26, -97.48), "Fort Worth, TX", "S", False),
        ((40.65, -73.95), "New York City, NY", None, False),
        ((35.09, -90.05), "Memphis, TN", None, False),
        ((31.78, -106.36), "El Paso, TX", "E", False),
        ((45.76, 4.86), "Lyon, France", None, False),
        ((43.04, -87.3), "Milwaukee, WI", "E", True),
        ((-16.3, -179.6), "Labasa, Fiji", "E", True),
    ],
)
def test_a_point_is_named_by_a_known_town(point, town, direction, in_water):
    (found,) = whereabouts(np.array([point]).T)
    assert (found.town, found.direction, found.in_water) == (town, direction, in_water)


def test_a_facility_in_a_lake_says_so_and_towns_stand_on_land(run, write):
    shores = "id,lat,lon\nMilwaukee,43.04,-87.91\nMuskegon,43.23,-86.25\n"
    free = facloc.solve(pl.read_csv(shores.encode()), k=1, units="mi")
    (facility,) = free.option(1).facilities
    assert facility.in_water and facility.town_distance == pytest.approx(42, abs=2)
    assert "--candidates towns" in free.notes[-1]
    assert "in water, 42 mi E of Milwaukee, WI" in run("solve", write("s.csv", shores), "-k", 1, "--units", "mi").out
    (facility,) = facloc.solve(pl.read_csv(shores.encode()), k=1, candidates="towns").option(1).facilities
    assert not facility.in_water and facility.id == facility.town


def test_towns_are_large_enough_in_the_sites_country_and_no_districts():
    sites = {"lat": [42.33, 42.6, 41.66, 40.75], "lon": [-83.3, -83.3, -83.56, -73.99]}
    names, large = (
        set(study(sites, candidates="towns", town_size=size).problem.places.ids) for size in (None, 300_000)
    )
    assert {"Detroit, MI", "Ann Arbor, MI", "New York City, NY"} <= names
    assert not names & {"Windsor, ON", "Brooklyn, NY", "Denver, CO"}
    assert "Detroit, MI" in large and "Ann Arbor, MI" not in large
    with pytest.raises(InputError, match="latitude and longitude"):
        study({"x": [1000, 2000], "y": [0, 1]}, candidates="towns")


def test_the_plane_has_no_towns():
    assert "town" not in facloc.solve({"x": [1000, 2000], "y": [0, 1]}, k=1).option(1).facilities[0].to_dict()


GERMANY = np.array([MUNICH, (52.52, 13.4), (53.55, 10.0), (50.94, 6.96), (48.78, 9.18)])


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (GERMANY[:, ::-1], "swapped"),
        (np.array([BOSTON, NASHVILLE])[:, ::-1], "swapped"),
        (np.radians(GERMANY), "radians"),
    ],
)
def test_sites_at_sea_that_are_on_land_read_otherwise_are_refused(points, words):
    sites = {"lat": points[:, 0], "lon": points[:, 1]}
    with pytest.raises(InputError, match=words):
        study(sites)
    assert len(study(sites, lat="lat", lon="lon").problem.sites) == len(points)


def test_offshore_sites_stay_usable_and_a_swapped_depot_does_not():
    assert facloc.solve({"lat": [56.5, 57.1, 58.3], "lon": [3.2, 2.1, 1.9]}, k=1).option(1).feasible
    with pytest.raises(InputError, match="swapped"):
        study({"lat": GERMANY[:, 0], "lon": GERMANY[:, 1]}, existing=[{"lat": 8.68, "lon": 52.11}])


def test_addresses_are_called_coarse_only_beside_short_distances():
    def notes(*codes):
        return " ".join(facloc.solve({"zip": codes}, k=1, country="US").notes)

    assert "coarse" in notes("02108", "02139", "02145")
    assert "coarse" not in notes("02108", "75201", "80202")


def test_facilities_with_their_towns_read_back_as_a_plan(run, tmp_path):
    pl.DataFrame(US_SITES).write_csv(tmp_path / "s.csv")
    run("solve", tmp_path / "s.csv", "-k", 2, "--facilities", tmp_path / "f.csv")
    assert pl.read_csv(tmp_path / "f.csv").columns[-4:] == ["town", "town_distance", "town_direction", "in_water"]
    assert facloc.evaluate(tmp_path / "s.csv", plans=[tmp_path / "f.csv"]).notes == ()
