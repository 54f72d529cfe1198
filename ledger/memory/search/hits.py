"""What a search returns: each text with an excerpt, and with what has become of it since."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from msgspec import Struct
from tantivy import DocAddress, Query

from ledger.memory.search.excerpts import Span, excerpt
from ledger.memory.search.question import Question
from ledger.projectors.search.index import IndexEntry, Reader, within
from ledger.sources.repos.checkouts import repo_label, repo_name

WRITE_DELAY_MS = 5_000
"""How long after a call has ended its own write may still land, as with a formatting hook."""


class Hit(Struct, frozen=True):
    """`id` is for `show` and `why`, and `source_id` is what the source called it.

    `highlights` are the ranges of characters in `excerpt` that matched. `changed` says how the
    files behind it have changed since. A fact that `supersedes` a match stands before that match.
    """

    id: str
    kind: str
    text: str
    time: datetime | None
    source_id: str | None
    excerpt: str
    highlights: list[Span]
    source: str | None
    repo: str | None
    repo_name: str | None
    session_id: str | None
    role: str | None
    name: str | None
    title: str | None
    status: str | None
    superseded_by: str | None
    supersedes: str | None
    changed: str | None


class Presenter(Struct, frozen=True):
    """`on_disk` is off for a search of the past, of which today's files say nothing."""

    reader: Reader
    question: Question
    repo_names: Mapping[str, str]
    bounds: list[Query]
    on_disk: bool

    def hits(self, ranked: Iterable[DocAddress], limit: int) -> list[Hit]:
        hits: dict[str, Hit] = {}
        for entry in _repeats_last(map(self.reader.entry, ranked)):
            successor = self._successor(entry)
            if successor and successor.id not in hits:
                hits[successor.id] = self._hit(successor, supersedes=entry.id)
            if entry.id not in hits:
                hits[entry.id] = self._hit(entry)
            if len(hits) >= limit:
                break
        return list(hits.values())[:limit]

    def _hit(self, entry: IndexEntry, supersedes: str | None = None) -> Hit:
        repo = entry.repo and self.repo_names.get(entry.repo, entry.repo)
        return Hit(
            entry.id,
            entry.kind,
            entry.text,
            entry.time,
            entry.source_id,
            *excerpt(entry.text, self.question),
            source=entry.source,
            repo=repo,
            repo_name=repo and repo_name(repo_label(repo, self.repo_names)),
            session_id=entry.session_id,
            role=entry.role,
            name=entry.name,
            title=entry.title,
            status=entry.status,
            superseded_by=entry.superseded_by,
            supersedes=supersedes,
            changed=self._change(entry),
        )

    def _successor(self, entry: IndexEntry) -> IndexEntry | None:
        """The last in the line of those that replaced it."""
        latest, seen = None, {entry.id}
        while entry.superseded_by and entry.superseded_by not in seen:
            seen.add(entry.superseded_by)
            named = self.reader.tagged("id", [entry.superseded_by])
            found = self.reader.best(within(named, *self.bounds), 1)
            if not found:
                break
            latest = entry = self.reader.entry(found[0][1])
        return latest

    def _change(self, entry: IndexEntry) -> str | None:
        if entry.freshness in ("stale", "drifting"):
            return f"{entry.freshness}: its code has changed since"
        if not (entry.path and entry.time):
            return None
        reader, time_ms = self.reader, int(entry.time.timestamp() * 1000)
        later = reader.between(time_ms + 1, None)
        if reader.best(within(reader.tagged("edits", [entry.path]), later), 1):
            return "the file was edited later"
        if not (self.on_disk and os.path.isabs(entry.path)):
            return None
        try:
            written_ms = os.stat(entry.path).st_mtime * 1000
        except FileNotFoundError:
            # Without its working folder, the history is probably another machine's.
            return "the file is gone" if entry.cwd and os.path.isdir(entry.cwd) else None
        except (OSError, ValueError):
            return None
        ended_ms = time_ms + (entry.duration_ms or 0) + WRITE_DELAY_MS
        return "the file has changed on disk since" if written_ms > ended_ms else None


def _repeats_last(entries: Iterable[IndexEntry]) -> Iterator[IndexEntry]:
    """Agents run the same command all day, and ten copies of it are one answer."""
    seen, repeats = set(), []
    for entry in entries:
        if entry.session_id and entry.text in seen:
            repeats.append(entry)
        else:
            seen.add(entry.text)
            yield entry
    yield from repeats
