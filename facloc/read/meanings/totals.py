"""Rows that sum up the others. A word alone does not make one: a shop may be called Total, and a rating Average."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from facloc.arrays import Floats, Ints, Mask
from facloc.read.cells.table import Table
from facloc.read.meanings.faults import Fault

_SUM = r"(sub-?)?totals?|totale|totaal|totaux|sum|summe|gesamt(summe)?|soma|somma|suma|somme"
_MEAN = r"average|mean|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde"
_HAS_WORD = rf"(?i)\b({_SUM}|{_MEAN})\b"
_ONLY_WORD = rf"(?i)^\W*(grand |sub ?|overall )?({_SUM}|{_MEAN})( g[eé]n[eé]rale?| geral)?\W*$"
_LABEL_COLUMNS = 50  # A label stands near the left edge.
_FOOT_ROWS = 20  # Outside the id column, only the foot of a table is searched.
_SUM_TOLERANCE = 1e-6
_ROUNDING = 0.02  # How far a figure that was rounded for show may be off, as a share of its column's range.


def totals_rows(table: Table, id_column: str | None, amounts: Floats | None, others: Sequence[Floats] = ()) -> Fault:
    """`amounts` is the column that a total would add up, and `others` are the row's other figures."""
    found = np.zeros(len(table), bool)
    texts = [column for column, kind in table.frame.schema.items() if kind == pl.String]
    for column in texts[:_LABEL_COLUMNS]:
        cells = table.frame[column]
        # Subtotals stand in the first or the id column, unless that is all numerals. Totals stand at the end.
        throughout = column in (id_column, texts[0]) and str(cells.max()) >= "A"
        skipped = 0 if throughout else max(0, len(table) - _FOOT_ROWS)
        rows = cells[skipped:].str.contains(_HAS_WORD).arg_true().to_numpy().astype(np.intp) + skipped
        if not len(rows):
            continue
        alone = cells[rows].str.contains(_ONLY_WORD).to_numpy()
        is_sum = cells[rows].str.contains(rf"(?i)\b({_SUM})\b").to_numpy()
        if amounts is not None:
            found[rows] |= is_sum & _adds_up_rows_above(amounts, rows, np.where(alone, 1, 2))
        names_row = alone if id_column in (None, column) else alone & table.blanks(id_column or column)[rows]
        rest = np.ones(len(table), bool)
        rest[rows[names_row]] = False
        for row, adds in list(zip(rows[names_row], is_sum[names_row], strict=True))[-_FOOT_ROWS:]:
            found[row] |= _sums_up(row, rest, amounts, others) or (adds and _is_stale_total(row, rest, amounts))
    if amounts is not None and id_column is not None and len(table) > 2 and not table.cell(id_column, len(table) - 1):
        found[-1] |= amounts[-1] > 0 and np.isclose(np.nansum(amounts[:-1]), amounts[-1], rtol=_SUM_TOLERANCE)
    return Fault(found, "a totals row is not a site", "Delete it")


def _adds_up_rows_above(amounts: Floats, rows: Ints, fewest: Ints) -> Mask:
    running = np.append(0, np.cumsum(np.nan_to_num(amounts)))
    wanted, slack = running[rows] - amounts[rows], _SUM_TOLERANCE * amounts[rows]
    start = np.minimum(np.searchsorted(running, wanted - slack), len(amounts))
    return (start <= rows - fewest) & (np.abs(running[start] - wanted) <= slack)


def _sums_up(row: int, rest: Mask, amounts: Floats | None, others: Sequence[Floats]) -> bool:
    """Whether the row's amount, or else each of its other figures, is blank or the sum or mean of the rest."""

    def agrees(values: Floats) -> bool:
        known = values[rest & ~np.isnan(values)]
        if np.isnan(values[row]) or not len(known):
            return bool(np.isnan(values[row]))
        return bool((np.abs(values[row] - np.array([known.sum(), known.mean()])) <= _ROUNDING * np.ptp(known)).any())

    # Where every amount is the same, each is their mean.
    telling = amounts is not None and not (amounts[rest] == amounts[row]).all()
    return (telling and amounts is not None and agrees(amounts)) or (len(others) > 0 and all(map(agrees, others)))


def _is_stale_total(row: int, rest: Mask, amounts: Floats | None) -> bool:
    """A total that no longer adds up, after rows were edited, still stands at an end and exceeds every row."""
    if amounts is None:
        return False
    counted = np.flatnonzero(rest & ~np.isnan(amounts))
    return len(counted) > 1 and not counted[0] < row < counted[-1] and bool(amounts[row] > amounts[counted].max())
