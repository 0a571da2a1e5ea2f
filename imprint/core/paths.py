"""File names as the store keeps them: from the repository's root, so that all its checkouts agree."""

import os

from imprint.core.events import Place
from imprint.core.records import storable


def in_project(path: str, folder: str, place: Place) -> str:
    """`path` as seen from `folder`. A file outside the project keeps its absolute path."""
    root = place.root
    if not root or path.startswith("~") or "\0" in path + folder:
        return path
    if not lies_in(folder, root):
        real = storable(os.path.realpath(folder)) if folder else ""
        folder = real if lies_in(real, root) else root
    full = os.path.normpath(os.path.join(folder, path))
    if full.startswith(f"{root}/"):
        return full[len(root) + 1 :]
    real = storable(os.path.realpath(full))
    holder = max(
        (known for known in (root, *place.project.paths) if real.startswith(f"{known}/")), key=len, default=""
    )
    return real[len(holder) + 1 :] if holder else full


def lies_in(path: str, root: str) -> bool:
    return f"{path}/".startswith(f"{root}/")
