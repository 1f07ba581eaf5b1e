"""Which column names the rows, and the names themselves."""

from collections.abc import Collection, Iterable

import polars as pl

from facloc.errors import FORMULA_START
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import name_words

_LEADING_COLUMNS = 20  # Ids stand near the left edge.


def find_id(table: Table, name: str | None, taken: Collection[str | None], for_matrix: bool = False) -> str | None:
    """The column named, or called, an id; else the first column of words; else an unnamed first column."""
    column = table.find("id", name)
    if column is not None and not table.is_blank(column):
        return column
    free = [c for c in table.frame.columns[:_LEADING_COLUMNS] if c not in taken and not table.is_blank(c)]
    for column in free:
        if table.is_words(column) or name_words(shown(column))[1:][-1:] == ("id",):
            return column
    # Saved row numbers add nothing to positions, unless a matrix was saved with the same ones.
    unnamed = [column for column in free[:1] if not shown(column) and table.is_numeric(column)]
    return next((column for column in unnamed if for_matrix or not table.counts_rows(column)), None)


def numbering_column(table: Table) -> str | None:
    """One such as 'Order ID', which names a row better than its address does."""
    leading = [column for column in table.frame.columns[:_LEADING_COLUMNS] if not table.is_blank(column)]
    return next((c for c in leading if name_words(shown(c))[-1:] in [("id",), ("no",), ("number",), ("order",)]), None)


def ids_of(table: Table, column: str | None, prefix: str = "") -> pl.Series:
    """Ids as text. A row without one goes by its position."""
    ids = None if column is None else table.text(column)
    if ids is not None and ids.str.starts_with("'").any():
        # The apostrophe that keeps a name from running as a spreadsheet formula is not part of it.
        ids = ids.str.replace(f"^'({FORMULA_START})", "${1}")
    if ids is not None and not ids.null_count() and ids.str.len_bytes().min():
        return ids
    positions = prefix + pl.int_range(1, len(table) + 1, eager=True).cast(pl.String)
    return positions if ids is None else ids.zip_with(ids.fill_null("") != "", positions)


def is_bare_number(name: str) -> bool:
    """Two tables may well use such an id for different places."""
    return name.isdecimal()


def essence(name: str) -> str:
    """An id without its letter case, spacing, leading zeros and decimal point."""
    return "".join(name.casefold().split()).removesuffix(".0").lstrip("0")


def misspelt_pair(missing: Iterable[str], unmatched: Iterable[str]) -> tuple[str, str] | None:
    """An id of each kind that have the same essence."""
    others = {essence(name): name for name in unmatched}
    return next(((name, others[essence(name)]) for name in missing if essence(name) in others), None)
