"""The tags by which the index and a project's columns both test a `Filter`."""

from imprint.core.events import LEFT_OUT
from imprint.core.filters import PERSONAL, RETELLINGS, SURE_FILING, Filter, is_lasting, is_telling
from imprint.core.records import DERIVED, Entry
from imprint.core.tombstones import can_expire
from imprint.language.retractions import may_take_back

_STATEMENTS = ("prompt", "reply", "decision", "fact", "bug")
_HUGE = 1_000_000  # characters


def tags_of(entry: Entry) -> list[str]:
    found = [f"p:{entry.project}", f"l:{entry.layer}", f"k:{entry.kind}"]
    named = {"s": entry.session, "t": entry.topic, "n": entry.namespace, "b": entry.branch}
    found += [f"{prefix}:{value}" for prefix, value in named.items() if value]
    for path in entry.files:
        found.append(f"f:{path}")
        parts = path.split("/")
        found += [f"e:{'/'.join(parts[at:])}" for at in range(max(len(parts) - 3, 1), len(parts))]
    found += [f"c:{concept.lower()}" for concept in entry.concepts]
    is_main = not (entry.namespace or entry.rewound)
    is_memory = entry.layer == "refined" and entry.kind != "proposal"
    is_prompt = entry.kind == "prompt" and entry.source in ("hook", "transcript")
    is_huge = len(entry.text) > _HUGE
    flags = {
        "current": entry.valid_to is None,
        "main": is_main,
        "shared": entry.project != PERSONAL,
        "final": entry.final,
        "typed": is_prompt and not (entry.author or is_huge),
        "telling": is_telling(entry),
        "saved": is_memory and entry.source not in DERIVED,
        "listed": is_memory and not (entry.source in DERIVED and entry.kind in RETELLINGS),
        "expires": can_expire(entry),
        "derived": entry.source in DERIVED,
        "reverses": entry.kind in _STATEMENTS and is_main and may_take_back(entry.text),
        "commits": entry.kind == "command" and "git commit" in entry.text[:1300],
        "exchange": is_main and (entry.kind in ("prompt", "commit") or entry.final) and entry.layer == "base",
        "lasting": is_lasting(entry),
        "unjudged": entry.kind == "fix" and not (entry.basis or entry.pinned or entry.source == "save"),
        "huge_and_whole": is_huge and LEFT_OUT not in entry.text,
        "pinned": entry.pinned,
        "scoped": entry.paths,
        "review": entry.confidence < SURE_FILING,
        "archived": entry.archived,
    }
    return found + [flag for flag, holds in flags.items() if holds]


def file_tags(path: str, *, by_ending: bool) -> tuple[str, ...]:
    """People name a file by the end of its path, and tools by all of it."""
    return (f"f:{path}", f"e:{path}") if by_ending else (f"f:{path}",)


def required_tags(wanted: Filter) -> list[list[str]]:
    """An entry needs one tag from each list."""
    named = {"s": wanted.session, "l": wanted.layer, "t": wanted.topic, "n": wanted.namespace}
    named["b"] = wanted.branch
    projects = [wanted.project, PERSONAL] if wanted.with_personal else [wanted.project]
    choices = [
        [f"p:{project}" for project in projects if wanted.project],
        *([f"{prefix}:{value}"] for prefix, value in named.items() if value),
        *([flag] for flag in wanted.flags),
        [] if wanted.as_of or wanted.every_revision or "archived" in wanted.flags else ["current"],
        [f"k:{kind}" for kind in wanted.kinds],
        [f"c:{concept}" for concept in wanted.concepts],
        [tag for path in wanted.files for tag in file_tags(path, by_ending=True)],
    ]
    return [choice for choice in choices if choice]


def passes(entry: Entry, entry_tags: frozenset[str], wanted: Filter, required: list[list[str]]) -> bool:
    if any(map(entry_tags.isdisjoint, required)) or entry.strength < wanted.min_strength:
        return False
    if 0 < wanted.max_strength < entry.strength:
        return False
    since, moment = entry.valid_from, wanted.as_of
    if wanted.not_session and entry.session == wanted.not_session:
        return False
    if (wanted.after and since < wanted.after) or (wanted.before and since >= wanted.before):
        return False
    return moment is None or (since <= moment and (entry.valid_to is None or moment < entry.valid_to))
