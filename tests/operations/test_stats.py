from concurrent.futures import ThreadPoolExecutor

from tests.support.records import Claude, write_lines


def test_the_figures_are_of_one_moment_while_entries_arrive(imprint, home):
    for number in range(300):
        write_lines(
            home / f"history/{number}.jsonl", [Claude(f"/gone/p{number % 9}").prompt(f"Step {number}")]
        )
    imprint.call("stats")
    with ThreadPoolExecutor(1) as pool:
        importing, seen = pool.submit(imprint.run, "ingest", home / "history"), []
        while not importing.done():
            seen.append(imprint.call("stats"))
        importing.result()
    seen.append(imprint.call("stats"))
    for stats in seen:
        assert stats["entries"] == stats["searchable"] == sum(stats["projects"].values())
        assert stats["sessions"] == stats["kinds"].get("prompt", 0)
    assert seen[-1]["sessions"] == 300
