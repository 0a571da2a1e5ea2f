"""Taking a command out of a project's brief."""

from imprint import api
from imprint.core.errors import NotFoundError
from imprint.core.records import Record, digest, wrong_commands_id
from imprint.history.changes import Changes
from imprint.operations.access import place_or_all
from imprint.operations.parts import Intake
from imprint.recall.brief import told_commands


async def forget_command(intake: Intake, request: api.ForgetCommand) -> api.ForgottenCommand:
    """Stop telling a command that passes here, or undo that. Its runs stay, and no longer count."""
    place, changes = await place_or_all(intake, request), Changes(intake.store)
    project, command = place.project.id if place else "", request.command.strip().strip("`")
    trail, mark = wrong_commands_id(project), digest(command)
    if mark not in changes.waiting(trail) and command not in told_commands(intake.store, project):
        raise NotFoundError(f"{command[:60]!r} is not a command that `imprint brief` lists", "command")

    def change(records: list[Record]) -> None:
        others = [known for known in changes.waiting(trail) if known != mark]
        changes.set_waiting(trail, others if request.undo else [*others, mark])
        records += changes.records()

    await intake.edit(change)
    await intake.counting.count_commands([project])
    return api.ForgottenCommand(command, forgotten=not request.undo)
