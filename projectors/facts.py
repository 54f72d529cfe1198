"""Every fact, whatever its status. Lessons are many, and are listed only by their status."""

from datetime import datetime

from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.sources.repos.checkouts import repo_label, repo_name
from ledger.text.formats import day, short, table

STATUSES = ("active", "draft", "noted", "contested", "superseded", "rejected", "deprecated")


class Fact(Struct, frozen=True):
    id: str
    text: str
    category: str
    status: str
    repo: str | None
    agent: str | None
    confidence: float
    origin: str
    conversations: int
    first_seen: datetime
    last_seen: datetime
    freshness: str | None
    superseded_by: str | None
    repo_name: str | None = None

    @property
    def scope(self) -> str:
        return ", ".join(filter(None, (self.repo_name, self.agent))) or "global"

    @property
    def state(self) -> str:
        """The status, with the freshness where that is a warning."""
        ailing = self.freshness in ("drifting", "stale")
        return f"{self.status}, {self.freshness}" if ailing else self.status


def load(reading: Reading, selection: Selection) -> list[Fact]:
    """Return the facts that the selection asks for."""
    if selection.status not in (None, *STATUSES):
        raise InvalidInputError(
            f"There is no status {selection.status!r}.", f"Try: {', '.join(STATUSES)}."
        )
    facts = reading.fetch(
        Fact,
        """
        FROM facts
        WHERE (repo IS NULL OR NOT $only_global AND repo = coalesce($repo, repo))
          AND (agent IS NULL OR agent = coalesce($agent, agent))
          AND if($status IS NULL, own_status <> 'noted', status = $status)
          AND last_seen >= coalesce($since, last_seen)
          AND first_seen <= coalesce($until, first_seen)
        ORDER BY status <> 'active', status, weight * confidence DESC, last_seen DESC, id
        LIMIT $limit
        """,
        **structs.asdict(selection),
    )
    names = repo_names(reading)
    labels = {repo: repo_name(repo_label(repo, names)) for repo in names.values()}
    return [structs.replace(fact, repo_name=labels.get(fact.repo or "")) for fact in facts]


def render(facts: list[Fact]) -> str:
    if not facts:
        return 'No facts here. `--all` covers every repo, and `ledger remember "TEXT"` adds one.'
    return table(
        ["ID", "STATUS", "CATEGORY", "SEEN", "LAST", "SCOPE", "TEXT"],
        (
            [
                *(short(f.id), f.state, f.category, f.conversations or ""),
                *(day(f.last_seen), f.scope, f.text),
            ]
            for f in facts
        ),
    )


VIEW = View(
    "Every fact, with its status",
    load,
    render,
    items=lambda facts: (Item(f.id, f.text, f.state, f.category) for f in facts),
    takes=("agent", "since", "until", "status", "limit"),
)
