"""The user's own distances, wide (a column per candidate) or long (a row per pair)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from facloc.errors import listing, quoted
from facloc.model.arrays import Floats, Ints
from facloc.model.problem import Sites
from facloc.read.cells.headers import ROLES, plain_name
from facloc.read.cells.table import Table, finite, shown
from facloc.read.formats.sources import read_table
from facloc.read.meanings.faults import Fault, usable_rows
from facloc.read.meanings.sites import ids_of
from facloc.settings import Settings

MOST_PAIRS = 50_000_000
_NO_ROUTE = ["", "-", "inf", "infinity", "na", "n/a", "nan", "null", "none"]
_ROLES = ("matrix_site", "matrix_facility", "matrix_distance")
_MEASURES = ("km", "mi", "miles", "metres", "meters", "minutes", "hours", "time", "cost", "length", "drive_time")
_ENDS = (*ROLES["matrix_site"], *ROLES["matrix_facility"], "from", "to", "origin", "destination", "warehouse", "store")
_NOT_FACILITIES = (
    *ROLES["demand"],
    *ROLES["lat"],
    *ROLES["lon"],
    "name",
    "min",
    "max",
    "total",
    "sum",
    "mean",
    "average",
)


@dataclass(frozen=True)
class Matrix:
    label: str
    facility_ids: list[str]
    distances: Floats  # (sites, facilities); inf is no route.
    form: str = "wide"
    notes: tuple[str, ...] = ()


def read_matrix(settings: Settings, sites: Sites) -> Matrix:
    named = [getattr(settings, role) for role in _ROLES]

    def numeric(names: Sequence[str]) -> Sequence[str]:
        lengths = [plain_name(named[2])] if named[2] else ROLES["matrix_distance"]
        wide = len(names) > 3 and not any(named)
        return [name for name in names if plain_name(name) in lengths] or (names[1:] if wide else [])

    origin = settings.origin("distances")
    if isinstance(settings.distances, np.ndarray):
        if settings.distances.ndim != 2 or len(settings.distances) != len(sites):
            raise settings.error("distances", f"an array needs a row for each of the {len(sites):,} sites.")
        table = read_table(settings.distances, origin, settings, numeric, array_names=())
        return Matrix(str(origin), table.frame.columns, _lengths(table, table.frame.columns, None)[1])
    source = settings.distances
    if hasattr(source, "reset_index") and hasattr(source, "columns"):
        # A pandas matrix keeps its site ids in the index, unless that merely counts rows.
        counting = source.index.names == [None] and list(source.index) == list(range(len(source)))
        if not counting and plain_name(str(source.columns[0])) not in (*ROLES["id"], *_ENDS):
            source = source.rename_axis(source.index.name or "id") if source.index.nlevels == 1 else source
        elif plain_name(str(source.columns[0])) not in (*ROLES["id"], *_ENDS) and not any(named):
            raise settings.error("distances", "put the site ids in the frame's index, or in a first column called id.")
    table = read_table(source, origin, settings, numeric, [name for name in named if name])
    length = table.find("matrix_distance", named[2])
    measures = [column for column, name in table.names.items() if name in _MEASURES or name.endswith(("_km", "_mi"))]
    if length is None and len(table.names) == 3 and (measures or list(table.names.values())[1] in _ENDS):
        length = (measures or table.frame.columns)[-1]
    if length is None and any(named):
        raise table.error(f"no distance column; name it with --matrix-distance. The columns are {table.column_list()}.")
    return _wide(table, sites) if length is None else _long(table, sites, length, named)


def _lengths(table: Table, columns: list[str], id_column: str | None) -> tuple[Table, Floats]:
    """The table without filler rows, and the columns' numbers as (rows, columns)."""
    words = [column for column in columns if table.frame[column].dtype == pl.String]
    plain = [column for column in columns if table.frame[column].dtype != pl.String]
    values, wrong = np.empty((len(table), len(columns))), np.zeros((len(table), len(columns)), bool)
    position = {column: index for index, column in enumerate(columns)}
    if plain:
        values[:, [position[column] for column in plain]] = table.frame[plain].to_numpy()
    if words:
        cells = pl.concat([table.frame[column].alias("") for column in words])
        parsed = finite(table.parsed(cells, words[0]))
        blank = cells.fill_null("").str.strip_chars().str.to_lowercase().is_in(_NO_ROUTE).to_numpy()
        at = [position[column] for column in words]
        values[:, at], wrong[:, at] = (
            parsed.reshape(len(words), -1).T,
            (np.isnan(parsed) & ~blank).reshape(len(words), -1).T,
        )
    wrong |= values < 0
    column = columns[int(wrong.any(axis=0).argmax())]
    what = f"a distance is negative or not a number, first under {quoted(shown(column))},"
    faults = [Fault(wrong.sum(axis=1) > 0, what, "Correct it, or leave it blank for no route", column)]
    if id_column is not None:
        faults.append(
            Fault((table.text(id_column).fill_null("") == "").to_numpy(), "the site id is blank", "Fill it in")
        )
    keep = usable_rows(table, faults, id_column, None)[0]
    return table.kept(keep), np.where(values <= 1e30, values, np.inf)[keep]


