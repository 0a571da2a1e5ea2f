"""A store that release 0.1 wrote, with the secrets that it missed and the lines that it mangled."""

import json
import os
import random
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

from imprint.core.datadir import DataDir
from imprint.core.records import Entry
from imprint.providers.vectors import content_key
from imprint.sinks import journal
from imprint.sinks.journal.packing import content_of
from imprint.sinks.lance import vectors
from imprint.stages.scrub.format_1.scrub import scrub_text as scrubbed_in_format_1
from imprint.upgrade import migrations
from imprint.upgrade.rescrub import Rescrub
from tests.support import released
from tests.support.bytes_on_disk import holders
from tests.support.product import Imprint, git
from tests.support.records import Claude, write_lines
from tests.support.secret_cases import cases, filled, parts_left

_chance = random.Random(11)
_DRAWN = (filled("{password}", _chance)[0] for _ in range(100))
PASSWORDS = [one for one in _DRAWN if one in scrubbed_in_format_1(f"password {one}")][:8]
KEY = filled("{hex:32}", _chance)[0]
MANGLED = ["Why is List<Private> empty here?", "Set token = tokens_v2 first.", "password: Argon2Hash,"]


def said(number):
    return f"Log in to box {number} as admin with password {PASSWORDS[number]} please."


def all_bytes(folder):
    return b"\n".join(content_of(p) for p in folder.rglob("*") if p.is_file()).decode(errors="ignore")


def ids(product):
    return Counter(entry["id"] for entry in product.entries())


def test_the_upgrade_takes_every_piece_of_a_secret_from_every_file(old, imprint, home):
    old.run("config", "set", "eval_capture", "true")
    old.run("flow", "up")
    chance, claude = random.Random(5), Claude(old.cwd)
    made = [filled(case["text"], chance) for case in cases("secrets") if case["secret"]]
    records = [
        record
        for text, _ in made
        for record in (
            claude.prompt(text),
            *claude.call("Bash", {"command": "./deploy"}, f"Exit code 1\nError: {text}", failed=True),
            claude.prompt(
                f"{'Look here. ' * chance.randrange(5)}{'Look at this, ' * chance.randrange(7)}\n{text}"
            ),
        )
    ]
    old.run("ingest", write_lines(home / "t.jsonl", records))
    old.hook("UserPromptSubmit", prompt=f"Always log in as admin with password {PASSWORDS[0]} here.")
    old.hook("Stop", last_assistant_message=f"Done.\n\n## Key Learnings\n1. {said(1)}")
    old.run("save", f"My Mailgun key is {KEY}", "--title", f"Mailgun {KEY[:14]}", "--pin")
    old.run("task", "add", said(2))
    old.call("add_fact", subject="db", predicate="has_psk", object=PASSWORDS[3], cwd=str(old.cwd))
    old.run("search", said(4))
    old.run("consolidate")
    assert KEY in old.hook("SessionStart", session="s2")
    old.run("backup")
    old.run("flow", "drain")
    before = ids(old)
    assert before
    old.run("flow", "down")
    data, event = DataDir(old.data), {"kind": "prompt", "source": "hook", "time": "2026-01-05T10:00:00Z"}
    data.spool.mkdir(exist_ok=True)
    (data.spool / "1-1.json").write_text(json.dumps([event | {"text": said(5), "cwd": str(old.cwd)}]))
    (data.spool / "2-1.damaged").write_text(json.dumps([event | {"text": said(6)}])[:-4])
    write_lines(data.set_aside, [{"stage": "gate", "event": event | {"text": said(7)}}])
    [segment] = journal.segments(data.journal)
    shutil.copy(segment, data.journal / ".000000000001.ndjson.7.tmp")
    shutil.copytree(data.journal, data.path / "restoring.partial/journal")
    values = [*PASSWORDS, KEY, *(value for _, values in made for value in values)]
    assert all(value in all_bytes(data.path) for value in (*PASSWORDS, KEY))
    assert holders(data.path, KEY) >= {"journal", "tantivy", "lancedb", "backups"}

    imprint.run("flow", "drain")
    assert not before - ids(imprint)
    assert imprint.found("box 5")
    assert imprint.json("backup", "check")["damaged"] == []
    imprint.run("flow", "down")
    assert parts_left([value.lower() for value in values], all_bytes(data.path).lower(), 8) == []
    assert holders(data.path, KEY) == set()
    [own] = data.backups.glob("*-format-1")
    assert (data.format(), DataDir(own).format()) == (2, 1)
    assert len(list(journal.all_lines(own / "journal"))) > len(made)


def test_reading_the_sources_again_doubles_nothing_and_revives_nothing(old, imprint, home):
    old.run("flow", "up")
    claude, live = Claude(old.cwd), Claude(old.cwd)
    texts = [said(0), *MANGLED]
    gone = [f"Zebra: {text}" for text in texts]
    records = [make(text) for text in (*texts, *gone) for make in (claude.prompt, claude.reply)]
    for number, command in enumerate(
        [f"./connect --as 'login: me / {PASSWORDS[1]}'", "./zebra List<Private>"]
    ):
        pair = claude.call("Bash", {"command": command}, "connected to the server")
        records += json.loads(
            json.dumps(pair).replace(pair[0]["message"]["content"][0]["id"], f"call_{number}")
        )
    old.run("ingest", write_lines(home / "read/t.jsonl", records))
    later = [f"Okapi: {text}" for text in texts]
    for text in (*texts, *gone, *later):  # their transcript is read only after the upgrade
        old.hook("UserPromptSubmit", prompt=text, session=live.session)
    write_lines(home / "read/live.jsonl", [live.prompt(text) for text in (*texts, *gone, *later)])
    (note := home / "zebra.md").write_text(f"Zebra notes. {said(2)}")
    old.run("ingest", note)
    old.run("erase", "--matching", "zebra", "--yes")
    old.run("export", "--out", home / "old.ndjson")
    old.run("flow", "down")

    imprint.run("erase", "--matching", "okapi", "--yes")
    before = ids(imprint)
    assert len(before) == 3 * len(texts) + 1
    note.touch()
    shutil.copytree(home / "read", home / "again")
    imprint.run("ingest", home / "again", note)
    imprint.run("import", home / "old.ndjson")
    assert ids(imprint) == before

    fresh = Imprint(home / "fresh", old.cwd)
    try:
        fresh.run("ingest", home / "again")
        assert fresh.json("import", home / "old.ndjson")["new"] == 0
    finally:
        fresh.kill()


