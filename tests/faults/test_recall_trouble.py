"""Memory that is wrong, foreign, self-made, or not found."""

import json
import shutil
from datetime import timedelta

import pytest

from imprint.core.records import Entry
from imprint.history.reversals import reversals_in
from imprint.history.tags import tags_of
from tests.faults.support import Hooks, scaled, settle, texts
from tests.support.product import git, make_repo
from tests.support.records import START, Claude, Codex, write_lines

NOTES = {
    "chinese": "我们决定使用缓存来加速查询",
    "other chinese": "登录页面的按钮颜色改成了蓝色",
    "russian": "Сборка падает из-за устаревшего кэша зависимостей.",
    "other russian": "Платежи проходят через новый шлюз, потому что старый отключили.",
    "third russian": "Для отчётов мы выбрали очередь задач.",
    "greek": "Οι πληρωμές αποτυγχάνουν μετά τα μεσάνυχτα.",
    "arabic": "المدفوعات تفشل بعد منتصف الليل",
    "cpp": "The bindings are written in C++ now.",
    "c": "The bindings were written in C once.",
    "flags": "Never run rm -rf on the uploads.",
    "path": "The limits live in src/billing/limits.py today.",
}


def test_queries_in_other_scripts_and_in_code_find_their_memory_and_no_other(embedder, imprint):
    imprint.call("save", items=[{"text": text, "cwd": str(imprint.cwd)} for text in NOTES.values()])
    queries = {
        "缓存": "chinese",
        "почему ломаются сборки со старыми зависимостями": "russian",
        "что не так с кэшем": "russian",
        "каким шлюзом мы пользуемся для платежей?": "other russian",
        "отчеты": "third russian",
        "πληρωμή": "greek",
        "مدفوعات": "arabic",
        "C++": "cpp",
        "rm -rf": "flags",
        "src/billing/limits.py": "path",
        "Where do the zeppelin's limits live (and why)?": "path",
    }
    for stage in ("by keyword, while the vectors are made", "by meaning too"):
        assert {query: texts(imprint, query)[:1] for query in queries} == {
            query: [NOTES[name]] for query, name in queries.items()
        }, stage
        imprint.call("drain")
    hooks = Hooks(imprint)
    unrelated = (
        "Напиши стихотворение о море и чайках",
        "Добавь кнопку выхода на страницу",
        "请写一首关于大海的诗歌给我",
    )
    for prompt in (*unrelated, "Γράψε ένα ποίημα για τη θάλασσα", "Write a haiku about the sea"):
        assert hooks.ask(prompt, session=prompt) == "", prompt
    assert NOTES["russian"] in hooks.ask("Опять падает сборка из-за кэша зависимостей", session="related")


def test_a_later_choice_leads_and_a_refuted_guess_is_no_fact(imprint, home):
    hooks = Hooks(imprint)

    def session(name, *turns):
        for asked, answered in turns:
            hooks.ask(asked, session=name)
            hooks.reply(answered, session=name)
        hooks.fire("SessionEnd", session=name)

    first = "We decided to use moment for dates in cart.py, because the team knows moment."
    second = "We switched from moment to dayjs for dates."
    guess = "The root cause is probably the Redis cache, which keeps old checkout prices."
    wrong = "The root cause is the nginx proxy, which cuts the upload short."
    session("a", ("Pick a library for dates.", first))
    session("b", ("The bundle is too large.", second))
    session(
        "c",
        ("Why are checkout prices old?", guess),
        (
            "No, it's not the Redis cache. I flushed it.",
            "Checkout prices are old because a cron job stopped.",
        ),
    )
    session(
        "d",
        ("Why is the upload cut short?", wrong),
        ("Still broken.", "I was wrong about the nginx proxy. The upload stops because the disk is full."),
    )
    session("e", ("Why is the mail late?", "I think the root cause is the greylisting of our mail server."))
    for number in range(3):
        hooks.tool(
            "Write", {"file_path": f"{number}.md", "content": "Welcome."}, {}, session=f"later {number}"
        )
    imprint.call("consolidate")

    told = [
        hooks.start(),
        hooks.ask("moment dates", session="q1"),
        hooks.ask("old checkout prices", session="q2"),
    ]
    told += [hooks.ask("nginx proxy upload", session="q3"), hooks.ask("greylisting mail", session="q4")]
    told += [hooks.tool("Read", {"file_path": "cart.py"}, {}, session="q5")]
    assert second in told[1]
    for line in "\n".join(told).splitlines():
        assert not any(text in line for text in (first, guess, wrong, "I think"))
    assert "cron job" in told[2]
    assert "disk is full" in told[3]
    for query, best, overturned in [
        ("which library for dates did we decide on", second, first),
        ("root cause of old checkout prices", "cron job", guess),
    ]:
        hits = imprint.call("search", query=query, project="shop", kinds=["reply"])["results"]
        assert best in hits[0]["text"]
        assert next(hit["stale"] for hit in hits if hit["text"] == overturned)

    assert hooks.ask("Write a haiku about the sea", session="q6") == ""
    empty = make_repo(home / "empty")
    assert hooks.start(cwd=empty) == hooks.ask("moment dates", session="q7", cwd=empty) == ""


