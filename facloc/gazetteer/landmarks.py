"""Naming a point by a town that people know."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from facloc.arrays import Floats, blocks
from facloc.gazetteer import tables
from facloc.gazetteer.land import is_ashore
from facloc.spatial.geometry import EARTH_RADIUS, Sphere

_GLOBE = Sphere(EARTH_RADIUS["km"])
# A town ten times as large names points two and a half times as far away.
_FAME, _NEAR_KM = 0.4, 2.0
_KM_PER_ROOT_OF_PEOPLE, _RADIUS_KM = 0.01, (3.0, 25.0)
_SEARCHED_KM = 1500  # Around the points. No town is famous enough to win from farther, unless there is none nearer.
_AT_THE_CENTRE_KM = 3.0  # Some towns stand on islands that the map of land does not show.
_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


class Whereabouts(NamedTuple):
    town: str
    kilometres: float
    direction: str | None  # From the town; None within it.
    in_water: bool


def town_radius(population: Floats) -> Floats:
    """In km: 10 for a million people."""
    return np.clip(_KM_PER_ROOT_OF_PEOPLE * np.sqrt(population), *_RADIUS_KM)


@cache
def _landmarks() -> tuple[pl.Series, Floats, Floats]:
    table = tables.landmarks().select("lat", "lon", "population", label=tables.label()).collect()
    return table["label"], _GLOBE.embed(table["lat", "lon"].to_numpy().T), table["population"].to_numpy().astype(float)


def whereabouts(coordinates: Floats) -> list[Whereabouts]:
    (labels, towns, people), points = _landmarks(), _GLOBE.embed(coordinates)
    beyond = np.maximum(points.min(axis=1)[:, None] - towns, towns - points.max(axis=1)[:, None]).max(axis=0)
    near = np.flatnonzero(beyond <= max(beyond.min(), 0) + _SEARCHED_KM / _GLOBE.scale)
    nearby, obscurity, radii = towns[:, near], people[near] ** -_FAME, town_radius(people[near])
    best = np.empty(points.shape[1], int)
    for part in blocks(len(best), len(near)):
        apart = _GLOBE.scale * np.sqrt(np.abs(2 - 2 * points[:, part].T @ nearby))
        # A town that holds the point wins over any that does not.
        best[part] = ((apart + _NEAR_KM) * obscurity + (apart > radii) * _GLOBE.scale).argmin(axis=1)
    away = points - nearby[:, best]
    kilometres = _GLOBE.distance((away * away).sum(axis=0))
    north, east = ((axis * away).sum(axis=0) for axis in _GLOBE.frame(nearby[:, best]))
    octants = np.round(np.arctan2(east, north) / (2 * np.pi) * len(_COMPASS)).astype(int)
    in_water = ~is_ashore(coordinates) & (kilometres > _AT_THE_CENTRE_KM)
    is_outside = (kilometres > radii[best]) | in_water
    return [
        Whereabouts(town, float(kilometres[at]), _COMPASS[octants[at]] if is_outside[at] else None, bool(in_water[at]))
        for at, town in enumerate(labels.gather(near[best]))
    ]
