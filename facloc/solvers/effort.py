"""How hard to try. Work is counted in arithmetic, never in seconds, so that every run is the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facloc.arrays import Floats
from facloc.spatial.points import WeightedPoints

EFFORTS = {"quick": 0.15, "normal": 1.0, "thorough": 30.0}


@dataclass
class Work:
    """The random generator and the running count of work for one k.

    One unit is roughly a nanosecond. `pulse` is called as work is done: it drives the progress
    display, and may raise to cancel the run.
    """

    rng: np.random.Generator
    effort: float = 1.0
    pulse: Callable[[], None] = lambda: None
    proving: bool = True  # False inside a larger search, which has no use for a bound.
    spent: float = 0.0

    def by_effort(self, quick: int, normal: int, thorough: int) -> int:
        return quick if self.effort < 1 else normal if self.effort == 1 else thorough

    def add(self, units: float) -> None:
        self.spent += units
        self.pulse()

    def spend(self, cloud: WeightedPoints, centres: Floats) -> None:
        """Count one round of assigning and moving a batch of centres."""
        self.add(60_000 + centres.shape[1] * round_cost(cloud, centres.shape[2]))


def round_cost(cloud: WeightedPoints, k: int) -> float:
    return len(cloud) * (0.3 * k + 6 + len(cloud.points))
