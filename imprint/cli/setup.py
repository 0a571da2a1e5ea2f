"""`imprint setup` and `imprint uninstall`."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec import Struct

from imprint import api
from imprint.cli.options import Json
from imprint.cli.output import confirmed, emit, hint, ingested_words, note, service, typed
from imprint.cli.progress import SEARCHABLE_MEANWHILE, after_import, progress_bar
from imprint.cli.rules import ask_about, rule_line
from imprint.client.service import Client, current_folder
from imprint.code.git import run_git
from imprint.core.agents import AGENTS, CLAUDE_CODE, Agent, AgentName
from imprint.core.config_file import change_setting, change_watch
from imprint.core.errors import ImprintError
from imprint.core.left_out import left_out
from imprint.core.settings import checked, load_settings
from imprint.install import registration
from imprint.install.agent_checks import mcp_tools
from imprint.install.agents import hook_command, status_line_command
from imprint.providers import choice

_MOST_RULES_SHOWN = 15
_MOST_PROPOSALS_ASKED = 5


class SetUp(Struct):
    agents: list[str]
    changed: list[str]
    imported: api.Ingested
    commits: int
    status: api.Status
    notes: list[str]
    failures: list[str]


def setup(
    *,
    yes: bool = False,
    agent: Annotated[list[AgentName] | None, Parameter(json_list=False)] = None,
    git: bool = False,
    llm: str | None = None,
    status_line: bool = False,
    json: Json = False,
) -> None:
    """Register the hooks and MCP with your agents, import their history and start the service.

    Without a terminal or --yes, it reads nothing, changes nothing and exits 1. Imprint's hooks go after
    yours, and the rest of each file keeps every byte. An MCP server or a command of the same name that you
    wrote is left alone. Run it again if the Python environment or the data directory moves, since the hooks
    name both. An agent whose settings cannot be edited is named and left out, and the exit is then 1.

    Parameters
    ----------
    yes
        Do not ask.
    agent
        Set up this agent, even if it is not found. Default: all that are found.
    git
        Import the commits of this repository and of those that the history names, without asking.
    llm
        The model that refines memory: off, auto, or names in order from anthropic, openai, openrouter,
        llamacpp, ollama, claude-cli and codex-cli. Default: ask, or with --yes leave it as it is.
    status_line
        Show Imprint in Claude Code's status line. If you have one, say what to add to it.
    """
    checked({"llm_provider_order": llm or ""}, "--llm")
    if not yes and not sys.stdin.isatty():
        raise ImprintError(
            "setup changed nothing, as there is no terminal to ask in; run it in one, or add --yes"
        )
    agents = [AGENTS[name] for name in dict.fromkeys(agent or ())] or [
        a for a in AGENTS.values() if a.is_present()
    ]
    if not agents:
        raise ImprintError(f"found none of {', '.join(AGENTS)}; install one, or name it with --agent")
    client = service()
    failures: list[str] = []
    plans = _for_each(
        agents, lambda one: registration.plan(one, client.data, add_status_line=status_line), failures
    )
    note(_plan_words(list(plans.values()), client))
    for failure in [] if yes else failures:
        note(f"Left out: {failure}.")
    if not yes and not confirmed("Go ahead?"):
        note("Nothing was changed.")
        return
    client.start()  # a store that cannot open is found before any setting changes
    model_notes = _choose_model(client, llm, may_ask=not yes)
    # Their sessions since then may have been disabled, with no hook to say so.
    followed = [known for known in registration.connected(client.data) if known.may_skip_hooks]
    made = _for_each(plans, lambda one: _connect(one, client, status_line), failures)
    agents, changes = list(made), [change for own in made.values() for change in own]
    folders = [folder for chosen in agents for folder in chosen.history_paths()]
    request = api.Ingest(
        paths=[path for one in agents if one not in followed for path in one.history_found()]
    )
    with progress_bar("Importing history", meanwhile=SEARCHABLE_MEANWHILE) as on_progress:
        imported = client.call("ingest", request, api.Ingested, on_progress)
    change_watch(client.data, folders, [])
    notes = [] if mcp_tools(client.data) else ["MCP does not answer; run `imprint doctor`."]
    notes += _status_line_notes(agents, client) if status_line else []
    commits = _offer_commits(client, git, may_ask=not yes)
    notes += registration.hooks_notes(changes)
    result = SetUp(
        agents=[chosen.name for chosen in agents],
        changed=list(dict.fromkeys(str(change.file) for change in changes if change.new != change.old)),
        imported=imported,
        commits=commits.commits if commits else 0,
        status=client.status(),
        notes=model_notes + notes + [chosen.approval for chosen in agents if chosen.approval],
        failures=failures,
    )
    offer = "`imprint ingest --git` imports a repository's commits."
    history = ingested_words(commits, git=True) if commits else [offer]
    done = "Imprint is running. Restart any open session to use it. `imprint uninstall` undoes this."
    inside = [f"In {a.title}, {a.spelt('told')} shows what a session was told." for a in agents]
    if CLAUDE_CODE in agents and not status_line:
        inside.append("`imprint setup --status-line` adds Imprint to Claude Code's status line.")
    emit(result, json, [*ingested_words(imported), *history, done, *inside, *result.notes])
    if imported.new or commits:
        hint(after_import(result.status), json)
    if not (yes or json):
        _offer_rules(client)
    for failure in failures:
        note(f"imprint: {failure}")
    if failures:
        sys.exit(1)


def uninstall(*, json: Json = False) -> None:
    """Remove all that setup added, and stop the service. The data stays."""
    client = service()
    try:
        changed = [str(file) for file in registration.undo(client.data)]
    finally:
        client.stop()
    settings = [
        file
        for file in changed
        if not any(part in file for part in ("/commands/imprint/", "/skills/imprint-"))
    ]
    lines = [f"Removed Imprint from {file}." for file in settings] or ["Setup had registered nothing."]
    lines += ["Removed its commands."] if settings != changed else []
    plugged = (agent.title for agent in AGENTS.values() if registration.has_plugin(agent))
    lines += [f"{title} still has the plugin, which restarts the service." for title in plugged]
    lines.append(f"The service is stopped. Your memory stays in {client.data.path}.")
    emit({"changed": changed, "data_dir": str(client.data.path)}, json, lines)


def _for_each(
    agents: Iterable[Agent], step: Callable[[Agent], list[registration.Change]], failures: list[str]
) -> dict[Agent, list[registration.Change]]:
    """One agent's trouble is added to `failures`, and stops setup only if no agent is left."""
    done = {}
    for agent in agents:
        try:
            done[agent] = step(agent)
        except ImprintError as error:
            failures.append(str(error))
    if not done:
        raise ImprintError("; ".join(failures))
    return done


