"""What a search returns: each text with an excerpt, and with what has become of it since."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from msgspec import Struct
from tantivy import Query

from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.excerpts import Span
from ledger.projectors.search import words
from ledger.projectors.search.index import IndexEntry, within
from ledger.sources.repos.checkouts import repo_label, repo_name

WRITE_DELAY_MS = 5_000
"""How long after a call has ended its own write may still land, as with a formatting hook."""
NEAR_COPY_SHARE = 0.8
LEAST_NEAR_COPY_WORDS = 12


class Replacement(Struct, frozen=True):
    """The last word on a hit: the fact that replaced it, or the turn that took it back."""

    id: str
    text: str


class Hit(Struct, frozen=True):
    """`id` is for `show` and `why`, and `source_id` is what the source called it.

    `highlights` are the ranges of characters in `excerpt` that matched. `changed` says how the
    files behind it have changed since. A hit that `supersedes` a match stands before that match.
    A lesson has its kind in `lesson`, its speaker in `role`, and the `source_id` of its turn.
    `fate` is what became of its session's edits, if they do not stand.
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
    lesson: str | None
    replacement: Replacement | None
    fate: str | None = None


class Presenter(Struct, frozen=True):
    """`on_disk` is off for a search of the past, of which today's files say nothing."""

    pool: CandidateSet
    repo_names: Mapping[str, str]
    bounds: list[Query]
    on_disk: bool
    dropped: Mapping[str, str]

    def hits(self, ranked: Iterable[int], limit: int) -> list[Hit]:
        """Present the pool's members in this order, each under whatever replaced it."""
        hits: list[Hit] = []
        shown: set[str] = set()
        quoted: set[str] = set()

        def add(entry: IndexEntry, supersedes: str | None = None) -> None:
            # A lesson and the turn that it quotes are one hit.
            if entry.id in quoted or not shown.isdisjoint([entry.id, *(entry.quotes or ())]):
                return
            shown.add(entry.id)
            quoted.update(entry.quotes or ())
            hit = self._hit(entry, supersedes)
            later = hit.replacement and self._find("id", hit.replacement.id, self.pool.filters)
            if later:
                add(later, supersedes=entry.id)
            hits.append(hit)

        for member in _repeats_last(self.pool, ranked):
            add(self.pool.entry(member))
            if len(hits) >= limit:
                break
        return hits[:limit]

    def _hit(self, entry: IndexEntry, supersedes: str | None) -> Hit:
        repo = entry.repo and self.repo_names.get(entry.repo, entry.repo)
        claim = self._claim(entry)
        return Hit(
            entry.id,
            entry.kind,
            entry.text,
            entry.time,
            entry.source_id,
            *self.pool.excerpt(entry),
            source=entry.source,
            repo=repo,
            repo_name=repo and repo_name(repo_label(repo, self.repo_names)),
            session_id=entry.session_id,
            role=entry.role,
            name=entry.name,
            title=entry.title,
            status=claim.status,
            superseded_by=claim.superseded_by,
            supersedes=supersedes,
            changed=self._change(entry),
            lesson=entry.lesson,
            replacement=self._replacement(claim),
            fate=self.dropped[entry.session_id or ""] if entry.is_work_of(self.dropped) else None,
        )

    def _find(self, tag: str, value: str, conditions: list[Query]) -> IndexEntry | None:
        reader = self.pool.reader
        found = reader.every(within(reader.tagged(tag, [value]), *conditions))
        return min(map(reader.entry, found), key=lambda entry: entry.id, default=None)

    def _claim(self, entry: IndexEntry) -> IndexEntry:
        """A turn shares the fate of a reversed lesson that quotes it."""
        return self._find("reversed", entry.id, self.bounds) or entry

    def _replacement(self, entry: IndexEntry) -> Replacement | None:
        """The last in the line of those that replaced it."""
        latest, seen = None, {entry.id}
        while entry.superseded_by and entry.superseded_by not in seen:
            if entry.reversal:
                return Replacement(entry.superseded_by, entry.reversal)
            seen.add(entry.superseded_by)
            if not (successor := self._find("id", entry.superseded_by, self.bounds)):
                break
            entry, latest = successor, Replacement(successor.id, successor.text)
        return latest

    def _change(self, entry: IndexEntry) -> str | None:
        if entry.freshness in ("stale", "drifting"):
            return f"{entry.freshness}: its code has changed since"
        if not (entry.path and entry.time):
            return None
        reader, time_ms = self.pool.reader, int(entry.time.timestamp() * 1000)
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


def _repeats_last(pool: CandidateSet, ranked: Iterable[int]) -> Iterator[int]:
    """Agents run the same command all day and restate what they found: copies are one answer."""
    seen: list[set[str]] = []
    repeats = []
    for member in ranked:
        stems = set(words.stems(pool.shown(member)))
        if pool.entry(member).session_id and any(_is_copy(stems, other) for other in seen):
            repeats.append(member)
        else:
            seen.append(stems)
            yield member
    yield from repeats


def _is_copy(stems: set[str], original: set[str]) -> bool:
    """In a short text, one other word may be the whole point."""
    if len(stems) < LEAST_NEAR_COPY_WORDS:
        return stems == original
    return len(stems & original) >= NEAR_COPY_SHARE * len(stems)
