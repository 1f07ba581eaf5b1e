"""The centre step: where each group's facility should move to.

It is the mean for squared distances, and a step of Weiszfeld's iteration for the Weber problem.
"""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, sums_by
from facloc.solvers.continuous.ellipsoid import minimise
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, flatten
from facloc.spatial.priced import PricedPoints

_HALVINGS = 3
_TINY = 1e-150  # Small enough to stand for zero, and large enough to divide a weight by.
_CENTRES_PER_SUM = 2  # From timings: the memberships of so many centres cost as much as one sum by label.
_MEMBERSHIPS_AT_ONCE = 1 << 15
_MOST_IN_A_BYTE = 256  # Up to here, the groups of one placement differ in their last byte.


def centre_step(sites: WeightedPoints, centres: Floats, labels: Ints, chords: Floats) -> tuple[Floats, Floats]:
    """Better centres for fixed groups, and for each the cost that the move is sure to save.

    The result is exact for squared distances on the plane. Otherwise it is one step of an
    iteration whose resting point is exact. A centre without demand stays where it is.
    """
    if isinstance(sites, PricedPoints):
        return _priced_step(sites, centres, labels), np.zeros(centres.shape[1:])
    flat = flatten(labels, centres.shape[2])
    if sites.power == 1:
        return _median_step(sites, sites.weights, centres, flat, chords), np.zeros(centres.shape[1:])
    pull = sites.weights
    if sites.power > 2:
        pull = pull * sites.unit_cost(chords) / np.maximum(chords, _TINY, dtype=float)
    step, mass = _mean_step(sites, centres, flat, sites.geometry.stretched(pull, chords))
    if sites.power > 2:
        return sites.geometry.project(centres + step / (sites.power - 1)), np.zeros_like(mass)
    return sites.geometry.project(centres + step), mass * squared_norm(step)


def _mean_step(sites: WeightedPoints, centres: Floats, flat: Ints, pull: Floats) -> tuple[Floats, Floats]:
    """The way from each centre to its group's mean under `pull`, and the total pull."""
    sums = _group_sums(sites, flat, pull, centres[0].size).reshape(-1, *centres.shape[1:])
    mass = sums[-1]
    means = np.divide(sums[:-1], mass, out=centres.copy(), where=mass > 0)
    return sites.geometry.tangent(centres, means - centres), mass


def _group_sums(sites: WeightedPoints, flat: Ints, pull: Floats, groups: int) -> Floats:
    """Rows (pull × x, pull), summed over each group."""
    k, is_fixed = groups // len(flat), pull is sites.weights
    if k > min(_CENTRES_PER_SUM * (len(sites.points) + 1), _MOST_IN_A_BYTE):
        rows = sites.moments if is_fixed else [*(axis * pull for axis in sites.points), pull]
        return np.array([sums_by(flat.ravel(), np.broadcast_to(row, flat.shape).ravel(), groups) for row in rows])
    # For few centres, one product with a table of memberships beats a sum for each row.
    labels, names = flat.astype(np.uint8)[:, None], np.arange(groups).astype(np.uint8).reshape(-1, k, 1)
    sums, rows = np.zeros((groups, len(sites.points) + 1)), sites.moments if is_fixed else sites.homogeneous
    for part in blocks(len(sites), groups, _MEMBERSHIPS_AT_ONCE):
        members = (labels[..., part] == names).astype(float)
        if not is_fixed:
            members *= pull[..., None, part]
        sums += members.reshape(groups, -1) @ rows[:, part].T
    return sums.T


