"""Looking for a text in a folder, also where it is compressed."""

import re
from contextlib import suppress
from pathlib import Path

import tantivy
from lancedb import connect

from imprint.sinks.journal.packing import unpacked


def holders(folder, marker):
    """Which top-level parts of the folder hold it: raw, in zstd, in any version of a table, or in tantivy."""
    folder, found = Path(folder), set()
    assert folder.is_dir(), "a folder that is not there would hold nothing"
    for path in folder.rglob("*"):
        part = path.relative_to(folder).parts[0]
        with suppress(FileNotFoundError):
            if path.is_file() and marker.lower().encode() in unpacked(path.read_bytes()).lower():
                found.add(part)
        if (
            path.suffix == ".lance"
            and any(path.glob("_versions/*.manifest"))  # a killed writer may have made none
            and in_any_version(connect(path.parent).open_table(path.stem), marker)
        ):
            found.add(part)
    if (folder / "tantivy/meta.json").exists():
        index = tantivy.Index.open(str(folder / "tantivy"))
        if index.searcher().doc_freq("body", marker.lower()):  # it counts deleted documents too
            found.add("tantivy")
    return found


def in_any_version(table, marker):
    for version in table.list_versions():
        table.checkout(version["version"])
        if re.search(re.escape(marker), str(table.to_arrow().to_pylist()), re.I):
            return True
    return False


def has_hidden_rows(folder):
    """A deleted row's bytes stay in a data file that no query reaches, until the table is vacuumed."""
    return any(Path(folder).rglob("_deletions/*"))
