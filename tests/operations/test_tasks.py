import httpx
import pytest

from imprint import AsyncMemory, ImprintError
from tests.serve.test_mcp import call, connected, first_id


def board(memory):
    return {action.title: action.status for action in memory.tasks.actions()}


def test_actions_follow_prompts_permissions_and_turns_in_each_session_apart(imprint, memory):
    imprint.up()
    imprint.hook("UserPromptSubmit", prompt="Add a cart page", prompt_id="1")
    imprint.hook("UserPromptSubmit", prompt="Reword the manual", session="s2", prompt_id="1")
    imprint.hook("PermissionRequest", tool_name="Bash", tool_input={"command": "npm install"}, prompt_id="1")
    assert board(memory) == {
        "Add a cart page": "in_progress",
        "Reword the manual": "in_progress",
        "Allow Bash npm install": "pending",
    }
    imprint.tool("Bash", {"command": "npm install"}, {"stdout": ""}, prompt_id="1")
    imprint.hook("Stop", last_assistant_message="Added.", prompt_id="1")
    for number, prompt in enumerate(
        ("ok", "Yes, thanks!", "<task-notification>Finished.</task-notification>", "/clear")
    ):
        imprint.hook("UserPromptSubmit", prompt=prompt, prompt_id=f"later-{number}")
    imprint.kill()
    assert board(memory) == {
        "Add a cart page": "done",
        "Reword the manual": "in_progress",
        "Allow Bash npm install": "done",
    }
    assert [
        action["title"] for action in imprint.json("task", "actions", "--status", "in_progress")["actions"]
    ] == ["Reword the manual"]


def test_the_agents_own_task_tools_sync_in(imprint, memory):
    def plan(**steps):
        items = [{"step": step, "status": status} for step, status in steps.items()]
        imprint.tool("update_plan", {"plan": items}, "Plan updated", agent="codex", session="codex")

    imprint.up()
    plan(read="in_progress", write="pending", polish="pending")
    plan(read="completed", write="in_progress")
    for number, subject in enumerate(("Round", "Test"), 1):
        imprint.hook("TaskCreated", task_id=str(number), task_subject=subject)
        imprint.tool("TaskUpdate", {"taskId": str(number), "status": "in_progress"})
    imprint.hook("TaskCompleted", task_id="1", task_subject="Round")
    assert board(memory) == {"read": "done", "write": "in_progress", "Round": "done", "Test": "in_progress"}


def test_changes_stream_as_server_sent_events_on_the_port_and_the_socket(imprint, memory):
    url, headers = (
        imprint.up().url,
        {"authorization": f"Bearer {imprint.client.data.generated_secret()}"},
    )
    with httpx.stream("GET", f"{url}/imprint/actions/stream", headers=headers, timeout=60) as response:
        assert response.headers["content-type"] == "text/event-stream"
        events, on_socket = (
            (line for line in response.iter_lines() if line.startswith("event")),
            memory.tasks.changes(),
        )
        assert (next(events), next(on_socket)) == ("event: hello", "hello")
        imprint.hook("UserPromptSubmit", prompt="Add a cart page")
        assert (next(events), next(on_socket)) == ("event: change", "change")
        imprint.run("rebuild")
        memory.tasks.add("Declared")
        assert next(events) == "event: change"
        imprint.run("flow", "down")
    assert set(on_socket) == {"change"}


async def test_the_async_client_follows_the_changes(imprint):
    async with AsyncMemory() as memory:
        seen = []
        async for event in memory.tasks.changes():
            seen.append(event)
            if event == "change":
                break
            await memory.tasks.add("Declared")
    assert seen == ["hello", "change"]


