"""The operators of the memetic search: seeding, adding and removing centres, moving a site, and crossover."""

import numpy as np

from facloc.arrays import TINY, Floats, draw, sums_by
from facloc.solvers.effort import Step, Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, flatten

_NOISE = 0.1  # Blurs the ranking of centres, so that a repeated breath is not the same breath.
_PROTECTED = 2000  # Added to a logarithm, it outweighs any loss.
_IMMOVABLE = 1e9  # The mass of a fixed centre, in total demands.
_LEAST_LEFT, _NOTHING_LEFT = 1e-6, 1e-9  # What remains of a group without a site, in that site's weights.
_NO_CHORD = 1e-100
_TRANSFER_NOISE = 0.5
_CLEAN_CUT_BONUS = 0.5
_SEEDING_DRAW, _TRANSFER = Step(40_000, 2), Step(100_000, 3)
_SEEDING_PASSES = 4  # Over the sites for each draw, beside one for each trial.


def kmeans_plus_plus(sites: WeightedPoints, centres: Floats, count: int, work: Work, trials: int = 1) -> Floats:
    """Add centres where the cost is (Arthur and Vassilvitskii, 2007), each the best of `trials` draws."""
    _, members, k = centres.shape
    if not k:
        first = draw(np.tile(sites.weights, (members, 1)), 1, work.rng)
        centres, count = sites.points[:, first], count - 1
    chords = sites.assign(centres)[1]
    rows = np.arange(members)
    added = np.empty((members, count), np.intp)
    for position in range(count):
        work.count(_SEEDING_DRAW, chords.size * (_SEEDING_PASSES + trials))
        picks = draw(sites.unit_cost(chords) * sites.weights, trials, work.rng)
        after = np.minimum(sites.chords_to(sites.points[:, picks]), chords[:, None])
        choice = sites.total(after).argmin(axis=1) if trials > 1 else 0
        added[:, position], chords = picks[rows, choice], after[rows, choice]
    return np.concatenate([centres, sites.points[:, added]], axis=2)


def add_centres(sites: WeightedPoints, centres: Floats, count: int, work: Work) -> Floats:
    """Add centres where the cost is, all in one draw."""
    work.count_round(sites, centres)
    picks = draw(sites.unit_cost(sites.assign(centres)[1]) * sites.weights, count, work.rng)
    return np.concatenate([centres, sites.points[:, picks]], axis=2)


def remove_centres(sites: WeightedPoints, centres: Floats, count: int, fixed_count: int, work: Work) -> Floats:
    """Remove the centres that would be missed least, but never two neighbours (Fritzke, 2020)."""
    work.count_round(sites, centres)
    dimensions, members, k = centres.shape
    labels, chords = sites.ranked(centres, 2)
    first, second = sites.unit_cost(chords)
    loss = sums_by(flatten(labels[0], k).ravel(), ((second - first) * sites.weights).ravel(), members * k)
    loss = np.log(np.maximum(loss.reshape(members, k), TINY)) + _NOISE * work.rng.standard_normal((members, k))
    loss[:, :fixed_count] = np.inf
    kept = np.ones((members, k), bool)
    rows = np.arange(members)
    for _ in range(count):
        gone = loss.argmin(axis=1)
        kept[rows, gone], loss[rows, gone] = False, np.inf
        apart = squared_norm(centres - centres[:, rows, gone, None])
        loss[rows, np.where(kept, apart, np.inf).argmin(axis=1)] += _PROTECTED
    return centres[:, kept].reshape(dimensions, members, k - count)


def transfer_site(sites: WeightedPoints, centres: Floats, fixed_count: int, work: Work) -> Floats:
    """Hand one site to another group and shift both means (Hartigan, 1975).

    A site in a small group can be nearest to its own centre and still be cheaper elsewhere.
    """
    _, members, k = centres.shape
    work.count(_TRANSFER, members * k * len(sites))
    rows, weights = np.arange(members), sites.weights
    labels, own = sites.assign(centres)
    mass = sums_by(flatten(labels, k).ravel(), np.tile(weights, members), members * k).reshape(members, k)
    mass[:, :fixed_count] = _IMMOVABLE * weights.sum()
    left = np.maximum(np.take_along_axis(mass, labels, axis=1) - weights, _NOTHING_LEFT * weights)
    joining = sites.chords_to(centres) * (mass[:, :, None] / (mass[:, :, None] + weights))
    np.put_along_axis(joining, labels[:, None], np.inf, axis=1)
    odds = own * (1 + weights / left) / (joining.min(axis=1) + _NO_CHORD)
    blur = 1 - _TRANSFER_NOISE * work.rng.random((members, 1)) * work.rng.random(odds.shape)
    site = np.where(left > _LEAST_LEFT * weights, odds * blur, 0).argmax(axis=1)
    source, target, point = labels[rows, site], joining[rows, :, site].argmin(axis=1), sites.points[:, site]
    moved = centres.copy()
    moved[:, rows, source] += (centres[:, rows, source] - point) * np.minimum(weights[site] / left[rows, site], 1)
    moved[:, rows, target] += (point - centres[:, rows, target]) * weights[site] / (mass[rows, target] + weights[site])
    return np.concatenate([centres[:, :, :fixed_count], sites.geometry.project(moved[:, :, fixed_count:])], axis=2)


def crossover(
    sites: WeightedPoints, mothers: Floats, fathers: Floats, fixed_count: int, rng: np.random.Generator
) -> Floats:
    """Children with the mother's centres near a random point and the father's elsewhere."""
    _, members, k = mothers.shape
    free = k - fixed_count
    pivots = sites.points[:, rng.integers(len(sites), size=members), None]
    ordered, reach = [], []
    for parent in (mothers[:, :, fixed_count:], fathers[:, :, fixed_count:]):
        apart = squared_norm(parent - pivots)
        ordered.append(np.take_along_axis(parent, apart.argsort(axis=1, kind="stable")[None], axis=2))
        reach.append(np.sort(apart, axis=1))
    # Prefer a cut inside which both parents have the same number of centres.
    clean = np.maximum(*reach)[:, :-1] < np.minimum(*reach)[:, 1:]
    cut = 1 + (rng.random(clean.shape) + _CLEAN_CUT_BONUS * clean).argmax(axis=1)
    children = np.where(np.arange(free) < cut[:, None], *ordered)
    return np.concatenate([mothers[:, :, :fixed_count], children], axis=2)
