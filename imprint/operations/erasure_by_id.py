"""An erasure by id needs few of the journal's lines: those that name what goes, or a session of it."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from imprint.core.ports import Store
from imprint.core.records import source_mark
from imprint.operations.erasure_plan import Target
from imprint.operations.erasure_survey import Survey
from imprint.sinks.journal.excerpt import Excerpt

_TOLD = b'"type":"injection"'
_MOST_NEEDLES = 100  # with more, decoding every line is quicker


def hints_for(store: Store, ids: Iterable[str]) -> frozenset[str]:
    """What the survey will probably come to ask for. Each that it is not given may cost another reading."""
    named = [entry for one in ids for entry in store.find(one)]
    derived = [entry for one in named for entry in store.find(source_mark(one.id))]
    return frozenset(name for entry in (*named, *derived) for name in (entry.id, entry.session))


def survey_by_id(journal: Path, target: Target) -> tuple[Survey, list[Path]] | None:
    """With the segments that must change. None if only a reading of every line can tell."""
    excerpt, needles = Excerpt(journal), {_TOLD, *map(_needle, target.ids | target.hints)}
    while target.ids and not target.text and len(needles) <= _MOST_NEEDLES:
        excerpt.widen(needles)
        found = Survey(excerpt.lines, target)
        if not excerpt.is_sound or not target.ids <= found.names:
            break
        if (needles := set(map(_needle, found.names))) <= excerpt.needles:
            return found, [
                segment
                for segment, lines in excerpt.by_segment.items()
                if any(found.plan.cleaned(one) != one for line in lines.values() for one in line.put)
            ]
    return None


def _needle(name: str) -> bytes:
    return msgspec.json.encode(name)[1:-1] or b'"session":""'
