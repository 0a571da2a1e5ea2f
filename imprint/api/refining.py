"""Boundaries, the model's work, intuitions and the economy."""

from typing import Annotated

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Limit, Scope
from imprint.api.relations import Relation


class Consolidate(Scope, frozen=True, kw_only=True):
    session_id: Label = ""  # or its start; without one, every session with something new


class Consolidated(Struct, frozen=True, kw_only=True):
    sessions: int
    new: dict[str, int]  # by kind
    decayed: int
    calls: int
    spent_tokens: int
    pending: int  # entries that still wait for a model
    paused: bool
    skipped: str  # why the model did not do all of it


class Enrich(Consolidate, frozen=True, kw_only=True):
    confirm: bool = False  # without it, only the estimate is made
    retry: bool = False  # take up what was set aside, instead of history


class Estimate(Struct, frozen=True, kw_only=True):
    sessions: int
    entries: int
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float
    model: str
    started: bool


class Question(Scope, frozen=True, kw_only=True):
    question: Annotated[str, Meta(pattern=r"\S")]
    limit: Limit = 8
    session: Label = ""  # whose ceiling it counts against


class Answered(Struct, frozen=True, kw_only=True):
    answer: str
    sources: list[Entry]  # the answer's [1] is the first
    cited: list[int]
    skipped: str  # why there is no answer


class Intuition(Entry, frozen=True, kw_only=True):
    log: list[Relation]  # what supported and contradicted it


class Intuitions(Struct, frozen=True):
    intuitions: list[Intuition]


class DropIntuition(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    reason: str = ""


class Period(Scope, frozen=True, kw_only=True):
    days: Annotated[int, Meta(ge=0, le=36_500)] = 0  # UTC days, today among them; 0 for all time


class Totals(Struct, kw_only=True):
    calls: int = 0
    failed_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    spent_tokens: int = 0
    unconfirmed_tokens: int = 0
    cost_usd: float = 0
    injections: int = 0
    injected_entries: int = 0
    injected_tokens: int = 0
    measured_lines: int = 0  # those that name a file which was new to their session
    met_lines: int = 0
    used_entries: int = 0  # the met lines, less those that chance explains
    estimated_saved_tokens: int = 0
    saldo_tokens: int = 0


class Ceilings(Struct, frozen=True, kw_only=True):
    session: int
    day: int
    spent_today: int
    day_reached: bool
    paused_sessions: list[str]
    sessions: dict[str, int] = {}  # the whole spend of each that is live or paused, or has spent today
    unconfirmed_today: int = 0  # the part of `spent_today` that is an estimate


class Economy(Totals, kw_only=True):
    project: str | None
    days: int
    plan: str
    estimated_saldo_usd: float | None  # on the plan `api`
    breathing_room: float | None  # on a subscription: the saldo in context windows
    paused: bool
    ceilings: Ceilings
    by_project: dict[str, Totals]
    by_day: dict[str, Totals]
    by_stage: dict[str, Totals]
