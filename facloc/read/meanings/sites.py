"""The table of sites: ids, positions and demand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from facloc.errors import InputError, listing, quoted
from facloc.model.problem import Sites
from facloc.read.cells.headers import ROLES, plain_name
from facloc.read.cells.table import Table, shown
from facloc.read.formats.sources import read_table
from facloc.read.meanings.coordinates import Located, locate
from facloc.read.meanings.faults import negatives, not_numbers, totals_rows, usable_rows
from facloc.settings import Settings

AXES = ("x", "y", "lat", "lon")


@dataclass(frozen=True)
class SiteTable:
    sites: Sites
    globe: bool
    columns: dict[str, str | None]
    notes: list[str]
    table: Table


def numeric_columns(names: Sequence[str], named: Sequence[str | None], id_name: str | None) -> list[str]:
    """The columns that will be read as numbers if they are read at all."""
    wanted = {name for role in (*AXES, "demand") for name in ROLES[role]} | {plain_name(name) for name in named if name}
    return [name for name in names if plain_name(name) in wanted - {plain_name(id_name or "")}]


def read_sites(settings: Settings) -> SiteTable:
    if settings.sites is None:
        raise InputError("no sites given. Name a table of sites, or a scenario with -s that has a 'sites:' line.")
    named = {axis: getattr(settings, axis) for axis in AXES}
    equal = (settings.demand or "").lower() == "none"
    given = [*named.values(), None if equal else settings.demand]
    table = read_table(
        settings.sites,
        settings.origin("sites"),
        settings,
        lambda names: numeric_columns(names, given, settings.id),
        [name for name in (*given, settings.id) if name],
        settings.sheet,
    )
    located = locate(table, named)
    if located is None and settings.distances is None:
        raise no_coordinates(table, "Name them with --x and --y, or --lat and --lon")
    demand_column = None if equal else table.find("demand", settings.demand)
    used = {**(located.columns if located else {}), "demand": demand_column}
    id_column = find_id(table, settings.id, list(used.values()))
    demand = np.ones(len(table)) if demand_column is None else table.numbers(demand_column)
    faults = [
        totals_rows(table, id_column, demand if demand_column else None),
        *(located.faults if located else []),
    ]
    if demand_column is not None:
        faults += [not_numbers(demand, demand_column), negatives(demand, demand_column)]
    if located is None and id_column is not None:
        faults.append(not_numbers(np.where(table.text(id_column).fill_null("") == "", np.nan, 0), id_column, "an id"))
    keep, notes = usable_rows(table, faults, id_column, settings.skip_invalid, demand)
    rows = slice(None) if keep.all() else keep
    table = table.kept(keep)
    coordinates = np.ascontiguousarray(located.values[:, rows]) if located else None
    sites = Sites(ids_of(table, id_column), demand[rows], coordinates)
    if not sites.total_demand > 1e-100:
        raise table.error(
            f"{quoted(demand_column)} is zero in every row. Name another --demand column, or use --demand none."
        )
    used = {"id": id_column, **used}
    notes += _remarks(table, sites, located, used, settings)
    columns = {role: None if column is None else shown(column) for role, column in used.items()}
    return SiteTable(sites, bool(located and located.globe), columns, notes, table)


def no_coordinates(table: Table, fix: str) -> InputError:
    return table.error(f"no x and y, or lat and lon, with values in them. The header has {table.column_list()}. {fix}.")


def find_id(table: Table, name: str | None, taken: Sequence[str | None]) -> str | None:
    """The column named, or called, an id; else the first column of words."""
    column = table.find("id", name)
    if column is not None and not table.is_blank(column):
        return column
    free = [column for column in table.frame.columns[:20] if column not in taken and not table.is_blank(column)]
    return next(
        (column for column in free if not table.is_numeric(column) or table.names[column].endswith("_id")),
        None,
    )


def ids_of(table: Table, column: str | None, prefix: str = "") -> pl.Series:
    """Ids as text. A row without one goes by its position."""
    ids = None if column is None else table.text(column)
    if ids is not None and ids.str.starts_with("'").any():
        # The apostrophe that keeps a name from running as a spreadsheet formula is not part of it.
        ids = ids.str.replace(r"^'([=+@-])", "${1}")
    if ids is not None and not ids.null_count() and ids.str.len_bytes().min():
        return ids
    positions = prefix + pl.int_range(1, len(table) + 1, eager=True).cast(pl.String)
    return positions if ids is None else ids.zip_with(ids.fill_null("") != "", positions)


def _remarks(
    table: Table, sites: Sites, located: Located | None, used: dict[str, str | None], settings: Settings
) -> list[str]:
    notes = []
    if settings.demand is None and used["demand"] is None:
        others = [column for column in table.frame.columns[:200] if column not in used.values() and shown(column)]
        spare = [quoted(shown(column)) for column in others if table.is_numeric(column)]
        if spare:
            notes.append(
                f"No demand column in {table.label}, so every site weighs the same. "
                f"To weigh by a numeric column ({listing(spare, most=12)}), name it with --demand."
            )
    if located and not located.globe and sites.coordinates is not None and not settings.x and not settings.distances:
        sample = sites.coordinates[:, :: len(sites) // 5000 + 1]
        precise = (np.abs(sample * 10 - np.round(sample * 10)) > 1e-6).mean() > 0.5
        # A made-up square starts near the origin; a real region seldom does.
        offset = (np.abs(sample).min(axis=1) > 0.25 * np.ptp(sample, axis=1)).any()
        size = np.abs(sample).max(axis=1)
        x, y = (quoted(shown(located.columns[axis])) for axis in ("x", "y"))
        orders = [f"--lon {a} --lat {b}" for a, b, lat in ((x, y, size[1]), (y, x, size[0])) if lat <= 90]
        if precise and offset and orders and size.max() <= 180:
            notes.append(
                f"{x} and {y} look like longitude and latitude, but are measured as a flat plane. For true "
                f"distances say which is which: {' or '.join(orders)}."
            )
    return notes
