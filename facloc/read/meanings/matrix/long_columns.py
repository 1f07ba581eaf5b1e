"""Whether a matrix has a row per pair, and which columns then hold the site, the facility and the distance."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from facloc.errors import InputError, listing, quoted
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import NAMES, ROLES, is_identifier, name_words
from facloc.read.meanings.ids import ids_of
from facloc.read.meanings.matrix import names
from facloc.read.meanings.matrix.grid import Fit
from facloc.records import record
from facloc.settings import Settings

MOST_LONG_COLUMNS = 30  # Routing tools write about a dozen.
_SAMPLE_ROWS = 100_000
_ARCGIS_LINE = " - "


@record
class LongColumns:
    site: str
    facility: str
    distance: str
    could_turn: bool
    other_measures: list[str]


def with_line_names_split(table: Table) -> Table:
    """ArcGIS numbers the ends of a line itself, and keeps their ids only in a name such as 'Ashby - Norgate'."""
    columns = {name: column for column, name in table.names.items()}
    if not {"name", "destinationrank"} <= set(columns) or "originname" in columns:
        return table
    ends = table.text(columns["name"]).str.split(_ARCGIS_LINE)
    if not (ends.list.len() == 2).all():
        return table
    split = table.frame.with_columns(OriginName=ends.list.first(), DestinationName=ends.list.last())
    return replace(table, frame=split.drop(columns["name"]))


def long_columns(table: Table, site_ids: pl.Series, settings: Settings, may_be_cut_off: bool) -> LongColumns | None:
    """None for a wide matrix. `site_ids` are distinct."""
    site, facility, distance = (
        table.named(name, "--" + key.replace("_", "-")) if (name := getattr(settings, key)) else None
        for key in ("matrix_site", "matrix_facility", "matrix_distance")
    )
    is_named = bool(site or facility or distance)
    if len(table.names) > MOST_LONG_COLUMNS and not is_named:
        return None
    columns = _telling_columns(table)
    measures = [distance] if distance else _measures(table, [c for c in columns if c not in (site, facility)])
    ends = [column for column in columns if column not in (*measures, site, facility)]
    fits = {column: Fit.of(ids_of(table, column), site_ids) for column in ends if _could_be_ids(table, column)}
    if not is_named and not _is_long(table, columns, measures, fits):
        return None
    could_turn = False
    if site is None:
        site, could_turn = _site_column(table, fits, site_ids, settings, may_be_cut_off)
    facility = facility or _facility_column(table, site, [column for column in fits if column != site])
    if facility is None:
        raise _unclear(table, site_ids)
    spare = [column for column in ends if column not in (site, facility) and table.has_digits(column)]
    measures = measures or [column for column in spare if not is_identifier(column) and not names.is_end(column)]
    distance = _distance_column(table, measures)
    return LongColumns(site, facility, distance, could_turn, [column for column in measures if column != distance])


def _telling_columns(table: Table) -> list[str]:
    """Without the row numbers and ranks that tools add."""
    columns = [column for column in table.filled_columns() if "rank" not in name_words(column)]
    while len(columns) > 3 and _numbers_rows(table, columns[0]):
        columns.pop(0)
    return columns


def _numbers_rows(table: Table, column: str) -> bool:
    if not names.is_row_number(column):
        return table.counts_rows(column) and not names.is_end(column)
    return table.is_numeric(column) and table.frame[column].is_unique().all()


def _measures(table: Table, columns: list[str]) -> list[str]:
    return [column for column in columns if names.is_measure(column) and not names.is_end(column)]


def _could_be_ids(table: Table, column: str) -> bool:
    cells = table.frame[column]
    return not cells.dtype.is_float() or names.is_end(column) or bool((cells == cells.round()).all())


def _is_long(table: Table, columns: list[str], measures: list[str], fits: dict[str, Fit]) -> bool:
    if len(columns) < 3:
        return False
    named_ends = sum(map(names.is_end, columns))
    if any(map(names.is_only_measure, columns)) or named_ends >= 2:
        return True
    if len(columns) == 3 and names.is_end(columns[1]):
        return True
    # Without such headers, it takes two columns of ids that each repeat, and no row that is labelled by a site.
    first = table.filled_columns()[0]
    repeating = [column for column in fits if table.frame[column].n_unique() < len(table)]
    leading = [column for column in repeating if column in columns[:3] and fits[column].found]
    if first in fits and first not in repeating and fits[first].is_complete:
        return False
    has_words = any(table.is_words(column) for column in repeating if column not in leading[:1])
    halved = [column for column in repeating if table.frame[column].n_unique() <= len(table) / 2]
    is_narrow = len(columns) == 3 or bool(measures)
    return bool(leading) and is_narrow and (has_words or len(halved) >= 2) and columns[0] in (*repeating, *measures)


def _site_column(
    table: Table, fits: dict[str, Fit], site_ids: pl.Series, settings: Settings, may_be_cut_off: bool
) -> tuple[str, bool]:
    """The column, and whether the other end of the trips would have done as well."""
    most = max((fit.found for fit in fits.values()), default=0)
    # In a cut-off matrix the sites' column may lack ids that a longer list of numbered facilities happens to have.
    best = [c for c, fit in fits.items() if fit.found == most or (may_be_cut_off and fit.found and not fit.strays)]
    best = _preferred(best, lambda column: names.is_end(column) or is_identifier(column) or table.is_words(column))
    if not most:
        best = [column for column in fits if table.names[column] in names.SITE_NAMES][:1]
    best = _preferred(best, lambda column: table.names[column] not in names.FACILITY_NAMES)
    best = _preferred(best, lambda column: table.names[column] in names.SITE_NAMES)
    best = _preferred(best, lambda column: not fits[column].strays)
    best = _preferred(best, lambda column: fits[column].found == most)
    # A tool may give each end a number of its own beside the user's name for it.
    best = _preferred(best, lambda column: _suffix(column) in NAMES)
    best = [c for index, c in enumerate(best) if not any(table.text(c).equals(table.text(d)) for d in best[:index])]
    if len(best) == 1:
        return best[0], False
    if len(best) != 2:
        raise _unclear(table, site_ids)
    origin, destination = sorted(best, key=lambda column: table.names[column] in names.DESTINATION_NAMES)
    return destination if settings.matrix_rows == "facilities" else origin, settings.matrix_rows is None


def _facility_column(table: Table, site: str, columns: list[str]) -> str | None:
    sample = table.frame.head(_SAMPLE_ROWS)
    pairs = {column: sample.select(site, column).n_unique() for column in columns}
    distinct = {column: sample[column].n_unique() for column in columns}
    # A column that has one value for each site describes the site, unless there is just one facility.
    best = _preferred(columns, lambda column: pairs[column] > sample[site].n_unique() or distinct[column] == 1)
    best = _preferred(best, lambda column: table.names[column] not in ROLES["demand"].names)
    best = _preferred(best, lambda column: table.names[column] in names.FACILITY_NAMES)
    best = _preferred(best, lambda column: names.is_end(column) and _stem(column) != _stem(site))
    best = _preferred(best, lambda column: pairs[column] > sample[site].n_unique())
    best = _preferred(best, lambda column: _suffix(column) == _suffix(site))
    best = _preferred(best, lambda column: table.is_words(column) and not table.has_digits(column))
    most = max((pairs[column] for column in best), default=0)
    best = [column for column in best if pairs[column] == most]
    fewest = min((distinct[column] for column in best), default=0)
    best = [column for column in best if distinct[column] == fewest]
    # Several columns will do if each is only another name for the same facilities.
    is_settled = bool(best) and sample.select(best).n_unique() == fewest
    return best[0] if is_settled and (len(best) == 1 or fewest < len(sample)) else None


def _distance_column(table: Table, measures: list[str]) -> str:
    measures = _preferred(measures, lambda column: not table.is_blank(column))
    measures = _preferred(measures, lambda column: table.names[column] in names.DISTANCE)
    # ArcGIS adds the length of the drawn line, and QNEAT3 the parts of the total.
    measures = _preferred(measures, lambda column: _stem(column) != "shape")
    totals = {name_words(column)[1:] for column in measures if _stem(column) == "total"}
    measures = [c for c in measures if _stem(c) == "total" or name_words(c)[1:] not in totals]
    if len(measures) > 1:
        choices = listing([quoted(shown(column)) for column in measures])
        raise table.error(f"{choices} could each be the distance; choose one with --matrix-distance.")
    if not measures:
        raise table.error(f"no distance column; name it with --matrix-distance. The columns are {table.column_list()}.")
    return measures[0]


def _preferred(columns: Sequence[str], test: Callable[[str], bool]) -> list[str]:
    """Those that pass, or all if none does."""
    return [column for column in columns if test(column)] or list(columns)


def _stem(column: str) -> str:
    return "".join(name_words(column)[:1])


def _suffix(column: str) -> str:
    return "".join(name_words(column)[1:])


def _unclear(table: Table, site_ids: pl.Series) -> InputError:
    return table.error(
        f"cannot tell which of {table.column_list()} hold the site ids (such as {quoted(site_ids[0])}) and the "
        "facility ids. Name them with --matrix-site and --matrix-facility, and check --id."
    )
