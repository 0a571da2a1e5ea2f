import threading
from concurrent.futures import ThreadPoolExecutor

from imprint.core import right_of_way
from imprint.core.right_of_way import RightOfWay


def test_a_background_thread_stands_still_until_the_last_hook_is_answered(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_WAIT", 60)
    way, asked, happened = RightOfWay(), threading.Event(), []

    def items():
        asked.set()
        yield "worked"

    with ThreadPoolExecutor(1) as pool, way.taken():
        with way.taken():
            pool.submit(lambda: happened.extend(way.given(items())))
            asked.wait()
        happened.extend(way.given(["the event loop never waits"]))
        happened.append("answered")
    assert happened == ["the event loop never waits", "answered", "worked"]


def test_a_hook_that_waits_for_a_background_thread_gets_its_result():
    way = RightOfWay()
    with ThreadPoolExecutor(1) as pool, way.taken():
        assert pool.submit(lambda: sum(way.given(range(10_000)))).result(60) == sum(range(10_000))
