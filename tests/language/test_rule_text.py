import time

import pytest
from pathspec import GitIgnoreSpec

from imprint.language.rule_text import announces_bans, rules_in_file
from tests.support.product import DATA


def case(name):
    return (DATA / "cases" / name).read_text()


def test_a_long_rule_file_gives_its_instructions_and_not_its_descriptions():
    layout = "".join(f"- `pkg{number}/` holds part {number}\n" for number in range(15))
    text = f"---\nglobs: src/**\n---\n# Layout\n{layout}\n```sh\nnever run this\n```\n"
    text += "You must not:\n\n- edit `dist/`,\n  which is built\n"
    assert rules_in_file(text) == (["You must not: edit `dist/`, which is built"], ("src/**",))


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("## Things to avoid\n- Commit to main", ["Things to avoid: Commit to main"]),
        ("## What NOT to do\n- Commit to main", ["What NOT to do: Commit to main"]),
        ("### ❌ Don't\n- Commit to main", ["❌ Don't: Commit to main"]),
        ("Anti-patterns\n---\n- Commit to main", ["Anti-patterns: Commit to main"]),
        (
            "**Never**\n- Commit to main\n\n**Always**\n- Sign tags",
            ["Never: Commit to main", "Always: Sign tags"],
        ),
        ("**Never**\nThese have burnt us.\n- Commit to main", ["Never: Commit to main"]),
        ("## Never\nThese have burnt us.\n- Commit to main", ["Never: Commit to main"]),
        ("## Never\nCommit to main.\n## Style\nSort imports.", ["Sort imports."]),
        (
            "## Never\n### Git\n- Commit to main\n## Style\n- Sort imports",
            ["Never: Commit to main", "Sort imports"],
        ),
        ("## Never\n- Don't push\n\nInstead:\n- Open a PR", ["Don't push", "Instead: Open a PR"]),
        ("## Do's and Don'ts\n### Do\n- Sign tags\n### Don't\n- Push it", ["Sign tags", "Don't: Push it"]),
        ("- Never do these:\n  - Push it\n- Sign tags", ["Never do these: Push it", "Sign tags"]),
        ("## Never\n- Never do these:\n  - Push it", ["Never do these: Push it"]),
        ("- **Never**\n  - Push it\n- Sign tags", ["Never: Push it", "Sign tags"]),
        ("Never do the following.\n- Push it", ["Never do the following: Push it"]),
        ("Never:\n- Push it\n\n  It hurts.\n- Tag it", ["Never: Push it", "Never: Tag it"]),
        ("Never run:\n```\nrm -r x\n```\nSort imports.\n- Sign tags", ["Sort imports.", "Sign tags"]),
        (
            "Under no circumstances should you do any of the following things\nin this repo:\n- Push it",
            ["Under no circumstances should you do any of the following things in this repo: Push it"],
        ),
        ("Never, " + "and we do mean it, " * 20 + "do this:\n- Commit to main", []),
    ],
)
def test_a_prohibition_in_a_rule_file_keeps_its_negation(text, rules):
    assert rules_in_file(text).texts == rules


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Never edit `src/**/gen/**` by hand.", None),
        ("Never edit src/**/gen/** or **/*.lock by hand.", None),
        ("Always call `handlers[0](x. Y)` first.", None),
        ("- Pass **kwargs on, and **never** `**args`.", ["Pass **kwargs on, and never `**args`."]),
        ("Never deploy on\nFriday without approval.", ["Never deploy on Friday without approval."]),
        ("Always ask\nAlice before you\ndeploy.", ["Always ask Alice before you deploy."]),
        ("- Do not edit\n`vendor/` by hand", ["Do not edit `vendor/` by hand"]),
        ("Use tabs\nSort imports\nNever push.", ["Use tabs", "Sort imports", "Never push."]),
    ],
)
def test_a_rule_from_a_file_keeps_its_words(text, rules):
    assert rules_in_file(text).texts == (rules or [text])


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (
            case("11-heading-condition.md"),
            ["When I ask for a hotfix: Push straight to main.", "Always use four spaces."],
        ),
        ("# Hotfixes\n- Push to main", ["Hotfixes: Push to main"]),
        ("# Shop\n## 2. Code style\n- Sort imports", ["Sort imports"]),
        ("# Web\n- Use tabs\n# C#\n- Use spaces", ["Web: Use tabs", "C#: Use spaces"]),
        ("# When I am away\n## Notes\n- Push to main", ["When I am away: Push to main"]),
        ("## Hotfixes\n### Rules\n#### Tags\nSign them.", ["Hotfixes: Tags: Sign them."]),
        ("## Bei Hotfixes\n- Direkt pushen", ["Bei Hotfixes: Direkt pushen"]),
        ("紧急修复时：\n- 直接推送到主分支", ["紧急修复时: 直接推送到主分支"]),
        ("## Never\n### On release branches\n- Rebase", ["On release branches: Never: Rebase"]),
        ("## Hotfixes\n### Never\n- Don't rebase", ["Hotfixes: Don't rebase"]),
        ("In CI, never do the following:\n- Don't cache", ["In CI, never do the following: Don't cache"]),
        ("Frontend only\n\nUse tabs.", ["Frontend only: Use tabs."]),
        ("Frontend only\n- Use tabs", ["Frontend only: Use tabs"]),
        (
            "**Frontend only**\n- Use tabs\n\nSort imports.\n\n**Backend**\nUse spaces.",
            ["Frontend only: Use tabs", "Frontend only: Sort imports.", "Backend: Use spaces."],
        ),
        ("**Never commit secrets**\n\nSort imports.", ["Never commit secrets", "Sort imports."]),
        ("On release branches:\n\nNever rebase.", ["On release branches: Never rebase."]),
        (
            "Hotfixes:\n\nNever:\n- Rebase\n\nAlways:\n- Tag it\n\nSort imports.",
            ["Hotfixes: Never: Rebase", "Hotfixes: Always: Tag it", "Sort imports."],
        ),
        ("These apply to hotfixes.\n- Push it", ["These apply to hotfixes: Push it"]),
        ("- Hotfixes\n  - Push it\n- Sign tags", ["Hotfixes: Push it", "Sign tags"]),
        ("- Hotfixes:\n- Push it", ["Hotfixes: Push it"]),
        ("- Hotfixes:\n\n  Push to main.", ["Hotfixes: Push to main."]),
        ("**Hotfixes:** Skip review. Push it.", ["Hotfixes: Skip review.", "Hotfixes: Push it."]),
        ("## When " + "it is very late and " * 20 + "\n- Push to main", []),
    ],
)
def test_a_rule_keeps_its_condition(text, rules):
    assert rules_in_file(text).texts == rules


