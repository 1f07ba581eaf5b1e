"""From the `distances` setting to a row of distances for each site of the study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from facloc.arrays import Floats
from facloc.errors import InputError, counted, listing, quoted
from facloc.read.cells.headers import Expected
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import ROLES, plain_name
from facloc.read.formats.frames import is_pandas
from facloc.read.formats.sources import read_table
from facloc.read.limits import MINUTES
from facloc.read.meanings.ids import misspelt_pair
from facloc.read.meanings.matrix import names, square
from facloc.read.meanings.matrix.grid import Fit, Grid, positions
from facloc.read.meanings.matrix.lengths import read_lengths
from facloc.read.meanings.matrix.long import read_long
from facloc.read.meanings.matrix.long_columns import MOST_LONG_COLUMNS, long_columns, with_line_names_split
from facloc.read.meanings.matrix.wide import read_wide
from facloc.read.meanings.sites import SiteTable, is_also_matrix
from facloc.records import record
from facloc.settings import Settings


@record
class Matrix:
    label: str
    facility_ids: list[str]
    distances: Floats  # (sites, facilities); inf is no route.
    form: str = "wide"
    notes: tuple[str, ...] = ()
    units: str | None = None  # Known only where the cells were durations.
    is_cut_off: bool = False  # Whether a facility that reaches no site may be absent.
    margins: Table | None = None  # The facilities' own figures, with a row for each.

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.facility_ids)}

    def with_sites_as_facilities(self, site_ids: pl.Series) -> "Matrix":
        """A site is at no distance from itself, even where the matrix leaves that pair, or that facility, out."""
        missing = [name for name in site_ids.unique(maintain_order=True) if name not in self.column_of]
        ids = self.facility_ids + (missing if self.is_cut_off else [])
        distances = np.pad(self.distances, ((0, 0), (0, len(ids) - len(self.facility_ids))), constant_values=np.inf)
        columns = positions(site_ids, pl.Series(ids))
        own = np.flatnonzero(columns >= 0), columns[columns >= 0]
        distances[own] = np.where(np.isinf(distances[own]), 0, distances[own])
        return replace(self, facility_ids=ids, distances=distances)

    def lacks(self, ids: list[str], label: str) -> InputError:
        return InputError(
            f"{label}: {self.label} has no distances for {listing(list(map(quoted, ids[:5])), len(ids))}; its "
            f"facilities are {listing(list(map(quoted, self.facility_ids)))}. Make the ids match."
        )


def read_matrix(settings: Settings, sites: SiteTable) -> Matrix:
    if isinstance(settings.distances, np.ndarray):
        return _from_array(settings, len(sites.sites))
    named = [name for name in (settings.matrix_site, settings.matrix_facility, settings.matrix_distance) if name]
    expected = Expected(lambda headers: _numeric_columns(headers, settings), named, ids_as_names=True)
    source = _with_index(settings, bool(named)) if is_pandas(settings.distances) else settings.distances
    sheet = settings.sheet if is_also_matrix(settings) else None
    table = with_line_names_split(read_table(source, settings.origin("distances"), settings, expected, sheet))
    site_ids = sites.sites.ids.unique(maintain_order=True)
    covering = settings.objective == "coverage"
    columns = long_columns(table, site_ids, settings, covering)
    if columns is None:
        grid = read_wide(table, sites, site_ids, settings)
    else:
        grid = read_long(table, columns, site_ids, settings.matrix_distance is not None)
    grid = square.completed(grid, table.label)
    is_cut_off = covering and columns is not None
    distances, notes = _for_sites(table, grid, sites, is_cut_off)
    return Matrix(
        table.label,
        grid.facility_ids.to_list(),
        distances,
        grid.form,
        (*grid.notes, *_direction(table, grid), *notes),
        _units(table, grid, settings),
        is_cut_off,
        grid.margins,
    )


def _from_array(settings: Settings, sites: int) -> Matrix:
    array = settings.distances.T if settings.matrix_rows == "facilities" else settings.distances
    if array.ndim != 2 or len(array) != sites:
        raise settings.error("distances", f"an array needs a row for each of the {sites:,} sites.")
    table = read_table(array, settings.origin("distances"), settings, Expected(list), array_names=())
    return Matrix(table.label, table.frame.columns, read_lengths(table, table.frame.columns, None).values)


def _with_index(settings: Settings, is_named: bool) -> Any:
    """A pandas matrix keeps its ids in the index, unless that merely counts rows."""
    frame = settings.distances
    headers = [str(header) for header in frame.columns]
    has_ids = any(names.is_end(header) or plain_name(header) in ROLES["id"].names for header in headers)
    if has_ids or is_named or frame.index.nlevels > 1:
        return frame
    if frame.index.name is not None or list(frame.index) != list(range(len(frame))):
        return frame.rename_axis(frame.index.name or "id")
    if len(frame.select_dtypes("number").columns) == len(headers):
        raise settings.error("distances", "put the site ids in the frame's index, or in a first column called id.")
    return frame


def _numeric_columns(headers: Sequence[str], settings: Settings) -> Sequence[str]:
    """Those that cannot be ids in any layout."""
    if settings.matrix_distance is not None:
        return [header for header in headers if plain_name(header) == plain_name(settings.matrix_distance)]
    if len(headers) <= MOST_LONG_COLUMNS and any(map(names.is_only_measure, headers)):
        return [header for header in headers if names.is_measure(header)]
    labels = 1 + (len(headers) <= 3) + names.is_row_number(headers[0])
    return [header for header in headers[labels:] if not names.is_end(header)]


def _for_sites(table: Table, grid: Grid, sites: SiteTable, is_cut_off: bool) -> tuple[Floats, list[str]]:
    ids = sites.sites.ids
    rows = positions(ids, grid.site_ids)
    distances, missing = grid.distances[rows], ids.filter(rows < 0)
    if missing.is_empty():
        return distances, []
    absent = listing([quoted(name) for name in missing.head(5)], len(missing))
    strays = grid.site_ids.filter(~grid.site_ids.is_in(ids.implode()))
    # A site that is spelled another way would otherwise pass for one beyond the cut-off.
    misspelt = misspelt_pair(missing, strays)
    if not is_cut_off or misspelt or len(missing) == len(ids):
        example = misspelt[1] if misspelt else grid.site_ids[0]
        raise table.error(
            f"no distances for site {absent}; its own site ids look like {quoted(example)}. "
            f"{_fix_for_missing(sites.table, grid.site_ids)}"
        )
    distances[rows < 0] = np.inf
    return distances, [f"{table.label} has no row for {counted(len(missing), 'site')}: {absent}."]


def _fix_for_missing(site_table: Table, ids: pl.Series) -> str:
    for column in site_table.frame.columns[:MOST_LONG_COLUMNS]:
        cells = site_table.text(column)
        if shown(column) and cells.is_unique().all() and Fit.of(ids, cells).is_exact:
            return f"They match the sites' column {quoted(shown(column))}; name it with --id."
    return "Add the rows, or name the sites' matching column with --id."


def _direction(table: Table, grid: Grid) -> list[str]:
    """Where the same ids stand both ways, the rows are the sites. That needs saying only if it matters."""
    if not grid.could_turn or square.is_same_turned(grid):
        return []
    if grid.form == "long" and not square.has_same_places_both_ways(grid):
        raise table.error(
            "both ends of the trips are numbered like the sites. Name the sites' column with --matrix-site."
        )
    rows = "rows" if grid.form == "wide" else "origins"
    return [f"{table.label} differs by direction. Its {rows} are the sites; --matrix-rows facilities turns it."]


def _units(table: Table, grid: Grid, settings: Settings) -> str | None:
    if grid.in_minutes and settings.units is not None and settings.units.lower() not in MINUTES:
        raise settings.error("units", f"the times in {table.label} are read as minutes; use min, or remove it.")
    return MINUTES[0] if grid.in_minutes else None
