"""Rows that give a postcode or a town in place of coordinates."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from facloc.arrays import Floats, Ints, Mask
from facloc.errors import InputError, counted, inert, listing, quoted
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import ADDRESS_PARTS, plain_name
from facloc.read.meanings.coordinates import Located
from facloc.read.meanings.faults import Fault
from facloc.records import record
from facloc.settings import Settings

if TYPE_CHECKING:
    from facloc.gazetteer.geocoding import Geocoded

_CHOICES_NAMED = 6
_PLACEHOLDER = r"^(?i:none|null|nan|#?n/a|unknown|tbd|various|other|online)$"  # Some are towns too.


@record
class Addressed:
    """How the rows were placed: each has a `Verdict`, or 0 if it had coordinates."""

    verdicts: Ints
    countries: tuple[str, ...]  # Empty unless every row was looked up.

    def note(self, table: Table, kept: Mask) -> str:
        from facloc.gazetteer.geocoding import Verdict

        counts = np.bincount(self.verdicts[kept], minlength=len(Verdict) + 1).tolist()
        largest = counts[Verdict.BY_LARGEST_TOWN]
        ways = {"postcode": counts[Verdict.BY_POSTCODE], "town": counts[Verdict.BY_TOWN] + largest}
        placed = listing([f"{counted(count, 'row')} by {way}" for way, count in ways.items() if count] or ["no row"])
        taken = f" For {counted(largest, 'row')}, by far the largest town of its name was taken." * bool(largest)
        spread = f", in {listing(self.countries, most=_CHOICES_NAMED * 2)}" * (len(self.countries) > 1)
        return f"In {table.label}, placed {placed}{spread}.{taken}"


def with_addresses(
    table: Table, located: Located | None, settings: Settings, home: Callable[[], str | None] | None = None
) -> tuple[Located | None, Addressed | None]:
    """The coordinates, with the blank ones looked up. Those that name no country prefer the sites' `home`."""
    are_sites = home is None
    blank = np.ones(len(table), bool)
    if located is not None:
        if not located.globe or not np.isnan(located.values[0]).any():
            return located, None
        blank = table.blanks(located.columns["lat"]) & table.blanks(located.columns["lon"])
    columns = address_columns(table, settings, are_sites) if blank.any() else {}
    if not {"postcode", "city"} & set(columns):
        return located, None
    cells = {part: table.text(column).filter(blank).replace(shown(column), None) for part, column in columns.items()}
    settings = replace(settings, country=None) if _names_a_column(table, settings.country) else settings
    found, addresses = _look_up(cells, settings, home and home(), are_sites)
    values = np.full((2, len(table)), np.nan) if located is None else located.values.copy()
    values[:, blank] = found.places["lat", "lon"].to_numpy().T[:, addresses]
    verdicts, address_of = np.zeros(len(table), np.int8), np.zeros(len(table), np.intp)
    verdicts[blank], address_of[blank] = found.places["verdict"].to_numpy()[addresses], addresses
    faults = [] if located is None else [replace(fault, rows=fault.rows & ~blank) for fault in located.faults]
    faults += _faults(found, verdicts, address_of, columns)
    countries = tuple(found.places.drop_nulls("lat")["country"].unique().sort()) if blank.all() else ()
    return Located(values, True, (located.columns if located else {}) | columns, faults), Addressed(verdicts, countries)


def address_columns(table: Table, settings: Settings, are_sites: bool = False) -> dict[str, str]:
    """The sites must have the columns that the user named. Other tables may go by their own headers."""
    columns = {}
    for part in ADDRESS_PARTS:
        name = getattr(settings, part)
        if is_declined(name):
            if are_sites:
                continue
            name = None
        is_named = _names_a_column(table, name) or (are_sites and part != "country")
        column = table.find(part, name if is_named else None, hints=True)
        if column is not None and not table.is_blank(column):
            columns[part] = column
    return columns


def is_declined(name: str | None) -> bool:
    return (name or "").lower() == "none"


def _names_a_column(table: Table, name: str | None) -> bool:
    return name is not None and plain_name(name) in table.names.values()


