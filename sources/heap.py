"""Giving memory back after a very long line."""

import ctypes


def release_free_memory() -> None:
    """glibc keeps large freed blocks in each thread's heap, so a process seems to grow with the file."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
