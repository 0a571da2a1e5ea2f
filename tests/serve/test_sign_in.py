"""A session ends on the server, and its cookie reaches no other server."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.listener import Listener


def link_of(imprint):
    return imprint.run("dashboard", "--print-url").stdout.strip()


def new_cookie(imprint):
    return httpx.get(link_of(imprint)).headers["set-cookie"].partition(";")[0]


def opens(imprint, cookie):
    answer = httpx.get(f"{imprint.up().url}/memories", headers={"cookie": cookie}, timeout=60)
    assert answer.status_code == (200 if "A walrus." in answer.text else 401)
    return answer.is_success


def sign_out(imprint, cookie, **headers):
    return httpx.post(f"{imprint.up().url}/sign-out", headers={"cookie": cookie} | headers)


@pytest.fixture(autouse=True)
def walrus(imprint):
    imprint.run("save", "A walrus.")


def test_signing_out_ends_that_session_alone_also_after_a_restart(imprint):
    leaving, staying = new_cookie(imprint), new_cookie(imprint)
    assert sign_out(imprint, leaving, origin="http://127.0.0.1:1").status_code == 403
    assert opens(imprint, leaving)
    assert sign_out(imprint, leaving).is_success
    assert (opens(imprint, leaving), opens(imprint, staying)) == (False, True)
    imprint.kill()
    assert (opens(imprint, leaving), opens(imprint, staying)) == (False, True)
    assert staying.partition("=")[2].encode() not in imprint.stored_bytes()


def test_no_restore_revives_a_session(imprint):
    cookie, backup = new_cookie(imprint), imprint.json("backup")["path"]
    sign_out(imprint, cookie)
    imprint.run("backup", "restore", backup, "--yes")
    imprint.kill()
    assert not opens(imprint, cookie)


def test_a_copied_cookie_buys_no_session_of_its_own(imprint):
    answer = httpx.get(f"{imprint.up().url}/sign-in", headers={"cookie": new_cookie(imprint)})
    assert (answer.status_code, answer.headers.get("set-cookie")) == (303, None)


def test_an_open_stream_ends_with_its_session(imprint):
    cookie, address = new_cookie(imprint), f"{imprint.up().url}/imprint/journal/stream"
    with httpx.stream("GET", address, headers={"cookie": cookie}, timeout=60) as stream:
        lines = filter(None, stream.iter_lines())
        assert next(lines) == "event: hello"
        imprint.call("drain")
        sign_out(imprint, cookie)
        imprint.run("save", "A narwhal.")
        assert ": keep-alive" not in lines


def test_a_scripts_cookie_stays_on_its_port(imprint):
    with httpx.Client(follow_redirects=True, timeout=60) as script, Listener() as other:
        script.get(link_of(imprint))
        assert "A walrus." in script.get(f"{imprint.up().url}/memories").text
        script.get(other.url)
        assert other.received
        assert "imprint" not in other.heard


@contextmanager
def forwarded(url):
    """As `ssh -L` does it."""

    def copy(source, sink):
        with suppress(OSError):
            while part := source.recv(1 << 16):
                sink.sendall(part)
            sink.shutdown(socket.SHUT_WR)

    class Forward(BaseRequestHandler):
        def handle(self):
            with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port)) as far:
                threading.Thread(target=copy, args=[self.request, far], daemon=True).start()
                copy(far, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.mark.parametrize("is_forwarded", [False, True])
def test_another_server_receives_nothing_that_opens_the_dashboard(browser, imprint, is_forwarded):
    page, url = browser.page, imprint.up().url
    with forwarded(url) as near, Listener() as other:
        page.goto(link_of(imprint).replace(url, near if is_forwarded else url))
        page.get_by_role("link", name="Memories").click()
        browser.shows("main", "A walrus.")
        private = urlsplit(page.url).path.removesuffix("/memories")
        page.evaluate("address => location.assign(address)", other.url)
        page.wait_for_url(f"{other.url}/")
        for path in ("/memories", "/sign-in", private[:-1], "/imprint/op/search"):
            page.goto(other.url + path)
            assert page.evaluate("document.cookie + document.referrer + localStorage.length") == "0"
        page.goto("about:blank")
    # A request for an icon or for news may be under way as either of those servers closes.
    browser.errors[:] = [error for error in browser.errors if "net::ERR_CONNECTION" not in error]
    assert len(other.received) >= 5
    assert not any(opens(imprint, headers.get("cookie", "a=b")) for headers in other.received)
    [cookie] = page.context.cookies()
    assert opens(imprint, f"{cookie['name']}={cookie['value']}")
    assert cookie["value"] not in other.heard
    assert private not in other.heard


def test_a_browser_that_sends_no_fetch_metadata_gets_the_private_path_too(imprint):
    """Over plain HTTP beyond loopback, none does."""
    headers, link = {"upgrade-insecure-requests": "1"}, link_of(imprint)
    with httpx.Client(headers=headers, follow_redirects=True, timeout=60) as browser:
        page = browser.get(link)
        [cookie] = browser.cookies.jar
    assert "<nav" in page.text
    assert cookie.path == page.url.path
    assert cookie.path not in link


def test_a_browser_keeps_its_bookmarks_and_has_one_session(browser, imprint):
    def cookie():
        [only] = (one for one in page.context.cookies() if one["httpOnly"])
        return f"{only['name']}={only['value']}"

    page, url = browser.page, imprint.up().url
    page.goto(used := link_of(imprint))
    first = cookie()
    page.goto(link_of(imprint))
    second = cookie()
    assert (opens(imprint, first), opens(imprint, second)) == (False, True)
    page.context.add_cookies([{"name": second.partition("=")[0], "value": "planted", "url": url}])
    for address, heading in ((used, "Overview"), (f"{url}/settings?project=shop", "Settings")):
        page.goto(address, wait_until="commit")
        browser.shows("header h1", heading)
    assert page.url.endswith("/settings?project=shop")
    page.wait_for_load_state()
    browser.press("Sign out")
    browser.shows("body", "not signed in")
    assert not opens(imprint, second)
    browser.refused()
