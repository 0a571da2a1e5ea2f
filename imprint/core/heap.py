"""Giving freed memory back. glibc keeps it in a heap for each thread, so a process only seems to grow."""

import ctypes

_ARENA_MAX = -8  # M_ARENA_MAX


def share_heaps() -> None:
    """Before any thread starts. The interpreter's lock keeps most threads from competing for one anyway."""
    if choose := getattr(ctypes.CDLL(None), "mallopt", None):
        choose(_ARENA_MAX, 2)


def release_free_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
