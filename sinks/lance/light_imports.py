"""Keeping what Imprint never uses out of LanceDB's import, which it would make twice as long and large."""

import importlib.util
import sys
from typing import Any

_REST_CLIENT = "lance_namespace_urllib3_client"


def defer_rest_client() -> None:
    """LanceDB needs that package's models alone. The rest is loaded if anything ever asks for it."""
    spec = None if _REST_CLIENT in sys.modules else importlib.util.find_spec(_REST_CLIENT)
    if spec is None or (loader := spec.loader) is None:
        return
    package = importlib.util.module_from_spec(spec)

    def loaded(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = loaded
    sys.modules[_REST_CLIENT] = package
