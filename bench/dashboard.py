"""The time that the dashboard's pages take, in two stores."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import httpx

from bench.results import Result, ratio
from bench.timing import in_turns
from imprint.client.service import Client
from imprint.dashboard.pages import VIEWS

_ROUNDS = 11


def slowest_view(large: Client, small: Client) -> Result:
    def page(browser: httpx.Client, path: str, _: int) -> Callable[[], object]:
        return lambda: browser.get(path).raise_for_status()

    with ExitStack() as stack:
        browsers = {}
        for name, client in {"large": large, "small": small}.items():
            link = httpx.URL(client.call("sign_in_link", {}, dict)["url"])
            browsers[name] = stack.enter_context(
                httpx.Client(base_url=client.start().url or "", trust_env=False, timeout=120)
            )
            browsers[name].get(link)
        times = {}
        for path, view in VIEWS.items():
            cases = {name: partial(page, browser, path) for name, browser in browsers.items()}
            times[view.title] = [statistics.median(ms) for ms in in_turns(cases, range(_ROUNDS)).values()]
    title = max(times, key=lambda title: times[title][0])
    at_large, at_small = times[title]
    return ratio(
        f"The dashboard's slowest page, {title}, at 100,000 / at 10,000", at_large, at_small, "ms", 3
    )
