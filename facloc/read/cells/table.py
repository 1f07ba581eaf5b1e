"""A table that has been read, with enough of its origin to name a file, a row and a cell."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import SupportsInt

import numpy as np
import polars as pl

from facloc.arrays import Floats, Ints, Mask
from facloc.errors import InputError, inert, listing, quoted, suggestion
from facloc.read.cells import numbers
from facloc.read.cells.vocabulary import ADDRESS_PARTS, ROLES, plain_name
from facloc.records import record

_REPEAT = re.compile("\x00+$")  # Marks the second and later columns of one name.
_UNIT_WORD = re.compile(r"[(\[].*[)\]]|k?m|mi|t|kg|deg(rees)?|°|units?|tons?|tonnes?|-|", re.IGNORECASE)
_ERROR_CELL = r"^#(N/A|NV|DIV/0!|[A-Z]+[!?]|UNREADABLE|UNCOMPUTED)"
_ROLES_WITH_FLAGS = ("x", "y", "lat", "lon", "demand", *ADDRESS_PARTS)
_SAMPLE = 200  # Cells enough to tell what a column holds.
UNREADABLE = "#UNREADABLE"  # Stands for a cell that is neither text nor a number, such as a list.
UNCOMPUTED = "#UNCOMPUTED"  # Stands for a formula that was saved without its value.
LARGEST_VALUE = 1e30


@record
class Table:
    """Columns hold text or numbers. `rows` are the row numbers that the user sees in the file.

    Only a blank cell is null. One that a format could not read, such as #N/A, is text, and so never a number.
    """

    label: str
    frame: pl.DataFrame
    rows: Sequence[int] | Ints
    row_word: str = "row"
    decimal: str | None = None  # The mark that the user named.
    evident_mark: str | None = None  # The mark that columns already read as numbers had.
    usual_mark: str | None = "."  # The mark that files of this kind have, if nothing shows another.
    stored: Mapping[str, pl.Series] = field(default_factory=dict)  # The cells of text columns that were numbers.
    guessed_encoding: str | None = None
    has_header: bool = True  # An array has none, and its columns are named by their order.
    names: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", {column: plain_name(shown(column)) for column in self.frame.columns})

    def __len__(self) -> int:
        return self.frame.height

    def error(self, problem: str) -> InputError:
        if self.guessed_encoding and not problem.isascii():
            problem += f" The file was read as {self.guessed_encoding}; if that garbles it, name its --encoding."
        return InputError(f"{self.label}: {problem}")

    def kept(self, keep: Mask) -> Table:
        if keep.all():
            return self
        stored = {column: cells.filter(keep) for column, cells in self.stored.items()}
        return replace(self, frame=self.frame.filter(keep), rows=np.asarray(self.rows)[keep], stored=stored)

    def column_list(self) -> str:
        return listing([quoted(shown(column)) for column in self.frame.columns], most=12)

    def named(self, name: str, flag: str) -> str:
        """The column that the user asked for."""
        columns = self.frame.columns
        for matches in (
            [column for column in columns if shown(column) == name],
            [column for column in columns if shown(column).casefold() == name.casefold()],
            [column for column in columns if self.names[column] == plain_name(name)],
        ):
            if len(matches) > 1:
                raise self.error(f"{len(matches)} columns are called {quoted(name)}; rename all but one.")
            if matches:
                return matches[0]
        hint = suggestion(name, map(shown, columns))
        raise self.error(f"no column {quoted(name)} for {flag}. The columns are {self.column_list()}.{hint}")

    def find(self, role: str, name: str | None = None, hints: bool = False) -> str | None:
        """The column for a role: the one the user named, or the one its header makes plain.

        With `hints`, a longer name that holds the role's word counts too, such as 'Annual Demand'.
        """
        flag = "--" + role.replace("_", "-")
        if name is not None:
            return self.named(name, flag)
        known = ROLES[role]
        matches = [column for wanted in known.names for column in self.names if self.names[column] == wanted]
        outright = [column for column in matches if self.names[column] in known.outright]
        if hints and not outright:
            hinted = [column for column in self.names if column not in matches and known.is_hinted_by(shown(column))]
            matches += [column for column in hinted if known.is_text or self.has_digits(column)]
        # An empty column stands aside for another, but alone it is a mistake to be named.
        matches = [column for column in outright or matches if not self.is_blank(column)] or (outright or matches)[:1]
        if len(matches) > 1 and role != "id":
            both = listing([quoted(shown(column)) for column in matches])
            fix = f"choose one with {flag}, or rename the others" if role in _ROLES_WITH_FLAGS else "keep one"
            raise self.error(f"{both} could each be the {role} column; {fix}.")
        return matches[0] if matches else None

    def filled_columns(self) -> list[str]:
        """Those with a name or with cells."""
        return [column for column in self.frame.columns if shown(column) or not self.is_blank(column)]

    def blanks(self, column: str) -> Mask:
        cells = self.frame[column]
        return (cells.is_null() if cells.dtype != pl.String else self.text(column).fill_null("") == "").to_numpy()

    def is_blank(self, column: str) -> bool:
        cells = self.frame[column]
        if cells.null_count() == len(cells) or cells.dtype != pl.String:
            return cells.null_count() == len(cells)
        return not (cells[0] or "").strip() and not cells.str.contains(r"\S").any()

    def is_numeric(self, column: str) -> bool:
        if self.frame[column].dtype != pl.String:
            return not self.is_blank(column)
        cells = self.sample(column)
        return sum(map(numbers.looks_numeric, cells)) > len(cells) / 2

    def has_digits(self, column: str) -> bool:
        """Whether the column could hold figures in some form, such as '12 t' or degrees and minutes."""
        return any(re.match(r"\W*[NSEW]?\W*\d", cell) for cell in self.sample(column))

    def has_amounts(self, column: str) -> bool:
        """Whether the cells are numbers, with or without a unit that they share."""
        cells = pl.Series(self.sample(column), dtype=pl.String)
        return self.is_numeric(column) or sum(map(numbers.looks_numeric, numbers.tidied(cells))) > len(cells) / 2

    def is_words(self, column: str) -> bool:
        return not self.is_numeric(column) and any(not is_error(cell) for cell in self.sample(column))

    def sample(self, column: str) -> list[str]:
        """The first cells that are not blank."""
        cells = self.frame[column].drop_nulls().head(_SAMPLE).cast(pl.String)
        return [cell.strip() for cell in cells if cell.strip()]

    def counts_rows(self, column: str) -> bool:
        """Whether the column runs 0, 1, 2 or 1, 2, 3, as the row numbers that programs save."""
        cells = [cell.removesuffix(".0") for cell in self.sample(column)]
        return any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1)) and bool(cells)

    def text(self, column: str) -> pl.Series:
        cells = self.frame[column]
        if cells.dtype.is_float():
            return cells.cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String).str.strip_chars()

    def cell(self, column: str, row: SupportsInt) -> str:
        value = self.frame[column][int(row)]
        return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value).strip()

    def where(self, row: SupportsInt, id_column: str | None = None) -> str:
        name = self.cell(id_column, row) if id_column else ""
        return f"{self.row_word} {self.rows[int(row)]}" + (f" ({inert(name[:40])})" if name else "")

    def numbers(self, column: str) -> Floats:
        """The column's numbers, with NaN for each cell that is not one."""
        cells = self.frame[column]
        return finite(cells) if cells.dtype != pl.String else self.text_numbers([column])[0]

    def text_numbers(self, columns: Sequence[str]) -> Floats:
        """The same as (columns, rows), for columns of text that share one decimal mark."""
        # A stored number has no decimal mark of its own, and must not be a clue to that of the typed ones.
        typed = [
            self.frame[c].set(self.stored[c].is_not_null(), "0") if c in self.stored else self.frame[c] for c in columns
        ]
        cells = pl.concat([part.alias("") for part in typed])
        values = finite(self.parsed(cells, columns[0])).reshape(len(columns), -1)
        if not self.stored:
            return values
        none = pl.repeat(None, len(self), dtype=pl.Float64, eager=True)
        stored = np.stack([finite(self.stored.get(column, none)) for column in columns])
        return np.where(np.isnan(stored), values, stored)

    def parsed(self, cells: pl.Series, column: str, small: bool = False) -> pl.Series:
        """`small` says that the values are below 1,000, so that any mark in them is a decimal one."""
        cells = numbers.tidied(cells)
        mark = self.decimal or numbers.evident_mark(cells)
        if mark is None and numbers.two_way(cells).any():
            doubtful = int(numbers.two_way(cells).arg_max() or 0)
            mark = cells[doubtful][-4] if small else self._mark_elsewhere(column) or self.usual_mark
            if mark is None or (not small and numbers.looks_grouped(cells, mark)):
                typed = cells[doubtful]
                raise InputError(
                    f"{self.label}, {self.where(doubtful % len(self))}: {quoted(typed)} in {quoted(shown(column))} "
                    f"could be {typed[:-4]}{typed[-3:]} or {typed[:-4]}.{typed[-3:]}. "
                    "Name the file's decimal mark with --decimal point or --decimal comma."
                )
        return numbers.to_floats(cells, mark or ".")

    def _mark_elsewhere(self, column: str) -> str | None:
        marks = {self.evident_mark}
        for other in self.frame.columns[:50]:
            typed = self.frame[other].dtype == pl.String and other not in self.stored
            if typed and other != column and self.is_numeric(other):
                cells = numbers.tidied(self.frame[other].head(1000))
                mark, doubtful = numbers.evident_mark(cells), cells.filter(numbers.two_way(cells))
                degrees = self.names[other] in ROLES["lat"].names + ROLES["lon"].names
                marks.add(mark or (doubtful[0][-4] if degrees and len(doubtful) else None))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def is_filler(self, rows: Ints) -> Mask:
        """Which of these rows are blank, a rule, a comment, units under the header, or the header again."""
        part = self.frame[rows].select(pl.all().cast(pl.String).fill_null("").str.strip_chars())
        joined = part.select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
        comment = joined.str.contains(r"^#\D[^\x1f]*(\x1f[^\x1f\d]*)*$") & ~joined.str.contains(_ERROR_CELL)
        filler = comment | joined.str.contains(r"^[\s\x1f\x1a=_*`-]*$")
        filler |= joined == "\x1f".join(map(shown, self.frame.columns))
        result = filler.to_numpy().copy()
        if len(rows) and rows[0] == 0:
            result[0] |= all(_UNIT_WORD.fullmatch(cell) for cell in part.row(0))
        return result

    def filler_among(self, rows: Mask) -> Mask:
        filler = rows.copy()
        filler[rows] = self.is_filler(np.flatnonzero(rows))
        return filler


def is_error(cell: str) -> bool:
    return re.match(_ERROR_CELL, cell) is not None


def shown(column: str) -> str:
    return _REPEAT.sub("", column)


def distinct_names(headers: Sequence[str]) -> list[str]:
    seen: set[str] = set()
    names = []
    for header in headers:
        name = header.strip()
        while name in seen or not name:
            name += "\x00"
        seen.add(name)
        names.append(name)
    return names


def finite(cells: pl.Series) -> Floats:
    values = cells.cast(pl.Float64).to_numpy()
    if len(values) and not max(-values.min(), values.max()) <= LARGEST_VALUE:
        return np.where(np.abs(values) <= LARGEST_VALUE, values, np.nan)
    return values
