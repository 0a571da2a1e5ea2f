"""A wall clock that jumps, and a machine that sleeps."""

import os
import signal
import time
from datetime import timedelta

import pytest

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.serve.tcp.access import SignIns, Tickets
from imprint.sinks.journal.hold import Hold
from tests.support.product import eventually

YEARS = 3 * 365 * 24
JUMPS = [5, -5, YEARS, -YEARS, 0]  # hours from the true time


def state(imprint, session):
    return next(found["state"] for found in imprint.call("sessions")["sessions"] if found["id"] == session)


def test_sessions_revisions_rules_and_the_pause_follow_every_jump(rig, imprint):
    rig.start()
    said = []
    for number, hours in enumerate(JUMPS):
        rig.hook(session=f"left{number}", prompt="ok")
        imprint.call("pause", paused=True)
        rig.set_clock(hours=hours)
        rig.hook(prompt="Said during the pause.")
        imprint.call("pause", paused=False)
        eventually(lambda: state(imprint, f"left{number}") == "abandoned")  # noqa: B023

        said.append(f"The export number {number} failed because the lock was never released.")
        liked, other = ("tabs", "spaces") if number % 2 else ("spaces", "tabs")
        rig.hook(prompt=f"Use {liked}, not {other}, always.")
        rig.hook("Stop", last_assistant_message=said[-1])
        assert state(imprint, "s1") == "active"
        rig.hook("SessionEnd")
        assert state(imprint, "s1") == "completed"
        [rule] = rig.texts(kinds=["rule"])
        assert rule.startswith(f"Use {liked}"), hours

        saved = imprint.call("save", items=[{"text": f"Port {number}.", "key": "port", "project": "shop"}])
        assert [found["text"] for found in imprint.entries() if found["source"] == "save"] == [
            f"Port {number}."
        ]
    assert sorted(rig.texts(kinds=["reply"])) == said
    assert b"during the pause" not in imprint.stored_bytes()
    revisions = imprint.call("show", id=saved["entries"][0]["id"])["versions"]
    assert len(revisions) == len(JUMPS)
    assert all(times.parse_time(r["time"]) <= times.parse_time(r["valid_to"] or r["time"]) for r in revisions)
    assert imprint.client.status().problems == []


def test_a_session_from_a_clock_that_was_ahead_does_not_stay_the_last_one(rig, imprint):
    rig.set_clock(hours=YEARS)
    rig.start()
    for session in ("misdated", "both"):
        rig.hook("Stop", session, last_assistant_message="The zebra export hung because of a stale lock.")
        rig.hook("SessionEnd", session)
    imprint.call("consolidate", project="shop")
    rig.set_clock()
    rig.hook("Stop", "true", last_assistant_message="The heron import failed because the path was wrong.")
    assert "heron" in rig.hook("SessionStart", "next").partition("Last session")[2].split("\\n")[1]

    def boundaries():
        return imprint.stored_bytes().count(b'"type":"watermark","id":"both"')

    passed = boundaries()
    rig.hook("Stop", "both", last_assistant_message="The otter sync broke because the port was taken.")
    rig.hook("SessionEnd", "both")
    eventually(lambda: boundaries() > passed)


def test_a_leap_ahead_erases_nothing_at_once_and_never_stops_later_capture(rig, imprint, monkeypatch):
    monkeypatch.setenv("IMPRINT_RETENTION_DAYS", "30")
    rig.start()
    rig.hook(prompt="Captured today.")
    imprint.call("save", items=[{"text": "A weak note.", "strength": 1, "project": "shop"}])
    rig.set_clock(hours=YEARS)
    for restart in (False, True):
        if restart:
            rig.start()
        rig.hook(session=f"s{restart}", prompt="Captured under the wrong clock.")
        time.sleep(0.5)  # ten looks of retention and of decay
        assert {"Captured today.", "A weak note."} <= set(rig.texts())

    rig.start(
        {"sinks.journal.clock_jump._DISTRUSTED_SECONDS": 0.2}
    )  # the clock stays there, so it is believed
    eventually(lambda: not {"Captured today.", "A weak note."} & set(rig.texts()))
    rig.set_clock()
    rig.hook(prompt="Captured once the clock is right.")
    assert "Captured once the clock is right." in rig.texts()


@pytest.mark.parametrize("hours", JUMPS[:-1])
def test_a_hold_lasts_its_length(hours, monkeypatch):
    (data := DataDir()).prepare()
    now, started = times.real_now(), time.monotonic()
    (hold := Hold(data)).set(now + timedelta(minutes=10))
    monkeypatch.setattr(times, "real_now", lambda: now + timedelta(hours=hours))
    restarted = Hold(data)
    assert hold.reason
    assert bool(restarted.reason) == (hours < 0)  # across a restart, only the clock can tell
    monkeypatch.setattr(time, "monotonic", lambda: started + 11 * 60)
    assert hold.reason == restarted.reason == ""


@pytest.mark.parametrize(("hours", "signed_in"), [(5, True), (-5, True), (YEARS, False), (-YEARS, False)])
def test_no_jump_makes_a_cookie_or_a_link_last_much_longer(hours, signed_in, monkeypatch, home):
    sign_ins, tickets, now = SignIns(DataDir(home)), Tickets(), time.time()
    token, ticket = sign_ins.start("dummy"), tickets.issue()
    monkeypatch.setattr(time, "time", lambda: now + hours * 3600)
    assert sign_ins.holds([token], "dummy") == signed_in
    assert not tickets.redeem(ticket)


def test_after_a_sleep_the_same_service_goes_on_and_every_hook_is_kept_once(rig, imprint):
    rig.set_clock(hours=-9)
    rig.start({"core.connections.READ_SECONDS": 0.5})
    rig.hook(session="evening", prompt="before the sleep")
    said = [f"while it sleeps {number}" for number in range(2)]
    os.kill(rig.process.pid, signal.SIGSTOP)
    try:
        for text in said:
            imprint.hook("UserPromptSubmit", prompt=text)
        rig.set_clock()
    finally:
        os.kill(rig.process.pid, signal.SIGCONT)
    assert "while it sleeps" in imprint.hook("SessionStart", session="morning", source="startup")
    eventually(lambda: state(imprint, "evening") == "abandoned")
    eventually(lambda: not list(imprint.client.data.spool.iterdir()))
    assert rig.texts() == ["before the sleep", *said]
    status = imprint.client.status()
    assert (status.pid, status.problems) == (rig.process.pid, [])
