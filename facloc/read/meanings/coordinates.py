"""Where each row is: two columns of numbers or degrees, or one column of points."""

import itertools
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from facloc.arrays import Floats
from facloc.errors import InputError, quoted
from facloc.read.cells.numbers import tidied
from facloc.read.cells.projections import is_projected
from facloc.read.cells.table import Table, finite, shown
from facloc.read.meanings.faults import Fault, not_numbers
from facloc.records import record

AXES = ("x", "y", "lat", "lon")
_PART = r"\d+(?:[.,]\d+)?"
_DEGREES = (
    rf"^(?<before>[NSEW])?\s*(?<sign>[-+−])?\s*(?<degrees>{_PART})"
    rf"(?:\s*[°oD:\s]\s*(?:(?<minutes>{_PART})(?:\s*['′’´M:\s]\s*(?:(?<seconds>{_PART})\s*(?:\"|”|''|′′|’’)?)?)?)?)?"
    r"\s*(?<after>[NSEW])?$"
)
_WKT = r"(?i)^\s*(?:SRID=\d+;\s*)?POINT\s*[ZM]*\s*\(\s*([^\s()]+)\s+([^\s()]+)(?:\s+[^\s()]+)*\s*\)\s*$"
_HALF = r"[-+−NSEW]?\s*\d[\d.°º'\"′″’”\s]*[NSEW]?"
# A bare 45,712 is one number, so a pair needs a space, a semicolon, a point or a degree sign.
_PAIR = rf"^\s*[(\[]?\s*({_HALF})\s*[,;]\s*({_HALF})\s*[)\]]?\s*$"
_SPACED_PAIR = rf"^\s*({_HALF}[NS]|[-+]?\d+\.\d+)\s+({_HALF}[EW]|[-+]?\d+\.\d+)\s*$"
_ONE_NUMBER = r"^\s*[-+−]?(\d+,\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3},\d{3}\.\d+)\s*$"


@record
class Located:
    """`values` is (2, rows): x and y, or latitude and longitude."""

    values: Floats
    globe: bool
    columns: dict[str, str]
    faults: list[Fault]


def locate(table: Table, named: Mapping[str, str | None], globe: bool | None = None) -> Located | None:
    """The coordinates, if the table has any. `named` holds the user's names for x, y, lat and lon."""
    asked = [kind for kind, axes in ((True, ("lat", "lon")), (False, ("x", "y"))) if any(map(named.get, axes))]
    if len(asked) > 1:
        raise table.error("both x/y and lat/lon columns are named; keep one pair.")
    kinds = asked or ([True, False] if globe is not False else [False, True])
    # A plain name of either kind wins over a longer one, such as 'Customer Latitude'.
    for hints, on_globe in itertools.product((False, True), kinds):
        axes = ("lat", "lon") if on_globe else ("x", "y")
        first, second = (table.find(axis, named.get(axis), hints) for axis in axes)
        if first is not None and first == second:
            return _from_one_column(table, first, on_globe)
        if first is not None and second is not None and not (table.is_blank(first) and table.is_blank(second)):
            if on_globe:
                return _on_globe(table, table.frame[first], table.frame[second], first, second)
            return _on_plane(np.stack([table.numbers(first), table.numbers(second)]), first, second)
    pairs = [] if asked else [column for column in table.frame.columns[:200] if _holds_points(table.frame[column])]
    if len(pairs) > 1:
        both = " and ".join(quoted(shown(column)) for column in pairs[:2])
        raise table.error(f"{both} both hold points; name one as both --lat and --lon.")
    return _from_one_column(table, pairs[0], globe) if pairs else None


def no_coordinates(table: Table, fix: str) -> InputError:
    lacking = "no x and y, or lat and lon, with values in them, and no postcode or city"
    return table.error(f"{lacking}. The header has {table.column_list()}. {fix}.")


