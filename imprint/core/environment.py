"""The service's variables. Whoever starts it, the user's login shell fills the gaps, and none is stored."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from imprint.core.errors import ImprintError
from imprint.core.settings import VARIABLES

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_AWS = (
    "ACCESS_KEY_ID SECRET_ACCESS_KEY SESSION_TOKEN REGION DEFAULT_REGION ENDPOINT ENDPOINT_URL "
    "ENDPOINT_URL_S3 PROFILE ALLOW_HTTP ROLE_ARN WEB_IDENTITY_TOKEN_FILE CONTAINER_CREDENTIALS_RELATIVE_URI"
)
# One terminal alone may have these, so an agent that filters is asked for them, and `doctor` looks for them.
NEEDED = [
    *VARIABLES.values(),
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE"),
    *(f"AWS_{name}" for name in _AWS.split()),
]
_CLOUDS = ("AWS_", "AZURE_", "GOOGLE_")
_OF_A_LOGIN = ("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG", "TMPDIR")
# Gemini CLI sets one of these for its hooks, servers and commands, and gives them the project's `.env` too.
_SIGNS_OF_DOTENV = ("GEMINI_CLI", "GEMINI_PROJECT_DIR")
_MARK = b"imprint-environment:"
_PRINT = f"import json, os; print(); print('{_MARK.decode()}' + json.dumps(dict(os.environ)))"
_READING_UNTIL = "IMPRINT_READING_SHELL"  # a time, since a daemon that the profile starts keeps the variable
_SECONDS = 5  # a session's start waits for the service twice as long


class LoginShell:
    """It runs beside the service's imports."""

    problem = ""  # of this process's one reading

    def __init__(self) -> None:
        self._program = os.environ.get("SHELL", "")
        self._deadline = time.monotonic() + _SECONDS
        self._variables: dict[str, str] = {}
        self._shell: subprocess.Popen[bytes] | None = None
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    def fill_environment(self) -> None:
        self._reading.join(max(self._deadline - time.monotonic(), 0))
        if self._shell:
            if self._shell.poll() is None and not self._variables:
                with suppress(OSError):
                    os.killpg(self._shell.pid, signal.SIGKILL)
            threading.Thread(target=self._shell.wait, daemon=True).start()
        if self._program and not self._variables:
            LoginShell.problem = f"{self._program} gave no variables as a login shell within {_SECONDS} s"
        os.environ.update(gaps(os.environ, self._variables))

    def _read(self) -> None:
        if not self._program:
            return
        with suppress(OSError, ValueError):
            self._shell = subprocess.Popen(
                [
                    self._program,
                    "-i",
                    "-l",
                    "-c",
                    "exec " + shlex.join([sys.executable, "-IS", "-c", _PRINT]),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=os.path.expanduser("~"),
                env={n: os.environ[n] for n in _OF_A_LOGIN if n in os.environ}
                | {_READING_UNTIL: str(int(time.time()) + _SECONDS)},
                start_new_session=True,
            )
            assert self._shell.stdout
            with self._shell.stdout as lines:  # not to its end, which a profile's daemon may hold open
                marked = next((line for line in lines if line.startswith(_MARK)), b"")
            self._variables = json.loads(marked.removeprefix(_MARK))


def refuse_inside_the_profile() -> None:
    """A command there would wait for the service, which waits for the profile."""
    if (until := os.environ.get(_READING_UNTIL, "")).isdecimal() and time.time() < int(until):
        raise ImprintError("the service is starting, and is reading this shell's variables")


def passed_on(own: Mapping[str, str]) -> dict[str, str]:
    """By a starter to the service, which serves every project and must not use one's keys or addresses."""
    if not any(sign in own for sign in _SIGNS_OF_DOTENV):
        return {name: value for name, value in own.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return {
        name: value
        for name, value in own.items()
        if value in ("", "off") or name in _OF_A_LOGIN or name.startswith(("IMPRINT_", "HF_HUB_", "LC_"))
    }


def gaps(own: Mapping[str, str], shell: Mapping[str, str]) -> dict[str, str]:
    """A family that the starter has set differently stays whole, or a key could meet another's address."""
    apart = {_family(name) for name, value in own.items() if shell.get(name) != value}
    folders = (folder for source in (own, shell) for folder in source.get("PATH", "").split(":") if folder)
    return {
        name: value
        for name, value in shell.items()
        if _family(name) not in apart and not name.startswith(("PYTHON", _READING_UNTIL))
    } | ({"PATH": ":".join(dict.fromkeys(folders))} if shell else {})


def needed_names() -> list[str]:
    """Those that this process has."""
    return sorted(n for n, value in os.environ.items() if value and (n in NEEDED or n.startswith(_CLOUDS)))


def _family(name: str) -> str:
    """The first word, as in AWS or OPENAI, where that names a service. The proxies are one family."""
    if name.upper() in _PROXIES:
        return "proxies"
    return name if name.startswith(("IMPRINT_", "NODE_")) else name.upper().partition("_")[0]
