"""The Python API."""

from imprint.memory.asynchronous import AsyncMemory
from imprint.memory.plain import Memory

__all__ = ["AsyncMemory", "Memory"]
