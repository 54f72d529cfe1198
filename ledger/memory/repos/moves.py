"""Moving single sessions and statements to another repo, by recording them again under it."""

from collections.abc import Collection

from msgspec.structs import replace

from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.facts import FactStated

_HEADS = "FROM live.session_recorded WHERE session IN (SELECT unnest($sessions::VARCHAR[]))"
# A decision binds to a fact in its repo, so a fact that was decided on stays there.
_SIGHTINGS = """
    FROM live.fact_stated AS stated
    WHERE key IS NOT NULL AND repo <> $repo
      AND (
          key IN (SELECT unnest($keys::VARCHAR[]))
          OR (session, repo) IN (SELECT (session, repo) FROM ({heads}))
      )
      AND fact_id(repo, agent, subject) NOT IN (
          SELECT unnest(aliases) FROM facts WHERE verdict IS NOT NULL
      )
""".replace("{heads}", _HEADS)


def moved(
    reading: Reading, repo: str, sessions: Collection[str], statements: Collection[str] = ()
) -> list[Event]:
    """Revisions that put sessions with their facts, and statements given by key, in `repo`."""
    chosen = list(sessions)
    events: list[SessionRecorded | FactStated] = [
        *reading.fetch(SessionRecorded, _HEADS, sessions=chosen),
        *reading.fetch(FactStated, _SIGHTINGS, sessions=chosen, keys=list(statements), repo=repo),
    ]
    return [
        replace(event, repo=repo, revision=event.revision + 1)
        for event in events
        if event.key and event.repo != repo
    ]
