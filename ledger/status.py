"""How much the ledger holds, and whether anything needs attention."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct, structs

from ledger.agents.hosts.installer import incomplete_hooks
from ledger.errors import InvalidInputError
from ledger.memory.inspection.unreadable import UnreadableCalls, unreadable_calls
from ledger.pipeline.background.report import LearningStatus
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier
from ledger.sources.repos.checkouts import repo_label
from ledger.store import Point, Store, reach
from ledger.store.health import Health, health


class RepoStatus(Struct, frozen=True):
    """`repo` is its identity, and `name` what people call it."""

    repo: str | None
    sessions: int
    active_facts: int
    draft_facts: int
    name: str | None = None


class Layer(Struct, frozen=True):
    """What one step of the pipeline has built."""

    layer: str
    artifacts: int
    made_by: str
    last_built: datetime | None


class Status(Struct, frozen=True):
    """`events` counts all that was written, and `unknown_types` what this release cannot read.

    `capture` is this machine's present state, so a look at the past has none.
    """

    home: str
    events: int
    log_bytes: int
    frontier: Frontier
    last_recorded: datetime | None
    sessions: dict[str, int]
    facts: dict[str, int]
    repos: list[RepoStatus]
    layers: list[Layer]
    broken_source_lines: int
    unreadable_calls: list[UnreadableCalls]
    unknown_types: dict[str, int]
    capture: Health
    incomplete_hooks: list[str] = []
    learning: LearningStatus | None = None


_REPOS = """
    SELECT repo, count(session) AS sessions, count(*) FILTER (status = 'active') AS active_facts,
           count(*) FILTER (status = 'draft') AS draft_facts
    FROM (
        SELECT repo, id AS session, NULL AS status FROM session_heads
        UNION ALL SELECT repo, NULL, status FROM facts
    )
    GROUP BY repo ORDER BY sessions DESC, repo
"""
_UNKNOWN_TYPES = """
    SELECT type, count(*) FROM history.unread
    WHERE NOT erased AND is_known(writer, seq) GROUP BY 1 ORDER BY 1
"""


def status(store: Store, *, at: Point | None = None) -> Status:
    """Return totals by source, status and repo, and any problems that need attention."""
    with store.read(at) as reading:
        counts = reading.execute
        return Status(
            home=str(store.home.root),
            events=sum(reading.frontier.values()),
            log_bytes=sum(path.stat().st_size for path in store.home.log.glob("*/*.jsonl")),
            frontier=reading.frontier,
            last_recorded=reading.column("SELECT max(recorded) FROM known_events")[0],
            sessions=dict(
                counts("SELECT source, count(*) FROM session_heads GROUP BY 1 ORDER BY 1")
            ),
            facts=dict(counts("SELECT status, count(*) FROM facts GROUP BY 1 ORDER BY 1")),
            repos=_repos(reading),
            layers=reading.fetch(Layer, "FROM layers"),
            broken_source_lines=reading.column("SELECT sum(broken_lines) FROM inputs")[0] or 0,
            unreadable_calls=unreadable_calls(reading),
            unknown_types=dict(counts(_UNKNOWN_TYPES)),
            capture=health(store.home) if at is None else Health(),
            incomplete_hooks=incomplete_hooks(store) if at is None else [],
            learning=_learning(store, reading) if at is None else None,
        )


def _learning(store: Store, reading: Reading) -> LearningStatus | None:
    """It covers every repo, so a confined agent is not told."""
    with suppress(InvalidInputError):  # Catching up reports a bad setting.
        if store.home.settings("model").get("use") and not reach.is_confined(store):
            from ledger.pipeline.background.schedule import learning_status

            return learning_status(store.home, reading)
    return None


def _repos(reading: Reading) -> list[RepoStatus]:
    """Repos whose folders share a name are told apart by their identities."""
    names, repos = repo_names(reading), reading.fetch(RepoStatus, _REPOS)
    labels = [entry.repo and repo_label(entry.repo, names) for entry in repos]
    return [
        structs.replace(entry, name=label if labels.count(label) == 1 else entry.repo)
        for entry, label in zip(repos, labels, strict=True)
    ]
