"""Machines that edit at random and hear of each other in any order end in one state."""

import random
from datetime import UTC, datetime, timedelta
from itertools import count, permutations

import msgspec
from msgspec.structs import replace

from imprint.core.records import Entry, Erasure, Line, Link, Share, Task, digest
from imprint.history.revisions import archived, restored, revised
from imprint.operations.erasure_plan import Target
from imprint.operations.erasure_survey import Survey
from imprint.rules.offers import was_offered
from imprint.sinks.live import Live
from imprint.sinks.tantivy.index import TextIndex
from imprint.sync.convergence import Person, Replica, Version, content_of

START = datetime(2026, 1, 1, tzinfo=UTC)


class Machine:
    def __init__(self, name, user, index, ticks):
        self.person = Person(user, True, (name,))
        self.share = Share(id=f"project of {name}", uri="here", table=f"table-{name}", home=0)
        self.name, self.index, self.ticks = name, index, ticks
        self.store, self.journal, self.table, self.read = Live(index), [], [], {}

    @property
    def now(self):
        return START + timedelta(seconds=next(self.ticks))

    @property
    def replica(self):
        return Replica(self.store, self.share, self.person, self.now)

    @property
    def ids(self):
        return sorted({r.id for line in self.journal for r in line.put if self.replica.held(r.id)})

    def write(self, *records):
        self.journal.append(Line(1, len(self.journal) + 1, self.name, self.now, records))
        self.store.apply(self.journal[-1:], edited=True)

    def erase(self, ids, time, pulled=None):
        plan = Survey(
            lambda: self.journal, Target(how="erase", time=time, ids=frozenset(ids), pulled=pulled)
        ).plan
        self.journal = [
            replace(line, put=tuple(filter(None, map(plan.cleaned, line.put)))) for line in self.journal
        ]
        self.store = Live(self.index)
        self.store.apply(self.journal)
        self.write(*plan.tombstones)

    def push(self):
        for stamp in filter(None, map(self.replica.stamp, self.ids)):
            if version := self.replica.outgoing(stamp):
                self.table.append(msgspec.json.encode(version))
                self.write(replace(stamp, table=self.share.table))

    def pull(self, other, most=1000):
        start = self.read.get(other.name, 0)
        for row in other.table[start : start + most]:
            self.read[other.name] = self.read.get(other.name, 0) + 1
            version = self.replica.made_local(msgspec.json.decode(row, type=Version), other.share.table)
            if isinstance(erasure := version.records[0], Erasure):
                named = (one for known in erasure.shared for one in (known, *self.replica.offers(known)))
                if held := [known for known in named if self.replica.held(known)]:
                    self.erase(held, erasure.time, erasure)
                self.write(erasure, self.replica.received(version))
            else:
                self.write(*self.replica.take(version))

    def change(self, chance):
        now, own = self.now, {"project": self.share.id}
        text = f"Words {now:%H%M%S} of {self.name}."
        held = self.replica.held(chance.choice(self.ids))[-1] if self.ids and chance.random() < 0.8 else None
        if isinstance(held, Entry) and held.kind == "proposal":
            confirmed = revised(held, replace(held, kind="rule", basis="", valid_from=now))
            return self.write(*chance.choice([confirmed, [archived(held, "forgotten", "", now)]]))
        if isinstance(held, Entry):
            step = chance.choice(["edit"] * 5 + ["pin", "archive", "erase"])
            if step == "erase":
                return self.erase([held.id], now)
            if step == "edit":
                return self.write(*revised(held, replace(held, text=text, title=text, valid_from=now)))
            turned = restored(held) if held.archived else archived(held, "forgotten", "", now)
            return self.write(replace(held, pinned=not held.pinned) if step == "pin" else turned)
        if isinstance(held, Task):
            return self.write(
                replace(held, notes=(*held.notes, text), status=chance.choice(["todo", "blocked"]))
            )
        if isinstance(held, Link):
            return self.write(replace(held, valid_to=now))
        own["id"] = digest(text)
        entry = Entry(
            kind="fact",
            layer="refined",
            title=text,
            text=text,
            valid_from=now,
            strength=7,
            source="save",
            **own,
        )
        task = Task(title=text, status="todo", created=now, updated=now, **own)
        fact = Link(kind="fact", subject="a", predicate="is", object=text, valid_from=now, **own)
        rule = replace(entry, kind="rule")
        return self.write(chance.choice([entry, entry, replace(entry, key="one"), rule, task, fact]))

    def state(self, *, of_the_user):
        """Pins and rules are the user's, and what was made of a teammate's rule is this machine's."""
        held = [one for one in map(self.replica.held, self.ids) if not was_offered(one)]
        return {
            one[0].id: content_of([replace(r, pinned=False) if isinstance(r, Entry) else r for r in one])
            for one in held
            if not isinstance(one[0], Erasure) and (getattr(one[-1], "kind", "") == "rule") == of_the_user
        }

    def foreign_rules(self, team):
        """Those that stand here in the words of another user, unconfirmed."""
        others = tuple(f" of {other.name}." for other in team if other.person.name != self.person.name)
        held = (one for one in map(self.replica.held, self.ids) if not was_offered(one))
        return [r for *_, r in held if isinstance(r, Entry) and r.kind == "rule" and r.text.endswith(others)]


def test_any_order_of_exchange_gives_one_state_and_each_user_their_own_rules(tmp_path, monkeypatch):
    empty, compared = TextIndex(tmp_path / "index", "none", 0), set()
    for seed in (*range(60), 133, 466, 513, 1294):  # in those, a losing text meets an erasure
        chance, ticks = random.Random(seed), count()
        monkeypatch.setattr(
            "imprint.operations.erasure_survey.os.urandom", chance.randbytes
        )  # a tombstone's id
        team = [Machine(name, chance.choice("xy"), empty, ticks) for name in "abcd"[: chance.randint(2, 4)]]
        for _ in range(70):
            machine, other = chance.sample(team, 2)
            step = chance.choice(["change", "push", "pull"])
            if step == "change":
                machine.change(chance)
            elif step == "push":
                machine.push()
            else:
                machine.pull(other, chance.randint(1, 6))
        rows = -1
        while rows != (rows := sum(len(machine.table) for machine in team)):
            assert rows < 3000, f"seed {seed} never comes to rest"
            for machine in chance.sample(team, len(team)):
                for other in chance.sample(team, len(team)):
                    machine.pull(other)
                machine.push()
        compared |= {kind for kind in (False, True) if team[0].state(of_the_user=kind)}
        for one, other in permutations(team, 2):
            assert one.state(of_the_user=False) == other.state(of_the_user=False), f"seed {seed}"
            if one.person.name == other.person.name:
                assert one.state(of_the_user=True) == other.state(of_the_user=True), f"seed {seed}"
            assert one.foreign_rules(team) == [], f"seed {seed}"
    assert compared == {False, True}
