"""The files, symbols, addresses and git refs that a text names."""

import re
from collections.abc import Iterable
from os.path import basename
from typing import NamedTuple

from imprint.language.words import STOP_WORDS

SCANNED = 12_000
MOST_NAMES = 20
_EXTENSIONS = (
    "py pyi ipynb js jsx mjs cjs ts tsx vue svelte go mod sum rs c h cc cpp hpp cs java kt scala "
    "swift rb php ex exs erl hs lua dart zig sh bash zsh ps1 sql proto graphql html css scss md mdx "
    "rst txt json jsonl yaml yml toml ini cfg conf xml csv lock tf gradle cmake mk nix"
)
_KNOWN_EXTENSIONS = frozenset(_EXTENSIONS.split())
_KNOWN_NAMES = frozenset({"Makefile", "Dockerfile", "Gemfile", "Justfile", ".gitignore", ".env"})
_PRODUCTS = frozenset(
    {"Node.js", "Next.js", "Vue.js", "React.js", "Nuxt.js", "Three.js", "node.js", "Express.js"}
)
_COMMON_STEMS = frozenset({"index", "main", "__init__", "mod", "lib", "readme", "package", "go"})
# One pass finds every word that could be more than prose. It is linear: it never backtracks.
_IN_A_WORD = bytes(byte if bytes([byte]).isalnum() or byte in b"_./~@#+-(" else 32 for byte in range(256))
_CANDIDATE = re.compile(r" ([a-zA-Z]?+[a-z]*+[A-Z0-9_./~#(][^ ]*+|[A-Z][^ ]*+)")
_URL = re.compile(r"https?://[^\s<>\"'`)\]]{3,500}")
_SYMBOL = re.compile(r"[A-Za-z_]\w*(?:[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z])\w*")
_PASCAL = re.compile(r"(?:[A-Z][a-z0-9]+){2,}")
_REF = re.compile(
    r"#\d{1,6}|(?=.*[a-f])(?=.*\d)[0-9a-f]{7,40}|(?:origin|feat|feature|fix|bugfix|release)/[\w./-]+"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|func|fn|function|interface|struct|enum) +(?:\([^()\n]{0,80}\) )?(\w{3,80})"
)
_QUOTED = re.compile(r"['\"`]([\w@./-]{3,60})['\"`]")
_TEST = re.compile(r"(?i)(?:\b|_)(?:tests?|spec)(?:\b|_)")
_PARTS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_OF_ANY_ERROR = frozenset(
    f"{STOP_WORDS} error errors exception fail failed failure test tests spec src lib index main "
    "internal cmd pkg not cannot".split()
)


class Names(NamedTuple):
    files: list[str]
    symbols: list[str]
    refs: list[str]


def names_in(text: str) -> Names:
    files, symbols, refs = [], [], []
    spaced = text.encode("ascii", "replace").translate(_IN_A_WORD).decode().replace("(", "( ")
    for candidate in dict.fromkeys(_CANDIDATE.findall(f" {spaced}")):
        if candidate.isalpha() and candidate.istitle():
            continue
        word = candidate.rstrip(".(-").lstrip("@")
        if not 2 < len(word) < 300 or (word.isalpha() and word.islower() and candidate[-1] != "("):
            continue
        if "." in word and is_file(word):
            files.append(word)
        elif _REF.fullmatch(word):
            refs.append(word)
        elif "/" not in word and len(word) < 80:
            name = word.rpartition(".")[2]
            if name.isidentifier() and (candidate[-1] == "(" or _SYMBOL.fullmatch(name)):
                symbols.append(name)
    return Names(files + [name for name in ("Makefile", "Dockerfile") if name in text], symbols, refs)


def files_named(text: str) -> list[str]:
    return names_in(without_urls(text[:SCANNED])).files[:MOST_NAMES]


def symbols_named(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names_in(text[:SCANNED]).symbols))[:MOST_NAMES]


def symbols_defined(code: str) -> list[str]:
    return _DEFINITION.findall(code[:SCANNED])


def urls_in(text: str) -> list[str]:
    return [url.rstrip(".,;:") for url in _URL.findall(text)]


def without_urls(text: str) -> str:
    return _URL.sub(" ", text)


def concepts_of(files: Iterable[str], symbols: Iterable[str]) -> list[str]:
    stems = (basename(path).partition(".")[0].lower() for path in files)
    return [*(stem for stem in stems if stem not in _COMMON_STEMS), *filter(_PASCAL.fullmatch, symbols)]


def quoted_names(text: str) -> list[str]:
    return _QUOTED.findall(text)


def name_parts(text: str) -> set[str]:
    """The words that its names are made of, but for those that any error has."""
    return {part.lower() for part in _PARTS.findall(text[:2000])} - _OF_ANY_ERROR


def is_exception(symbol: str) -> bool:
    return symbol.endswith(("Error", "Exception"))


def has_a_test(paths: Iterable[str]) -> bool:
    return any(map(_TEST.search, paths))


def is_file(word: str) -> bool:
    name = word.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    known = (stem and extension in _KNOWN_EXTENSIONS and word not in _PRODUCTS) or name in _KNOWN_NAMES
    return bool(known) and "*" not in word and "$" not in word
