"""Facilities, and places for them."""

from __future__ import annotations

from dataclasses import fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facloc.arrays import Floats, Ints, Mask
from facloc.records import record

UNLISTED = -1


class PlaceStatus(IntEnum):
    KEPT = 0  # Exists, and stays.
    CLOSABLE = 1  # Exists, and may close.
    MUST_OPEN = 2  # Is built in any case.
    OPTIONAL = 3  # May be built.


@record
class Places:
    """Every array has one entry per place along its last axis."""

    ids: NDArray[np.object_]
    status: Ints
    index: Ints  # The place's number in the study's list, or UNLISTED.
    matrix_row: Ints  # Its row in the user's matrix, or UNLISTED.
    coordinates: Floats | None
    plant_cost: Floats
    overhead: Floats
    capacity: Floats
    handling_cost: Floats
    closing_cost: Floats  # It counts only for a closable place.

    @classmethod
    def unlisted(cls, ids: NDArray[np.object_], coordinates: Floats | None, **figures: Floats | float) -> Places:
        unlisted = np.full(len(ids), UNLISTED)
        each = {name: np.full(len(ids), value, dtype=float) for name, value in figures.items()}
        return cls(ids, np.full(len(ids), PlaceStatus.OPTIONAL, np.int8), unlisted, unlisted, coordinates, **each)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, kept: Ints | Mask | slice) -> Places:
        return Places(*(None if values is None else values[..., kept] for values in self._arrays))  # type: ignore[arg-type]

    def __add__(self, other: Places) -> Places:
        if not len(self) or not len(other):
            return self if len(self) else other
        pairs = zip(self._arrays, other._arrays, strict=True)
        return Places(*(None if a is None or b is None else np.concatenate([a, b], axis=-1) for a, b in pairs))  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        return Places, tuple(self._arrays)

    @property
    def _arrays(self) -> list[NDArray[Any] | None]:
        return [getattr(self, name) for name in _ARRAYS]

    @property
    def is_forced(self) -> Mask:
        """Whether a place is open in every network."""
        return (self.status == PlaceStatus.KEPT) | (self.status == PlaceStatus.MUST_OPEN)

    @property
    def exists(self) -> Mask:
        return (self.status == PlaceStatus.KEPT) | (self.status == PlaceStatus.CLOSABLE)

    @cached_property
    def forced(self) -> Places:
        return self[self.is_forced]

    @cached_property
    def optional(self) -> Places:
        return self[~self.is_forced] if len(self.forced) else self

    @cached_property
    def existing(self) -> Places:
        return self[self.exists]

    @cached_property
    def closable(self) -> Places:
        return self[self.status == PlaceStatus.CLOSABLE]

    @property
    def is_given(self) -> Mask:
        """Standing today or committed, so that the search does not choose where it is."""
        return self.is_forced | self.exists

    @property
    def labels(self) -> list[str]:
        """The ids. A place that facloc found goes by its coordinates."""
        if self.coordinates is None:
            return self.ids.tolist()
        return [name or f"at {a:.10g} {b:.10g}" for name, (a, b) in zip(self.ids, self.coordinates.T, strict=True)]

    @property
    def building(self) -> float:
        return float(self.plant_cost.sum())

    def positions_of(self, others: Places) -> Ints:
        """Where the others stand among these places, which hold them and are in the study's order."""
        return np.searchsorted(self.index, others.index)

    def with_status(self, status: PlaceStatus) -> Places:
        return replace(self, status=np.full(len(self), status, np.int8))

    def unlimited(self) -> Places:
        return replace(self, capacity=np.full(len(self), np.inf))

    @property
    def order(self) -> Ints:
        """Listed places as they were listed, then the others by their coordinates, last digits aside."""
        position = () if self.coordinates is None else self.coordinates[::-1].round(9)
        return np.lexsort([*position, self.index, self.index == UNLISTED])

    def in_order(self) -> Places:
        return self[self.order]


_ARRAYS = [column.name for column in fields(Places)]
