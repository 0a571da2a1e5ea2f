"""Seeded properties of the journal, the scrubber and the budget gate."""

import errno
import os
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import trio
import trio.testing
from msgspec.structs import replace

from imprint.core import times
from imprint.core.records import Call, Project
from imprint.core.settings import Settings
from imprint.operations.answering import Answer
from imprint.providers.asking import Ask, Reply
from imprint.providers.breaker import Breaker
from imprint.sinks import journal as journal_module
from imprint.sinks.journal import Journal, JournalReader, all_lines, segments
from imprint.sinks.journal.tail import newest_first
from imprint.stages.asking.jobs import Job
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.budget.ceilings import day_of
from imprint.stages.consent.own_calls import OwnCalls
from imprint.stages.scrub import scrub_text
from tests.stages.test_scrub import ARMOUR, KEY_BODY, TOKENS


def test_the_journal_holds_all_that_it_acknowledged_through_failed_writes_and_crashes(monkeypatch):
    write, fault = os.pwrite, ""

    def faulty_write(descriptor, content, offset):
        written = write(descriptor, content[: chance.randint(1, len(content) + 50)], offset)
        if fault == "write":
            raise OSError(errno.ENOSPC, "No space left on device")
        return written

    def faulty_flush(_):
        if fault == "flush":
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "pwrite", faulty_write)
    monkeypatch.setattr(journal_module, "flush", faulty_flush)
    monkeypatch.setattr(journal_module, "sync_folder", lambda _: None)
    for seed in range(60):
        chance, folder, acknowledged, followed = random.Random(seed), Path(mkdtemp()), [], []
        follower = JournalReader(journal := Journal(folder, "w", segment_bytes=500), 0)
        for step in range(25):
            names = [
                f'{step}.{number}\n\u2028"' + "x" * chance.randrange(99)
                for number in range(chance.randint(1, 3))
            ]
            fault = chance.choice(["", "", "", "write", "flush"])
            with suppress(OSError):
                journal.append([(Project(id=name, name=name),) for name in names], times.now())
                acknowledged += names
            fault = ""
            if chance.random() < 0.2 and segments(folder):  # a crash in the middle of a line
                with segments(folder)[-1].open("ab") as file:
                    file.write(
                        (b'{"v":1,"seq":%d,"put":[' % (journal.last + 1) + bytes(9))[: chance.randrange(35)]
                    )
                follower = JournalReader(
                    journal := Journal(folder, "w", segment_bytes=500), follower.position
                )
            followed += follower.read(chance.choice([1, 300, 9999]))
        followed += follower.read()
        assert [line.put[0].name for line in followed] == acknowledged != [], seed
        assert followed == list(all_lines(folder)) == list(newest_first(folder, 999))[::-1], seed
        assert [line.seq for line in followed] == list(range(1, journal.last + 1)), seed


_PIECES = [
    *" \n\t\"'`\\=:;,.()[]{}<>/@$&?#-_*|+",
    *(
        "a",
        "Z",
        "7",
        "é",
        "😀",
        "\r\n",
        "\\n",
        '\\"',
        "\x1b[0m",
        "\x1b",
        "\0",
        "%20",
        "sk-",
        "eyJ",
        "AKIA",
        "ghp_",
    ),
    *(
        "password",
        "token",
        "API_KEY",
        "secret",
        "auth",
        " is ",
        "Bearer ",
        "Authorization: ",
        "Cookie: ",
        "name: ",
    ),
    *(
        "value: ",
        "https://",
        "curl -u ",
        "mysql -p",
        " --password ",
        "password=",
        "token: ",
        "hunter22",
        "q8Zr2LmX9vTk4Wb7",
    ),
    *(
        "[REDACTED]",
        "<private>",
        "</private>",
        "`<private>`",
        "<priv",
        "ate>",
        ARMOUR.format("BEGIN"),
        ARMOUR.format("END"),
    ),
]
_KEY = "\n".join([ARMOUR.format("BEGIN"), *KEY_BODY, ARMOUR.format("END")])
_SETTINGS = [
    'password = "{}"',
    "\nAPI_KEY={}\n",
    '"api_key": "{}"',
    " Authorization: Bearer {} ",
    "://me:{}@db",
]
_VALUE = "r4Tn8KpW2xYb6Hd3"
_PLANTED = [
    *((token, token[-14:]) for token in TOKENS),
    *((setting.format(_VALUE), _VALUE[2:-2]) for setting in _SETTINGS),
    (_KEY, KEY_BODY[1][:14]),
]


