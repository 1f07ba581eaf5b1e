"""The cells of a matrix: a number, a duration, no route, or a mistake."""

import numpy as np
import polars as pl

from facloc.arrays import Floats, Mask
from facloc.errors import quoted
from facloc.read.cells.durations import TWO_PART_CLOCK, minutes_in
from facloc.read.cells.table import LARGEST_VALUE, Table, finite, shown
from facloc.read.meanings.faults import Fault, blank_cells, usable_rows
from facloc.records import record

_NO_ROUTE = ["", "-", "--", "–", "—", "inf", "infinity", "∞", "na", "n/a", "nan", "null", "<null>", "none"]


@record
class Lengths:
    table: Table  # Without its filler rows.
    values: Floats  # (rows, columns); inf is no route.
    in_minutes: bool


def read_lengths(table: Table, columns: list[str], id_column: str | None) -> Lengths:
    is_text = np.array([table.frame[column].dtype == pl.String for column in columns])
    texts, numbers = ([c for c, text in zip(columns, is_text, strict=True) if text == kind] for kind in (True, False))
    # Column by column, as the table holds them.
    values, wrong = np.empty((len(columns), len(table))).T, np.zeros((len(columns), len(table)), bool).T
    timed, fix = np.zeros_like(wrong), "Correct it, or leave it blank for no route"
    if numbers:
        values[:, ~is_text] = table.frame[numbers].to_numpy()
    if texts:
        cells = pl.concat([table.frame[column].alias("") for column in texts]).str.strip_chars()
        parts = _from_text(cells, table.text_numbers(texts).ravel())
        values[:, is_text], wrong[:, is_text], timed[:, is_text] = (part.reshape(len(texts), -1).T for part in parts)
        if wrong.any() and cells.str.contains(TWO_PART_CLOCK).any():
            fix = "A time like 1:30 can be read two ways; write 1:30:00 or 0:01:30, or plain minutes"
    faults = [_fault(wrong | (values < 0), columns, "a distance is negative or not a number", fix)]
    if timed.any():
        bare = ~timed & np.isfinite(values) & (values > 0)
        faults.append(_fault(bare, columns, "a plain number stands among times", "Write every cell the same way"))
    if id_column is not None:
        faults.append(blank_cells(table, id_column, "the id"))
    keep = usable_rows(table, faults, id_column, None)[0]
    values[~(values <= LARGEST_VALUE)] = np.inf
    return Lengths(table.kept(keep), values if keep.all() else values[keep], bool(timed.any()))


def _from_text(cells: pl.Series, numbers: Floats) -> tuple[Floats, Mask, Mask]:
    """The values, which cells are mistakes, and which are durations."""
    values, unread = numbers.copy(), np.isnan(numbers)
    unread[unread] = ~cells.filter(unread).fill_null("").str.to_lowercase().is_in(_NO_ROUTE).to_numpy()
    if unread.any():
        values[unread] = finite(minutes_in(cells.filter(unread)))
    return values, unread & np.isnan(values), unread & ~np.isnan(values)


def _fault(cells: Mask, columns: list[str], what: str, fix: str) -> Fault:
    column = columns[int(cells.any(axis=0).argmax())]
    return Fault(np.logical_or.reduce(cells, axis=1), f"{what}, first under {quoted(shown(column))},", fix, column)
