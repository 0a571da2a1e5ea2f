"""python -m bench.told_lines FOLDER: told lines drawn at random, each beside what its session went on to do.

It prints a sheet for a reader to label. FOLDER keeps the replays, so that another --seed draws from the same.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from bench import histories
from bench.sandbox import throw_away_home
from imprint.core.events import Event
from imprint.language import prose, shell
from imprint.language.voices import voices
from imprint.sources.transcripts.in_order import History

TASK = """\
A memory tool told each of these lines to a coding agent, unasked. Read it beside what the session went on to
do, and label it useful, harmless, noise or misleading. The sessions were recorded without the tool.
"""
STRICT = """\
So they show what the agent needed, and what it cost to find.

useful      It gives something that the session went on to need, and that the agent would otherwise have had
            to look for, work out or be told.
harmless    It is true and not out of place, but the session did not need it, or already had it.
noise       It has nothing to do with the work at hand, or cannot be understood.
misleading  It is false, or an agent that believed it would have gone wrong.
"""
_TURNS, _FILES, _COMMANDS = 8, 14, 7


class Line(NamedTuple):
    history: str
    session: str
    time: datetime
    trigger: str
    heading: str
    text: str


def replay(name: str, out: Path) -> None:
    with throw_away_home() as home:
        histories.unpack(name, repo := home / name, folder := home / "transcripts")
        subprocess.run(["git", "init", "-q"], cwd=repo, check=True)
        command = [sys.executable, "-m", "imprint", "replay", str(folder), "--json"]
        played = subprocess.run(command, cwd=repo, check=True, stdout=subprocess.PIPE, text=True)
    out.write_text(played.stdout.replace(f"{repo}/", ""))


def lines_in(played: Path) -> Iterator[Line]:
    """Each item under a heading, with its indented lines."""
    for told in json.loads(played.read_text())["injections"]:
        heading, time = "", datetime.fromisoformat(told["time"])
        for text in told["context"].replace("\n  ", " | ").splitlines():
            if text.startswith("- "):
                yield Line(played.stem, told["session"], time, told["trigger"], heading, text)
            else:
                heading = text


def events_of(name: str) -> dict[str, list[Event]]:
    """By session, with paths from the checkout's root."""
    found = defaultdict(list)
    with throw_away_home() as home:
        paths = histories.unpack(name, home / name, home / "transcripts")
        for path in paths:
            path.write_text(path.read_text().replace(f"{home / name}/", ""))
        for event in History(list(map(str, paths))).events():
            found[event.session].append(event)
    return found


def card(line: Line, events: list[Event]) -> str:
    before = [event for event in events if event.time < line.time]
    turns = [list[Event]()]
    for event in events[len(before) :]:
        if event.kind == "prompt" and not event.namespace:
            turns.append([])
        turns[-1].append(event)
    branch = next((event.branch for event in events[len(before) :] if event.branch), "unknown")
    asked = [_words(event, 200) for event in before if event.kind == "prompt"]
    told = [f"In {line.history}, on branch {branch}, trigger: {line.trigger}", line.heading, line.text]
    earlier = [*_listed("Asked before", asked[-3:], 3), *_listed("Files met before", _files(before), _FILES)]
    later = [text for number, turn in enumerate(turns[: _TURNS + 1]) for text in _turn(turn, number < 2)]
    rest = [event for turn in turns[_TURNS + 1 :] for event in turn]
    return "\n".join([*told, *earlier, "What followed:", *later, *_work(rest, "In later turns, ")])


def _turn(events: list[Event], in_full: bool) -> Iterator[str]:
    yield from (f" USER: {_words(e, 700 if in_full else 200)}" for e in events[:1] if e.kind == "prompt")
    yield from _work(events, "")
    for ending in [event for event in events if event.kind == "reply" and not event.namespace][-1:]:
        yield f"   AGENT: {_words(ending, 300 if in_full else 120)}"


def _work(events: list[Event], when: str) -> Iterator[str]:
    edits = [event for event in events if event.call and event.call.action == "edit"]
    ran = [
        prose.shorten(step.line, 110) + " (the call failed)" * (call.outcome == "failed")
        for call in (event.call for event in events if event.call and event.call.action == "command")
        for step in shell.steps(call.subject)
        if step.role == "run"
    ]
    searches = sum(bool(event.call and event.call.action == "search") for event in events)
    yield from [f"   {when}{searches} searches"] * bool(searches)
    yield from _listed(f"   {when}opened", [f for f in _files(events) if f not in _files(edits)], _FILES)
    yield from _listed(f"   {when}changed", _files(edits), _FILES)
    yield from _listed(f"   {when}ran", ran, _COMMANDS * (3 if when else 2))


def _files(events: list[Event]) -> list[str]:
    commands = (event.call.subject for event in events if event.call and event.call.action == "command")
    read = [path for command in commands for step in shell.steps(command) for path in step.reads]
    return [*(path for event in events for path in event.files), *read]


def _listed(label: str, found: Iterable[str], most: int) -> list[str]:
    distinct = list(dict.fromkeys(found))
    more = f"; and {len(distinct) - most} more" * (len(distinct) > most)
    return [f"{label}: {'; '.join(distinct[:most])}{more}"] * bool(distinct)


def _words(event: Event, length: int) -> str:
    text = " ".join(voices(event.text)[:2]) if event.kind == "prompt" else ""
    return prose.shorten(" ".join(text.split() or event.text.split()), length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--strict", action="store_true", help="define useful as effort that was saved")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    replays = {name: options.folder / f"{name}.json" for name in histories.NAMES}
    for name, played in replays.items():
        if not played.exists():
            replay(name, played)
    lines = [line for played in replays.values() for line in lines_in(played)]
    events = {name: events_of(name) for name in replays}
    print(f"{TASK}{STRICT * options.strict}\n{options.count} of {len(lines)} lines, seed {options.seed}")
    for number, line in enumerate(random.Random(options.seed).sample(lines, options.count), 1):
        print(f"\n=== {number}\n{card(line, events[line.history][line.session])}")


if __name__ == "__main__":
    main()
