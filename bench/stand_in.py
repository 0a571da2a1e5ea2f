"""A loopback stand-in for the paid model. It cuts its answers from the question, and understands nothing."""

import json
import re
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

_STAGES = {
    '"observations"': "compress",
    '"memories"': "reflect",
    '"relations"': "graph",
    '"verdicts"': "review",
    '"premise"': "intuit",
    '"proposals"': "reword",
    '"answer"': "answer",
    '"label"': "label",
}


class Request(NamedTuple):
    stages: list[str]  # whose work it asks for, the one that sent it first
    lines: list[str]  # the numbered ones, without their numbers
    body: dict[str, Any]
    tokens: int  # of the whole request, at four bytes each

    @property
    def stage(self) -> str:
        return next(iter(self.stages), "")


def full_answer(request: Request) -> dict[str, Any]:
    """As long as the question allows, so that later stages have the most to read."""
    return {key: value for stage in request.stages for key, value in _part(request, stage).items()}


def _part(request: Request, stage: str) -> dict[str, Any]:
    numbered = list(enumerate(request.lines, 1))
    longest = sorted(numbered, key=lambda line: -len(line[1]))

    def item(number: int, line: str) -> dict[str, Any]:
        words = line.partition(" ")[2] or line
        return {"sources": [number], "type": "decision", "title": words[:70], "text": words[:300]}

    if stage == "compress":
        items = (item(*line) for line in [line for line in longest if not line[1].startswith("[")][:8])
        return {"observations": [{"narrative": one.pop("text"), "importance": 7, **one} for one in items]}
    if stage == "reflect":
        memories = [{"concepts": ["work"], "strength": 7, **item(*line)} for line in longest[:6]]
        return {
            "title": "A session",
            "summary": longest[0][1][:500],
            "memories": memories,
            "profile": "A project.",
        }
    if stage == "graph":
        named = ((number, re.findall(r"\w{6,}", line)) for number, line in longest)
        kinds = {"subject_type": "concept", "predicate": "uses", "object_type": "concept"}
        pairs = [
            {"sources": [n], "subject": words[0], "object": words[-1], **kinds} for n, words in named if words
        ]
        return {"relations": pairs[:12]}
    if stage == "reword":
        return {"proposals": []}
    if stage == "answer":
        return {"sources": [1], "answer": f"{request.lines[0][:200]} [1]"}
    if stage == "label":
        return {"label": " ".join(request.lines[0].split()[:3])}
    return {"verdicts": []} if stage == "review" else {"sources": [], "premise": ""}


class Handler(BaseHTTPRequestHandler):
    server: "StandIn"

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw)
        text = "\n".join(_strings(body))
        shape = text.partition("Reply with JSON only: ")[2].partition("\n")[0]
        stages = [name for key, name in _STAGES.items() if key in shape]
        asked = "\n".join(_strings((body.get("messages") or body["input"])[-1:]))
        lines = re.findall(r"^\d+\. (.*)", asked if "\n1. " in f"\n{asked}" else text, re.M)
        self.server.requests.append(request := Request(stages, lines, body, len(raw) // 4))
        self.respond(request)

    def respond(self, request: Request) -> None:
        self.reply(request, json.dumps(self.server.answer(request)))

    def reply(self, request: Request, text: str, stop: str = "") -> None:
        """`stop` is empty, `max_tokens` or `refusal`."""
        read, written = self.server.usage(request, text)
        if "/messages" in self.path:
            usage = {"input_tokens": read, "output_tokens": written}
            content = [{"type": "text", "text": text}]
            self.send_json(
                200,
                {"type": "message", "content": content, "stop_reason": stop or "end_turn", "usage": usage},
            )
            return
        message = {"role": "assistant", "refusal" if stop == "refusal" else "content": text}
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "length" if stop == "max_tokens" else "stop",
        }
        self.send_json(
            200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}
        )

    def send_json(self, status: int, body: object, *headers: tuple[str, str]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        for header in (("content-type", "application/json"), ("content-length", str(len(content))), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, handler: type[Handler] = Handler) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer: Callable[[Request], dict[str, Any]] = full_answer
        self.requests: list[Request] = []
        self.reported = 0
        self._counting = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def usage(self, request: Request, text: str) -> tuple[int, int]:
        with self._counting:
            self.reported += request.tokens + len(text) // 4
        return request.tokens, len(text) // 4

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for held in (value.values() if isinstance(value, dict) else value) for text in _strings(held)
        ]
    return [value] if isinstance(value, str) else []
