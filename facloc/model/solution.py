"""A set of facilities with its figures on the user's own rows."""

from dataclasses import dataclass

from facloc.model.arrays import Floats, Ints
from facloc.model.problem import Places


@dataclass(frozen=True)
class Assignment:
    """Who serves whom: an entry per site, or per share where demand is split, in the sites' order."""

    site: Ints
    facility: Ints
    distance: Floats
    demand: Floats


@dataclass(frozen=True)
class Solution:
    """Existing facilities come first. `broken` words each constraint that the facilities do not meet."""

    facilities: Places
    objective_value: float
    minimised: float  # The objective value, or the total cost where candidates' own costs count.
    demand_distance: float
    max_distance: float
    covered_demand: float
    loads: Floats
    site_counts: Ints
    near: Ints  # The nearest site to each facility.
    broken: tuple[str, ...]
    # None where every site goes to its nearest facility: a sweep could not hold millions of rows for each k.
    rationed: Assignment | None

    def beats(self, other: "Solution | None") -> bool:
        return other is None or self.rank() < other.rank()

    def rank(self) -> tuple[int, float, float]:
        return len(self.broken), float(f"{self.minimised:.9e}"), self.demand_distance


@dataclass(frozen=True)
class Outcome:
    """The answer for one k: a solution, or the reason that there is none."""

    solution: Solution | None = None
    lower_bound: float | None = None
    reason: str | None = None

    @classmethod
    def infeasible(cls, proof: str) -> "Outcome":
        return cls(reason=f"infeasible: {proof}")

    @classmethod
    def none_found(cls, nearest_miss: str) -> "Outcome":
        return cls(reason=f"none found: {nearest_miss}")
