"""The only way to a model. A call is reserved, written down, sent, checked and settled.

question ─> breaker ─> reserve ─> ledger ─> provider ─> the capture flow ─> ledger and results, in one line
"""

import math
import os
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import structlog
import trio
from msgspec.structs import replace
from trio.lowlevel import ParkingLot

from imprint import api
from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.core.meter import Meter
from imprint.core.ports import Editor
from imprint.core.records import Call, Record
from imprint.history.changes import Changes
from imprint.providers import choice
from imprint.providers.asking import Ask, Reply
from imprint.providers.breaker import Breaker
from imprint.providers.model import Provider
from imprint.stages.asking.answers import decoded_answer, sound_answer
from imprint.stages.asking.jobs import Job
from imprint.stages.budget.ceilings import Budget
from imprint.stages.consent.own_calls import OwnCalls

log = structlog.get_logger()

_LEAST_OUTPUT = 400
_BYTES_IN_A_TOKEN = 3  # for what was never reported; on the low side, so that the estimate is high
_FAILURES_TO_TELL = 3
_NEVER_RAN = ("rate_limited", "no_credit", "denied", "unreachable", "rejected", "server_error")
_CAUSES = {
    "invalid": "the answer was not the JSON that was asked for",
    "truncated": "the answer was cut off",
    "refusal": "the model refused",
}


class Asked(NamedTuple):
    answer: Any  # checked and scrubbed, or None
    cause: str  # why there is none
    sent: bool


