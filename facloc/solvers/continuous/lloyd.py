"""Lloyd's algorithm, which for distances is Cooper's: alternate assigning and centring until the cost rests.

Throughout this package, the first `fixed_count` centres of a placement do not move.
"""

import numpy as np

from facloc.arrays import Floats
from facloc.solvers.continuous.weber import centre_step, exact_centres
from facloc.solvers.effort import Step, Work
from facloc.spatial.points import WeightedPoints, nearest
from facloc.spatial.priced import PricedPoints

# Stepping past the centre halves the number of rounds (Drezner, 1992).
_OVERSHOOT = 1.8
# A trial is dropped when this many more rounds at its present pace would not reach the bar.
_LOOKAHEAD_ROUNDS = 12
_AT_REST = 1e-13
_MOST_EXACT_ROUNDS, _EXACT_ROUND = 4, Step(2e7, 1e4)


def lloyd(
    sites: WeightedPoints,
    centres: Floats,
    fixed_count: int,
    work: Work,
    rounds: int,
    tolerance: float,
    bar: float = np.inf,
) -> tuple[Floats, Floats]:
    """Improve a batch of placements. Returns them and their costs."""
    best = centres.copy()
    costs = np.full(centres.shape[1], np.inf)
    active = np.arange(centres.shape[1])
    overshoots = np.ones(len(active), bool)
    for _ in range(rounds):
        work.count_round(sites, centres)
        labels, chords = sites.assign(centres)
        targets, saved = centre_step(sites, centres, labels, chords)
        targets[:, :, :fixed_count] = centres[:, :, :fixed_count]
        cost = sites.total(chords) - saved[:, fixed_count:].sum(axis=1)
        gain = costs[active] - cost
        better = gain > 0
        best[:, active[better]], costs[active[better]] = targets[:, better], cost[better]
        moving = gain > tolerance * np.abs(cost)
        # Without a known saving, an overshoot that gained nothing may still hide a gain.
        may_gain = moving | (overshoots & (sites.power != 2))
        going = may_gain & (cost - _LOOKAHEAD_ROUNDS * np.abs(gain) < bar)
        overshoots &= moving
        if not going.any():
            break
        step = (targets - centres) * np.where(overshoots, _OVERSHOOT - 1, 0)[:, None]
        centres = sites.geometry.project(targets + step)[:, going]
        active, overshoots = active[going], overshoots[going]
    return best, costs


def polish(sites: WeightedPoints, centres: Floats, fixed_count: int, work: Work, rounds: int) -> tuple[Floats, float]:
    """One placement, (dimensions, k), brought to rest in full precision with no free centre idle."""
    before, had_relocated = np.inf, False
    for _ in range(rounds):
        work.count_round(sites, centres[:, None])
        labels, chords = nearest(sites, centres)
        cost = float(sites.total(chords))
        targets = centre_step(sites, centres[:, None], labels[None], chords[None])[0][:, 0]
        targets[:, :fixed_count] = centres[:, :fixed_count]
        relocated = _relocate_empty(
            sites, targets, np.bincount(labels, minlength=centres.shape[1])[fixed_count:] == 0, chords
        )
        centres = targets
        # Under surcharges a centre can be idle wherever it stands, so relocating gets one round to pay.
        if (had_relocated or not relocated) and before - cost <= _AT_REST * cost:
            break
        before, had_relocated = cost, relocated
    return centres, cost


def polish_on_kinks(sites: PricedPoints, centres: Floats, fixed_count: int, work: Work) -> Floats:
    """The same with exact centre steps, for minimum charges."""
    labels = nearest(sites, centres)[0]
    for _ in range(_MOST_EXACT_ROUNDS):
        work.count(_EXACT_ROUND, len(sites))
        centres = np.hstack([centres[:, :fixed_count], exact_centres(sites, centres, labels)[:, fixed_count:]])
        labels, before = nearest(sites, centres)[0], labels
        if (labels == before).all():
            break
    return centres


def _relocate_empty(sites: WeightedPoints, centres: Floats, idle: np.ndarray, chords: Floats) -> bool:
    """Move the trailing centres flagged `idle` onto the costliest sites."""
    for centre in np.flatnonzero(idle) + centres.shape[1] - len(idle):
        site = np.argmax(sites.weights * sites.unit_cost(chords))
        centres[:, centre] = sites.points[:, site]
        chords = np.minimum(chords, sites.chords_to(centres[:, centre, None])[0])
    return bool(idle.any())