def test_a_task_is_ended_and_reopened_and_outlives_the_service(imprint, memory):
    memory.tasks.add("Tidy the logs", priority="low")
    task = imprint.json("task", "add", "Add SAML")
    for verb, status in (("done", "done"), ("cancel", "cancelled")):
        assert imprint.json("task", verb, task["id"])["status"] == status
        assert "task reopen" in imprint.run("task", "start", task["id"], code=1).stderr
        assert imprint.json("task", "reopen", task["id"])["status"] == "todo"
    memory.tasks.update(task["id"][:8], status="in_progress", note="The metadata is parsed.")
    imprint.kill()
    assert [found.notes for found in memory.tasks.list()] == [["The metadata is parsed."], []]
    memory.tasks.update(task["id"], status="done")
    assert [found["title"] for found in imprint.json("task", "list")["tasks"]] == ["Tidy the logs"]
    assert memory.tasks.list(project="blog") == []


def test_a_task_is_claimed_checkpointed_handed_off_and_resumed(imprint, memory):
    task = memory.tasks.add(
        "Add SAML", workstream="auth", acceptance=["Okta logs in"], goal="Enterprise sales"
    )
    memory.tasks.add("Rotate keys", workstream="auth")
    handing_off = ("task", "handoff", "--summary", "Metadata is parsed.", "--next", "Verify the signature.")
    assert [imprint.json("task", "start")["claimed_by"] for _ in range(2)] == ["user"] * 2
    imprint.run("task", "checkpoint", "--summary", "Chose xmlsec.", "--deferred", "Logout")
    memory.tasks.update(task.id, risk="Clock skew")
    handed = imprint.json(*handing_off, "--warning", "The fixtures expire.")
    assert (handed["id"], handed["status"], handed["claimed_by"]) == (task.id, "handoff_ready", "")

    context = imprint.hook("SessionStart", agent="codex")
    assert "Add SAML. Next: Verify the signature." in context
    resumed = memory.tasks.resume()
    for part in (
        "Okta logs in",
        "Clock skew",
        "Deferred: Logout",
        "Warnings: The fixtures expire.",
        "Enterprise",
    ):
        assert part in resumed.text
    with pytest.raises(ImprintError, match="stays as it was written"):
        memory.update(resumed.handoff.id, "Rewritten.")
    assert imprint.json("task", "workstreams")["workstreams"] == [
        {"name": "auth", "tasks": {"handoff_ready": 1, "todo": 1}}
    ]


def test_a_second_claim_raises_a_conflict_that_is_shown_and_ends_with_the_first_session(imprint, memory):
    task = memory.tasks.add("Add SAML")
    imprint.hook("SessionStart", session="one")
    memory.tasks.start(task.id, session="one")
    assert imprint.post("/imprint/op/start_task", {"id": task.id, "session": "two"}).status_code == 409
    assert 'one has claimed "Add SAML", and two wants it' in imprint.hook("SessionStart", session="two")
    [conflict] = memory.conflicts.list()
    memory.conflicts.resolve(conflict.id, keep="two")
    assert memory.tasks.list()[0].claimed_by == "two"
    with pytest.raises(ImprintError, match="two has claimed"):
        memory.tasks.start(task.id, session="one")
    imprint.hook("SessionEnd", session="two")
    assert memory.tasks.start(task.id, session="one").claimed_by == "one"
    assert [found.state for found in memory.conflicts.list(all=True)] == ["resolved", "auto_resolved"]


def test_only_its_holder_or_a_person_hands_a_claimed_task_off(imprint, memory):
    task = memory.tasks.add("Add SAML")
    imprint.hook("SessionStart", session="one")
    handing_off = ("task", "handoff", task.id, "--summary", "Parsed.", "--next", "Verify it.")
    memory.tasks.start(task.id, session="one")
    assert "one has claimed" in imprint.run(*handing_off, "--session", "two", code=1).stderr
    resumed = memory.tasks.resume(task.id)
    assert (resumed.task.claimed_by, resumed.handoff) == ("one", None)
    assert [conflict.sides for conflict in resumed.conflicts] == [["one", "two"]]
    for who in (("--session", "one"), ()):
        memory.tasks.start(task.id, session="one")
        assert imprint.json(*handing_off, *who)["status"] == "handoff_ready"


