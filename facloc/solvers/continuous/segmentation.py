"""Segmenting rows in any dimension with the placement search: plain, trimmed or through a kernel."""

import numpy as np

from facloc.arrays import TINY, Floats, Ints, blocks, smallest
from facloc.solvers.continuous.lloyd import lloyd
from facloc.solvers.continuous.multilevel import place_centres
from facloc.solvers.continuous.weber import centre_step
from facloc.solvers.effort import Step, Work
from facloc.spatial.coreset import Coresets
from facloc.spatial.geometry import Plane, squared_norm
from facloc.spatial.points import WeightedPoints, nearest

OUTLIER = -1
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 5000, 40
_PROBES, _MOST_PROBE_RANKS = 200, 12  # A row that is far from its nearest probes is a likely outlier.
_MOST_CONCENTRATIONS = 100
_MANY_ROWS, _TOLERANCE_FOR_MANY = 10_000, 1e-5
_LANDMARKS, _ROWS_PER_LANDMARK, _LANDMARK_ROUNDS = 300, 20, 4
_WIDTH_NEIGHBOURS = 4  # The default width is the way from a landmark to this nearest one, itself counted.
_LEAST_EXPONENT = -60  # Below it, subnormal numbers would slow the products.
_LEAST_DEGREE = 0.25  # Of the mean. It keeps a stray landmark from counting as a group of its own.
_AFFINITY_BLOCK = Step(3e6, 0)


def coresets_of(points: Floats) -> Coresets:
    return Coresets(WeightedPoints(points, np.ones(points.shape[1]), Plane()), points)


def segment(coresets: Coresets, k: int, work: Work) -> Ints:
    return nearest(coresets.rows, place_centres(coresets, coresets.rows.points[:, :0], k, work))[0]


def segment_trimmed(coresets: Coresets, k: int, outliers: int, work: Work) -> Ints:
    """Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997): the farthest rows count for nothing."""
    rows = coresets.rows
    sample = rows.subset(work.rng.permutation(len(rows))[: max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k)])
    dropped = outliers * len(sample) // len(rows)
    # Outliers would capture centres of their own, so the first search must already leave some rows out.
    probes = sample.points[:, None, : min(len(sample), _PROBES)]
    ranks = min(max(2, dropped * probes.shape[2] // len(sample) + 2), probes.shape[2], _MOST_PROBE_RANKS)
    suspicions = [squared_norm(sample.points - sample.origin), *sample.ranked(probes, ranks)[1][[1, -1], 0]]
    found = []
    for suspicion in suspicions:
        for _ in range(work.effort.trimmed_restarts):
            kept = coresets_of(sample.points[:, smallest(suspicion, len(sample) - dropped)])
            centres = place_centres(kept, sample.points[:, :0], k, work)
            centres, labels, suspicion = _concentrate(sample, centres, dropped, work)
            found.append((float(suspicion[labels != OUTLIER].sum()), centres))
    return _concentrate(rows, min(found, key=lambda pair: pair[0])[1], outliers, work)[1]


def _concentrate(rows: WeightedPoints, centres: Floats, outliers: int, work: Work) -> tuple[Floats, Ints, Floats]:
    before, tolerance = np.inf, _TOLERANCE_FOR_MANY if len(rows) > _MANY_ROWS else 0
    for _ in range(_MOST_CONCENTRATIONS):
        work.count_round(rows, centres[:, None])
        labels, chords = nearest(rows, centres)
        far = smallest(-chords, outliers)
        kept = np.ones(len(rows))
        kept[far] = 0
        if chords @ kept >= before * (1 - tolerance):
            break
        before = float(chords @ kept)
        trimmed = WeightedPoints(rows.points, kept, rows.geometry)
        centres = centre_step(trimmed, centres[:, None], labels[None], chords[None])[0][:, 0]
    labels[far] = OUTLIER
    return centres, labels, chords


def kernel_map(points: Floats, width: float | None, dimensions: int, work: Work) -> tuple[Floats, float]:
    """The rows in the leading directions of a normalised Gaussian kernel, and the width used.

    The kernel is taken through a few hundred landmarks, so no row-by-row matrix is formed (Chen and Cai, 2011).
    """
    rows = coresets_of(points).rows
    sample = rows.subset(work.rng.permutation(len(rows))[: _ROWS_PER_LANDMARK * _LANDMARKS])
    marks = np.unique(sample.points[:, :_LANDMARKS], axis=1)
    marks = lloyd(sample, marks[:, None], 0, work, _LANDMARK_ROUNDS, 0)[0][:, 0]
    if width is None:
        spacing = coresets_of(marks).rows.ranked(marks[:, None], min(_WIDTH_NEIGHBOURS, marks.shape[1]))[1][-1]
        width = float(np.sqrt(np.median(spacing))) or 1.0

    def affinities(part: slice) -> Floats:
        work.count(_AFFINITY_BLOCK)
        chords = rows.subset(part).chords_to(marks)
        near = np.exp(np.maximum((chords.min(axis=0) - chords) / (2 * width**2), _LEAST_EXPONENT))
        return near / near.sum(axis=0)

    parts = list(blocks(len(rows), marks.shape[1]))
    links = sum((near @ near.T for near in map(affinities, parts)), np.zeros((marks.shape[1],) * 2))
    degree = np.sqrt(np.maximum(links.sum(axis=0), _LEAST_DEGREE * links.sum() / len(links)))
    directions = np.linalg.eigh(links / degree / degree[:, None])[1][:, ::-1][:, :dimensions] / degree[:, None]
    return np.hstack([directions.T @ affinities(part) for part in parts]), width


def on_unit_sphere(mapped: Floats) -> Floats:
    return mapped / np.maximum(np.sqrt(squared_norm(mapped)), TINY)
