"""The two things in an .xlsx file that calamine does not report: uncomputed formulas and shown zeros."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from facloc.read.cells.table import UNCOMPUTED

DAMAGED_MARKUP = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError)
_WORKBOOK, _LINKS, _STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
_PADDING = re.compile(r"00+([- ]0+)*")  # Such as the 00000 and 00000-0000 of ZIP codes.
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def cells_as_shown(data: bytes, sheet: str) -> dict[tuple[int, int], str]:
    """Text for the cells whose stored value misleads, by row and column from 0. Other kinds of workbook have none."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _WORKBOOK not in archive.namelist():
            return {}
        workbook = ElementTree.fromstring(archive.read(_WORKBOOK))
        markup, paddings = archive.read(_part_of(sheet, workbook, archive)), _paddings(archive)
    if not paddings and not _FORMULA.search(markup):
        return {}
    # Libraries that cannot compute write 0 for every formula, and ask the spreadsheet to compute on opening.
    never_computed = any(part.get("fullCalcOnLoad") in ("1", "true") for part in workbook.iterfind("{*}calcPr"))
    shown, results = {}, {}
    for position, cell in _cells(markup):
        value, kind = cell.findtext("{*}v") or "", cell.get("t", "n")
        if cell.find("{*}f") is not None and kind == "n":
            results[position] = value
        if kind == "n" and value.isdecimal() and cell.get("s") in paddings:
            shown[position] = _padded(value, paddings[cell.get("s", "")])
    placeholders = ("", "0") if never_computed and set(results.values()) <= {"", "0"} else ("",)
    return shown | {position: UNCOMPUTED for position, value in results.items() if value in placeholders}


def _part_of(sheet: str, workbook: Element, archive: zipfile.ZipFile) -> str:
    entries = {entry.get("name"): entry for entry in workbook.iterfind("{*}sheets/{*}sheet")}
    link = {name.rpartition("}")[2]: value for name, value in entries[sheet].items()}["id"]
    targets = {entry.get("Id"): entry.get("Target", "") for entry in ElementTree.fromstring(archive.read(_LINKS))}
    return posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")


def _paddings(archive: zipfile.ZipFile) -> dict[str, str]:
    """The number formats that add leading zeros, by the number of each style that has one."""
    if _STYLES not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read(_STYLES))
    formats = {
        entry.get("numFmtId"): re.sub(r'\[\$[^]]*\]|[\\"]|;.*', "", entry.get("formatCode", ""))
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    codes = [formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(number): code for number, code in enumerate(codes) if _PADDING.fullmatch(code)}


def _padded(digits: str, code: str) -> str:
    places = code.count("0")
    return digits if len(digits) > places else code.replace("0", "{}").format(*digits.zfill(places))


def _cells(markup: bytes) -> Iterator[tuple[tuple[int, int], Element]]:
    """A row or a cell that does not state its place follows the one before it."""
    row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(markup)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 1)), 0
        for cell in element:
            column = _column_number(cell.get("r", "")) or column + 1
            yield (row - 1, column - 1), cell
        element.clear()


def _column_number(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
