"""The data directory: where things are, and whether this version may open it."""

import json
import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

from imprint.core.errors import ImprintError
from imprint.core.flushing import flush, sync_folder
from imprint.core.records import FORMAT_VERSION, digest

SOCKET_NAME = "imprint.sock"
_SHORTEST_SECRET = 32  # what is left of a file that was cut short could be guessed
_LONGEST_SOCKET_PATH = 100  # macOS allows 103 bytes and Linux 107


class DataDir:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("IMPRINT_DATA_DIR") or "~/.imprint"
        self.path = Path(os.path.abspath(os.path.expanduser(chosen)))
        self.config = self.path / "config.toml"
        self.identity = self.path / "identity.txt"
        self.switches = self.path / "switches.json"
        self.changed_settings = self.path / "changed-settings.ndjson"
        self.withheld = self.path / "withheld"
        self.installed = self.path / "installed.json"
        self.manifest = self.path / "store.json"
        self.secret = self.path / "secret"
        self.program = self.path / "program"
        self.update_check = self.path / "update-check.json"
        self.backups = self.path / "backups"
        self.lock = self.path / "service.lock"
        self.hold = self.path / "backup.lock"
        self.erasing = self.path / "erasing.json"
        self.restoring = self.path / "restoring"
        self.journal = self.path / "journal"
        self.tantivy = self.path / "tantivy"
        self.lancedb = self.path / "lancedb"
        self.vectors = self.path / "vectors"
        self.evals = self.path / "evals.ndjson"
        self.spool = self.path / "spool"
        self.set_aside = self.path / "set-aside.ndjson"
        self.log = self.path / "logs" / "imprint.log"
        self.start_error = self.path / "logs" / "start-error.txt"

    def prepare(self) -> None:
        """Create the directory. A store from a newer version is refused before anything is written."""
        if (found := self.format()) > FORMAT_VERSION:
            raise ImprintError(
                f"the store in {self.path} has format {found}, from a newer Imprint, and this one reads up "
                f"to {FORMAT_VERSION}; upgrade Imprint"
            )
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.log.parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise ImprintError(
                f"cannot create {self.path}: {error.strerror}; set IMPRINT_DATA_DIR to a folder you can write"
            ) from None

    def format(self) -> int:
        found = self._read_manifest().get("format")
        return found if isinstance(found, int) else self._journal_format() or FORMAT_VERSION

    def note_format(self, version: int) -> None:
        write_atomically(self.manifest, json.dumps({"format": version, "writer": self.claim()}).encode())

    def claim(self) -> str:
        """Return this store's writer id, making one on first use. Only the service calls it."""
        writer = self._read_manifest().get("writer")
        if not isinstance(writer, str):
            writer = os.urandom(4).hex()
            write_atomically(self.manifest, json.dumps({"format": FORMAT_VERSION, "writer": writer}).encode())
        return writer

    def generated_secret(self) -> str:
        with suppress(OSError, UnicodeError):
            if len(secret := self.secret.read_text().strip()) >= _SHORTEST_SECRET:
                return secret
        write_atomically(self.secret, (secret := os.urandom(32).hex()).encode())
        return secret

    def note_program(self) -> None:
        """Tell the plugin's scripts which Python and which hook client to run."""
        content = os.fsencode(f"{sys.executable}\n{Path(__file__).parents[1] / 'hook.py'}\n")
        with suppress(OSError):
            if not self.program.exists() or self.program.read_bytes() != content:
                write_atomically(self.program, content)

    def socket(self) -> Path:
        """A path to the socket that is short enough to connect to."""
        direct = self.path / SOCKET_NAME
        if len(os.fsencode(direct)) <= _LONGEST_SOCKET_PATH:
            return direct
        links = Path(f"/tmp/imprint-{os.getuid()}")
        links.mkdir(mode=0o700, exist_ok=True)
        found = links.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise ImprintError(f"{links} is not a private folder of yours; remove it")
        link = links / digest(str(self.path))
        with suppress(FileExistsError):
            link.symlink_to(self.path)
        return link / SOCKET_NAME

    def _journal_format(self) -> int:
        for segment in sorted(self.journal.glob("*.ndjson"))[-1:]:
            return max(map(int, re.findall(rb'^\{"v":(\d{1,9}),', segment.read_bytes(), re.M)), default=0)
        return 0

    def _read_manifest(self) -> dict[str, object]:
        try:
            found = json.loads(self.manifest.read_bytes())
        except (OSError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file so that a crash leaves the old content or the new, whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            flush(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
