"""Segmenting rows in any dimension with the placement search: plain, trimmed or through a kernel."""

import numpy as np

from facloc.arrays import Floats, Ints, blocks, smallest
from facloc.solvers.continuous.lloyd import settle
from facloc.solvers.continuous.multilevel import place_freely
from facloc.solvers.continuous.weber import centre_step
from facloc.solvers.effort import Work
from facloc.spatial.coreset import Coresets
from facloc.spatial.geometry import Plane, squared_norm
from facloc.spatial.points import WeightedPoints, nearest

OUTLIER = -1
_LANDMARKS = 300


def levels_of(points: Floats) -> Coresets:
    return Coresets(WeightedPoints(points, np.ones(points.shape[1]), Plane()), points)


def segment(levels: Coresets, k: int, work: Work) -> Ints:
    return nearest(levels.rows, place_freely(levels, levels.rows.points[:, :0], k, work))[0]


def segment_trimmed(levels: Coresets, k: int, outliers: int, work: Work) -> Ints:
    """Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997): the farthest rows count for nothing."""
    rows = levels.rows
    sample = rows.subset(work.rng.permutation(len(rows))[: max(5000, 40 * k)])
    dropped = outliers * len(sample) // len(rows)
    # Outliers would capture centres of their own, so the first search must already leave some rows out.
    probes = sample.points[:, None, : min(len(sample), 200)]
    ranks = min(max(2, dropped * probes.shape[2] // len(sample) + 2), probes.shape[2], 12)
    suspicions = [squared_norm(sample.points - sample.origin), *sample.ranked(probes, ranks)[1][[1, -1], 0]]
    found = []
    for suspicion in suspicions:
        for _ in range(work.by_effort(1, 2, 4)):
            kept = levels_of(sample.points[:, smallest(suspicion, len(sample) - dropped)])
            centres = place_freely(kept, sample.points[:, :0], k, work)
            centres, labels, suspicion = _concentrate(sample, centres, dropped, work)
            found.append((float(suspicion[labels != OUTLIER].sum()), centres))
    return _concentrate(rows, min(found, key=lambda pair: pair[0])[1], outliers, work)[1]


def _concentrate(rows: WeightedPoints, centres: Floats, outliers: int, work: Work) -> tuple[Floats, Ints, Floats]:
    before = np.inf
    for _ in range(100):
        work.spend(rows, centres[:, None])
        labels, chords = nearest(rows, centres)
        far = smallest(-chords, outliers)
        kept = np.ones(len(rows))
        kept[far] = 0
        if chords @ kept >= before * (1 - (1e-5 if len(rows) > 10_000 else 0)):
            break
        before = float(chords @ kept)
        centres = centre_step(
            WeightedPoints(rows.points, kept, rows.geometry), centres[:, None], labels[None], chords[None]
        )[0][:, 0]
    labels[far] = OUTLIER
    return centres, labels, chords


def kernel_map(points: Floats, width: float | None, dimensions: int, work: Work) -> tuple[Floats, float]:
    """The rows in the leading directions of a normalised Gaussian kernel, and the width used.

    The kernel is taken through a few hundred landmarks, so no row-by-row matrix is formed (Chen and Cai, 2011).
    """
    rows = levels_of(points).rows
    sample = rows.subset(work.rng.permutation(len(rows))[: 20 * _LANDMARKS])
    marks = np.unique(sample.points[:, :_LANDMARKS], axis=1)
    marks = settle(sample, marks[:, None], 0, work, 4, 0)[0][:, 0]
    if width is None:
        spacing = levels_of(marks).rows.ranked(marks[:, None], min(4, marks.shape[1]))[1][-1]
        width = float(np.sqrt(np.median(spacing))) or 1.0

    def affinities(part: slice) -> Floats:
        work.add(3e6)
        chords = rows.subset(part).chords_to(marks)
        near = np.exp(np.maximum((chords.min(axis=0) - chords) / (2 * width**2), -60))
        return near / near.sum(axis=0)

    parts = list(blocks(len(rows), marks.shape[1]))
    links = sum((near @ near.T for near in map(affinities, parts)), np.zeros((marks.shape[1],) * 2))
    # The floor keeps a stray landmark from counting as a group of its own.
    degree = np.sqrt(np.maximum(links.sum(axis=0), 0.25 * links.sum() / len(links)))
    directions = np.linalg.eigh(links / degree / degree[:, None])[1][:, ::-1][:, :dimensions] / degree[:, None]
    return np.hstack([directions.T @ affinities(part) for part in parts]), width


def on_unit_sphere(mapped: Floats) -> Floats:
    return mapped / np.maximum(np.sqrt(squared_norm(mapped)), 1e-300)
