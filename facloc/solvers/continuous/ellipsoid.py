"""The ellipsoid method (Shor, 1977) in two dimensions, for many convex functions at once.

It needs only subgradients, so the kinks that stall Weiszfeld's iteration do not stop it.
"""

from collections.abc import Callable

import numpy as np

from facloc.arrays import TINY, Floats
from facloc.spatial.geometry import Geometry

_STEPS = 130  # Each leaves 77% of the area, so these shrink a radius ten million times.

# From one point for each function, the values there and the subgradients along the ground.
Oracle = Callable[[Floats], tuple[Floats, Floats]]


def minimise(geometry: Geometry, starts: Floats, radii: Floats, oracle: Oracle) -> Floats:
    """The best point seen for each function, whose least lies within its radius of its start."""
    axes = np.stack(geometry.frame(starts))
    offsets, shapes = np.zeros((2, len(radii))), np.eye(2)[:, :, None] * radii
    best, least = starts.copy(), np.full(len(radii), np.inf)
    for _ in range(_STEPS):
        points = geometry.project(starts + np.einsum("adk,ak->dk", axes, offsets))
        values, slopes = oracle(points)
        best, least = np.where(values < least, points, best), np.minimum(values, least)
        normal = np.einsum("abk,ak->bk", shapes, np.einsum("adk,dk->ak", axes, slopes))
        normal /= np.maximum(np.hypot(*normal), TINY)
        along = np.einsum("abk,bk->ak", shapes, normal)
        # The smallest ellipse around the half that the subgradient leaves.
        offsets = offsets - along / 3
        shapes = 2 / np.sqrt(3) * shapes + (2 / 3 - 2 / np.sqrt(3)) * along[:, None] * normal
    return best
