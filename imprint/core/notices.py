"""What Imprint says in its own voice at a session's start, and the hook output that carries it."""

import msgspec


def failing(what: str, cause: str) -> str:
    cause = " ".join(cause.split())[:300].replace("<", "‹")
    return f"Imprint's {what} is failing ({cause}). Tell the user to run `imprint doctor`."


def capture_failing(cause: str) -> str:
    return failing("capture", cause)


def hook_output(hook: str, *parts: str, for_user: str = "") -> bytes:
    """The clients' JSON with no other key, or nothing. The parts reach only the model."""
    answer: dict[str, object] = {"systemMessage": for_user} if for_user else {}
    if text := "\n".join(filter(None, parts)):
        answer["hookSpecificOutput"] = {"hookEventName": hook, "additionalContext": text}
    return msgspec.json.encode(answer) if answer else b""
