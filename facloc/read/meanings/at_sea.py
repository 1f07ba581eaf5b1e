"""Coordinates that lie at sea as given, and on land if read another way."""

import numpy as np

from facloc.arrays import Floats
from facloc.errors import quoted
from facloc.read.cells.table import Table, shown
from facloc.read.meanings.coordinates import Located

_SAMPLE = 500
_MOSTLY_ASHORE, _CLEARLY_MORE = 0.85, 0.35  # Shares of the rows: for the other reading, and its lead.
_FEW_ROWS, _LEAD_IF_FEW = 20, 0.75  # A few places on a coast can fall either way by chance.
_FAR_DEGREES = 10
_ANTARCTICA = -60  # America's east coast lands there when swapped.


def refuse_misreading(table: Table, located: Located, values: Floats, sites: Floats | None = None) -> None:
    """For facilities, the other reading must also bring them among the `sites`."""
    sample = values[:, :: values.shape[1] // _SAMPLE + 1]
    needed = _share_ashore(sample) + (lead := _CLEARLY_MORE if sample.shape[1] >= _FEW_ROWS else _LEAD_IF_FEW)
    if needed > 1 or (sites is None and sample.shape[1] == 1):
        return
    lat, lon = (quoted(shown(located.columns[axis])) for axis in ("lat", "lon"))
    swap = "Exchange the two headers" if lat != lon else "Write the latitude first"
    for other, cause, fix in (
        (np.degrees(sample), "read as radians", "Convert them to degrees"),
        (sample[::-1], "with latitude and longitude swapped", swap),
    ):
        is_possible = (np.abs(other[0]) <= 90).all() and (np.abs(other[1]) <= 360).all()
        if sites is not None and is_possible:
            middle = np.median(sites[:, :: sites.shape[1] // _SAMPLE + 1], axis=1, keepdims=True)
            is_possible = 2 * np.abs(other - middle).mean() + _FAR_DEGREES < np.abs(sample - middle).mean()
        if is_possible and _share_ashore(other) >= max(_MOSTLY_ASHORE, needed):
            raise table.error(
                f"{1 - needed + lead:.0%} of the places lie at sea or in Antarctica, but on land {cause}. {fix}. "
                f"If they really are there, say so with --lat {lat} --lon {lon}."
            )


def _share_ashore(coordinates: Floats) -> float:
    from facloc.gazetteer.land import is_ashore

    return float((is_ashore(coordinates) & (coordinates[0] > _ANTARCTICA)).mean())
