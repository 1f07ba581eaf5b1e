"""Running one job per k on the machine's cores, with the same result on any number of them."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from facloc.settings import Schema
from facloc.solvers.effort import EFFORTS, Work

Progress = Callable[[int, int], None]
Answer = TypeVar("Answer")
_MOST_THREADS = 4  # Each holds arrays as long as the input, and more gain little under one interpreter.


def cores() -> int:
    return min(_MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class Runner:
    """`progress` is called a few times a second, from the calling thread, with the jobs done and due."""

    def __init__(self, settings: Schema, progress: Progress | None) -> None:
        self.settings, self.progress = settings, progress
        self.done = self.due = 0

    def map(self, job: Callable[[int, Work], Answer], counts: Sequence[int], parallel: bool = True) -> list[Answer]:
        """Jobs run outside the calling thread, which stays free to show progress and to take Ctrl-C."""
        from threadpoolctl import threadpool_limits

        cancelled = threading.Event()

        def pulse() -> None:
            if cancelled.is_set():
                raise CancelledError

        def run(k: int) -> Answer:
            return job(k, Work(np.random.default_rng([self.settings.seed, k]), EFFORTS[self.settings.effort], pulse))

        self.due += len(counts)
        pool = ThreadPoolExecutor(cores() if parallel else 1)
        # A threaded BLAS would add in an order that depends on the number of cores.
        with threadpool_limits(1, user_api="blas"):
            try:
                futures = {k: pool.submit(run, k) for k in sorted(set(counts), reverse=True)}
                pending = set(futures.values())
                while pending:
                    finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    self.done += len(finished)
                    if self.progress:
                        self.progress(self.done, self.due)
                return [futures[k].result() for k in counts]
            finally:
                cancelled.set()
                pool.shutdown(wait=False, cancel_futures=True)
