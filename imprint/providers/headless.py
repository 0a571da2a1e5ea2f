"""Running an agent's command once, so that it fires no hook and leaves no process behind."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import trio

# The shell holds a pipe from the service. When that closes, even by `kill -9`, it ends its whole group.
_GUARD = """
(cd empty && "$@" <../question; printf '\\n\\004') &
if read -r _; then wait; else rm -rf -- "$PWD"; fi
kill -KILL 0
"""
# The service may have been started by a hook, and these would pass the command off as that session's child.
_OF_THE_PARENT_SESSION = (
    *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION", "CLAUDE_CODE_SSE_PORT"),
    *("CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR", "CODEX_THREAD_ID", "CODEX_SANDBOX"),
)
_LONGEST_ANSWER = 4 << 20


async def run_headless(
    command: Callable[[Path], list[str]],
    question: str,
    variables: dict[str, str],
    until: re.Pattern[bytes] | None = None,
) -> bytes:
    """What the command printed, up to its end or a match of `until`. `command` is given a private folder."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(_OF_THE_PARENT_SESSION)
    }
    with tempfile.TemporaryDirectory(prefix="imprint-model-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "empty").mkdir()
        (folder / "question").write_text(question, "utf-8", "replace")
        guard = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", _GUARD, "sh", *command(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=inherited | variables | {"IMPRINT_DISABLE": "1", "PWD": name},
            start_new_session=True,
        )
        assert guard.stdin and guard.stdout
        try:
            printed = b""
            async for piece in guard.stdout:
                printed += piece
                if printed.endswith(b"\4"):
                    await guard.stdin.send_all(b"\n")
                    break
                if (until and until.search(printed)) or len(printed) > _LONGEST_ANSWER:
                    break
            return printed
        finally:
            with trio.CancelScope(shield=True):
                await guard.stdin.aclose()
                await guard.wait()
                await guard.stdout.aclose()
