"""The peak memory of all of Imprint's processes together, for the largest hooks and for large exports.

`python -m bench.peaks [WORD]` measures every shape of input, or those with that word in their name.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import psutil

import imprint
from bench.results import Result
from bench.sandbox import drain, throw_away_home
from imprint import api
from imprint.client.service import Client
from imprint.sources.hooks.payload import LARGEST_PAYLOAD

_HOOK = str(Path(imprint.__file__).with_name("hook.py"))
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER, on Linux
_EXPORT_BYTES = 500 << 20
_COSTLIEST = ("pasted prompt", "ChatGPT", "Claude Code")
_WHEN = "2026-01-05T10:00:00Z"
# The costliest text: an emoji makes Python take four bytes a character, and the scrubber has work to do.
_COSTLY = "\x1b[32m🚀 done\x1b[0m with password=Xq7!vB2#kL9z\n"


def _log(size: int) -> str:
    lines = "".join(f"step {n}: compiled src/part_{n}.py in {n % 89} ms\n" for n in range(1000)) + _COSTLY
    return lines * (size // len(json.dumps(lines)))


def _tool(name: str, given: dict[str, str], response: Any) -> dict[str, Any]:
    call = {"tool_name": name, "tool_use_id": "toolu_1", "tool_input": given, "tool_response": response}
    return {"hook_event_name": "PostToolUse", **call}


def _hooks(size: int) -> dict[str, Callable[[], dict[str, Any]]]:
    file = {"file_path": "/gone/shop/build.log"}
    return {
        "a command's output": lambda: _tool("Bash", {"command": "make"}, {"stdout": _log(size)}),
        "a written file": lambda: _tool(
            "Write", file | {"content": _log(size // 2)}, {"content": _log(size // 2)}
        ),
        "an edit with its original file": lambda: _tool(
            "Edit", file | {"old_string": "a", "new_string": "b"}, {"originalFile": _log(size)}
        ),
        "an output in 100 blocks": lambda: _tool(
            "mcp__logs__get", {"query": "all"}, [{"type": "text", "text": _log(size // 100)}] * 100
        ),
        "a pasted prompt": lambda: {"hook_event_name": "UserPromptSubmit", "prompt": f"Why?\n{_log(size)}"},
    }


def _text(number: int) -> str:
    return f"Answer {number} 🙂. " + " ".join(
        f"The total of order {number % 977 + n} is rounded before the tax is added." for n in range(60)
    )


def _chatgpt(number: int) -> dict[str, Any]:
    def node(n: int) -> dict[str, Any]:
        content = {"content_type": "text", "parts": [_text(number * 20 + n)]}
        message = {"author": {"role": "assistant" if n % 2 else "user"}, "content": content}
        return {"parent": f"m{n - 1}", "message": message | {"create_time": 1_760_000_000 + number}}

    return {"id": f"chat-{number}", "current_node": "m19", "mapping": {f"m{n}": node(n) for n in range(20)}}


def _claude(number: int) -> dict[str, Any]:
    def message(n: int) -> dict[str, Any]:
        said = {"text": (text := _text(number * 20 + n)), "content": [{"type": "text", "text": text}]}
        return {"uuid": f"m{n}", "sender": "assistant" if n % 2 else "human", "created_at": _WHEN, **said}

    return {"uuid": f"chat-{number}", "chat_messages": [message(n) for n in range(20)]}


def _observation(number: int) -> dict[str, Any]:
    return {"id": number, "project": "shop", "created_at": _WHEN, "narrative": _text(number)[:1000]}


def _write_list(
    item: Callable[[int], Any], path: Path, size: int, around: tuple[str, str] = ("[", "]")
) -> None:
    with path.open("wb") as file:
        file.write(around[0].encode())
        for number in count(1):
            file.write(json.dumps(item(number), ensure_ascii=False).encode())
            if file.tell() >= size - (1 << 18):
                break
            file.write(b",")
        file.write(around[1].encode())


def _write_zip_in_a_zip(path: Path, size: int) -> None:
    """As ChatGPT sends a large one. Pictures take most of the inner zip, and do not shrink."""
    _write_list(_claude, inner := path.with_name("conversations.json"), size // 10)
    with zipfile.ZipFile(path, "w") as outer, outer.open("part.zip", "w", force_zip64=True) as part:  # noqa: SIM117
        with zipfile.ZipFile(part, "w") as archive:
            archive.write(inner, inner.name, zipfile.ZIP_DEFLATED, 1)
            for number in range(size >> 20):
                archive.writestr(f"{number}.png", os.urandom(1 << 20))


def _write_zip(path: Path, size: int) -> None:
    _write_list(_claude, inner := path.with_name("conversations.json"), size)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(inner, inner.name)


def _write_own(path: Path, size: int) -> None:
    project = {"type": "project", "id": "0123456789abcdef", "name": "shop"}
    with path.open("w") as file:
        print(
            json.dumps({"format": "imprint-export", "version": 2}), json.dumps(project), sep="\n", file=file
        )
        for number in count():
            entry = {"type": "entry", "id": f"{number:016x}", "kind": "reply", "title": f"Answer {number}"}
            entry |= {"text": _text(number), "project": project["id"], "valid_from": _WHEN, "source": "hook"}
            print(json.dumps(entry | {"strength": 5}), file=file)
            if number % 100 == 0 and file.tell() >= size:
                break
        print(json.dumps({"type": "end"}), file=file)


def _write_transcript(path: Path, size: int) -> None:
    """Pasted logs and tool output, in turns."""
    log = _log(15 << 20)
    with path.open("w") as file:
        for turn in range(size // (30 << 20)):
            use = {
                "type": "tool_use",
                "id": f"toolu_{turn}",
                "name": "Bash",
                "input": {"command": f"make {turn}"},
            }
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": log}
            said = [("user", f"Log {turn}:\n{log}"), ("assistant", [use]), ("user", [result])]
            for step, (role, content) in enumerate(said):
                record = {"type": role, "sessionId": "s1", "uuid": f"{turn}-{step}", "timestamp": _WHEN}
                print(json.dumps(record | {"cwd": "/gone/shop", "message": {"content": content}}), file=file)


_CLAUDE_MEM = ('{"exportedAt":"","totalObservations":1,"totalSessions":0,"observations":[', "]}")
EXPORTS: dict[str, Callable[[Path, int], None]] = {
    "ChatGPT": partial(_write_list, _chatgpt),
    "Claude.ai, zipped": _write_zip,
    "chats and pictures, in a zip in a zip": _write_zip_in_a_zip,
    "Imprint": _write_own,
    "claude-mem": partial(_write_list, _observation, around=_CLAUDE_MEM),
}


def _of_each(read: Callable[[psutil.Process], Any]) -> Iterator[Any]:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            yield read(process)


def _resident() -> int:
    # Between its fork and its exec, a child shows this process's memory.
    own = psutil.Process().cmdline()
    return sum(_of_each(lambda process: process.memory_info().rss * (process.cmdline() != own)))


def _peak(name: str, path: Path, command: list[str], *, running: bool = True) -> Result:
    client = Client(data := path.with_name("data"))

    def work() -> None:
        with path.open("rb") as file:
            subprocess.run(command, stdin=file, stdout=subprocess.DEVNULL, check=False)
        while any(_of_each(lambda process: _HOOK in process.cmdline())):
            time.sleep(0.2)  # the hook's child goes on alone
        drain(client)

    try:
        if running:
            client.call("search", api.Search(query="start"), api.Results)
        peak = _resident()
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            while not wait([working], 0.02).done:
                peak = max(peak, _resident())
            working.result()
        entries = client.call("checkup", api.Nothing(), api.Checkup).indexed
    finally:
        client.stop(drain=False)
    shutil.rmtree(data)
    figures = f"{path.stat().st_size / 2**20:.0f} MB, {entries:,} entries"
    return Result(f"Peak memory: {name}", figures, peak / 1e6, " MB", 400)


def measure(home: Path, words: Sequence[str] = _COSTLIEST) -> Iterator[Result]:
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)  # so that a detached service is still a child
    path, data = home / "input", str(home / "data")
    # The embedder's memory has nothing to do with the input.
    os.environ.update(IMPRINT_EMBEDDER="off", IMPRINT_DATA_DIR=data)
    for shape, payload in _hooks(LARGEST_PAYLOAD - (1 << 16)).items():
        for running in (True, False):
            name = f"a hook with {shape}{'' if running else ', service down'}"
            if any(word in name for word in words):
                fields = payload() | {"session_id": "s1", "cwd": str(home)}
                path.write_bytes(json.dumps(fields, ensure_ascii=False).encode())
                command = [sys.executable, "-I", "-S", _HOOK, "claude-code", data]
                yield _peak(name, path, command, running=running)
    for shape, write in (EXPORTS | {"Claude Code, with 15 MB lines": _write_transcript}).items():
        if any(word in shape for word in words):
            write(path, _EXPORT_BYTES)
            yield _peak(
                f"an import from {shape}", path, [sys.executable, "-m", "imprint", "import", str(path)]
            )


if __name__ == "__main__":
    with throw_away_home() as folder:
        for result in measure(folder, sys.argv[1:] or [""]):
            print(result.row(), result.verdict(), flush=True)
