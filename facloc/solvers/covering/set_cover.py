"""Set covering: can a few places reach every site, and which places are worth trying.

A weighting local search (Zhang et al., 2020) finds covers, and the integer model proves that there is none.
"""

from itertools import product

import numpy as np

from facloc.arrays import Floats, Ints, Mask, blocks
from facloc.model.objectives import SLACK
from facloc.solvers.effort import Step, Work
from facloc.solvers.highs import ANY_GAP, Program
from facloc.spatial.geometry import Geometry, squared_chords

_ROWS_AT_ONCE = 400
_COORDINATE_ERROR = 2e-14  # Of a crossing, as a share of the largest coordinate.
_BASE_STEPS, _STEPS_PER_SITE = 30, 3
_TIE_NOISE = 0.5  # Below the least difference between gains, which are whole.
_TABU = 1e9
_COMPARING, _REACHING = Step(1e5, 0.03), Step(0, 6)
_SWAPPING, _SWAP_PRODUCT = Step(40_000, 0.5), Step(0, 0.02)


def undominated(reach: Mask, work: Work) -> Ints:
    """The rows of a (places, sites) matrix that no other row contains, one of each set of equals."""
    packed = np.ascontiguousarray(np.packbits(reach, axis=1))
    distinct = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)[1]
    order = distinct[np.argsort(-reach[distinct].sum(axis=1), kind="stable")]
    kept, lacks = order[:0], np.empty((reach.shape[1], 0), np.float32)
    for part in blocks(len(order), size=_ROWS_AT_ONCE):
        rows = order[part]
        has = reach[rows].astype(np.float32)
        work.count(_COMPARING, has.size * (len(kept) + len(rows)))
        outside = (has @ lacks > 0).all(axis=1)
        rows, has = rows[outside], has[outside]
        alone = (has @ (1 - has).T == 0).sum(axis=1) == 1
        kept, lacks = np.append(kept, rows[alone]), np.hstack([lacks, 1 - has[alone].T])
    return kept


def circle_points(geometry: Geometry, points: Floats, radii: list[float], work: Work) -> Floats:
    """Places that between them reach every set of `points` that any place on the ground can reach.

    The places that reach a set form an intersection of discs, which has a corner where two
    circles cross or else holds a site (Church, 1984).
    """
    apart = squared_chords(points, points)
    lengths = geometry.distance(apart)
    found = [points]
    for radius_a, radius_b in product(radii, repeat=2):
        first, second = np.nonzero(np.triu((apart > 0) & (lengths <= (radius_a + radius_b) * SLACK)))
        chords = geometry.chord(radius_a), geometry.chord(radius_b)
        found.append(geometry.crossings(points[:, first], points[:, second], *chords))
    places = np.hstack(found)
    work.count(_REACHING, places.shape[1] * points.shape[1])
    reach = np.empty((places.shape[1], len(radii), points.shape[1]), bool)
    limits = np.array([geometry.chord(radius * SLACK) ** 2 for radius in radii])[:, None]
    for part in blocks(places.shape[1], points.shape[1]):
        reach[part] = squared_chords(places[:, part], points)[:, None] <= limits
    return places[:, undominated(reach.reshape(len(reach), -1), work)]


def crossings_suffice(geometry: Geometry, points: Floats, radius: float) -> bool:
    """Whether `circle_points` can carry a proof: the discs are convex, and rounding is well within the slack."""
    precise = np.abs(points).max() * _COORDINATE_ERROR < geometry.chord(radius) * (SLACK - 1)
    return bool(precise and radius < geometry.convex_length * geometry.scale)


def cover(reach: Mask, start: Ints, work: Work) -> tuple[Ints | None, bool]:
    """As many rows as `start` that together reach every column; or None, and whether that is proven."""
    if not reach.any(axis=0).all():
        return None, True
    if len(reach) <= len(start):
        return np.resize(np.arange(len(reach)), len(start)), False
    steps = min(_BASE_STEPS + _STEPS_PER_SITE * reach.shape[1], work.effort.covering_steps)
    found = _weighting_search(reach, start, work, steps)
    if found is not None:
        return found, False
    program = Program(np.ones(len(reach)), np.ones(len(reach), bool))
    place, site = np.nonzero(reach)
    program.require(site, place, 1.0, np.ones(reach.shape[1]), np.inf)
    program.require(0, np.arange(len(reach)), 1.0, 0, len(start))
    answer = program.solve(work, work.effort.covering_nodes, ANY_GAP)
    if answer.values is None:
        return None, answer.bound == np.inf
    return np.resize(np.flatnonzero(answer.values), len(start)), False


def _weighting_search(reach: Mask, start: Ints, work: Work, steps: int) -> Ints | None:
    """Swap towards a missed site, and weigh sites more each time they are missed."""
    matrix, by_site = reach.astype(np.float32), np.ascontiguousarray(reach.T)
    chosen, weights = start.copy(), np.ones(reach.shape[1], np.float32)
    counts = matrix[chosen].sum(axis=0)
    last_slot = last_place = -1
    for _ in range(steps):
        missed = np.flatnonzero(counts == 0)
        if not len(missed):
            return chosen
        weights[missed] += 1
        options = np.flatnonzero(by_site[missed[work.rng.integers(len(missed))]])
        offered, sole = matrix[options], matrix[chosen] * (weights * (counts == 1))
        work.count(_SWAPPING, offered.size + sole.size)
        work.count(_SWAP_PRODUCT, offered.size * len(chosen))
        gain = (offered[:, missed] @ weights[missed])[:, None] + offered @ sole.T - sole.sum(axis=1)
        gain = gain + _TIE_NOISE * work.rng.random(gain.shape)
        gain[options == last_place] -= _TABU
        gain[:, np.arange(len(chosen)) == last_slot] -= _TABU
        option, last_slot = divmod(int(gain.argmax()), len(chosen))
        last_place, chosen[last_slot] = chosen[last_slot], options[option]
        counts += matrix[chosen[last_slot]] - matrix[last_place]
    return chosen if counts.all() else None
