"""Choosing k places from one network: swap search first, then whatever proof the size allows."""

from dataclasses import dataclass, replace

import numpy as np

from facloc.model.arrays import Ints
from facloc.solvers.allocate import EXACT_SITES
from facloc.solvers.effort import Work
from facloc.solvers.exact import Plan, solve_exactly
from facloc.solvers.lagrange import Tree
from facloc.solvers.network import Network
from facloc.solvers.swap import SwapSearch

EXACT_ROUTES = 4000  # Up to here the whole integer model is solved at normal effort.


@dataclass(frozen=True)
class Choice:
    """`finalists` are sets of places, most promising first. An infinite bound proves that none is feasible."""

    finalists: list[Ints]
    bound: float | None = None


def choose(network: Network, k: int, work: Work, starts: list[Ints], proof_budget: float) -> Choice:
    """`starts` may be incomplete. With no `proof_budget` only the swap search runs."""
    if k in (network.pinned, len(network)):
        only = np.arange(k)
        if not proof_budget or network.capacitated:
            return Choice([only])
        return Choice([only], Tree(replace(network, tiebreak=0), only, work, lambda chosen: chosen).cost)
    search = SwapSearch(network, k, work)
    plain = not (network.capacitated or network.serviced or network.budgeted)
    budget = work.effort * (1.5e8 if plain else 7e8) + (0 if proof_budget else 15 * network.cost.size)
    best = search.improve([search.greedy(), *map(search.greedy, starts)], budget)
    ranked = sorted(search.appraised.items(), key=lambda item: (item[1].breach, item[1].cost))
    finalists = [np.array(chosen) for chosen, _ in ranked] if network.capacitated else [best]
    if not proof_budget:
        return Choice(finalists[: work.by_effort(2, 4, 12)])
    pure = replace(network, tiebreak=0) if network.objective.uncovered else network
    if plain:
        tree = Tree(pure, best, work, lambda chosen: search.descend(chosen)[0])
        bound = tree.explore(proof_budget)
        finalists = [tree.best, search.descend(tree.best)[0]]
        return Choice(finalists, np.inf if bound >= pure.ceiling * 0.99 else bound)
    return _constrained(pure, k, work, finalists, proof_budget)


def _constrained(network: Network, k: int, work: Work, finalists: list[Ints], proof_budget: float) -> Choice:
    bound, plan = -np.inf, None
    routes = int(network.allowed.sum())
    if len(network.demand) <= EXACT_SITES and network.capacitated:
        plan = _best_plan(network, finalists[: work.by_effort(3, 12, 40)], work)
        if routes > EXACT_ROUTES / 4 and not network.rules.split:
            plan = _recombined(network, k, finalists, plan, work)
    if routes <= EXACT_ROUTES * np.clip(proof_budget / 2e9, 0.5, 12):
        exact = solve_exactly(network, k, work, nodes=int(np.clip(proof_budget / 2e6, 50, 50_000)), start=plan)
        # The solver's own tolerances are about a hundred times finer than this.
        bound = exact.bound * (1 - 1e-7)
        plan = exact if plan is None or exact.cost < plan.cost else plan
    if bound < np.inf and (plan is None or bound < plan.cost * (1 - 1e-6)):
        relaxed = replace(network, capacity=np.full(len(network), np.inf), uncovered_limit=np.inf)
        search = SwapSearch(replace(relaxed, building_range=(0, np.inf)), k, work)
        tree = Tree(relaxed, search.descend(finalists[0])[0], work, lambda chosen: chosen)
        bound = max(bound, tree.explore(min(proof_budget, 1e8)))
    bound = np.inf if bound >= network.ceiling * 0.99 else bound
    if plan is not None and plan.shares is not None:
        return Choice([plan.opened], bound)
    return Choice(finalists[: work.by_effort(2, 4, 12)], bound)


def _best_plan(network: Network, finalists: list[Ints], work: Work) -> Plan | None:
    """The finalist that is cheapest once its sites are assigned exactly."""
    best = None
    for chosen in finalists:
        if network.breach(0.0, network.capacity[chosen].sum(), network.building[chosen].sum()):
            continue
        plan = _within(network, chosen, len(chosen), len(chosen), work, None)
        if plan.shares is not None and (best is None or plan.cost < best.cost):
            best = plan
    return best


def _recombined(network: Network, k: int, finalists: list[Ints], plan: Plan | None, work: Work) -> Plan | None:
    """Solve the integer model on just the places that the best finalists use."""
    kept = set() if plan is None else set(plan.opened.tolist())
    for chosen in finalists:
        if len(kept) >= k + work.by_effort(k, 2 * k, 3 * k):
            break
        kept |= set(chosen.tolist())
    found = _within(network, np.array(sorted(kept)), network.pinned, k, work, plan)
    return found if found.shares is not None and (plan is None or found.cost < plan.cost) else plan


def _within(network: Network, kept: Ints, pinned: int, k: int, work: Work, start: Plan | None) -> Plan:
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
