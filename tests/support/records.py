"""Small transcripts of our own, in the clients' shapes."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

START = datetime(2026, 1, 5, 10, tzinfo=UTC)


def write_lines(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


class Transcript:
    def __init__(self, cwd="/gone/shop", session=None):
        self.cwd = str(cwd)
        self.session = session or str(uuid4())
        self._seconds = count()

    def now(self):
        return (START + timedelta(seconds=next(self._seconds))).isoformat()


class Claude(Transcript):
    def record(self, type, **fields):
        return {
            "type": type,
            "sessionId": self.session,
            "cwd": self.cwd,
            "uuid": str(uuid4()),
            "timestamp": self.now(),
            **fields,
        }

    def prompt(self, text, **fields):
        return self.record("user", message={"content": text}, **fields)

    def reply(self, text, stop="end_turn"):
        return self.record(
            "assistant", message={"content": [{"type": "text", "text": text}], "stop_reason": stop}
        )

    def call(self, name, arguments, output="", failed=False, **result_fields):
        call_id = f"toolu_{uuid4().hex}"
        use = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        return [
            self.record("assistant", message={"content": [use]}),
            self.record("user", message={"content": [result]}, **result_fields),
        ]


class Codex(Transcript):
    def record(self, outer, **payload):
        return {"type": outer, "timestamp": self.now(), "payload": payload}

    def meta(self, **fields):
        return self.record("session_meta", id=self.session, cwd=self.cwd, **fields)

    def event(self, type, **fields):
        return self.record("event_msg", type=type, **fields)

    def call(self, call_id, name, arguments, output):
        return [
            self.record(
                "response_item", type="function_call", call_id=call_id, name=name, arguments=arguments
            ),
            self.record("response_item", type="function_call_output", call_id=call_id, output=output),
        ]
