"""How hard to try. Work is counted in arithmetic, never in seconds, so that every run is the same."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from facloc.arrays import Floats
from facloc.spatial.points import WeightedPoints


def _levels(quick: float, normal: float, thorough: float) -> Any:
    return field(metadata={"quick": quick, "normal": normal, "thorough": thorough})


@dataclass(frozen=True)
class Effort:
    """Every setting that depends on the level, as quick, normal and thorough."""

    budget: float = _levels(0.15, 1.0, 30.0)  # Multiplies each method's budget of work.

    # Placement anywhere, without constraints.
    least_coreset: int = _levels(512, 1024, 8192)
    points_per_centre: int = _levels(24, 64, 512)
    points_per_centre_of_many: int = _levels(24, 40, 128)
    most_work_if_large: float = _levels(5e7, np.inf, np.inf)  # Twice this buys about 1% at k = 200.
    agreeing_runs: int = _levels(0, 1, 8)  # Fresh populations that must find the same best.
    middle_finalists: int = _levels(1, 4, 12)  # Placements carried to finer cells.
    fine_finalists: int = _levels(1, 1, 6)
    sample_finalists: int = _levels(1, 5, 12)  # The same for samples, which rank rivals less well.
    least_refining_rounds: int = _levels(3, 40, 40)
    least_final_rounds: int = _levels(1, 2, 2)
    ends_on_rows: bool = _levels(False, True, True)
    trimmed_restarts: int = _levels(1, 2, 4)

    # Choosing among candidates.
    candidate_coreset: int = _levels(512, 1024, 4096)
    shaking_patience: int = _levels(1, 2, 20)
    priced_swaps: int = _levels(6, 16, 60)  # Swaps appraised in each step under capacities.
    finalists: int = _levels(2, 4, 12)
    roundings: int = _levels(4, 16, 80)  # Of the Lagrangian relaxation, as starts for annealing.
    road_routes: int = _levels(1_000_000, 6_250_000, 25_000_000)  # All pairs of 1,000 to 5,000 sites.

    # Covering.
    p_centre_starts: int = _levels(2, 6, 24)
    covering_steps: int = _levels(200, 800, 5000)
    covering_nodes: int = _levels(20, 300, 5000)
    minimax_ranges: int = _levels(4, 8, 14)

    # Placement anywhere, under constraints.
    constrained_coreset: int = _levels(512, 1024, 2048)
    jump_patience: int = _levels(1, 1, 10)
    finished_layouts: int = _levels(1, 2, 6)
    finished_layouts_of_few_sites: int = _levels(1, 4, 12)
    finishing_rounds: int = _levels(10, 25, 100)
    alternations: int = _levels(0, 1, 5)
    exact_shakes: int = _levels(5, 25, 200)

    # Closing existing facilities, with new ones anywhere.
    closure_trials: int = _levels(3, 8, 32)  # Sets of kept facilities that are solved.

    # Bounds.
    bounded_unasked: int = _levels(200, 1000, 40_000)  # Sites × k.
    ascent_rounds: int = _levels(16, 36, 120)
    row_tolerance: float = _levels(3e-3, 9e-4, 3e-4)  # The gap given up in checking prices on the rows.
    relaxation_rounds: int = _levels(20, 45, 150)
    root_steps: int = _levels(150, 500, 1500)
    coreset_steps: int = _levels(300, 1500, 5000)
    packing_nodes: int = _levels(100, 2000, 20_000)

    @property
    def below(self) -> "Effort":
        return EFFORTS["normal" if self.budget > EFFORTS["normal"].budget else "quick"]

    def hasty(self, share: float) -> "Effort":
        """For a search that runs many times inside another: the next level down, with this share of the budget."""
        return replace(self.below, budget=self.budget * share)


EFFORTS = {level: Effort(*(key.metadata[level] for key in fields(Effort))) for level in ("quick", "normal", "thorough")}


class Proofs(Enum):
    UNWANTED = auto()  # Inside a larger search, which has no use for a bound.
    IF_CHEAP = auto()
    ASKED = auto()


class Step(NamedTuple):
    """The work of one step of a kernel, from timings: so much for numpy's calls, and so much for each item."""

    fixed: float
    per_item: float


_LLOYD_ROUND = Step(60_000, 1)


@dataclass
class Work:
    """The random generator and the running count of work for one k.

    One unit is roughly a nanosecond. `pulse` is called as work is done, and may raise to cancel the run.
    """

    rng: np.random.Generator
    effort: Effort = EFFORTS["normal"]
    proofs: Proofs = Proofs.IF_CHEAP
    pulse: Callable[[], None] = lambda: None
    spent: float = 0.0

    @property
    def must_prove(self) -> bool:
        return self.proofs is Proofs.ASKED

    def afresh(self) -> "Work":
        """As it began, so that a related problem gets the answer that a study of its own would give."""
        return Work(np.random.default_rng(self.rng.bit_generator.seed_seq), self.effort, pulse=self.pulse)  # type: ignore[arg-type]

    def budget(self, at_normal: float, most_times: float = np.inf) -> float:
        return at_normal * min(self.effort.budget, most_times)

    def deadline(self, at_normal: float, most_times: float = np.inf) -> float:
        """What `spent` will be once that budget is used."""
        return self.spent + self.budget(at_normal, most_times)

    def count(self, step: Step, items: float = 0) -> None:
        self.spent += step.fixed + step.per_item * items
        self.pulse()

    def count_round(self, sites: WeightedPoints, centres: Floats) -> None:
        """One round of assigning and moving a batch of centres."""
        self.count(_LLOYD_ROUND, centres.shape[1] * round_work(sites, centres.shape[2]))


def round_work(sites: WeightedPoints, k: int) -> float:
    per_centre, per_site = 0.3, 6 + len(sites.points)
    return len(sites) * (per_centre * k + per_site)
