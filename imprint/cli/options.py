"""The arguments that several commands share."""

import os
from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.", show_default=False)]
Project = Annotated[
    str, Parameter(help="A name or a path. Default: the current directory's project.", show_default=False)
]
AllProjects = Annotated[bool, Parameter(help="Cover every project.")]
Id = Annotated[str, Parameter(help="An entry's id, or its first eight characters.")]
Yes = Annotated[bool, Parameter(help="Do not ask.")]
Text = Annotated[str, Parameter(allow_leading_hyphen=True)]
More = Annotated[str, Parameter(help="Further words, so that they need no quotes.")]
Repeated = Annotated[list[str] | None, Parameter(json_list=False)]


def absolute(path: str) -> str:
    """For the service, which runs in another folder."""
    return os.path.abspath(os.path.expanduser(path))
