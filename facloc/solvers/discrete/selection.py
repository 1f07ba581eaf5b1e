"""Choosing k places from one cost matrix: interchange first, then whatever exact method the size allows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from facloc.arrays import Ints
from facloc.model.proofs import Exhausted, LowerBound, Proof
from facloc.records import record
from facloc.solvers.assignment.duals import appraise
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.discrete.branch_and_bound import BranchAndBound
from facloc.solvers.discrete.interchange import Interchange
from facloc.solvers.effort import Proofs, Work
from facloc.solvers.milp import MilpSolution, solve_exactly

if TYPE_CHECKING:
    from facloc.solvers.relaxation.ascent import Dual, Relaxation

# The whole integer model is solved up to so many routes; whole sites within capacities make it far harder.
EXACT_ROUTES, PACKING_ROUTES, _ROUTES_TO_PROVE = 4000, 800, 12_000
_NODE_WORK, _PACKING_NODE_WORK, _LEAST_NODES, _MOST_NODES = 2e6, 2e7, 200, 50_000
_PLAIN_BUDGET, _CONSTRAINED_BUDGET, _MOST_BUDGET = 1.5e8, 7e8, 3e10
_BUDGET_TO_PROVE_PACKING = 2e10
_PASSES_WITHOUT_A_TREE = 15  # Over the matrix. Without a tree to follow, the swaps must do it all.
_SMALL_MATRIX, _FIRST_TREE_BUDGET, _FIRST_NODES = 2e5, 6e7, 50
_RELAXED_BUDGET, _BUDGET_TO_SEE_THE_GAP = 1e8, 3e9
_PROVEN, _WORTH_PRICING = 1 - 1e-6, 1 - 2e-3  # Times the cost. Pricing the side constraints starts a compiler.
_DESCENTS = 2
_NARROW, _DOUBTFUL = 0.995, 0.97
_NEARLY_KEPT = 0.005  # Prices may not clear for a network that only just keeps the rules.
_NEARLY_THE_CEILING = 0.99  # Only a forbidden route can cost as much.


@record
class Choice:
    """`finalists` are sets of places, most promising first. A bound is in the matrix's units."""

    finalists: list[Ints]
    proof: Proof | None = None


def choose(matrix: CostMatrix, k: int, work: Work, starts: Sequence[Ints]) -> list[Ints]:
    """Good sets of k places by interchange alone, the best first. `starts` may be incomplete."""
    if (only := _only_choice(matrix, k)) is not None:
        return [only]
    search = Interchange(matrix, k, work)
    budget = work.budget(_usual_budget(matrix)) + _PASSES_WITHOUT_A_TREE * matrix.cost.size
    return _finalists(search, starts, budget)[: work.effort.finalists]


def choose_and_prove(matrix: CostMatrix, k: int, work: Work, starts: Sequence[Ints], proof_budget: float) -> Choice:
    pure = matrix.without_tiebreak()
    if (only := _only_choice(matrix, k)) is not None:
        return _with_side_constraints(pure, k, work, [only], proof_budget)
    search = Interchange(matrix, k, work)
    if choice := _proven_at_once(search, starts):
        return choice
    is_large = matrix.allowed.sum() > _most_exact_routes(matrix, work)
    if matrix.capacitated and matrix.rules.split and is_large and work.proofs is not Proofs.UNWANTED:
        return _from_the_relaxation(search, starts)
    finalists = _finalists(search, starts, work.budget(_usual_budget(matrix)))
    if not matrix.has_side_constraints:
        return _without_side_constraints(pure, search, finalists[0], proof_budget)
    return _with_side_constraints(pure, k, work, finalists, proof_budget)


