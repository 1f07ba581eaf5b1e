"""Pack the gazetteer from trimmed GeoNames tables (CC BY 4.0) and Natural Earth's land (public domain).

Usage: pip install . --group places; python tools/pack_places.py FOLDER
The folder holds places500, postcodes, postal_towns_us_au_gb, admin1 and countries as Parquet, and land_1arcmin.npz.
Regions and countries get their codes and other names from pycountry.
"""

import difflib
import gettext
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pycountry
from scipy.spatial import KDTree

from facloc.gazetteer import land, tables
from facloc.gazetteer.landmarks import town_radius
from facloc.gazetteer.spelling import folded, prefix_and_code, without_zeros
from facloc.gazetteer.tables import GLOBE

SOURCE = Path(sys.argv[1])
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl")
LOCAL_LANGUAGES = ("pl", "cs", "sv", "da", "nb_NO", "fi", "hu", "ro", "tr", "el", "ru", "ja", "ko", "zh_CN")
US_TERRITORIES = ("PR", "VI", "GU", "AS", "MP")  # They have ZIP codes, and are written as states.
SHARED_POSTCODES = {"FR": ("GP", "MQ", "GF", "RE", "YT", "MC"), "GB": ("IM", "JE", "GG"), "FI": ("AX",)}
COMMON_NAMES = {"GB": ("UK", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland"), "NL": ("Holland",)}
COMMON_NAMES |= {"KR": ("Korea",), "CZ": ("Czech Republic",), "TR": ("Turkey",), "AE": ("UAE",), "GR": ("EL",)}
LANDMARK_PEOPLE, REMOTE_PEOPLE, REMOTE_KM = 15_000, 2000, 100
SHORTENED_LENGTHS, COMPASS = (3, 4, 5), ("west", "south", "north")
SAME_PLACE_KM, LIKENESS = 25, 0.75
GENERIC_WORDS = r"(?i)\b(state|province|region|department|county|prefecture|governorate|municipality|oblast|of|the)\b"


def read(name):
    return pl.read_parquet(SOURCE / f"{name}.parquet")


def write(name, table):
    table.write_parquet(tables.FOLDER / f"{name}.parquet", compression_level=22, row_group_size=100_000)


def fold(names):
    forms = pl.Series("name", [name for name in names if name], pl.String).to_frame()
    return forms.select(folded(pl.col("name"))).to_series().drop_nulls().to_list()


def translations(domain, languages):
    found = (gettext.translation(domain, pycountry.LOCALES_DIR, [language], fallback=True) for language in languages)
    return [translation.gettext for translation in found]


def points(table):
    return GLOBE.embed(table["lat", "lon"].to_numpy().T / tables.STEPS_PER_DEGREE).T


def as_state(table, area=True):
    is_territory = pl.col("country").is_in(US_TERRITORIES)
    areas = {"area": pl.when(is_territory).then("country").otherwise("area")} if area else {}
    return table.with_columns(country=pl.when(is_territory).then(pl.lit("US")).otherwise("country"), **areas)


def pack_countries():
    spellings, in_others = {}, translations("iso3166-1", LANGUAGES + LOCAL_LANGUAGES)
    for code, long_code, name in read("countries").iter_rows():
        entry = pycountry.countries.get(alpha_2=code)
        names = [getattr(entry, key, None) for key in ("name", "official_name", "common_name")]
        others = [translate(name) for name in filter(None, names) for translate in in_others]
        own = "US" if code in US_TERRITORIES else code
        spellings = dict.fromkeys(fold([*names, *others, *COMMON_NAMES.get(code, ())]), own) | spellings
        spellings |= dict.fromkeys(fold([code, long_code, name]), own)
    write("countries", pl.DataFrame(sorted(spellings.items()), ["spelling", "country"], orient="row"))


def pack_regions():
    """Returns the code of each area. An ISO region that is part of a larger one stands for that one."""
    areas, spellings, codes = defaultdict(dict), set(), {}
    territories = read("countries").filter(pl.col("country").is_in(US_TERRITORIES))
    listed = read("admin1").filter(~pl.col("country").is_in(US_TERRITORIES)).rows()
    for country, area, name in listed + [("US", code, name) for code, _, name in territories.iter_rows()]:
        areas[country] |= dict.fromkeys(fold([name, *pl.Series([name]).str.replace_all(GENERIC_WORDS, "")]), area)
    spellings |= {(country, area, name) for country, own in areas.items() for name, area in own.items()}
    for country in tables.CODED_REGIONS:
        # Okla., Calif. and the like.
        starts = [(name[:length], area) for name, area in areas[country].items() for length in SHORTENED_LENGTHS]
        spellings |= {
            (country, area, start)
            for start, area in starts
            if {a for s, a in starts if s == start} == {area} and start not in COMPASS
        }
    spellings.add(("US", "FL", "fla"))
    in_others, area_of = translations("iso3166-2", LANGUAGES), {}
    for region in sorted(pycountry.subdivisions, key=lambda region: (region.parent_code is not None, region.code)):
        own, code = areas[region.country_code], region.code[3:]
        names = fold([*region.name.replace("]", "").split("["), *(translate(region.name) for translate in in_others)])
        alike = (
            []
            if region.parent_code
            else [m for name in names for m in difflib.get_close_matches(name, own, 1, LIKENESS)]
        )
        area = next((own[name] for name in names + alike if name in own), None) or area_of.get(region.parent_code)
        if area is not None:
            area_of[region.code] = area
            codes.setdefault((region.country_code, area), code)
            # Numbered regions are numbered otherwise in everyday use.
            spellings |= {
                (region.country_code, area, name) for name in names + fold([region.code, code * code.isalpha()])
            }
    write("regions", pl.DataFrame(sorted(spellings), ["country", "area", "area_spelling"], orient="row"))
    return codes


def pack_postcodes(towns):
    table = as_state(read("postcodes").rename({"lat_e3": "lat", "lon_e3": "lon"}), area=False)
    table = table.select("country", "lat", "lon", code=prefix_and_code(pl.col("postcode"))[1])
    shared = [
        table.filter(pl.col("country").is_in(parts)).with_columns(country=pl.lit(whole))
        for whole, parts in SHARED_POSTCODES.items()
    ]
    districts = table.filter(country="PT").with_columns(pl.col("code").str.head(4))
    table = pl.concat([table, *shared, districts]).with_columns(without_zeros(pl.col("code"))).drop_nulls()
    table = table.group_by("country", "code").agg(pl.col("lat", "lon").median().round().cast(pl.Int32))
    table = table.filter(pl.col("code") != "", (pl.col("lat") != 0) | (pl.col("lon") != 0)).sort("country", "code")
    write("postcodes", table.with_columns(area=towns["area"].gather(KDTree(points(towns)).query(points(table))[1])))


def districts_among(towns):
    """Those inside a larger town of their region, or beside one whose name is part of theirs."""
    people, names = towns["population"].to_numpy(), towns["name"].to_list()
    areas, tree = (
        towns.select(pl.concat_str("country", "area").rank("dense")).to_series().to_numpy(),
        KDTree(points(towns)),
    )
    is_district = np.zeros(len(towns), bool)
    cities = [city for city in np.argsort(-people, kind="stable") if people[city] >= LANDMARK_PEOPLE]
    inside = {
        city: np.array(tree.query_ball_point(tree.data[city], town_radius(people[city]) / GLOBE.scale))
        for city in cities
    }
    for city in cities:
        for other in inside[city]:
            is_longer = len(names[other]) > len(names[city]) and f" {names[city]} " in f" {names[other]} "
            is_district[other] |= is_longer and people[other] < 2 * people[city]
    for city in cities:
        near = inside[city]
        is_district[near] |= ~is_district[city] & (people[near] < people[city]) & (areas[near] == areas[city])
    return is_district


def with_postal_towns(towns, codes):
    """The post knows one town of a name in each state. Those that the table lacks are added."""
    area_of = {f"{country} {code}": area for (country, area), code in codes.items()}
    postal = read("postal_towns_us_au_gb").select(
        "country",
        name="place",
        area=pl.concat_str("country", "state_code", separator=" ").replace_strict(area_of, default=None),
        lat="lat_e3",
        lon="lon_e3",
        spelling=folded(pl.col("place")),
    )
    postal = postal.drop_nulls().with_row_index("entry")
    towns = towns.with_row_index("town")
    pairs = postal.join(
        towns.explode("spellings"), left_on=["country", "area", "spelling"], right_on=["country", "area", "spellings"]
    )
    axes = (pl.col(axis) / tables.STEPS_PER_DEGREE for axis in ("lat", "lon", "lat_right", "lon_right"))
    pairs = pairs.filter((tables.kilometres(*axes) <= SAME_PLACE_KM) | (pl.col("population") >= LANDMARK_PEOPLE))
    added = postal.join(pairs, on="entry", how="anti").with_columns(
        spellings=pl.concat_list("spelling"), population=0, is_district=True
    )
    towns = towns.with_columns(is_postal=pl.col("town").is_in(pairs["town"].implode())).drop("town")
    towns = pl.concat([towns, added.drop("entry", "spelling").with_columns(is_postal=True)], how="diagonal_relaxed")
    # Britain's post has many towns of one name in England.
    return towns.with_columns(pl.col("is_postal") & (pl.col("country") != "GB"))


def pack_towns(codes):
    name = pl.col("name")
    without_umlauts = name.str.replace_many(list("äöüÄÖÜ"), ["ae", "oe", "ue"] * 2)
    spellings = pl.concat_list(name, without_umlauts, pl.col("alt").fill_null("").str.split("|")).list.eval(
        folded(pl.element())
    )
    towns = read("places500").select(
        *("name", "country", "population"),
        area=pl.col("admin1").fill_null(""),
        spellings=spellings.list.drop_nulls().list.unique(maintain_order=True),
        **{axis: (pl.col(f"{axis}_e4") / 10).round().cast(pl.Int32) for axis in ("lat", "lon")},
    )
    towns = as_state(towns)
    towns = with_postal_towns(towns.with_columns(is_district=districts_among(towns)), codes)
    states = {f"{country} {area}": code for (country, area), code in codes.items() if country in tables.CODED_REGIONS}
    names = {code: name.removeprefix("The ") for code, _, name in read("countries").iter_rows()}
    within = pl.concat_str("country", "area", separator=" ").replace_strict(
        states, default=pl.col("country").replace(names)
    )
    towns = towns.with_columns(pl.col("spellings").list.join("|"), within=within).sort(
        "country", "area", "spellings", "lat", "lon"
    )
    write("towns", towns)
    real = towns.filter(~pl.col("is_district"), pl.col("population") >= REMOTE_PEOPLE)
    is_large = real["population"].to_numpy() >= LANDMARK_PEOPLE
    is_remote = KDTree(points(real)[is_large]).query(points(real))[0] * GLOBE.scale > REMOTE_KM
    write(
        "landmarks", real.filter(is_large | is_remote).select("name", "within", "country", "population", "lat", "lon")
    )
    return towns


def pack_land():
    bits = np.load(SOURCE / "land_1arcmin.npz")["bits"]
    bands = np.split(bits, len(bits) // land.ROWS_PER_BAND)
    np.savez_compressed(tables.FOLDER / "land.npz", **{str(number): band for number, band in enumerate(bands)})


pack_countries()
pack_postcodes(pack_towns(pack_regions()))
pack_land()
