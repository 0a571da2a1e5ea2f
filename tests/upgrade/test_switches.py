"""The switches of a store that release 0.1 wrote."""

from tests.stages.consent.support import Chat, kept
from tests.support.product import make_repo


def test_switches_and_their_periods_survive_the_upgrade_and_an_old_backup(old, imprint, home):
    blog = make_repo(home / "blog")
    old.run("flow", "up")
    Chat(old, home).say("badger")
    old.run("project", "inject", "off")
    old.run("pause")
    Chat(old, home).say("walrus")
    old.run("backup", "--out", home / "old")
    old.run("resume")
    old.run("project", "inject", "on")
    old.run("project", "inject", "off", cwd=blog)
    old.run("project", "capture", "off", cwd=blog)
    Chat(old, home, blog).say("narwhal")
    old.run("flow", "down")

    for _ in ("upgraded", "restored"):
        shown = [imprint.json("project", cwd=folder) for folder in (imprint.cwd, blog)]
        assert [(one["capture"], one["inject"]) for one in shown] == [(True, True), (False, False)]
        assert imprint.client.status().paused is False
        imprint.run("backup", "restore", home / "old", "--yes")
    imprint.run("project", "capture", "on", cwd=blog)
    Chat(imprint, home, blog).say("otter")
    assert kept(imprint, home, "badger", "walrus", "narwhal", "otter") == ["badger", "otter"]


def test_opting_in_survives_the_upgrade(old, imprint, home):
    blog = make_repo(home / "blog")
    old.run("flow", "up")
    old.run("config", "set", "opt_in", "true")
    old.run("project", "capture", "on")
    Chat(old, home, blog).say("walrus")
    old.run("flow", "down")
    imprint.run("config", "set", "lazy_inject_max", "3")
    imprint.run("project", "capture", "on", cwd=blog)
    Chat(imprint, home).say("otter")
    assert kept(imprint, home, "walrus", "otter") == ["otter"]