def _wide(table: Table, sites: Sites) -> Matrix:
    id_column, *columns = [column for column in table.frame.columns if shown(column) or not table.is_blank(column)]
    names = [table.names[column] for column in columns]
    # X and Y can be candidates among other letters, but not beside the sites' own x and y.
    foreign = (*_NOT_FACILITIES, *(("x", "y") if sites.coordinates is not None and names[:2] == ["x", "y"] else ()))
    passed = [quoted(shown(column)) for column in columns if table.names[column] in foreign]
    columns = [column for column in columns if table.names[column] not in foreign]
    wordy = 2 <= len(columns) <= 3 and not table.is_numeric(columns[0]) and not table.is_blank(columns[0])
    if not columns or wordy or any(name in _MEASURES for name in names):
        raise table.error(
            "not a wide matrix (site id, then a column per candidate) or a long one (site,facility,distance). "
            "Name a long matrix's columns with --matrix-site, --matrix-facility and --matrix-distance."
        )
    repeated = [quoted(shown(column)) for column in columns if column != shown(column)]
    if repeated:
        raise table.error(
            f"the header has {listing(repeated)} blank or more than once; give each candidate one column."
        )
    _check_size(table, max(len(table), len(sites)) * len(columns))
    table, values = _lengths(table, columns, id_column)
    ids = ids_of(table, id_column)
    if ids.is_duplicated().any():
        row = int((~ids.is_first_distinct()).arg_max() or 0)
        raise table.error(
            f"{table.where(row, id_column)} repeats a site. If there is a row per pair, name the column of "
            "distances with --matrix-distance; otherwise give each site one row."
        )
    notes = (f"In {table.label}, {listing(passed)} cannot be a facility, so that is left out.",) if passed else ()
    return Matrix(table.label, columns, values[_rows_for(table, sites, ids)], "wide", notes)


def _long(table: Table, sites: Sites, length: str, named: list[str | None]) -> Matrix:
    site_column, facility_column = (table.find(role, name) for role, name in zip(_ROLES[:2], named, strict=False))
    others = [column for column in table.frame.columns if column not in (length, site_column, facility_column)]
    if site_column is None:
        holding = [column for column in others if sites.ids.head(50).is_in(table.text(column).implode()).all()]
        site_column = holding[0] if len(holding) == 1 else None
    if facility_column is None and site_column is not None:
        rest = [column for column in others if column != site_column]
        rest = rest if len(rest) == 1 else [column for column in rest if not table.is_numeric(column)]
        facility_column = rest[0] if len(rest) == 1 else None
    if site_column is None or facility_column is None:
        raise table.error(
            f"cannot tell which of {table.column_list()} hold the site ids (such as {quoted(sites.ids[0])}) and the "
            "facility ids. Name them with --matrix-site and --matrix-facility, and check --id."
        )
    table, values = _lengths(table, [length], site_column)
    origins, ends = ids_of(table, site_column), ids_of(table, facility_column, "\0")
    usable_rows(
        table,
        [Fault(ends.str.starts_with("\0").to_numpy(), "the facility is blank", "Fill it in")],
        None,
        None,
    )
    site_ids, facility_ids = origins.unique(maintain_order=True), ends.unique(maintain_order=True)
    _check_size(table, max(len(site_ids), len(sites)) * len(facility_ids))
    pairs = _positions(origins, site_ids), _positions(ends, facility_ids)
    matrix = np.full((len(site_ids), len(facility_ids)), np.inf)
    matrix[pairs] = values[:, 0]
    clash = Fault(
        matrix[pairs] != values[:, 0], "a pair is given again later with another distance", "Keep one", length
    )
    usable_rows(table, [clash], site_column, None)
    return Matrix(table.label, facility_ids.to_list(), matrix[_rows_for(table, sites, site_ids)], "long")


def _check_size(table: Table, pairs: int) -> None:
    if pairs > MOST_PAIRS:
        raise table.error(f"more than {MOST_PAIRS:,} pairs of sites and facilities; merge sites or shorten the list.")


def _positions(ids: pl.Series, distinct: pl.Series) -> Ints:
    return ids.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=-1).to_numpy()


def _rows_for(table: Table, sites: Sites, ids: pl.Series) -> Ints:
    rows = _positions(sites.ids, ids)
    missing = np.flatnonzero(rows < 0)
    if len(missing):
        names = listing([quoted(sites.ids[int(row)]) for row in missing[:5]], len(missing))
        raise table.error(
            f"no distances for site {names}; its own site ids look like {quoted(ids[0])}. "
            "Add the rows, or name the sites' matching column with --id."
        )
    return rows