@pytest.mark.parametrize(
    ("earlier", "later", "overturns"),
    [
        ("We chose Redis for the queue.", "We migrated the queue from Redis to Postgres.", True),
        ("Let's use axios.", "Replace axios with fetch.", True),
        ("We settled on Poetry.", "We no longer use Poetry here.", True),
        ("We went with Jest.", "Use Vitest instead of Jest.", True),
        ("We opted for Auth0.", "We dropped Auth0 in favour of Clerk.", True),
        ("We decided on moment for dates.", "Let's switch to dayjs for dates.", True),
        ("We switched from npm to yarn.", "We switched from yarn to pnpm.", True),
        ("The cause is the DNS cache.", "The DNS cache was a red herring.", True),
        ("It hangs because the lock is held.", "I ruled out the lock.", True),
        ("The root cause is a slow disk.", "My earlier diagnosis was wrong.", True),
        ("We chose Redis for the queue.", "Should we switch from Redis to Postgres?", False),
        ("We chose Redis for the queue.", "We could switch from Redis to Postgres.", False),
        ("We chose Redis for the queue.", "We decided not to switch from Redis to Postgres.", False),
        ("We chose Clerk over Auth0.", "We replaced Auth0 with Clerk.", False),
        ("We switched from npm to pnpm.", "We no longer use npm.", False),
        ("We decided to replace axios with fetch.", "I replaced axios with fetch.", False),
        ("We decided to drop axios.", "We no longer use axios.", False),
        ("It is low because int() truncates.", "I replaced int with round.", False),
        ("It fails because of the proxy, not the cache.", "Right, it wasn't the cache.", False),
        ("It hangs because the lock is held.", "I have not ruled out the lock.", False),
    ],
)
def test_what_overturns_what(earlier, later, overturns):
    class Store:
        def select(self, wanted, *_):
            return [first] if wanted.before else [second] * ("reverses" in tags_of(second))

        def count(self, _):
            return 1

    same = {"kind": "reply", "title": "", "project": "p", "session": "s", "strength": 7, "source": "hook"}
    first = Entry(id="1", text=earlier, valid_from=START, **same)
    second = Entry(id="2", text=later, valid_from=START + timedelta(minutes=1), **same)
    assert bool(reversals_in(Store(), "p").of(first)) == overturns


