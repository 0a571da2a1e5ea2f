"""Instructions that the user gives again and again, in whatever wording, as proposals."""

import heapq
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.language.instructions import ADDRESS, Instruction, instruction, instructions, points_at_something
from imprint.language.voices import voices
from imprint.language.words import stems
from imprint.providers.vectors import Floats
from imprint.rules.weighing import LAPSED, MOST_SOURCES, closed, live, rule_from

Embed = Callable[[str], Floats]
_Members = NDArray[np.intp]

LEAST_SESSIONS = 3
_MOST_PROMPTS = 4000
_MOST_INSTRUCTIONS = 2000
_MOST_FOUND = 40
# Two instructions are one at this cosine, of which a word in common makes up a part: the rarer, the more.
_ALIKE = 0.75
_FOR_A_RARE_WORD, _LESS_AS_IT_SPREADS = 0.42, 0.1
_THE_SAME = 0.65  # by meaning alone, for the count that is shown
_FOR_A_WORD = 0.25  # where there is no history to show its rarity
_FEW = 100  # among so few instructions, little is alike by chance, so every clause and every word counts
_NEARLY = 0.1
_OFF_CRAFT = 0.4  # the weight of an instruction with no word of the craft in it
_LEAST_FORCE = 0.9
_COMMON = 0.3  # the share of its wordings in which a word helps to say an instruction
_WORD_DIMENSIONS = 384


class Repeat(NamedTuple):
    text: str
    prompts: list[Entry]  # oldest first
    force: float
    sessions: int  # that asked for just this; the other prompts may only share its subject
    known: str = ""  # the rule or proposal that it is


class Meaning:
    """The embedder's vectors for English, and a text's words for the rest or where there is no embedder."""

    def __init__(self, embed: Embed | None = None, dimensions: int = _WORD_DIMENSIONS) -> None:
        self._embed = embed
        self._dimensions = dimensions

    def of(self, text: str) -> Floats:
        if self._embed and all(letter < "\u0250" for letter in text if letter.isalpha()):
            return self._embed(text.lower())
        vector = np.zeros(self._dimensions, np.float32)
        vector[[zlib.crc32(stem.encode()) % self._dimensions for stem in stems(text)]] = 1
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1), np.float32)

    def says_again(self, one: Instruction, known: Instruction) -> bool:
        """Whether it is close to the known one, or fairly close with the same telling words."""
        shared = one.telling & known.telling
        margin = _FOR_A_WORD if shared and shared in (one.telling, known.telling) else 0
        return (
            one.negated == known.negated and float(self.of(one.text) @ self.of(known.text)) + margin >= _ALIKE
        )


def typed_in(project: str) -> Filter:
    """A chat's words were not said to a coding agent, nor a teammate's by the user."""
    return Filter(project=project, layer="base", flags=("main", "typed"))


def repeats(store: Store, project: str, meaning: Meaning) -> list[Repeat]:
    said = _said_in(store.select(typed_in(project), "newest", _MOST_PROMPTS))
    if len({prompt.session for _, prompt in said}) < LEAST_SESSIONS:
        return []
    pool, settled, found = _Pool(said, meaning), list[Instruction](), list[Repeat]()
    for known in _known(Changes(store), project):
        # By all its wordings, since an edit or a model may have left the user's own behind.
        texts = dict.fromkeys(ADDRESS.sub("", version.text) for version in store.versions(known.id))
        wordings = list(map(instruction, texts))
        settled += wordings
        if len(members := pool.like(wordings, known.sources)):
            found.append(pool.take(members, wordings)._replace(known=known.id))
    fresh = (repeat for repeat in pool.groups() if repeat.force >= _LEAST_FORCE)
    for repeat in heapq.nlargest(_MOST_FOUND, fresh, key=lambda repeat: repeat.force):
        wording = instruction(repeat.text)
        if not any(meaning.says_again(wording, other) for other in settled):
            found.append(repeat)
            settled.append(wording)
    return found


def keep_repeats(changes: Changes, project: str, found: list[Repeat]) -> None:
    counted = {repeat.known: repeat for repeat in found}
    for known in live(changes, project, "proposal"):
        repeat = counted.get(known.id)
        cited = (prompt for source in known.sources for prompt in changes.find(source))
        prompts = [*(repeat.prompts if repeat else ()), *filter(_is_typed, cited)]
        recounted = _counted(known, prompts, repeat) if prompts else known
        if known.basis == "repeated" and len({prompt.session for prompt in prompts}) < LEAST_SESSIONS:
            changes.put(archived(known, "orphaned", "too few prompts are behind it", known.valid_from))
        elif recounted != known:
            changes.put(recounted)
    for repeat in (repeat for repeat in found if not repeat.known):
        fields = {"source": "derived", "basis": "repeated", "session": ""}
        made = _counted(
            rule_from(repeat.prompts[-1], repeat.text, "proposal", **fields), repeat.prompts, repeat
        )
        if (earlier := changes.known(made)) is None:
            changes.put(made)
        elif earlier.archived in LAPSED:
            changes.revise(earlier, made)


def repeated_in(asked: list[Instruction], proposals: list[Entry], meaning: Meaning) -> Entry | None:
    """The first of the proposals that a prompt asks for once more."""
    known = ((proposal, instruction(proposal.text)) for proposal in proposals)
    return next(
        (proposal for proposal, said in known if any(meaning.says_again(one, said) for one in asked)), None
    )


def _said_in(prompts: list[Entry]) -> list[tuple[Instruction, Entry]]:
    typed = [(voices(prompt.text).typed, prompt) for prompt in prompts]

    def found(*, loosely: bool) -> list[tuple[Instruction, Entry]]:
        return [(one, prompt) for text, prompt in typed for one in instructions(text, loosely=loosely)]

    if len(orders := found(loosely=False)) < _FEW and len(clauses := found(loosely=True)) < _FEW:
        return clauses
    return orders[:_MOST_INSTRUCTIONS]