def _median_step(sites: WeightedPoints, weights: Floats, centres: Floats, flat: Ints, chords: Floats) -> Floats:
    """Weiszfeld's step, with each group's nearest site treated exactly (after Vardi and Zhang, 2000).

    The plain step divides by zero on a site and crawls near one. This one lands on the site when
    the median is there, and leaves it at once when it is not.
    """
    geometry, groups, shape = sites.geometry, centres[0].size, centres.shape[1:]
    least = np.full(groups, np.inf)
    np.minimum.at(least, flat.ravel(), chords.ravel())
    member, site = np.nonzero(chords == least.take(flat))
    anchor_site = np.zeros(groups, np.intp)
    anchor_site[flat[member, site]] = site
    same_place = (sites.points[:, site] == sites.points[:, anchor_site[flat[member, site]]]).all(axis=0)
    member, site = member[same_place], site[same_place]
    anchor_weight = sums_by(flat[member, site], np.broadcast_to(weights, flat.shape)[member, site], groups).reshape(
        shape
    )
    anchors = sites.points[:, anchor_site].reshape(centres.shape)

    pull = geometry.stretched(weights / np.maximum(geometry.length(chords), _TINY), chords)
    pull[member, site] = 0
    to_rest, mass = _mean_step(sites, centres, flat, pull)
    to_anchor = geometry.tangent(centres, anchors - centres)
    away = to_rest - to_anchor
    force = mass * np.sqrt(squared_norm(away))
    escapes = force > anchor_weight
    kept_share = 1 - np.divide(anchor_weight, force, out=np.ones(shape), where=escapes)
    moved = geometry.project(centres + to_anchor + kept_share * away)
    return np.where(escapes, moved, np.where(anchor_weight > 0, anchors, centres))


def _pulling(sites: PricedPoints, centres: Floats, labels: Ints) -> tuple[WeightedPoints, Floats, Ints, Floats]:
    """The Weber problem of each group as it stands: points, their weights, flat labels and squared chords.

    A site that pays its floor does not pull. Each group has its own copy of the sources, which pull with its load.
    """
    (_, members, k), surcharge = centres.shape, sites.surcharge
    loads = sums_by(flatten(labels, k).ravel(), np.tile(sites.weights, members), members * k).reshape(members, k, 1)
    inbound = (loads * surcharge.pulls_on(sites.geometry, centres)).reshape(members, -1)
    points = np.hstack([sites.points, np.tile(surcharge.sources, k)])
    pulling = WeightedPoints(points, np.empty(points.shape[1]), sites.geometry, power=1)
    labels = np.hstack([labels, np.tile(np.repeat(np.arange(k), len(surcharge.pulls)), (members, 1))])
    chords = pulling.exact_chords(centres, labels)
    outbound = np.broadcast_to(sites.weights * sites.rates, (members, len(sites)))
    if sites.has_floors:
        outbound = outbound * (sites.rates * sites.geometry.length(chords[:, : len(sites)]) > sites.floors)
    return pulling, np.hstack([outbound, inbound]), flatten(labels, k), chords


def _group_costs(sites: PricedPoints, centres: Floats, labels: Ints) -> Floats:
    costs = sites.costs_at(centres, labels) * sites.weights
    return sums_by(flatten(labels, centres.shape[2]).ravel(), costs.ravel(), centres[0].size).reshape(centres.shape[1:])


def _priced_step(sites: PricedPoints, centres: Floats, labels: Ints) -> Floats:
    """Weiszfeld's step. It may carry sites across their floors, so it is then halved until it costs no more."""
    pulling, weights, flat, chords = _pulling(sites, centres, labels)
    # A point that does not pull must not be taken as the one to land on.
    idle_last = np.where(weights > 0, chords, chords.max() + 1)
    moved = _median_step(pulling, weights, centres, flat, idle_last)
    if not sites.has_floors:
        return moved
    before = _group_costs(sites, centres, labels)
    for _ in range(_HALVINGS):
        is_worse = _group_costs(sites, moved, labels) > before
        if not is_worse.any():
            return moved
        moved = np.where(is_worse, sites.geometry.project((moved + centres) / 2), moved)
    return np.where(is_worse, centres, moved)


def exact_centres(sites: PricedPoints, centres: Floats, labels: Ints) -> Floats:
    """The best place for each group of one placement, even where that lies on the kink of a floor."""
    geometry = sites.geometry

    def oracle(points: Floats) -> tuple[Floats, Floats]:
        pulling, weights, flat, chords = _pulling(sites, points[:, None], labels[None])
        pull = geometry.stretched(weights / np.maximum(geometry.length(chords), _TINY), chords) * (chords > 0)
        downhill, mass = _mean_step(pulling, points[:, None], flat, pull)
        return _group_costs(sites, points[:, None], labels[None])[0], -(downhill * mass)[:, 0]

    _, _, flat, chords = _pulling(sites, centres[:, None], labels[None])
    farthest = np.zeros(centres.shape[1])
    np.maximum.at(farthest, flat[0], chords[0])
    return minimise(geometry, centres, 2 * np.sqrt(farthest), oracle)
