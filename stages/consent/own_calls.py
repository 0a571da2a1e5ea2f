"""Sessions that only answer Imprint's own model calls. Captured, each would cause the next call."""

import re
from collections import deque

from imprint.core.events import Event

_HEADLESS_FOLDER = re.compile(r"/imprint-model-\w+/empty$")
_MOST_KEPT = 256
_ENDING = 200
_WRAPPING = 4000  # characters that a gateway may put after the question


class OwnCalls:
    """An agent's command is told to leave no trace, but a wrapper or a gateway in front of one may."""

    def __init__(self) -> None:
        self._endings: deque[str] = deque(maxlen=_MOST_KEPT)
        self._sessions: deque[str] = deque(maxlen=_MOST_KEPT)

    def note(self, question: str) -> None:
        self._endings.append(question.strip()[-_ENDING:])

    def made(self, event: Event) -> bool:
        if event.source not in ("hook", "transcript"):
            return False
        if event.session in self._sessions or _HEADLESS_FOLDER.search(event.cwd[-100:]):
            return True
        said = event.text[-_WRAPPING:] if event.kind == "prompt" else ""
        if repeats := bool(said) and any(ending in said for ending in tuple(self._endings)):
            self._sessions.append(event.session)
        return repeats
