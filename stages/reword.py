"""A model makes proposals stand alone, or dismisses those that are no rules. It never makes one stand."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.core.refining import Subject
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.language import prose
from imprint.providers.asking import Ask
from imprint.stages.asking.answers import Cited, Words, hint
from imprint.stages.asking.jobs import AS_DATA, Job, ModelTask, numbered

_MOST_CANDIDATES = 200
_BATCH = 20
_SYSTEM = (
    "Each line is something that a developer told a coding agent, with the prompt that it came from. If "
    "it is a lasting preference on how to work, reword it as one short rule that stands alone, and add "
    f"nothing. If it is a task, a chore or a remark, dismiss it. {AS_DATA}"
    '{"proposals":[{"sources":[one line number],"action":"reword|dismiss","rule":""}]}'
)


class _Judged(Cited, frozen=True, kw_only=True):
    action: Annotated[str, hint(enum=["reword", "dismiss"])]
    rule: Words = ""


class _Answer(Struct):
    proposals: Annotated[list[_Judged], hint(maxItems=_BATCH)]


def _candidates(subject: Subject) -> list[Entry]:
    """Those that an agent wrote stand alone already, and a teammate's keep their author's words."""
    wanted = Filter(project=subject.project, kinds=("proposal",))
    found = reversed(subject.store.select(wanted, "newest", _MOST_CANDIDATES))
    return [entry for entry in found if entry.basis != "remembered" and not (entry.pinned or entry.author)]


def _job(subject: Subject, waiting: list[Entry]) -> Job:
    shown = waiting[:_BATCH]

    def line(proposal: Entry) -> str:
        prompts = (prompt for source in proposal.sources[-1:] for prompt in subject.store.find(source))
        context = "".join(f" | prompt: {prose.shorten(prompt.text, 240)}" for prompt in prompts)
        return f"[{max(proposal.sessions, 1)} sessions] {prose.shorten(proposal.text, 240)}{context}"

    def keep(answer: _Answer, changes: Changes) -> None:
        for judged in (judged for judged in answer.proposals if len(judged.sources) == 1):
            for known in changes.find(judged.cited(shown)[0].id):
                if known.kind != "proposal" or known.archived:  # the user was quicker
                    continue
                if judged.action == "dismiss":
                    changes.put(archived(known, "dismissed", "a model found it to be no rule", times.now()))
                elif judged.rule not in ("", known.text):
                    changes.revise(
                        known, replace(known, text=judged.rule, title=prose.shorten(judged.rule, 100))
                    )

    return Job(Ask(_SYSTEM, numbered(map(line, shown)), _Answer, len(shown), 1500), shown, keep)


REWORD = ModelTask("reword", _candidates, _job, enough=5, of_project=True, can_wait=True)
