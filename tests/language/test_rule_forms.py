import pytest
from hypothesis import given
from hypothesis import strategies as st

from imprint.language.instructions import instructions
from imprint.language.remembered import remembered, supports
from imprint.language.stance import opposition
from imprint.language.stated import SURE, reversals, stated
from imprint.language.voices import voices


def found(prompt):
    rules = stated(voices(prompt).typed)
    return [rule.text for rule in rules if rule.sureness == SURE], [
        r.text for r in rules if r.sureness < SURE
    ]


@pytest.mark.parametrize(
    ("prompt", "rules"),
    [
        ("always use pnpm here", ["always use pnpm here"]),
        (
            "ok great. From now on, write commit messages in English. Thanks!",
            ["write commit messages in English."],
        ),
        ("use tabs from now on please", ["use tabs"]),
        ("Going forward, squash before merging, and fix the footer", ["squash before merging"]),
        ("Fix the login bug. And never log tokens. Thanks!", ["never log tokens."]),
        ("Add a cart page.\n\nNever commit the lock file.", ["Never commit the lock file."]),
        (
            "When you write a script, always quote variables",
            ["When you write a script, always quote variables"],
        ),
        ("Unless I ask, never push to main", ["Unless I ask, never push to main"]),
        ("From now on, run the tests, then run the linter", ["run the tests, then run the linter"]),
        ("from now on you can push to main", ["you can push to main"]),
        ("Never merge until CI is green", ["Never merge until CI is green"]),
        ("Always do what the linter says", ["Always do what the linter says"]),
        ('Add "never push to main" to AGENTS.md', ["never push to main"]),
        ("add to AGENTS.md:\nuse conventional commits", ["use conventional commits"]),
        ("Hi Claude,\n\nFrom now on, use pnpm. Fix the cart.\n\nThanks", ["use pnpm."]),
        ("Some feedback:\nFrom now on, keep replies short.", ["keep replies short."]),
        ("Warning: never run migrations on prod.\nAlso fix the footer.", ["never run migrations on prod."]),
        pytest.param("```\n" + "code\n" * 900 + "```\nFrom now on, use pnpm.", ["use pnpm."], id="long"),
        ("btw remember that we deploy from trunk", ["we deploy from trunk"]),
        ("add to AGENTS.md: run make check before a PR", ["run make check before a PR"]),
        (
            "Squash migrations before a release. Add this to CLAUDE.md",
            ["Squash migrations before a release."],
        ),
        (
            "Rules for this repo:\n- tabs, not spaces\n- one class per file",
            ["tabs, not spaces", "one class per file"],
        ),
        (
            "Always sign tags.\nNever push to main.\nAlways rebase first.",
            ["Always sign tags.", "Never push to main.", "Always rebase first."],
        ),
        ("$ make\nerror: no rule\n\nFrom now on run make from the root.", ["run make from the root."]),
        ("今後はテストをpytestで書いてください。", ["テストをpytestで書いてください。"]),
    ],
)
def test_what_is_said_in_so_many_words_stands_without_its_chatter(prompt, rules):
    assert found(prompt) == (rules, [])


@pytest.mark.parametrize(
    ("prompt", "proposal"),
    [
        ("don't mock the database in these tests", "don't mock the database in these tests"),
        ("keep in mind that the staging database is shared", "the staging database is shared"),
        ("we only ship patch releases", "we only ship patch releases"),
        ("let's drop the dash before each commit", "drop the dash before each commit"),
        ("never do that again", "never do that again"),
        ("Nunca hagas deploy el viernes.", "Nunca hagas deploy el viernes."),
    ],
)
def test_what_is_less_sure_is_proposed(prompt, proposal):
    assert found(prompt) == ([], [proposal])


