"""Branch and bound on which places open, with Lagrangian bounds and fixing by reduced costs (Beasley, 1985)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.discrete.lagrangian import Relaxation, first_prices, relax
from facloc.solvers.effort import Step, Work

_LARGEST_WHOLE_COST = 1e13  # Beyond it, floats no longer tell neighbouring integers apart with room to spare.
_GAP, _GAP_IF_WHOLE, _WHOLE_ROUNDING = 1e-7, 0.999, 1e-6
_FIRST_MARKUP = 0.3
_LEAST_ROOT_STEPS, _NODE_STEPS = 50, 40
_ROOT_STEP = Step(50_000, 0.2)  # On average, since most steps look at few places.
_IMPROVING_RATE = 0.03  # The share of nodes whose guess is improved by swaps.
_WORTH_RELAXING_AGAIN = 0.15  # The share of places fixed at which a node is bounded again before it branches.


class _Node(NamedTuple):
    opened: Ints
    undecided: Ints
    prices: Floats
    bound: float


class BranchAndBound:
    """For a matrix whose only constraint is on routes. `best` is the cheapest choice seen."""

    def __init__(self, matrix: CostMatrix, chosen: Ints, work: Work, improve: Callable[[Ints], Ints]) -> None:
        self.matrix, self.work, self.improve = matrix, work, improve
        self.k, self.best, self.cost = len(chosen), chosen, np.inf
        is_whole = not (matrix.opening % 1).any() and not (matrix.allowed & (matrix.cost != matrix.cost.round())).any()
        self.is_whole = is_whole and matrix.ceiling < _LARGEST_WHOLE_COST
        self._least_pruned = np.inf
        self.offer(chosen)

    def offer(self, chosen: Ints) -> None:
        cost = float(self.matrix.cost[chosen].min(axis=0).sum() + self.matrix.opening[chosen].sum())
        if cost < self.cost:
            self.best, self.cost = chosen, cost

    @property
    def _cutoff(self) -> float:
        """A branch whose bound reaches this holds nothing better worth having."""
        cost = min(self.cost, self.matrix.ceiling)
        return cost - max(_GAP * cost, _GAP_IF_WHOLE if self.is_whole else 0)

    def explore(self, budget: float) -> float:
        """Search within `budget`, and return a bound on every choice."""
        matrix, deadline = self.matrix, self.work.spent + budget
        prices = first_prices(matrix.cost[self.best], _FIRST_MARKUP)
        stack = [_Node(np.flatnonzero(matrix.forced), np.flatnonzero(~matrix.forced), prices, 0.0)]
        affordable = budget / (_ROOT_STEP.fixed + _ROOT_STEP.per_item * matrix.cost.size)
        root_steps = int(np.clip(affordable, _LEAST_ROOT_STEPS, self.work.effort.root_steps))
        at_root = True
        while stack and (at_root or self.work.spent < deadline):
            children = self._children(stack.pop(), root_steps if at_root else _NODE_STEPS, at_root)
            at_root &= len(children) < 2
            stack += children
        bound = min([self._least_pruned, self.cost, *(node.bound for node in stack)])
        return float(np.ceil(bound - _WHOLE_ROUNDING)) if self.is_whole else bound

    def _children(self, node: _Node, steps: int, at_root: bool) -> list[_Node]:
        """None if the node is settled, itself with more places fixed, or two branches."""
        opened, undecided, count = node.opened, node.undecided, self.k - len(node.opened)
        if count in (0, len(undecided)):
            self.offer(np.append(opened, undecided[:count]))
            return []
        paid = float(self.matrix.opening[opened].sum())
        relaxed = self._relax(node, count, self._cutoff - paid, steps)
        order = np.argsort(relaxed.reduced_costs, kind="stable")
        guess = np.append(opened, undecided[np.argsort(-relaxed.usage, kind="stable")[:count]])
        self.offer(np.append(opened, undecided[order[:count]]))
        self.offer(self.improve(guess) if at_root or self.work.rng.random() < _IMPROVING_RATE else guess)
        bound = max(relaxed.bound + paid, node.bound)
        if bound >= self._cutoff:
            self._least_pruned = min(self._least_pruned, bound)
            return []
        # The bound if a place outside the best were forced open, or one inside were forced shut.
        inside, reduced = np.isin(np.arange(len(undecided)), order[:count]), relaxed.reduced_costs
        last_in, first_out = reduced[order[count - 1 : count + 1]]
        if_flipped = relaxed.bound + paid + np.where(inside, first_out - reduced, reduced - last_in)
        fixed = if_flipped >= self._cutoff
        self._least_pruned = min(self._least_pruned, if_flipped.min(where=fixed, initial=np.inf))
        opened, undecided = np.append(opened, undecided[fixed & inside]), undecided[~fixed]
        if fixed.mean() > _WORTH_RELAXING_AGAIN or self.k - len(opened) in (0, len(undecided)):
            return [_Node(opened, undecided, relaxed.prices, bound)]
        pivot = int(np.abs(relaxed.usage[~fixed] - 1 / 2).argmin())
        rest = np.delete(undecided, pivot)
        return [_Node(branch, rest, relaxed.prices, bound) for branch in (opened, np.append(opened, undecided[pivot]))]

    def _relax(self, node: _Node, count: int, target: float, steps: int) -> Relaxation:
        matrix, undecided = self.matrix, node.undecided
        caps = matrix.cost[node.opened].min(axis=0, initial=matrix.ceiling)
        return relax(
            matrix.cost[undecided], matrix.opening[undecided], caps, count, node.prices, target, steps, self.work
        )
