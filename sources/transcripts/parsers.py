"""The agents whose transcripts are read."""

from imprint.sources.json_input.lenient import Json
from imprint.sources.transcripts import claude_code, codex, gemini, opencode
from imprint.sources.transcripts.parser import Parser

# The first that recognises one of a file's records reads the file from there on.
PARSERS: tuple[type[Parser], ...] = (
    codex.CodexParser,
    gemini.GeminiParser,
    opencode.OpencodeParser,
    claude_code.ClaudeCodeParser,
)


def parser_for(record: Json, agent: str = "") -> type[Parser] | None:
    """`agent` is known where an earlier read of the file has stopped."""
    if agent:
        return next((parser for parser in PARSERS if parser.agent == agent), None)
    return next((parser for parser in PARSERS if parser.recognises(record)), None)
