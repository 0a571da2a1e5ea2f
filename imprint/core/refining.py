"""What travels through the refining flow."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.core.settings import Settings

# Why a session is refined now, which decides its stages. A full pass follows its end or a compaction.
Occasion = Literal["interval", "idleness", "drain", "full"]


class Due(NamedTuple):
    """A session with work for a model. It may wait at the budget gate for days, so it is only a name."""

    project: str
    session: str = ""  # empty for the project's stages alone


class Subject(NamedTuple):
    """What a stage works on."""

    store: Store
    settings: Settings
    project: str
    session: str = ""
    since: datetime | None = None


class Left(NamedTuple):
    """The entries that a stage has yet to read."""

    ready: list[Entry]  # for the next call
    waiting: int  # all that are neither done nor set aside
    set_aside: int
    retry_at: datetime | None


@dataclass
class Portion:
    """A session's work in one project. No call is shown two."""

    subject: Subject
    with_review: bool  # the stages that look at the whole project have their turn
    left: list[Left] = field(default_factory=list)  # by each stage that it has passed


@dataclass
class Work:
    """What the gate has admitted."""

    due: Due
    occasion: Occasion
    started: datetime
    portions: list[Portion] = field(default_factory=list)
    has_failed: bool = False
