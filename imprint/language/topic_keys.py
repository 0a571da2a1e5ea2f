"""Topic keys: their one spelling, and suggestions in the form `family/slug`."""

import re

_LONGEST = 120
_FAMILIES = {
    "architecture": "architecture design adr refactor boundary",
    "bug": "bug bugfix fix hotfix incident regression crash panic",
    "decision": "decision decided chose choice tradeoff",
    "pattern": "pattern convention guideline naming",
    "config": "config configuration setup environment infra ci",
    "discovery": "discovery investigation investigate found",
    "learning": "learning learned lesson",
    "session": "session",
    "explore": "explore exploration",
}


def normal_key(key: str) -> str:
    return "-".join(key.lower().split())[:_LONGEST]


def suggested_key(kind: str, title: str, text: str) -> str:
    kind_words = _words(kind)
    family = _family(kind_words) or _family(_words(f"{title} {text}")) or "-".join(kind_words) or "topic"
    slug = _words(title) or _words(text)[:8]
    slug = slug[1:] if slug[:1] == [family] else slug
    return normal_key(f"{family}/{'-'.join(slug) or 'general'}")


def _family(words: list[str]) -> str:
    return next((name for name, cues in _FAMILIES.items() if not set(cues.split()).isdisjoint(words)), "")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text[:2000].lower())
