"""The `imprint` command. Exit 0 is success, 1 a failure and 2 a usage error."""

import io
import os
import sys
from typing import NoReturn

from cyclopts import CycloptsError

from imprint.cli.app import build_app
from imprint.cli.legacy_locale import restart_in_utf_8
from imprint.core.errors import ImprintError


def main() -> NoReturn:
    restart_in_utf_8()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a character that the terminal cannot show
    try:
        build_app(*sys.argv[1:2])()
        sys.stdout.flush()
    except CycloptsError:
        sys.exit(2)
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has all that it wanted
    except (ImprintError, OSError) as error:
        print(f"imprint: {error}", file=sys.stderr)
        sys.exit(1)
    sys.exit(0)
