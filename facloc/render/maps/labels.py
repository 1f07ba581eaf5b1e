"""Placing labels so that none covers another or a marker, and each plainly belongs to its own marker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats

MOST_LABELS = 60
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)], float)
_REACHES = (1.2, 3.0, 5.0, 7.5)  # In marker radii. Beyond the first, a line leads to the label.
_PADDING = 0.15  # In marker radii.
_CLEARANCE = 1.1  # Any other marker is this many times as far from a label as its own.
# The report's script places labels again at each zoom, by the same figures.
LAYOUT = {"directions": _DIRECTIONS.tolist(), "reaches": _REACHES, "padding": _PADDING, "clearance": _CLEARANCE}


class Label(NamedTuple):
    marker: int
    x: float  # Of its middle.
    y: float
    leader: tuple[float, float] | None  # Where a line from the marker meets it.


def placed_labels(markers: Floats, radius: float, widths: Sequence[float], height: float, size: Floats) -> list[Label]:
    """For the first markers, one for each of the `widths`, on a picture of this `size`. One without room gets none."""
    boxes = [np.array([x, y, radius, radius]) for x, y in markers.T]  # Middles, and half sizes.
    directions, reaches = np.tile(_DIRECTIONS, (len(_REACHES), 1)), np.repeat(_REACHES, len(_DIRECTIONS)) * radius
    labels = []
    for marker, width in enumerate(widths):
        half, taken = np.array([width, height]) / 2, np.array(boxes)
        anchors = markers[:, marker] + directions * reaches[:, None]
        middles = anchors + directions * half
        gaps = np.abs(middles[:, None] - taken[:, :2]) - half - taken[:, 2:]
        is_free = (gaps.max(axis=2) >= _PADDING * radius).all(axis=1)
        is_free &= ((middles >= half) & (middles <= size - half)).all(axis=1)
        to_markers = np.hypot(*np.maximum(gaps[:, : markers.shape[1]] + radius, 0).T)
        is_clear = to_markers[marker] * _CLEARANCE < np.delete(to_markers, marker, axis=0).min(axis=0, initial=np.inf)
        is_near = np.arange(len(middles)) < len(_DIRECTIONS)
        # A spot that is nearer to another marker is the last resort, and only at the end of a line.
        for is_good in (is_free & is_clear, is_free & ~is_near):
            if is_good.any():
                spot = int(is_good.argmax())
                boxes.append(np.append(middles[spot], half))
                x, y = middles[spot].tolist()
                labels.append(Label(marker, x, y, None if is_near[spot] else (anchors[spot, 0], anchors[spot, 1])))
                break
    return labels
