"""Data that is already in memory: data frames, columns, rows and arrays."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from facloc.errors import InputError
from facloc.read.cells.durations import as_clock
from facloc.read.cells.table import UNREADABLE, Table, distinct_names

_LARGEST_EXACT_INTEGER = 2**53
_MISSING = ("nan", "<NA>", "NaT")  # As numpy and pandas print a blank.


def read_frame(data: Any, label: str, decimal: str | None, array_names: Sequence[str]) -> Table:
    lines = None
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        columns: Any = data.lazy().collect().to_dict()
    elif is_pandas(data):
        if data.index.names == [None] and data.index.inferred_type == "string":
            data = data.rename_axis("id")
        levels = [name for name in data.index.names if name is not None and name not in data.columns]
        columns = data.reset_index(levels) if levels else data
    elif isinstance(data, Mapping):
        columns = data if not all(map(np.isscalar, data.values())) else {key: [cell] for key, cell in data.items()}
    elif isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        columns = {key: [row.get(key) for row in data] for key in dict.fromkeys(key for row in data for key in row)}
        lines = [row.line for row in data] if data and all(hasattr(row, "line") for row in data) else None
    else:
        return replace(table_of(_array_columns(data, label, array_names).items(), label, decimal), has_header=False)
    table = table_of(columns.items(), label, decimal)
    return table if lines is None else replace(table, rows=lines, row_word="line", decimal=".")


def table_of(columns: Iterable[tuple[object, Any]], label: str, decimal: str | None, first_row: int = 1) -> Table:
    """A table from pairs of a header and its cells."""
    pairs = list(columns)
    names = distinct_names([as_text(header) for header, _ in pairs])
    read = {name: _column(name, cells) for name, (_, cells) in zip(names, pairs, strict=True)}
    if len({len(cells) for cells, _ in read.values()}) > 1:
        raise InputError(f"{label}: the columns have different lengths; give each one a value for every row.")
    frame = pl.DataFrame([cells for cells, _ in read.values()])
    stored = {name: numbers for name, (_, numbers) in read.items() if numbers is not None}
    return Table(label, frame, range(first_row, first_row + frame.height), decimal=decimal, stored=stored)


def is_pandas(data: object) -> bool:
    return hasattr(data, "reset_index") and hasattr(data, "columns")


def _array_columns(data: Any, label: str, names: Sequence[str]) -> dict[str, Any]:
    try:
        array = np.asarray(data, float)
    except (TypeError, ValueError):
        array = np.empty(())
    if array.ndim != 2 or (names and not 2 <= array.shape[1] <= len(names)):
        shape = f" of {', '.join(names)}" if names else ""
        raise InputError(
            f"{label}: expected a file, a data frame, rows like {{id: A, x: 1, y: 2}} or a 2-D array{shape}."
        )
    return dict(zip(names or map(str, range(1, array.shape[1] + 1)), np.ascontiguousarray(array.T), strict=False))


def _column(name: str, cells: Any) -> tuple[pl.Series, pl.Series | None]:
    """The cells as text or as numbers; and, if they are a mix, those that are numbers."""
    if isinstance(cells, pl.Series):
        return _text_or_numbers(cells).alias(name), None
    if isinstance(getattr(cells, "dtype", None), np.dtype) and cells.dtype.kind in "fiu":
        return _text_or_numbers(pl.Series(name, np.asarray(cells), nan_to_null=True)), None
    cells = [cells] if np.isscalar(cells) else list(cells)
    if set(map(type, cells)) <= {float, type(None)}:
        return pl.Series(name, cells, pl.Float64).fill_nan(None), None
    cells = [None if cell is None or str(cell) in _MISSING else cell for cell in cells]
    numbers = pl.Series(name, [float(cell) if _is_number(cell) else None for cell in cells], pl.Float64)
    if numbers.null_count() == cells.count(None):
        return numbers, None
    text = pl.Series(name, [None if cell is None else as_text(cell) for cell in cells], pl.String)
    return text, numbers if numbers.null_count() < len(numbers) else None


def _is_number(cell: object) -> bool:
    if type(cell) is int or (isinstance(cell, np.integer) and not isinstance(cell, np.timedelta64)):
        return abs(int(cell)) < _LARGEST_EXACT_INTEGER
    return isinstance(cell, float | np.floating)


def as_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, np.timedelta64):
        return as_clock(float(cell / np.timedelta64(1, "s")))
    if isinstance(cell, datetime.timedelta):
        return as_clock(cell.total_seconds())
    return str(cell).encode(errors="replace").decode()


def _text_or_numbers(cells: pl.Series) -> pl.Series:
    kind = cells.dtype
    if kind.is_integer():
        return cells
    if kind.is_numeric():
        return cells.cast(pl.Float64)
    if kind == pl.Duration:
        seconds = cells.dt.total_seconds(fractional=True)
        return seconds.replace_strict({s: as_clock(s) for s in seconds.drop_nulls().unique()}, return_dtype=pl.String)
    if kind == pl.Datetime:
        # A time zone that this machine does not know must not stop a study that never uses the column.
        return cells.to_physical().cast(pl.Datetime(getattr(kind, "time_unit", "us"))).cast(pl.String)
    if kind in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Time, pl.Null):
        return cells.cast(pl.String)
    return pl.repeat(UNREADABLE, len(cells), dtype=pl.String, eager=True).set(cells.is_null(), None)
