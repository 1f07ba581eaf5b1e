"""Compiled swap searches on sparse lists of which places reach which sites. Importing this module starts numba."""

from typing import NamedTuple

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.solvers.compiled import inlined, kernel, random_below

_TENURE, _TENURE_SPREAD = 2, 3  # Steps for which a swap may not be undone.
_TIES = 1 << 10
_NEGLIGIBLE = 10  # In temperatures below the best gain.
_DRAWS = 1 << 24


class Incidence(NamedTuple):
    place_starts: Ints
    sites: Ints  # Those that each place reaches.
    site_starts: Ints
    places: Ints  # Those that reach each site.


class _Cover(NamedTuple):
    counts: Ints  # The open places that reach each site.
    owners: Ints  # The sum of their slots, which names the slot if there is only one.
    gains: Floats  # The weight that each place would newly cover.
    losses: Floats  # The weight that each slot alone covers.


def incidence_of(place: Ints, site: Ints, places: int, sites: int) -> Incidence:
    """From pairs in the order of the places."""
    starts = [
        np.append(0, np.cumsum(np.bincount(ends, minlength=size))) for ends, size in ((place, places), (site, sites))
    ]
    incidence = Incidence(starts[0], site.astype(np.int32), starts[1], np.empty(len(site), np.int32))
    _fill_by_site(incidence)
    return incidence


@kernel
def _fill_by_site(lists: Incidence) -> None:
    ends = lists.site_starts.copy()
    for place in range(len(lists.place_starts) - 1):
        for site in lists.sites[lists.place_starts[place] : lists.place_starts[place + 1]]:
            lists.places[ends[site]] = place
            ends[site] += 1


@inlined
def _offer(lists: Incidence, gains: Floats, site: int, weight: float) -> None:
    for entry in range(lists.site_starts[site], lists.site_starts[site + 1]):
        gains[lists.places[entry]] += weight


@kernel
def _toggle(lists: Incidence, weights: Floats, cover: _Cover, slot: int, place: int, sign: int) -> None:
    """Open the place in the slot, or with a sign of -1 close it."""
    for entry in range(lists.place_starts[place], lists.place_starts[place + 1]):
        site = lists.sites[entry]
        if sign < 0:
            cover.counts[site] -= 1
            cover.owners[site] -= slot
        if cover.counts[site] == 0:
            _offer(lists, cover.gains, site, -sign * weights[site])
            cover.losses[slot] += sign * weights[site]
        elif cover.counts[site] == 1:
            cover.losses[cover.owners[site]] -= sign * weights[site]
        if sign > 0:
            cover.counts[site] += 1
            cover.owners[site] += slot


@kernel
def _cover_of(lists: Incidence, weights: Floats, chosen: Ints) -> _Cover:
    counts, owners = np.zeros(len(weights), np.int32), np.zeros(len(weights), np.int32)
    cover = _Cover(counts, owners, np.zeros(len(lists.place_starts) - 1), np.zeros(len(chosen)))
    for site in range(len(weights)):
        _offer(lists, cover.gains, site, weights[site])
    for slot in range(len(chosen)):
        _toggle(lists, weights, cover, slot, chosen[slot], 1)
    return cover


@kernel
def cover_all(lists: Incidence, weights: Floats, chosen: Ints, budget: float, seed: int) -> tuple[bool, float]:
    """Swap towards a missed site, and weigh sites more each time they are missed (Zhang, Lü, Su and others, 2020).

    It changes `weights` and `chosen`, and returns whether they cover every site and how many entries it read.
    """
    cover, random, k = _cover_of(lists, weights, chosen), np.full(1, seed, np.uint64), len(chosen)
    missed, spared = np.empty(len(weights), np.int64), np.zeros(k + 1)
    # A site with no sole owner adds to a spare last slot, since a branch on each site would be mispredicted.
    sole_owners = np.empty(len(weights), np.uint32)
    free_from, step, spent = np.zeros(len(cover.gains), np.int64), 0, 0.0
    while spent < budget:
        step, count = step + 1, 0
        for site in range(len(weights)):
            sole_owners[site] = cover.owners[site] if cover.counts[site] == 1 else k
            if cover.counts[site] == 0:
                missed[count], count = site, count + 1
                weights[site] += 1
                _offer(lists, cover.gains, site, 1.0)
        if not count:
            return True, spent
        site, best, opened, closed = missed[random_below(random, count)], -np.inf, -1, -1
        spent += len(weights)
        for place in lists.places[lists.site_starts[site] : lists.site_starts[site + 1]]:
            if free_from[place] > step:
                continue
            for entry in range(lists.place_starts[place], lists.place_starts[place + 1]):
                other = np.uint32(lists.sites[entry])
                spared[sole_owners[other]] += weights[other]
            spent += lists.place_starts[place + 1] - lists.place_starts[place] + k
            gain = cover.gains[place] + random_below(random, _TIES) / _TIES
            for slot in range(k):
                value, spared[slot] = gain + spared[slot] - cover.losses[slot], 0.0
                if value > best and free_from[chosen[slot]] <= step:
                    best, opened, closed = value, place, slot
        if opened >= 0:
            _toggle(lists, weights, cover, closed, chosen[closed], -1)
            _toggle(lists, weights, cover, closed, opened, 1)
            free_from[chosen[closed]] = step + _TENURE + random_below(random, _TENURE_SPREAD)
            free_from[opened] = step + _TENURE + random_below(random, _TENURE_SPREAD)
            chosen[closed] = opened
    return False, spent


@kernel
def cover_most(lists: Incidence, weights: Floats, chosen: Ints, temperatures: Floats, seed: int) -> float:
    """Annealing by a heat bath: each facility in turn is lifted, and lands with a chance that grows with its gain.

    It leaves the best places seen in `chosen`, and returns the weight that they cover.
    """
    current, random = chosen.copy(), np.full(1, seed, np.uint64)
    cover = _cover_of(lists, weights, current)
    gains, options, chances = cover.gains, np.empty(len(cover.gains), np.int64), np.empty(len(cover.gains))
    covered = 0.0
    for site in range(len(weights)):
        covered += weights[site] * (cover.counts[site] > 0)
    best = covered
    for temperature in temperatures:
        for slot in range(len(current)):
            _toggle(lists, weights, cover, slot, current[slot], -1)
            old = top = gains[current[slot]]
            count, total = 0, 0.0
            for place in range(len(gains)):
                if gains[place] >= top - _NEGLIGIBLE * temperature:
                    options[count], count, top = place, count + 1, max(top, gains[place])
            for option in range(count):
                shortfall = (top - gains[options[option]]) / temperature
                total += np.exp(-shortfall) if shortfall <= _NEGLIGIBLE else 0.0
                chances[option] = total
            drawn, option = total * (random_below(random, _DRAWS) + 0.5) / _DRAWS, 0
            while chances[option] < drawn:
                option += 1
            current[slot] = options[option]
            covered += gains[current[slot]] - old
            _toggle(lists, weights, cover, slot, current[slot], 1)
            if covered > best:
                best = covered
                for other in range(len(current)):
                    chosen[other] = current[other]
    return best
