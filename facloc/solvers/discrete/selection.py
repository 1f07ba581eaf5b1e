"""Choosing k places from one network: swap search first, then whatever proof the size allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facloc.arrays import Ints
from facloc.model.proofs import Exhausted, LowerBound, Proof
from facloc.solvers.assignment.capacitated import EXACT_SITES
from facloc.solvers.assignment.duals import Appraisal
from facloc.solvers.cost_matrix import CostMatrix
from facloc.solvers.discrete.interchange import SwapSearch
from facloc.solvers.discrete.lagrangian import Tree
from facloc.solvers.effort import Work
from facloc.solvers.milp import Plan, solve_exactly

EXACT_ROUTES = 4000  # Up to here the whole integer model is solved at normal effort.
_EXACT_PACKING_ROUTES = 800  # The same for whole sites within capacities.


@dataclass(frozen=True)
class Choice:
    """`finalists` are sets of places, most promising first. A bound is in the network's units."""

    finalists: list[Ints]
    proof: Proof | None = None


def _proof(network: CostMatrix, bound: float) -> Proof:
    """Only a forbidden route can cost as much as the ceiling."""
    return Exhausted() if bound >= network.ceiling * 0.99 else LowerBound(bound)


def choose(network: CostMatrix, k: int, work: Work, starts: Sequence[Ints], proof_budget: float) -> Choice:
    """`starts` may be incomplete. With no `proof_budget` only the swap search runs."""
    if k in (network.pinned, len(network)):
        only = np.arange(k)
        if not proof_budget:
            return Choice([only])
        return _proven(replace(network, tiebreak=0), k, work, [only], None, proof_budget)
    search = SwapSearch(network, k, work)
    plain = not (network.capacitated or network.serviced or network.budgeted)
    # Whole sites in tight capacities make a rugged landscape, which small problems can afford to roam.
    rugged = bool(proof_budget) and _packs_whole_sites(network) and network.distance.size > _EXACT_PACKING_ROUTES
    budget = work.effort * (1.5e8 if plain else 4e9 if rugged else 7e8)
    budget += 0 if proof_budget else 15 * network.cost.size  # Without a tree to follow, the swaps must do it all.
    best = search.improve([search.greedy(), *map(search.greedy, starts)], min(budget, 3e10), 1 + 2 * rugged)
    ranked = sorted(search.appraised.items(), key=lambda item: (item[1].breach, item[1].cost))
    finalists = [np.array(chosen) for chosen, _ in ranked] if network.capacitated else [best]
    if not proof_budget:
        return Choice(finalists[: work.by_effort(2, 4, 12)])
    pure = replace(network, tiebreak=0) if network.objective.uncovered else network
    if plain:
        tree = Tree(pure, best, work, lambda chosen: search.descend(chosen)[0])
        bound = tree.explore(proof_budget)
        finalists = [tree.best, search.descend(tree.best)[0]]
        return Choice(finalists, _proof(pure, bound))
    plan = None
    if network.capacitated and len(network.demand) <= EXACT_SITES:
        plan = _best_plan(pure, [(np.array(chosen), found) for chosen, found in ranked], work)
        plan = _recombined(pure, k, finalists, plan, work) if rugged else plan
    return _proven(pure, k, work, finalists, plan, proof_budget)


def _packs_whole_sites(network: CostMatrix) -> bool:
    return network.capacitated and not network.rules.split and len(network.demand) <= EXACT_SITES


def _proven(
    network: CostMatrix, k: int, work: Work, finalists: list[Ints], plan: Plan | None, proof_budget: float
) -> Choice:
    """The whole integer model where it is small enough, else the bound with the side constraints left out."""
    bound = -np.inf
    packing = network.capacitated and not network.rules.split
    most_routes = _EXACT_PACKING_ROUTES if packing else EXACT_ROUTES
    if network.allowed.sum() <= (most_routes if proof_budget < 1e10 else 12_000 if packing else 50_000):
        exact = solve_exactly(
            network,
            k,
            work,
            nodes=int(np.clip(proof_budget / (2e7 if packing else 2e6), 200, 50_000)),
            start=plan,
        )
        bound = exact.bound
        plan = exact if plan is None or exact.cost < plan.cost else plan
    if bound < np.inf and (plan is None or bound < plan.cost * (1 - 1e-6)):
        relaxed = replace(network, capacity=np.full(len(network), np.inf), uncovered_limit=np.inf)
        search = SwapSearch(replace(relaxed, building_range=(0, np.inf)), k, work)
        tree = Tree(relaxed, search.descend(finalists[0])[0], work, lambda chosen: chosen)
        bound = max(bound, tree.explore(min(proof_budget, 1e8)))
    proof = _proof(network, bound)
    if plan is None or plan.shares is None:
        return Choice(finalists[: work.by_effort(2, 4, 12)], proof)
    # A model that ran out of nodes may not have reached what the swaps found.
    return Choice([plan.opened, finalists[0]] if bound < plan.cost * (1 - 1e-6) else [plan.opened], proof)


def _best_plan(network: CostMatrix, ranked: list[tuple[Ints, Appraisal]], work: Work) -> Plan | None:
    """The set of places that is cheapest once its sites are assigned exactly."""
    best, limit = None, work.spent + min(work.effort * 2e9, 2e10)
    for chosen, appraisal in ranked[: work.by_effort(3, 80, 600)]:
        if appraisal.breach or work.spent > limit or (best is not None and appraisal.cost >= best.cost * (1 - 1e-4)):
            break
        plan = _within(network, chosen, len(chosen), len(chosen), work, None)
        if plan.shares is not None and (best is None or plan.cost < best.cost):
            best = plan
    return best


def _recombined(network: CostMatrix, k: int, finalists: list[Ints], plan: Plan | None, work: Work) -> Plan | None:
    """Solve the integer model on just the places that the best finalists use."""
    kept = set() if plan is None else set(plan.opened.tolist())
    for chosen in finalists:
        if len(kept) >= k + work.by_effort(k, 2 * k, 3 * k):
            break
        kept |= set(chosen.tolist())
    found = _within(network, np.array(sorted(kept)), network.pinned, k, work, plan)
    return found if found.shares is not None and (plan is None or found.cost < plan.cost) else plan


def _within(network: CostMatrix, kept: Ints, pinned: int, k: int, work: Work, start: Plan | None) -> Plan:
    """The best plan that opens only `kept` places, each site on one of its shorter routes."""
    part = network.places(kept, pinned)
    rank = min(len(kept) - 1, 4 * len(kept) // k)
    routes = part.distance <= np.partition(part.distance, rank, axis=0)[rank]
    if start is not None and start.shares is not None:
        routes |= start.shares[kept] > 0
        start = replace(start, opened=np.searchsorted(kept, start.opened), shares=start.shares[kept])
    plan = solve_exactly(part, k, work, work.by_effort(20, 200, 3000), 1e-4, routes, start)
    if plan.shares is None:
        return plan
    shares = np.zeros(network.distance.shape)
    shares[kept] = plan.shares
    return replace(plan, opened=kept[plan.opened], shares=shares)
