"""The `imprint` command. Exit 0 is success, 1 a failure and 2 a usage error."""

import io
import os
import sys
from typing import NoReturn

from cyclopts import CycloptsError, MissingArgumentError, UnusedCliTokensError

from imprint.cli.app import build_app
from imprint.cli.guesses import understood
from imprint.cli.legacy_locale import restart_in_utf_8
from imprint.core.environment import refuse_inside_the_profile
from imprint.core.errors import ImprintError


def main() -> NoReturn:
    restart_in_utf_8()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a character that the terminal cannot show
    words = understood(sys.argv[1:])
    try:
        refuse_inside_the_profile()
        build_app(words[0])(words)
        sys.stdout.flush()
    except CycloptsError as error:
        _fail(_misuse(error), 2)
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has all that it wanted
    except (ImprintError, OSError) as error:
        _fail(_in_typed_words(error, words), 1)
    sys.exit(0)


def _fail(cause: str, code: int) -> NoReturn:
    from imprint.cli.output import note  # late, as the MCP relay starts without it

    note(f"imprint: {cause}")
    sys.exit(code)


def _misuse(error: CycloptsError) -> str:
    cause = str(error).partition(" Available commands")[0]
    if isinstance(error, UnusedCliTokensError):
        cause = f'"{" ".join(error.unused_tokens or ())}" is not expected here.'
    elif isinstance(error, MissingArgumentError) and error.argument:
        cause = f"{error.argument.name} needs a value."
    return f"{cause} See `{' '.join(['imprint', *(error.command_chain or ()), '--help'])}`."


def _in_typed_words(error: Exception, words: list[str]) -> str:
    """A field that was given as an option is named as that option."""
    if isinstance(error, ImprintError) and error.field:
        option = f"--{error.field.rpartition('.')[2].replace('_', '-')}"
        if any(word.partition("=")[0] == option for word in words):
            return str(error).replace(f"`{option[2:].replace('-', '_')}`", option)
    return str(error)
