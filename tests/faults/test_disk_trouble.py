"""A store that grows without bound, or gives secrets away."""

import stat
from uuid import uuid4

import psutil

from tests.faults.support import Hooks, scaled, texts
from tests.stages.test_scrub import TOKENS
from tests.support.records import Claude, write_lines


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_single_writes_leave_few_files_and_failed_upkeep_shows(imprint):
    hooks, (commits, each) = Hooks(imprint), scaled((3, 100), (200, 100))
    versions = imprint.client.data.lancedb / "entries.lance/_versions"
    for commit in range(commits):
        for number in range(each):
            hooks.ask(f"Note {commit}-{number}: the worker retries a failed upload after a pause.")
        imprint.call("drain")
    files = files_in(imprint.data)
    assert len(files) < 300
    assert sum(path.stat().st_size for path in files) < 500_000 + 2000 * commits * each
    assert len(list(versions.glob("*.manifest"))) <= 21

    def warnings_after_a_commit():
        imprint.call("save", items=[{"text": f"Zebra {uuid4()}", "project": "shop"}])
        return imprint.call("drain")["warnings"]

    warnings_after_a_commit()
    min(versions.glob("*.manifest"), key=lambda path: path.stat().st_mtime_ns).write_bytes(b"unreadable")
    [warning] = next(filter(None, (warnings_after_a_commit() for _ in range(21))))
    assert warning.startswith("compacting the table entries failed")
    assert warnings_after_a_commit() == [warning]
    status = imprint.client.status()
    assert (status.problems, status.pending.lancedb) == ([], 0)
    assert texts(imprint, "zebra")
    imprint.call("rebuild")
    assert warnings_after_a_commit() == []


def test_no_key_reaches_a_model_or_a_file_and_nothing_is_open_to_others(imprint, model, home, repo):
    token, hooks = TOKENS[2], Hooks(imprint)
    hooks.ask(f"Find out why the deploy with {token} fails.")
    for filler in range(740, 830, 10):  # across the point where long output is cut
        hooks.command("make deploy", "error: " + "x" * filler + f" {token} " + "y" * 5000)
    hooks.reply(f"It fails because {token} has expired.")
    path = write_lines(home / "t.jsonl", [Claude(repo).prompt(f"Why is {token} refused by the deploy?")])
    imprint.call("ingest", paths=[str(path)])
    imprint.call("enrich", project="shop", confirm=True)
    imprint.call("consolidate", project="shop")
    imprint.call("answer", question=f"why does the deploy with {token} fail", project="shop")
    imprint.call("backup")
    sent = str([request.body for request in model.requests])
    assert all(words in sent for words in ("has expired", "refused by the deploy", "why does the deploy"))
    for piece in (token[13:30], token[-16:]):
        assert piece not in sent
        assert piece.encode() not in imprint.stored_bytes()
    for path in (imprint.data, *imprint.data.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    status = imprint.client.status()
    listening = [c.laddr for c in psutil.Process(status.pid).net_connections() if c.status == "LISTEN"]
    assert [f"http://{host}:{port}" for host, port in listening] == [status.url]
