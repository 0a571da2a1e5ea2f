import socket
import stat
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from imprint import __version__
from imprint.code.origin import running_commit
from imprint.operations.table import OPERATIONS


@pytest.fixture
def http(imprint):
    url, secret = imprint.up().url, imprint.json("config", "get", "secret")["value"]
    headers = {"authorization": f"Bearer {secret}"}
    with httpx.Client(base_url=f"{url}/imprint", headers=headers, timeout=60) as client:
        yield client


def anonymous(imprint, path="/imprint/health"):
    return httpx.get(imprint.client.status().url + path, timeout=60)


def test_the_port_is_on_loopback_and_wants_the_generated_secret(imprint, http):
    assert http.base_url.host == "127.0.0.1"
    assert stat.S_IMODE((imprint.data / "secret").stat().st_mode) == 0o600
    assert anonymous(imprint, "/imprint/livez").json() == {"status": "ok"}
    for path in ("/imprint/health", "/mcp", "/imprint/openapi.json", "/nothing"):
        refused = anonymous(imprint, path)
        assert (refused.status_code, refused.headers["www-authenticate"][:6]) == (401, "Bearer")
    for wrong in ("Bearer wrong", "Bearer", "Bearer é".encode()):
        assert http.get("/health", headers={"authorization": wrong}).status_code == 401
    health = http.get("/health").json()
    assert (health["version"], health["commit"]) == (__version__, running_commit() or "unknown")


def test_auth_modes_the_secret_and_the_port_change_without_a_restart(imprint, monkeypatch):
    monkeypatch.delenv("IMPRINT_PORT")
    imprint.run("config", "set", "port", "0")
    before = imprint.up()
    for mode in ("permissive", "disabled"):
        assert f"auth is {mode}" in imprint.run("config", "set", "auth_mode", mode).stderr
        assert anonymous(imprint).status_code == 200
    assert "without the secret" in imprint.client.data.log.read_text()
    assert "needs the auth mode" in imprint.run("config", "set", "host", "0.0.0.0", code=1).stderr
    imprint.run("config", "unset", "auth_mode")
    imprint.run("config", "set", "secret", "my own")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    imprint.run("config", "set", "IMPRINT_PORT", port)
    after = imprint.client.status()
    assert (after.pid, after.url, after.warnings) == (before.pid, f"http://127.0.0.1:{port}", [])
    assert httpx.get(f"{after.url}/imprint/health", headers={"authorization": "Bearer my own"}).is_success
    with pytest.raises(httpx.ConnectError):
        httpx.get(before.url)


def test_another_host_without_enforcing_auth_leaves_the_port_closed(imprint, monkeypatch):
    monkeypatch.setenv("IMPRINT_HOST", "127.0.0.2")
    monkeypatch.setenv("IMPRINT_AUTH_MODE", "permissive")
    status = imprint.up()
    assert status.url is None
    assert "enforcing" in status.warnings[0]


