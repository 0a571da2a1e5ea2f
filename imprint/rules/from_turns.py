"""Rules and proposals from what the user typed, and from what the agent says of it."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import SHORT_ID, Entry, Session
from imprint.history.changes import Changes
from imprint.language.remembered import approves, remembered, supports
from imprint.language.slash_commands import asserted, dictates, is_command
from imprint.language.stance import opposition, say_the_same
from imprint.language.stated import LIKELY, POSSIBLE, SURE, Stated, reversals, stated
from imprint.language.words import stems
from imprint.rules.weighing import closed, keep, live, rule_from, strength_of

# How proposals rank, beside repeats, whose force is about their number of sessions.
FORCES = {SURE: 0.0, LIKELY: 3.0, POSSIBLE: 1.5}
_UNSUPPORTED_FORCE = 2.0
_MOST_IN_A_TURN = 20
_LONGEST_TURN = timedelta(hours=4)


def note_prompt(changes: Changes, prompt: Entry) -> tuple[str, ...]:
    """Returns the sentences that live on as rules."""
    if is_command(prompt.text):  # it is about the memory, so neither it nor its reply is told as work
        return (prompt.text,)
    found = stated(prompt.text)
    quoted = {sentence for one in found if one.sureness == SURE for sentence in one.said}
    found += [one for one in _overturning(changes, prompt) if quoted.isdisjoint(one.said)]
    for one in found:
        kind = "rule" if one.sureness == SURE else "proposal"
        keep(changes, rule_from(prompt, one.text, kind, basis="said", sessions=1, force=FORCES[one.sureness]))
    return tuple(dict.fromkeys(sentence for one in found if one.sureness == SURE for sentence in one.said))


def note_reply(changes: Changes, reply: Entry) -> tuple[str, ...]:
    """Returns its `Remembered:` lines. A web page can cause one, so the user must be behind it."""
    lines = {} if reply.namespace else remembered(reply.text)
    prompts = _typed_in_turn(changes, reply.session, reply.turn) if lines else []
    for text in lines.values():
        known = _drawn_from(changes, prompts, text)
        if _is_supported(changes, prompts, text, known.text if known else ""):
            sources = tuple(prompt.id for prompt in prompts)
            keep(changes, rule_from(reply, text, basis="remembered", sources=sources, sessions=1), known)
        else:
            keep(changes, rule_from(reply, text, "proposal", basis="remembered", force=_UNSUPPORTED_FORCE))
    return tuple(lines)


def vouched_for(changes: Changes, rule: Entry, session: str) -> list[Entry]:
    """The prompts of the open turn, if they support a rule that an agent saves, or approve it by its id."""
    for candidate in possible_callers(changes.store, session, rule.project):
        prompts = _typed_in_turn(changes, candidate.id, candidate.turn)
        is_unchanged = any(known.text == rule.text for known in changes.store.find(rule.id))
        is_approved = is_unchanged and approves((asserted(p.text) for p in prompts), rule.id[:SHORT_ID])
        if is_approved or _is_supported(changes, prompts, rule.text):
            return prompts
    return []


def agents_save(changes: Changes, saved: Entry) -> Entry:
    """A rule that an agent saves, or writes over another, is only proposed unless the user is behind it."""
    known = changes.known(saved) if saved.key else None
    if "rule" not in (saved.kind, known and known.kind):
        return saved
    if prompts := vouched_for(changes, saved, saved.session):
        return replace(saved, basis="remembered", sources=tuple(prompt.id for prompt in prompts), sessions=1)
    unsure = replace(saved, kind="proposal", strength=strength_of("proposal"), key="", pinned=False)
    return replace(unsure, basis="remembered", force=_UNSUPPORTED_FORCE)


def possible_callers(store: Store, session: str, project: str) -> list[Session]:
    """An MCP server outlives the session that started it, or is never told its id."""
    if (known := store.sessions.get(session)) and known.working:
        return [known]
    working = (
        one for one in list(store.sessions.values()) if one.working and project in (one.project, PERSONAL)
    )
    return [one for one in working if times.now() - one.last_seen < _LONGEST_TURN]


def _typed_in_turn(changes: Changes, session: str, turn: str) -> list[Entry]:
    wanted = Filter(session=session, kinds=("prompt", "automated"), layer="base", flags=("main",))
    requests = [entry for entry in changes.select(wanted, _MOST_IN_A_TURN) if not entry.sources]
    has_turns = turn and all(entry.turn for entry in requests[-1:])
    in_turn = [entry for entry in requests if entry.turn == turn] if has_turns else requests[-1:]
    return [entry for entry in in_turn if entry.kind == "prompt"]


def _is_supported(changes: Changes, prompts: list[Entry], text: str, also: str = "") -> bool:
    """To overturn a rule, all its words must be the user's. What they dropped, only they bring back."""
    if not prompts:
        return False
    if any(dictates(prompt.text, text) for prompt in prompts):
        return True
    project = prompts[0].project
    if any(old.archived == "forgotten" and say_the_same(old.text, text) for old in closed(changes, project)):
        return False
    opposes = any(opposition(old.text, text) for old in live(changes, project, "rule"))
    return supports((asserted(prompt.text) for prompt in prompts), text, also, in_full=opposes)


def _overturning(changes: Changes, prompt: Entry) -> Iterable[Stated]:
    for one in reversals(prompt.text):
        if any(opposition(old.text, one.text) == "reverses" for old in live(changes, prompt.project, "rule")):
            yield one


def _drawn_from(changes: Changes, prompts: list[Entry], text: str) -> Entry | None:
    """The rule or proposal that these prompts gave or repeated, and that the text words anew."""
    if not prompts:
        return None
    ids, words = {prompt.id for prompt in prompts}, set(stems(text))

    def shared(known: Entry) -> float:
        own = set(stems(known.text))
        return len(own & words) / max(min(len(own), len(words)), 1)

    known = (entry for kind in ("rule", "proposal") for entry in live(changes, prompts[0].project, kind))
    drawn = [entry for entry in known if not ids.isdisjoint((*entry.sources, *entry.raised))]
    drawn = [entry for entry in drawn if not opposition(entry.text, text)]
    return max((entry for entry in drawn if shared(entry) >= 0.5), key=shared, default=None)
