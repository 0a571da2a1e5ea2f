"""The first page: what a project's sessions are told, or with none chosen, the projects."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from imprint import api
from imprint.core.records import SHORT_ID
from imprint.dashboard.page import Filled, Page
from imprint.recall.brief import COMMANDS

_MOST_RULES, _MOST_PROPOSALS = 12, 5
_MOST_SESSIONS, _SESSIONS_TRIED = 3, 12
_MOST_LATER = 5  # of a session's injections, after its first
_PROJECTS_ON_A_PAGE = 50
_LABELLED = re.compile(rf"- \[(.{{0,200}}?) · id (\w{{{SHORT_ID}}})\] (.*)")


class Line(NamedTuple):
    """Of a text that is written for an agent."""

    heading: str
    words: str
    label: str = ""  # whose words they are
    id: str = ""  # the short one


async def overview(page: Page) -> Filled:
    opt_in = (await page.call("settings")).values["opt_in"]
    shared = {"status": await page.call("status"), "opt_in": opt_in}
    if not page.project:
        projects = sorted((await page.call("projects")).projects, key=lambda one: not one.capture)
        listed, pager = page.part_of(projects, _PROJECTS_ON_A_PAGE)
        return "projects", shared | {"listed": listed, "pager": pager}
    chosen: api.Project = await page.call("project")
    rules: api.Rules = await page.call("rules")
    proposals: api.Rules = await page.call("rules", proposed=True, recount=False)
    whole: api.Brief = await page.call("brief")
    brief = [line for line in lines_of(whole.text) if line.heading not in ("Standing rules", COMMANDS.label)]
    told = await _last_told(page)
    injections = [injection for _, one in told for injection in one.injections]
    ids = [line.id for line in brief if line.id] + [known for one in injections for known in one.entries]
    named = await page.call("lookup", ids=ids, detail="full")
    return "overview", shared | {
        "chosen": chosen,
        "brief": brief,
        "commands": whole.commands,
        "forgotten_commands": whole.forgotten_commands,
        "commands_heading": COMMANDS.label,
        "rules": rules.results[:_MOST_RULES],
        "rule_count": rules.total,
        "proposals": proposals.results[:_MOST_PROPOSALS],
        "proposal_count": proposals.total,
        "told": told,
        "lines_of": lines_of,
        "named": {known: entry for entry in named.entries for known in (entry.id, entry.id[:SHORT_ID])},
    }


def lines_of(text: str) -> list[Line]:
    """Of a brief or an injection, without the frame around them."""
    lines, heading = list[Line](), ""
    for line in text.partition("</imprint-memory>")[0].splitlines():
        if labelled := _LABELLED.fullmatch(line):
            lines.append(Line(heading, labelled[3], labelled[1], labelled[2]))
        elif line.startswith("## ") or (line.endswith(":") and not line.startswith("- ")):
            heading = line.removeprefix("## ").removesuffix(":").partition(" (")[0]
        elif line.startswith(" ") and lines:
            lines[-1] = lines[-1]._replace(words=f"{lines[-1].words.rstrip('.')}. {line.strip()}")
        elif heading and line:
            lines.append(Line(heading, line.removeprefix("- ")))
    return lines


async def _last_told(page: Page) -> list[tuple[api.Session | None, api.Told]]:
    """A session that has only just started has been told something, but is not listed yet."""
    listed = {one.id: one for one in (await page.call("sessions", limit=_SESSIONS_TRIED)).sessions}
    found: dict[str, api.Told] = {}
    for session in ("", *listed):
        if len(found) < _MOST_SESSIONS and (told := await page.call("told", session=session)).injections:
            first, *later = told.injections
            found[told.session] = replace(told, injections=[first, *later[-_MOST_LATER:]])
    return [(listed.get(session), told) for session, told in found.items()]
