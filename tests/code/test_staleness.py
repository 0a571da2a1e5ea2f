import pytest

from tests.support.product import eventually, git

CODE = "def apply_discount(total):\n    return total * 0.9\n" + "# padding, so that git sees a rename\n" * 5


def commit(repo, message="Change"):
    git(repo, "add", "-A")
    git(repo, "commit", "-m", message)


def marks(memory, query="discount"):
    return [(hit.stale, hit.unmerged) for hit in memory.search(query)]


def touch(imprint, path, session):
    return imprint.hook("PreToolUse", session=session, tool_name="Read", tool_input={"file_path": str(path)})


@pytest.fixture
def noted(memory, repo):
    (repo / "pricing.py").write_text(CODE)
    commit(repo)
    return memory.add("apply_discount() takes a tenth off, as the discount rule says.", files=["pricing.py"])


def test_an_entry_whose_file_is_gone_is_marked_and_ranks_lower(imprint, memory, noted, repo):
    assert noted.commit == git(repo, "rev-parse", "HEAD").strip()
    other = memory.add(
        "The discount rule is agreed with sales.", files=["cart.py", "never-existed.py"], strength=3
    )
    assert [hit.id for hit in memory.search("discount rule")] == [noted.id, other.id]
    assert "tenth" in imprint.hook("SessionStart", session="before")
    (repo / "pricing.py").unlink()
    assert marks(memory, "discount rule") == [("", ""), ("pricing.py is gone", "")]
    assert "(stale: pricing.py is gone)" in imprint.run("search", "tenth").stdout
    assert "stale -1.50" in imprint.run("search", "tenth", "--explain").stdout
    assert "tenth" not in imprint.hook("SessionStart")
    lines = imprint.hook("UserPromptSubmit", prompt="Bring back pricing.py").splitlines()
    assert lines[-2].endswith("(stale: pricing.py is gone)")
    git(repo, "checkout", "pricing.py")
    assert marks(memory) == [("", "")] * 2


def test_a_symbol_that_is_gone_is_named(imprint, memory, noted, repo):
    memory.add("Call apply_discount before tax, and never unknown_helper.")
    (repo / "pricing.py").write_text(CODE.replace("apply_discount", "apply_discounts"))
    assert {stale for stale, _ in marks(memory, "apply_discount")} == {
        "apply_discount is gone from pricing.py",
        "apply_discount is gone",
    }
    assert "stale: apply_discount is gone" in touch(imprint, repo / "pricing.py", "s1")


@pytest.mark.parametrize("how", ["committed", "staged", "plain"])
def test_a_rename_is_followed(imprint, memory, noted, repo, how):
    if how == "plain":
        (repo / "pricing.py").rename(repo / "prices.py")
    else:
        git(repo, "mv", "pricing.py", "prices.py")
    if how == "committed":
        commit(repo)
    imprint.call("drain")
    assert "(pricing.py is now prices.py)" in touch(imprint, repo / "prices.py", "s1")
    [hit] = memory.search("discount", only_files=["prices.py"])
    assert (hit.stale, hit.files) == ("", ["prices.py"])


def test_a_reverted_commit_makes_it_and_what_was_said_of_it_stale_until_that_is_undone(imprint, memory, repo):
    imprint.up()
    (repo / "cart.py").write_text(CODE)
    imprint.tool("Write", {"file_path": f"{repo}/cart.py", "content": CODE})
    imprint.hook("Stop", last_assistant_message="The discount was lost because it came after the tax.")
    commit(repo, "Take the discount first")
    memory.add("The discount comes first.", files=["cart.py"])
    memory.add("The discount is agreed with sales.")
    memory.ingest(git=True)
    reverted = git(repo, "rev-parse", "HEAD")[:7]
    git(repo, "revert", "--no-edit", "HEAD")
    stale = {hit.kind: hit.stale for hit in memory.search("discount") if hit.stale}
    assert stale == dict.fromkeys(["reply", "fact", "commit"], f"commit {reverted} was reverted")
    git(repo, "revert", "--no-edit", "HEAD")
    assert {hit.stale for hit in memory.search("discount")} == {""}


def test_work_on_an_unmerged_branch_says_so_until_it_is_merged(imprint, memory, repo):
    early = memory.add("The cart has no discount yet.", files=["cart.py"])
    git(repo, "checkout", "-b", "discounts")
    (repo / "pricing.py").write_text(CODE)
    commit(repo)
    memory.add("The discount lives in its own module.", files=["pricing.py"])
    git(repo, "checkout", "main")
    git(repo, "commit", "--allow-empty", "-m", "Move on")
    # Nothing asks git in the hook's time, so it learns of this a moment later.
    eventually(lambda: "(on the unmerged branch discounts)" in imprint.hook("SessionStart"))
    assert marks(memory) == [("", ""), ("", "discounts")]
    git(repo, "checkout", "discounts")
    assert memory.get(early.id).unmerged == ""
    git(repo, "checkout", "main")
    git(repo, "merge", "--no-edit", "discounts")
    assert marks(memory) == [("", "")] * 2


def test_a_reply_that_tells_of_a_removal_is_not_stale_and_the_check_can_be_turned_off(
    imprint, memory, noted, repo
):
    git(repo, "rm", "pricing.py")
    imprint.hook("Stop", last_assistant_message="I removed pricing.py because nothing used the discount.")
    commit(repo)
    assert marks(memory, "removed") == [("", "")]
    imprint.run("config", "set", "check_code", "off")
    assert marks(memory, "tenth") == [("", "")]


@pytest.mark.parametrize("how", [("merge", "--squash", "discounts"), ("cherry-pick", "..discounts")])
def test_a_branch_is_merged_once_its_lines_are_here_and_until_it_moves_on(memory, repo, how):
    git(repo, "checkout", "-b", "discounts")
    for code in (CODE.replace("0.9", "0.8"), CODE):
        (repo / "pricing.py").write_text(code)
        commit(repo)
    memory.add("The discount lives in its own module.", files=["pricing.py"])
    git(repo, "checkout", "main")
    git(repo, "commit", "--allow-empty", "-m", "Move on")
    assert marks(memory) == [("", "discounts")]
    git(repo, *how)
    git(repo, "commit", "--allow-empty", "-m", "Add discounts")
    (repo / "pricing.py").write_text(CODE.replace("0.9", "0.7"))
    commit(repo)
    assert marks(memory) == [("", "")]
    git(repo, "checkout", "discounts")
    (repo / "pricing.py").write_text(f"{CODE}RATE = 1\n")
    commit(repo)
    git(repo, "checkout", "main")
    assert marks(memory) == [("", "discounts")]
