"""`imprint eval`: real queries as a regression test for ranking."""

import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import App, Parameter, validators

from imprint import api
from imprint.cli.options import Json
from imprint.cli.output import call, counted, emit, note, run
from imprint.core.errors import ImprintError
from imprint.language import prose

eval_ = App(name="eval", help="Export and replay the queries captured under IMPRINT_EVAL_CAPTURE=1.")
Limit = Annotated[int, Parameter(validator=validators.Number(gte=1))]


@eval_.command
def export(*, out: Path | None = None, limit: Limit = 1000, json: Json = False) -> None:
    """Print the captured queries as NDJSON, oldest first.

    Parameters
    ----------
    out
        Write them to this file.
    limit
        How many of the latest.
    """
    found = call("eval_export", api.Captures, limit=limit)
    lines = msgspec.json.Encoder().encode_lines(found.captures)
    if not found.captures:
        note("No query has been captured. Set `eval_capture = true` in config.toml to start.")
    if out:
        out.write_bytes(lines)
    elif not json:
        sys.stdout.buffer.write(lines)
    emit(found, json, f"Wrote {counted(len(found.captures), 'query', 'queries')} to {out}." if out else "")


@eval_.command
def replay(file: Path | None = None, /, *, json: Json = False) -> None:
    """Run captured queries again, and show which results have moved.

    Each query sees the store as of its capture. Word rarity is today's, and a scrubbed query runs as it was
    stored, so either can move a result too.

    Parameters
    ----------
    file
        An export. Default: the latest 1,000 captures.
    """
    found = _read(file) if file else call("eval_export", api.Captures)
    run("eval_replay", api.Replayed, _replayed_words, json=json, captures=found.captures)


def _read(file: Path) -> api.Captures:
    text = prose.decoded(file.read_bytes())
    captures = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            captures += [msgspec.json.decode(line, type=api.Capture)] if line.strip() else []
        except msgspec.DecodeError as error:
            raise ImprintError(
                f"{file}:{number} is no captured query ({error}); use `imprint eval export`"
            ) from None
    return api.Captures(captures)


def _replayed_words(found: api.Replayed) -> str:
    lines = []
    for moved in found.moved:
        lines.append(prose.shorten(moved.query, 100) or "(files alone)")
        for entry_id in dict.fromkeys([*moved.after, *moved.before]):
            old, new = (
                str(ids.index(entry_id) + 1) if entry_id in ids else "-"
                for ids in (moved.before, moved.after)
            )
            lines += [f"    {entry_id}  {old:>2} -> {new}"] if old != new else []
    summary = f"{found.unchanged} unchanged, {found.same_first} with the same first result"
    summary += f", overlap {found.overlap:.0%}"
    return "\n".join([*lines, f"Replayed {counted(found.queries, 'query', 'queries')}: {summary}."])
