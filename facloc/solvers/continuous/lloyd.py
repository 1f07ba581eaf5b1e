"""Local search: alternate the assignment and centre steps until the cost rests."""

import numpy as np

from facloc.arrays import Floats
from facloc.solvers.continuous.weber import centre_step
from facloc.solvers.effort import Work
from facloc.spatial.geometry import squared_norm
from facloc.spatial.points import WeightedPoints, nearest

# Stepping past the centre halves the number of rounds (Drezner, 1992).
_OVERSHOOT = 1.8
# A trial is dropped when this many more rounds at its present pace would not reach the bar.
_HOPE = 12


def settle(
    cloud: WeightedPoints, centres: Floats, pinned: int, work: Work, rounds: int, tolerance: float, bar: float = np.inf
) -> tuple[Floats, Floats]:
    """Improve a batch of placements, whose first `pinned` centres stay. Returns them and their costs."""
    best = centres.copy()
    costs = np.full(centres.shape[1], np.inf)
    active = np.arange(centres.shape[1])
    bold = np.ones(len(active), bool)
    for _ in range(rounds):
        work.spend(cloud, centres)
        labels, chords = cloud.assign(centres)
        targets, saved = centre_step(cloud, centres, labels, chords)
        targets[:, :, :pinned] = centres[:, :, :pinned]
        cost = cloud.total(chords) - saved[:, pinned:].sum(axis=1)
        gain = costs[active] - cost
        better = gain > 0
        best[:, active[better]], costs[active[better]] = targets[:, better], cost[better]
        moving = gain > tolerance * np.abs(cost)
        # Without a known saving, an overshoot that gained nothing may still hide a gain.
        going = (moving | (bold & (cloud.power != 2))) & (cost - _HOPE * np.abs(gain) < bar)
        bold &= moving
        if not going.any():
            break
        step = (targets - centres) * np.where(bold, _OVERSHOOT - 1, 0)[:, None]
        centres = cloud.geometry.project(targets + step)[:, going]
        active, bold = active[going], bold[going]
    return best, costs


def polish(cloud: WeightedPoints, centres: Floats, pinned: int, work: Work, rounds: int) -> tuple[Floats, float]:
    """One placement, (dimensions, k), brought to rest in full precision with no free centre idle."""
    before = np.inf
    for _ in range(rounds):
        work.spend(cloud, centres[:, None])
        labels, chords = nearest(cloud, centres)
        cost = float(cloud.total(chords))
        targets = centre_step(cloud, centres[:, None], labels[None], chords[None])[0][:, 0]
        targets[:, :pinned] = centres[:, :pinned]
        revived = _revive_idle(cloud, targets, np.bincount(labels, minlength=centres.shape[1])[pinned:] == 0, chords)
        centres = targets
        if not revived and before - cost <= 1e-13 * cost:
            break
        before = cost
    return centres, cost


def _revive_idle(cloud: WeightedPoints, centres: Floats, idle: np.ndarray, chords: Floats) -> bool:
    """Move the trailing centres flagged `idle` onto the costliest sites."""
    for centre in np.flatnonzero(idle) + centres.shape[1] - len(idle):
        site = np.argmax(cloud.weights * cloud.unit_cost(chords))
        centres[:, centre] = cloud.points[:, site]
        chords = np.minimum(chords, squared_norm(cloud.points - centres[:, centre, None]))
    return bool(idle.any())
