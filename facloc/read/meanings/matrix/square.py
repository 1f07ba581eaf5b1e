"""Matrices whose facilities are among their sites, which people fill in only in part."""

from dataclasses import replace

import numpy as np

from facloc.read.meanings.ids import is_bare_number
from facloc.read.meanings.matrix.grid import Grid, positions

_SMALLEST_TRIANGLE = 3  # With two places, one blank cell is as likely a missing route.


def completed(grid: Grid, label: str) -> Grid:
    """With 0 from each place to itself, and a mileage chart's empty triangle mirrored from the other."""
    rows = positions(grid.facility_ids, grid.site_ids)
    shared = np.flatnonzero(rows >= 0)
    rows = rows[shared]
    own = grid.distances[rows, shared]
    if not len(shared) or (np.isfinite(own) & (own > 0)).any():
        return grid
    among = grid.distances[np.ix_(rows, shared)]
    given, notes = np.isfinite(among), grid.notes
    if _is_triangle(given) and len(shared) == len(grid.facility_ids):
        among, given = np.minimum(among, among.T), given | given.T
        notes += (f"{label} fills one triangle, so each distance is taken to hold both ways.",)
    # Sites and facilities may just both be numbered from 1. If they are the same places, routes come in pairs.
    pairs_up = len(shared) == len(grid.facility_ids) and given.any() and (given == given.T).all()
    if not pairs_up and _are_numbered(grid):
        return grid
    np.fill_diagonal(among, 0)
    distances = grid.distances.copy()
    distances[np.ix_(rows, shared)] = among
    return replace(grid, distances=distances, notes=notes)


def is_same_turned(grid: Grid) -> bool:
    rows, columns = positions(grid.facility_ids, grid.site_ids), np.arange(len(grid.facility_ids))
    if len(grid.site_ids) != len(columns) or (rows < 0).any():
        return False
    return np.array_equal(grid.distances[rows], grid.distances[rows].T)


def has_same_places_both_ways(grid: Grid) -> bool:
    """Whether a facility is the site with its id: numbers show it only if nothing is nearer to it."""
    rows = positions(grid.facility_ids, grid.site_ids)
    shared = np.flatnonzero(rows >= 0)
    is_nearest = grid.distances[rows[shared], shared] == grid.distances[:, shared].min(axis=0)
    return not _are_numbered(grid) or bool(is_nearest.all())


def _are_numbered(grid: Grid) -> bool:
    return all(map(is_bare_number, grid.facility_ids))


def _is_triangle(given: np.ndarray) -> bool:
    """Whether exactly one half is filled. The rows are in the order of the columns."""
    above, below = (half[np.triu_indices(len(given), 1)] for half in (given, given.T))
    return len(given) >= _SMALLEST_TRIANGLE and bool((above != below).all() and above.all() == above.any())