def _known(changes: Changes, project: str) -> list[Entry]:
    judged = (entry for entry in closed(changes, project) if entry.archived not in LAPSED)
    rules = [*live(changes, project, "rule"), *live(changes, PERSONAL, "rule")]
    own = (entry for entry in live(changes, project, "proposal") if not entry.author)
    proposals = sorted(own, key=lambda entry: (-entry.force, entry.id))
    return [*rules, *(entry for entry in judged if entry.source != "file"), *proposals]


def _is_typed(entry: Entry) -> bool:
    return entry.kind == "prompt" and not (entry.archived or entry.rewound)


def _counted(entry: Entry, prompts: list[Entry], repeat: Repeat | None) -> Entry:
    force, sessions = (repeat.force, repeat.sessions) if repeat else (0, 0)
    prompts = sorted({prompt.id: prompt for prompt in prompts}.values(), key=lambda p: (p.valid_from, p.id))
    return replace(
        entry,
        sources=tuple(prompt.id for prompt in prompts[-MOST_SOURCES:]),
        sessions=min(max(entry.sessions, sessions, 1), len({prompt.session for prompt in prompts})),
        last_seen=prompts[-1].valid_from,
        force=max(entry.force, round(force, 2)),
    )


class _Pool:
    """The instructions that no rule or proposal accounts for yet."""

    def __init__(self, said: list[tuple[Instruction, Entry]], meaning: Meaning) -> None:
        self._said = said
        self._meaning = meaning
        self._vectors = np.array([meaning.of(one.text) for one, _ in said])
        self._sessions = np.unique([prompt.session for _, prompt in said], return_inverse=True)[1]
        self._negated = np.array([one.negated for one, _ in said])
        self._weights = np.array([1 if one.of_craft else _OFF_CRAFT for one, _ in said])
        self._free = np.ones(len(said), bool)
        self._having: dict[str, list[int]] = {}
        for at, (one, _) in enumerate(said):
            for word in self._words(one):
                self._having.setdefault(word, []).append(at)

    def like(self, wordings: list[Instruction], cited: tuple[str, ...]) -> _Members:
        """A prompt that was counted once stays with its rule, although it is like another wording of it."""
        bonus = np.array([2 * _NEARLY if prompt.id in cited else 0 for _, prompt in self._said])
        near = (self._near(one, self._meaning.of(one.text), self._words(one), bonus) for one in wordings)
        return np.unique(np.concatenate([np.zeros(0, np.intp), *near]))

    def groups(self) -> Iterator[Repeat]:
        """Each gathers around one instruction and one of its words. The most forceful choose first."""
        seeds = {
            (one.text.lower(), word): at
            for at, (one, _) in enumerate(self._said)
            for word in self._words(one)
        }
        queue = [(-self._force(self._around(at, word)), at, word) for (_, word), at in seeds.items()]
        heapq.heapify(queue)
        while queue and queue[0][0]:
            promised, at, word = heapq.heappop(queue)
            if (force := self._force(members := self._around(at, word))) >= -promised:
                yield self.take(members)
            else:  # others have taken some of its members
                heapq.heappush(queue, (-force, at, word))

    def take(self, members: _Members, wordings: Sequence[Instruction] = ()) -> Repeat:
        """In the wording that has the most of what they share, and the least besides."""
        self._free[members] = False
        said = [self._said[at] for at in members[::-1]]
        uses = Counter(word for one, _ in said for word in stems(one.text))
        texts = [one.text for one, _ in said if one.directs] or [said[0][0].text]

        def fit(text: str) -> float:
            shared = sum(uses[word] / len(said) - _COMMON for word in stems(text))
            return shared - _COMMON if points_at_something(text) else shared

        text = max(texts, key=fit)
        meant = np.array([self._meaning.of(one) for one in [one.text for one in wordings] or [text]])
        same = members[(self._vectors[members] @ meant.T).max(axis=1) >= _THE_SAME]
        return Repeat(
            text, [prompt for _, prompt in said], self._force(members), len(set(self._sessions[same]))
        )

    def _words(self, one: Instruction) -> frozenset[str]:
        return one.keys if len(self._said) < _FEW else one.telling

    def _around(self, at: int, word: str) -> _Members:
        if not (self._free[at] and self._said[at][0].directs):
            return np.zeros(0, np.intp)
        one = self._said[at][0]
        return self._near(one, self._vectors[at], one.keys if len(self._said) < _FEW else frozenset([word]))

    def _near(
        self, one: Instruction, vector: Floats, words: frozenset[str], bonus: Floats | float = 0
    ) -> _Members:
        likeness = self._vectors @ vector + bonus
        shared = np.zeros(len(self._said))
        for having in filter(None, map(self._having.get, words)):
            spread = math.log(max(len(having) / LEAST_SESSIONS, 1))
            shared[having] = np.maximum(shared[having], _FOR_A_RARE_WORD - _LESS_AS_IT_SPREADS * spread)
        likeness += shared
        return np.flatnonzero(self._free & (self._negated == one.negated) & (likeness >= _ALIKE))

    def _force(self, members: _Members) -> float:
        """The number of sessions, less for a loose group and for one that is about the product."""
        sessions = len(set(self._sessions[members]))
        if sessions < LEAST_SESSIONS:
            return 0
        closeness = float(np.linalg.norm(self._vectors[members].mean(axis=0))) ** 2
        return sessions * closeness * float(self._weights[members].mean())