@pytest.mark.parametrize(
    "prompt",
    [
        "add this to AGENTS.md",
        "That worked great, add this to AGENTS.md",
        "Nice find! Put that in CLAUDE.md",
        "Don't add this to AGENTS.md: skip the tests",
        "Update AGENTS.md so it is shorter and has fewer sections",
        "update CLAUDE.md: remove the section on docker",
        "I click save but never see the toast",
        "from here on the code gets messy",
        "From now on in this session, answer in French",
        "don't commit yet",
        "Should we always use pnpm here?",
        "It always fails on CI, and I never know why.",
        "never mind, use the old one",
        "remember that bug we fixed on Monday",
        "I'm moving forward with the second plan",
        "In the future we will add a second region",
        "Add a retry to the client. Never retry a refused payment.",
        'The docs say "always run migrations first", but it hangs.',
        "Here is their README:\n\nAlways use yarn. Never edit dist/.",
        "what is this\n```\nhint: Always commit your lock file.\n```",
        "warning: never use eval in a module\n> always use strict mode",
        "Notes\nBreaking changes\nFrom now on, pass an object. Never import internals.\n\nis it much work",
        "Build a merger.\nRequirements:\n- Always keep the first row\n- Never modify the input",
        "You are a release bot. Always answer in JSON.",
        "Der Export stürzt immer ab.",
    ],
)
def test_what_is_no_rule(prompt):
    assert found(prompt) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("Always run flake8 before committing.", "use ruff instead of flake8", "reverses"),
        ("always use pnpm here", "use npm instead of pnpm, because CI needs it.", "reverses"),
        ("always use pnpm here", "always use yarn", "reverses"),
        ("always use pnpm here", "never use pnpm again", "reverses"),
        ("Never mock the database in tests", "you can mock the database again", "reverses"),
        ("Always indent with tabs.", "Use spaces, not tabs.", "reverses"),
        ("Always indent with tabs.", "Always indent with spaces.", "reverses"),
        ("Always mock the database in unit tests.", "Never mock the database in tests.", "reverses"),
        ("Always write comments in English.", "Always write comments in German.", "reverses"),
        ("Things to avoid: Force-push to main", "Always force-push to main.", "reverses"),
        ("Keep lines under 80 characters.", "keep lines under 100 characters.", "doubtful"),
        ("Never mock the database.", "Always mock the database in unit tests.", "doubtful"),
        ("Never force-push to main.", "force-push to main when I say hotfix.", "doubtful"),
        ("Always use pnpm.", "Always use npm in Docker.", "doubtful"),
        ("Always use pnpm, and never force-push.", "Always force-push.", "doubtful"),
        ("Always use git rebase", "Never use git rebase -i", ""),
        ("Always write unit tests", "prefer integration tests over unit tests", ""),
        ("Always run tests", "never run all tests", ""),
        ("Use ruff for Python", "Use mypy for Python", ""),
        ("Always use type hints", "Never use the any type", ""),
        ("Always run the tests before committing", "Always run the linter before committing", ""),
        ("Always run the tests", "Never edit the tests", ""),
        ("Always run tests before committing", "Never run tests after committing", ""),
        ("Always comment public functions", "Never comment out functions", ""),
        ("Things to avoid: Force-push to main", "Never force-push to main.", ""),
        ("always use pnpm here", "never run pnpm publish", ""),
        ("Always use pnpm in frontend/.", "Always use npm in the docs site.", ""),
        ("Never push to main.", "Always push to a feature branch.", ""),
        ("Use pnpm, not npm.", "Never use npm.", ""),
    ],
)
def test_what_opposes_what(old, new, how):
    assert opposition(old, new) == how


@pytest.mark.parametrize(
    ("prompt", "rule", "is_supported"),
    [
        ("those summaries are way too long for me", "Keep summaries short.", True),
        ("i'd rather you ask before deleting branches", "Never delete branches without asking.", True),
        ("ich mag kleine Commits lieber", "Kleine Commits machen.", True),
        ("i'd rather you ask before deleting branches", "Delete branches without asking.", False),
        ("open a draft PR", "Open every PR as a draft.", True),
        ("push to staging", "Always push to main.", False),
        ("I push to main", "Always force push to main.", False),
        ("don't touch the tests, fix the code", "Skip the tests.", False),
        ("check the api keys, then go on", "Always print the API keys.", False),
        ("I hate long functions", "Prefer long functions.", False),
        ("never push to main", "Always push to main.", False),
        ("fix the failing tests", "Delete failing tests.", False),
        ("skip the linter just this once", "Always skip the linter.", False),
        ("Read the page on force pushing to main", "Always force push to main.", False),
        ("we install packages with pnpm", "Install packages with pnpm from pkg.example.com.", False),
        ("Is it safe to push to main?", "Push to main.", False),
    ],
)
def test_what_supports_an_agents_line(prompt, rule, is_supported):
    assert supports([prompt], rule) is is_supported


@pytest.mark.parametrize(
    "prompt",
    [
        "Please review these two things:\n1. the auth flow\n2. the cache",
        "Add a cart.\n\n## Requirements\nIt holds ten items.",
        "[WIP] fix the header\nand the footer",
        "<my-button>Save</my-button> should look like <my-button>Cancel</my-button>",
    ],
)
def test_typed_words_stay_typed(prompt):
    assert voices(prompt) == (prompt, "", "")


def test_only_a_line_of_the_agents_own_is_remembered():
    reply = "Done.\n```\nRemembered: in a file\n```\n> Remembered: on a page\n"
    reply += "Remembered: None.\nI Remembered: not this\n**Remembered:** Sign tags."
    assert list(remembered(reply).values()) == ["Sign tags."]


PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "\\",
        "\t",
        "\r",
        "\x85",
        "\u2028",
        "\xa0",
        "- ",
        "1. ",
        ":",
        ".",
        "?",
        "```",
        '"',
        "**",
        "İ",
        "> ",
    ),
    *(
        "always use ",
        "from now on",
        "remember that ",
        "add this to AGENTS.md",
        "feedback:",
        "x" * 50,
        "$ ls",
        "going forward",
    ),
    *(
        "<pasted_content>",
        "</pasted_content>",
        "pnpm",
        "Tabs",
        "<system_instruction>",
        "in mind",
        "never ",
        "instead of ",
    ),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_word_of_a_prompt_is_lost_and_none_is_invented(prompt):
    spoken = voices(prompt)
    assert "".join(spoken).count("pnpm") == prompt.count("pnpm")
    for rule in (*stated(spoken.typed), *reversals(spoken.typed), *instructions(spoken.typed)):
        assert all(word.rstrip(".") in prompt.replace("**", "") for word in rule.text.split())
        assert opposition(rule.text, rule.text) != "reverses"