class ModelCalls:
    def __init__(self, editor: Editor, own_calls: OwnCalls) -> None:
        self.meter = Meter("budget")
        self.budget = Budget(editor.store, lambda: editor.settings)
        self.fresh_chance = times.now()  # the last sign that what failed might now succeed
        self._editor = editor
        self._own_calls = own_calls
        self._chain: list[tuple[Provider, Breaker]] = []
        self._missing: list[str] = []
        self._chosen_by: list[object] = []
        self._last_success: datetime | None = None
        self._in_flight = 0
        self._closing = False
        self._settled = ParkingLot()
        self._may_have_opened = ParkingLot()

    def configure(self) -> None:
        settings = self._editor.settings
        if (chosen_by := choice.provider_settings(settings)) != self._chosen_by:
            found = {name: choice.provider(name, settings) for name in choice.chosen(settings)}
            self._chain = [(provider, Breaker()) for provider in found.values() if provider]
            self._missing = [choice.lack(name) for name in found if not found[name]]
            if settings.provider_names and not found:
                self._missing = ["`auto` found no key and no address"]
            self._chosen_by, self.fresh_chance = chosen_by, times.now()
        self._may_have_opened.unpark_all()

    @property
    def is_on(self) -> bool:
        return bool(self._chain)

    @property
    def may_be_local(self) -> bool:
        return any(provider.name in choice.FREE for provider, _ in self._chain)

    @property
    def has_answered(self) -> bool:
        """Until it has, work does not wait for company, so the user soon sees whether it works."""
        return any(breaker.has_succeeded for _, breaker in self._chain)

    def is_paused(self, session: str = "") -> bool:
        """Whether the day's ceiling, or this session's, is reached."""
        return self.is_on and self.budget.is_paused(session)

    def is_spent(self, session: str) -> bool:
        return self.budget.is_spent(session)

    def seconds_until_open(self) -> float:
        soonest = min((breaker.not_before for _, breaker in self._chain), default=math.inf)
        return math.inf if self._closing or self.is_paused() else soonest - trio.current_time()

    async def wait_until_open(self) -> None:
        """A new day or a raised ceiling is noticed at `configure`, which the service's tick calls."""
        while (seconds := self.seconds_until_open()) > 0:
            with trio.move_on_after(seconds):
                await self._may_have_opened.park()

    def try_again(self) -> None:
        self.fresh_chance = times.now()
        for _, breaker in self._chain:
            breaker.allow_probe()
        self._may_have_opened.unpark_all()

    def fits(self, ask: Ask, session: str) -> bool:
        return all(self._room_to_answer(p, ask, session) >= ask.max_output for p, _ in self._chain[:1])

    async def ask(self, stage: str, project: str, session: str, job: Job) -> Asked:
        """The first sound answer wins. A ceiling is no failure of a provider, so it ends the chain."""
        asked = Asked(None, self.trouble(least_failures=1) or "no model is configured", sent=False)
        for provider, breaker in self._chain:
            if cause := await _unprepared(provider, breaker):
                asked = Asked(None, f"{provider.name}: {cause}", sent=False)
                continue
            if (ask := await self._admitted(provider, breaker, job.ask, session)) is None:
                continue
            if ask.max_output < _LEAST_OUTPUT:
                if job.covered:  # one long question from a person must not pause the stages
                    needed = _fixed(provider, ask) + _LEAST_OUTPUT
                    self.budget.refuse(session, needed)
                return Asked(None, "a token ceiling is reached", sent=False)
            call = Call(
                id=os.urandom(8).hex(),
                time=times.now(),
                project=project,
                session=session,
                stage=stage,
                provider=provider.name,
                model=provider.model,
                entries=tuple(entry.id for entry in job.covered),
                unconfirmed=ask.size // _BYTES_IN_A_TOKEN + provider.overhead + ask.max_output,
            )
            asked = await self._call(provider, breaker, call, job._replace(ask=ask))
            if asked.answer is not None:
                break
        return asked

    async def close(self, seconds: float) -> None:
        """Admit no more, and give what is already paid for a little time to arrive."""
        self._closing = True
        with trio.move_on_after(seconds):
            while self._in_flight:
                await self._settled.park()

    def trouble(self, least_failures: int = _FAILURES_TO_TELL) -> str:
        """Why no provider is of use, if none is."""
        if any(breaker.failures < least_failures for _, breaker in self._chain):
            return ""
        return "; ".join([*(f"{provider.name}: {b.cause}" for provider, b in self._chain), *self._missing])

    def status(self) -> api.Model:
        trouble = self.trouble()
        if self.is_on and self._last_success is None:
            done = (call.time for call in self._editor.store.calls() if call.outcome == "ok")
            self._last_success = max(done, default=times.from_micros(0))
        succeeded = self._last_success if self._last_success and times.micros(self._last_success) else None
        return api.Model(
            state="failing" if trouble else self._state(),
            providers=[
                api.Provider(
                    provider.name, provider.model, "open" if breaker.is_tripped else "closed", breaker.cause
                )
                for provider, breaker in self._chain
            ],
            cause=trouble or "; ".join(self._missing),
            last_success=times.iso(succeeded) if succeeded else None,
            set_aside=sum(mark.set_aside for mark in list(self._editor.store.watermarks.values())),
        )

    def _state(self) -> str:
        if not self.is_on:
            return "off"
        return "paused" if self.is_paused() else "ready"

    def _room_to_answer(self, provider: Provider, ask: Ask, session: str, *, now: bool = False) -> float:
        room = self.budget.room(session, after_reserved=now)
        return room - _fixed(provider, ask)

    async def _admitted(self, provider: Provider, breaker: Breaker, ask: Ask, session: str) -> Ask | None:
        """With the length of answer that the ceilings allow, once the calls under way leave room for it.

        At a ceiling that length is under `_LEAST_OUTPUT`. None if this provider cannot be asked now.
        """
        while (
            (provider, breaker) in self._chain
            and trio.current_time() >= breaker.not_before
            and not self._closing
        ):
            longest = int(min(ask.max_output, self._room_to_answer(provider, ask, session)))
            has_room = self._room_to_answer(provider, ask, session, now=True) >= longest
            if longest < _LEAST_OUTPUT or (has_room and not breaker.is_busy):
                return ask._replace(max_output=longest)
            await self._settled.park()
        return None

    async def _call(self, provider: Provider, breaker: Breaker, call: Call, job: Job) -> Asked:
        planned, reply = _fixed(provider, job.ask) + job.ask.max_output, None
        self.budget.reserve(call, reserved := planned + self.budget.margin)
        breaker.begin()
        self._in_flight += 1
        try:
            await self._editor.edit(lambda records: records.append(call))
            reply = await self._sent(provider, job.ask)
            call = self._with_usage(call, job.ask, reply)
            answer = await self._write_results(call, job, reply)
            outcome = _outcome(reply, answer)
            reply = reply._replace(
                outcome=outcome, cause=reply.cause or _CAUSES.get(outcome, outcome.replace("_", " "))
            )
        finally:
            self.budget.settle(call, reserved)
            breaker.end(reply, trio.current_time())
            self._in_flight -= 1
            self._settled.unpark_all()
        self.budget.margin = max(call.charged - planned, self.budget.margin // 2)
        if answer is None:
            self.meter.failed += 1
            log.warning("model call failed", stage=call.stage, provider=provider.name, cause=reply.cause)
            return Asked(None, f"{provider.name}: {reply.cause}", sent=True)
        self.meter.done += 1
        self._last_success = self.fresh_chance = times.now()
        return Asked(answer, "", sent=True)

    async def _sent(self, provider: Provider, ask: Ask) -> Reply:
        seconds = self._editor.settings.llm_timeout_s
        self._own_calls.note(ask.text)
        with trio.move_on_after(seconds):
            try:
                return await provider.send(ask)
            except Exception as error:  # a server that answers with something else altogether
                log.warning("model reply not read", provider=provider.name, cause=describe(error))
                return Reply("invalid", cause="the reply is not the API's; check the address")
        return Reply("timeout", cause=f"no answer in {seconds:g} s")

    def _with_usage(self, call: Call, ask: Ask, reply: Reply) -> Call:
        read, written, unconfirmed = reply.input_tokens, reply.output_tokens, call.unconfirmed
        if reply.text and not (read or written):  # it ran, on a server that reports no usage
            read, written = ask.size // _BYTES_IN_A_TOKEN, len(reply.text) // _BYTES_IN_A_TOKEN
        if read or written or reply.outcome in _NEVER_RAN:
            unconfirmed = 0
        cost = (
            0
            if call.provider in choice.FREE
            else choice.dollars(self._editor.settings, call.model, read, written)
        )
        usage = {"input_tokens": read, "output_tokens": written, "unconfirmed": unconfirmed}
        return replace(call, cost=float(cost), **usage)

    async def _write_results(self, call: Call, job: Job, reply: Reply) -> Any:
        """Returns the answer, scrubbed and checked, or None."""

        def change(scrubbed: list[Any], records: list[Record]) -> Any:
            changes, shared = Changes(self._editor.store), tuple[str, ...]()
            if (answer := sound_answer(job.ask, scrubbed[0])) is not None:
                shared = tuple(entry.id for entry in job.keep(answer, changes) or ())
            records += [replace(call, shared=shared, outcome=_outcome(reply, answer)), *changes.records()]
            return answer

        given = decoded_answer(job.ask, reply.text) if reply.outcome == "ok" else None
        while True:  # the answer is paid for, so it outwaits a full disk or a backup
            with suppress(UnavailableError), trio.CancelScope(shield=True):
                return await self._editor.edit_with([given], change)
            await trio.sleep(1)


async def _unprepared(provider: Provider, breaker: Breaker) -> str:
    """Why it has no client, if it has none."""
    try:
        await provider.prepare()
    except Exception as error:  # its words may quote a proxy's password
        cause = f"cannot make a client ({type(error).__name__}); check the address, the proxy and the CA file"
        breaker.begin()
        breaker.end(Reply("unreachable", cause=cause), trio.current_time())
        return cause
    return ""


def _outcome(reply: Reply, answer: object) -> str:
    return "invalid" if reply.outcome == "ok" and answer is None else reply.outcome


def _fixed(provider: Provider, ask: Ask) -> int:
    return ask.size + provider.overhead
