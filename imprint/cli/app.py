"""Every command, in the groups that `--help` shows."""

from typing import Any, Literal

from cyclopts import App, Group, Parameter

from imprint import __version__
from imprint.cli import (
    backups,
    config,
    dashboard,
    demo,
    doctor,
    economy,
    editing,
    entries,
    erasing,
    evals,
    flow,
    graph,
    mcp,
    moving,
    projects,
    refining,
    search,
    sessions,
    setup,
    standing,
    tasks,
    tidying,
    update,
)

app = App(
    name="imprint",
    help="Lasting memory for Claude Code and Codex.",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_none",
    exit_on_error=False,
)


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and options in a shell.

    Parameters
    ----------
    shell
        For bash, add `source <(imprint completion bash)` to ~/.bashrc.
    """
    print(app.generate_completion(shell=shell))


_GROUPS: dict[str, list[Any]] = {
    "Start": [setup.setup, dashboard.dashboard, demo.demo, sessions.replay, doctor.doctor],
    "Read": [
        search.search,
        refining.recall,
        search.timeline,
        entries.show,
        entries.list_,
        entries.context,
        entries.stats,
    ],
    "Write": [entries.save, editing.edit, editing.pin, editing.supersede, editing.forget, entries.ingest],
    "Tidy": [tidying.key, tidying.duplicate, tidying.stale, tidying.compact, projects.review],
    "Refine": [refining.consolidate, refining.enrich, refining.intuition, economy.economy],
    "Connect": [graph.link, graph.fact],
    "Continue": [standing.rule, standing.decision, standing.conflict, tasks.task, sessions.session],
    "Control": [projects.project, projects.pause, projects.resume, config.config, flow.flow],
    "Own": [erasing.erase, erasing.purge, erasing.reset, moving.export, moving.import_, moving.sync],
    "Maintain": [
        backups.backup,
        backups.audit,
        flow.rebuild,
        evals.evals,
        mcp.mcp,
        completion,
        update.update,
        setup.uninstall,
    ],
}
for number, (title, commands) in enumerate(_GROUPS.items()):
    group = Group(title, sort_key=number)
    for order, command in enumerate(commands):
        if isinstance(command, App):
            command.group, command.sort_key = group, order
            app.command(command)
        else:
            app.command(command, group=group, sort_key=order, version_flags=())
