"""What the service and its workers take together."""

from contextlib import suppress

import psutil


def resident_mb(service: psutil.Process, *, with_files: bool = True) -> float:
    """Pages that two of them share count twice."""
    total = 0
    for process in (service, *service.children()):
        with suppress(psutil.NoSuchProcess):
            sizes = process.memory_info()
            total += sizes.rss - (0 if with_files else sizes.shared)
    return total / 1e6


def cpu_seconds(service: psutil.Process) -> float:
    """With the children that have ended."""
    total = 0.0
    for process in (service, *service.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
