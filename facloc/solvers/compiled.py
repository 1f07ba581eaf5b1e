"""Loops that numpy cannot express, compiled by numba. Import this only where such a loop is about to run."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from facloc import process
from facloc.arrays import Ints

_MULTIPLIER, _INCREMENT, _HALF_WORD = np.uint64(6364136223846793005), np.uint64(1442695040888963407), np.uint64(32)
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiled on first use, and kept beside the package or else in the user's cache folder."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither folder can be written.
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always")(function))


@inlined
def random_below(state: Ints, count: int) -> int:
    """From a linear congruential generator in a one-element array, which is several times as fast as numpy's."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return np.int64(((state[0] >> _HALF_WORD) * np.uint64(count)) >> _HALF_WORD)  # type: ignore[return-value]


class _Announcer(event.Listener):
    def on_start(self, _: object) -> None:
        process.compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
