"""Columns of numbers as people write them. The decimal mark is decided once for a whole column."""

import re

import polars as pl

_NUMBER = re.compile(r"[-+−(]?[$€£]?\d[\d.,' \xa0]*(e[-+]?\d+)?\)?", re.IGNORECASE)
TWO_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_MARKS = {".": (r"\.", ","), ",": (",", r"\.")}
# Letters that multiply a number are not units, and may not be dropped.
_UNIT = r"^[$€£¥]\s*|\s*(?:[$€£¥%]|(?:kg|km|t|m|mi|lb|lbs|tons?|tonnes?|units?|pcs|pallets?|USD|EUR|GBP|m[23]))$"


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def tidied(cells: pl.Series) -> pl.Series:
    """Without padding, wide digits, grouping spaces, a unit that all cells share, or odd minus signs."""
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace(r"^[−–]\s*", "-")
    cells = cells.str.replace(r"^([-(])([$€£¥])\s*", "${2}${1}").str.replace(r"^(\(.*?)\s*([$€£¥])\)$", "${1}) ${2}")
    units = cells.filter(cells.str.contains(r"\d")).str.extract(f"({_UNIT})").str.strip_chars()
    if units.n_unique() == 1 and not units.null_count():
        cells = cells.str.replace(_UNIT, "")
    cells = cells.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}")
    grouped = cells.str.contains(r"^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d+)?$").fill_null(False)
    return cells.str.replace_all("[ '’]", "").zip_with(grouped, cells) if grouped.any() else cells


def _fits(cells: pl.Series, mark: str) -> pl.Series:
    decimal, group = _MARKS[mark]
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return cells.str.contains(rf"^[+-]?(({whole})({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?$").fill_null(False)


def evident_mark(cells: pl.Series) -> str | None:
    """The decimal mark of most of the cells that can be read only one way."""
    point, comma = _fits(cells, "."), _fits(cells, ",")
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    return None if points == commas == 0 else "." if points >= commas else ","


def two_way(cells: pl.Series) -> pl.Series:
    """Which cells, like 1,250, are one number with a decimal comma and another with a decimal point."""
    return cells.str.contains(f"^{TWO_WAY}$").fill_null(False)


def looks_grouped(cells: pl.Series, mark: str) -> bool:
    """Whether, as in 1.250 beside 980, the mark is used in a way that no program writes decimals."""
    padded = two_way(cells) & cells.str.ends_with("0") & cells.str.contains(mark, literal=True)
    return bool(padded.any() and cells.str.contains(r"^[+-]?\d+$").any())


def to_floats(cells: pl.Series, mark: str) -> pl.Series:
    """Null where a cell is not a number with this decimal mark."""
    plain = cells.str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~_fits(cells, mark), None)
