"""Anthropic's Messages API, through its SDK."""

from typing import TYPE_CHECKING, Any

import trio

from imprint.providers.asking import Ask, Reply
from imprint.providers.model import (
    CLIENT_OPTIONS,
    disconnected,
    foreign_headers,
    refused,
    token_count,
    without_refused,
)

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

_STOPS = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refusal",
    "schema_enforcement_failed": "invalid",
    "server_timeout": "server_error",
}


class AnthropicApi:
    name = "anthropic"
    overhead = 300

    def __init__(self, model: str, key: str, url: str) -> None:
        self.model = model
        self._key = key
        self._url = url
        self._options: dict[str, Any] = {"effort": "low", "format": None}
        self._client: AsyncAnthropic | None = None

    async def prepare(self) -> None:
        self._client = self._client or await trio.to_thread.run_sync(self._connect, abandon_on_cancel=True)

    async def send(self, ask: Ask) -> Reply:
        import anthropic

        assert self._client
        given: dict[str, Any] = {"format": {"type": "json_schema", "schema": ask.schema()}}
        config: Any = {name: given.get(name, value) for name, value in self._options.items()}
        try:
            message = await self._client.messages.create(
                model=self.model,
                max_tokens=ask.max_output,
                system=ask.system,
                messages=[{"role": "user", "content": ask.text}],
                output_config=config or anthropic.omit,
            )
        except anthropic.APIStatusError as error:
            reply = refused(error.status_code, error.response.headers, error.message)
            if reply.outcome == "rejected":
                self._options = without_refused(self._options, error.message)
                if len(self._options) < len(config):
                    return await self.send(ask)
            return reply
        except anthropic.APIConnectionError as error:
            return disconnected(error.__cause__)
        read = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return Reply(
            _STOPS.get(message.stop_reason or "", "ok"),
            "".join(block.text for block in message.content or () if block.type == "text"),
            token_count(*(getattr(message.usage, name, 0) for name in read)),
            token_count(getattr(message.usage, "output_tokens", 0)),
        )

    def _connect(self) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, omit

        headers: dict[str, Any] = dict.fromkeys(foreign_headers("anthropic", self._url), omit)
        headers |= {name: self._key for name in headers if name.lower() == "x-api-key"}
        # With a key given, the SDK looks for no other credential. Time limits and retries are ours.
        client = AsyncAnthropic(
            api_key=self._key,
            base_url=self._url,
            max_retries=0,
            timeout=3600,
            default_headers=headers,
            http_client=DefaultAsyncHttpxClient(**CLIENT_OPTIONS),
        )
        _ = client.messages  # imported on first use, which must not be on the event loop
        return client
