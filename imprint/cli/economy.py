"""`imprint economy`."""

from imprint import api
from imprint.cli.options import AllProjects, Json, Project
from imprint.cli.output import counted, is_unknown, run

_MOST_DAYS = 14
_LONGEST_NAME = 23


def economy(
    *, days: int = 0, project: Project = "", all_projects: AllProjects = False, json: Json = False
) -> None:
    """Show what the model cost, what was injected, and the estimated saving.

    Spent and injected tokens are measured. A call that gave no answer is charged an estimate, listed as
    unconfirmed. A call that several stages share is listed under the one that sent it.

    The saving is an estimate. A line counts as used if it names a file that is new to its session and a later
    tool call meets that file, less the chance of that. It then earns its text and that of up to 12 sources,
    2,000 tokens at most, or 60 if it has no source. Rules, commands, and any line in a project of under ten
    files claim nothing.

    Parameters
    ----------
    days
        Only so many UTC days, today among them. Default: all time.
    """
    all_projects = all_projects or is_unknown(project)
    run("economy", api.Economy, _words, **locals())


def _words(found: api.Economy) -> str:
    if found.estimated_saldo_usd is not None:
        worth = f"{'-' if found.estimated_saldo_usd < 0 else ''}${abs(found.estimated_saldo_usd):,.4f}"
    else:
        worth = f"breathing room of {found.breathing_room:.1%} of a context window"
    calls = counted(found.calls, "call")
    calls += f", {found.failed_calls:,} failed" if found.failed_calls else ""
    calls += f", ${found.cost_usd:,.4f}" if found.plan == "api" else ""
    calls += f"; perhaps {found.unconfirmed_tokens:,} more, unreported" if found.unconfirmed_tokens else ""
    used = "none is claimed, since no line's use can be told from chance"
    if found.measured_lines:
        lines_met = f"{found.met_lines:,} of {counted(found.measured_lines, 'line')} met later"
        used = f"an estimate: {lines_met}, {found.used_entries:,} beyond chance"
    rows = {
        "Spent": (found.spent_tokens, f"measured: {calls}"),
        "Injected": (found.injected_tokens, f"measured: {counted(found.injections, 'injection')}"),
        "Saved": (found.estimated_saved_tokens, used),
        "Net saving": (found.saldo_tokens, f"an estimate: {worth}"),
    }
    period = f"the last {counted(found.days, 'day')}" if found.days else "all time"
    lines = [f"{found.project or 'All projects'}, {period}, in tokens:"]
    lines += (f"  {name:<10}{tokens:>10,}  {words}" for name, (tokens, words) in rows.items())
    lines += _table("day", dict(list(found.by_day.items())[-_MOST_DAYS:]))
    lines += [] if found.project else _table("project", found.by_project)
    ceilings = found.ceilings
    day, session = (f"{limit:,}" if limit else "unlimited" for limit in (ceilings.day, ceilings.session))
    lines += ["", f"Ceilings: {ceilings.spent_today:,} of {day} today, and {session} for a session."]
    if ceilings.day_reached:
        lines.append("Paused until midnight UTC, or until max_tokens_day is raised.")
    lines += (
        f"The session {name} is paused until max_tokens_session is raised."
        for name in ceilings.paused_sessions
    )
    return "\n".join(lines)


def _table(heading: str, rows: dict[str, api.Totals]) -> list[str]:
    width = min(max(map(len, [heading, *rows])), _LONGEST_NAME)
    columns = f"{'calls':>6}{'spent':>11}{'injected':>10}{'est. saved':>11}{'net saving':>12}"
    lines = ["", heading.ljust(width) + columns]
    for name, t in rows.items():
        measured = f"{t.calls:>6,}{t.spent_tokens:>11,}{t.injected_tokens:>10,}"
        lines.append(f"{name[:width]:<{width}}{measured}{t.estimated_saved_tokens:>11,}{t.saldo_tokens:>12,}")
    return lines if rows else []
