"""Outliving a native library that crashes as it loads, as one built for a newer processor does.

The first crash ends the service, and leaves a trace. While that is there, each library is tried in a child
process first. Doing so always would double the seconds that these imports take.
"""

import faulthandler
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError

_OPTIONAL = ("lancedb", "pyarrow", "onnxruntime", "tokenizers")  # capture and keyword search need none
_CRASHES = (signal.SIGILL, signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)
_ADVICE = "reinstall it, then run `imprint flow down`"


def guard_imports(data: DataDir) -> None:
    """For the process that holds the service lock."""
    trace = data.log.with_name("crash.txt")
    has_crashed = False
    with suppress(OSError):
        descriptor = os.open(trace, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        has_crashed = os.fstat(descriptor).st_size > 0
        faulthandler.enable(descriptor, all_threads=False)  # it names files and lines, and no values
    sys.meta_path.insert(0, _Finder(has_crashed))


class _Finder:
    def __init__(self, wary: bool) -> None:
        self._wary = wary

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _OPTIONAL else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            # The trial is the loader's job, since a finder holds up the imports of all threads.
            spec.loader = (_WaryLoader if self._wary else _Loader)(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        try:
            super().exec_module(module)
        except (ImportError, OSError) as error:  # these quote no captured text
            said = str(error).strip().partition("\n")[0][:200]
            cause = f"{type(error).__name__}: {said}"
            raise UnavailableError(f"{self.name} does not load ({cause}); {_ADVICE}") from None


class _WaryLoader(_Loader):
    def exec_module(self, module: ModuleType) -> None:
        if crash := _crash_of(self.name):
            raise UnavailableError(f"{self.name} crashes as it loads ({crash}); {_ADVICE}")
        super().exec_module(module)


@cache
def _crash_of(name: str) -> str:
    """The signal that ends a process which imports it, if one does."""
    command = [sys.executable, "-P", "-c", f"import {name}"]
    code = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd="/").returncode
    return signal.Signals(-code).name if -code in _CRASHES else ""
