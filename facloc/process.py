"""Settings that only the command line may make, since they belong to the whole process."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from facloc.memory import tune_memory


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


def _terminate(number: int, _: object) -> NoReturn:
    raise Terminated(number)
