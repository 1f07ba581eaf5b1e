"""The one table reader: any file format, or data already in memory."""

import io
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from facloc.errors import InputError, listing, quoted
from facloc.read.cells.headers import ROLES, find_header, plain_name
from facloc.read.cells.table import Table, distinct_names
from facloc.read.files import as_utf8, label_of, read_bytes
from facloc.read.formats.delimited import HEAD_ROWS, NumericColumns, read_delimited
from facloc.settings import Origin, Schema


def read_table(
    source: Any,
    origin: Origin,
    settings: Schema,
    numeric: NumericColumns,
    named: Collection[str] = (),
    sheet: str | None = None,
    array_names: Sequence[str] = ("x", "y", "demand"),
) -> Table:
    """`origin` names data that has no file. `named` are column names that the user gave."""
    if isinstance(source, Path):
        table = _from_file(source, origin, settings, numeric, named, sheet)
    else:
        table = _from_memory(source, str(origin), settings.decimal, array_names)
    if not len(table):
        raise table.error("no rows; it needs a header and at least one row of data below it.")
    return table


def _from_file(
    path: Path,
    origin: Origin,
    settings: Schema,
    numeric: NumericColumns,
    named: Collection[str],
    sheet: str | None,
) -> Table:
    label = label_of(path)
    try:
        data = read_bytes(path)
    except InputError as error:
        raise InputError(f"{origin}: {error}" if origin.in_scenario else str(error)) from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(data, label, named, sheet, settings.decimal)
    if sheet is not None:
        raise settings.error("sheet", f"{label} is not a workbook; remove the sheet setting.")
    if data.startswith(b"PAR1"):
        try:
            return _from_memory(pl.read_parquet(io.BytesIO(data)), label, settings.decimal, ())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError(f"{label}: the Parquet data is damaged or cut short; export it again.") from None
    data = as_utf8(data, label, settings.encoding)
    if data[:200].lstrip().startswith((b"{", b"[{")) or path.suffix.lower() in (".json", ".geojson"):
        return _from_geojson(data, label, settings.decimal)
    return read_delimited(data, label, named, numeric, settings.decimal)


def _from_workbook(data: bytes, label: str, named: Collection[str], sheet: str | None, decimal: str | None) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if sheet is not None:
            wanted = [name for name in names if name.casefold() == sheet.casefold()]
            wanted = wanted or [name for number, name in enumerate(names, 1) if str(number) == sheet]
            if not wanted:
                raise InputError(
                    f"{label}: no sheet {quoted(sheet)}. It has {listing(list(map(quoted, names)), most=12)}."
                )
            names = wanted
        heads = {}
        for name in names:
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
            if sheet is not None or loaded.visible == "visible":
                heads[name] = [[cell or "" for cell in row] for row in loaded.to_polars().rows()]
        name = _sheet_with_table(heads, label)
        label = f"{label}, sheet {quoted(name)}" if len(book.sheet_names) > 1 else label
        at = find_header(heads[name], named, label)
        body = book.load_sheet(name, header_row=None, skip_rows=at + 1, schema_sample_rows=None).to_polars()
    except fastexcel.FastExcelError:
        raise InputError(f"{label}: not a readable workbook. Save it as .xlsx without a password, or as CSV.") from None
    columns = map(_text_or_numbers, body.rename(dict(zip(body.columns, distinct_names(heads[name][at]), strict=False))))
    return Table(label, pl.DataFrame(list(columns)), range(at + 2, at + 2 + body.height), decimal=decimal)


def _sheet_with_table(heads: Mapping[str, list[list[str]]], label: str) -> str:
    def holds_numbers(head: list[list[str]]) -> bool:
        return sum(sum(any(map(str.isdigit, cell)) for cell in row) >= 2 for row in head) >= 2

    tables = [name for name, head in heads.items() if holds_numbers(head)]
    if len(tables) > 1:
        raise InputError(
            f"{label}: sheets {listing(list(map(quoted, tables)))} each hold a table; choose one with --sheet."
        )
    if not heads:
        raise InputError(f"{label}: every sheet is hidden; name one with --sheet.")
    return (tables or list(heads))[0]


def _from_geojson(text: bytes, label: str, decimal: str | None) -> Table:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{label}, line {error.lineno}: not valid JSON ({error.msg}); export it again.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{label}: nested too deeply, or a number too long, to be GeoJSON points.") from None
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list) or not all(isinstance(item, dict) and "geometry" in item for item in features):
        raise InputError(f"{label}: not GeoJSON; expected a FeatureCollection of points.")
    rows = []
    for number, feature in enumerate(features, 1):
        shape, properties = (
            feature["geometry"] or {"type": "Point", "coordinates": ["", ""]},
            feature.get("properties"),
        )
        position = shape.get("coordinates") if isinstance(shape, dict) and shape.get("type") == "Point" else None
        if not isinstance(position, list) or len(position) < 2:
            raise InputError(f"{label}, feature {number}: not a point; export the features' centroids instead.")
        row = ({"id": feature["id"]} if "id" in feature else {}) | (properties if isinstance(properties, dict) else {})
        # The geometry says where the feature is, unless the properties show it to be plain x and y.
        if [row.get("x"), row.get("y")] != position[:2] or "facloc" not in document:
            row = {key: value for key, value in row.items() if plain_name(key) not in ROLES["lat"] + ROLES["lon"]}
            row |= {"lon": position[0], "lat": position[1]}
        rows.append(row)
    return replace(_from_memory(rows, label, decimal, ()), row_word="feature")


def _from_memory(data: Any, label: str, decimal: str | None, array_names: Sequence[str]) -> Table:
    lines = None
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        columns: Any = data.lazy().collect().to_dict()
    elif hasattr(data, "reset_index") and hasattr(data, "columns"):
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
        columns = _array_columns(data, label, array_names)
    items = list(columns.items())
    names = distinct_names([str(key) for key, _ in items])
    series = [_series(name, cells) for name, (_, cells) in zip(names, items, strict=True)]
    if len({len(cells) for cells in series}) > 1:
        raise InputError(f"{label}: the columns have different lengths; give each one a value for every row.")
    frame = pl.DataFrame(series)
    if lines is not None:
        return Table(label, frame, lines, "line", ".")
    return Table(label, frame, range(1, frame.height + 1), decimal=decimal)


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


def _series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return _text_or_numbers(cells.alias(name))
    if isinstance(getattr(cells, "dtype", None), np.dtype) and cells.dtype.kind in "fiu":
        return _text_or_numbers(pl.Series(name, np.asarray(cells), nan_to_null=True))
    cells = [cells] if np.isscalar(cells) else cells
    cells = [None if cell is None or str(cell) in ("nan", "<NA>") else cell for cell in cells]
    if all(cell is None or (isinstance(cell, float) or (type(cell) is int and abs(cell) < 2**53)) for cell in cells):
        return pl.Series(name, cells, pl.Float64, strict=False)
    return pl.Series(
        name,
        [None if cell is None else str(cell).encode(errors="replace").decode() for cell in cells],
        pl.String,
    )


def _text_or_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_integer():
        return cells
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series(cells.name, [None] * len(cells), pl.String)
    return cells.cast(pl.String)
