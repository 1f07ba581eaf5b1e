"""Process-wide settings for memory. Fresh small pages would cost a fifth of the time at a million sites."""

import ctypes
import gc
import sys

_GC_THRESHOLD = 1_000_000  # Imports make many objects and no garbage.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8  # From glibc's malloc.h.
_MADV_HUGEPAGE = 14
_MOST_KEPT = 1 << 30
_LARGEST_ON_HEAP = 32 << 20  # The most that glibc accepts.
_HEAP_STEP = 256 << 20  # Address space only, until it is used.


def tune_memory() -> None:
    """With glibc, all threads share one heap, which keeps freed arrays for the next and starts on huge pages."""
    gc.set_threshold(_GC_THRESHOLD)
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "mallopt"):
        return
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_ON_HEAP)
    libc.mallopt(_M_TOP_PAD, _HEAP_STEP)
    libc.sbrk.restype = libc.malloc.restype = ctypes.c_void_p
    start = libc.sbrk(ctypes.c_ssize_t(0))
    libc.free(ctypes.c_void_p(libc.malloc(ctypes.c_size_t(_LARGEST_ON_HEAP // 2))))  # The heap grows by one step.
    grown = libc.sbrk(ctypes.c_ssize_t(0)) - start
    libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(grown), _MADV_HUGEPAGE)
    libc.mallopt(_M_TOP_PAD, 0)
