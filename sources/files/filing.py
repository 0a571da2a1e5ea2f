"""Filing: the project and topic of a chat or a note, which has no working directory to tell."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from imprint.core.events import Filing
from imprint.core.settings import FilingMaps

UNFILED = "unfiled"
_READ = 100_000
_PROJECTS = {
    "engineering": "code, function, compile, compiler, refactor, bug, library, api, test, tests, commit",
    "infrastructure": "kubernetes, docker, terraform, server, cluster, dns, nginx, deploy, aws, helm",
    "data": "database, sql, schema, etl, warehouse, dataset, analytics, postgres, migration",
    "security": "vulnerability, cve, encryption, oauth, certificate, firewall, exploit, pentest, tls",
    "product": "roadmap, feature, customer, customers, ux, pricing, onboarding, launch, feedback",
    "operations": "incident, outage, on-call, runbook, postmortem, monitoring, alert, sla, pager",
}
_TOPICS = {
    "auth": "auth, login, oauth, password, jwt, sso, authentication",
    "billing": "billing, invoice, payment, subscription, stripe, refund",
    "deploy": "deploy, deployment, release, rollout, rollback",
    "infra": "infra, kubernetes, docker, terraform, cluster, dns",
    "api": "api, endpoint, graphql, grpc, webhook",
    "data": "database, sql, schema, migration, etl",
    "ci": "ci, pipeline, workflow, lint, flaky",
    "security": "security, vulnerability, cve, encryption, exploit",
    "decisions": "decided, decision, chose, tradeoff",
    "discoveries": "discovered, realised, realized, turns out",
    "preferences": "prefer, preference, convention",
    "problems": "bug, error, crash, broken, failing",
    "events": "meeting, milestone, deadline, launched",
}


def file_text(text: str, path: str, maps: FilingMaps, known_projects: Iterable[str]) -> Filing:
    """A folder's name wins. Otherwise each distinct keyword scores one, and the lead is the confidence."""
    known = [name for name in known_projects if name != UNFILED]
    # The user's own names count as keywords. The built-in ones are ordinary words.
    named = {name: [name, *maps.projects.get(name, ())] for name in [*known, *maps.projects]}
    projects = named if maps.projects else named | _split(_PROJECTS)
    topics = {name.lower(): [name, *words] for name, words in maps.topics.items()} or _split(_TOPICS)
    words = _spaced(text[:_READ])
    project, confidence = _by_path(path, projects) or _by_keywords(words, projects)
    if (
        project not in named
        and _score(words, projects.get(project, ())) == 1
        and not _by_path(path, projects)
    ):
        confidence /= 2  # one ordinary word, such as "function", says little
    topic, _ = _by_path(path, topics) or _by_keywords(words, topics)
    return Filing(project or UNFILED, topic, confidence)


def _by_path(path: str, choices: Mapping[str, Sequence[str]]) -> tuple[str, float] | None:
    names = {name.lower(): name for name in choices}
    segments = reversed(os.path.splitext(path)[0].lower().split("/"))
    return next(((names[segment], 1.0) for segment in segments if segment in names), None)


def _by_keywords(words: str, choices: Mapping[str, Sequence[str]]) -> tuple[str, float]:
    scores = {name: _score(words, cues) for name, cues in choices.items()}
    best, second, *_ = *sorted(scores.values(), reverse=True), 0, 0
    return (max(scores, key=scores.__getitem__), round((best - second) / best, 2)) if best else ("", 0.0)


def _score(words: str, cues: Sequence[str]) -> int:
    return sum(cue in words for cue in set(map(_spaced, cues)))


def _spaced(text: str) -> str:
    """So that `in` matches whole words only."""
    found = " ".join(re.findall(r"[\w+#]+", text.lower()))
    return f" {found} "


def _split(cues: Mapping[str, str]) -> dict[str, list[str]]:
    return {name: words.split(", ") for name, words in cues.items()}
