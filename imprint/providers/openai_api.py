"""Chat completions through OpenAI's SDK: OpenAI, OpenRouter, llama.cpp and any compatible address."""

from typing import TYPE_CHECKING, Any

import trio

from imprint.providers.asking import Ask, Reply
from imprint.providers.model import disconnected, foreign_headers, refused, token_count, without_refused

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_STOPS = {"length": "truncated", "content_filter": "refusal"}
_NO_KEY = "none"


class OpenAiApi:
    overhead = 100

    def __init__(self, name: str, model: str, key: str, url: str, effort: str = "") -> None:
        self.name = name
        self.model = model
        self._key = key or _NO_KEY  # the SDK would otherwise take OpenAI's from the environment
        self._url = url
        self._options: dict[str, Any] = {"response_format": None}
        self._options |= {"reasoning_effort": effort} if effort else {}
        # OpenAI refuses the older name, and some other servers ignore the newer.
        self._limit = "max_completion_tokens" if name == "openai" else "max_tokens"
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
            if error.status_code in (400, 422):
                self._options = without_refused(self._options, error.message)
                if self._limit in error.message and "max_tokens" not in error.message:
                    self._limit = "max_tokens"
            if error.status_code == 401 and self._key == _NO_KEY:
                return Reply("denied", cause="HTTP 401: no key is set for this address")
            return refused(error.status_code, error.response.headers)
        except openai.APIConnectionError as error:
            return disconnected(error)
        read = token_count(getattr(completion.usage, "prompt_tokens", 0))
        written = token_count(getattr(completion.usage, "completion_tokens", 0))
        # OpenRouter reports an upstream failure with status 200.
        if not (completion.choices and completion.choices[0].message):
            return Reply("server_error", "", read, written)
        choice = completion.choices[0]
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
            http_client=DefaultAsyncHttpxClient(follow_redirects=False),
        )
        _ = client.chat.completions  # imported on first use, which must not be on the event loop
        return client
