"""A table that has been read, with enough of its origin to name a file, a row and a cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import SupportsInt

import numpy as np
import polars as pl

from facloc.errors import InputError, inert, listing, quoted, suggestion
from facloc.model.arrays import Floats, Ints, Mask
from facloc.read.cells import numbers
from facloc.read.cells.headers import ROLES, looks_numeric, plain_name

_REPEAT = re.compile("\x00+$")  # Marks the second and later columns of one name.
_UNIT_WORD = re.compile(r"[(\[].*[)\]]|k?m|mi|t|kg|deg(rees)?|°|units?|tons?|tonnes?|-|", re.IGNORECASE)
LARGEST_VALUE = 1e30


@dataclass(frozen=True)
class Table:
    """Columns hold text or numbers. `rows` are the row numbers that the user sees in the file."""

    label: str
    frame: pl.DataFrame
    rows: Sequence[int] | Ints
    row_word: str = "row"
    decimal: str | None = None  # The mark that the user named.
    evident_mark: str | None = None  # The mark that columns already read as numbers had.
    usual_mark: str | None = "."  # The mark that files of this kind have, if nothing shows another.
    names: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", {column: plain_name(shown(column)) for column in self.frame.columns})

    def __len__(self) -> int:
        return self.frame.height

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.label}: {problem}")

    def kept(self, keep: Mask) -> Table:
        return self if keep.all() else replace(self, frame=self.frame.filter(keep), rows=np.asarray(self.rows)[keep])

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

    def find(self, role: str, name: str | None = None) -> str | None:
        """The column for a role: the one the user named, or the one its header makes plain."""
        flag = "--" + role.replace("_", "-")
        if name is not None:
            return self.named(name, flag)
        matches = [column for known in ROLES[role] for column in self.names if self.names[column] == known]
        # An empty column stands aside for another, but alone it is a mistake to be named.
        matches = [column for column in matches if not self.is_blank(column)] or matches[:1]
        if role == "demand":
            matches = [column for column in self.names if self.names[column] == role] or matches
        if len(matches) > 1 and role != "id":
            both = listing([quoted(shown(column)) for column in matches])
            raise self.error(f"{both} could each be the {role} column; choose one with {flag}, or rename the others.")
        return matches[0] if matches else None

    def is_blank(self, column: str) -> bool:
        cells = self.frame[column]
        if cells.null_count() == len(cells) or cells.dtype != pl.String:
            return cells.null_count() == len(cells)
        return not (cells[0] or "").strip() and not cells.str.contains(r"\S").any()

    def is_numeric(self, column: str) -> bool:
        if self.frame[column].dtype != pl.String:
            return not self.is_blank(column)
        cells = [cell for cell in self.frame[column].drop_nulls().head(200) if cell.strip()]
        return sum(map(looks_numeric, cells)) > len(cells) / 2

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
        return finite(cells if cells.dtype != pl.String else self.parsed(cells, column))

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
            if other != column and self.frame[other].dtype == pl.String and self.is_numeric(other):
                cells = numbers.tidied(self.frame[other].head(1000))
                mark, doubtful = numbers.evident_mark(cells), cells.filter(numbers.two_way(cells))
                degrees = self.names[other] in ROLES["lat"] + ROLES["lon"]
                marks.add(mark or (doubtful[0][-4] if degrees and len(doubtful) else None))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def is_filler(self, rows: Ints) -> Mask:
        """Which of these rows are blank, a rule, a comment, units under the header, or the header again."""
        part = self.frame[rows].select(pl.all().cast(pl.String).fill_null("").str.strip_chars())
        joined = part.select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
        filler = joined.str.contains(r"^[\s\x1f\x1a=_*`-]*$|^#\D[^\x1f]*(\x1f[^\x1f\d]*)*$")
        filler |= joined == "\x1f".join(map(shown, self.frame.columns))
        result = filler.to_numpy().copy()
        if len(rows) and rows[0] == 0:
            result[0] |= all(_UNIT_WORD.fullmatch(cell) for cell in part.row(0))
        return result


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