def test_an_old_backup_and_an_old_export_are_scrubbed_as_they_come_in(old, imprint, home):
    old.run("save", f"My Mailgun key is {KEY}")
    old.run("backup", "--out", home / "copy")
    old.run("export", "--out", home / "export")
    old.run("flow", "down")
    assert KEY in (home / "export").read_text()
    for arguments in (["import", home / "export"], ["backup", "restore", home / "copy", "--yes"]):
        shutil.rmtree(imprint.data)
        imprint.run(*arguments)
        assert imprint.found("mailgun", "--all-projects") == ["My Mailgun key is [REDACTED]"]
        imprint.run("flow", "down")
        assert holders(imprint.data, KEY) == set()


def test_a_teammates_old_records_are_scrubbed_and_the_upgrade_is_no_edit(old, release, imprint, home):
    git(home, "clone", old.cwd, home / "clone")
    mate = released.Released(release, home / "mate", home / "clone")
    try:
        first = mate.json("save", f"My Mailgun key is {KEY}")["id"]
        mate.run("sync", home / "team")
        old.run("sync", home / "team")
        old.run("flow", "down")
        mate.run("edit", first, "The key is in the vault now.")
        mate.run("save", f"The staging key is {KEY}")
        mate.run("sync")
    finally:
        mate.kill()
    assert imprint.json("sync")["conflicts"] == 0
    assert sorted(entry["text"] for entry in imprint.entries()) == [
        "The key is in the vault now.",
        "The staging key is [REDACTED]",
    ]
    imprint.run("flow", "down")
    assert holders(imprint.data, KEY) == set()


def test_the_vectors_of_changed_words_go_and_the_others_stay(old, embedder):
    old.run("save", f"My Mailgun key is {KEY}")
    old.run("save", "Prices are kept in cents.")
    old.run("flow", "drain")
    old.run("flow", "down")
    data = DataDir(old.data)
    secret, plain = (r for line in journal.all_lines(data.journal) for r in line.put if isinstance(r, Entry))

    def keys():
        return set(vectors.load(data.vectors, plain.project).group_of.in_order().tolist())

    assert keys() == {content_key(secret), content_key(plain)}
    migrations.migrate(data)
    assert keys() == {content_key(plain)}


class KilledError(BaseException):
    pass


def test_a_migration_that_is_cut_short_at_any_write_ends_as_one_that_is_not(tmp_path, monkeypatch):
    entry = {"type": "entry", "kind": "prompt", "project": "p", "strength": 5, "source": "hook"}
    entry |= {"valid_from": (time := "2026-01-05T10:00:00Z"), "title": "A request"}
    quoting = [entry | {"source": "derived", "text": f"They used {password}."} for password in PASSWORDS[:2]]
    (made := tmp_path / "made/journal").mkdir(parents=True)
    for seq, record in enumerate([*(entry | {"text": said(n)} for n in range(2)), *quoting], 1):
        line = {"v": 1, "seq": seq, "writer": "w", "time": time, "put": [record | {"id": f"{seq:016}"}]}
        (made / f"{seq:012}.ndjson").write_bytes(journal.sealed(line))
    (made.parent / "store.json").write_text('{"format": 1, "writer": "w"}')

    def migrated(name, flushes):
        def flush(_):
            if next(left) == flushes:
                raise KilledError

        data, left = DataDir(shutil.copytree(made.parent, tmp_path / name)), count(1)
        monkeypatch.setattr(os, "fsync", flush)
        monkeypatch.setattr(os, "fdatasync", flush, raising=False)
        try:
            migrations.migrate(data)
        except KilledError:
            migrations.migrate(data)
        assert parts_left(PASSWORDS, all_bytes(data.path)) == []
        return [(path.name, path.read_bytes()) for path in sorted(data.journal.iterdir())], next(left)

    whole, flushes = migrated("whole", 0)
    assert flushes > 20
    assert all(migrated(str(number), number)[0] == whole for number in range(1, flushes))


def test_the_rest_of_a_secret_that_was_taken_in_part_goes_too():
    stored = scrubbed_in_format_1(f"use password {filled('{alnum:24}', _chance)[0]}!Tail&x now")
    assert stored == "use password [REDACTED]!Tail&x now"
    assert Rescrub()({"type": "entry", "text": stored})["text"] == "use password [REDACTED] now"


def test_the_scrubber_of_format_1_is_the_released_one(release):
    frozen = Path(scrubbed_in_format_1.__code__.co_filename).parent
    for name in ("secrets.py", "secret_values.py"):
        text = (frozen / name).read_text().replace(".scrub.format_1", "").replace("imprint.core", "imprint")
        assert sorted(text.splitlines()) == sorted(
            (release / "source/stages" / name).read_text().splitlines()
        )


def test_a_command_replaces_a_service_of_the_earlier_release(old, imprint):
    old.run("save", said(0))
    assert imprint.found("box") == ["Log in to box 0 as admin with password [REDACTED] please."]
