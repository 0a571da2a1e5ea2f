"""A made-up ledger for the story's sessions: model calls, injections, and the uses that followed."""

from collections.abc import Iterator
from itertools import cycle
from random import Random

from imprint.cli.demo.story import Session, Story, ago
from imprint.core.records import SHORT_ID, Call, Injection, LedgerLine, Use, digest
from imprint.recall.framing import Item, Section, frame, quoted
from imprint.recall.startup import START_UP_TOKENS

_STAGES = ("compress", "reflect", "graph", "compress", "review", "intuit")
_TRIGGERS = ("UserPromptSubmit", "PreToolUse")
_DOLLARS_IN, _DOLLARS_OUT = 0.10e-6, 0.50e-6  # a token, at the default model's price


def ledger(story: Story, ids: dict[str, str]) -> Iterator[LedgerLine]:
    dice = Random(0)  # the same figures at every run
    for session in story.sessions:
        yield from _calls(session, ids[session.project], dice)
        if session.state != "active":  # a live one is really told, by its hooks
            yield from _injections(story, session, ids, dice)


def _calls(session: Session, project: str, dice: Random) -> Iterator[Call]:
    for time, stage in zip(session.moments(session.ledger[0] + 1)[1:], cycle(_STAGES)):
        read, written = dice.randint(500, 1200), dice.randint(80, 260)
        yield Call(
            id=digest("call", session.id, time.isoformat()),
            time=time,
            project=project,
            session=session.id,
            stage=stage,
            provider="anthropic",
            model="claude-haiku-5-5",
            outcome="ok",
            input_tokens=read,
            output_tokens=written,
            cost=read * _DOLLARS_IN + written * _DOLLARS_OUT,
        )


def _injections(story: Story, session: Session, ids: dict[str, str], dice: Random) -> Iterator[LedgerLine]:
    _, count, used = session.ledger
    memories = [(name, m) for name, m in story.saved.items() if m.project == session.project and m.files]
    for number, time in enumerate(session.moments(count + 1)[:-1]):
        known = [(name, memory) for name, memory in memories if ago(memory.ago) < time]
        told = dice.sample(known, min(len(known), 2 if number else 5))
        section = Section("Findings", START_UP_TOKENS)
        lines = [
            Item(section, f"- [saved · id {ids[name][:SHORT_ID]}] {quoted(memory.text)}")
            for name, memory in told
        ]
        injection = Injection(
            id=digest("injection", session.id, time.isoformat()),
            time=time,
            project=ids[session.project],
            session=session.id,
            trigger=dice.choice(_TRIGGERS) if number else "SessionStart",
            tokens=40 + len(told) * dice.randint(45, 70),
            entries=tuple(dict.fromkeys(ids[name] for name, _ in told)),
            text=frame(lines, [section], START_UP_TOKENS).context.context,
        )
        yield injection
        for name, memory in told[:1] if number < used else ():
            yield Use(
                id=digest("use", injection.id, ids[name]),
                time=time,
                project=injection.project,
                session=session.id,
                injection=injection.id,
                entry=ids[name],
                met=memory.files,
                chance=0.1,
                saved=dice.randint(1100, 2000),
            )
