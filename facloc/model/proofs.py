"""What can be proven about all networks of one size. Only the bounding code makes these, and a test holds that."""

from dataclasses import replace
from typing import Self

from facloc.model.violations import NoRoute, OutOfRange
from facloc.records import record


@record
class LowerBound:
    """Every network that keeps the rules has at least this value of what is minimised."""

    value: float

    def rescaled(self, factor: float = 1.0, constant: float = 0.0) -> Self:
        """The same bound in other units."""
        return replace(self, value=self.value * factor + constant)


@record
class Infeasibility:
    """No network keeps the rules. Each subclass is one argument for that."""

    @property
    def holds_for_every_k(self) -> bool:
        return isinstance(self, OversizeSites | RemoteSites | RemoteShare)


@record
class OversizeSites(Infeasibility):
    capacity: float
    count: int
    sites: tuple[int, ...]


@record
class RemoteSites(Infeasibility):
    """Some sites are out of reach even with every candidate open."""

    violation: NoRoute | OutOfRange


@record
class RemoteShare(Infeasibility):
    """Too little demand is within the service distance even with every candidate open."""

    most: float


@record
class CapacityShortfall(Infeasibility):
    capacities: tuple[float, ...]


@record
class NoPacking(Infeasibility):
    capacities: tuple[float, ...]
    sizes: tuple[float, ...]


@record
class NoCover(Infeasibility):
    """This many facilities cannot have every site in range."""


@record
class ShareOutOfReach(Infeasibility):
    most: float


@record
class Exhausted(Infeasibility):
    """A complete search over the choices of places and assignments found nothing."""


@record
class Unaffordable(Infeasibility):
    """Even the cheapest places cost more to build than the budget."""


Proof = LowerBound | Infeasibility


def least_value(proof: Proof | None) -> float:
    """What a proof says that every network costs at least."""
    if proof is None:
        return float("-inf")
    return proof.value if isinstance(proof, LowerBound) else float("inf")
