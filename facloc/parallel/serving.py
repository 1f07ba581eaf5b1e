"""The program that a worker process runs."""

import io
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import IO, Any

from facloc.memory import tune_memory
from facloc.parallel.blas import one_blas_thread
from facloc.parallel.workers import WITHHELD

_IDLE_SECONDS = 10  # Long enough for a script's next call, and short enough to give the memory back.


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller decides what Ctrl-C means.
    # Whatever a library prints must not get into the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tune_memory()
    for module in ("facloc.solvers.extension", "facloc.parallel.runner"):  # What most jobs need.
        import_module(module)
    requests: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests), daemon=True).start()
    shared: Sequence[object] = ()
    with one_blas_thread():
        while True:
            try:
                request, content = requests.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                os._exit(0)
            shared = content if request == "share" else shared
            pickle.dump(_run(content, shared) if request == "run" else None, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[tuple[str, Any]]) -> None:
    """It goes on during a job, so that the worker leaves as soon as its caller has gone."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(1)


def _run(job: bytes, shared: Sequence[object]) -> tuple[bool, Any]:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, position: int) -> object:
            return None if position == WITHHELD else shared[position]

    try:
        return True, Unpickler(io.BytesIO(job)).load()()
    except Exception as error:
        error.add_note("In a worker process:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return False, error


if __name__ == "__main__":
    serve()