def _from_the_relaxation(search: Interchange, starts: Sequence[Ints]) -> Choice:
    """Under tight capacities a dense city needs several facilities at once, which single swaps do not find.

    Annealing does, so where the sites would fit whole, its answer is the start.
    """
    from facloc.solvers.discrete.packing import pack
    from facloc.solvers.relaxation.ascent import Relaxation
    from facloc.solvers.relaxation.rounding import most_promising

    matrix, work, networks = search.matrix, search.work, [*map(search.greedy, starts)]
    if matrix.demand.max() <= np.median(matrix.capacity):
        packing, relaxation, root = pack(matrix, search.k, networks, work)
        networks = (
            [packing.places] if packing.cost < np.inf else most_promising(matrix, relaxation, root, networks, work)
        )
    else:
        relaxation = Relaxation(matrix.without_tiebreak(), search.k, work)
        networks = most_promising(matrix, relaxation, root := relaxation.root(), networks, work)
    search.improve(networks[:_DESCENTS], min(work.budget(_CONSTRAINED_BUDGET), _MOST_BUDGET))
    ranked = search.ranked()[: work.effort.finalists]
    cost = np.inf if ranked[0][1].breach > _NEARLY_KEPT else ranked[0][1].cost
    return _tightened(relaxation, root, [chosen for chosen, _ in ranked], -np.inf, cost)


def _without_side_constraints(matrix: CostMatrix, search: Interchange, chosen: Ints, budget: float) -> Choice:
    """Branching on single places closes a small gap exactly. A wide one needs the better prices of the relaxation."""
    work = search.work
    tree = BranchAndBound(matrix, chosen, work, lambda chosen: search.descend(chosen)[0])
    bound = tree.explore(min(budget, _BUDGET_TO_SEE_THE_GAP))
    is_done = budget <= _BUDGET_TO_SEE_THE_GAP or bound >= min(tree.cost * _PROVEN, matrix.ceiling)
    if is_done or bound >= tree.cost * _NARROW or tree.cost >= matrix.ceiling or not work.must_prove:
        bound = bound if is_done else max(bound, tree.explore(budget))
        return Choice([tree.best, search.descend(tree.best)[0]], _proof(matrix, bound))
    from facloc.solvers.relaxation.ascent import Relaxation
    from facloc.solvers.relaxation.rounding import sampled

    relaxation = Relaxation(matrix, search.k, work)
    root = relaxation.root()
    for _ in range(work.effort.finalists):
        tree.offer(search.descend(sampled(matrix, search.k, root.usage, work))[0])
    return _tightened(relaxation, root, [tree.best], bound, tree.cost)


def prove_packing(relaxation: "Relaxation", root: "Dual", chosen: Ints, labels: Ints | None, cost: float) -> Choice:
    """The bound for a packing that was found elsewhere. The integer model may come upon better places."""
    matrix, work, bound, finalists = relaxation.matrix, relaxation.work, root.bound, []
    if work.must_prove and matrix.allowed.sum() <= _most_exact_routes(matrix, work):
        shares = None if labels is None else (np.arange(len(matrix))[:, None] == chosen[labels]).astype(float)
        nodes = _nodes(matrix, work.budget(_BUDGET_TO_PROVE_PACKING))
        exact = solve_exactly(matrix, len(chosen), work, nodes, start=MilpSolution(chosen, shares, np.inf, bound))
        finalists, bound, cost = (
            [exact.opened] * (exact.shares is not None),
            max(bound, exact.bound),
            min(cost, exact.cost),
        )
    return _tightened(relaxation, root, finalists, bound, cost)


def _tightened(relaxation: "Relaxation", root: "Dual", finalists: list[Ints], bound: float, cost: float) -> Choice:
    """By branching, which may also show better places: a wide gap hints that swaps have missed some."""
    from facloc.solvers.relaxation.branching import Tree

    matrix, work = relaxation.matrix, relaxation.work
    enough = _WORTH_PRICING if work.must_prove else 0 if _is_packing(matrix) else _DOUBTFUL
    if cost < np.inf and max(bound, root.bound, 0) < cost * enough:
        tree = Tree(relaxation, cost)
        bound = max(bound, tree.explore(root))
        finalists = finalists if tree.best is None else [tree.best, *finalists]
    return Choice(finalists, _proof(matrix, max(bound, root.bound)))


