"""Which options get a map, and how much it shows."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from facloc.arrays import Floats
from facloc.results.result import Option, Result

MOST_MAPS = 11
MOST_SPOKES, MOST_RINGS = 400, 100  # Lines from sites to their facilities, and circles around those.
Item = TypeVar("Item")


def spaced(items: Sequence[Item], keep: Item | None = None, most: int = MOST_MAPS) -> list[Item]:
    """The items, or an even spread of them that includes `keep`."""
    picks = np.unique(np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int))
    for position in (index for index, item in enumerate(items) if item is keep):
        picks[np.abs(picks - position).argmin()] = position
    return [items[index] for index in picks]


def facility_coordinates(result: Result, options: Sequence[Option]) -> Floats | None:
    """Of all these options' facilities, unless they or the sites lack coordinates."""
    coordinates = [option.solution.facilities.coordinates for option in options if option.solution]
    known = [values for values in coordinates if values is not None]
    if result.problem is None or result.problem.sites.coordinates is None or not 0 < len(known) == len(options):
        return None
    return np.hstack(known)
