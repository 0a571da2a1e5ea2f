"""Switches, restarts, restores, purges and imports in a seeded random order, against a model of consent."""

import random
from contextlib import suppress

import pytest

from imprint.core.errors import NotFoundError
from tests.stages.consent.support import Chat
from tests.support.bytes_on_disk import holders
from tests.support.product import git, make_repo

WITHHELD = "walrus"
STEPS = 60


class User:
    """Each public method is a step. All that the model expects to be withheld names the walrus."""

    def __init__(self, imprint, home, seed):
        self._imprint, self._home, self._random = imprint, home, random.Random(seed)
        (home / "notes/drafts").mkdir(parents=True)
        shop = imprint.cwd
        self._above = {make_repo(shop / "vendor"): shop, home / "notes/drafts": home / "notes"}
        self._folders = [*self._above, *self._above.values(), make_repo(home / "blog")]
        self._set = []  # each folder that was switched, and how
        self._paused = self._opt_in = False
        self._chats, self._with_gap, self._backups = [], set(), []
        imprint.up()
        for folder in self._folders:  # inner ones first, so that each is a project of its own
            self._chats.append(Chat(imprint, home, folder).say("badger"))
        self.back_up()

    def _is_on(self, folder):
        """None where the manual leaves it open: a purge can make one project of two plain folders."""
        own, outer = (
            max(((at, on) for at, (one, on) in enumerate(self._set) if one == name), default=(-1, None))
            for name in (folder, self._above.get(folder))
        )
        if self._paused or (self._opt_in and not (own[1] or outer[1])):
            return False
        if folder.name in ("notes", "drafts") and any(one.name == "drafts" for one, _ in self._set):
            return None
        if own[1] is False or (outer[1] is False and outer > own):
            return False
        return bool(own[1] or not self._opt_in or (outer[1] and folder.name == "drafts"))

    def _turn(self, chat, *, disabled=False):
        is_on = not disabled and self._is_on(self._home / chat.cwd)
        word = WITHHELD if is_on is False else f"otter{self._random.getrandbits(40)}"
        chat.say(word, disabled=disabled)
        self._with_gap |= {chat} if is_on is False else set()
        if is_on:
            self._imprint.call("drain", embed=False)
            assert word.encode() in self._imprint.stored_bytes(), "a switch did more than it says"

    def start_a_session(self):
        self._chats.append(chat := Chat(self._imprint, self._home, self._random.choice(self._folders)))
        self._turn(chat)

    def go_on(self):
        self._turn(self._random.choice(self._chats))

    def go_on_disabled(self):
        self._turn(self._random.choice(self._chats), disabled=True)

    def compact(self):
        for chat in [chat for chat in self._chats if chat in self._with_gap][-2:]:
            chat.hook("PostCompact", compact_summary=f"We spoke of the {WITHHELD}.")

    def switch(self):
        self._set.append((folder := self._random.choice(self._folders), on := self._random.random() < 0.5))
        self._imprint.call("switch_project", cwd=str(folder), capture=on)

    def pause_or_resume(self):
        self._paused = not self._paused and self._random.random() < 0.6
        self._imprint.call("pause", paused=self._paused)

    def change_opt_in(self):
        self._opt_in = not self._opt_in
        self._imprint.run("config", "set", "opt_in", str(self._opt_in).lower())

    def stop(self):
        self._random.choice([self._imprint.kill, self._imprint.client.stop])()

    def back_up(self):
        self._backups.append(self._imprint.call("backup")["path"])

    def restore(self):
        self._imprint.call("backup_restore", path=self._random.choice(self._backups))

    def purge(self):
        with suppress(NotFoundError):
            self._imprint.call("purge", project=str(self._random.choice(self._folders)), confirm=True)

    def reset(self):
        self._imprint.call("reset", confirm=True)

    def change_the_remote(self):
        address = f"https://git.example.com/acme/{self._random.getrandbits(20)}"
        git(
            self._random.choice([self._imprint.cwd, self._home / "blog"]),
            "config",
            "remote.origin.url",
            address,
        )

    def export_and_import(self):
        self._imprint.call("export", out=str(path := self._home / "all.ndjson"))
        self._imprint.call("import", path=str(path))

    def ingest(self):
        self._imprint.call("ingest", paths=[str(self._home / ".claude/projects")])


@pytest.mark.parametrize("seed", range(3))
def test_withheld_text_is_in_no_byte_of_the_data_directory(imprint, home, seed):
    user, taken = User(imprint, home, seed), []
    steps = [name for name in vars(User) if not name.startswith("_")]
    steps += ["start_a_session", "go_on", "switch"] * 2
    for step in [*random.Random(seed).choices(steps, k=STEPS), "ingest"]:
        taken.append(step)
        getattr(user, step)()
        assert WITHHELD.encode() not in imprint.stored_bytes(), taken
    imprint.client.stop()
    assert holders(imprint.data, WITHHELD) == set()
    assert any(WITHHELD in path.read_text() for path in (home / ".claude").rglob("*.jsonl"))
