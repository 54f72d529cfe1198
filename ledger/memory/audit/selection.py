"""Which events an erasure starts from, and the names and records that then stand for nothing."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from ledger.errors import NotFoundError
from ledger.memory.audit.copies import add_words_of_facts
from ledger.memory.audit.targets import Targets
from ledger.projectors.engine.names import find
from ledger.sources.repos.checkouts import FOLDER_PREFIX
from ledger.store import scopes

_OF_REPO = """
    WITH names AS (
        SELECT unnest($names::VARCHAR[]) AS name
    ), own AS (
        SELECT session FROM history.session_recorded WHERE repo IN (FROM names)
        EXCEPT SELECT unnest($elsewhere::VARCHAR[])
    ), conversations AS (
        FROM own UNION SELECT session FROM history.session_recorded WHERE parent IN (FROM own)
    ), projects AS (
        SELECT project FROM history.issues_pulled WHERE repo IN (FROM names)
    )
    SELECT (writer, seq) FROM known_events
    WHERE repo IN (FROM names) OR session IN (FROM conversations)
    UNION ALL SELECT (writer, seq) FROM history.issue_recorded WHERE project IN (FROM projects)
    UNION ALL SELECT (writer, seq) FROM history.priority_pushed WHERE project IN (FROM projects)
    UNION ALL
    SELECT (writer, seq) FROM history.document_recorded
    WHERE list_contains($documents::VARCHAR[], path)
"""
# What was said, done or learned. An event about an item, such as a decision, follows that item. A
# turn with no time is as old as its conversation.
_UNTIL = """
    WITH spans AS (
        SELECT session, min(time) AS began FROM known_events GROUP BY session
    ), dated AS (
        SELECT writer, seq, session, type,
               coalesce(time, if(type IN (SELECT unnest($turns)), began, NULL),
                        make_timestamp(stamp)) <= $until AS is_old
        FROM history.all_events LEFT JOIN spans USING (session)
        WHERE item IS NULL AND type NOT IN ('reason.given', 'repo.linked', 'event.retracted')
          AND (time IS NOT NULL OR session IS NOT NULL OR text IS NOT NULL OR evidence IS NOT NULL)
    )
    SELECT (writer, seq) FROM dated
    QUALIFY is_old OR session IS NOT NULL
        AND bool_and(is_old) FILTER (type IN (SELECT unnest($turns))) OVER (PARTITION BY session)
"""
_TURNS = ["message.recorded", "tool.called", "tokens.used"]
_STAYING = "known_events ANTI JOIN targets USING (writer, seq)"
_OF_EMPTIED_REPOS = f"""
    WITH emptied AS (
        SELECT alias FROM repo_names WHERE repo IN (
            SELECT known.repo FROM targets JOIN repo_names AS known ON alias = targets.repo
            EXCEPT
            SELECT known.repo FROM (FROM {_STAYING}) AS event
            JOIN repo_names AS known ON alias = event.repo
            WHERE NOT type ^@ 'repo.' AND type NOT IN ('checkout.seen', 'memory.applied')
        )
    )
    SELECT (writer, seq) FROM known_events WHERE repo IN (FROM emptied)
"""
_FILES_OF_NOTHING = """
    WITH files AS (
        SELECT writer, seq, path FROM history.all_events WHERE path IS NOT NULL
    )
    SELECT (writer, seq) FROM history.input_read WHERE name IN (
        SELECT path FROM files SEMI JOIN targets USING (writer, seq)
        EXCEPT SELECT path FROM files ANTI JOIN targets USING (writer, seq)
    )
"""
_EMPTIED_RUNS = f"""
    type = 'run.started' AND run IN (SELECT run FROM targets) AND run NOT IN (
        SELECT run FROM {_STAYING} ANTI JOIN (FROM history.unread WHERE erased) USING (writer, seq)
        WHERE type <> 'run.started' AND run IS NOT NULL
    )
