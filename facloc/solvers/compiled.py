"""Loops that numpy cannot express, compiled by numba. Import this only where such a loop is about to run."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from facloc import process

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


class _Announcer(event.Listener):
    def on_start(self, _: object) -> None:
        process.compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
