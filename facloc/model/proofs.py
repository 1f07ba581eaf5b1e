"""What can be proven about all networks of one size. Only the bounding code makes these, and a test holds that."""

from dataclasses import dataclass, replace
from typing import Self

from facloc.model.violations import NoRoute, OutOfRange


@dataclass(frozen=True)
class LowerBound:
    """Every network that keeps the rules has at least this value of what is minimised."""

    value: float

    def rescaled(self, factor: float = 1.0, constant: float = 0.0) -> Self:
        """The same bound in other units."""
        return replace(self, value=self.value * factor + constant)


@dataclass(frozen=True)
class Infeasibility:
    """No network keeps the rules. Each subclass is one argument for that."""

    @property
    def holds_for_every_k(self) -> bool:
        return isinstance(self, OversizeSites | RemoteSites | RemoteShare)


@dataclass(frozen=True)
class OversizeSites(Infeasibility):
    capacity: float
    count: int
    sites: tuple[int, ...]


@dataclass(frozen=True)
class RemoteSites(Infeasibility):
    """Some sites are out of reach even with every candidate open."""

    violation: NoRoute | OutOfRange


@dataclass(frozen=True)
class RemoteShare(Infeasibility):
    """Too little demand is within the service distance even with every candidate open."""

    most: float


@dataclass(frozen=True)
class CapacityShortfall(Infeasibility):
    capacities: tuple[float, ...]


@dataclass(frozen=True)
class NoPacking(Infeasibility):
    capacities: tuple[float, ...]
    sizes: tuple[float, ...]


@dataclass(frozen=True)
class NoCover(Infeasibility):
    """This many facilities cannot have every site in range."""


@dataclass(frozen=True)
class ShareOutOfReach(Infeasibility):
    most: float


@dataclass(frozen=True)
class Exhausted(Infeasibility):
    """A complete search over the choices of places and assignments found nothing."""


@dataclass(frozen=True)
class Unaffordable(Infeasibility):
    """Even the cheapest places cost more to build than the budget."""


Proof = LowerBound | Infeasibility


def least_value(proof: Proof | None) -> float:
    """What a proof says that every network costs at least."""
    if proof is None:
        return float("-inf")
    return proof.value if isinstance(proof, LowerBound) else float("inf")