def _proven_at_once(search: Interchange, starts: Sequence[Ints]) -> Choice | None:
    """Most small problems yield to a short exact search sooner than interchange would give up."""
    matrix, work = search.matrix, search.work
    if matrix.objective.uncovered or matrix.distance.size > _SMALL_MATRIX:
        return None
    if not matrix.has_side_constraints:
        start = search.descend(search.greedy(starts[0] if starts else None))[0]
        tree = BranchAndBound(matrix, start, work, lambda chosen: search.descend(chosen)[0])
        bound, chosen, cost = tree.explore(_FIRST_TREE_BUDGET), tree.best, tree.cost
    elif not _is_packing(matrix) and matrix.allowed.sum() <= EXACT_ROUTES:
        exact = solve_exactly(matrix, search.k, work, _FIRST_NODES)
        bound, chosen, cost = exact.bound, exact.opened, exact.cost
    else:
        return None
    return Choice([chosen], _proof(matrix, bound)) if cost * _PROVEN <= bound < np.inf else None


def _only_choice(matrix: CostMatrix, k: int) -> Ints | None:
    if k == len(matrix):
        return np.arange(k)
    return np.flatnonzero(matrix.forced) if k == matrix.forced.sum() else None


def _is_packing(matrix: CostMatrix) -> bool:
    return matrix.capacitated and matrix.packs_whole_sites


def _usual_budget(matrix: CostMatrix) -> float:
    return _CONSTRAINED_BUDGET if matrix.has_side_constraints else _PLAIN_BUDGET


def _finalists(search: Interchange, starts: Sequence[Ints], budget: float) -> list[Ints]:
    """Under capacities a choice is only appraised, so the runners-up may yet turn out better."""
    best = search.improve([search.greedy(), *map(search.greedy, starts)], min(budget, _MOST_BUDGET))
    return [chosen for chosen, _ in search.ranked()] if search.matrix.rationed else [best]


def _proof(matrix: CostMatrix, bound: float) -> Proof:
    return Exhausted() if bound >= matrix.ceiling * _NEARLY_THE_CEILING else LowerBound(bound)


def _with_side_constraints(matrix: CostMatrix, k: int, work: Work, finalists: list[Ints], budget: float) -> Choice:
    """The whole integer model where it is small enough, else Lagrangian bounds."""
    finalists, bound = finalists[: work.effort.finalists], -np.inf
    if matrix.allowed.sum() <= _most_exact_routes(matrix, work):
        exact = solve_exactly(matrix, k, work, _nodes(matrix, budget))
        if exact.bound >= exact.cost * _PROVEN:
            return Choice(finalists if exact.shares is None else [exact.opened], _proof(matrix, exact.bound))
        # A model that ran out of nodes may not have reached what the swaps found.
        finalists, bound = [exact.opened] * (exact.shares is not None) + finalists, exact.bound
    bound = max(bound, _relaxed_bound(matrix, finalists[0], work, min(budget, _RELAXED_BUDGET)))
    found = appraise(matrix.places(finalists[0]), work)
    if work.proofs is not Proofs.UNWANTED and (found.breach or bound < found.cost * _WORTH_PRICING):
        from facloc.solvers.relaxation.ascent import Relaxation

        relaxation = Relaxation(matrix, k, work)
        return _tightened(
            relaxation, relaxation.root(), finalists, bound, np.inf if found.breach > _NEARLY_KEPT else found.cost
        )
    return Choice(finalists, _proof(matrix, bound))


def _nodes(matrix: CostMatrix, budget: float) -> int:
    node_work = (_PACKING_NODE_WORK if _is_packing(matrix) else _NODE_WORK) * max(
        matrix.allowed.sum() / EXACT_ROUTES, 1
    ) ** 2
    return int(np.clip(budget / node_work, _LEAST_NODES, _MOST_NODES))


def _most_exact_routes(matrix: CostMatrix, work: Work) -> int:
    return _ROUTES_TO_PROVE if work.must_prove else PACKING_ROUTES if _is_packing(matrix) else EXACT_ROUTES


def _relaxed_bound(matrix: CostMatrix, chosen: Ints, work: Work, budget: float) -> float:
    """If the choice needs a loan, all building is charged at the loan's price and the budget is refunded."""
    relaxed, refund = matrix.without_side_constraints(), 0.0
    if matrix.loan_cost(matrix.building[chosen].sum()):
        relaxed = replace(relaxed, opening=matrix.opening + matrix.overspending * matrix.building)
        refund = matrix.overspending * matrix.budget
    start = Interchange(relaxed, len(chosen), work).descend(chosen)[0]
    return BranchAndBound(relaxed, start, work, lambda chosen: chosen).explore(budget) - refund
