"""A set of facilities with its figures on the user's own rows, and the verdict on one count."""

import math
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum

from facloc.arrays import Floats, Ints
from facloc.model.costs import SUMMING_ERROR
from facloc.model.places import Places
from facloc.model.proofs import Infeasibility, LowerBound, Proof, Unaffordable
from facloc.model.violations import OverBudget, Violation
from facloc.records import record


@record
class Assignment:
    """Who serves whom: an entry per site, or per share where demand is split, in the sites' order.

    Where the distance is infinite there is no route, and the facility means nothing.
    """

    site: Ints
    facility: Ints
    distance: Floats
    demand: Floats
    minutes: Floats | None = None  # Known once it is measured for the user.


@record
class Traffic:
    """Sums over the lanes of one trip: demand × distance, and the three parts of their cost."""

    demand_distance: float
    outbound: float
    inbound: float
    handling: float


@record
class Solution:
    """Distances and loads leave out the demand that has no route."""

    facilities: Places
    objective_value: float
    minimised: float  # The objective value, or the total cost where that is minimised.
    traffic: Traffic
    max_distance: float  # Infinite if any site has no route.
    covered_demand: float
    unrouted_demand: float
    loads: Floats
    site_counts: Ints
    near: Ints  # The nearest site to each facility.
    violations: tuple[Violation, ...]
    # None where every site goes to its cheapest facility: a sweep could not hold millions of rows for each k.
    rationed: Assignment | None

    @property
    def demand_distance(self) -> float:
        return self.traffic.demand_distance

    @property
    def feasible(self) -> bool:
        return not self.violations

    @property
    def feasible_but_for_money(self) -> bool:
        return all(isinstance(violation, OverBudget) for violation in self.violations)

    def breaks(self, *kinds: type[Violation]) -> bool:
        return any(isinstance(violation, kinds) for violation in self.violations)

    @property
    def breach(self) -> float:
        return sum(violation.amount for violation in self.violations)

    def beats(self, other: "Solution | None", margin: float = 0.0) -> bool:
        """Whether it is better by at least this share. With a negative margin it may be that much worse."""
        handicapped = self.minimised * (1 + math.copysign(1, self.minimised) * margin)
        return other is None or replace(self, minimised=handicapped).rank() < other.rank()

    def rank(self) -> tuple[float, ...]:
        """Nearer to keeping the rules, then lower, then with shorter trips. Last digits decide nothing."""
        breach, value = (float(f"{figure:.9e}") for figure in (self.breach, self.minimised))
        return breach, value, self.unrouted_demand, self.demand_distance


class Status(StrEnum):
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    NONE_FOUND = "none_found"
    UNAFFORDABLE = "unaffordable"
    BREAKS_RULES = "breaks_rules"  # Said of a given network, never of a count.


@record
class Outcome:
    """The answer for one k: the best network seen, which may break the rules, and what is proven of all of them."""

    solution: Solution | None = None
    proof: Proof | None = None

    @property
    def status(self) -> Status:
        if self.solution is not None and self.solution.feasible:
            return Status.FEASIBLE
        if isinstance(self.proof, Unaffordable):
            return Status.UNAFFORDABLE
        return Status.INFEASIBLE if isinstance(self.proof, Infeasibility) else Status.NONE_FOUND

    @property
    def lower_bound(self) -> float | None:
        return self.proof.value if isinstance(self.proof, LowerBound) else None

    def checked(self, also_seen: Iterable[Solution] = ()) -> "Outcome":
        """The best solution seen, without a proof that it contradicts. Every outcome passes through here."""
        seen = [*filter(None, [self.solution]), *also_seen]
        best = min(seen, key=Solution.rank, default=None)
        if best is None or not best.feasible:
            return Outcome(best, self.proof)
        bound, least = self.lower_bound, min(solution.minimised for solution in seen if solution.feasible)
        holds = bound is not None and (bound <= least or is_same_sum(bound, least))
        return Outcome(best, self.proof if holds else None)


def is_same_sum(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=SUMMING_ERROR)