def test_a_busy_port_never_stops_capture_and_is_taken_once_it_is_free(imprint, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setenv("IMPRINT_PORT", str(busy.getsockname()[1]))
        imprint.hook("UserPromptSubmit", prompt="Still captured.")
        status = imprint.json("flow", "drain")
        assert (status["url"], len(imprint.entries())) == (None, 1)
        assert "config set port" in status["warnings"][0]
    assert anonymous(imprint, "/imprint/livez").is_success


def test_foreign_hosts_and_origins_are_refused_even_with_the_secret(http):
    port = http.base_url.port
    foreign = [("Host", f"example.test:{port}"), ("Host", "127.0.0.1.example.test"), ("Origin", "null")]
    foreign += [("Origin", "https://example.test"), ("Origin", f"http://localhost:{port + 1}")]
    for name, value in foreign:
        refused = http.get("/livez", headers={name: value})
        assert (refused.status_code, refused.json()["field"]) == (403, name)
    assert http.get("/health", headers={"Origin": f"http://localhost:{port}"}).is_success


def test_a_request_that_breaks_its_connection_breaks_no_other(http):
    address = (http.base_url.host, http.base_url.port)
    with socket.create_connection(address) as other, socket.create_connection(address) as broken:
        other.sendall(b"GET /imprint/livez HTTP/1.1\r\n")
        upgrade = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: A\r\n"
        broken.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n" + upgrade + b"\r\n")
        while broken.recv(4096):
            pass
        other.sendall(b"Host: localhost\r\n\r\n")
        assert other.recv(4096).startswith(b"HTTP/1.1 200")


def test_errors_are_json_that_names_the_field(http):
    for path, body, status, field in (
        ("/search", {}, 400, "query"),
        ("/search", {"query": "x", "limit": "ten"}, 400, "limit"),
        ("/remember", {"title": "t", "content": " ", "project": "p"}, 400, "content"),
        ("/remember", {"title": "t", "content": "c"}, 400, "project"),
        ("/memories/pin", {"id": "nothing"}, 404, "id"),
        ("/op/save", {"items": [{"text": "x", "project": "p", "colour": 1}]}, 400, "items[0].colour"),
        ("/op/search", {"query": "x", "as_of": "soon"}, 400, "as_of"),
        ("/op/ingest", {"paths": []}, 403, None),
        ("/hook/codex", {}, 404, None),
        ("/health", {}, 405, None),
    ):
        answer = http.post(path, json=body)
        assert (answer.status_code, answer.json()["field"]) == (status, field), path
    assert http.get("/memories?limit=0").json()["field"] == "limit"
    assert "not JSON" in http.post("/search", content=b"{").json()["error"]
    for body in (b" " * (9 << 20), (b" " * (1 << 20) for _ in range(9))):
        assert http.post("/search", content=body).status_code == 413


def test_the_socket_and_the_port_give_the_same_answers(imprint, http):
    imprint.run("save", "A walrus.")
    listing = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    headers = {"content-type": "application/json", "accept": "application/json", "x-note": b"caf\xe9"}
    transport = httpx.HTTPTransport(uds=imprint.client.status().socket)
    with httpx.Client(transport=transport, timeout=60) as on_socket:
        for method, path, body, status in (
            ("GET", "/imprint/livez", b"", 200),
            ("GET", "/imprint/memories?limit=&type=", b"", 200),
            ("GET", "/imprint/eval/export", b"", 200),
            ("GET", "/imprint/%6civez", b"", 404),
            ("GET", "/imprint/livez/", b"", 404),
            ("PUT", "/imprint/journal/stream", b"", 405),
            ("POST", "/imprint/op/search", b"{", 400),
            ("POST", "/mcp", listing, 200),
            ("GET", "/mcp/", b"", 405),
        ):
            url = http.base_url.copy_with(raw_path=path.encode())
            answers = [door.request(method, url, content=body, headers=headers) for door in (http, on_socket)]
            tcp, unix = (
                (one.status_code, one.content, one.headers["content-type"], one.headers.get("allow"))
                for one in answers
            )
            assert (tcp, tcp[0]) == (unix, status), path


@pytest.mark.cold
def test_an_existing_client_runs_a_session_through_the_fixed_routes(imprint, http, repo):
    def post(path, status=200, **body):
        answer = http.post(path, json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    assert post("/session/start", sessionId="one", project=str(repo))["session"]["project"] == "shop"
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": "KeyError: 'sku'"}
    seen = post("/observe", 201, session_id="one", hook_type="post_tool_failure", **call)["observation"]
    assert seen["title"] == "pytest failed: KeyError: 'sku'"
    post("/observe", 201, session_id="one", project_dir=str(repo), user_prompt="Why is the sku missing?")
    assert post("/observe", session_id="one", hook_type="pre_tool_use", **call) == {"status": "skipped"}
    fields = {"title": "Skus", "content": "Skus are upper case.", "type": "fact", "files": ["sku.py"]}
    memory = post("/remember", 201, sessionId="one", **fields)["memory"]
    assert memory.items() >= (fields | {"project": "shop", "sessionIds": ["one"]}).items()
    assert post("/memories/pin", id=memory["id"], pinned=True) == {"id": memory["id"], "pinned": True}
    assert post("/memories/concepts", id=memory["id"], concepts=["stock"])["memory"]["concepts"] == ["stock"]
    assert (
        http.get("/pipeline/status").json().items()
        >= {"rawCount": 2, "memoryCount": 1, "activeSessions": 1}.items()
    )
    for path in ("/session/heartbeat", "/finalize", "/session/end"):
        assert post(path, sessionId="one") == {"status": "ok"}
    assert imprint.json("stats")["active_sessions"] == 0

    [hit] = post("/search", query="upper case")["results"]
    assert (hit["id"], hit["rank"], hit["bm25Score"], hit["narrative"]) == (
        memory["id"],
        1,
        1,
        fields["content"],
    )
    assert post("/search", query="upper case", project="blog")["count"] == 0
    assert post("/recall", query="upper case")["sources"][0]["title"] == "Skus"
    assert post("/inject/lazy", project="shop", files=["sku.py"])["count"] == 1
    assert "upper case" in post("/session/start", sessionId="two", cwd=str(repo))["context"]
    listed = [
        http.get(f"/memories?{query}").json() for query in ("type=fact", "offset=1", "before=2020-01-01")
    ]
    assert [(len(page["memories"]), page["total"]) for page in listed] == [(1, 1), (0, 1), (0, 0)]
    assert imprint.post("/imprint/search", {"query": "upper case"}).json()["count"] == 1


@pytest.mark.outside
def test_the_openapi_document_has_every_operation_and_schemathesis_finds_no_server_error(imprint, http, home):
    paths = http.get("/openapi.json").json()["paths"]
    offered = {path.removeprefix("/imprint/op/") for path in paths if "/op/" in path}
    assert offered == {name for name, known in OPERATIONS.items() if not known.local}
    imprint.run("save", "Something to find.")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}openapi.json"]
    command += ["--header", f"Authorization: {http.headers['authorization']}", "--checks", checks]
    command += [
        "--phases",
        "fuzzing",
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--suppress-health-check",
        "all",
    ]
    # A hold would make every later write answer 503.
    command += ["--exclude-path", "/imprint/op/backup_prepare"]
    command += ["--exclude-path", "/imprint/eval/export", "--generation-database", "none"]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-5000:]
    assert f"Tested: {len(paths) - 2}" in done.stdout
    assert "request failed" not in imprint.client.data.log.read_text()
