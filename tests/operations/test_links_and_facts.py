from datetime import date

import pytest

from imprint import ImprintError


def objects(facts):
    return [fact.object for fact in facts]


def test_traversal_is_breadth_first_in_both_directions_and_passes_archived_entries_by(imprint, memory):
    a, b, c, d, gone, beyond = (memory.add(f"Entry {name}.").id for name in "abcdxy")
    imprint.run("link", "add", a, b, "--type", "Depends On", "--note", "at start-up")
    for source, target in ((c, a), (b, c), (c, d), (a, gone), (gone, beyond)):
        memory.links.add(source, target)
    memory.forget(gone)
    imprint.kill()
    nodes = imprint.json("link", "walk", a)["nodes"]
    assert [(node["id"], node["direction"], node["depth"]) for node in nodes] == [
        (b, "outgoing", 1),
        (c, "incoming", 1),
        (d, "outgoing", 2),
    ]
    assert (nodes[0]["relation"], nodes[0]["note"]) == ("depends_on", "at start-up")
    assert len(memory.links.traverse(a, depth=1)) == 2


def test_links_go_both_ways_on_request_and_are_never_doubled(imprint, memory):
    a, b = memory.add("A.").id, memory.add("B.").id
    there, back = memory.links.add(a, b, both=True)
    assert (back.source, back.target) == (b, a)
    for target, cause in ((b, "already"), (a, "itself"), ("nothing", "no entry")):
        with pytest.raises(ImprintError, match=cause):
            memory.links.add(a, target)
    imprint.run("link", "remove", there.id)
    assert memory.get(a).links == [back]
    assert memory.links.add(a, b)[0].id == there.id


def test_an_entry_that_others_link_to_ranks_higher(memory):
    older, newer, other = (memory.add(text) for text in ("Cache rule one.", "Cache rule two.", "Elsewhere."))
    assert memory.search("cache rule")[0].id == newer.id
    [link] = memory.links.add(other.id, older.id)
    assert memory.search("cache rule")[0].id == older.id
    memory.links.remove(link.id)
    assert memory.search("cache rule")[0].id == newer.id


def test_a_fact_holds_from_its_start_up_to_its_end(imprint, memory):
    imprint.run("fact", "add", "shop", "uses", "RabbitMQ", "--since", "2026-01-01")
    assert memory.kg.invalidate("Shop", "uses", "rabbitmq", ended=date(2026, 4, 1)) is True
    assert memory.kg.invalidate("shop", "uses", "rabbitmq") is False
    memory.kg.add("shop", "uses", "kafka", valid_from="2026-04-01")
    imprint.run("rebuild")
    moments = ("2025-12-31", "2026-01-01", "2026-04-01", None)
    assert [objects(memory.kg.query("shop", as_of=at)) for at in moments] == [
        [],
        ["RabbitMQ"],
        ["kafka"],
        ["kafka"],
    ]
    assert [fact.subject for fact in memory.kg.query("KAFKA")] == ["shop"]
    timeline = imprint.json("fact", "timeline", "shop")["facts"]
    assert [fact["valid_to"] for fact in timeline] == ["2026-04-01T00:00:00Z", None]


def test_overlapping_periods_of_one_fact_are_joined(memory):
    first = memory.kg.add("api", "runs on", "heroku", "2026-01-01", "2026-02-01")
    memory.kg.add("api", "runs_on", "heroku", "2026-03-01")
    memory.kg.add("api", "runs_on", "heroku")
    assert len(memory.kg.timeline("api")) == 2
    memory.kg.add("api", "runs_on", "heroku", "2026-01-15", "2026-03-15")
    assert [(fact.id, fact.valid_from, fact.valid_to) for fact in memory.kg.timeline("api")] == [
        (first.id, first.valid_from, None)
    ]


def test_facts_stay_in_their_project_unless_they_are_personal_or_about_a_project(memory):
    memory.kg.add("api", "runs_on", "heroku", project="blog")
    memory.kg.add("blog", "uses", "hugo", project="blog")
    memory.kg.add("api", "style", "rest", scope="personal")
    assert objects(memory.kg.query("api")) == ["rest"]
    assert objects(memory.kg.query("blog")) == ["hugo"]
    assert len(memory.kg.query("api", all_projects=True)) == 2


def test_bad_times_are_named(memory):
    memory.kg.add("a", "b", "c", "2026-05-01")
    for call, field in (
        (lambda: memory.kg.add("a", "b", "c", "some day"), "valid_from"),
        (lambda: memory.kg.add("a", "b", "c", "2026-05-01", "2026-04-01"), "valid_to"),
        (lambda: memory.kg.invalidate("a", "b", "c", "2026-04-01"), "ended"),
        (lambda: memory.kg.add(" ", "b", "c"), "subject"),
    ):
        with pytest.raises(ImprintError) as raised:
            call()
        assert raised.value.field == field


def test_forgetting_a_session_takes_back_only_what_it_said_of_a_fact(memory):
    memory.kg.add("a", "b", "c", "2026-01-01", "2026-03-01", session="first")
    memory.kg.add("a", "b", "c", "2026-02-01", session="second")
    memory.forget(session="second")
    assert [fact.valid_to for fact in memory.kg.timeline("a")] == ["2026-03-01T00:00:00Z"]