def test_decisions_have_a_rationale_are_superseded_and_conflict(imprint, memory):
    first = imprint.json("decision", "add", "Use Postgres for orders.", "--rationale", "Transactions.")
    assert (first["text"], first["conflicts"]) == ("Use Postgres for orders.\nWhy: Transactions.", [])
    assert memory.decisions.add("Use SQLite for the tests.").conflicts == []
    second = memory.decisions.add("Use MySQL for orders.")
    assert "Unsettled conflicts" in memory.wake_up()
    imprint.run("conflict", "escalate", second.conflicts[0].id[:8])
    imprint.run(
        "conflict", "resolve", second.conflicts[0].id, "--keep", first["id"][:8], "--summary", "We run it."
    )
    assert "MySQL" not in memory.wake_up()

    third = memory.decisions.add("Use MongoDB for orders.", supersedes=first["id"])
    assert (third.conflicts, memory.conflicts.list()) == ([], [])
    assert [len(memory.decisions.list(all=closed)) for closed in (False, True)] == [2, 4]
    with pytest.raises(ImprintError, match="was superseded"):
        memory.decisions.add("Again.", supersedes=first["id"])


def test_a_rule_that_contradicts_a_file_or_only_narrows_another_is_a_conflict(imprint, memory, repo):
    (repo / "AGENTS.md").write_text("- Always use npm.\n")
    imprint.hook("SessionStart")
    for number, prompt in enumerate(
        ("always use pnpm here", "Never mock the clock.", "Always mock the clock in unit tests.")
    ):
        imprint.hook("UserPromptSubmit", prompt=prompt, prompt_id=str(number))
    narrowed, against_file = memory.conflicts.list()
    assert '"Always use npm."' in against_file.summary
    assert "[rule conflict ·" in imprint.hook("SessionStart", session="s2")
    memory.conflicts.resolve(narrowed.id, summary="An exception.")
    (repo / "AGENTS.md").write_text("- Always use pnpm.\n")
    assert "conflict" not in imprint.hook("SessionStart", session="s3")
    assert len(memory.rules.list()) == 4
    a, b = memory.add("The cache is on."), memory.add("The cache is off.")
    assert imprint.json("conflict", "raise", a.id, b.id)["kind"] == "state"


async def test_an_agent_does_it_all_over_mcp(imprint):
    async with connected(imprint, tools="all") as client:
        task = first_id(await call(client, "task", title="Add SAML", workstream="auth"))
        await call(client, "task", action="start")
        await call(client, "task", action="checkpoint", note="Chose xmlsec.")
        assert "next" in await call(client, "task", failing=True, action="handoff", note="Parsed.")
        await call(client, "task", action="handoff", id=task, note="Parsed.", next="Verify it.")
        assert "Next: Verify it." in await call(client, "task", action="resume")
        await call(client, "add_decision", decision="Use Kafka for events.", rationale="Replay.")
        assert "It conflicts" in await call(
            client, "save", content="Use RabbitMQ for events.", kind="decision"
        )
        await call(client, "resolve_conflict", id=first_id(await call(client, "conflicts")))
        imprint.hook("UserPromptSubmit", prompt="force-pushing is not ok with me")
        await call(client, "save", content="Never force-push.", kind="rule")
        assert "Never force-push." in await call(client, "rules")
        assert "Standing rules" in await call(client, "context")


async def test_an_update_over_mcp_without_an_id_means_the_own_claim_and_never_anothers(imprint, memory):
    theirs, mine = memory.tasks.add("Rotate keys", priority="high"), memory.tasks.add("Add SAML")
    memory.tasks.start(theirs.id, session="other")
    async with connected(imprint) as client:
        await call(client, "task", action="start", id=mine.id)
        await call(client, "task", action="update", status="done")
        assert "other has claimed" in await call(client, "task", failing=True, action="update", status="done")
    assert [task.id for task in memory.tasks.list(status="done")] == [mine.id]
