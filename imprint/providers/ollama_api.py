"""Ollama's own API. Its chat completions cannot set the context, and cut a longer question unannounced."""

from typing import TYPE_CHECKING, Any

import trio

from imprint.providers.asking import Ask, Reply
from imprint.providers.model import CLIENT_OPTIONS, disconnected, refused, token_count

if TYPE_CHECKING:
    from httpx import AsyncClient

_CONTEXT = 8192


class OllamaApi:
    name = "ollama"
    overhead = 100

    def __init__(self, model: str, key: str, url: str) -> None:
        self.model = model
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._url = url
        self._client: AsyncClient | None = None

    async def prepare(self) -> None:
        self._client = self._client or await trio.to_thread.run_sync(self._connect, abandon_on_cancel=True)

    async def send(self, ask: Ask) -> Reply:
        import httpx

        assert self._client
        request = {
            "model": self.model,
            "messages": [{"role": "system", "content": ask.system}, {"role": "user", "content": ask.text}],
            "format": ask.schema(bounded=True),
            # Other models refuse a level, and this one cannot stop thinking.
            "think": "low" if "gpt-oss" in self.model else False,
            **dict.fromkeys(("stream", "truncate", "shift"), False),
        }
        try:
            options = {"num_predict": ask.max_output, "num_ctx": await self._context(self._client)}
            response = await self._client.post("/api/chat", json=request | {"options": options})
        except httpx.TransportError as error:
            return disconnected(error)
        if response.status_code == 404:
            return Reply("denied", cause=f"HTTP 404: run `ollama pull {self.model}`, or check the address")
        if not response.is_success:
            return refused(response.status_code, response.headers, response.text)
        said = response.json()
        return Reply(
            {"stop": "ok", "length": "truncated"}.get(said.get("done_reason"), "server_error"),
            str(said["message"].get("content") or ""),
            token_count(said.get("prompt_eval_count")),
            token_count(said.get("eval_count")),
        )

    async def _context(self, client: "AsyncClient") -> int:
        """Another size would reload the model, which the user's agent may be working with."""
        response = await client.get("/api/ps")
        loaded: list[dict[str, Any]] = (response.is_success and response.json().get("models")) or []
        names = (self.model, f"{self.model}:latest")
        return max([_CONTEXT, *(one.get("context_length", 0) for one in loaded if one.get("name") in names)])

    def _connect(self) -> "AsyncClient":
        from httpx import AsyncClient

        return AsyncClient(base_url=self._url, headers=self._headers, timeout=None, **CLIENT_OPTIONS)
