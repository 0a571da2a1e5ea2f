"""Whether two rules or decisions oppose each other, from what each prescribes, bans, and where."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from imprint.language.rule_text import announces_bans
from imprint.language.words import folded, is_negated, stem_set

Opposition = Literal["", "reverses", "doubtful"]


def _groups(lines: str) -> list[frozenset[str]]:
    return [stem_set(line) for line in lines.splitlines()]


# Nobody can obey two of one line.
_EXCLUSIVE = _groups("""npm pnpm yarn bun
pip uv poetry pipenv pdm
tabs spaces
single double
camelcase snake_case pascalcase
english german spanish french portuguese italian russian chinese japanese korean
british american""")
# A project mostly has one of each line, but may have two.
_RIVALS = _groups("""pytest unittest
jest vitest mocha
playwright cypress selenium
flake8 ruff pylint
eslint biome
mypy pyright
postgres mysql sqlite mongodb
kafka rabbitmq
requests httpx
axios fetch
docker podman
maven gradle
webpack vite
moment dayjs luxon
redux zustand mobx
rest graphql grpc""")
_CHOICES = frozenset().union(*_EXCLUSIVE, *_RIVALS)
_IDLE = stem_set(
    "actually again allowed also always anymore avoid back choose chose chosen codebase decided "
    "decision dont each ever every everywhere fine forward go going here instead just lets longer make "
    "may more must never no not now ok okay only over pick please prefer project quit rather remember "
    "repo stick stop sure switch use using want"
)
_ANYWHERE = stem_set("install packages dependencies deps management indentation code everything")
_EXPLAINS = re.compile(r"\b(?:because|since|so that|as it|as they|due to)\b.*|\n.*", re.S)
_REPLACES = r"(?:instead of|rather than|over|(?<=, )not|and not|(?<=, )never(?= \S+$))\b"
_CLAUSES = re.compile(rf"[,;:.!](?:\s|$)| [-–—] | but | (?={_REPLACES})| and ")
_IN_PLACE_OF = re.compile(r"\s*(?:instead of|rather than|over|(?:and )?not|never(?= \S+$))\b")
_LEADS_UP = re.compile(
    r"\bfrom (?:now|here) on\b|^no[,.!] "
    r"|\b(?:fine|ok|okay|want you|need|have|sure|remember|switch\w*|back|moved|migrated|decided) to\b"
)
_QUALIFIES = re.compile(
    r"\b(?:in|inside|under|within|for|when|whenever|on|to|into|if|while|during|as long as"
    r"|(?=(?:before|after|unless|until|except|outside|without) ))\b"
)


class _Stance(NamedTuple):
    does: frozenset[str]
    bans: frozenset[frozenset[str]]
    where: frozenset[str]
    replaces: bool  # "X instead of Y", or "again"
    demands: int  # how many separate things it asks for


def opposition(old: str, new: str) -> Opposition:
    """`reverses` only if the new one leaves nothing of the old to obey. The user judges a `doubtful` one."""
    before, after = _stance(old), _stance(new)
    if before.where - after.where and after.where - before.where:
        return "doubtful" if _differ_in_a_number(before, after) else ""
    if _contradict(before, after):
        # "Always push" leaves "never push to main" alone, but "never push" ends "push to main".
        covers = after.where == before.where or (
            after.where < before.where and (after.bans or after.replaces)
        )
        return "reverses" if covers and before.demands == 1 else "doubtful"
    is_rival = _choose_apart(before, after, _RIVALS) or _differ_in_a_number(before, after)
    return "doubtful" if is_rival else ""


def say_the_same(one: str, other: str) -> bool:
    first, second = _stance(one), _stance(other)
    return first[:3] == second[:3] and bool(first.does or first.bans)


def answer_one_question(one: str, other: str) -> bool:
    """ "Chose X for dates", and "chose Y for dates"."""
    first, second = _stance(one), _stance(other)
    is_pair = len(first.does) == len(second.does) == 1 and first.does != second.does
    return is_pair and bool(first.where) and first.where == second.where


def _contradict(before: _Stance, after: _Stance) -> bool:
    """A ban on `pnpm publish` leaves `pnpm` alone, and one on a type leaves type hints alone."""
    if before.bans & after.bans and before.does == after.does:
        return False
    replaced = after.replaces and any(ban <= before.does for ban in after.bans)
    return (
        replaced
        or before.does in after.bans
        or after.does in before.bans
        or _choose_apart(before, after, _EXCLUSIVE)
    )


def _choose_apart(one: _Stance, other: _Stance, groups: list[frozenset[str]]) -> bool:
    """They say the same but for one choice."""
    first, second = (one.does - other.does) - _ANYWHERE, (other.does - one.does) - _ANYWHERE
    return bool(first and second) and any(first | second <= group for group in groups)


def _differ_in_a_number(one: _Stance, other: _Stance) -> bool:
    first, second = one.does | one.where, other.does | other.where
    return not (one.bans or other.bans) and all(
        apart and all(word[0].isdigit() for word in apart) for apart in (first - second, second - first)
    )


def _with_its_ban(text: str) -> str:
    """A rule file's "Things to avoid: Use npm" bans npm, although a colon parts the two."""
    *leads, item = text.split(": ")
    if not any(map(announces_bans, leads)):
        return text
    return ": ".join([*(lead for lead in leads if not announces_bans(lead)), f"never {item}"])


def _plain(text: str) -> str:
    plain = _EXPLAINS.sub("", folded(_with_its_ban(text[:500]))).strip(" .!")
    plain = re.sub(r"\b(?:switch|mov|migrat)\w* from (\S+) to (\S+)", r"use \2 instead of \1", plain)
    plain = re.sub(r" --?(?=\w)", " flag_", plain)  # or `-i` would be taken for a word
    plain = re.sub(r"^replace (\S+) (?:with|by) (\S+)", r"use \2 instead of \1", plain)
    plain = re.sub(r"\b(?:in place of|which replaces)\b", "instead of", plain).replace("any more", "anymore")
    return _LEADS_UP.sub(" ", plain)


@lru_cache(maxsize=4096)
def _stance(text: str) -> _Stance:
    plain = _plain(text)
    does, bans, where = set[str](), set[frozenset[str]](), set[str]()
    replaces = bool(re.search(r"\b(?:again|instead)$|^(?:stop using|no more)\b", plain))
    demands, banning = 0, False
    for clause in _CLAUSES.split(plain):
        core, *places = (stem_set(part) - _IDLE for part in _QUALIFIES.split(clause))
        placed = frozenset().union(*places)
        # "In English" is a choice, and "in Docker" a place.
        chosen = placed & frozenset().union(*_EXCLUSIVE) if core.isdisjoint(_CHOICES) else frozenset()
        where |= placed - chosen - _ANYWHERE
        is_replaced = bool(does and _IN_PLACE_OF.match(clause))
        replaces |= is_replaced and not clause.lstrip().startswith("over")  # which only ranks the two
        demands += bool(core | chosen) and not is_replaced
        banning = is_replaced or is_negated(clause) or (banning and len(clause.split()) == 1)
        if banning:
            bans |= {core | chosen} - {frozenset()}
        else:
            does |= core | chosen
    return _Stance(frozenset(does), frozenset(bans), frozenset(where), replaces, demands)
