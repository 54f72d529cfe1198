"""Keeps the index of edits current. Only conversations that changed are read again."""

from collections import defaultdict
from typing import TYPE_CHECKING

from msgspec import msgpack
from msgspec.structs import replace

from ledger.home import Home
from ledger.projectors.edits.index import (
    ACTIONS,
    CONVERSATIONS,
    EDITS,
    ERASED,
    SAMPLES,
    Conversation,
    EditIndex,
)
from ledger.projectors.engine.cache import code_version
from ledger.projectors.engine.lookups import Lookups, LookupTable
from ledger.projectors.engine.lookups import marks as placeholders
from ledger.projectors.engine.snapshot import Snapshot, versioned

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

BATCH_CONVERSATIONS = 100
MAX_SUBAGENT_DEPTH = 8

RepoNames = dict[str, str]

_STAMP = LookupTable("edit_stamp", "(stamp, version, names)")
_MARKS = LookupTable("edit_marks", "(conversation PRIMARY KEY, version, mark)")
_SOURCES = ("messages", "tool_calls", "session_heads", "history.unread", "erased_keys")
_TABLES = (CONVERSATIONS, EDITS, SAMPLES, ACTIONS, ERASED, _MARKS, _STAMP)
_SESSIONS = """
    WITH turns AS (
        SELECT session, bit_xor(hash(writer, seq)) AS digest,
               coalesce(epoch(min(time)), 0) AS began
        FROM history.outlines ANTI JOIN hidden USING (writer, seq)
        WHERE type IN ('message.recorded', 'tool.called')
        GROUP BY session
        HAVING bool_or(type = 'tool.called')
    )
    SELECT id, parent, hash(digest, head.id, repo)::VARCHAR,
           source, repo, coalesce(root, cwd), began
    FROM (SELECT * REPLACE (session AS id) FROM with_known_repo('live.session_recorded')) AS head
    JOIN turns USING (session)
    ORDER BY id
"""
_ERASED_LINKS = """
    FROM erased_keys WHERE EXISTS (FROM history.unread WHERE erased AND type = 'commit.linked')
"""


def _repo_names(reading: "Reading") -> RepoNames:
    from ledger.projectors.briefing import repo_names

    return repo_names(reading)


class _EditTables(Snapshot[RepoNames]):
    """Its stamp lies in the same file as its tables, so that neither outlives the other."""

    def load(self, home: Home, stamp: str | None) -> RepoNames | None:
        for held, names in Lookups.open(home).rows("SELECT stamp, names FROM edit_stamp"):
            if held == versioned(stamp or "") or (stamp is None and held.startswith(versioned(""))):
                return msgpack.decode(names, type=RepoNames)
        return None

    def update(self, home: Home, reading: "Reading") -> RepoNames:
        if (names := self.load(home, reading.stamp)) is None:
            names, lookups = self.compute(reading), Lookups.open(home, create=True)
            version, tables = versioned(reading.version_of(*_SOURCES)), {}
            is_behind = lookups.rows("SELECT version FROM edit_stamp") != [(version,)]
            if is_behind and reading.has_any("history.tool_called"):
                _catch_up(lookups, reading)
                tables[ERASED] = reading.execute(_ERASED_LINKS)
            stamp = (versioned(reading.stamp), version, msgpack.encode(names))
            lookups.replace({**tables, _STAMP: [stamp]})
        return names

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace(dict.fromkeys(_TABLES, ()))


SNAPSHOT = _EditTables("edits", RepoNames, _repo_names)


def _catch_up(lookups: Lookups, reading: "Reading") -> None:
    from ledger.projectors.edits.builder import rows_of
    from ledger.projectors.edits.resumption import Mark, digests_at

    sessions = {row[0]: row for row in reading.execute(_SESSIONS)}
    members = defaultdict(list)
    for id in sessions:
        lead = id
        for _ in range(MAX_SUBAGENT_DEPTH):
            lead = sessions[lead][1] if sessions[lead][1] in sessions else lead
        members[lead].append(id)
    version = code_version("projectors/edit*.py", "projectors/edits/*.py")[-12:]
    origin = f"{version} {reading.generation}"
    states = {
        lead: " ".join([version, *(sessions[id][2] for id in ids)]) for lead, ids in members.items()
    }
    held = EditIndex(lookups).states()
    changed = sorted(id for id in states.keys() | held.keys() if states.get(id) != held.get(id))
    for start in range(0, len(changed), BATCH_CONVERSATIONS):
        batch = changed[start : start + BATCH_CONVERSATIONS]
        leads = {id: lead for lead in batch for id in members.get(lead, ())}
        query = f"SELECT * FROM edit_marks WHERE conversation IN ({placeholders(batch)})"
        marks = {
            id: msgpack.decode(mark, type=Mark)
            for id, made_by, mark in lookups.rows(query, *batch)
            if made_by == origin and id in held
        }
        digests = digests_at(reading, marks, leads)
        marks = {id: mark for id, mark in marks.items() if mark.digest == digests.get(id)}
        rows, following = rows_of(reading, leads, marks)
        # Only what has grown once is likely to again.
        moved = {id: it for id, it in following.items() if id in held and not it.digest}
        rows[_MARKS] = [
            (id, origin, msgpack.encode(replace(moved[id], digest=digest)))
            for id, digest in digests_at(reading, moved, leads).items()
        ]
        rows[CONVERSATIONS] = [
            (id, states[id], msgpack.encode(Conversation(id, *sessions[id][3:])))
            for id in batch
            if id in states
        ]
        with lookups.transaction():
            # Samples are only hints, so those of a former reading may stay.
            for id in held.keys() & batch:
                kept = marks.get(id, Mark()).count
                for table in (EDITS, ACTIONS):
                    query = f"DELETE FROM {table.name} WHERE conversation = ? AND number >= ?"
                    lookups.rows(query, id, kept)
                for table in (CONVERSATIONS,) if id in marks else (CONVERSATIONS, _MARKS):
                    lookups.rows(f"DELETE FROM {table.name} WHERE conversation = ?", id)
            for table, added in rows.items():
                lookups.put(table, added)
