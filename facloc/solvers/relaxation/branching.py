"""Branching on how many facilities a region gets.

The relaxation may give a city two and a half facilities. Forbidding one candidate there changes nothing,
since its neighbour steps in. Allowing the whole city at most two, or at least three, does.
"""

import heapq
import itertools
from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Mask, smallest, sums_by
from facloc.solvers.relaxation.ascent import Cooling, CountLimit, Dual, Relaxation

_BUDGET, _MOST_TIMES = 3e10, 8
_CLOSE_ENOUGH = 1 - 1e-3  # Prices do not settle much more finely than this.
_WHOLE_COOLING = Cooling(0.02, 0.001, 24)
_WHOLE_MATTERS = 0.25  # Steps with whole sites are slower, and are kept up only if they close this share of the gap.
_SOFTNESS_PER_GAP, _NODE_SOFTNESS, _NODE_COOLING, _NODE_ROUNDS = 2, (0.01, 0.1), 30, 24
_REGIONS_TRIED, _GOOD_RISE, _LEAST_RISE = 4, 0.1, 0.01  # Rises are shares of the gap.
_IN_USE, _MOST_ANCHORS, _LEAST_FRACTION = 0.01, 1000, 0.02


def branch(relaxation: Relaxation, root: Dual, cost: float) -> Dual:
    """The weakest branch, whose bound holds for all. Splitting ends close to `cost`, or when the work is spent."""
    target, deadline = cost * _CLOSE_ENOUGH, relaxation.work.deadline(_BUDGET, _MOST_TIMES)
    keeps_whole, order = False, itertools.count()
    if root.bound < target and relaxation.matrix.capacitated and relaxation.matrix.packs_whole_sites:
        whole = relaxation.ascend(root, _WHOLE_COOLING, target, whole=True)
        keeps_whole = whole.bound - root.bound > _WHOLE_MATTERS * (target - root.bound)
        root = whole if keeps_whole else replace(root, bound=max(root.bound, whole.bound))
    leaves = [(root.bound, next(order), root)]
    while leaves[0][0] < target and (children := _children(relaxation, leaves[0][2], target, keeps_whole, deadline)):
        heapq.heappop(leaves)
        for child in children:
            heapq.heappush(leaves, (child.bound, next(order), child))
    return leaves[0][2]


def _children(relaxation: Relaxation, parent: Dual, target: float, whole: bool, deadline: float) -> list[Dual]:
    """Regions are tried until one raises the bound on both sides."""
    gap, best = target - parent.bound, list[Dual]()
    softness = float(np.clip(_SOFTNESS_PER_GAP * gap / (target or 1.0), *_NODE_SOFTNESS))
    cooling = Cooling(softness, softness / _NODE_COOLING, _NODE_ROUNDS)

    def merit(children: list[Dual]) -> float:
        return float(np.prod([(min(child.bound, target) - parent.bound) / gap + _LEAST_RISE for child in children]))

    for region, facilities in _fractional_regions(relaxation, parent.usage):
        if relaxation.work.spent > deadline:
            break
        fewer = np.floor(facilities)
        counts = CountLimit(region, 1, fewer), CountLimit(region, -1, -fewer - 1)
        children = [relaxation.ascend(parent.limited(count), cooling, target, whole) for count in counts]
        children = [replace(child, bound=max(child.bound, parent.bound)) for child in children]
        best = max(best, children, key=merit) if best else children
        if merit(best) > _GOOD_RISE**2:
            break
    return best


def _fractional_regions(relaxation: Relaxation, usage: Floats) -> list[tuple[Mask, float]]:
    """Clusters of the places in use that lie far from the rest, with their counts, which are far from whole."""
    usage = sums_by(relaxation.zones[: len(usage)], usage)
    anchors = smallest(-usage, min(int((usage > _IN_USE).sum()), _MOST_ANCHORS))
    if len(anchors) < 2:
        return []
    owners, apart = relaxation.owners(anchors), relaxation.apart(anchors)[:, anchors]
    # The last cluster is the complement of the one before.
    clusters, gaps = zip(*_single_linkage(np.maximum(apart, apart.T))[:-1], strict=True)
    by_anchor = sums_by(owners[: len(usage)], usage, len(anchors))
    counts = np.array([by_anchor[members].sum() for members in clusters])
    fractions = np.abs(counts - counts.round())
    is_fractional = fractions > _LEAST_FRACTION
    best = smallest(-fractions * np.array(gaps) * is_fractional, _REGIONS_TRIED)
    return [(np.isin(owners, clusters[one]), float(counts[one])) for one in best if is_fractional[one]]


def _single_linkage(apart: Floats) -> list[tuple[list[int], float]]:
    """Every cluster but the whole, with its distance from the nearest other."""
    from scipy.cluster.hierarchy import linkage

    clusters, found = [[one] for one in range(len(apart))], []
    for first, second, gap, _ in linkage(apart[np.triu_indices(len(apart), 1)], "single"):
        pair = clusters[int(first)], clusters[int(second)]
        clusters.append(pair[0] + pair[1])
        found += [(members, float(gap)) for members in pair]
    return found
