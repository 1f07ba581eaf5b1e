"""CSV and its relatives: find the separator and the header, then let polars read the rest."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import polars as pl

from facloc.errors import InputError, quoted
from facloc.read.cells.headers import HEAD_ROWS, Expected, find_header
from facloc.read.cells.numbers import TWO_WAY, looks_numeric
from facloc.read.cells.table import Table, distinct_names

MOST_COLUMNS = 20_000
_HEAD_BYTES = 1 << 20
_SEPARATORS = "\t;|,"


def read_delimited(data: bytes, label: str, expected: Expected, decimal: str | None) -> Table:
    """`data` is UTF-8. Columns that are not expected to be numbers stay text."""
    if b"\r" in data and re.search(rb"\r(?!\n)", data):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    declared = re.match(rb'(?i)"?sep=([\t;|,: ])"?[\t;|,]*(?=\r?\n)', data)
    start = (data if len(data) <= _HEAD_BYTES else data[: data.rfind(b"\n", 0, _HEAD_BYTES) + 1]).decode()
    start = start[declared.end() :] if declared else start
    separator = declared[1].decode() if declared else _separator(start, label)
    head, ends = _head(start, separator, label)
    at = find_header(head, expected, label)
    if len(head[at]) > MOST_COLUMNS:
        raise InputError(f"{label}: more than {MOST_COLUMNS:,} columns; give a matrix in its long form.")
    header = list(head[at])
    while not header[-1].strip():
        header.pop()
    # Two more columns catch cells beyond the header, which mean that a row has slipped.
    names = distinct_names([*header, "", ""])
    body = data, start.count("\n", 0, ends[at]) + (not start[: ends[at]].endswith("\n"))
    types, mark = _number_types(head[at + 1 :], names, expected.numeric(names[:-2]), decimal, separator)
    if mark == "," and re.search(rb"\.\d", data):
        # polars would take the point in 1.250 for a decimal mark as well.
        types = {name: kind for name, kind in types.items() if kind == pl.Int64}
    frame = None
    if not re.search(re.escape(separator.encode()) + b' +"', data if b'"' in data else b""):
        frame = _read(body, separator, names, types, mark) if types else None
        mark = mark if frame is not None else None
        frame = _read(body, separator, names, {}, None) if frame is None else frame
    if frame is None:
        text = "".join(data.decode().split("\n", body[1])[body[1] :])
        frame, mark = _read_leniently(text, separator, names, label, at + 2), None
    usual = None if separator == ";" else "."
    if separator in "\t|" and not any(re.search(r"\d\.\d", cell) for row in head for cell in row):
        usual = None
    table = Table(label, frame, range(at + 2, at + 2 + frame.height), "row", decimal, mark, usual)
    return _without_overflow(table, names[-2:], len(head[at]) > len(header), separator)


def _head(text: str, separator: str, label: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each one ends."""
    stream = io.StringIO(text, newline="\n")
    rows, ends = [], []
    with contextlib.suppress(csv.Error):
        for row in islice(csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True), HEAD_ROWS):
            rows.append(row)
            ends.append(stream.tell())
    if not rows and text.strip():
        raise InputError(f"{label}: the first row is too long to be a header; check that this is a table.")
    return rows, ends


def _separator(text: str, label: str) -> str:
    """The one that cuts the most rows into the same number of cells; the comma last, as numbers hold it too."""

    def evenness(separator: str) -> tuple[int, bool]:
        if separator not in text:
            return 0, False
        rows = [row for row in _head(text, separator, label)[0] if len(row) > 1]
        widths = Counter(map(len, rows)).most_common(1)
        return (widths[0][1] if widths else 0), any(looks_numeric(cell) for row in rows for cell in row)

    scores = {separator: evenness(separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    # A title with commas can tip the count, but a header has no decimal commas to be cut at.
    for separator in _SEPARATORS[:-1]:
        if best == "," and scores[separator][1] and scores[separator][0] >= max(2, 0.7 * scores[","][0]):
            return separator
    return best if scores[best][0] else ","


def _number_types(
    sample: list[list[str]], names: list[str], numeric: Collection[str], decimal: str | None, separator: str
) -> tuple[dict[str, type[pl.DataType]], str | None]:
    """The columns whose first cells are plain numbers that can be read only one way, and their mark."""
    types: dict[str, type[pl.DataType]] = {}
    mark = decimal
    for position, name in enumerate(names):
        if name not in numeric:
            continue
        cells = [row[position] for row in sample if position < len(row) and row[position]]
        joined = "\n".join(cells)
        if re.search(r"^0\d", joined, re.MULTILINE):
            continue  # Leading zeros may belong to an id.
        seen = "," if "," in joined else "."
        if re.fullmatch(r"[-\d\n]+", joined, re.ASCII):
            types[name] = pl.Int64
        elif re.fullmatch(rf"[-+\deE{seen}\n]+", joined, re.ASCII) and seen == (mark or seen) != separator:
            sure = any(cell.count(seen) == 1 and not re.fullmatch(TWO_WAY, cell) for cell in cells)
            if sure or decimal:
                types[name], mark = pl.Float64, seen
    return types, mark


def _read(
    body: tuple[bytes, int],
    separator: str,
    names: list[str],
    types: dict[str, type[pl.DataType]],
    mark: str | None,
) -> pl.DataFrame | None:
    """`body` is the whole file and the number of lines above its rows."""
    try:
        return pl.read_csv(
            body[0],
            skip_lines=body[1],
            has_header=False,
            separator=separator,
            schema={name: types.get(name, pl.String) for name in names},
            decimal_comma=mark == ",",
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
    except (pl.exceptions.ComputeError, pl.exceptions.NoDataError):
        return None


def _read_leniently(text: str, separator: str, names: list[str], label: str, first_row: int) -> pl.DataFrame:
    """For inch marks, quoted words and padding around quotes, which polars does not accept."""
    cut = re.escape(separator)
    text = re.sub(rf'(?<=[^\s{cut}])" +(?={cut}|\r?$)', '"', text, flags=re.MULTILINE)
    starts_with_quoted_word = rf'(?<![^{cut}\n])"[^"{cut}\n]+"[^"{cut}\r\n][^{cut}\r\n]*'
    text = re.sub(starts_with_quoted_word, lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
    rows: list[list[str | None]] = []
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            rows.append([*(cell or None for cell in row), *[None] * len(names)][: len(names)])
    except csv.Error:
        raise InputError(
            f"{label}, row {first_row + len(rows)}: a quotation mark is not closed; close it or remove it."
        ) from None
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _without_overflow(table: Table, overflow: list[str], unnamed: bool, separator: str) -> Table:
    """`unnamed` says that the header itself had room for more cells."""
    for column in [] if unnamed else overflow:
        if not table.is_blank(column):
            rows = table.frame[column].str.contains(r"\S").fill_null(False).arg_true().to_numpy()
            for row in rows[~table.is_filler(rows)][:1]:
                raise InputError(
                    f"{table.label}, {table.where(row)}: more cells than the header has columns "
                    f"({quoted(table.cell(column, row))} is extra). Quote any cell that holds {quoted(separator)}."
                )
    return replace(table, frame=table.frame.drop(overflow))