"""
_OF_ERASED_STUDIES = """
    WITH studies AS (SELECT study FROM history.study_defined SEMI JOIN targets USING (writer, seq))
""" + " UNION ALL ".join(
    f"SELECT (writer, seq) FROM history.{table} WHERE study IN (FROM studies)"
    for table in ("batch_offered", "batch_read", "claim_edited", "notes_written", "notes_scored")
)

Selector = Callable[[Targets], object]


def select(targets: Targets, selectors: Sequence[Selector]) -> None:
    """Fill `targets` with the events that every selector picks."""
    reading = targets.reading
    selectors[0](targets)
    for selector in selectors[1:]:
        reading.execute("CREATE OR REPLACE TEMPORARY TABLE earlier AS FROM targets")
        reading.execute("DELETE FROM targets")
        selector(targets)
        reading.execute(
            "DELETE FROM targets WHERE (writer, seq) NOT IN (SELECT (writer, seq) FROM earlier)"
        )


def by_ids(ids: Sequence[str]) -> Selector:
    return lambda targets: targets.add_ids("SELECT unnest($ids::VARCHAR[])", ids=ids)


def by_name(target: str) -> Selector:
    """An event, fact, conversation or run, else an ingested path or a source."""
    return partial(_add_target, target=target)


def by_time(until: datetime) -> Selector:
    return lambda targets: targets.add(
        f"(writer, seq) IN ({_UNTIL})", until=until.replace(tzinfo=None), turns=_TURNS
    )


def by_repo(targets: Targets, repo: scopes.Repo, names: scopes.Names) -> Selector:
    """Call it before hidden events are shown: only those that count say where things belong."""
    reading = targets.reading
    identity = scopes.resolve(repo, names)
    if identity is None:
        raise NotFoundError("This folder is in no repo.", "Give a checkout, or a repo's name.")
    own = [identity, *(alias for alias, known in names.items() if known == identity)]
    elsewhere = reading.column("SELECT id FROM session_heads WHERE repo <> $repo", repo=identity)
    paths = reading.column("SELECT DISTINCT path FROM history.document_recorded")
    documents = [path for path in paths if _repo_of_file(path, names) == identity]
    return lambda targets: targets.add(
        f"(writer, seq) IN ({_OF_REPO})", names=own, elsewhere=elsewhere, documents=documents
    )


def add_leftovers(targets: Targets) -> None:
    """The names of repos and files, and the runs, that would be left with nothing behind them."""
    for query in (_OF_ERASED_STUDIES, _OF_EMPTIED_REPOS, _FILES_OF_NOTHING):
        targets.add(f"(writer, seq) IN ({query})", "leftover")
    targets.add(_EMPTIED_RUNS, "leftover")


def _repo_of_file(path: str, names: scopes.Names) -> str | None:
    """That of its checkout or, if that is gone, of the nearest folder that the ledger knows."""
    folder = os.path.dirname(path)
    while folder != os.path.dirname(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            return scopes.resolve(folder, names)
        if known := names.get(f"{FOLDER_PREFIX}{folder}"):
            return known
        folder = os.path.dirname(folder)
    return None


def _add_target(targets: Targets, target: str) -> None:
    try:
        named = find(targets.reading, target)
    except NotFoundError:
        if not _add_source(targets, target):
            raise
    else:
        targets.add_named(named)
        if named.kind == "fact":
            add_words_of_facts(targets)


def _add_source(targets: Targets, source: str) -> int:
    def at_path(column: str) -> str:
        return f"({column} = $path OR {column} ^@ ($path || '/') OR {column} ^@ ($path || '!'))"

    own = f"FROM history.all_events WHERE source = $source OR {at_path('path')}"
    return targets.add(
        f"""(writer, seq) IN (SELECT (writer, seq) {own}) OR session IN (SELECT session {own})
            OR id IN (SELECT id FROM live.input_read WHERE {at_path("name")})""",
        source=source.lower(),
        path=os.path.abspath(os.path.expanduser(source)).rstrip("/") if source else None,
    )
