import asyncio
import inspect
import sys
from contextlib import suppress

import anyio
import pytest
import trio

from imprint import AsyncMemory, ImprintError, Memory
from imprint.operations.table import OPERATIONS
from tests.support.records import Claude, write_lines


def test_the_interface_from_end_to_end(imprint, home):
    write_lines(home / "session.jsonl", [Claude().prompt("An imported prompt.")])
    with Memory() as memory:
        entry = memory.add(
            "Chose Clerk over Auth0: price.", project="shop", kind="decision", files=["auth.py"]
        )
        item = {
            "text": "...",
            "project": "shop",
            "files": [],
            "session": "s1",
            "time": "2026-01-05T10:00:00Z",
        }
        [added] = memory.add_many([item])
        assert (added.session, added.time) == ("s1", "2026-01-05T10:00:00Z")
        memory.drain()
        assert (
            memory.search("why not Auth0", project="shop", files=[], as_of=None, limit=10)[0].id == entry.id
        )
        assert memory.relevant("add a login page", project="shop", files=[], as_of=None) == []
        assert "Clerk" in memory.wake_up(project="shop")
        assert memory.ingest("session.jsonl").new == 1
        memory.kg.add("shop", "uses", "rabbitmq", valid_from="2026-01-01")
        memory.kg.invalidate("shop", "uses", "rabbitmq", ended="2026-04-01")
        [fact] = memory.kg.query("shop", as_of="2026-02-01")
        assert (fact.subject, fact.predicate, fact.object) == ("shop", "uses", "rabbitmq")
        assert memory.kg.timeline("shop") == [fact]
        assert memory.review.list(limit=20) == []
        assert memory.review.resolve(entry.id, project="shop", topic="auth").topic == "auth"


@pytest.mark.parametrize("run", [lambda main: asyncio.run(main()), trio.run], ids=["asyncio", "trio"])
def test_async_programs_make_calls_side_by_side(imprint, run):
    async def main():
        async with AsyncMemory() as memory:
            async with anyio.create_task_group() as tasks:
                for number in range(10):
                    tasks.start_soon(memory.add, f"Note {number}.")
            await memory.kg.add("a", "b", "c")
            with pytest.raises(ImprintError, match="no entry"):
                await memory.get("nothing")
            with Memory() as blocking:
                assert len(blocking.kg.query("a")) == 1
            return await memory.entries()

    assert len(run(main)) == 10


def methods(holder, prefix=""):
    found = {}
    for name in (name for name in dir(holder) if name[0] != "_"):
        held = getattr(holder, name)
        found |= {prefix + name: held} if callable(held) else methods(held, f"{name}.")
    return found


def test_the_async_client_has_every_method_to_be_awaited():
    blocking, awaited = methods(Memory()), methods(AsyncMemory())
    assert {name: inspect.signature(held) for name, held in awaited.items()} == {
        name: inspect.signature(held) for name, held in blocking.items()
    }
    assert [name for name, held in awaited.items() if not inspect.iscoroutinefunction(held)] == [
        "tasks.changes"
    ]


async def test_changes_are_followed_asynchronously(imprint):
    async with AsyncMemory() as memory:
        changes = memory.tasks.changes()
        assert await anext(changes) == "hello"
        await memory.tasks.add("Ship it")
        assert await anext(changes) == "change"
        await changes.aclose()


def test_every_argument_is_a_field_of_its_request(monkeypatch):
    """Methods send their parameters by name, and some requests would ignore a name that they do not know."""
    sent = []

    def record(_, operation, arguments, result):
        sent.extend((operation, name) for name in arguments)
        raise ImprintError("not sent")

    monkeypatch.setattr("imprint.client.service.Client.call", record)
    for held in methods(Memory()).values():
        required = [p.name for p in inspect.signature(held).parameters.values() if p.default is p.empty]
        with suppress(ImprintError):
            held(*required)
    assert ("handoff", "warnings") in sent
    assert [(op, name) for op, name in sent if name not in OPERATIONS[op].arguments.__struct_fields__] == []


PROGRAMS = {
    "Memory": """
from imprint import Memory

with Memory() as memory:
    memory.add("Prices are cents.")
    print(memory.search("prices")[0].text)
""",
    "AsyncMemory": """
import asyncio
from imprint import AsyncMemory

async def main():
    async with AsyncMemory() as memory:
        await memory.add("Prices are cents.")
        print((await memory.search("prices"))[0].text)

asyncio.run(main())
""",
}


@pytest.mark.cold
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_that_imports_nothing_else_starts_the_service_and_finds_its_note(imprint, name):
    done = imprint.run_text([sys.executable, "-c", PROGRAMS[name]], cwd=imprint.cwd, stdin="")
    assert (done.stdout, done.stderr) == ("Prices are cents.\n", "")
