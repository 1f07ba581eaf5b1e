"""The centre step: where each group's facility should move to.

It is the mean for squared distances, and a step of Weiszfeld's iteration for the Weber problem.
"""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, sums_by
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, flatten

_TINY = 1e-150  # Small enough to stand for zero, and large enough to divide a weight by.
# From timings: a product with memberships costs as much as this many bincounts, and one more for so many centres.
_LEAST_PRODUCT_ROWS, _CENTRES_PER_BINCOUNT = 4, 4


def centre_step(sites: WeightedPoints, centres: Floats, labels: Ints, chords: Floats) -> tuple[Floats, Floats]:
    """Better centres for fixed groups, and for each the cost that the move is sure to save.

    The result is exact for squared distances on the plane. Otherwise it is one step of an
    iteration whose resting point is exact. A centre without demand stays where it is.
    """
    flat = flatten(labels, centres.shape[2])
    if sites.power == 1:
        return _median_step(sites, centres, flat, chords), np.zeros(centres.shape[1:])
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
    rows = sites.moments if pull is sites.weights else [*(axis * pull for axis in sites.points), pull]
    k = groups // len(flat)
    if pull is sites.weights and len(rows) > _LEAST_PRODUCT_ROWS + k / _CENTRES_PER_BINCOUNT:
        # With many columns, one product with a table of memberships beats a bincount for each.
        sums = np.zeros((len(rows), groups))
        names = np.arange(groups).reshape(-1, k, 1)
        for part in blocks(len(sites), groups):
            sums += sites.moments[:, part] @ (flat[:, None, part] == names).reshape(groups, -1).T.astype(float)
        return sums
    index = flat.ravel()
    return np.array([sums_by(index, np.broadcast_to(row, flat.shape).ravel(), groups) for row in rows])


def _median_step(sites: WeightedPoints, centres: Floats, flat: Ints, chords: Floats) -> Floats:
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
    anchor_weight = sums_by(flat[member, site], sites.weights[site], groups).reshape(shape)
    anchors = sites.points[:, anchor_site].reshape(centres.shape)

    pull = geometry.stretched(sites.weights / np.maximum(geometry.length(chords), _TINY), chords)
    pull[member, site] = 0
    to_rest, mass = _mean_step(sites, centres, flat, pull)
    to_anchor = geometry.tangent(centres, anchors - centres)
    away = to_rest - to_anchor
    force = mass * np.sqrt(squared_norm(away))
    escapes = force > anchor_weight
    kept_share = 1 - np.divide(anchor_weight, force, out=np.ones(shape), where=escapes)
    moved = geometry.project(centres + to_anchor + kept_share * away)
    return np.where(escapes, moved, np.where(anchor_weight > 0, anchors, centres))