def _connect(agent: Agent, client: Client, status_line: bool) -> list[registration.Change]:
    """It plans again, since a running agent keeps rewriting its settings."""
    changes = registration.plan(agent, client.data, add_status_line=status_line)
    for change in changes:
        registration.apply(change, client.data)
    return changes


def _plan_words(plans: list[list[registration.Change]], client: Client) -> str:
    lines = []
    for change, server, *commands in plans:
        agent = change.agent
        action = "keep the hooks that are already in" if change.new == change.old else "add hooks to"
        is_registered = registration.mcp_server(agent) is not None and server.new == server.old
        relays = registration.relays(agent, client.data)
        lines += [
            f"{agent.title}:",
            f"  {action} {change.file}",
            f"    events:  {', '.join(agent.events)}",
            f"    command: {hook_command(agent.name, client.data)}",
            *([f"    {', '.join(agent.relayed)} call the MCP server instead"] if relays else []),
            f"  {'keep' if is_registered else 'register'} the MCP server in {server.file}",
            f"  import and follow the transcripts in {' and '.join(agent.history_paths())}",
        ]
        if files := [one.file for one in commands if one.new]:
            lines.append(f"  put {agent.spelt('told')} and other commands in {os.path.commonpath(files)}")
    return "\n".join(
        [
            *lines,
            f"Memory is kept in {client.data.path}, with secrets removed.",
            "It leaves this machine only for a model or a shared store that you choose.",
            f"{left_out()}."
            if left_out()
            else "For search by meaning, a 23 MB model is downloaded once from the Hugging Face hub.",
        ]
    )


