"""`Memory.projects` and `Memory.review`."""

import builtins

from imprint import api
from imprint.client.memory.calls import Calls, Mode, PathLike, method


class ProjectCalls(Calls[Mode]):
    @method
    def list(self) -> builtins.list[api.Project]:
        """Every project, with its number of entries."""
        return self._call("projects", api.Projects).projects

    @method
    def get(self, project: PathLike | None = None) -> api.Project:
        """A project's folders, size and switches."""
        return self._call("project", api.Project, project=project)

    @method
    def topics(
        self, project: PathLike | None = None, *, all_projects: bool = False
    ) -> builtins.list[api.Topic]:
        """The topics in use, with their numbers of entries."""
        return self._call("topics", api.Topics, **locals()).topics

    @method
    def profile(self, project: PathLike | None = None) -> api.Profile:
        """Counts, and the concepts and files that come up most."""
        return self._call("profile", api.Profile, project=project)

    @method
    def patterns(self, project: PathLike | None = None) -> builtins.list[api.Pattern]:
        """Repeated failures, and files that change together."""
        return self._call("patterns", api.Patterns, project=project).patterns

    @method
    def rename(self, project: PathLike, name: str) -> api.Project:
        """Give a project another name."""
        return self._call("rename_project", api.Project, **locals())

    @method
    def merge(self, project: PathLike, into: PathLike) -> api.Project:
        """Move all that `project` holds into the other, which is returned."""
        return self._call("merge_project", api.Project, **locals())

    @method
    def split(self, project: PathLike, path: PathLike) -> api.Project:
        """Make a folder of `project` a project of its own, which is returned."""
        return self._call("split_project", api.Project, **locals())

    @method
    def relocate(self, project: PathLike, path: PathLike) -> api.Project:
        """Bind a project to the folder that it has moved to."""
        return self._call("relocate_project", api.Project, **locals())

    @method
    def switch(
        self, project: PathLike | None = None, *, capture: bool | None = None, inject: bool | None = None
    ) -> api.Project:
        """Turn capture or injection on or off."""
        return self._call("switch_project", api.Project, **locals())


class ReviewCalls(Calls[Mode]):
    @method
    def list(self, limit: int = 20) -> builtins.list[api.Entry]:
        """The notes and chats that were filed with little confidence, newest first."""
        return self._call("review_list", api.Results, limit=limit).results

    @method
    def resolve(self, id: str, project: PathLike | None = None, topic: str | None = None) -> api.Entry:
        """File any entry anew. Without a project, its own is confirmed."""
        return self._call("review_resolve", api.Entry, **locals())
