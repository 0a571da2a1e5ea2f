"""Who gets into the dashboard, and that stored text stays text."""

import json
from urllib.parse import urlencode

import httpx
import pytest

from tests.support.listener import Listener
from tests.support.product import eventually

MARKUP = """"'></textarea></pre></option><img src=x class=planted onerror=alert(1)><script class=planted>"""


@pytest.mark.cold
def test_the_link_signs_in_once_with_a_strict_cookie(imprint, monkeypatch):
    imprint.run("save", "A walrus.")
    link = imprint.run("dashboard", "--print-url").stdout.strip()
    base = link.partition("/sign-in")[0]
    with httpx.Client(base_url=base, trust_env=False, headers={"accept": "text/html"}) as http:
        for path in (
            "/",
            "/memories",
            "/static/app.js",
            "/export",
            "/sign-in?ticket=",
            "/imprint/journal/stream",
        ):
            assert http.get(path).status_code == 401
        assert "imprint dashboard" in http.get("/").text
        first = http.get(link)
        assert (first.status_code, first.headers["location"]) == (303, "/?project=shop")
        assert {"HttpOnly", "SameSite=Strict"} <= set(first.headers["set-cookie"].split("; "))
        assert httpx.get(link, trust_env=False).status_code == 401
        page = http.get("/memories")
        assert "A walrus." in page.text
        assert "script-src 'self';" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]
        assert http.post("/imprint/op/projects").status_code == 401
        assert http.post("/imprint/op/projects", headers={"origin": base}).status_code == 200
        assert http.post("/imprint/op/sign_in_link", headers={"origin": base}).status_code == 403
        for path in ("/memories?days=x", "/timeline?since=soon", "/sessions?state=odd", "/graph?page=0"):
            assert (answer := http.get(path)).status_code == 400
            assert "Start again" in answer.text
        assert [http.get(path).status_code for path in ("/nowhere", "/memories?id=none")] == [404, 404]
        [(name, value)] = http.cookies.items()
        forged = {"cookie": f"{name}=9{value}"}
        assert httpx.get(base, headers=forged, trust_env=False).status_code == 401
        imprint.run("config", "set", "secret", "another")
        assert http.get("/").status_code == 401


def test_the_command_opens_the_users_browser(imprint, home, monkeypatch):
    program = home / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {home}/opened\n')
    program.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(program))
    imprint.run("dashboard")
    link = eventually(lambda: (home / "opened").read_text().strip())
    assert "<nav" in httpx.get(link, follow_redirects=True, trust_env=False).text


@pytest.fixture
def other_site():
    with Listener() as server:
        yield server.server_port


def test_another_site_reads_and_changes_nothing(browser, imprint, memory, other_site):
    entry = memory.add("A walrus.")
    page = browser.open("/memories")
    attempts = """async ([base, id]) => {
        const cookie = {credentials: "include"};
        const post = {method: "POST", body: JSON.stringify({ids: [id]}), mode: "no-cors", ...cookie};
        await fetch(`${base}/imprint/op/forget`, post).catch(() => {});
        const frame = Object.assign(document.createElement("iframe"), {src: `${base}/memories`});
        await new Promise((loaded) => document.body.appendChild(frame).onload = loaded);
        return fetch(`${base}/memories`, cookie).then((answer) => answer.text(), () => "refused");
    }"""
    for host in ("127.0.0.1", "localhost"):  # the same site on another port, and another site
        page.goto(f"http://{host}:{other_site}/")
        assert page.evaluate(attempts, [browser.base, entry.id]) == "refused"
        assert "walrus" not in page.frames[1].content()
        for base in (browser.base, imprint.up().url):
            page.goto(f"http://{host}:{other_site}/")
            page.evaluate("address => location.assign(address)", f"{base}/recall?q=walrus")
            browser.shows("body", "Another site led here")
    assert not memory.get(entry.id).archived

    page.context.clear_cookies()
    page.goto(f"http://localhost:{other_site}/")  # a terminal in the browser
    page.evaluate("address => location.assign(address)", imprint.call("sign_in_link")["url"])
    browser.shows("#projects", "shop")
    browser.open("/settings")
    browser.press("Sign out")
    browser.shows("body", "not signed in")
    browser.errors.clear()


