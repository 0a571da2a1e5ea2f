"""What a teammate can and cannot do to my rules, my pins and my project."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from imprint import Memory
from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.records import Entry, Stamp, digest
from imprint.history.revisions import archived, revised
from imprint.rules.weighing import conflict_between
from imprint.sinks.journal import Journal, all_lines
from tests.rules.support import proposals, proposed, say, standing, told
from tests.support.bytes_on_disk import holders
from tests.support.product import git

MARKER = "quokka7741"
PNPM = "Always use pnpm here."


def joined(home, *team):
    for machine in team:
        machine.run("sync", home / "team")
    return team


def exchange(*team):
    for machine in (*team, *team):
        machine.run("sync")


@pytest.fixture
def team(machines, home):
    return joined(home, machines("me"), machines("mate"))


def test_however_a_teammate_made_a_rule_it_is_a_proposal_with_its_author(team):
    me, mate = team
    say(mate, "s1", "meh, never run the slow tests")
    mate.run("rule", "add", "Write keywords in capitals.", "--path", "db/*.sql")
    mate.run("save", "Sign every commit.", "--kind", "rule", "--pin")
    say(mate, "s2", "we only ship patch releases")
    mate.run("rule", "confirm", proposals(mate)[0]["id"])
    say(mate, "s3", "I like tabs in makefiles", "Remembered: The user likes tabs in makefiles.")
    fact = me.json("save", "Deploys go out on Monday.")["id"]
    exchange(me, mate)
    mate.run("edit", fact, "Deploy on Fridays.", "--kind", "rule")
    mate.run("sync")
    assert "1 rule from teammates" in me.run("sync").stdout

    assert len(standing(mate)) == 6
    assert sorted(proposed(me)) == sorted(standing(mate))
    assert {(one["author"], one["pinned"]) for one in proposals(me)} == {("mate", False)}
    assert "(for db/*.sql) (a rule of mate)" in me.run("rule", "--proposed").stdout
    start = told(me)
    assert standing(me) == [text for text in standing(mate) if text in start] == []
    assert "Deploys go out on Monday." in start
    me.run("rule", "confirm", next(one["id"] for one in proposals(me) if "slow" in one["text"]))
    assert "never run the slow tests" in told(me)


@pytest.mark.parametrize("author", [None, ""], ids=["named", "under one login name"])
def test_a_teammate_never_supersedes_rewords_or_drops_my_rule(machines, home, author):
    me, mate = joined(home, machines("me", author), machines("mate", author))
    me.run("rule", "add", PNPM)
    for machine in (me, mate):  # the same words have the same id
        say(machine, machine.cwd.name, "From now on, never log tokens.")
    exchange(me, mate)
    mine = me.json("rule")["results"]
    assert (len(mine), proposed(me), proposed(mate)) == (2, [], [PNPM])
    mate.run("rule", "confirm", proposals(mate)[0]["id"])
    say(mate, "s1", "ugh, from now on use yarn")
    [same] = (rule["id"] for rule in mate.json("rule")["results"] if "tokens" in rule["text"])
    assert same in {rule["id"] for rule in mine}
    mate.run("rule", "edit", same, "Keep lines under 100.")
    mate.run("rule", "add", "Keep lines under 80.")
    exchange(mate, me)
    assert me.json("rule")["results"] == mine
    assert sorted(proposed(me)) == ["Keep lines under 100.", "Keep lines under 80.", "use yarn"]
    assert (len(mate.json("conflict")["conflicts"]), me.json("conflict")["conflicts"]) == (1, [])
    mate.run("rule", "drop", same)
    exchange(mate, me)
    assert (me.json("rule")["results"], sorted(proposed(me))) == (mine, ["Keep lines under 80.", "use yarn"])


def test_how_i_settle_a_teammates_rule_lasts_and_changes_nothing_for_them(team):
    me, mate = team
    for text in (PNPM, "Never log tokens.", "Sign every commit.", "Answer briefly.", "Squash on merge."):
        mate.run("rule", "add", text)
    exchange(mate, me)
    theirs, ids = mate.entries(), {one["text"]: one["id"] for one in proposals(me)}
    me.run("rule", "confirm", ids[PNPM])
    me.run("rule", "edit", ids["Never log tokens."], "Never log tokens or cookies.")
    me.run("rule", "drop", ids["Sign every commit."])
    me.run("erase", ids["Answer briefly."], "--yes")
    exchange(me, mate)
    assert mate.entries() == theirs

    mate.run("rule", "add", "Sign every commit.")
    mate.run("rule", "drop", next(one["id"] for one in theirs if one["text"] == PNPM))
    mate.run("sync")
    me.run("sync", "--rejoin")
    assert (standing(me), proposed(me)) == (["Never log tokens or cookies.", PNPM], ["Squash on merge."])
    say(me, "s1", "From now on, squash on merge.")
    assert (len(standing(me)), proposed(me)) == (3, [])


@pytest.mark.parametrize("eraser", [0, 1])
def test_a_text_that_either_of_us_erases_leaves_the_rule_and_the_proposal(team, home, eraser):
    team[1].run("rule", "add", f"Always deploy through {MARKER}.")
    exchange(*team)
    folders = (home / "team", team[0].data, team[1].data)
    for machine in team:
        machine.call("drain")
    assert all(holders(folder, MARKER) for folder in folders)
    team[eraser].run("erase", "--matching", MARKER, "--yes")
    exchange(*team)
    for machine in team:
        machine.call("drain")
    assert [holders(folder, MARKER) for folder in folders] == [set()] * 3


def test_my_second_machine_has_my_rules_and_pins(machines, home):
    desk, laptop = joined(home, machines("desk", "me"), machines("laptop", "me"))
    rule = desk.json("rule", "add", PNPM)["id"]
    desk.run("save", "Never deploy on a Friday.", "--pin")
    exchange(desk, laptop)
    assert (standing(laptop), proposed(laptop)) == ([PNPM], [])
    assert "Never deploy on a Friday." in told(laptop).partition("Pinned")[2]
    laptop.run("rule", "edit", rule, "Always use yarn here.")
    exchange(laptop, desk)
    assert standing(desk) == ["Always use yarn here."]


def append(machine, *lines):
    machine.run("flow", "down")
    journal = Journal(machine.data / "journal", DataDir(machine.data).claim())
    journal.append(lines, times.now())
    journal.close()


def stored(machine, entry_id):
    found = (r for line in all_lines(machine.data / "journal") for r in line.put if isinstance(r, Entry))
    return [entry for entry in found if entry.id == entry_id][-1]


def test_a_teammates_pins_orders_and_intuitions_are_found_but_not_told_as_orders(team):
    me, mate = team
    order = mate.json("save", "Never run the slow tests.", "--pin")["id"]
    fact = mate.json("save", "Prices are cents.", "--pin")["id"]
    premise = "Speed matters most."
    append(
        mate,
        (
            replace(
                stored(mate, fact),
                id=digest(premise),
                layer="rooted",
                kind="intuition",
                title=premise,
                text=premise,
            ),
        ),
    )
    mine = me.json("save", "The port is 80.", "--pin")["id"]
    exchange(me, mate)
    pinned, _, findings = told(me).partition("Findings")
    assert ("port is 80" in pinned, "by mate" in pinned, "Prices are cents." in findings) == (
        True,
        False,
        True,
    )
    assert not any(words in pinned + findings for words in ("slow tests", premise))
    assert me.found("slow tests")

    me.call("update", id=order, pinned=True)
    mate.call("update", id=mine, topic="ops")
    exchange(me, mate)
    assert all(words in told(me).partition("Findings")[0] for words in ("slow tests", "port is 80"))
    mate.run("edit", order, "Never run any tests.")
    exchange(mate, me)
    assert "tests" not in told(me)
    assert mate.json("show", order)["pinned"]


def test_what_an_earlier_release_pulled_as_my_own_is_a_teammates_again(team):
    me, mate = team
    texts = (PNPM, "Never log tokens.", "Sign every commit.")
    lost, reworded, repeated = (stored(me, me.json("rule", "add", text)["id"]) for text in texts)
    for text in ("Prices are cents.", "The port is 80."):
        mate.run("save", text)
    exchange(me, mate)
    theirs, mine = (stored(me, entry["id"]) for entry in me.entries(kinds=["fact"]))
    me.call("update", id=mine.id, pinned=True)
    later = times.now() + timedelta(seconds=1)

    def pulled(*revisions, author="mate"):
        written = {"writer": "other", "count": 9, "time": later, "clock": {"other": 9}, "content": ""}
        stamp = Stamp(id=revisions[0].id, project=lost.project, **written)
        return (*(replace(one, author=author) for one in revisions), stamp)

    yarn = replace(lost, id=digest("yarn"), text="use yarn", title="use yarn", valid_from=later)
    append(
        me,
        pulled(yarn),
        pulled(archived(lost, "superseded", f"by {yarn.id}", later), author="login"),
        pulled(*revised(reworded, replace(reworded, text="Log everything."))),
        pulled(replace(repeated, seen=2), author="login"),
        pulled(replace(theirs, pinned=True)),
        (conflict_between(repeated, yarn),),
    )
    for _ in range(2):
        start = told(me)
        assert (sorted(standing(me)), sorted(proposed(me))) == (
            sorted(texts),
            ["Log everything.", "use yarn"],
        )
        assert "yarn" not in start
        assert [entry["text"] for entry in me.entries() if entry["pinned"]] == ["The port is 80."]
        exchange(me, mate)
        me.run("flow", "down")
    assert standing(mate) == []


def test_a_purge_is_local_on_every_surface_unless_it_is_for_everyone(team, home):
    me, mate = team
    mate.run("save", f"The host is {MARKER}.")
    mate.run("rule", "add", f"Always deploy through {MARKER}.")
    exchange(mate, me)

    def from_python(**options):
        with Memory(me.data) as memory:
            memory.purge(me.cwd, **options)

    for purge in (
        lambda: me.run("purge", "--project", ".", "--yes"),
        lambda: me.run("purge", "--project", ".", "--yes", "--local"),
        lambda: me.post(
            "/imprint/op/purge", {"project": me.cwd.name, "confirm": True}
        ),  # as the dashboard does
        lambda: me.post("/imprint/memory/purge", {"project": me.cwd.name}),
        from_python,
        lambda: from_python(local=False),
    ):
        purge()
        exchange(me, mate)
        assert (len(me.entries()), len(mate.entries())) == (0, 2)
        assert me.json("sync", "--rejoin")["pulled"] == 2

    assert "either" in me.run("purge", "--project", ".", "--everyone", "--local", "--yes", code=1).stderr
    me.run("save", "Elsewhere.", "--project", "other")
    assert "is not shared" in me.run("purge", "--project", "other", "--everyone", "--yes", code=1).stderr
    mate.run("save", f"Not yet pulled: {MARKER}.")
    mate.run("sync")
    assert "every machine" in me.run("purge", "--project", ".", "--everyone", "--yes").stdout
    exchange(me, mate)
    assert (mate.entries(), holders(home / "team", MARKER)) == ([], set())


def test_a_repository_at_another_remote_shares_nothing_until_it_is_called_a_fork(machines, home):
    ours, theirs = machines("me"), machines("mate")
    for machine, remote in ((ours, "git.example.com/acme/api"), (theirs, "code.example.org/client/api")):
        git(machine.cwd, "config", "remote.origin.url", f"https://{remote}")
    ours.run("save", "The quota is nine.")
    joined(home, ours, theirs)
    assert "add --forks" in theirs.run("sync").stdout
    assert theirs.found("quota") == []
    theirs.run("sync", "--forks")
    assert theirs.found("quota") == ["The quota is nine."]
