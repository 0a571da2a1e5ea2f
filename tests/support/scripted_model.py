"""A loopback stand-in for the paid model, in the streaming protocols of Anthropic, OpenAI and Gemini."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with the script's next step: a reply, or a (tool, input) pair."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        self.strays = []  # what a client that has this as its proxy wanted from elsewhere
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, *steps):
        self.script, self.requests = list(steps), []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        route = self.path.partition("?")[0]
        if route not in ("/v1/messages", "/v1/responses") and not route.endswith("enerateContent"):
            self.send_error(404)
            return
        request = json.loads(body)
        if _asks_for_title(request):
            step = json.dumps({"title": "Scripted"})
        else:
            self.server.requests.append(body)
            step = self.server.script.pop(0) if self.server.script else "Done."
        if route == "/v1/messages":
            stream(self, anthropic_events(step, request["model"]))
        elif route == "/v1/responses":
            stream(self, openai_events(step))
        else:
            answer_as_gemini(self, step, streamed=route.endswith(":streamGenerateContent"))

    def do_CONNECT(self):
        self.server.strays.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


def _asks_for_title(request):
    """At a terminal, the clients ask for a title while the turn runs. That must not take a step."""
    if "You are a title generator" in str(request.get("system")):
        return True
    output = request.get("output_config") or request.get("text") or {}
    return list(output.get("format", {}).get("schema", {}).get("properties", ())) == ["title"]


def stream(handler, events):
    handler.send_response(200)
    handler.send_header("content-type", "text/event-stream")
    handler.end_headers()
    for event in events:
        handler.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def answer_as_gemini(handler, step, streamed):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 50_000, "candidatesTokenCount": 10}  # enough for compression to pay
    answer = json.dumps({"candidates": [candidate], "usageMetadata": usage})
    handler.send_response(200)
    handler.send_header("content-type", "text/event-stream" if streamed else "application/json")
    handler.end_headers()
    handler.wfile.write((f"data: {answer}\n\n" if streamed else answer).encode())


def anthropic_events(step, model):
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
    }
    return [
        {"type": "message_start", "message": {**message, "stop_reason": None, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(step):
    number = uuid4().hex
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        script = f"text(await tools.{step[0]}({json.dumps(step[1])}));"
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": script}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]
