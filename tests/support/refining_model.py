"""The stand-in for the cheap model, with every way to fail, and streaming for the agents' own commands."""

import json
import threading
import time
from contextlib import suppress

from bench.stand_in import Handler, StandIn
from tests.support.scripted_model import anthropic_events, openai_events, stream


class RefiningModel(StandIn):
    """`fault` takes a request and names what goes wrong with it, or gives a status and a body."""

    def __init__(self):
        super().__init__(_Handler)
        self.fault = lambda request: ""
        self.retry_after = "1"
        self.released = threading.Event()
        self.arrivals = []
        self.headers = []

    def fail_next(self, *faults):
        waiting = list(faults)
        self.fault = lambda request: waiting.pop(0) if waiting else ""

    def asked(self, stage):
        return [request for request in self.requests if stage in request.stages]

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()


class _Handler(Handler):
    def respond(self, request):
        self.server.arrivals.append(time.monotonic())
        self.server.headers.append(self.headers)
        fault, answer = self.server.fault(request), json.dumps(self.server.answer(request))
        with suppress(OSError):
            if isinstance(fault, tuple):
                self.send_json(*fault)
            elif fault in ("400", "401", "429", "500"):
                error = {"type": "error", "error": {"type": "api_error", "message": "No."}}
                self.send_json(
                    int(fault), error, *[("retry-after", self.server.retry_after)] * (fault == "429")
                )
            elif fault == "hang":
                self.server.released.wait(120)
            elif fault == "prose":
                self.reply(request, "Sure! The session went well.")
            elif fault == "truncation":
                self.reply(request, answer[: len(answer) // 2], "max_tokens")
            elif fault == "refusal":
                self.reply(request, "I cannot help with that.", "refusal")
            else:
                self.reply(request, answer)

    def reply(self, request, text, stop=""):
        if not request.body.get("stream"):
            return super().reply(request, text, stop)
        read, written = self.server.usage(request, text)
        usage = {"input_tokens": read, "output_tokens": written}
        if "/messages" in self.path:
            events = anthropic_events(text, request.body["model"])
            events[0]["message"]["usage"] = usage | {"output_tokens": 1}
            events[-2] |= {"usage": usage, "delta": {"stop_reason": stop or "end_turn"}}
        else:
            events = openai_events(text)
            events[-1]["response"]["usage"] = usage | {"total_tokens": read + written}
            if stop:
                reason = "max_output_tokens" if stop == "max_tokens" else "content_filter"
                events[-1]["type"] = "response.incomplete"
                events[-1]["response"] |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return stream(self, events)


def work(imprint, session, words, *, file="cart.py", end=True, **fields):
    """A session of one turn, through the real hooks."""
    where = {"session": session, **fields}
    imprint.hook("UserPromptSubmit", prompt=f"Look into this: {words}", **where)
    edit = {"file_path": str(imprint.cwd / file), "old_string": "int(", "new_string": "round("}
    imprint.tool("Edit", edit, {}, **where)
    imprint.hook("Stop", last_assistant_message=f"I looked into it, and found that {words}", **where)
    if end:
        imprint.hook("SessionEnd", **where)


def ledger(imprint):
    """The calls in the journal, each in its last state."""
    lines = (
        json.loads(line)
        for path in sorted(imprint.data.glob("journal/*"))
        for line in path.read_bytes().splitlines()
    )
    return list({put["id"]: put for line in lines for put in line["put"] if put["type"] == "call"}.values())
