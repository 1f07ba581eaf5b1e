"""Running one job per k on the machine's cores, with the same result on any number of them."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_EXCEPTION,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from facloc import process
from facloc.parallel.blas import one_blas_thread
from facloc.settings import Schema
from facloc.solvers.effort import EFFORTS, Work

Progress = Callable[[int, int], None]
Answer = TypeVar("Answer")
Submit = Callable[[int], Future[Any]]
_MOST_WORKERS = 4  # Each holds arrays as long as the input.
_MOST_FORKED_ROWS = 3_000_000  # Beyond this, workers gain more from sharing what they prepare.


def cores() -> int:
    return min(
        _MOST_WORKERS,
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1,
    )


class Runner:
    """`progress` is called a few times a second, from the calling thread, with the jobs done and due."""

    def __init__(self, settings: Schema, rows: int, progress: Progress | None) -> None:
        self.settings, self.progress = settings, progress
        # Forked workers are free of the interpreter's lock, but safe only in a process that facloc owns.
        self.may_fork = process.owned and sys.platform == "linux" and rows <= _MOST_FORKED_ROWS
        self.threads_pay = rows > 50_000
        self.done = self.due = 0

    def map(self, job: Callable[[int, Work], Answer], counts: Sequence[int], heavy: bool = True) -> list[Answer]:
        """Jobs run outside the calling thread, which stays free to show progress and to take Ctrl-C."""
        cancelled = threading.Event()

        def pulse() -> None:
            if cancelled.is_set():
                raise CancelledError

        def run(k: int) -> Answer:
            return job(k, Work(np.random.default_rng([self.settings.seed, k]), EFFORTS[self.settings.effort], pulse))

        self.due += len(counts)
        workers = min(cores(), len(counts)) if heavy and (self.may_fork or self.threads_pay) else 1
        pool = _processes if workers > 1 and self.may_fork else _threads
        with one_blas_thread(), pool(run, max(workers, 1)) as submit:
            try:
                futures = {k: submit(k) for k in sorted(counts, reverse=True)}
                self._await(set(futures.values()))
                return [futures[k].result() for k in counts]
            finally:
                cancelled.set()

    def _await(self, pending: set[Future[Any]]) -> None:
        while pending:
            finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            self.done += len(finished)
            if self.progress:
                self.progress(self.done, self.due)


@contextmanager
def _threads(run: Callable[[int], Any], workers: int) -> Iterator[Submit]:
    pool = ThreadPoolExecutor(workers)
    try:
        yield lambda k: pool.submit(run, k)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


_inherited: list[Callable[[int], Any]] = []


@contextmanager
def _processes(run: Callable[[int], Any], workers: int) -> Iterator[Submit]:
    """The job reaches the workers through the fork, and must not use polars' threads, which do not."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    warnings.filterwarnings("ignore", r"(?s).*fork\(\)")
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (run,))
    try:
        yield lambda k: pool.submit(_run_inherited, k)
    except BrokenExecutor:
        raise MemoryError from None
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown()


def _start_worker(run: Callable[[int], Any]) -> None:
    import multiprocessing

    def leave_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    _inherited.append(run)


def _run_inherited(k: int) -> Any:
    return _inherited[0](k)