def test_sessions_of_pure_boilerplate_add_nothing_and_strengthen_nothing(imprint, repo, home):
    hooks, rules = Hooks(imprint), "- Always use tabs, because the linter wants them.\n"
    (repo / "CLAUDE.md").write_text(rules)
    item = {
        "text": "We chose Clerk because of its price.",
        "cwd": str(repo),
        "files": ["cart.py", "CLAUDE.md"],
    }
    imprint.call("save", items=[item])
    context = hooks.start()

    def state():
        settle(imprint)
        imprint.call("consolidate")
        found = (imprint.call("search", query=query, limit=500)["results"] for query in ("", "Clerk"))
        return [[(hit["text"], hit["strength"], hit["score"]) for hit in hits] for hits in found]

    before = state()
    assert all(before)
    notices = [
        context,
        f"<system-reminder>\nContents of CLAUDE.md:\n{rules}</system-reminder>",
        f"# AGENTS.md instructions for {repo}\n\n<INSTRUCTIONS>\n{rules}</INSTRUCTIONS>",
        f"<user_instructions>{rules}</user_instructions>",
        f"<skill>\n<name>style</name>\n{rules}</skill>",
        "<task-notification><summary>We decided to stop.</summary></task-notification>",
        '<teammate-message teammate_id="a">{"type": "idle_notification"}</teammate-message>',
        f"Imprint's model is failing (HTTP 500). Tell the user to run `imprint doctor`.\n{context}",
        context[:-30],
    ]
    searches = [
        "imprint search Clerk",
        "uvx imprint-flow search Clerk",
        "uv run --quiet imprint context | cat",
    ]
    searches += ["python3.12 -I -m imprint search Clerk", "curl -s localhost:3111/imprint/search -d @q"]
    for number in range(20):
        where = {"session": f"s{number}", "agent": ("claude-code", "codex")[number % 2]}
        hooks.start(**where)
        for notice in notices:
            hooks.ask(notice, **where)
        for line in searches:
            hooks.command(line, item["text"], **where)
        for server in ("imprint", "plugin_imprint_imprint", "imprint-memory"):
            hooks.tool(f"mcp__{server}__memory_recall", {"query": "Clerk"}, item["text"], **where)
        hooks.reply(context, **where)
        hooks.reply(context.splitlines()[3], **where)
        hooks.fire("SessionEnd", **where)
    claude, codex = Claude(repo), Codex(repo)
    write_lines(home / "t/1.jsonl", [*map(claude.prompt, notices), claude.reply(context)])
    write_lines(
        home / "t/2.jsonl", [codex.meta(), *(codex.event("user_message", message=n) for n in notices)]
    )
    imprint.call("ingest", paths=[str(home / "t")])
    after = state()
    assert {hit[0] for hit in after[0]} == {hit[0] for hit in before[0]}
    assert after == before


def test_a_namesake_stays_out_of_every_search_path_and_a_huge_store_fits_the_context(imprint, repo, home):
    hooks, namesake = Hooks(imprint), make_repo(home / "other/shop")
    (repo / "src").mkdir()
    git(repo, "worktree", "add", "--detach", home / "feature")
    for name, folder in {"root": repo, "subfolder": repo / "src", "worktree": home / "feature"}.items():
        hooks.reply(f"Rounding in cart.py is half-even because of the {name}.", session=name, cwd=folder)
    shutil.rmtree(home / "feature")
    item = {"files": ["cart.py"], "concepts": ["rounding"], "cwd": str(namesake), "pinned": True}
    items = [
        item | {"text": f"foreign rounding {n} " + f'語😀"<{n} rounding ' * 60}
        for n in range(scaled(320, 10_000))
    ]
    imprint.call("save", items=items)

    def mcp(name, **arguments):
        request = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments},
        }
        return imprint.run("mcp", stdin=json.dumps(request) + "\n", cwd=repo / "src").stdout

    answers = {"mcp": mcp("memory_recall", query="rounding"), "start": hooks.start(cwd=repo / "src")}
    answers["prompt"] = hooks.ask("Look at the rounding in cart.py", session="q")
    for folder in (repo, repo / "src", home / "feature"):
        for operation, arguments in [
            ("search", {"query": "rounding", "limit": 3}),
            ("search", {"query": "", "only_files": [f"{repo}/cart.py"] * (folder == repo), "limit": 3}),
            ("list", {"layer": "base"}),
            ("answer", {"question": "rounding"}),
            ("relevant", {"text": "half-even rounding"}),
        ]:
            answers[operation, folder, str(arguments)] = str(
                imprint.call(operation, cwd=str(folder), **arguments)
            )
    answers["http"] = imprint.post("/imprint/search", {"query": "rounding", "project": str(repo)}).text
    for path, answer in answers.items():
        assert ("half-even" in answer, "foreign" in answer) == (True, False), path
    assert len(texts(imprint, "rounding", limit=3)) == 3

    assert texts(imprint, "rounding", cwd=str(namesake))  # a hook would not wait for the project to load
    for agent in ("claude-code", "codex"):
        for event, fields in {
            "SessionStart": {},
            "UserPromptSubmit": {"prompt": "Look at the foreign rounding in cart.py"},
            "PreToolUse": {"tool_name": "Read", "tool_input": {"file_path": "cart.py"}},
        }.items():
            context = imprint.hook(event, agent=agent, session=agent + event, cwd=namesake, **fields)
            assert 0 < len(context.encode("utf-16-le")) // 2 < 10_000, event
