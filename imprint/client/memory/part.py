"""What `Memory` and its parts share."""

import os
from datetime import date
from typing import Any, TypeVar

from imprint.client.service import Client, current_folder

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Time = date | str  # a datetime is a date


class Part:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _call(self, operation: str, result: type[T], /, **arguments: Any) -> T:
        """An argument that is None is left out."""
        return self._client.call(operation, arguments, result)


def in_project(project: PathLike | None, all_projects: bool = False) -> dict[str, Any]:
    return {} if all_projects else {"project": project or "", "cwd": current_folder()}
