"""The agents' tools, as hooks and transcripts report them, brought to one shape."""

import difflib
import os
import re
import shlex
from typing import Any

from msgspec.structs import replace

from imprint.core.agents import agent_named
from imprint.core.events import Event, Todo, ToolCall
from imprint.language import shell
from imprint.sources.agents.boilerplate import without_wrapped
from imprint.sources.json_input.lenient import Json, block_text, flatten, mapping, mappings, string

_SHELLS = frozenset({"Bash", "bash", "PowerShell", "shell", "shell_command", "exec_command", "local_shell"})
_EDITORS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
_READERS = re.compile(
    r"Read|NotebookRead|ReadMcpResourceTool|view_image|(?:.*_)?(?:read|view|get)_(?:\w+_)?files?(?:_contents?)?"
)
_SEARCHERS = frozenset({"Grep", "Glob", "LS", "grep_files", "list_dir"})
_SUBAGENTS = frozenset({"Agent", "Task"})
# Imprint's own tools, and those that only run the client.
_UNRECORDED = re.compile(
    r"mcp__(?:plugin_imprint_)?imprint__.*|mcp__[\w-]{0,60}imprint[\w-]{0,60}__memory_.*|(?:mcp_)?imprint_memory_.*"
    r"|ToolSearch|tool_search|Task(?:Update|List|Get|Stop)|Skill|Kill(?:Bash|Shell)"
    r"|EnterPlanMode|AskUserQuestion|(?:collaboration)?(?:wait|close|list)_agents?|wait|sleep"
)
_RUNS_IMPRINT = re.compile(
    r"(?:\S*/)?(?:(?:uvx|uv (?:tool )?run|pipx run)(?: -\S+| imprint-flow)* imprint(?:-flow)?(?: |$)"
    r"|python[\d.]*(?: -[A-Za-z]+)* -m imprint(?: |$)"
    r"|(?:curl|wget) .*(?:localhost|127\.0\.0\.1|//imprint)(?::\d+)?/imprint/)"
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
_REFUSALS = (
    "The user doesn't want to",
    "This command requires approval",
    "Permission to use",
    "Permission for this",
    "Claude requested permissions",
    "[Request interrupted",
    "Cancelled: parallel tool call",
    "aborted by user",
    "exec command rejected by user",
    "patch rejected by user",
    "[Operation Cancelled]",
    "Command was cancelled by user",
    "The user rejected permission",
    "The user has specified a rule",
    "Tool execution aborted",
)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_DIFFED_LINES = 300
# An edit's unchanged lines are dropped, unless the scrubber needs them to see what the changed ones are.
_TELLING = ("private", "pass", "secret", "token", "key")
_SPANS_LINES = re.compile(r"(?im)PRIVATE KEY|</?private>|(?:pass\w{0,6}|secret|token|key)[^\w\n]{0,5}$")
_SECRETS_FILE = re.compile(r"(?:^|/)(?:\.env(?:\.\w+)?|\.netrc|\.pgpass)$")


def begin_call(base: Event, call_id: str, name: str, arguments: Any) -> Event | None:
    """The event for a call that has no result yet, or None for a call that is not worth recording."""
    agent = agent_named(base.agent)
    given = {agent.arguments.get(key, key): value for key, value in mapping(arguments).items()}
    if agent.tools.get(name) == "" or _UNRECORDED.fullmatch(name := agent.tools.get(name, name)):
        return None
    if name == "TaskCreate":
        return task_event(base, "created", string(given.get("subject")), string(given.get("description")))
    call, files = _describe(name, given, string(arguments))
    if call.action == "command" and _programs_run(call) == {"imprint"}:
        return None
    if call.action == "edit" and any(map(_SECRETS_FILE.search, files)):
        call = replace(call, detail="")  # a bare new value has no name beside it for the scrubber to see
    if call.action == "command" and (folder := string(given.get("path"))):
        base = replace(base, cwd=os.path.normpath(os.path.join(base.cwd, folder)))
    todos = _todos(given) if call.action == "plan" else ()
    return replace(
        base, kind="tool", position=call_id, call=call, files=tuple(filter(None, files)), todos=todos
    )


def end_call(begun: Event, output: str, outcome: str, exit_code: int | None = None) -> Event:
    call = begun.call
    if call is None:
        return begun
    if call.action == "command" and "imprint" in _programs_run(call):
        output = ""  # it holds memory, which must not feed on itself
    if outcome == "ok" and output.startswith(
        ("Command running in background", "Command moved to background")
    ):
        outcome = "unknown"
    if outcome == "failed":
        output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        if output.startswith(_REFUSALS):
            outcome, output = "refused", ""
        elif stated := _EXIT_CODE.match(output):
            exit_code, output = int(stated[1]), output[stated.end() :]
    elif call.action in ("read", "edit", "plan") or call.name in _SUBAGENTS:
        output = ""  # file contents, a bare confirmation, or a report that is kept as the subagent's reply
    ended = replace(call, output=without_wrapped(output), outcome=outcome, exit_code=exit_code)
    return replace(begun, call=ended)


def with_exit_code(output: str, code: int | str | None) -> str:
    """As Claude Code reports a command that failed."""
    return f"Exit code {code}\n{output}" if code else output


def task_event(base: Event, change: str, subject: str, description: str) -> Event:
    text = f"Task {change}: {subject}\n{description}".strip()
    return replace(base, kind="task", position=base.session, text=text)


def subagent_report(base: Event, name: str, response: Any) -> list[Event]:
    """A subagent's answer, keyed so that the copy in its own transcript is the same entry."""
    given = mapping(response)
    text = block_text(given.get("content")).strip() if name in _SUBAGENTS else ""
    if not text:
        return []
    namespace = string(given.get("agentId")) or "subagent"
    return [replace(base, kind="reply", position=base.session, namespace=namespace, text=text, final=True)]


def response_text(response: Any) -> str:
    """The output in a hook's `tool_response`, whose shape depends on the tool."""
    given = mapping(response)
    if "stdout" in given or "stderr" in given:
        return "\n".join(filter(None, (string(given.get("stdout")), string(given.get("stderr")))))
    if "filenames" in given:
        return string(given.get("content")) or flatten(given["filenames"])
    return flatten(given.get("content") or given.get("result") or response)


def command_line(command: Any) -> str:
    if not isinstance(command, list):
        return string(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def _programs_run(call: ToolCall) -> set[str]:
    """Only for a command that names Imprint, since no other needs reading yet."""
    steps = shell.steps(call.subject) if "imprint" in call.subject else ()
    run = (step for step in steps if step.role == "run")
    return {"imprint" if _RUNS_IMPRINT.match(" ".join(s.words)) else s.program for s in run}


def _describe(name: str, given: Json, raw: str) -> tuple[ToolCall, list[str]]:
    path = string(given.get("file_path") or given.get("notebook_path") or given.get("path"))
    purpose = string(given.get("description"))
    command = command_line(given.get("command") or given.get("cmd") or given.get("input")) or raw
    if name == "apply_patch" or (name in _SHELLS and command.startswith("apply_patch")):
        kept = ("+", "-", "*** ", " ") if _SPANS_LINES.search(command) else ("+", "-", "*** ")
        lines = [line for line in command.splitlines() if line.startswith(kept)]
        patch = "\n".join(line for line in lines if not line.endswith(("Begin Patch", "End Patch")))
        files = [file.strip() for file in _PATCHED_FILE.findall(command)]
        return ToolCall(name="apply_patch", action="edit", detail=patch), files
    if name in _SHELLS:
        return ToolCall(name="Bash", action="command", subject=command, purpose=purpose), []
    if name in _EDITORS:
        return ToolCall(name=name, action="edit", detail=_change(given)), [path]
    if _READERS.fullmatch(name):
        return ToolCall(name=name, action="read"), [path]
    if name in _SEARCHERS:
        subject = string(given.get("pattern")) or path
        return ToolCall(name=name, action="search", subject=subject, within=path), []
    if name in ("TodoWrite", "update_plan", "ExitPlanMode"):
        return ToolCall(name=name, action="plan", detail=_plan(given)), []
    field = next((key for key in ("query", "url", "description", "task_name") if string(given.get(key))), "")
    rest = flatten({key: value for key, value in given.items() if key != field}) or raw
    name = name.removeprefix("collaboration")
    return ToolCall(name=name, action="tool", subject=string(given.get(field)), detail=rest), [path]


def _change(given: Json) -> str:
    if whole := string(given.get("content") or given.get("new_source")):
        return whole
    lines: list[str] = []
    for edit in mappings(given.get("edits")) or [given]:
        old, new = string(edit.get("old_string")).splitlines(), string(edit.get("new_string")).splitlines()
        if len(old) + len(new) > _DIFFED_LINES or _may_hide_a_secret("\n".join(old + new)):
            lines += [f"-{line}" for line in old] + [f"+{line}" for line in new]
        else:
            lines += [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if line[0] != "@"]
    return "\n".join(lines)


def _may_hide_a_secret(text: str) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in _TELLING) and _SPANS_LINES.search(text) is not None


def _todos(given: Json) -> tuple[Todo, ...]:
    items = mappings(given.get("todos") or given.get("plan"))
    return tuple(
        Todo(
            "",
            string(item.get("content") or item.get("step") or item.get("description")),
            string(item.get("status")),
        )
        for item in items
    )


def _plan(given: Json) -> str:
    return "\n".join(f"[{todo.status}] {todo.title}" for todo in _todos(given)) or string(given.get("plan"))


def offered_options(arguments: Any) -> set[str]:
    """Of a question tool's call, in any agent."""
    questions = mappings(mapping(arguments).get("questions"))
    return {string(option.get("label")) for asked in questions for option in mappings(asked.get("options"))}
