"""The system's Chromium, signed in to a real service."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from unittest import mock
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

VIEWS = [
    *("Overview", "Flow", "Activity", "Economy", "Recall", "Memories", "Intuitions", "Lessons"),
    *("Graph", "Sessions", "Timeline", "Actions", "Profile", "Audit", "Settings"),
]
_PATIENCE_MS = 40_000  # it only stops a hang


class Browser:
    def __init__(self, page, imprint):
        self.page = page
        self.errors = []
        page.on("console", lambda said: said.type in ("error", "warning") and self.errors.append(said.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on(
            "request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or self.errors.append(sent.url)
        )
        self._imprint = imprint
        self.base = ""

    def open(self, path="/"):
        """Signs in on first use, so that a test can change the service's environment before."""
        if not self.base:
            link = self._imprint.call("sign_in_link")["url"]
            private = self.page.request.get(link, max_redirects=0, headers={"sec-fetch-site": "none"})
            link = urljoin(link, private.headers["location"])
            self.base = link.partition("/sign-in")[0]
            self.page.request.get(link, max_redirects=0)
        self.page.goto(urljoin(self.base, path) if path.startswith("/b-") else self.base + path)
        return self.page

    def press(self, name, within="body"):
        self.page.locator(within).get_by_role("button", name=name, exact=True).click()

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def lacks(self, selector, text):
        expect(self.page.locator(selector)).not_to_contain_text(text)

    def refused(self):
        """Chromium logs each failed response; a test that causes one takes it off the list."""
        assert self.errors
        self.errors[:] = [error for error in self.errors if "Failed to load resource" not in error]


@contextmanager
def running_chromium(home):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=_PATIENCE_MS)
    # Its own socket lies in TMPDIR, whose path under pytest is too long for one.
    clean = {"HOME": str(home), "TMPDIR": "/tmp", "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC"}
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, clean, clear=True):
            playwright = stack.enter_context(sync_playwright())
        yield stack.enter_context(playwright.chromium.launch(executable_path=program, env=clean))


@contextmanager
def browser_for(chromium, imprint):
    with chromium.new_context(viewport={"width": 1360, "height": 860}) as context:
        context.set_default_timeout(_PATIENCE_MS)
        yield (browser := Browser(context.new_page(), imprint))
    assert browser.errors == [], browser.errors
