"""Whether a coordinate system, by its EPSG number, is flat."""

# EPSG keeps its systems of latitude and longitude in this range, but for a few recent national ones.
_GEOGRAPHIC = (*range(4000, 5000), 6318, 6668, 7844)
_UNSTATED = 0


def is_projected(epsg: int) -> bool:
    return epsg != _UNSTATED and epsg not in _GEOGRAPHIC
