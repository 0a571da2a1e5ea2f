"""A session that works in several projects has a stay in each, which is summed up and erased by itself."""

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Session, digest, heir, summary_id


def projects_of(store: Store, session: Session) -> list[str]:
    """The one that it began in, and then the others."""
    whole = store.count(Filter(session=session.id, layer="base"))
    is_at_home = whole == store.count(Filter(session=session.id, project=session.project, layer="base"))
    others = (project for project in list(store.projects) if not is_at_home and project != session.project)
    return [session.project, *(project for project in others if worked_in(store, session, project))]


def worked_in(store: Store, session: Session, project: str) -> bool:
    captured = Filter(session=session.id, project=project, layer="base")
    return session.project == project or bool(store.count(captured))


def summary_id_in(store: Store, session: str, project: str) -> str:
    """A summary keeps its id when its project is merged, or becomes the session's first by a purge."""
    first, known = summary_id(session), store.sessions.get(session)
    ids = [first, *(digest(first, p) for p in list(store.projects) if heir(store.projects, p) == project)]
    stored = next((entry.id for one in ids for entry in store.find(one) if entry.project == project), "")
    is_first = (not known or known.project == project) and not store.find(first)
    return stored or (first if is_first else digest(first, project))


def stay_mark(session: str, place: str) -> str:
    """For a tombstone. The place is a project's id or one of its folders, since the id may not come back."""
    return digest("erased stay", session, place)
