"""What a distance costs."""

from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats

# Limits hold up to rounding: a site exactly at the range must not fail on its last digit.
SLACK = 1 + 1e-9
# Longer than any route, and shorter than the infinity that stands for none.
ANY_ROUTE = 1e300


@dataclass(frozen=True)
class Objective:
    """A site costs demand × distance^power, unless one of the two flags says otherwise."""

    name: str
    meaning: str
    power: int = 1
    longest: bool = False  # Only the largest distance counts.
    uncovered: bool = False  # Only the demand beyond the service distance counts.

    def __reduce__(self) -> str:
        """Objectives are told apart by identity, so a worker must get its own constant and not a copy."""
        return self.name.upper()

    @property
    def is_power_sum(self) -> bool:
        return not (self.longest or self.uncovered)

    def unit_cost(self, distance: Floats, service_distance: float = np.inf) -> Floats:
        """The cost of one unit of demand at each distance."""
        if self.uncovered:
            return (distance > service_distance * SLACK).astype(distance.dtype)
        return distance if self.power == 1 else distance**self.power

    def value(self, distance: Floats, demand: Floats, service_distance: float = np.inf) -> float:
        if self.longest:
            return float(distance.max())
        return float(self.unit_cost(distance, service_distance) @ demand)


KMEANS = Objective("kmeans", "least demand × distance²", power=2)
DISTANCE = Objective("distance", "least demand × distance")
WORST = Objective("worst", "least longest distance", longest=True)
COVERAGE = Objective("coverage", "most demand within the service distance", uncovered=True)

OBJECTIVES = {objective.name: objective for objective in (KMEANS, DISTANCE, WORST, COVERAGE)}
