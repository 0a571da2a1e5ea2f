"""Chat completions through OpenAI's SDK: OpenAI, OpenRouter, llama.cpp and any compatible address."""

from typing import TYPE_CHECKING, Any

import trio

from imprint.core.credentials import USUAL_ADDRESSES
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
    from openai import AsyncOpenAI

_STOPS = {"length": "truncated", "content_filter": "refusal"}
_NO_KEY = "none"
_NEWER_LIMIT = "max_completion_tokens"


class OpenAiApi:
    overhead = 100

    def __init__(self, name: str, model: str, key: str, url: str, effort: str = "") -> None:
        self.name = name
        self.model = model
        self._key = key or _NO_KEY  # the SDK would otherwise take OpenAI's from the environment
        self._url = url
        self._options: dict[str, Any] = {"response_format": None}
        self._options |= {"reasoning_effort": effort} if effort else {}
        # A server that lacks the older name says so. One that lacks the newer would answer without a limit.
        self._limit = _NEWER_LIMIT if url.rstrip("/") == USUAL_ADDRESSES["openai"] else "max_tokens"
        self._client: AsyncOpenAI | None = None

    async def prepare(self) -> None:
        self._client = self._client or await trio.to_thread.run_sync(self._connect, abandon_on_cancel=True)

    async def send(self, ask: Ask) -> Reply:
        import openai

        assert self._client
        schema = {"name": "answer", "strict": True, "schema": ask.schema(bounded=self.name == "llamacpp")}
        given: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": schema}}
        options = {name: given.get(name, value) for name, value in self._options.items()}
        options[self._limit] = ask.max_output
        try:
            completion = await self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "system", "content": ask.system}, {"role": "user", "content": ask.text}],
                **options,
            )
        except openai.APIStatusError as error:
            if error.status_code == 401 and self._key == _NO_KEY:
                return Reply("denied", cause="HTTP 401: no key is set for this address")
            reply = refused(error.status_code, error.response.headers, error.message)
            if reply.outcome == "rejected":
                self._options = without_refused(self._options, error.message)
                self._limit = _NEWER_LIMIT if _NEWER_LIMIT in error.message else self._limit
                if options.keys() != {*self._options, self._limit}:
                    return await self.send(ask)
            return reply
        except openai.APIConnectionError as error:
            return disconnected(error.__cause__)
        read = token_count(getattr(completion.usage, "prompt_tokens", 0))
        written = token_count(getattr(completion.usage, "completion_tokens", 0))
        choice: Any = completion.choices[0] if completion.choices else None
        # OpenRouter reports an upstream failure with status 200, and its true status in the body.
        failure = getattr(completion, "error", None) or getattr(choice, "error", None)
        if failure or not (choice and choice.message) or choice.finish_reason == "error":
            code = failure.get("code") if isinstance(failure, dict) else None
            reply = refused(code if isinstance(code, int) else 502, {}, str(failure))
            text = str(getattr(getattr(choice, "message", None), "content", None) or "")  # it may be billed
            return reply._replace(text=text, input_tokens=read, output_tokens=written)
        outcome = "refusal" if choice.message.refusal else _STOPS.get(choice.finish_reason, "ok")
        return Reply(outcome, str(choice.message.content or ""), read, written)

    def _connect(self) -> "AsyncOpenAI":
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient, omit

        headers: dict[str, Any] = dict.fromkeys(foreign_headers("openai", self._url), omit)
        headers |= {name: f"Bearer {self._key}" for name in headers if name.lower() == "authorization"}
        client = AsyncOpenAI(
            api_key=self._key,
            base_url=self._url,
            max_retries=0,
            timeout=3600,
            default_headers=headers,
            http_client=DefaultAsyncHttpxClient(**CLIENT_OPTIONS),
        )
        _ = client.chat.completions  # imported on first use, which must not be on the event loop
        return client