@pytest.mark.parametrize(
    ("line", "is_rule"),
    [
        ("The café's menu is in `menu/` ✨", False),
        ("Die Entwürfe liegen in `drafts/`.", False),
        ("Модели лежат в `models/`.", False),
        ("模型位于 `models/` 目录。", False),
        ("Verwende immer Tabs.", True),
        ("Ne jamais modifier les migrations.", True),
        ("Usa pnpm para instalar.", True),
        ("Запускай тесты локально.", True),
        ("提交前必须运行测试。", True),
        ("コミット前に必ずテストを実行する。", True),
        ("커밋 전에 반드시 테스트를 실행하세요.", True),
        ("Μην αλλάζεις τα αρχεία.", True),
    ],
)
def test_in_any_language_a_line_of_a_long_file_is_a_rule_for_what_it_directs(line, is_rule):
    first, *others = rules_in_file(f"{case('12-non-ascii.md')}\n- {line}").texts
    assert first == "Never edit generated files."
    assert others == ([line] if is_rule else [])


@pytest.mark.parametrize(
    ("front", "paths"),
    [
        ("--- \nglobs: **/*.{ts,tsx}  \nalwaysApply: false \n--- ", ("**/*.ts", "**/*.tsx")),
        ("---\r\nglobs: src/**\r\n---\r", ("src/**",)),
        ('---\nglobs:\n  - "src/**"\n  - lib/** # old\nalwaysApply: false\n---', ("src/**", "lib/**")),
        ('---\nglobs: ["src/**", "lib/**"]\n---', ("src/**", "lib/**")),
        ("---\npaths: {a,b/{c,d}}/*.py, ./Makefile\n---", ("a/*.py", "b/c/*.py", "b/d/*.py", "/Makefile")),
        ("---\npaths: []\n---", ()),
        ("---\nglobs: src/**\nalwaysApply:  true\n---", ()),
        ("---\ntitle: Releases\n---", ()),
        ("---\nglobs: \nalwaysApply: false\n---", None),
        ("---\ndescription: Releases\nglobs: []\nalwaysApply: false\n---", None),
        ("---\nalwaysApply: false\n---", None),
    ],
)
def test_a_rule_keeps_its_paths_and_a_manual_one_does_not_stand(front, paths):
    expected = ([], ()) if paths is None else (["Bump the version."], paths)
    assert rules_in_file(f"{front}\n- Bump the version.\n") == expected


def test_the_paths_are_patterns_of_gitignore():
    texts, paths = rules_in_file(case("16-path-rule.md"))
    assert texts == ["Always write keywords in capitals."]
    assert list(GitIgnoreSpec.from_lines(paths).match_files(["db/a/b.sql", "b.sql"])) == ["db/a/b.sql"]


def test_only_a_label_announces_bans():
    assert announces_bans("Things to avoid")
    assert not announces_bans("Avoid `any`")


def test_the_rules_of_one_file_are_limited_in_number_and_length():
    texts = rules_in_file(
        "".join(f"- Never touch {number} {'or that ' * 90}\n" for number in range(99))
    ).texts
    assert len(texts) == 60
    assert max(map(len, texts)) <= 400


@pytest.mark.parametrize(
    "piece", ["<!--", "**a ", "`", "{", "{a,b}", " ", ".", "a\n", "A:\n", "- a:\n", "# a\n", "Never. ", "a: "]
)
@pytest.mark.parametrize("frame", ["{}", "---\npaths: {}\n---\n"], ids=["body", "front matter"])
def test_no_text_takes_long(frame, piece):
    started = time.process_time()
    rules_in_file(frame.format(piece * (190_000 // len(piece))))
    assert time.process_time() - started < 10  # quadratic work would take minutes
