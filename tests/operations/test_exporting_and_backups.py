import json
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from imprint.core.datadir import DataDir
from imprint.upgrade import migrations
from tests.support.product import DATA, Imprint, eventually, make_repo
from tests.support.refining_model import work


@contextmanager
def store_at(path, cwd):
    other = Imprint(path, cwd)
    try:
        yield other
    finally:
        other.kill()


def test_the_round_trip_is_exact_on_the_published_transcripts(imprint, public_transcripts, home):
    imprint.run("ingest", public_transcripts / "claude-code", public_transcripts / "codex")
    imprint.run("consolidate", "--all-projects")
    wrote = imprint.json("export", "--all-projects", "--out", home / "first")
    with store_at(home / "second", home) as second:
        assert second.json("import", home / "first") == {
            "new": wrote["entries"],
            "updated": 0,
            "records": wrote["records"],
            "skipped": [],
        }
        assert second.json("import", home / "first")["records"] == 0
        assert (
            second.json("ingest", public_transcripts / "claude-code", public_transcripts / "codex")["new"]
            == 0
        )
        second.run("export", "--all-projects", "--out", home / "again")
        assert {entry["id"] for entry in second.entries()} == {entry["id"] for entry in imprint.entries()}
    assert (home / "again").read_bytes() == (home / "first").read_bytes()
    assert wrote["entries"] > 1500


@pytest.fixture
def exported(imprint, memory, home):
    work(imprint, "s1", "totals lose a cent, because int() truncates.")
    first = memory.add("Prices are floats, café.", key="prices")
    memory.add("Prices are cents.", key="prices", pinned=True)
    memory.forget((gone := memory.add("# Not a heading <b> ```")).id)
    memory.restore(gone.id)
    memory.links.add(first.id, gone.id)
    memory.kg.add("shop", "uses", "redis")
    memory.tasks.add("Round the tax")
    memory.add("Elsewhere.", project="blog")
    memory.add("Mine alone.", scope="personal")
    memory.drain()
    imprint.run("export", "--out", home / "shop export é")
    return home / "shop export é"


def test_a_project_moves_whole_and_later_revisions_follow(imprint, memory, exported, home):
    assert b"Elsewhere" not in exported.read_bytes()
    assert b"Mine alone" not in exported.read_bytes()
    with store_at(home / "second", imprint.cwd) as second:
        assert second.json("import", exported, "--dry-run")["new"] == 6
        assert second.entries() == []
        second.run("import", exported)
        shown = second.json("show", memory.lookup("prices").id)
        assert (len(shown["versions"]), len(shown["links"]), shown["pinned"]) == (2, 1, True)
        assert "Round the tax" in second.json("context")["context"]
        memory.add("Prices are micro-cents.", key="prices")
        memory.export(home / "later")
        later = second.json("import", home / "later")
        assert (later["new"], later["updated"]) == (0, 1)
        assert second.found("Not a heading")
        second.run("erase", "--matching", "Not a heading", "--yes")
        assert "were erased here" in second.run("import", exported).stdout
        assert not second.found("Not a heading")


def test_a_file_as_people_have_it_gives_the_same_and_a_damaged_one_names_its_lines(imprint, exported, home):
    text = exported.read_text()
    with store_at(home / "second", home) as second:
        for content in (
            text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
            text.encode("utf-16"),
            text.strip().encode(),
        ):
            (home / "variant.txt").write_bytes(content)
            assert second.json("import", home / "variant.txt", "--dry-run") | {"records": 0} == {
                "new": 6,
                "updated": 0,
                "records": 0,
                "skipped": [],
            }
        lines = text.splitlines()
        entry = next(json.loads(line) for line in lines if "Not a heading" in line)
        key = "ghp_" + "a1B2c3D4e" * 4
        bad = [entry | {"id": "0" * 16, "valid_from": "2026-01-01T00:00:00"}, entry | {"strength": "high"}]
        lines[2:2] = [
            "{oops",
            *map(json.dumps, bad),
            json.dumps(entry | {"id": "1" * 16, "text": f"Use {key}"}),
        ]
        (home / "damaged").write_text("\n".join(lines[:-1]))
        done = second.json("import", home / "damaged")
        assert done["new"] == 7
        assert [(item["line"], item["reason"][:16]) for item in done["skipped"]] == [
            (3, "the line is not "),
            (4, "`valid_from` is "),
            (5, "`strength` must "),
            (len(lines) - 1, "the export is cu"),
        ]
        assert key.encode() not in second.stored_bytes()
        (home / "newer").write_text('{"format": "imprint-export", "version": 99}')
        assert "upgrade" in second.run("import", home / "newer", code=1).stderr


