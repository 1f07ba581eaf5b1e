"""The counts that a problem can take, and the sizes that would not fit in memory or in a working day."""

import numpy as np
import polars as pl

from facloc.errors import counted
from facloc.model.problem import Problem
from facloc.read.meanings.matrix import MOST_PAIRS
from facloc.settings import Settings
from facloc.solvers.ground import Ground
from facloc.solvers.methods.candidates import ONE_MATRIX
from facloc.values import LARGEST_K

LARGEST_CONSTRAINED_K = 300  # Where facilities go anywhere, or candidates need two stages.


def largest_count(problem: Problem, ground: Ground, wanted: int) -> tuple[int, str]:
    """The largest k allowed, exact if it is below `wanted`, and the words for a larger one."""
    pinned, sites = len(problem.existing), len(problem.sites)
    limits = [(LARGEST_K, f"the limit of {LARGEST_K:,}")]
    beside = f", with {pinned} existing" if pinned else ""
    if problem.candidates is not None:
        limits.append(
            (pinned + len(problem.candidates), f"the {counted(len(problem.candidates), 'candidate')}{beside}")
        )
    elif not problem.capacitated and not ground.has_more_places_than(wanted):
        places = distinct_places(problem, ground)
        limits.append((pinned + places, f"the {counted(places, 'distinct place')} among the sites{beside}"))
    listed = problem.candidates is not None and (problem.on_matrix or len(problem.candidates) * sites <= ONE_MATRIX)
    if not problem.plain and not listed:
        limit = LARGEST_CONSTRAINED_K
        limits.append(
            (
                limit,
                f"the limit of {limit} for this objective, constraint or number of candidates; solve by region",
            )
        )
    if problem.capacitated:
        limits.append(
            (
                MOST_PAIRS // sites,
                f"what a capacity allows for {sites:,} sites ({MOST_PAIRS:,} pairs); merge sites",
            )
        )
    return min(limits)


def distinct_places(problem: Problem, ground: Ground) -> int:
    """How many places have a site and no facility yet."""

    def distinct(points: np.ndarray) -> int:
        return pl.DataFrame(points.T + 0.0, orient="row").n_unique() if points.size else 0

    taken = problem.points(problem.existing)
    return distinct(np.hstack([ground.rows.points, taken])) - distinct(taken)


def check_counts(problem: Problem, ground: Ground, counts: tuple[int, ...], settings: Settings) -> None:
    pinned = len(problem.existing)
    if counts[0] < pinned:
        raise settings.error(
            "k",
            f"{counts[0]} is below the {pinned} existing facilities, which k counts; use {pinned} or more.",
        )
    most, words = largest_count(problem, ground, counts[-1])
    if counts[-1] > most:
        raise settings.error("k", f"{counts[-1]} is more than {words}. Use {most} or fewer.")
