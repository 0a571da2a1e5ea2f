"""The Python API."""

from imprint.client.memory.asynchronous import AsyncMemory
from imprint.client.memory.plain import Memory

__all__ = ["AsyncMemory", "Memory"]