def _split(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    pair = cells.set(cells.str.contains(_ONE_NUMBER).fill_null(False), None)
    first, second = (pair.str.extract(_PAIR, i).fill_null(pair.str.extract(_SPACED_PAIR, i)) for i in (1, 2))
    return first, second


def _holds_points(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    sample = cells.drop_nulls().head(50)
    return int((sample.str.contains(_WKT) | _split(sample)[0].is_not_null()).sum()) > len(sample) / 2


def _from_one_column(table: Table, column: str, globe: bool | None) -> Located:
    cells = table.text(column)
    if cells.str.contains(_WKT).any():
        east, north = cells.str.extract(_WKT, 1), cells.str.extract(_WKT, 2)
        values = np.stack([finite(part.cast(pl.Float64, strict=False)) for part in (east, north)])
        systems = cells.str.extract(r"(?i)^SRID=(\d{1,9});").drop_nulls().unique().cast(pl.Int64)
        if len(systems) > 1:
            raise table.error(
                f"{quoted(shown(column))} mixes SRID {systems.min()!s} and {systems.max()!s}; convert it to one."
            )
        beyond_degrees = (np.abs(values) > 360).any(axis=0).sum() > np.isfinite(values[0]).sum() / 2
        projected = beyond_degrees or any(map(is_projected, systems))
        if globe is False or (globe is None and projected):
            return _on_plane(values, column, column)
        return _on_globe(table, north, east, column, column)
    first, second = _split(cells)
    header = shown(column).casefold()
    if globe is False or (globe is None and re.fullmatch(r"\W*x[\W_]*y\W*", header)):
        return _on_plane(
            np.stack([finite(table.parsed(part, column, True)) for part in (first, second)]), column, column
        )
    if re.search("(lon|lng).*lat", header):
        first, second = second, first
    return _on_globe(table, first, second, column, column)


def _on_plane(values: Floats, x: str, y: str) -> Located:
    return Located(values, False, {"x": x, "y": y}, [not_numbers(values[0], x), not_numbers(values[1], y)])


def _on_globe(table: Table, north: pl.Series, east: pl.Series, lat: str, lon: str) -> Located:
    values = np.stack([degrees(table, north, lat, "NS"), degrees(table, east, lon, "EW")])
    size = np.abs(values)
    metres = np.nanmax(size, initial=0) > 1000
    fix = "If these are projected metres, name the columns with --x and --y"
    if not metres:
        fix = "If latitude and longitude are swapped, swap them back or name them with --lat and --lon"
    faults = [
        not_numbers(values[0], lat, "a latitude"),
        not_numbers(values[1], lon, "a longitude"),
        Fault(size[0] > 90, f"latitude {quoted(shown(lat))} is beyond 90 degrees", fix, lat),
        Fault(
            size[1] > 360,
            f"longitude {quoted(shown(lon))} is beyond 360 degrees",
            fix if metres else "Correct it",
            lon,
        ),
        Fault(
            (values[0] == 0) & (values[1] == 0),
            "the position is exactly 0,0, which usually means a failed geocode,",
            "Geocode them again",
        ),
    ]
    return Located(values, True, {"lat": lat, "lon": lon}, faults)


def degrees(table: Table, cells: pl.Series, column: str, hemispheres: str) -> Floats:
    """Decimal degrees, or degrees, minutes and seconds; NaN for anything else."""
    if cells.dtype != pl.String:
        return finite(cells)
    values = cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return finite(values)
    values = values.fill_null(tidied(cells).cast(pl.Float64, strict=False))
    # 12d 30m 15s ends in a unit, where 12°30'15"S ends in a hemisphere.
    tidy = cells.str.replace(r"(\dm\s*[\d.]+)s", "${1}").str.to_uppercase().str.normalize("NFKC").str.strip_chars()
    parts = tidy.str.extract_groups(_DEGREES).struct.unnest()
    whole, minutes, seconds = (
        finite(parts[name].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
        for name in ("degrees", "minutes", "seconds")
    )
    letter = parts["before"].fill_null(parts["after"]).fill_null("").to_numpy()
    minus = parts["sign"].is_in(["-", "−"]).fill_null(False).to_numpy()
    has_minutes, has_seconds = ~np.isnan(minutes), ~np.isnan(seconds)
    wrong = (minutes >= 60) | (seconds > 60) | (has_minutes & (whole % 1 > 0)) | (has_seconds & (minutes % 1 > 0))
    wrong |= ~np.isin(letter, ["", *hemispheres]) | (minus & (letter == hemispheres[0]))
    wrong |= (parts["before"].is_not_null() & parts["after"].is_not_null()).to_numpy()
    size = whole + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    angles = np.where(wrong, np.nan, np.where(minus | (letter == hemispheres[1]), -size, size))
    return np.where(values.is_null().to_numpy(), angles, finite(values))
