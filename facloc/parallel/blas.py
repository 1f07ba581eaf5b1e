"""One BLAS thread while facloc works, since more would add in an order that depends on the number of cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# The limit belongs to the whole process, so of overlapping calls the first sets it and the last lifts it.
_lock, _limit, _calls = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    global _calls
    with _lock:
        if not _calls:
            _limit.enter_context(threadpool_limits(1, user_api="blas"))
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if not _calls:
                _limit.close()
