"""Giving freed memory back. glibc keeps it in a heap for each thread, so a process only seems to grow."""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # of mallopt


def share_heaps() -> None:
    """Before any thread starts. The interpreter's lock keeps most threads from competing for one anyway."""
    if choose := getattr(ctypes.CDLL(None), "mallopt", None):
        choose(_ARENA_MAX, 2)


def keep_large_blocks_apart() -> None:
    if choose := getattr(ctypes.CDLL(None), "mallopt", None):
        # Left alone, these rise to 32 and 64 MB, and each huge text leaves a hole in the heap.
        choose(_MMAP_THRESHOLD, 4 << 20)
        choose(_TRIM_THRESHOLD, 8 << 20)


def release_free_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
