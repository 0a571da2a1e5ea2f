"""Whether two rules or decisions oppose each other, from what each prescribes, bans, and where."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from imprint.prose import STOP_WORDS
from imprint.stages.rule_files import announces_bans

Opposition = Literal["", "reverses", "narrows"]

# Of each line, a project uses one.
_ALTERNATIVES = """npm pnpm yarn bun
pip uv poetry pipenv conda pdm
tabs spaces
pytest unittest
jest vitest mocha jasmine
playwright cypress selenium
rebase squash merge
black ruff yapf
flake8 ruff pylint
eslint biome
prettier biome
mypy pyright
camelcase snake_case kebab-case pascalcase
single double
named default
absolute relative
english german spanish french portuguese italian russian chinese japanese korean
british american
postgres postgresql mysql sqlite mongodb
kafka rabbitmq
requests httpx aiohttp
axios fetch
docker podman
maven gradle
webpack vite
moment dayjs date-fns luxon
redux zustand mobx
tailwind styled-components sass
rest graphql grpc
utc local
short brief concise detailed verbose long"""
_SAME = {
    "postgresql": "postgres",
    "brief": "short",
    "concise": "short",
    "verbose": "detailed",
    "long": "detailed",
    "db": "database",
}
_IDLE = (
    "always never ever please now on going forward future longer "
    "anymore more again actually just only also ok okay "
    "use using prefer switch switched move moved stick go back chose "
    "choose chosen decided decision pick picked keep "
    "make sure remember here repo project codebase everywhere "
    "everything all every each any fine allowed may must "
    "put edit touch free feel style styling answer answers replies anything whatever "
    "instead stop don dont not no avoid quit let lets run add write want need change plan new rule "
    "mehr nur noch ab jetzt verwenden benutze siempre nunca usa uses sempre toujours jamais "
    "utilise ne pas immer nie nicht bitte всегда никогда не используй"
)
_EXPLAINS = re.compile(r"\b(?:because|since|so that|as it|as they|due to)\b.*|\n.*", re.S)
_CLAUSES = re.compile(
    r"[,;:.!](?:\s|$)| [-–—] | but |(?= (?:instead of|rather than|over|and not|and never)\b)"
)
_BANS = re.compile(
    r"\b(?:never|don'?t|not|no|stop|quit|avoid|drop|skip|ban(?:ned)?"
    r"|forbidden|instead of|rather than|(?<=^ )over"
    r"|nunca|não|jamais|pas|nie|niemals|nicht|keine?|mai|non|никогда|не)\b|不要|别|禁止|ないで|지 ?마"
)
_QUALIFIES = re.compile(
    r"\b(?:in|inside|under|within|for|when|whenever|before|after|on|to|into|unless"
    r"|if|while|during|until|except|outside|as long as)\b"
)
_ANYWHERE = (
    "install installs package packages dependencies deps management indentation indent code commands files"
)


def _stems(text: str) -> frozenset[str]:
    words = (
        _SAME.get(word, word)
        for word in re.findall(
            r"[^\W\u3040-\u9fff](?:[^\W\u3040-\u9fff]|[+#-]|\.(?=\w))*|[\u3040-\u9fff]{2}", text
        )
    )
    return frozenset(re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word).rstrip("t") or word for word in words)


_GROUPS = [_stems(line) for line in _ALTERNATIVES.splitlines()]
_CHOICES = frozenset().union(*_GROUPS)
_IGNORED = _stems(f"{STOP_WORDS} {_IDLE}")
_NO_PLACE = _stems(_ANYWHERE)


class _Stance(NamedTuple):
    does: frozenset[str]
    bans: list[frozenset[str]]
    where: frozenset[str]
    placed_choices: frozenset[str]  # a place in "use npm in Docker", and none in "write in English"


def opposition(old: str, new: str) -> Opposition:
    """`narrows` if the new one is opposite only in some place, so that the old may still hold elsewhere."""
    before, after = _stance(old), _stance(new)
    apart = (before.where - after.where, after.where - before.where)
    if all(any(not word[0].isdigit() for word in words) for words in apart):  # "under 80" is no place
        return ""
    if not (_forbids(before, after) or _forbids(after, before) or _differ_in_choice(before, after)):
        return ""
    return "narrows" if _is_narrower(before, after) else "reverses"


def _is_narrower(before: _Stance, after: _Stance) -> bool:
    """Whether the later one names a place or a condition that the earlier does not."""
    named = before.does.union(*before.bans)
    at_issue = named.union(*(group for group in _GROUPS if group & named))
    added = (after.where - before.where) | (after.placed_choices - at_issue)
    return any(not word[0].isdigit() or not before.where for word in added)


def _with_its_ban(text: str) -> str:
    """A rule file's "Things to avoid: Use npm" bans npm, although a colon parts the two."""
    *leads, item = text.split(": ")
    if not any(map(announces_bans, leads)):
        return text
    return ": ".join([*(lead for lead in leads if not announces_bans(lead)), f"never {item}"])


@lru_cache(maxsize=4096)
def _stance(text: str) -> _Stance:
    does, bans, where = set[str](), list[frozenset[str]](), set[str]()
    choices = set[str]()
    plain = re.sub(
        r"\bfrom (?:now|here) on\b|^no\b[,.! ]+(?=use|always|never|don)",
        " ",
        _with_its_ban(text[:500]).lower().replace("’", "'"),
    )
    plain = re.sub(r"\b(?:switch|mov|migrat)\w* from (\S+) to (\S+)", r"use \2 instead of \1", plain)
    plain = re.sub(
        r"\b(?:fine|ok|okay|want you|need|have|sure|remember|switch\w*|back|decided) to\b", " ", plain
    )
    for clause in _CLAUSES.split(_EXPLAINS.sub("", plain)):
        core, *places = (_stems(part) - _IGNORED for part in _QUALIFIES.split(clause))
        placed = frozenset().union(*places)
        where |= placed - _CHOICES - _NO_PLACE
        core |= placed & _CHOICES
        choices |= placed & _CHOICES
        if _BANS.search(clause):
            bans += [core] if core else []
        else:
            does |= core
    return _Stance(frozenset(does), bans, frozenset(where), frozenset(choices))


def _forbids(one: _Stance, other: _Stance) -> bool:
    """A ban on `pnpm publish` leaves `pnpm` alone, so all that is banned must be prescribed."""
    both_ban = any(banned in other.bans for banned in one.bans)
    return not both_ban and any(banned <= other.does for banned in one.bans)


def _differ_in_choice(one: _Stance, other: _Stance) -> bool:
    rests = [(stance.does | stance.where) - _CHOICES - _NO_PLACE for stance in (one, other)]
    numbers = [{word for word in rest if word[0].isdigit()} for rest in rests]
    rests = [rest - found for rest, found in zip(rests, numbers, strict=True)]
    shared = rests[0] & rests[1]
    if all(numbers) and numbers[0].isdisjoint(numbers[1]) and 2 * len(shared) >= max(*map(len, rests), 1):
        return True
    chosen = ((group & one.does, group & other.does) for group in _GROUPS)
    if any(first and second and first.isdisjoint(second) for first, second in chosen):
        return rests[0] <= rests[1] or rests[1] <= rests[0]
    # "Use X for dates", and "use Y for dates".
    return (
        bool(one.where)
        and one.where == other.where
        and len(one.does) == len(other.does) == 1
        and one.does != other.does
    )
