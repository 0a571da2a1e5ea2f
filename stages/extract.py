"""Pre-extract: the files, symbols, concepts, addresses, errors and git refs that an event names."""

import os
import re
from collections.abc import Iterable

from msgspec.structs import replace

from imprint.core.events import Facts, Observation, Place, ToolCall
from imprint.core.paths import in_project
from imprint.language import shell
from imprint.language.error_lines import telling_errors

_SCANNED = 12_000
_MOST = 20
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


def extract(seen: Observation) -> Observation:
    event, call = seen.event, seen.event.call
    acted_on, text, errors = list(event.files), event.text, []
    if call:
        text = call.subject
        if call.action == "command":
            acted_on += _command_files(call.subject)
        if call.outcome == "failed" or (call.action == "command" and shows_output(call)):
            errors = telling_errors(call.output, 4, certain_only=call.outcome != "failed")
        text = "\n".join([text, *errors])
    text = text[:_SCANNED]
    urls = _URL.findall(text) if "://" in text else []
    named, symbols, refs = _words(_URL.sub(" ", text) if urls else text)
    if call and call.action == "edit":
        symbols = _DEFINITION.findall(call.detail[:_SCANNED])
    elif call and call.action == "command" and call.subject.startswith("git "):
        refs += _words(call.output[:200])[2][:1]
    # A command's paths start at its folder. People and models name files from the repository's root.
    place = Place(seen.project, seen.root)
    folder = event.cwd if call else seen.root
    files = _first([in_project(path, event.cwd, place) for path in acted_on], 100)
    files = _first(
        [*files, *(in_project(path, folder, place) for path in named[:_MOST])], max(len(files), _MOST)
    )
    stems = (os.path.basename(path).partition(".")[0].lower() for path in files)
    concepts = [stem for stem in stems if stem not in _COMMON_STEMS] + list(
        filter(_PASCAL.fullmatch, symbols)
    )
    facts = Facts(
        files=files,
        symbols=_first(symbols),
        concepts=_first(concepts),
        urls=_first(url.rstrip(".,;:") for url in urls),
        errors=_first(
            errors if call else (name for name in symbols if name.endswith(("Error", "Exception")))
        ),
        refs=_first(refs),
    )
    return replace(seen, facts=facts)


def files_named(text: str) -> list[str]:
    return _words(_URL.sub(" ", text[:_SCANNED]))[0][:_MOST]


def symbols_named(text: str) -> tuple[str, ...]:
    return _first(_words(text[:_SCANNED])[1])


def shows_output(call: ToolCall) -> bool:
    """False when the output holds the contents of files that were merely read."""
    if call.action == "command":
        steps = shell.steps(call.subject)
        written = {path for step in steps for path in step.writes}  # reading those back is reading its output
        return all(written.intersection(step.reads) for step in steps if step.role in ("read", "search"))
    return call.action not in ("read", "search")


def _command_files(command: str) -> list[str]:
    steps = shell.steps(command)
    paths = [path for step in steps for path in (*step.writes, *step.reads)]
    paths = [path.rpartition(":")[2] for path in paths]  # as in HEAD:a.py
    return [path for path in paths if _is_file(path) or ("/" in path and not set(path) & set("$*{ "))]


def _is_file(word: str) -> bool:
    name = word.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    known = (stem and extension in _KNOWN_EXTENSIONS and word not in _PRODUCTS) or name in _KNOWN_NAMES
    return bool(known) and "*" not in word and "$" not in word


def _words(text: str) -> tuple[list[str], list[str], list[str]]:
    files, symbols, refs = [], [], []
    spaced = text.encode("ascii", "replace").translate(_IN_A_WORD).decode().replace("(", "( ")
    for candidate in dict.fromkeys(_CANDIDATE.findall(f" {spaced}")):
        if candidate.isalpha() and candidate.istitle():
            continue
        word = candidate.rstrip(".(-").lstrip("@")
        if not 2 < len(word) < 300 or (word.isalpha() and word.islower() and candidate[-1] != "("):
            continue
        if "." in word and _is_file(word):
            files.append(word)
        elif _REF.fullmatch(word):
            refs.append(word)
        elif "/" not in word and len(word) < 80:
            name = word.rpartition(".")[2]
            if name.isidentifier() and (candidate[-1] == "(" or _SYMBOL.fullmatch(name)):
                symbols.append(name)
    return files + [name for name in ("Makefile", "Dockerfile") if name in text], symbols, refs


def _first(items: Iterable[str], most: int = _MOST) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, items)))[:most]
