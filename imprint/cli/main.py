"""The `imprint` command. Exit 0 is success, 1 a failure and 2 a usage error."""

import io
import os
import sys
from typing import NoReturn

from imprint.cli.legacy_locale import restart_in_utf_8
from imprint.core.errors import ImprintError


def main() -> NoReturn:
    restart_in_utf_8()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8 whatever the locale. Elsewhere, a character that cannot be shown is replaced.
        sys.stdout.reconfigure(encoding="utf-8" if "--json" in sys.argv else None, errors="replace")
    try:
        if not _ran_unparsed(sys.argv[1:]):
            _parse_and_run()
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has all that it wanted
    except (ImprintError, OSError) as error:
        print(f"imprint: {error}", file=sys.stderr)
        sys.exit(1)
    sys.exit(0)


def _ran_unparsed(arguments: list[str]) -> bool:
    """What agents run all day does not wait for the parser's import."""
    match arguments:
        case ["mcp"] | ["mcp", "--tools", "all" | "default"]:
            from imprint.cli.mcp import mcp

            mcp(tools="all" if "all" in arguments else "default")
        case ["search", *rest]:
            from imprint.cli.searching import ran_plain_search
            from imprint.client.service import Client

            Client.typed = True
            return ran_plain_search(rest)
        case ["--plugin", "mcp", agent]:
            from imprint.cli.mcp import for_plugin

            for_plugin(agent)
        case ["--plugin", "found", folder]:
            from imprint.core.datadir import DataDir

            DataDir(folder).prepare()
            DataDir(folder).note_program()
        case _:
            return False
    return True


def _parse_and_run() -> None:
    from cyclopts import CycloptsError

    from imprint.cli.app import build_app
    from imprint.client.service import Client

    Client.typed = True
    try:
        build_app("".join(sys.argv[1:2]))()
    except CycloptsError:
        sys.exit(2)
