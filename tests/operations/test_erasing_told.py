from tests.rules.support import proposals, say
from tests.rules.test_remembered import DRAFTS


def test_words_that_were_told_without_an_id_go_with_their_entry(imprint):
    for number, prompt in enumerate(DRAFTS):
        say(imprint, f"s{number}", prompt)
    [proposal] = proposals(imprint)
    say(imprint, "d", "open a draft PR")
    quoted = f'sessions: "{proposal["text"]}"'
    assert quoted in imprint.run("told", "--session", "d").stdout
    imprint.run("erase", proposal["id"], "--yes")
    told = imprint.run("told", "--session", "d").stdout
    assert "[erased]" in told
    assert quoted not in told


def test_the_file_name_in_a_heading_goes_with_the_entry_under_it(imprint, repo):
    (path := repo / "acme_layoffs.py").write_text("x = 1\n")
    imprint.run("save", "The list is sorted by salary.", "--file", path.name)
    read = {"tool_name": "Read", "tool_input": {"file_path": str(path)}, "tool_use_id": "t1"}
    assert path.name in imprint.hook("PreToolUse", session="z", **read)
    imprint.run("erase", imprint.entries(kinds=["fact"])[0]["id"], "--yes")
    told = imprint.run("told", "--session", "z").stdout
    assert "[erased]" in told
    assert path.name not in told


def test_the_audit_keeps_no_name_of_a_purged_project_and_its_file_is_private(imprint):
    imprint.run("save", "Prices are cents.")
    imprint.run("project", "capture", "off")
    imprint.run("config", "set", "notify_user", "false")
    assert "Turned capture off in shop" in imprint.run("audit").stdout
    imprint.run("purge", "--project", "shop", "--yes")
    audit = imprint.run("audit").stdout
    assert "Turned capture off" in audit
    assert "shop" not in audit
    assert imprint.client.data.changed_settings.stat().st_mode & 0o077 == 0
