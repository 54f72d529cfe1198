"""What the page reads. Each call is a call of `Ledger`, cut to a page."""

from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ledger.api import Ledger
from ledger.commands.web.outlines import outline, traceable
from ledger.commands.web.shapes import (
    GIST_CHARS,
    PAGE_ROWS,
    PageNumber,
    page_of,
    prose,
    source,
    word_diff,
)
from ledger.projectors.engine.view import all_views, find_view
from ledger.schemas.base import Frontier
from ledger.schemas.conversations import MessageRecorded
from ledger.store import scopes

if TYPE_CHECKING:
    from ledger.memory.inspection.project import Filters

BEST_HITS = 100
PAGE_HITS = 20
PAGE_CHANGES = 50
PAGE_REASONS = 8
KEY_CHARS = 8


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
        """The page keeps its place on the calendar while it shows a view that has no dates."""
        if self.view == "understanding":  # A repo's has a tab of its own.
            return {"name": self.name}
        until = self.until if "until" in find_view(self.view).takes else None
        return {"repo": self.repo, "name": self.name, "until": until}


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
    status = ledger.status()
    repos = [row.repo for row in status.repos if row.repo]
    here = scopes.resolve(scopes.HERE, {repo: repo for repo in repos})
    return {
        "events": status.events,
        "repos": [_keyed(repo) for repo in sorted(repos, key=lambda repo: repo != here)],
        "views": {name: view.summary.rstrip(".") for name, view in all_views().items()},
    }


def studies(ledger: Ledger, asked: Asked) -> object:
    return [
        _keyed(row["study"]) for row in ledger.sql("SELECT study FROM studies ORDER BY started")
    ]


def milestones(ledger: Ledger, asked: Asked) -> object:
    found = ledger.project("milestones").data
    return [structs.asdict(milestone) | {"point": milestone.point} for milestone in found]


def view(ledger: Ledger, asked: OfView) -> object:
    projection = ledger.project(asked.view, at=asked.at, **asked.filters())
    rows = outline(asked.view, projection)
    return {"page": page_of(rows, asked.page), "text": "" if rows else str(projection)}


def diff(ledger: Ledger, asked: OfView) -> object:
    changes = []
    if asked.at != {}:  # Nothing comes before the beginning.
        changes = ledger.diff(asked.view, asked.start or {}, asked.at, **asked.filters())
    page = page_of(changes, asked.page, PAGE_CHANGES)
    rows = [
        {
            "id": traceable(asked.view, change.id),
            "change": change.change,
            "words": word_diff(*(s.text if s else "" for s in (change.before, change.after))),
            "states": [side.state if side else "" for side in (change.before, change.after)],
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


def sessions(ledger: Ledger, asked: Asked) -> object:
    limit = asked.page * PAGE_ROWS + 1
    found = ledger.project("sessions", repo=asked.repo, at=asked.at, limit=limit).data
    return page_of(found, asked.page, whole=False)


def transcript(ledger: Ledger, asked: OfItem) -> object:
    """With `focus`, the page that holds that turn."""
    shown = ledger.show(asked.id, at=asked.at)
    places = (place for place, entry in enumerate(shown.events) if entry.id == asked.focus)
    page = page_of(shown.events, next((place // PAGE_ROWS + 1 for place in places), asked.page))
    texts = {e.id: prose(e.event.text) for e in page.rows if isinstance(e.event, MessageRecorded)}
    return {"session": shown.details, "page": page, "prose": texts}


def why(ledger: Ledger, asked: OfItem) -> object:
    """Each further page lists more at every step of the lineage."""
    found = ledger.why(asked.id, limit=asked.page * PAGE_REASONS, at=asked.at)
    max_chars = None if found.kind == "event" else GIST_CHARS
    return structs.asdict(found) | {
        "reasons": [source(reason, max_chars) for reason in found.reasons],
        "prose": prose(_wording(found.details)),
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


def _keyed(name: str) -> dict[str, str]:
    """URLs hold the key, so that the name stays out of the browser's history."""
    return {"key": sha256(name.encode()).hexdigest()[:KEY_CHARS], "name": name}


CALLS = (
    *(overview, studies, milestones, view, diff, search, sessions, transcript, why),
    *(activity, growth, curves, freshness),
)
