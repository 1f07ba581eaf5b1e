"""Branching on how many facilities a region gets.

The relaxation may give a city two and a half facilities. Forbidding one candidate there changes nothing,
since its neighbour steps in. Allowing the whole city at most two, or at least three, does.
"""

import heapq
import itertools
from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Ints, Mask, smallest, sums_by
from facloc.solvers.assignment.duals import appraise
from facloc.solvers.cost_matrix import ROUNDING
from facloc.solvers.relaxation.ascent import Cooling, CountLimit, Dual, Relaxation

_BUDGET_TO_PROVE, _BUDGET_UNASKED, _MOST_TIMES = 3e10, 3e9, 8
_CLOSE_ENOUGH = 1 - 1e-3  # Prices do not settle much more finely than this.
_WHOLE_COOLING = Cooling(0.02, 0.001, 24)
_WHOLE_MATTERS = 0.25  # Steps with whole sites are slower, and are kept up only if they close this share of the gap.
_SOFTNESS_PER_GAP, _NODE_SOFTNESS, _NODE_COOLING, _NODE_ROUNDS = 2, (0.01, 0.1), 30, 24
_REGIONS_TRIED, _GOOD_RISE, _LEAST_RISE = 4, 0.1, 0.01  # Rises are shares of the gap.
_APPRAISING_SOFTNESS = 0.002
_IN_USE, _MOST_ANCHORS, _LEAST_FRACTION = 0.01, 1000, 0.02


class Tree:
    """The weakest branch is split until it comes close to `cost`, or the work is spent."""

    def __init__(self, relaxation: Relaxation, cost: float) -> None:
        self.relaxation, self.work, self.target = relaxation, relaxation.work, cost * _CLOSE_ENOUGH
        self.deadline = self.work.deadline(_BUDGET_TO_PROVE if self.work.must_prove else _BUDGET_UNASKED, _MOST_TIMES)
        self.best: Ints | None = None  # Of the networks that a branch came down to.
        self._least_settled, self._keeps_whole = np.inf, False

    def explore(self, root: Dual) -> float:
        """A bound on every network."""
        order, root = itertools.count(), self._with_whole_sites(root)
        leaves = [(root.bound, next(order), root)]
        while leaves[0][0] < min(self.target, self._least_settled) and (children := self._children(leaves[0][2])):
            heapq.heappop(leaves)
            for child in children:
                heapq.heappush(leaves, (child.bound, next(order), child))
        return min(leaves[0][0], self._least_settled)

    def _with_whole_sites(self, root: Dual) -> Dual:
        matrix = self.relaxation.matrix
        if root.bound >= self.target or not (matrix.capacitated and matrix.packs_whole_sites):
            return root
        whole = self.relaxation.ascend(root, _WHOLE_COOLING, self.target, whole=True)
        self._keeps_whole = whole.bound - root.bound > _WHOLE_MATTERS * (self.target - root.bound)
        return whole if self._keeps_whole else replace(root, bound=max(root.bound, whole.bound))

    def _child(self, parent: Dual, count: CountLimit) -> Dual:
        softness = float(np.clip(_SOFTNESS_PER_GAP * (1 - parent.bound / (self.target or 1.0)), *_NODE_SOFTNESS))
        cooling = Cooling(softness, softness / _NODE_COOLING, _NODE_ROUNDS)
        child = self.relaxation.ascend(parent.limited(count), cooling, self.target, self._keeps_whole)
        return replace(child, bound=max(child.bound, parent.bound))

    def _children(self, parent: Dual) -> list[Dual]:
        """Regions are tried until one raises the bound on both sides."""
        if self.work.spent > self.deadline:
            return []
        gap, best = self.target - parent.bound, list[Dual]()

        def merit(children: list[Dual]) -> float:
            rises = [(min(child.bound, self.target) - parent.bound) / gap for child in children]
            return float(np.prod(np.add(rises, _LEAST_RISE)))

        for region, facilities in _fractional_regions(self.relaxation, parent.usage):
            fewer = np.floor(facilities)
            children = [self._child(parent, CountLimit(region, *side)) for side in ((1, fewer), (-1, -fewer - 1))]
            best = max(best, children, key=merit) if best else children
            if merit(best) > _GOOD_RISE**2 or self.work.spent > self.deadline:
                break
        return best or self._without_its_network(parent)

    def _without_its_network(self, parent: Dual) -> list[Dual]:
        """A branch that has come down to one network gives it up, once that network's own bound is known."""
        relaxation, matrix = self.relaxation, self.relaxation.matrix
        if not relaxation.listed == len(matrix) > relaxation.k or matrix.last_resort < np.inf:
            return []
        chosen = smallest(-parent.usage - matrix.forced, relaxation.k)
        own = appraise(matrix.places(chosen), self.work, softness=_APPRAISING_SOFTNESS)
        bound = max(own.cost * (1 - ROUNDING), parent.bound)
        if not own.breach and bound < self._least_settled:
            self.best = chosen
        self._least_settled = min(self._least_settled, bound)
        return [self._child(parent, CountLimit(np.isin(relaxation.zones, chosen), 1, relaxation.k - 1))]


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
