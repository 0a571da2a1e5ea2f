"""Sessions of a small shop, as transcripts to import."""

from datetime import timedelta
from itertools import count

from imprint.core import times
from tests.support.records import Claude, write_lines


class Past(Claude):
    """A session that began so many days ago."""

    def __init__(self, imprint, days=1.0, branch="main", cwd=None):
        super().__init__(cwd or imprint.cwd)
        self.imprint, self.branch, self.records = imprint, branch, []
        self._start, self._steps = times.now() - timedelta(days=days), count()

    def now(self):
        return (self._start + timedelta(seconds=next(self._steps))).isoformat()

    def record(self, type, **fields):
        return super().record(type, gitBranch=self.branch, **fields)

    def ask(self, text):
        self.records.append(self.prompt(text))
        return self

    def run(self, command, output="ok", error=""):
        result = f"Exit code 1\n{error}" if error else output
        self.records += self.call("Bash", {"command": command}, result, bool(error))
        return self

    def edit(self, *names, old="a", new="b"):
        for name in names:
            (path := self.imprint.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            self.records += self.call(
                "Edit", {"file_path": f"{self.cwd}/{name}", "old_string": old, "new_string": new}
            )
        return self

    def say(self, text):
        self.records.append(self.reply(text))
        return self

    def keep(self):
        path = write_lines(self.imprint.cwd.parent / f"past/{self.session}.jsonl", self.records)
        self.imprint.up()
        self.imprint.call("ingest", paths=[str(path)])
        return self


def section(context, title):
    """The lines under the heading that starts so."""
    lines = context.splitlines()
    start = next((at + 1 for at, line in enumerate(lines) if line.startswith(title)), len(lines))
    end = next((at for at in range(start, len(lines)) if not lines[at].startswith("- ")), len(lines))
    return lines[start:end]


def start(imprint, session="new", **fields):
    return imprint.hook("SessionStart", session=session, source="startup", **fields)


def ask(imprint, prompt, session="new", **fields):
    imprint.call(
        "relevant", text="warm catalog", cwd=str(imprint.cwd)
    )  # a hook would not wait for the project
    return imprint.hook("UserPromptSubmit", session=session, prompt=prompt, **fields)