def _look_up(
    cells: dict[str, pl.Series], settings: Settings, home: str | None, are_sites: bool = False
) -> tuple["Geocoded", Ints]:
    """The distinct addresses, and which of them each row has."""
    from facloc.gazetteer.geocoding import geocode
    from facloc.gazetteer.matching import country_code

    rows, country = pl.DataFrame(cells), settings.country
    if country is not None and country_code(country) is None:
        if are_sites:
            fix = "write a country's name or code, such as Germany or US, or the name of a column"
            raise settings.error("country", f"{quoted(country)} is not a country; {fix}.")
        country = None  # It names a column of the sites.
    distinct = rows.unique(maintain_order=True).with_row_index("address")
    numbers = rows.join(distinct, on=list(cells), how="left", nulls_equal=True, maintain_order="left")["address"]
    missing = {part: pl.lit(None, pl.String) for part in ADDRESS_PARTS if part not in cells}
    addresses = distinct.drop("address").with_columns(**missing)
    addresses = addresses.select(pl.when(~pl.all().str.contains(_PLACEHOLDER)).then(pl.all()))
    addresses = addresses.with_columns(pl.col("country").replace("", None).fill_null(pl.lit(country, pl.String)))
    return geocode(addresses, home), numbers.to_numpy()


def places_named(names: list[str], settings: Settings, home: str | None, label: str) -> tuple[Floats, list[str]]:
    """The coordinates of places typed as 'Nashville, TN', with NaN for a name that no town has, and a note."""
    from facloc.gazetteer.geocoding import Verdict
    from facloc.gazetteer.matching import country_code

    # A port or a supplier may well be abroad, so the study's country only breaks ties.
    home = country_code(settings.country or "") or home
    found, addresses = _look_up({"city": pl.Series(names, dtype=pl.String)}, replace(settings, country=None), home)
    taken = []
    for name, address in zip(names, addresses.tolist(), strict=True):
        if found.places["verdict"][address] >= Verdict.BLANK and (choices := found.choices(address)):
            raise InputError(
                f"{label}: {quoted(name)} is not a site or a candidate, and as a town it could be {_either(choices)}. "
                "Write it with its region or country, or give its coordinates."
            )
        if (town := found.places["label"][address]) not in (name, None):
            taken.append(f"{quoted(name)} is {town}")
    notes = [f"In {label}, {listing(taken)}."] if taken else []
    return found.places["lat", "lon"].to_numpy().T[:, addresses], notes


def is_town_with_region(name: str) -> bool:
    """'Reno, NV' is, and 'Reno, Boise' is not."""
    from facloc.gazetteer.matching import is_region_or_country

    return is_region_or_country(name.split(",")[1:])


def _either(choices: list[str]) -> str:
    return listing([quoted(choice) for choice in choices], most=_CHOICES_NAMED, last="or")


def _faults(found: "Geocoded", verdicts: Ints, address_of: Ints, columns: dict[str, str]) -> list[Fault]:
    from facloc.gazetteer.geocoding import Verdict

    address = tuple(column for part, column in columns.items() if part != "country")
    words = {
        Verdict.BLANK: ("there are no coordinates, postcode or town", "Fill one in"),
        Verdict.UNKNOWN_COUNTRY: ("the country is not known", "Write its name or its two-letter code"),
        Verdict.UNSETTLED_COUNTRY: ("the country is not clear", "{}Name it with --country, or add a country column"),
        Verdict.UNKNOWN_REGION: ("the region is not known", "Write its name or code, or give --region none"),
        Verdict.CONTRADICTION: ("the postcode is far from the town or region", "{}Correct one of them, or blank it"),
        Verdict.OTHER_REGION: ("the town is not in its region or country", "{}Correct the row, or --country"),
        Verdict.ZONE: ("the ZIP code has three digits and may be a zone", "Give all five, or the town"),
        Verdict.AMBIGUOUS: ("several towns have the name", "{}Give a known region or postcode"),
        Verdict.UNKNOWN: ("the place is not known", "{}Correct the spelling, or give a known postcode or coordinates"),
    }
    faults = []
    for verdict, (what, fix) in words.items():
        if (rows := verdicts == verdict).any():
            choices = found.choices(int(address_of[rows.argmax()]))
            whose = "The first" if rows.sum() > 1 else "It"
            named = f"{whose} could be {inert(_either(choices))}. " * bool(choices)
            quote = tuple(columns.values()) if verdict is Verdict.UNKNOWN_COUNTRY else address
            faults.append(
                Fault(
                    rows,
                    f"by {listing([quoted(shown(column)) for column in quote])}, {what}",
                    fix.replace("{}", named),
                    quote,
                )
            )
    return faults