def test_the_markdown_export_keeps_text_as_text(imprint, exported, home):
    imprint.run("export", "--out", home / "shop.md")
    text = (home / "shop.md").read_text()
    assert text.startswith("# shop\n")
    for expected in (
        "Prices are cents.",
        "## Tasks",
        "- shop uses redis",
        "## Session s1",
        r"heading \<b\> \`\`\`",
    ):
        assert expected in text
    assert "floats" not in text
    assert "cannot write" in imprint.run("export", "--out", home / "missing/x", code=1).stderr


def test_a_backup_made_during_capture_restores(imprint, memory, home):
    memory.add("Before the backup.")
    with subprocess.Popen(
        imprint.command("backup", "--out", home / "copy"), stdout=subprocess.DEVNULL
    ) as copying:
        while copying.poll() is None:
            imprint.tool("Bash", {"command": "make"}, {"stdout": "ok"})
    memory.add("After the backup.")
    assert "add --yes" in imprint.run("backup", "restore", home / "copy", code=1).stderr
    replaced = imprint.json("backup", "restore", home / "copy", "--yes")["replaced"]
    assert [entry.text for entry in memory.entries()] == ["Before the backup."]
    assert imprint.json("backup", "check")["damaged"] == []
    assert imprint.json("backup", "list")["backups"] == [replaced]
    imprint.run("backup", "restore", replaced, "--yes")
    assert len(memory.entries()) == 2
    assert "is no backup" in imprint.run("backup", "restore", home, "--yes", code=1).stderr


def test_a_held_store_keeps_another_embedders_vectors_and_answers_by_keyword(imprint, embedder):
    imprint.run("save", "Prices are cents.")
    imprint.run("flow", "drain")
    imprint.run("flow", "down")
    progress = imprint.data / "vectors/embedded.json"
    progress.write_text(stale := json.dumps(json.loads(progress.read_text()) | {"embedder": "another"}))
    imprint.run("config", "set", "embedder", "off")
    imprint.run("backup", "prepare")
    imprint.run("config", "unset", "embedder")
    found = imprint.json("search", "prices")
    assert (found["total"], found["semantic"], progress.read_text()) == (1, False, stale)
    imprint.run("backup", "release")
    imprint.run("flow", "drain")
    assert imprint.json("search", "prices")["semantic"]


def test_a_held_store_does_not_change_keeps_events_and_frees_itself(imprint, embedder, home):
    def files():
        kept = (
            path
            for path in imprint.data.rglob("*")
            if path.is_file() and path.parent.name not in ("spool", "logs")
        )
        return {path: path.read_bytes() for path in kept if path.suffix != ".lock"}

    imprint.run("save", "Prices are cents.")
    imprint.run("backup", "prepare")
    at_rest = files()
    imprint.hook("UserPromptSubmit", prompt="Said while it was held.")
    context = imprint.hook("SessionStart", session="s2")
    assert "Prices are cents." in context
    assert "failing" not in context
    assert "backup release" in imprint.run("save", "Refused.", code=1).stderr
    assert imprint.found("prices") == ["Prices are cents."]
    assert files() == at_rest
    shutil.copytree(imprint.data, home / "copy", ignore=shutil.ignore_patterns("*.sock", "spool"))
    imprint.run("backup", "release")
    assert "Said while it was held." in imprint.found("said while held")
    with store_at(home / "copy", imprint.cwd) as copy:
        copy.run("save", "The copy is not held.")
        assert len(copy.entries()) == 2

    imprint.run("backup", "prepare", "--minutes", 0.05)
    imprint.hook("UserPromptSubmit", prompt="Said under a forgotten lock.")
    eventually(lambda: "Said under a forgotten lock." in imprint.found("forgotten lock"))


