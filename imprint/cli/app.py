"""Every command, in the groups that `imprint help all` shows."""

from importlib import import_module
from typing import Literal

from cyclopts import App, Group, Parameter

from imprint import __version__

# Each command is named by its module in this package, and the function or the `App` in that.
_GROUPS = {
    "Start": "status.status setup.setup dashboard.dashboard demo.demo sessions.replay doctor.doctor "
    "help.help_",
    "Read": "search.search refining.recall search.timeline entries.show entries.list_ entries.context "
    "briefing.brief briefing.why briefing.digest briefing.told entries.stats",
    "Write": "adding.save editing.edit editing.pin editing.supersede editing.forget adding.ingest",
    "Tidy": "tidying.key tidying.duplicate tidying.stale tidying.compact projects.review",
    "Refine": "refining.consolidate refining.enrich refining.intuition economy.economy",
    "Connect": "relations.link relations.fact",
    "Continue": "rules.rule standing.decision standing.conflict tasks.task sessions.session",
    "Control": "projects.project projects.pause projects.resume config.config flow.flow",
    "Own": "erasing.erase erasing.purge erasing.reset moving.export moving.import_ moving.sync",
    "Maintain": "backups.backup backups.audit flow.rebuild evals.eval_ mcp.mcp app.completion update.update "
    "setup.uninstall",
}


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and options in a shell.

    Parameters
    ----------
    shell
        For bash, add `source <(imprint completion bash)` to ~/.bashrc.
    """
    print(build_app().generate_completion(shell=shell))


def build_app(asked: str = "") -> App:
    """With only the command that is asked for, if it is one, as importing them all is slow."""
    app = App(
        name="imprint",
        help="Lasting memory for coding agents.",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_none",
        exit_on_error=False,
        print_error=False,
    )
    groups = [Group(title, sort_key=number) for number, title in enumerate(_GROUPS)]
    commands = [(group, path) for group in groups for path in _GROUPS[group.name].split()]
    chosen = [(group, path) for group, path in commands if path.rstrip("_").endswith(f".{asked}")]
    if asked == "--plugin":  # which no help or completion shows
        chosen = [(groups[-1], "mcp.plugin")]
    for order, (group, path) in enumerate(chosen or commands):
        module, name = path.split(".")
        command = getattr(import_module(f"imprint.cli.{module}"), name)
        if isinstance(command, App):
            command.group, command.sort_key = group, order
            app.command(command)
        else:
            app.command(command, group=group, sort_key=order, version_flags=())
    return app
