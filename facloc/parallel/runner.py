"""Sharing out jobs. The calling process starts on them at once, and each worker joins in when it is ready."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from facloc.parallel.blas import one_blas_thread
from facloc.parallel.workers import Shared, Worker, cores, workers
from facloc.solvers.effort import EFFORTS, Effort, Proofs, Work

Progress = Callable[[int, int], None]
Answer = TypeVar("Answer")
_PROGRESS_SECONDS = 0.1


class Runner:
    """`progress` is called a few times a second, from the calling thread, with the jobs done and due.

    Jobs and their answers must pickle. With `arrays_dominate`, the time goes into long numpy calls, which
    release the interpreter's lock, so the calling process takes a job for each core and nothing is copied.
    """

    def __init__(
        self, seed: int, effort: str, progress: Progress | None, shared: Shared, arrays_dominate: bool
    ) -> None:
        self.seed, self.effort, self.progress = seed, effort, progress
        self.shared, self.arrays_dominate = shared, arrays_dominate
        self.done = self.due = 0

    def map(
        self, jobs: Mapping[int, Callable[[Work], Answer]], proofs: Proofs = Proofs.IF_CHEAP, hasty: bool = False
    ) -> list[Answer]:
        """Each key seeds its job, and the largest starts first. The calling thread stays free to take Ctrl-C."""
        effort = EFFORTS[self.effort].below if hasty else EFFORTS[self.effort]
        seeded = {key: partial(_run, job, (self.seed, key), effort, proofs) for key, job in jobs.items()}
        batch = _Batch(seeded)
        self.due += len(jobs)
        with one_blas_thread():
            try:
                for _ in range(min(cores(), len(jobs)) if self.arrays_dominate else 1):
                    threading.Thread(target=batch.work_here).start()
                for worker in [] if self.arrays_dominate else workers()[: max(len(jobs) - 1, 0)]:
                    threading.Thread(target=batch.work_in, args=(worker, self.shared), daemon=True).start()
                self._await(set(batch.futures.values()))
                return [future.result() for future in batch.futures.values()]
            finally:
                batch.cancel()

    def _await(self, pending: set[Future[Any]]) -> None:
        while pending:
            finished, pending = wait(pending, _PROGRESS_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            self.done += len(finished)
            if self.progress:
                self.progress(self.done, self.due)


def _run(
    job: Callable[[Work], Answer],
    seed: tuple[int, int],
    effort: Effort,
    proofs: Proofs,
    pulse: Callable[[], None] = lambda: None,
) -> Answer:
    return job(Work(np.random.default_rng(seed), effort, proofs, pulse))


class _Batch:
    def __init__(self, jobs: Mapping[int, Callable[..., Any]]) -> None:
        self.futures: dict[int, Future[Any]] = {key: Future() for key in jobs}
        self._waiting = deque((jobs[key], self.futures[key]) for key in sorted(jobs))
        self._running: dict[Worker, Future[Any]] = {}
        self._is_cancelled = False

    def _taken(self) -> Iterator[tuple[Callable[..., Any], Future[Any]]]:
        with suppress(IndexError):
            while True:
                yield self._waiting.pop()

    def work_here(self) -> None:
        for job, future in self._taken():
            self._settle(future, partial(job, self._pulse))

    def work_in(self, worker: Worker, shared: Shared) -> None:
        with worker.lock:
            for job, future in self._taken() if self._waiting and worker.prepare(shared) else ():
                self._running[worker] = future
                if not self._is_cancelled:
                    self._settle(future, partial(worker.run, job, shared))

    def _pulse(self) -> None:
        if self._is_cancelled:
            raise CancelledError

    def cancel(self) -> None:
        self._is_cancelled = True
        self._waiting.clear()
        for worker, future in list(self._running.items()):
            if not future.done():
                worker.kill()

    def _settle(self, future: Future[Any], job: Callable[[], Any]) -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            self._waiting.clear()
            future.set_exception(error)
