"""Lasting memory for coding agents. `Memory` is the Python API."""

from typing import TYPE_CHECKING, Any

from imprint.core.errors import ImprintError

if TYPE_CHECKING:
    from imprint.client.memory import AsyncMemory, Memory

__version__ = "0.1.0"
__all__ = ["AsyncMemory", "ImprintError", "Memory", "__version__"]


def __getattr__(name: str) -> Any:
    # Lazy, because the hook's slow path and the service import this package and need no HTTP client.
    if name in ("Memory", "AsyncMemory"):
        import imprint.client.memory

        return getattr(imprint.client.memory, name)
    raise AttributeError(f"module 'imprint' has no attribute {name!r}")
