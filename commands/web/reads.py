"""What the page reads. Each call is a call of `Ledger`, cut to a page."""

from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ledger.api import Ledger
from ledger.commands.web.outlines import outline, traceable
from ledger.commands.web.shapes import (
    GIST_CHARS,
    PageNumber,
    page_of,
    prose,
    source,
    word_diff,
)
from ledger.projectors.engine.view import all_views
from ledger.schemas.base import Frontier
from ledger.sources.repos.checkouts import FOLDER_PREFIX, repo_label, repo_name, repo_place
from ledger.store import scopes

if TYPE_CHECKING:
    from ledger.memory.inspection.project import Filters

BEST_HITS = 100
PAGE_HITS = 20
PAGE_CHANGES = 50
PAGE_REASONS = 8
KEY_CHARS = 8

_REPOS = """
    WITH uses AS (
        SELECT repo, count(id) AS sessions
        FROM (
            SELECT repo, id FROM session_heads
            UNION ALL SELECT repo, NULL FROM fact_aliases
            UNION ALL SELECT repo, NULL FROM judged_skills
            UNION ALL SELECT repo, NULL FROM judged_findings
        )
        WHERE repo IS NOT NULL
        GROUP BY repo
    )
    SELECT repo, coalesce(aliases, []) AS aliases, sessions IS NOT NULL AS is_used
    FROM (SELECT repo, list(alias ORDER BY alias) AS aliases FROM repo_lookup GROUP BY repo)
    FULL JOIN uses USING (repo)
    ORDER BY sessions DESC NULLS LAST, repo
"""
_PLACE = "SELECT count(*) AS events, max(recorded) AS recorded FROM known_events"


class Asked(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    repo: str | None = None
    at: str | Frontier | None = None
    page: PageNumber = 1


class OfView(Asked, frozen=True):
    view: str = "bootstrap"
    name: str | None = None
    start: str | Frontier | None = None
    until: str | None = None

    def filters(self) -> "Filters":
        if self.view == "understanding":  # A repo's has a tab of its own.
            return {"name": self.name}
        return {"repo": self.repo, "name": self.name, "until": self.until}


class OfItem(Asked, frozen=True):
    id: str
    focus: str | None = None


class OfStudies(Asked, frozen=True):
    second: str
    first: str | None = None


class SearchRequest(Asked, frozen=True):
    text: str
    kind: str | None = None


def overview(ledger: Ledger, asked: Asked) -> object:
    """The current folder's repo comes first, then the busiest."""
    rows = ledger.sql(_REPOS)
    names = {alias: row["repo"] for row in rows for alias in row["aliases"]}
    here = scopes.resolve(scopes.HERE, names)
    repos = sorted((row["repo"] for row in rows if row["is_used"]), key=lambda repo: repo != here)
    views = all_views()
    return {
        "events": sum(ledger.log.frontier().values()),
        "repos": [keyed(id) | {"id": id, "name": name} for id, name in _called(repos, names)],
        "views": {name: view.summary.rstrip(".") for name, view in views.items()},
        "dated": [name for name, view in views.items() if "until" in view.takes],
    }


def _called(repos: list[str], names: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each repo with the shortest of its names that no other has."""
    choices = {}
    for repo in repos:
        parts = repo_place(repo, names).removeprefix(FOLDER_PREFIX).split("/")
        endings = ("/".join(parts[-count:]) for count in range(2, len(parts) + 1))
        choices[repo] = [repo_name(repo_label(repo, names)), *endings]
    uses = Counter(name for own in choices.values() for name in set(own))
    return ((repo, next((n for n in own if uses[n] == 1), repo)) for repo, own in choices.items())


def studies(ledger: Ledger, asked: Asked) -> object:
    return [keyed(row["study"]) for row in ledger.sql("SELECT study FROM studies ORDER BY started")]


def milestones(ledger: Ledger, asked: Asked) -> object:
    found = ledger.project("milestones").data
    return [structs.asdict(milestone) | {"point": milestone.point} for milestone in found]


def place(ledger: Ledger, asked: Asked) -> object:
    """Where any point stands among the milestones."""
    return ledger.sql(_PLACE, at=asked.at)[0]


def view(ledger: Ledger, asked: OfView) -> object:
    projection = ledger.project(asked.view, at=asked.at, **asked.filters())
    rows = outline(asked.view, projection)
    return {"page": page_of(rows, asked.page), "text": "" if rows else str(projection)}


def diff(ledger: Ledger, asked: OfView) -> object:
    changes = ledger.diff(asked.view, asked.start or {}, asked.at, **asked.filters())
    page = page_of(changes, asked.page, PAGE_CHANGES)
    rows = [
        {
            "id": traceable(asked.view, change.id),
            "change": change.change,
            "words": word_diff(*(s.text if s else "" for s in (change.before, change.after))),
            "moves": change.moves,
            "causes": [source(cause) for cause in change.causes],
        }
        for change in page.rows
    ]
    counts = Counter(change.change for change in changes)
    return {"page": structs.replace(page, rows=rows), "counts": counts}


def search(ledger: Ledger, asked: SearchRequest) -> object:
    """Every page is cut from the same ranking, which would differ with another limit."""
    hits = ledger.search(asked.text, limit=BEST_HITS, repo=asked.repo, kind=asked.kind, at=asked.at)
    excerpts = [structs.replace(hit, text="") for hit in hits]
    return page_of(excerpts, asked.page, PAGE_HITS)


def why(ledger: Ledger, asked: OfItem) -> object:
    """Each further page lists more at every step of the lineage."""
    found = ledger.why(asked.id, limit=asked.page * PAGE_REASONS, at=asked.at)
    max_chars = None if found.kind == "event" else GIST_CHARS
    return structs.asdict(found) | {
        "reasons": [source(reason, max_chars) for reason in found.reasons],
        "prose": prose(_wording(found.details)),
        "is_decidable": found.kind in ("fact", "skill", "finding") and not found.reverted_by,
    }


def activity(ledger: Ledger, asked: Asked) -> object:
    return ledger.project("activity", repo=asked.repo, at=asked.at).data


def growth(ledger: Ledger, asked: OfView) -> object:
    return ledger.project("growth", name=asked.name, at=asked.at).data


def curves(ledger: Ledger, asked: OfStudies) -> object:
    return ledger.compare_studies(asked.first, asked.second, at=asked.at)


def freshness(ledger: Ledger, asked: Asked) -> object:
    report = ledger.project("staleness", repo=asked.repo, at=asked.at).data
    return Counter(standing.freshness for standing in report)


def _wording(details: Mapping[str, object]) -> str:
    if "body" in details and "description" in details:  # A skill.
        return "# {name}\n\n{description}\n\n{body}".format_map(details)
    return str(details.get("text") or details.get("title") or "")


def keyed(name: str) -> dict[str, str]:
    """URLs hold the key, so that the name stays out of the browser's history."""
    return {"key": sha256(name.encode()).hexdigest()[:KEY_CHARS], "name": name}


CALLS = (
    *(overview, studies, milestones, place, view, diff, search, why),
    *(activity, growth, curves, freshness),
)
