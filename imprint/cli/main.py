"""The `imprint` command. Exit 0 is success, 1 a failure and 2 a usage error."""

import io
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from imprint import __version__
from imprint.cli import demo, entries, evals, flow, search, setup
from imprint.errors import ImprintError

app = App(
    name="imprint",
    help="Lasting memory for Claude Code and Codex.",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_none",
    exit_on_error=False,
)
_COMMANDS: list[Callable[..., None]] = [
    setup.setup,
    demo.demo,
    search.search,
    search.timeline,
    entries.show,
    entries.context,
    entries.save,
    entries.ingest,
    entries.stats,
    flow.rebuild,
    setup.uninstall,
]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order, version_flags=())
app.command(flow.flow)
app.command(evals.evals)


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8 whatever the locale. Elsewhere, a character that cannot be shown is replaced.
        sys.stdout.reconfigure(encoding="utf-8" if "--json" in sys.argv else None, errors="replace")
    try:
        app()
        sys.stdout.flush()
    except CycloptsError:
        sys.exit(2)
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has all that it wanted
    except (ImprintError, OSError) as error:
        print(f"imprint: {error}", file=sys.stderr)
        sys.exit(1)
    sys.exit(0)