def clutter(chance):
    return "".join(chance.choices(_PIECES, k=chance.randrange(8)))


def test_no_secret_survives_glued_into_any_clutter():
    chance, survived = random.Random(1), []
    for _ in range(200):
        for planted, telling in _PLANTED:
            if telling in scrub_text(text := clutter(chance) + planted + clutter(chance)):
                survived.append(text)
    assert sorted(survived, key=len)[:12] == []


def test_a_second_pass_over_any_clutter_changes_nothing():
    chance, changed = random.Random(2), []
    for _ in range(5000):
        once = scrub_text(
            text := clutter(chance) + chance.choice([chance.choice(_PLANTED)[0], ""]) + clutter(chance)
        )
        changed += [text] * (scrub_text(once) != once)
    assert sorted(changed, key=len)[:12] == []


class _Ledger(dict):
    def calls(self, *, session="", since=None):
        return [c for c in self.values() if session in ("", c.session) and (not since or c.time >= since)]


class _Provider:
    """It bills up to the most that a real one could, also when it fails or is cut off."""

    name = model = "made-up"
    overhead = 50

    def __init__(self, chance):
        self._chance = chance

    async def prepare(self):
        await trio.sleep(self._chance.random())

    async def send(self, ask):
        await trio.sleep(self._chance.choice([0, 1, 5, 9999]))
        outcome = self._chance.choice(["ok"] * 8 + ["truncated", "rate_limited", "timeout"])
        if outcome in ("rate_limited", "timeout"):
            return Reply(outcome)
        share = self._chance.choice([1, 1, 0.3])
        text = '{"sources": [1], "answer": "Prices are whole cents everywhere."}'
        return Reply(outcome, text, int((ask.size + self.overhead) * share), int(ask.max_output * share))


def test_the_gate_never_overruns_through_races_failures_restarts_and_clock_jumps():
    async def play(chance, settings, ledger):
        async def edit_with(items, change):
            # Shielded, since a call that was cut off before it was written down counts until a restart.
            with trio.CancelScope(shield=True):
                await trio.sleep(chance.random() / 10)
            result = change(items, records := [])
            ledger.update({call.id: call for call in records if isinstance(call, Call)})
            return result

        async def edit(change):
            await edit_with([], lambda _, records: change(records))

        async def ask(gate, session):
            for _ in range(4):
                question = Ask("system", "é" * chance.randrange(1500), Answer, 1, chance.randint(400, 2000))
                await gate.ask("compress", "shop", session, Job(question, [], lambda *_: None))
                if chance.random() < 0.1:
                    times.set_clock(start + timedelta(hours=chance.choice([0, 20, -20, 26_000, -26_000])))

        for _ in range(4):
            editor = SimpleNamespace(store=ledger, settings=settings, edit=edit, edit_with=edit_with)
            gate = ModelCalls(editor, OwnCalls())
            gate._chain = [(_Provider(chance), Breaker()) for _ in range(chance.randint(1, 2))]
            with trio.move_on_after(chance.choice([3, 20, 9999])):
                async with trio.open_nursery() as nursery:
                    for _ in range(5):
                        nursery.start_soon(ask, gate, chance.choice(["", "a", "b", "c"]))
        return gate

    start, fullest = datetime(2026, 6, 1, 12, tzinfo=UTC), 0
    for seed in range(40):
        chance, ledger = random.Random(seed), _Ledger()
        day, session = chance.randint(3000, 40_000), chance.randint(3000, 20_000)
        settings = replace(Settings(), max_tokens_day=day, max_tokens_session=session)
        try:
            times.set_clock(start)
            gate = trio.run(
                play, chance, settings, ledger, clock=trio.testing.MockClock(autojump_threshold=0)
            )
        finally:
            times.set_clock(None)
        days, sessions = Counter(), Counter()
        for call in ledger.values():
            days[day_of(call.time)] += call.charged
            sessions[call.session] += call.charged * bool(call.session)
        assert max(days.values(), default=0) <= day, seed
        assert max(sessions.values(), default=0) <= session, seed
        # What a clock that was ahead has spent is no reason to pause today.
        assert {one: gate.budget.spent(one) for one in days} == days, seed
        assert gate.budget.spent(day_of(start - timedelta(days=9))) == 0, seed
        fullest = max(fullest, *(spent / day for spent in days.values()), 0)
    assert fullest > 0.95