def _status_line_notes(agents: list[Agent], client: Client) -> list[str]:
    if CLAUDE_CODE not in agents:
        return ["Only Claude Code has a status line that can run a command."]
    if not registration.has_own_status_line(CLAUDE_CODE):
        return []
    command = status_line_command(client.data)
    return [f"Your status line stays as it is. For Imprint's segment, have it pipe its input to: {command}"]


def _choose_model(client: Client, llm: str | None, may_ask: bool) -> list[str]:
    """Returns what the user should know about the choice."""
    settings = load_settings(client.data)
    found = choice.usable(settings)
    if llm is None and may_ask and found:
        note(
            "A cheap model can refine memory. It reads prompts, replies and command lines, within token "
            "ceilings."
        )
        note("\n".join(f"  {name:<11} found {choice.NEEDS[name]}" for name in found))
        now = settings.llm_provider_order or "off"
        while (llm := typed(f"Which, if any? [{now}]").lower() or None) and llm not in (
            *found,
            "off",
            "auto",
        ):
            note("Give one of those names, or off.")
    if llm is not None:
        change_setting(client.data, ["llm_provider_order"], llm)
    status = client.status()
    if not (status.model and (status.model.providers or status.model.cause)):
        offer = f"No model is called. Found: {', '.join(found)}; `imprint setup --llm NAME` chooses one."
        return [offer] if found and llm is None else []
    notes = [
        f"{p.name} ({p.model}) refines new sessions; `imprint enrich` offers it the history."
        for p in status.model.providers[:1]
    ]
    notes += [f"The service lacks something: {status.model.cause}."] if status.model.cause else []
    if llm is not None and "llm_provider_order" in status.overridden:
        notes.append("LLM_PROVIDER_ORDER is set for the service, and beats this choice.")
    return notes


def _offer_rules(client: Client) -> None:
    """Of all projects, since setup is seldom run in the one that the history is about."""
    if standing := client.call("rules", api.ListRules(), api.Rules).results:
        note("\nEvery new session is told its project's rules. `imprint rule drop ID` ends one.")
        note("\n".join(f"  {found.project}: {rule_line(found)}" for found in standing[:_MOST_RULES_SHOWN]))
        if len(standing) > _MOST_RULES_SHOWN:
            note(f"  and {len(standing) - _MOST_RULES_SHOWN} more")
    if proposals := client.call("rules", api.ListRules(proposed=True), api.Rules).results:
        note("\nYour history suggests these rules. None is told until you confirm it.")
        ask_about(proposals[:_MOST_PROPOSALS_ASKED])
        note("\n`imprint rule review`, in a project, asks about the rest of its proposals.")


def _offer_commits(client: Client, accepted: bool, may_ask: bool) -> api.Ingested | None:
    found = client.call("checkouts", api.Nothing(), api.Checkouts).paths
    here = run_git(current_folder(), "rev-parse", "--show-toplevel", seconds=10)
    # `make up` runs in Imprint's own checkout, whose history is of no use to its user.
    if here and not here[0] and not Path(__file__).resolve().is_relative_to(root := here[1].strip()):
        found = list(dict.fromkeys([root, *found]))
    listed = "".join(f"\n  {path}" for path in found)
    if not found or not (
        accepted or (may_ask and confirmed(f"Repositories found:{listed}\nImport their commits too?"))
    ):
        return None
    try:
        with progress_bar("Importing commits", in_bytes=False) as on_progress:
            return client.call("ingest", api.Ingest(paths=found, git=True), api.Ingested, on_progress)
    except ImprintError as error:  # the hooks are in place, so setup has done its job
        note(f"Commits were not imported: {error}")
        return None
