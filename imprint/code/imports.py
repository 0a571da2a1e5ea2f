"""Which files of a repository a source file imports, by patterns and with no compiler."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

_SCRIPT = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte")
_C = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh", ".m")
SOURCE_ENDINGS = (".py", ".pyi", ".go", ".rs", "go.mod", *_SCRIPT, *_C)

_PYTHON = re.compile(
    r"^[ \t]*(?:from +([\w.]+) +import +(\([^()]{0,2000}\)|[^\n]+)|import +([\w., ]+))", re.M
)
_SCRIPT_PATH = re.compile(r"""\b(?:from|import|require)[ \t]*\(?[ \t]*["']([^"'\n]{1,300})["']""")
_GO = re.compile(r"^import[ \t]*(\([^()]*\)|[^\n]*)|^module +(\S+)", re.M)
_RUST = re.compile(r"^[ \t]*(?:pub(?:\(\w+\))? +)?(?:mod +(\w+) *;|use +([^;]{1,1000});)", re.M)
_INCLUDE = re.compile(r"""^[ \t]*#[ \t]*(?:include|import)[ \t]*(["<][^">\n]+)""", re.M)


def imported_names(path: str, source: str) -> list[str]:
    """What the file imports, as it spells it. For go.mod, the module's name."""
    if path.endswith((".py", ".pyi")):
        return [name for found in _PYTHON.findall(source) for name in _python_names(*found)]
    if path.endswith((".go", "go.mod")):
        return [
            name
            for block, module in _GO.findall(source)
            for name in re.findall(r'"([^"]+)"', block) or [module]
        ]
    if path.endswith(".rs"):
        return [
            name
            for module, use in _RUST.findall(source)
            for name in ([f"self::{module}"] if module else _rust_names(use))
        ]
    return (_INCLUDE if path.endswith(_C) else _SCRIPT_PATH).findall(source)


def _python_names(module: str, members: str, plain: str) -> list[str]:
    names = [part.split()[0] for part in re.sub(r"#.*|[()]", "", members or plain).split(",") if part.strip()]
    return (
        [f"{module.removesuffix('.') if module.strip('.') else module[:-1]}.{name}" for name in names]
        if module
        else names
    )


def _rust_names(use: str) -> list[str]:
    prefix, _, members = re.sub(r"\s+as\s+\w+|\s", "", use).partition("{")
    return [prefix + member.partition("{")[0].strip("}").removesuffix("::") for member in members.split(",")]


class ImportResolver:
    def __init__(self, files: Iterable[str], go_modules: dict[str, str]) -> None:
        """`go_modules` gives the folder of each module name."""
        self._files = set(files)
        self._go_modules = go_modules
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._go_packages: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(self._files):
            self._by_name[posixpath.basename(path)].append(path)
            if path.endswith(".go") and not path.endswith("_test.go"):
                self._go_packages[posixpath.dirname(path)].append(path)

    def implied(self, path: str) -> list[str]:
        """Files of one Go package use each other with no import."""
        if not path.endswith(".go"):
            return []
        tested = path.removesuffix("_test.go") + ".go"
        return [tested] if tested in self._files else self._go_packages.get(posixpath.dirname(path), [])

    def resolve(self, path: str, name: str) -> list[str]:
        if path.endswith(".go"):
            module = max(
                (known for known in self._go_modules if f"{name}/".startswith(f"{known}/")),
                key=len,
                default="",
            )
            folder = _joined(self._go_modules[module], name[len(module) + 1 :]) if module else None
            return self._go_packages.get(folder, []) if folder is not None else []
        if path.endswith((".py", ".pyi")):
            found = self._python(path, name)
        elif path.endswith(".rs"):
            found = self._rust(path, name)
        else:
            found = self._include(path, name) if path.endswith(_C) else self._script(path, name)
        return [first] if (first := next((file for file in found if file in self._files), None)) else []

    def _python(self, path: str, name: str) -> Iterator[str]:
        dots = len(name) - len(name.lstrip("."))
        parts, folder = name[dots:].split("."), posixpath.dirname(path)
        # The last part may be a name inside the module.
        for module in ("/".join(parts), "/".join(parts[:-1])):
            for file in (f"{module}.py", posixpath.join(module, "__init__.py")):
                if dots:
                    yield _joined(folder, "../" * (dots - 1) + file)
                elif module:
                    # A package's own folder is not on the import path, but a folder above it may be.
                    above = ["", *map(str, PurePosixPath(path).parents)]
                    yield from (
                        _joined(top, file)
                        for top in [*above, "src"]
                        if _joined(top, "__init__.py") not in self._files
                    )
                    yield from self._ending_in(file, path) if "/" in module else ()

    def _script(self, path: str, name: str) -> Iterator[str]:
        stem = re.sub(r"\.[cm]?jsx?$", "", name)  # TypeScript imports its own files as .js
        for file in (
            name,
            *(stem + ending for ending in _SCRIPT),
            *(f"{stem}/index{ending}" for ending in _SCRIPT),
        ):
            if name.startswith("."):
                yield _joined(posixpath.dirname(path), file)
            elif name.startswith(("@/", "~/", "src/")):
                yield from self._ending_in(file.removeprefix("@/").removeprefix("~/"), path)

    def _rust(self, path: str, name: str) -> Iterator[str]:
        folder, file = posixpath.split(path)
        module = folder if file in ("mod.rs", "lib.rs", "main.rs") else path.removesuffix(".rs")
        parts = name.split("::")
        if parts[0] == "crate":
            module = f"/{path}".rpartition("/src/")[0].lstrip("/")
            parts[0] = "src" if "/src/" in f"/{path}" else "."
        parts = [{"super": "..", "self": "."}.get(part, part) for part in parts]
        for length in range(len(parts), 0, -1):
            target = _joined(module, "/".join(parts[:length]))
            yield from (f"{target}.rs", f"{target}/mod.rs", f"{target}/lib.rs", f"{target}/main.rs")

    def _include(self, path: str, name: str) -> Iterator[str]:
        if name[0] == '"':
            yield _joined(posixpath.dirname(path), name[1:])
        yield from (
            file
            for file in self._ending_in(name[1:], path)
            if name[0] == '"' or "/" in name or "include/" in file
        )

    def _ending_in(self, ending: str, near: str) -> list[str]:
        """Those in the nearest folder first."""
        found = [
            file
            for file in self._by_name.get(posixpath.basename(ending), ())
            if f"/{file}".endswith(f"/{ending}")
        ]
        return sorted(found, key=lambda file: -len(posixpath.commonprefix([file, near])))


def _joined(folder: str, relative: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, relative))
    return "" if joined == "." else joined
