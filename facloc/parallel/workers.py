"""Worker processes, seen from the caller. Each is a fresh interpreter that reads pickles from a pipe.

They are never forked and never import the user's script, so they behave alike on every system.
This module imports no numpy: the command line starts them while it is still importing.
"""

import atexit
import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from facloc.errors import WorkerError
from facloc.records import record

_MOST_CORES = 4  # Each worker holds arrays as long as the input.
_BROKEN_PIPE = (OSError, EOFError, pickle.UnpicklingError)
_PIPE_BYTES = 1 << 20  # Each time the pipe fills, the sender must win the interpreter's lock again.
WITHHELD = -1


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(_MOST_CORES, usable)


@record
class Shared:
    """Large objects that many jobs refer to. A worker gets `sent` once, and None in place of `withheld`."""

    sent: Sequence[object] = ()
    withheld: Sequence[object] = ()
    token: object = field(default_factory=object)

    def pickled(self, job: object) -> bytes:
        known = {id(item): WITHHELD for item in self.withheld if item is not None}
        known |= {id(item): position for position, item in enumerate(self.sent)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: object) -> int | None:
                return known.get(id(item))

        buffer = io.BytesIO()
        Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(job)
        return buffer.getvalue()


class Worker:
    """One process, started when it is needed. It leaves when it has been idle for a while, or its caller is gone."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # Held by whoever gives it jobs.
        self._process: subprocess.Popen[bytes] | None = None
        self._holds: object = None

    def start(self) -> None:
        if self._process is not None and self._process.poll() is None:
            return
        self.close()
        # With -P, a file in the user's folder cannot stand in for a library.
        command = [sys.executable, "-P", "-m", "facloc.parallel.serving"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        pipe, hidden = subprocess.PIPE, getattr(subprocess, "CREATE_NO_WINDOW", 0)
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                env=environment,
                creationflags=hidden,
            )
            if sys.platform == "linux" and self._process.stdin:
                import fcntl

                # Set apart from starting it, since the system may refuse.
                fcntl.fcntl(self._process.stdin, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def prepare(self, shared: Shared) -> bool:
        """Wait until it can take jobs. False if it cannot start, which leaves them to the calling process."""
        self.start()
        try:
            self._ask(*(("stay", None) if self._holds is shared.token else ("share", shared.sent)))
        except _BROKEN_PIPE:
            self.close()
            return False
        self._holds = shared.token
        return True

    def run(self, job: Callable[[], Any], shared: Shared) -> Any:
        try:
            succeeded, answer = self._ask("run", shared.pickled(job))
        except _BROKEN_PIPE:
            raise WorkerError(f"a worker process {_fate(self.close())}") from None
        if succeeded:
            return answer
        raise answer

    def kill(self) -> None:
        """Safe from any thread."""
        if process := self._process:
            process.kill()

    def _ask(self, request: str, content: object) -> Any:
        process = self._process
        if process is None or process.stdin is None or process.stdout is None:
            raise EOFError
        pickle.dump((request, content), process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        return pickle.load(process.stdout)

    def close(self) -> int:
        """The exit status. A worker that is still there leaves as its input ends."""
        process, self._process, self._holds = self._process, None, None
        if process is None:
            return 0
        for pipe in filter(None, (process.stdin, process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        return process.wait()


def _fate(status: int) -> str:
    if status >= 0:
        return f"stopped with exit status {status}."
    name = signal.Signals(-status).name
    if name == "SIGKILL":
        return "was killed (SIGKILL), by hand or because the system ran out of memory."
    return f"was ended by {name} ({signal.strsignal(-status)})."


_workers = [Worker() for _ in range(_MOST_CORES - 1)]


def workers() -> list[Worker]:
    """One for each core but the caller's. A program that embeds Python has no interpreter to start."""
    has_interpreter = Path(sys.executable or "").name.lower().startswith("python")
    return _workers[: cores() - 1] if has_interpreter else []


def start_workers() -> None:
    """Let them import while the caller does something else."""
    for worker in workers():
        if worker.lock.acquire(blocking=False):
            worker.start()
            worker.lock.release()


@atexit.register
def stop_workers() -> None:
    for worker in _workers:
        worker.kill()
        if worker.lock.acquire(timeout=1):
            worker.close()
            worker.lock.release()


def _disown() -> None:
    """A user's forked child must not talk to its parent's workers."""
    _workers[:] = [Worker() for _ in _workers]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
