"""The ways in which a network can break its rules. Sites and facilities are given by position.

`amount` says how badly, as a share of the limit, so that two broken networks can be ranked.
"""

from facloc.records import record

NAMED = 5  # A message names this many sites or facilities, and counts the rest.


@record
class Violation:
    amount: float


@record
class OverCapacity(Violation):
    count: int
    facilities: tuple[int, ...]


@record
class NoRoute(Violation):
    count: int
    sites: tuple[int, ...]


@record
class OutOfRange(Violation):
    count: int
    sites: tuple[int, ...]  # The farthest first.
    distances: tuple[float, ...]  # In minutes, if the range is a time.


@record
class ServiceShortfall(Violation):
    share: float


@record
class OverBudget(Violation):
    building: float


@record
class OffCandidates(Violation):
    count: int
    facilities: tuple[int, ...]
