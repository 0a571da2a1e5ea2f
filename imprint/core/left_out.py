"""The native libraries that some platforms have no wheel for, and that the package's markers leave out."""

from functools import cache
from importlib.util import find_spec

from imprint.core.errors import UnavailableError


@cache
def without_lancedb() -> str:
    """What that means for the user; empty if it is installed."""
    if find_spec("lancedb"):
        return ""
    return (
        "LanceDB is not installed, as it has no build for Intel Macs: search is by keyword, "
        "and there is no `imprint stats` or `imprint sync`"
    )


@cache
def left_out() -> str:
    """Either library's absence rules out search by meaning, since vectors are kept in LanceDB."""
    if without_lancedb() or find_spec("onnxruntime"):
        return without_lancedb()
    return (
        "onnxruntime is not installed, as it has no build for Python 3.15, or for 3.14 on macOS 13: "
        "search is by keyword; to search by meaning too, install Imprint with Python 3.13"
    )


def require_lancedb() -> None:
    if cause := without_lancedb():
        raise UnavailableError(cause)
