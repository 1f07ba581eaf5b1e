"""The table of sites: ids, positions and demand."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from facloc.arrays import Floats, Mask
from facloc.errors import InputError, listing, quoted
from facloc.model.problem import Sites
from facloc.read.cells.headers import Expected
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import ADDRESS_PARTS, FIGURES, ROLES, is_identifier, name_words, plain_name
from facloc.read.formats.sources import read_table
from facloc.read.meanings.addresses import Addressed, is_declined, with_addresses
from facloc.read.meanings.at_sea import refuse_misreading
from facloc.read.meanings.coordinates import AXES, Located, locate, no_coordinates
from facloc.read.meanings.faults import Fault, blank_cells, negatives, not_numbers, usable_rows
from facloc.read.meanings.flat_or_degrees import likeness_to_degrees
from facloc.read.meanings.ids import find_id, ids_of, numbering_column
from facloc.read.meanings.site_columns import rate_faults, tariff_of
from facloc.read.meanings.totals import totals_rows
from facloc.records import record
from facloc.settings import Settings

if TYPE_CHECKING:
    from facloc.read.roads import Roads

_SEARCHED_COLUMNS = 200  # A table that is wider than this is a matrix.
_COST_WORDS = {"cost", "rate", "charge", "freight", "tariff", "handling"}


@record
class SiteTable:
    sites: Sites
    globe: bool
    columns: dict[str, str | None]
    notes: list[str]
    table: Table
    rates: Floats | None  # The sites' own transport rates, with NaN for the study's.
    named: dict[str, str]  # The table's columns for `served_by` and `by`.
    unused_figures: list[str]  # Where every site weighs 1 by default: the columns that might be the demand.
    addressed: Addressed | None

    @property
    def other_columns(self) -> pl.DataFrame:
        """Those that are not just the id, the demand or the coordinates over again."""
        repeated = {self.columns.get(role) for role in ("id", "demand", *AXES)}
        repeated -= {self.columns.get(part) for part in ADDRESS_PARTS}
        return self.table.frame.select(cells for cells in self.table.frame if shown(cells.name) not in repeated)

    def home(self) -> str | None:
        """The country that the sites are in, if there is one."""
        from facloc.gazetteer.surroundings import main_country

        countries = self.addressed.countries if self.addressed else ()
        if len(countries) == 1 or self.sites.coordinates is None:
            return countries[0] if countries else None
        return main_country(self.sites.coordinates)

    def require_demand(self, purpose: str) -> None:
        """Money and amounts depend on the scale of demand, so a default of 1 must not stand in for a column."""
        if self.unused_figures:
            raise self.table.error(
                f"{purpose} needs each site's demand, and no column is called that. Name it with --demand "
                f"({listing(self.unused_figures, most=12, last='or')}), or weigh every site 1 with --demand none."
            )


def numeric_columns(names: Sequence[str], named: Sequence[str | None], id_name: str | None) -> list[str]:
    """The columns that will be read as numbers if they are read at all."""
    wanted = {name for role in (*AXES, "demand", "transport_rate") for name in ROLES[role].names}
    wanted |= {plain_name(name) for name in named if name}
    numeric = [name for name in names if plain_name(name) in wanted or ROLES["demand"].is_hinted_by(name)]
    return [name for name in numeric if plain_name(name) != plain_name(id_name or "")]


def read_sites(settings: Settings, roads: Roads | None = None) -> SiteTable:
    if settings.sites is None:
        raise InputError("no sites given. Name a table of sites, or a scenario with -s that has a 'sites:' line.")
    named = {axis: getattr(settings, axis) for axis in AXES}
    equal = is_declined(settings.demand)
    numeric = [*named.values(), None if equal else settings.demand]
    expected = Expected(
        lambda names: numeric_columns(names, numeric, settings.id),
        [name for name in (*numeric, settings.id, settings.postcode, settings.city) if name],
        ids_as_names=is_also_matrix(settings),
    )
    table = read_table(settings.sites, settings.origin("sites"), settings, expected, settings.sheet)
    on_matrix = settings.distances is not None
    located = locate(table, named)
    by_address = any(name and not is_declined(name) for name in (settings.postcode, settings.city))
    if (
        by_address
        and located
        and not settings.lat
        and table.names.get(located.columns.get("lat", "")) not in ROLES["lat"].names
    ):
        located = None  # A column that the user named wins over one such as 'DC Lat'.
    given, addressed = located, None
    # On a matrix coordinates only draw the map, so an address is looked up only on request.
    if not on_matrix or any(getattr(settings, part) for part in ADDRESS_PARTS):
        located, addressed = with_addresses(table, located, settings)
    if located is None and not on_matrix:
        raise no_coordinates(table, "Name them with --x and --y, --lat and --lon, --postcode or --city")
    demand_column = None if equal else table.find("demand", settings.demand, hints=True)
    used = {**(located.columns if located else {}), "demand": demand_column}
    asked = {
        key: table.named(name, "--" + key.replace("_", "-"))
        for key in ("served_by", "by")
        if (name := getattr(settings, key))
    }
    rate_column, faults = table.find("transport_rate"), list[Fault]()
    if rate_column is not None and not table.is_blank(rate_column):
        used["transport_rate"] = rate_column
        faults = rate_faults(table, rate_column, settings.transport_rate is not None)
    has_rates = bool(faults)
    if roads is not None and located is not None:
        if not located.globe:
            raise settings.error("roads", "the sites need latitude and longitude; name them with --lat and --lon.")
        faults += roads.faults(located.values)
    id_column = find_id(table, settings.id, [*used.values(), *asked.values()], on_matrix)
    if given is None and not on_matrix and settings.id is None and id_column in used.values():
        id_column = numbering_column(table) or id_column
    used = {"id": id_column, **used, **asked}
    keep, sites, notes = _usable_sites(table, located, id_column, demand_column, faults, settings.skip_invalid)
    notes, table = notes + ([addressed.note(table, keep)] if addressed else []), table.kept(keep)
    if by_address and addressed is None:
        notes.append(f"Every row of {table.label} has coordinates, so none was placed by its address.")
    if given and given.globe and sites.coordinates is not None and not (on_matrix or roads or settings.lat):
        refuse_misreading(table, given, sites.coordinates)
    rates = table.numbers(rate_column) if rate_column and has_rates else None
    sites = replace(sites, tariff=tariff_of(sites.demand, rates, settings.min_charge > 0))
    weighed = settings.demand is not None or demand_column is not None
    unused = [] if weighed or is_also_matrix(settings) else _unused_figures(table, used.values())
    if unused:
        notes.append(
            f"No demand column in {table.label}, so every site weighs the same. "
            f"To weigh by a numeric column ({listing(unused, most=12)}), name it with --demand."
        )
    if settings.transport_rate is not None or rates is not None:
        notes += _unused_costs(table, used.values(), settings.candidates_are("sites"))
    if located and not (located.globe or on_matrix or settings.x or settings.y):
        notes += _doubts_about_degrees(table, sites, located)
    columns = {role: None if column is None else shown(column) for role, column in used.items()}
    return SiteTable(sites, bool(located and located.globe), columns, notes, table, rates, asked, unused, addressed)


def is_also_matrix(settings: Settings) -> bool:
    """Whether one table gives both the sites and their distances."""
    sites, distances = settings.sites, settings.distances
    return sites is distances or (isinstance(sites, Path) and isinstance(distances, Path) and sites == distances)


def _usable_sites(
    table: Table,
    located: Located | None,
    id_column: str | None,
    demand_column: str | None,
    others: list[Fault],
    skip: bool,
) -> tuple[Mask, Sites, list[str]]:
    demand = np.ones(len(table)) if demand_column is None else table.numbers(demand_column)
    faults = [totals_rows(table, id_column, demand if demand_column else None, list(located.values) if located else [])]
    faults += located.faults if located else []
    if demand_column is not None:
        faults += [not_numbers(demand, demand_column), negatives(demand, demand_column)]
    if located is None and id_column is not None:
        faults.append(blank_cells(table, id_column, "the id"))
    keep, notes = usable_rows(table, faults + others, id_column, skip, demand)
    if keep.all():
        sites = Sites(ids_of(table, id_column), demand, located.values if located else None)
    else:
        # A row that is left out still holds its position, so that the others keep their ids.
        is_row = ~table.filler_among(~keep)
        ids = ids_of(table.kept(is_row), id_column).filter(keep[is_row])
        sites = Sites(ids, demand[keep], np.ascontiguousarray(located.values[:, keep]) if located else None)
    if not sites.total_demand > 1e-100:
        raise table.error(
            f"{quoted(demand_column)} is zero in every row. Name another --demand column, or use --demand none."
        )
    return keep, sites, notes


def _unused_figures(table: Table, used: Collection[str | None]) -> list[str]:
    other_purposes = {name for role in (*AXES, *FIGURES) for name in ROLES[role].names}
    spare = [column for column in table.frame.columns[:_SEARCHED_COLUMNS] if column not in used]
    spare = [column for column in spare if table.names[column] not in other_purposes and not is_identifier(column)]
    return [quoted(shown(column)) for column in spare if table.has_amounts(column)]


def _unused_costs(table: Table, used: Collection[str | None], are_candidates: bool) -> list[str]:
    of_facilities = {name for role in FIGURES for name in ROLES[role].names} if are_candidates else set()
    spare = [
        c for c in table.frame.columns[:_SEARCHED_COLUMNS] if c not in used and table.names[c] not in of_facilities
    ]
    costs = [quoted(shown(c)) for c in spare if _COST_WORDS & set(name_words(c)) and table.has_amounts(c)]
    words = f"In {table.label}, {listing(costs)} had no part in the cost. A site can carry only its own transport_rate."
    return [words] * bool(costs)


def _doubts_about_degrees(table: Table, sites: Sites, located: Located) -> list[str]:
    """Stops on a table whose x and y look like degrees. An array is x and y by definition, and only gets a note."""
    assert sites.coordinates is not None
    x, y = (quoted(shown(located.columns[axis])) for axis in ("x", "y"))
    likeness = likeness_to_degrees(sites.coordinates, x, y)
    if likeness is None:
        return []
    question = (
        f"{x} and {y} look like longitude and latitude. If they are, say which is which: {likeness.flags}. "
        f"If they are a flat plane, say so with --x {x} --y {y}."
    )
    if likeness.is_strong and table.has_header:
        raise table.error(question)
    return [question]
