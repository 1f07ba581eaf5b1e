"""Workbooks: choose the sheet, and keep each cell's own kind."""

import io
from collections.abc import Sequence
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from facloc.errors import InputError, listing, quoted
from facloc.read.cells.headers import HEAD_ROWS, Expected, find_header
from facloc.read.cells.table import Table
from facloc.read.formats.frames import as_text, table_of
from facloc.read.formats.xlsx_markup import DAMAGED_MARKUP, cells_as_shown

Rows = list[list[Any]]


def read_workbook(data: bytes, label: str, expected: Expected, wanted: str | None, decimal: str | None) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _sheet_with_table(book, label) if wanted is None else _named_sheet(book, wanted, label)
        rows = _rows(sheet)
        for (row, column), text in cells_as_shown(data, sheet.name).items():
            _put(rows, row, column, text)
    except (CalamineError, *DAMAGED_MARKUP):
        raise InputError(f"{label}: not a readable workbook. Save it as .xlsx without a password, or as CSV.") from None
    label = f"{label}, sheet {quoted(sheet.name)}" if len(book.sheet_names) > 1 else label
    head = _as_text(rows[:HEAD_ROWS])
    at = find_header(head, expected, label)
    columns = [[row[index] for row in rows[at + 1 :]] for index in range(len(head[at]))]
    filled = [
        (name, cells) for name, cells in zip(head[at], columns, strict=True) if name or cells.count(None) < len(cells)
    ]
    return table_of(filled, label, decimal, first_row=at + 2)


def _rows(sheet: CalamineSheet, count: int | None = None) -> Rows:
    """From cell A1 on, with None for a blank and an error such as #N/A as its text."""
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True, empty_as_none=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def _as_text(rows: Rows) -> list[list[str]]:
    return [["" if cell is None else as_text(cell) for cell in row] for row in rows]


def _put(rows: Rows, row: int, column: int, text: str) -> None:
    """A formula without a value may lie beyond the cells that have one."""
    width = len(rows[0]) if rows else 0
    rows += [[None] * width for _ in range(row + 1 - len(rows))]
    for cells in rows if column >= width else []:
        cells += [None] * (column + 1 - width)
    rows[row][column] = text


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, wanted: str, label: str) -> CalamineSheet:
    names = book.sheet_names
    found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not found:
        raise InputError(f"{label}: no sheet {quoted(wanted)}. It has {listing(list(map(quoted, names)), most=12)}.")
    return _load(book, found[0])


def _sheet_with_table(book: CalamineWorkbook, label: str) -> CalamineSheet:
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [_load(book, sheet.name) for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise InputError(f"{label}: every sheet is hidden; name one as FILE#SHEET.")
    tables = [sheet for sheet in visible if _holds_numbers(_as_text(_rows(sheet, HEAD_ROWS)))]
    if len(tables) > 1:
        raise InputError(
            f"{label}: sheets {listing([quoted(sheet.name) for sheet in tables])} each hold a table; choose one as "
            f"FILE#SHEET, such as {quoted('#' + tables[0].name)} after the file's name, or for sites with --sheet."
        )
    return (tables or visible)[0]


def _holds_numbers(head: Sequence[Sequence[str]]) -> bool:
    """Whether two rows each have two cells with digits, which a sheet of notes does not."""
    return sum(sum(any(map(str.isdigit, cell)) for cell in row) >= 2 for row in head) >= 2
