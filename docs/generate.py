"""`make docs`: writes the reference between each `<!-- generated: NAME -->` and `<!-- end -->`."""

import ast
import inspect
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    cast,
    get_args,
    get_origin,
    get_overloads,
    get_type_hints,
)

import msgspec
from cyclopts import App, Argument, Group
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from imprint import Memory, api
from imprint.cli.app import build_app
from imprint.client import opening
from imprint.core import settings, weights
from imprint.install.slash_commands import plugin_files
from imprint.operations.table import OPERATIONS
from imprint.serve.mcp_tools import INSTRUCTIONS, tool_set
from imprint.serve.route_table import ROUTES, Route

_MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
_SHARED_FROM = 5  # an argument that this many commands have is explained once
_TIMES = ("--as-of", "--at", "--since", "--until")


def _table(head: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [f"| {head} |", "|---" * (head.count("|") + 1) + "|"]
    return "\n".join(lines + ["| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows])


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _explained(text: str | None, what: str) -> str:
    if not text:
        raise SystemExit(f"{what} has no docstring or help text; write one")
    return " ".join(text.split())


class _Command(NamedTuple):
    group: str
    name: str
    summary: str
    arguments: list[tuple[str, str]]  # each as it is typed, with its meaning


def _kinds(hint: Any) -> set[Any]:
    """Every type that a hint names, such as `list` and `str` in `list[str] | None`."""
    parts = get_args(hint)[: 1 if get_origin(hint) is Annotated else None]
    return {get_origin(hint) or hint}.union(*map(_kinds, parts))


def _argument(argument: Argument, command: str) -> tuple[str, str]:
    field, choices = argument.field_info, "|".join(argument.get_choices() or ())
    meaning = _explained(argument.parameter.help, f"`{command} {argument.name}`")
    if field.kind is not field.KEYWORD_ONLY:
        typed = (choices or argument.name) + ("..." if field.kind is field.VAR_POSITIONAL else "")
        return typed if argument.required else f"[{typed}]", meaning
    kinds = _kinds(argument.hint)
    if bool in kinds:
        return ", ".join(argument.names), meaning
    word = "TIME" if argument.name in _TIMES else argument.name.upper().split("-")[-1]
    value = choices or ("N" if kinds & {int, float} else word)
    if argument.required:
        meaning += " Required."
    elif field.default and "default" not in meaning.lower():
        meaning += f" Default: {field.default}."
    return f"{argument.name} {value}" + ("..." if list in kinds else ""), meaning


def _commands(app: App, path: tuple[str, ...], group: str) -> Iterator[_Command]:
    """A command with two names, or that is its parent's default, is listed once."""
    by_function: dict[object, list[str]] = {}
    for name in app:
        if not name.startswith("-"):
            by_function.setdefault(app[name].default_command or name, []).append(name)
    if path and app.default_command and app.default_command not in by_function:
        yield _command(app, " ".join(path), group)
    for function, names in by_function.items():
        child = app[names[0]]
        if path:
            typed = "|".join(names)
            yield _command(
                child, f"{path[0]} {f'[{typed}]' if function is app.default_command else typed}", group
            )
        else:
            [heading] = cast(tuple[Group], child.group)
            yield from _commands(child, (names[0],), heading.name)


def _command(app: App, name: str, group: str) -> _Command:
    summary = _explained((app.default_command.__doc__ or "").partition("\n")[0], f"`{name}`")
    defaults = build_app("mcp").default_parameter
    found = app.assemble_argument_collection(default_parameter=defaults, parse_docstring=True)
    arguments = [_argument(argument, name) for argument in found if argument.show]
    for at, (typed, _) in enumerate(arguments):
        if typed == "[MORE...]":  # the one before it repeats
            first, meaning = arguments[at - 1]
            arguments[at - 1 : at + 1] = [(re.sub(r"\w+", r"\g<0>...", first), meaning)]
    return _Command(group, name, summary, arguments)


def commands() -> str:
    found = list(_commands(build_app(), (), ""))
    counts = Counter(argument for command in found for argument in command.arguments)
    shared = dict(argument for argument, count in counts.items() if count >= _SHARED_FROM)
    without_json = _code(c.name for c in found if "--json" not in dict(c.arguments))
    shared["--json"] += f" All commands take it but {without_json}."
    lines = [_table("Shared | Means", ((f"`{typed}`", meaning) for typed, meaning in shared.items()))]
    for group, members in groupby(found, lambda command: command.group):
        lines += ["", f"### {group}", ""]
        for command in members:
            arguments = [argument for argument in command.arguments if argument[0] != "--json"]
            own = [argument for argument in arguments if counts[argument] < _SHARED_FROM]
            usage = [typed for typed, _ in arguments if typed[0] != "-"]
            usage += [f"[{a[0]}]" for a in arguments if a[0][0] == "-" and a not in own]
            lines.append(f"- **`{' '.join([command.name, *usage])}`** {command.summary}")
            lines += [f"  - `{typed.strip('[]')}` {meaning}" for typed, meaning in own]
    return "\n".join(lines)


def tools() -> str:
    def argument(name: str, schema: dict[str, Any], required: bool) -> str:
        note = schema.get("description") or ", ".join(filter(None, schema.get("enum", ())))
        named = f"`{name}[]`" if schema["type"] == "array" else f"`{name}`"
        return (f"**{named}**" if required else named) + (f" ({note})" if note else "")

    def row(listing: dict[str, Any]) -> list[str]:
        schema = listing["inputSchema"]
        required = schema.get("required", ())
        arguments = ", ".join(
            argument(name, of, name in required) for name, of in schema["properties"].items()
        )
        reads = " Read-only." if listing["annotations"]["readOnlyHint"] else ""
        return [f"`{listing['name']}`", listing["description"] + reads, arguments]

    return _table("Tool | Does | Arguments", (row(tool.listing) for tool in tool_set("default").values()))


def more_tools() -> str:
    return _code(sorted(tool_set("all").keys() - tool_set("default").keys())) + "."


def _records_in(hint: Any) -> list[type[msgspec.Struct]]:
    if isinstance(hint, type) and issubclass(hint, msgspec.Struct):
        return [hint]
    return [record for part in get_args(hint) for record in _records_in(part)]


def _fields(record: type[Any], *, request: bool = False, name_records: bool = True) -> str:
    extends_entry = issubclass(record, api.Entry) and record is not api.Entry
    words = ["Those of Entry"] if extends_entry else []
    for field in msgspec.structs.fields(record):
        if extends_entry and field.name in api.Entry.__struct_fields__:
            continue
        origins = _kinds(field.type)
        shape = "{}" if dict in origins else "[]" if origins & {list, tuple} else ""
        word = f"`{field.encode_name}{shape}`"
        word = f"**{word}**" if request and field.required else word
        inner = ", ".join(inner.__name__ for inner in _records_in(field.type) if name_records)
        words.append(f"{word} ({inner})" if inner else word)
    return ", ".join(words).replace("`project`, `cwd`", "*where*" if request else "`project`, `cwd`")


def operations() -> str:
    sections = []
    for (read_only, local), members in groupby(OPERATIONS.items(), lambda o: (o[1].read_only, o[1].local)):
        title = "On the socket alone" if local else "Reading" if read_only else "Writing"
        rows = (
            (f"`{name}`", known.summary, _fields(known.arguments, request=True), known.result.__name__)
            for name, known in members
        )
        sections.append(f"### {title}\n\n{_table('Name | Does | Request | Result', rows)}")
    return "\n\n".join(sections)


def records() -> str:
    found = [known.result for known in OPERATIONS.values()]
    requests = dict.fromkeys(known.arguments for known in OPERATIONS.values())
    holders = [*requests, *found]
    for holder in holders:  # which grows
        for field in msgspec.structs.fields(holder):
            inner = [record for record in _records_in(field.type) if record not in found]
            found += inner
            holders += inner
    ordered = sorted(set(found), key=lambda record: record.__name__)
    return _table("Record | Fields", ((record.__name__, _fields(record)) for record in ordered))


def routes() -> str:
    def response(route: Route) -> str:
        return ("NDJSON: " if route.lines else "") + "; or ".join(
            ("201 " if record is route.created else "") + _fields(record, name_records=False)
            for record in _records_in(route.operation.result)
        )

    rows = (
        (
            f"`{route.method} {path.removeprefix('/imprint')}`",
            route.operation.summary,
            _fields(route.operation.arguments, request=True),
            response(route),
        )
        for path, route in ROUTES.items()
        if not path.startswith("/imprint/op/")
    )
    return _table("Route | Does | Request | Response", rows)


def _method(name: str, method: Callable[..., Any]) -> str:
    signature = inspect.signature(method)
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in signature.parameters.values()])
    blocking, *_ = get_overloads(method) or [method]
    result = inspect.formatannotation(get_type_hints(blocking)["return"])
    result = re.sub(r"(?:\w+\.)+", "", result).replace("NoneType", "None")
    return f"- `{name}{bare} -> {result}`\\\n  {_explained(method.__doc__, f'`Memory.{name}`')}"


def methods() -> str:
    def of(holder: object, prefix: str) -> str:
        names = (name for kind in type(holder).__mro__ for name in vars(kind) if name[0] != "_")
        return "\n".join(_method(prefix + name, getattr(holder, name)) for name in dict.fromkeys(names))

    memory = Memory()  # which connects only at its first call
    sections = [of(memory, "")]
    for name, part in vars(memory).items():
        if name[0] != "_":
            sections += filter(None, [f"### {name}", type(part).__doc__, of(part, f"{name}.")])
    return "\n\n".join(sections)


def all_settings() -> str:
    [declared] = ast.parse(inspect.getsource(settings.Settings)).body
    assert isinstance(declared, ast.ClassDef)
    meanings = {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for field, text in pairwise(declared.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }

    def row(field: msgspec.structs.FieldInfo) -> list[str]:
        default = getattr(settings.Settings(), field.name)
        empty = default in ("", (), {}) or isinstance(default, msgspec.Struct)
        meaning = _explained(meanings.get(field.name), f"the setting `{field.name}`")
        if get_origin(field.type) is Literal:
            meaning += f" One of {_code(filter(None, get_args(field.type)))}."
        variable = _code(filter(None, [settings.VARIABLES.get(field.name)]))
        shown = "" if empty else f"`{default if isinstance(default, str) else json.dumps(default)}`"
        return [f"`{field.name}`", variable, shown, meaning]

    return _table("Setting | Variable | Default | Means", map(row, msgspec.structs.fields(settings.Settings)))


def signals() -> str:
    rows = (
        [f"`{name}`", meaning[0].upper() + meaning[1:]]
        + [f"{of[name]:g}" if of.get(name) else "" for of in (weights.QUESTION, weights.TASK)]
        for name, meaning in weights.SIGNALS.items()
    )
    return _table("Signal | Measures | Weight in a question | In a task", rows)


PARTS = {
    part.__name__: part
    for part in (commands, tools, more_tools, operations, records, routes, methods, all_settings, signals)
}


def current(text: str) -> str:
    """A page as it should be."""
    return _MARKED.sub(lambda found: f"{found[1]}\n{PARTS[found[2]]()}\n\n{found[3]}", text)


def mcp_opening() -> str:
    known = {
        "handshake": HANDSHAKE_PROTOCOL_VERSIONS,
        "modern": MODERN_PROTOCOL_VERSIONS,
        "instructions": INSTRUCTIONS,
        "tools": [tool.listing for tool in tool_set("default").values()],
    }
    return "{\n" + ",\n".join(f'  "{name}": {json.dumps(known[name])}' for name in known) + "\n}\n"


if __name__ == "__main__":
    opening.FILE.write_text(mcp_opening(), "utf-8")
    for page in sorted(Path(__file__).parent.glob("*.md")):
        if (new := current(old := page.read_text("utf-8"))) != old:
            page.write_text(new, "utf-8")
            print(f"Wrote docs/{page.name}")
    for file, text in plugin_files(Path(__file__).parents[1] / "plugin").items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
