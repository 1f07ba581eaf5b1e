"""Land and water, to a minute of arc."""

import numpy as np

from facloc.arrays import Floats, Mask
from facloc.gazetteer.tables import FOLDER

CELLS_PER_DEGREE, ROWS_PER_BAND = 60, 120  # Bands are packed apart, so that a study unpacks only its own.
_ROWS, _COLUMNS = 180 * CELLS_PER_DEGREE, 360 * CELLS_PER_DEGREE


def is_ashore(coordinates: Floats) -> Mask:
    """On land or in a cell next to it, since the coast is drawn less finely than towns stand on it."""
    lat, lon = coordinates
    steps = np.arange(-1, 2)
    rows = np.clip(((90 - lat) * CELLS_PER_DEGREE).astype(int)[:, None] + np.repeat(steps, 3), 0, _ROWS - 1)
    columns = (np.floor((lon + 180) * CELLS_PER_DEGREE).astype(int)[:, None] + np.tile(steps, 3)) % _COLUMNS
    bands, is_land = rows // ROWS_PER_BAND, np.zeros(rows.shape, bool)
    with np.load(FOLDER / "land.npz") as packed:
        for band in np.flatnonzero(np.bincount(bands.ravel())):
            own = bands == band
            is_land[own] = packed[str(band)][rows[own] % ROWS_PER_BAND, columns[own] // 8] & (128 >> columns[own] % 8)
    return is_land.sum(axis=1) > 0
