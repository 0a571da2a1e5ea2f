"""Rules as release 0.1 stored them are judged again."""

from datetime import timedelta

from msgspec.structs import replace

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.records import Cursor, Entry, digest, words_mark
from imprint.sinks.journal import Journal
from tests.rules.support import proposed, standing, told
from tests.support.records import START, Claude, write_lines


def test_old_rules_that_would_not_stand_become_proposals_and_lost_ones_return(imprint, memory, home):
    memory.add("A note.")
    project = imprint.json("project", "show")["id"]
    imprint.run("flow", "down")
    records = []

    def said(sentence, prompt="", session="old", **fields):
        time = START + timedelta(minutes=len(records))
        shared = {
            "project": project,
            "valid_from": time,
            "source": "hook",
            "session": session,
            "title": sentence,
        }
        source = Entry(
            id=digest(sentence), kind="prompt", text=prompt or sentence, strength=3, turn="t1", **shared
        )
        origin = words_mark("", sentence.rstrip(".!"))
        own = {"id": digest("rule", project, origin), "origin": origin, "sources": (source.id,)}
        rule = Entry(kind="rule", layer="refined", text=sentence, strength=9, **own, **shared | fields)
        records.extend([source, rule])
        return rule.id

    def lost(sentence, to):
        said(sentence, archived="superseded", valid_to=START + timedelta(days=1))
        at = len(records) - 1
        records[at] = replace(records[at], reason=f"by {said(to)}")

    said("Also, always use pnpm here.", "Add a cart. Also, always use pnpm here.")
    said("let's drop the dash before each commit")
    said("Always quote the order.", "What now?\n\nFrom: Support\nSubject: Tickets\n\nAlways quote the order.")
    said("From now on, print only JSON.", session="headless")
    said("don't mock the database", pinned=True)
    said("I prefer small PRs", source="save")
    said("I prefer short names", seen=2, last_seen=START + timedelta(days=2))  # and then added
    lost("Always use ruff for Python", to="Always use mypy for Python")
    lost("Always use tabs", to="Always use spaces")
    lost("Always use single quotes", to="I prefer double quotes")
    record = Claude(session="headless").prompt(
        "From now on, print only JSON.", entrypoint="sdk-cli", promptId="t1"
    )
    records.append(Cursor(id=str(write_lines(home / "run.jsonl", [record])), context={"session": "headless"}))
    data = DataDir(imprint.data)
    journal = Journal(data.journal, data.claim())
    journal.append([(record,) for record in records], times.now())
    journal.close()

    start = told(imprint).partition("Last session")[0]
    assert ("pnpm" in start, "dash" in start) == (True, False)
    for _ in range(2):
        assert set(standing(imprint)) == {
            *(
                "Also, always use pnpm here.",
                "don't mock the database",
                "I prefer small PRs",
                "Always use spaces",
            ),
            *("Always use ruff for Python", "Always use mypy for Python", "Always use single quotes"),
            "I prefer short names",
        }
        assert set(proposed(imprint)) == {
            *("let's drop the dash before each commit", "Always quote the order."),
            *("From now on, print only JSON.", "I prefer double quotes"),
        }
        imprint.run("flow", "down")
