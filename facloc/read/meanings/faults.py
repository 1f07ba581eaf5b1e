"""Rows that would skew the answer: refuse them by name, or leave them out and say so."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from facloc.errors import amount, counted, listing, quoted
from facloc.model.arrays import Floats, Mask
from facloc.read.cells.table import Table, shown

_TOTAL_WORD = r"(?i)\b((sub-?)?totals?|totale|totaal|sum|summe|gesamt|average|mean)\b"
_TOTAL_ALONE = r"(?i)^\W*((grand |sub-? ?|overall )?totals?|totale|totaal|sum|summe|gesamt(summe)?|average|mean)\W*$"


@dataclass(frozen=True)
class Fault:
    rows: Mask
    what: str
    fix: str
    column: str | None = None  # Whose cells to quote.


def not_numbers(values: Floats, column: str, what: str = "a number") -> Fault:
    return Fault(np.isnan(values), f"{quoted(shown(column))} is blank or not {what}", "Correct the cells", column)


def negatives(values: Floats, column: str) -> Fault:
    return Fault(values < 0, f"{quoted(shown(column))} is negative", "Use 0 or more", column)


def totals_rows(table: Table, id_column: str | None, amounts: Floats | None) -> Fault:
    """Rows labelled as totals. In mid-table, in a longer label or with no label, the sum must agree."""
    found = np.zeros(len(table), bool)
    words = [column for column, kind in table.frame.schema.items() if kind == pl.String]
    for column in words[:50]:
        cells = table.frame[column]
        # Subtotals stand in the first or the id column, unless that is all numerals. Totals stand at the end.
        throughout = column in (id_column, words[0]) and str(cells.max()) >= "A"
        skipped = 0 if throughout else max(0, len(table) - 20)
        rows = cells[skipped:].str.contains(_TOTAL_WORD).arg_true().to_numpy().astype(np.intp) + skipped
        if not len(rows):
            continue
        alone = cells[rows].str.contains(_TOTAL_ALONE).to_numpy()
        last = np.arange(max(0, len(table) - 20), len(table))
        last = last[~table.is_filler(last)]
        found[rows] |= alone & (
            (rows == 0) | (rows >= last.max(initial=0) - 1) | (len(rows) == 1 and column == id_column)
        )
        if amounts is not None:
            running = np.append(0, np.cumsum(np.nan_to_num(amounts)))
            wanted = running[rows] - amounts[rows]
            start = np.minimum(np.searchsorted(running, wanted - 1e-6 * amounts[rows]), len(table))
            found[rows] |= (start <= rows - 2 + alone) & (np.abs(running[start] - wanted) <= 1e-6 * amounts[rows])
    if amounts is not None and id_column is not None and len(table) > 2 and not table.cell(id_column, len(table) - 1):
        found[-1] |= amounts[-1] > 0 and np.isclose(np.nansum(amounts[:-1]), amounts[-1], rtol=1e-6)
    return Fault(found, "a totals row is not a site", "Delete it")


def usable_rows(
    table: Table, faults: list[Fault], id_column: str | None, skip: bool | None, demand: Floats | None = None
) -> tuple[Mask, list[str]]:
    """Which rows to use, and a note on those left out. With `skip` None, rows may never be left out."""
    bad = np.logical_or.reduce([fault.rows for fault in faults])
    if not bad.any():
        return ~bad, []
    real = bad.copy()
    real[bad] = ~table.is_filler(np.flatnonzero(bad))
    first = next((fault for fault in faults if (fault.rows & real).any()), None)
    if first is not None and (not skip or bad.all()):
        rows = np.flatnonzero(first.rows & real)
        cells = [table.cell(first.column, row) if first.column else "" for row in rows[:5]]
        named = [
            table.where(row, id_column) + (f": {quoted(cell)}" if cell else "")
            for row, cell in zip(rows, cells, strict=False)
        ]
        way_out = "" if skip is None or bad.all() else ", or leave such rows out with --skip-invalid"
        raise table.error(f"{first.what} in {listing(named, len(rows))}. {first.fix}{way_out}.")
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
