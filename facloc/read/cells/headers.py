"""What column names mean, and which row holds them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from facloc.errors import InputError

# The first name of each role wins over the others. For ids, every earlier name wins.
ROLES = {
    "x": ("x", "easting", "point_x", "xcoord", "x_coord", "x_coordinate"),
    "y": ("y", "northing", "point_y", "ycoord", "y_coord", "y_coordinate"),
    "lat": ("lat", "latitude", "intptlat"),
    "lon": ("lon", "lng", "long", "longitude", "intptlong", "intptlon"),
    "demand": ("demand", "weight", "volume", "quantity", "qty", "population"),
    "id": (
        *("id", "site_id", "store_id", "customer_id", "facility_id", "location_id", "geoid"),
        *("name", "site", "store", "customer", "facility", "zip", "zip_code", "postcode", "city"),
    ),
    "plant_cost": ("plant_cost",),
    "overhead": ("overhead",),
    "capacity": ("capacity", "max_capacity"),
    "k": ("k",),
    "matrix_site": ("site", "site_id", "customer", "customer_id"),
    "matrix_facility": ("facility", "facility_id", "candidate", "candidate_id", "depot"),
    "matrix_distance": ("distance", "dist"),
}
_KNOWN = {name for names in ROLES.values() for name in names}
_NUMBER = re.compile(r"[-+−(]?[$€£]?\d[\d.,' \xa0]*(e[-+]?\d+)?\)?", re.IGNORECASE)


def plain_name(header: str) -> str:
    """'Demand (t)' and 'Store ID' as 'demand' and 'store_id'."""
    name = re.sub(r"\s*[(\[].*[)\]]\s*$", "", unicodedata.normalize("NFKC", header))
    return re.sub(r"[\s._-]+", "_", name.strip(" \t#*:\u200b\ufeff").casefold())


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_header(head: Sequence[Sequence[str]], named: Collection[str], label: str) -> int:
    """The row of column names: as wide as the data, and with the most names that mean something."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise InputError(f"{label}: the file is empty; it needs a header such as id,x,y and a row per site.")
    widths = Counter(count for count in filled if count)
    usual = max(widths, key=lambda count: (widths[count] * count, count))
    wanted = _KNOWN | {plain_name(name) for name in named}
    scores: dict[int, tuple[int, int]] = {}
    for index, row in enumerate(head):
        if filled[index] < 0.6 * usual or (filled[index] == 1 and usual > 1):
            continue
        numbers = sum(map(looks_numeric, row))
        known = sum(plain_name(cell) in wanted for cell in row[:200])
        numeric_names = (
            not scores and numbers and (known or not row[0].strip() or _names_columns(row, head[index + 1 :]))
        )
        if (
            numbers >= filled[index] / 2
            and filled[index] >= usual - 1
            and not numeric_names
            and (filled[index] > 2 or usual <= 2)
        ):
            break
        scores[index] = known, filled[index]
    if not scores:
        raise InputError(
            f"{label}: no header row; the first row is data. Add a first line of column names, such as id,x,y."
        )
    return max(scores, key=lambda index: (*scores[index], -index))


def _names_columns(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row of numbers starts with a word where the rows below have none."""
    return not looks_numeric(row[0]) and all(looks_numeric(other[0]) for other in below if other) and bool(below)
