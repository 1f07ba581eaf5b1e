"""A matrix with the sites down one side and the facilities along the other, and perhaps margins."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from facloc.arrays import Floats
from facloc.errors import listing, quoted
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import FIGURES, ROLES, SUMMARIES, TOWNS, is_identifier, plain_name, terms
from facloc.read.formats.frames import table_of
from facloc.read.meanings.ids import ids_of
from facloc.read.meanings.matrix.grid import Fit, Grid, check_size
from facloc.read.meanings.matrix.lengths import read_lengths
from facloc.read.meanings.matrix.names import FACILITY_NAMES, SITE_NAMES, is_end, is_only_measure, is_row_number
from facloc.read.meanings.sites import SiteTable, is_also_matrix
from facloc.settings import Settings

_LABEL_COLUMNS = 3  # Ids come first, or after row numbers and a name; or else last.
_BEYOND_CHANCE = 5  # So many distances do not equal the site ids by accident.
_ABOUT_PLACES = {*TOWNS, *terms("region state country address"), *ROLES["lat"].names, *ROLES["lon"].names}
_REMARKS = terms("remark remarks note notes comment comments description")
_FIGURE_NAMES = {name for role in FIGURES for name in ROLES[role].names}


def read_wide(table: Table, sites: SiteTable, site_ids: pl.Series, settings: Settings) -> Grid:
    """`site_ids` are distinct."""
    columns = table.filled_columns()
    label_column, down = _site_column(table, columns, site_ids)
    across = Fit.of(pl.Series([shown(column) for column in columns[1:]], dtype=pl.String), site_ids)
    check_size(table, max(len(table), len(site_ids) * (not across.found)) * (len(columns) - 1))
    if _has_sites_across(table, label_column, down, across, settings):
        return _with_facilities_in_rows(table, columns, sites, site_ids, settings)
    grid = _with_sites_in_rows(table, columns, label_column, sites, site_ids, settings)
    return replace(grid, could_turn=across.is_complete and settings.matrix_rows is None)


def _site_column(table: Table, columns: list[str], site_ids: pl.Series) -> tuple[str, Fit]:
    """Of the columns that can label rows, the one that fits the sites best."""
    labels = columns[:1]
    for before, column in pairwise(columns[:_LABEL_COLUMNS]):
        after_row_numbers = is_row_number(before) and table.counts_rows(before) and len(table) >= _BEYOND_CHANCE
        if after_row_numbers or _is_label(table, column):
            labels.append(column)
    labels += [column for column in columns[_LABEL_COLUMNS:][-1:] if _is_label(table, column)]
    fits = {column: Fit.of(ids_of(table, column), site_ids) for column in labels}
    best = max(labels, key=lambda column: (fits[column].found, -fits[column].strays, not is_row_number(column)))
    return best, fits[best]


def _is_label(table: Table, column: str) -> bool:
    return table.is_words(column) or (not is_row_number(column) and (is_identifier(column) or is_end(column)))


def _has_sites_across(table: Table, label_column: str, down: Fit, across: Fit, settings: Settings) -> bool:
    if settings.matrix_rows is not None:
        return settings.matrix_rows == "facilities"
    if down.found != across.found or not down.is_complete:
        return across.found > down.found
    corner = table.names[label_column]
    if corner in SITE_NAMES or down.strays == across.strays or down.is_exact:
        return False
    if corner in FACILITY_NAMES:
        return True
    raise table.error(
        "both the rows and the columns hold every site id. Say which the rows are with --matrix-rows sites or "
        "--matrix-rows facilities."
    )


def _with_sites_in_rows(
    table: Table, columns: list[str], label_column: str, sites: SiteTable, site_ids: pl.Series, settings: Settings
) -> Grid:
    columns = columns[columns.index(label_column) + 1 :] or columns[:-1]
    ids = ids_of(table, label_column)
    passed = _passed_over(table, columns, sites, ids, settings)
    columns = [column for column in columns if column not in passed]
    _check_columns(table, columns)
    lengths = read_lengths(table, columns, label_column)
    ids = _distinct_labels(lengths.table, label_column, "site")
    others = ids.is_in(site_ids.implode()).not_().arg_true().to_list()
    margins = _margins(table, {ids[row]: lengths.values[row] for row in others})
    notes = _left_out(table, [shown(column) for column in passed])
    return Grid("wide", ids, pl.Series(columns), lengths.values, lengths.in_minutes, notes, margins=margins)


def _with_facilities_in_rows(
    table: Table, columns: list[str], sites: SiteTable, site_ids: pl.Series, settings: Settings
) -> Grid:
    known = set(site_ids)
    first = next((index for index, column in enumerate(columns) if index and shown(column) in known), 1)
    labels = [column for column in columns[:first] if _is_label(table, column)] or columns[:1]
    label_column = next((column for column in labels if not is_row_number(column)), labels[0])
    ids = ids_of(table, label_column)
    places = known | set(ids)
    passed = [name for name in ids if name not in known and _is_margin(name)]
    _refuse_unused_margins(table, passed, sites, settings)
    table = table.kept(~ids.is_in(passed).to_numpy())
    site_columns = [c for c in columns[1:] if c != label_column and shown(c) in places and shown(c) not in passed]
    _check_columns(table, site_columns)
    lengths = read_lengths(table, site_columns, label_column)
    table = lengths.table
    figures = [column for column in columns if column not in site_columns and table.names[column] in _FIGURE_NAMES]
    margins = _margins(table, {shown(c): read_lengths(table, [c], label_column).values[:, 0] for c in figures})
    ids, distances = _distinct_labels(table, label_column, "facility"), np.ascontiguousarray(lengths.values.T)
    notes = _left_out(table, passed)
    return Grid("wide", pl.Series(site_columns), ids, distances, lengths.in_minutes, notes, margins=margins)


def _passed_over(table: Table, columns: list[str], sites: SiteTable, ids: pl.Series, settings: Settings) -> list[str]:
    """The columns that describe the sites or sum up a row."""
    # X and Y can be candidates among other letters, but not beside the sites' own x and y.
    has_axes = sites.sites.coordinates is not None and "x" in table.names.values() and "y" in table.names.values()
    leading = [table.names[column] for column in columns[: _LABEL_COLUMNS + 1]]
    axes = ("x", "y") if has_axes and (leading[:2] == ["x", "y"] or is_also_matrix(settings)) else ()
    used = set(sites.columns.values()) if is_also_matrix(settings) else set()
    places = set(ids.filter(ids.is_in(columns)))

    def describes_sites(column: str) -> bool:
        is_name = shown(column) != "" and table.names[column] in ROLES["id"].names and not table.is_numeric(column)
        is_remark = table.names[column] in _REMARKS and not table.is_numeric(column)
        is_known = column in used or table.names[column] in (*axes, "id", "name", "zip")
        return is_name or is_remark or is_known or _is_margin(column)

    passed = [column for column in columns if column not in places and describes_sites(column)]
    if is_also_matrix(settings):
        _refuse_tableau(table, ids, passed)
    else:
        _refuse_unused_margins(table, [shown(column) for column in passed], sites, settings)
    return passed


def _is_demand(label: str) -> bool:
    return plain_name(label) in ROLES["demand"].names or ROLES["demand"].is_hinted_by(label)


def _is_margin(label: str) -> bool:
    return _is_demand(label) or plain_name(label) in (*SUMMARIES, *_ABOUT_PLACES, *_FIGURE_NAMES)


def _refuse_tableau(table: Table, ids: pl.Series, passed: list[str]) -> None:
    """A transport table with plants in its rows cannot be the table of sites too."""
    rows = [
        f"the row {quoted(name)}"
        for name in ids.tail(_LABEL_COLUMNS)
        if _is_demand(name) or plain_name(name) in _FIGURE_NAMES
    ]
    if rows:
        margins = listing([*rows, *(f"the column {quoted(shown(column))}" for column in passed)])
        raise table.error(
            f"it has {margins} as margins, so its rows are not all sites. "
            "Give the sites and their demand in a table of their own, and this one as --distances."
        )


def _refuse_unused_margins(table: Table, passed: list[str], sites: SiteTable, settings: Settings) -> None:
    """`passed` are labels among the facilities', and so hold a figure for each site."""
    demand = [label for label in passed if _is_demand(label)]
    if demand and sites.columns["demand"] is None and settings.demand is None:
        raise table.error(
            f"{quoted(demand[0])} is not read from a matrix, and {sites.table.label} has no demand column. "
            "Add it there, or weigh every site 1 with --demand none."
        )
    figures = [quoted(label) for label in passed if plain_name(label) in _FIGURE_NAMES]
    if figures:
        raise table.error(
            f"{listing(figures)} has a figure for each site, but belongs to facilities. Move it to the table of "
            "candidates, or turn the matrix with --matrix-rows."
        )


