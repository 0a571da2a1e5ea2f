"""`imprint --help`: the commands of daily use."""

from imprint.cli.app import build_app
from imprint.cli.guesses import understood
from imprint.cli.output import emit

_DAILY = """\
Imprint: lasting memory for coding agents.

Start
  status     Is it working, and what waits for you
  setup      Connect your agents and read their history
  dashboard  See and correct it all in a browser
  doctor     Find what is wrong, and how to fix it

Look back
  search     Find what was said and done
  show       Read a result in its conversation
  why        Learn why a file was changed
  digest     See what was done lately
  brief      Read what is known of this project
  told       See what the last session was told

Teach and correct
  save       Remember something
  edit       Correct a memory
  forget     Forget a memory; this can be undone
  rule       List, add, edit and review rules
  task       List, add and finish tasks

Control
  pause      Stop remembering, everywhere
  resume     End the pause
  config     Show and change settings

`imprint COMMAND --help` explains one.
`imprint help all` lists the rest, such as import, export, sync, backup and uninstall."""


def help_(*command: str) -> None:
    """List the commands of daily use.

    Parameters
    ----------
    command
        Explain this one instead. `all` lists every command.
    """
    if not command:
        emit(None, False, _DAILY)
    elif command == ("all",):
        build_app().help_print([])
    else:
        words = understood(list(command))
        build_app(words[0])([*words, "--help"])
