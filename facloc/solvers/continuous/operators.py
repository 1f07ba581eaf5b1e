"""Ways to make new placements: from nothing, by adding and removing centres, or from two parents."""

import numpy as np

from facloc.arrays import Floats, Ints, sums_by
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, flatten

_NOISE = 0.1  # Blurs the ranking of centres, so that a repeated breath is not the same breath.


def draw(scores: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` indices for each row of `scores`, drawn in proportion to the score."""
    members, size = scores.shape
    running = np.cumsum(scores + 1e-300, axis=1)
    rows = np.arange(members)[:, None]
    running = running / running[:, -1:] + rows
    picks = np.searchsorted(running.ravel(), rng.random((members, count)) + rows, side="right")
    return np.clip(picks - rows * size, 0, size - 1)


def grow(cloud: WeightedPoints, centres: Floats, count: int, work: Work, trials: int = 1) -> Floats:
    """Add centres where the cost is: k-means++, keeping the best of `trials` draws for each."""
    _, members, k = centres.shape
    if not k:
        first = draw(np.tile(cloud.weights, (members, 1)), 1, work.rng)
        centres, count = cloud.points[:, first], count - 1
    chords = cloud.assign(centres)[1]
    rows = np.arange(members)
    added = np.empty((members, count), np.intp)
    for position in range(count):
        work.add(40_000 + chords.size * (8 + 2 * trials))
        picks = draw(cloud.unit_cost(chords) * cloud.weights, trials, work.rng)
        after = np.minimum(cloud.chords_to(cloud.points[:, picks]), chords[:, None])
        choice = cloud.total(after).argmin(axis=1) if trials > 1 else 0
        added[:, position], chords = picks[rows, choice], after[rows, choice]
    return np.concatenate([centres, cloud.points[:, added]], axis=2)


def scatter(cloud: WeightedPoints, centres: Floats, count: int, work: Work) -> Floats:
    """Add centres where the cost is, all in one draw."""
    work.spend(cloud, centres)
    picks = draw(cloud.unit_cost(cloud.assign(centres)[1]) * cloud.weights, count, work.rng)
    return np.concatenate([centres, cloud.points[:, picks]], axis=2)


def shrink(cloud: WeightedPoints, centres: Floats, count: int, pinned: int, work: Work) -> Floats:
    """Remove the centres that would be missed least, but never two neighbours (Fritzke, 2020)."""
    work.spend(cloud, centres)
    dimensions, members, k = centres.shape
    labels, chords = cloud.ranked(centres, 2)
    first, second = cloud.unit_cost(chords)
    loss = sums_by(flatten(labels[0], k).ravel(), ((second - first) * cloud.weights).ravel(), members * k)
    loss = np.log(np.maximum(loss.reshape(members, k), 1e-300)) + _NOISE * work.rng.standard_normal((members, k))
    loss[:, :pinned] = np.inf
    kept = np.ones((members, k), bool)
    rows = np.arange(members)
    for _ in range(count):
        gone = loss.argmin(axis=1)
        kept[rows, gone], loss[rows, gone] = False, np.inf
        apart = squared_norm(centres - centres[:, rows, gone, None])
        loss[rows, np.where(kept, apart, np.inf).argmin(axis=1)] += 2000
    return centres[:, kept].reshape(dimensions, members, k - count)


def transfer(cloud: WeightedPoints, centres: Floats, pinned: int, work: Work) -> Floats:
    """Hand one site to another group and shift both means (Hartigan, 1975).

    A site in a small group can be nearest to its own centre and still be cheaper elsewhere.
    """
    _, members, k = centres.shape
    work.add(100_000 + 3 * members * k * len(cloud))
    rows, weights = np.arange(members), cloud.weights
    labels, own = cloud.assign(centres)
    mass = sums_by(flatten(labels, k).ravel(), np.tile(weights, members), members * k).reshape(members, k)
    mass[:, :pinned] = 1e9 * weights.sum()
    left = np.maximum(np.take_along_axis(mass, labels, axis=1) - weights, 1e-9 * weights)
    joining = cloud.chords_to(centres) * (mass[:, :, None] / (mass[:, :, None] + weights))
    np.put_along_axis(joining, labels[:, None], np.inf, axis=1)
    odds = own * (1 + weights / left) / (joining.min(axis=1) + 1e-100)
    blur = 1 - 0.5 * work.rng.random((members, 1)) * work.rng.random(odds.shape)
    site = np.where(left > 1e-6 * weights, odds * blur, 0).argmax(axis=1)
    source, target, point = labels[rows, site], joining[rows, :, site].argmin(axis=1), cloud.points[:, site]
    moved = centres.copy()
    moved[:, rows, source] += (centres[:, rows, source] - point) * np.minimum(weights[site] / left[rows, site], 1)
    moved[:, rows, target] += (point - centres[:, rows, target]) * weights[site] / (mass[rows, target] + weights[site])
    return np.concatenate([centres[:, :, :pinned], cloud.geometry.project(moved[:, :, pinned:])], axis=2)


def splice(cloud: WeightedPoints, mothers: Floats, fathers: Floats, pinned: int, rng: np.random.Generator) -> Floats:
    """Children with the mother's centres near a random point and the father's elsewhere."""
    _, members, k = mothers.shape
    free = k - pinned
    pivots = cloud.points[:, rng.integers(len(cloud), size=members), None]
    ordered, reach = [], []
    for parent in (mothers[:, :, pinned:], fathers[:, :, pinned:]):
        apart = squared_norm(parent - pivots)
        ordered.append(np.take_along_axis(parent, apart.argsort(axis=1, kind="stable")[None], axis=2))
        reach.append(np.sort(apart, axis=1))
    # Prefer a cut inside which both parents have the same number of centres.
    clean = np.maximum(*reach)[:, :-1] < np.minimum(*reach)[:, 1:]
    cut = 1 + (rng.random(clean.shape) + 0.5 * clean).argmax(axis=1)
    children = np.where(np.arange(free) < cut[:, None], *ordered)
    return np.concatenate([mothers[:, :, :pinned], children], axis=2)