def _margins(table: Table, beside: dict[str, Floats]) -> Table | None:
    """Of the lines that run beside the sites', those that give each facility a figure."""
    figures = [(label, np.where(np.isinf(row), np.nan, row)) for label, row in beside.items()]
    figures = [(label, row) for label, row in figures if plain_name(label) in _FIGURE_NAMES]
    return table_of(figures, table.label, None) if figures else None


def _check_columns(table: Table, columns: list[str]) -> None:
    if not columns or any(map(is_only_measure, columns)):
        raise table.error(
            "not a wide matrix (an id, then a column per place) or a long one (site,facility,distance). "
            "Name a long matrix's columns with --matrix-site, --matrix-facility and --matrix-distance."
        )
    repeated = [quoted(shown(column)) for column in columns if column != shown(column)]
    if repeated:
        raise table.error(f"the header has {listing(repeated)} blank or more than once; give each place one column.")


def _distinct_labels(table: Table, column: str, kind: str) -> pl.Series:
    ids = ids_of(table, column)
    if ids.is_duplicated().any():
        row = int((~ids.is_first_distinct()).arg_max() or 0)
        raise table.error(
            f"{table.where(row, column)} repeats a {kind}. If there is a row per pair, name the column of "
            f"distances with --matrix-distance; otherwise give each {kind} one row."
        )
    return ids


def _left_out(table: Table, labels: list[str]) -> tuple[str, ...]:
    names = listing(list(map(quoted, labels)))
    return (f"In {table.label}, {names} cannot be a facility, so that is left out.",) if labels else ()