def test_the_check_names_damaged_lines_and_the_audit_every_writes_origin(imprint, home):
    saved = imprint.json("save", "Prices are cents.")
    imprint.hook("UserPromptSubmit", prompt="Why is the total off?", agent="codex")
    imprint.post("/imprint/memories/pin", {"id": saved["id"]})
    imprint.run("save", "Elsewhere.", cwd=make_repo(home / "blog"))
    assert [line["origin"] for line in imprint.json("audit", saved["id"][:8])["lines"]] == [
        "socket:pin",
        "socket:save",
    ]
    listed = imprint.run("audit", "--all", "--project", "shop").stdout
    assert "hook:codex" in listed
    assert "Elsewhere" not in listed

    imprint.run("flow", "down")
    [segment] = imprint.data.glob("journal/*")
    lines = segment.read_bytes().splitlines(keepends=True)
    segment.write_bytes(b"".join([lines[0], lines[1].replace(b"cents", b"sense"), lines[2], *lines[4:]]))
    report = imprint.run("backup", "check", code=1).stdout
    assert f"{segment}:2: its checksum is wrong" in report
    assert f"{segment}:4: 1 lines are missing before it" in report
    assert imprint.found("elsewhere", "--all-projects")


@pytest.mark.parametrize("folder", sorted((DATA / "stores").glob("format-*")), ids=lambda folder: folder.name)
def test_a_store_of_every_released_format_opens_whole(imprint, folder, home):
    shutil.copytree(folder / "store", imprint.data)
    imprint.run("export", "--all-projects", "--out", home / "now")
    now = [json.loads(line) for line in (home / "now").read_text().splitlines()]
    migrated = migrations.Migration()
    for line in (folder / "export.ndjson").read_text().splitlines()[1:-1]:
        then = migrated(json.loads(line), int(folder.name.removeprefix("format-")))
        assert any(then.items() <= record.items() for record in now), then
    assert imprint.json("backup", "check")["damaged"] == []
    assert "Always use pnpm here." in imprint.json("context", "--project", "shop")["context"]
    assert imprint.found("truncates", "--project", "shop")
    assert imprint.json("economy", "--all-projects")["calls"] > 0


def test_migrations_run_in_order_after_a_backup(imprint, monkeypatch):
    def appending(word):
        return lambda: (
            lambda record: (
                record | {"text": f"{record['text']} {word}"} if record["type"] == "entry" else record
            )
        )

    imprint.run("save", "Once")
    imprint.run("flow", "down")
    monkeypatch.setattr(migrations, "FORMAT_VERSION", 4)
    monkeypatch.setattr(migrations, "STEPS", {3: appending("thrice"), 2: appending("twice")})
    data = DataDir(imprint.data)
    migrations.migrate(data)
    data.note_format(2)  # as if it had crashed just before the end
    migrations.migrate(data)
    assert (data.format(), b'"text":"Once twice thrice"' in next(data.journal.iterdir()).read_bytes()) == (
        4,
        True,
    )
    [backup] = data.backups.iterdir()
    with store_at(backup, imprint.cwd) as old:
        assert [entry["text"] for entry in old.entries()] == ["Once"]


def test_import_takes_other_tools_formats_and_what_was_erased_stays_gone(imprint, memory, home):
    memory.add("Prices are cents.")
    erased = memory.add("The host is quokka7741.")
    with httpx.Client(transport=httpx.HTTPTransport(uds=imprint.up().socket)) as http:
        (home / "go.json").write_bytes(http.get("http://imprint/imprint/memory/export?project=shop").content)
    with store_at(home / "second", imprint.cwd) as second:
        assert second.json("import", home / "go.json")["new"] == 2
        second.run("erase", "--matching", erased.text, "--yes")
        assert "erased" in second.json("import", home / "go.json")["skipped"][0]["reason"]
        assert [entry["text"] for entry in second.entries()] == ["Prices are cents."]
