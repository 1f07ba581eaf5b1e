"""Whether columns called x and y may really be longitude and latitude."""

import numpy as np

from facloc.arrays import Floats
from facloc.records import record

_SAMPLE_POINTS = 5000
_OFFSET = 0.25  # A made-up square starts at the origin; a real region lies at least this share of its size away.
_COINCIDENCE = 0.001  # At most about one made-up square in 500 is then taken for a region.


@record
class Likeness:
    flags: str  # Those that would name the columns as degrees.
    is_strong: bool  # False where a few made-up points could as well have fallen so.


def likeness_to_degrees(values: Floats, x: str, y: str) -> Likeness | None:
    sample = values[:, :: values.shape[1] // _SAMPLE_POINTS + 1]
    low, high = sample.min(axis=1), sample.max(axis=1)
    nearest, farthest = np.abs(sample).min(axis=1), np.abs(sample).max(axis=1)
    orders = [f"--lon {lon} --lat {lat}" for lon, lat, most in ((x, y, farthest[1]), (y, x, farthest[0])) if most <= 90]
    has_two_decimals = (np.abs(sample * 10 - np.round(sample * 10)) > 1e-6).mean() > 0.5
    if not orders or not has_two_decimals or farthest.max() > 180:
        return None
    is_region = (nearest > _OFFSET * (high - low)).any()
    is_world = farthest.max() > 90 and (low < 0).all()
    if not is_region and not is_world:
        return None
    # Made-up points are positive, share one range on both axes, and soon come near the origin.
    chance_of_offset = ((high - low) / np.maximum(farthest, 1e-9)).min() ** (sample.shape[1] - 1)
    is_strong = low.min() < 0 or low.max() > high.min() or chance_of_offset < _COINCIDENCE
    return Likeness(" or ".join(orders), bool(is_strong))
