"""The centre step: where each group's facility should move to."""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, sums_by
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, flatten

_TINY = 1e-150


def centre_step(cloud: WeightedPoints, centres: Floats, labels: Ints, chords: Floats) -> tuple[Floats, Floats]:
    """Better centres for fixed groups, and for each the cost that the move is sure to save.

    The result is exact for squared distances on the plane. Otherwise it is one step of an
    iteration whose resting point is exact. A centre without demand stays where it is.
    """
    flat = flatten(labels, centres.shape[2])
    if cloud.power == 1:
        return _median_step(cloud, centres, flat, chords), np.zeros(centres.shape[1:])
    pull = cloud.weights
    if cloud.power > 2:
        pull = pull * cloud.unit_cost(chords) / np.maximum(chords, _TINY, dtype=float)
    step, mass = _mean_step(cloud, centres, flat, cloud.geometry.stretched(pull, chords))
    if cloud.power > 2:
        return cloud.geometry.project(centres + step / (cloud.power - 1)), np.zeros_like(mass)
    return cloud.geometry.project(centres + step), mass * squared_norm(step)


def _mean_step(cloud: WeightedPoints, centres: Floats, flat: Ints, pull: Floats) -> tuple[Floats, Floats]:
    """The way from each centre to its group's mean under `pull`, and the total pull."""
    sums = _group_sums(cloud, flat, pull, centres[0].size).reshape(-1, *centres.shape[1:])
    mass = sums[-1]
    means = np.divide(sums[:-1], mass, out=centres.copy(), where=mass > 0)
    return cloud.geometry.tangent(centres, means - centres), mass


def _group_sums(cloud: WeightedPoints, flat: Ints, pull: Floats, groups: int) -> Floats:
    rows = cloud.moments if pull is cloud.weights else [*(axis * pull for axis in cloud.points), pull]
    k = groups // len(flat)
    if pull is cloud.weights and 4 * len(rows) > k + 16:
        # With many columns, one product with a table of memberships beats a bincount for each.
        sums = np.zeros((len(rows), groups))
        names = np.arange(groups).reshape(-1, k, 1)
        for part in blocks(len(cloud), groups):
            sums += cloud.moments[:, part] @ (flat[:, None, part] == names).reshape(groups, -1).T.astype(float)
        return sums
    index = flat.ravel()
    return np.array([sums_by(index, np.broadcast_to(row, flat.shape).ravel(), groups) for row in rows])


def _median_step(cloud: WeightedPoints, centres: Floats, flat: Ints, chords: Floats) -> Floats:
    """Weiszfeld's step, with each group's nearest site treated exactly (after Vardi and Zhang, 2000).

    The plain step divides by zero on a site and crawls near one. This one lands on the site when
    the median is there, and leaves it at once when it is not.
    """
    geometry, groups, shape = cloud.geometry, centres[0].size, centres.shape[1:]
    least = np.full(groups, np.inf)
    np.minimum.at(least, flat.ravel(), chords.ravel())
    member, site = np.nonzero(chords == least.take(flat))
    anchor_site = np.zeros(groups, np.intp)
    anchor_site[flat[member, site]] = site
    same_place = (cloud.points[:, site] == cloud.points[:, anchor_site[flat[member, site]]]).all(axis=0)
    member, site = member[same_place], site[same_place]
    anchor_weight = sums_by(flat[member, site], cloud.weights[site], groups).reshape(shape)
    anchors = cloud.points[:, anchor_site].reshape(centres.shape)

    pull = geometry.stretched(cloud.weights / np.maximum(geometry.length(chords), _TINY), chords)
    pull[member, site] = 0
    to_rest, mass = _mean_step(cloud, centres, flat, pull)
    to_anchor = geometry.tangent(centres, anchors - centres)
    away = to_rest - to_anchor
    force = mass * np.sqrt(squared_norm(away))
    escapes = force > anchor_weight
    shrink = 1 - np.divide(anchor_weight, force, out=np.ones(shape), where=escapes)
    moved = geometry.project(centres + to_anchor + shrink * away)
    return np.where(escapes, moved, np.where(anchor_weight > 0, anchors, centres))
