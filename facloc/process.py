"""Settings that only the command line and the workers may make, since they belong to the whole process."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_GC_THRESHOLD = 1_000_000  # Imports make many objects and no garbage.
# For glibc's mallopt: M_TRIM_THRESHOLD, M_MMAP_THRESHOLD at the most that it takes, and M_ARENA_MAX.
_MALLOC_OPTIONS = {-1: 1 << 30, -3: 32 << 20, -8: 1}


def _say_nothing() -> None:
    pass


compiling: Callable[[], None] = _say_nothing  # Called whenever a kernel is compiled.
activity = "Solving"  # What the progress bar calls the present work.


@contextmanager
def busy_with(work: str) -> Iterator[None]:
    global activity
    before, activity = activity, work
    try:
        yield
    finally:
        activity = before


class Terminated(BaseException):
    """The process was asked to end. Like Ctrl-C it unwinds the stack, so that half-written files are removed."""

    def __init__(self, number: int) -> None:
        self.number = number


def take_over() -> None:
    """Call before numpy is imported."""
    tune_memory()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # facloc divides its work among cores itself.
    # Pictures go to files, whatever a notebook or the user has told matplotlib.
    os.environ |= {"MPLBACKEND": "agg", "MATPLOTLIBRC": os.devnull}
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _terminate)


def tune_memory() -> None:
    """Freed arrays are kept for the next ones. Fresh pages for each cost an eighth of the time at a million sites."""
    gc.set_threshold(_GC_THRESHOLD)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)


def _terminate(number: int, _: object) -> NoReturn:
    raise Terminated(number)