def test_markup_in_every_field_stays_text(browser, imprint, memory, model, home):
    def marked(*names):
        return {name: f"{name} {MARKUP}" for name in names}

    project, session = f"p{MARKUP}".replace("/", ""), f"s{MARKUP}"
    common = {"project": project, "files": [MARKUP], "concepts": [MARKUP], "session": session}
    kinds = ("lesson", "insight", "rule", MARKUP)
    first, second, *_ = memory.add_many(
        {"kind": kind, **common, **marked("title", "topic", "namespace"), "text": f"{kind} {MARKUP}"}
        for kind in kinds
    )
    imprint.call("update", id=first.id, **marked("text", "key"))
    imprint.call("relate", source=first.id, target=second.id, **marked("type", "note"))
    imprint.call("raise_conflict", first=first.id, second=second.id, **marked("summary"))
    task = imprint.call("add_task", project=project, **marked("title", "description", "goal", "workstream"))
    imprint.call("start_task", id=task["id"], session=session)
    imprint.call("handoff", id=task["id"], session=session, **marked("summary", "next", "to"))
    imprint.call("set_identity", text=MARKUP)
    imprint.call("configure", values=marked("openai_model", "llamacpp_model") | {"never_capture": [MARKUP]})
    imprint.hook("UserPromptSubmit", prompt=f"Fix this: {MARKUP}", session=session)
    imprint.hook("SubagentStart", agent_id=MARKUP, agent_type=MARKUP, session=session)
    imprint.tool("Bash", {"command": f"TOKEN=abcd1234efgh5678 {MARKUP}"}, error=MARKUP, session=session)
    imprint.call("context", project=project, session=session)
    imprint.run("export", "--all-projects", "--out", home / "all.ndjson")
    records = [json.loads(line) for line in (home / "all.ndjson").read_text().splitlines()]
    stored = next(record for record in records if record.get("id") == second.id)
    others = marked("agent", "branch", "author", "tool", "outcome", "reason", "source", "commit", "category")
    crafted = [
        stored | others | {"id": "a" * 16, "layer": "rooted", "kind": "intuition", "sources": [first.id]},
        stored | others | {"id": "b" * 16, "confidence": 0.1},
        stored | others | {"id": "c" * 16, "archived": MARKUP, "valid_to": stored["valid_from"]},
        next(r for r in records if r.get("type") == "session") | marked("id", "agent", "branch", "state"),
    ]
    (home / "more.ndjson").write_text("\n".join(map(json.dumps, [*records[:-1], *crafted, records[-1]])))
    assert imprint.json("import", home / "more.ndjson")["new"] == 3

    page = browser.open()
    paths = [link.get_attribute("href") for link in page.locator("nav a:not([href$='/flow'])").all()]
    paths += [f"/memories?tab={tab}" for tab in ("rules", "review", "forgotten")]
    paths += [f"/memories?id={known}" for known in (first.id, "a" * 16, "b" * 16, "c" * 16)]
    paths += [f"/sessions?{urlencode({'id': session})}"]
    filters = dict.fromkeys(("q", "tags", "kind", "file", "session"), MARKUP) | {"project": project}
    filtered = (
        "",
        "graph",
        "timeline",
        "lessons",
        "actions",
        "audit",
        "memories",
        "settings",
        "profile",
        "recall",
    )
    for path in [*paths, *(f"/{view}?{urlencode(filters)}" for view in filtered)]:
        browser.open(path)
        assert "onerror=alert(1)" in page.locator("main").inner_html().lower(), path
        assert page.locator(".planted, main img, main script, [onerror], [style]:not(#map)").count() == 0, (
            path
        )
    browser.shows("#answer", "<img src=x")
    page.keyboard.press("/")
    browser.shows("#hits", "<img src=x")
    browser.open("/graph").locator(".cluster").first.hover()
    browser.shows("#cluster-name", "named by the model")
    browser.open(f"/memories?id={first.id}")
    browser.press("Erase")
    browser.shows("#confirm", "<img src=x")
    assert page.locator(".planted").count() == 0
