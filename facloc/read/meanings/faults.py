"""Rows that would skew the answer: refuse them by name, or leave them out and say so."""

import numpy as np

from facloc.arrays import Floats, Mask
from facloc.errors import amount, counted, listing, quoted
from facloc.read.cells.table import UNCOMPUTED, Table, shown
from facloc.records import record

_UNCOMPUTED_FIX = "That is a formula with no saved value; open the workbook in a spreadsheet and save it"


@record
class Fault:
    rows: Mask
    what: str
    fix: str
    column: str | tuple[str, ...] = ()  # Whose cells to quote.


def not_numbers(values: Floats, column: str, what: str = "a number") -> Fault:
    return Fault(np.isnan(values), f"{quoted(shown(column))} is blank or not {what}", "Correct the cells", column)


def negatives(values: Floats, column: str) -> Fault:
    return Fault(values < 0, f"{quoted(shown(column))} is negative", "Use 0 or more", column)


def blank_cells(table: Table, column: str, what: str) -> Fault:
    return Fault(table.blanks(column), f"{what} is blank", "Fill it in")


def usable_rows(
    table: Table, faults: list[Fault], id_column: str | None, skip: bool | None, demand: Floats | None = None
) -> tuple[Mask, list[str]]:
    """Which rows to use, and a note on those left out. With `skip` None, rows may never be left out."""
    bad = np.logical_or.reduce([fault.rows for fault in faults])
    if not bad.any():
        return ~bad, []
    real = bad & ~table.filler_among(bad)
    first = next((fault for fault in faults if (fault.rows & real).any()), None)
    if first is not None and (not skip or bad.all()):
        rows = np.flatnonzero(first.rows & real)
        columns = [first.column] if isinstance(first.column, str) else first.column
        cells = [", ".join(filter(None, (table.cell(column, row) for column in columns))) for row in rows[:5]]
        named = [
            table.where(row, id_column) + (f": {quoted(cell)}" if cell else "")
            for row, cell in zip(rows, cells, strict=False)
        ]
        way_out = "" if skip is None or bad.all() else ", or leave such rows out with --skip-invalid"
        fix = _UNCOMPUTED_FIX if UNCOMPUTED in cells else first.fix
        raise table.error(f"{first.what} in {listing(named, len(rows))}. {fix}{way_out}.")
    if bad.all():
        raise table.error("no rows; it needs a header and at least one row of data below it.")
    if first is None:
        return ~bad, []
    rows = np.flatnonzero(real)
    note = f"Left out {counted(len(rows), 'invalid row')} of {table.label}"
    if demand is not None:
        known = np.where((demand > 0) & ~faults[0].rows, demand, 0)
        note += f", with demand {amount(known[real].sum())} ({known[real].sum() / (known.sum() or 1):.1%} of the total)"
    return ~bad, [f"{note}: {listing([table.where(row, id_column) for row in rows[:5]], len(rows))}."]
