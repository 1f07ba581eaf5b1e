"""The study's list of places: the existing facilities, those that must open, and the candidates."""

from dataclasses import replace
from typing import Any

import numpy as np

from facloc.arrays import Ints
from facloc.errors import listing, quoted
from facloc.model.places import Places, PlaceStatus
from facloc.model.problem import places_at
from facloc.read.meanings.facilities import PlaceReader


def read_places(reader: PlaceReader) -> Places:
    """In that order, numbered, and each place once."""
    settings = reader.settings
    existing = must_open = nothing = places_at(np.empty((2, 0)), reader.costs, reader.rules)
    if is_given(settings.existing):
        existing = _existing(reader)
    candidates = reader.candidates() or nothing
    if is_given(settings.must_open):
        must_open = reader.one_group(settings.must_open, "must_open", "M", _numbered(candidates + existing))
        # An existing facility that must be open is simply kept.
        status = existing.status.copy()
        status[_among(reader, existing, must_open)] = PlaceStatus.KEPT
        existing = replace(existing, status=status)
        must_open = _without(reader, must_open, existing).with_status(PlaceStatus.MUST_OPEN)
    return _numbered(existing + must_open + _without(reader, candidates, existing + must_open))


def is_given(source: Any) -> bool:
    return source is not None and not (isinstance(source, list | tuple) and not source)


def _existing(reader: PlaceReader) -> Places:
    """As read, a NaN stands for no closing cost, and for no plant cost of their own."""
    places = reader.one_group(reader.settings.existing, "existing", "E")
    if priced := [quoted(name) for name in places.ids[places.plant_cost > 0]]:
        reader.notes.append(
            f"The plant_cost of {listing(priced)} is not counted, since existing facilities are already built. "
            "List a facility that is still to be built under must_open."
        )
    status = np.where(np.isnan(places.closing_cost), PlaceStatus.KEPT, PlaceStatus.CLOSABLE).astype(np.int8)
    return replace(
        places, status=status, plant_cost=np.zeros(len(places)), closing_cost=np.nan_to_num(places.closing_cost)
    )


def _numbered(places: Places) -> Places:
    return replace(places, index=np.arange(len(places)))


def _among(reader: PlaceReader, places: Places, others: Places) -> Ints:
    """The positions of the places that have the id of one of the others and, off a matrix, its coordinates."""
    is_among = np.zeros(len(places), bool)
    for index, name in enumerate(others.ids):
        same = places.ids == name
        if reader.matrix is None and places.coordinates is not None and others.coordinates is not None:
            same &= (places.coordinates == others.coordinates[:, index, None]).all(axis=0)
        is_among |= same
    return np.flatnonzero(is_among)


def _without(reader: PlaceReader, places: Places, others: Places) -> Places:
    repeated = _among(reader, places, others)
    return places[np.delete(np.arange(len(places)), repeated)] if len(repeated) else places
