"""Looks up who wrote what, with no DuckDB. Times are POSIX timestamps."""

import json
from collections.abc import Collection, Iterable
from typing import Literal
from zlib import crc32

import msgspec
from msgspec import Struct

from ledger.projectors.edits.changes import FileChange
from ledger.projectors.engine.lookups import Lookups, LookupTable

LONG_LINE_BYTES = 20
"""A squeezed line this long is seldom written twice by chance."""
MAX_SOUGHT_LINES = 20

CONVERSATIONS = LookupTable("edit_conversations", "(conversation PRIMARY KEY, state, about)")
EDITS = LookupTable(
    "edits",
    "(conversation, number, name, call, change, UNIQUE (conversation, number),"
    " UNIQUE (name, conversation, number))",
)
SAMPLES = LookupTable(
    "edit_samples",
    "(digest, conversation, number, PRIMARY KEY (digest, conversation, number)) WITHOUT ROWID",
)
"""A few long lines of each edit, by which it is found after its file was renamed or split."""
ACTIONS = LookupTable(
    "edit_actions",
    "(conversation, number, time, call, text, UNIQUE (conversation, number),"
    " UNIQUE (time, conversation, number))",
)
ERASED = LookupTable("erased_keys", "(digest PRIMARY KEY) WITHOUT ROWID")

CallKind = Literal["edit", "commit", "script", "delegation"]
"""A `script` is a command that may write files. A `delegation` is to a subagent that has no
transcript here. What these two wrote is not on record."""


class Said(Struct, frozen=True):
    """Words from a conversation, and the event that holds them."""

    text: str
    event: str


class Conversation(Struct, frozen=True, array_like=True):
    """A session with its subagents. `root` is the folder that it worked in."""

    id: str
    agent: str
    repo: str | None
    root: str | None
    began: float


class Call(Struct, frozen=True, array_like=True):
    """`session` may be a subagent of `conversation`. A reason that `is_specific` names the code,
    and is of use to whoever changes it later."""

    kind: CallKind
    conversation: str
    session: str
    event: str
    ref: str
    time: float
    ended: float
    request: Said | None = None
    reason: Said | None = None
    is_specific: bool = False


class Edit(Struct, frozen=True, eq=False):
    call: Call
    change: FileChange


class Action(Struct, frozen=True):
    """A call other than an edit. `text` is its command, or a subagent's task and report."""

    call: Call
    text: str


_CALL = msgspec.msgpack.Decoder(Call)
_CHANGE = msgspec.msgpack.Decoder(FileChange)
_LISTED = "IN (SELECT value FROM json_each(?))"


def name_of(path: str) -> str:
    """A file's name, whichever system wrote its path."""
    return path.replace("\\", "/").rpartition("/")[2]


def is_same_path(edited: str, path: str) -> bool:
    """Checkouts lie anywhere, so only the ends of two paths can be compared."""
    edited = "/".join(part for part in edited.replace("\\", "/").split("/") if part.strip("."))
    return f"/{edited}".endswith(f"/{path}") or f"/{path}".endswith(f"/{edited}")


def digests(lines: Iterable[bytes]) -> list[int]:
    return sorted({crc32(line) for line in lines if len(line) >= LONG_LINE_BYTES})


class EditIndex:
    """The edits as of the last refresh."""

    def __init__(self, lookups: Lookups) -> None:
        self.lookups = lookups
        self._conversations: dict[str, Conversation | None] = {}

    def conversation(self, id: str) -> Conversation | None:
        if id not in self._conversations:
            query = "SELECT about FROM edit_conversations WHERE conversation = ?"
            rows = self.lookups.rows(query, id)
            found = msgspec.msgpack.decode(rows[0][0], type=Conversation) if rows else None
            self._conversations[id] = found
        return self._conversations[id]

    def states(self) -> dict[str, str]:
        """For each conversation, a digest that changes when it does."""
        return dict(self.lookups.rows("SELECT conversation, state FROM edit_conversations"))

    def named(self, name: str) -> list[Edit]:
        return self._edits("name = ?", name)

    def writing(self, name: str, lines: Collection[bytes]) -> list[Edit]:
        """Those of a file of this name that may hold any of the lines. A busy file has many."""
        chosen = sorted(lines, key=lambda line: (-len(line), line))[:MAX_SOUGHT_LINES]
        holds = " OR ".join(["instr(change, ?)"] * len(chosen))
        return self._edits(f"name = ? AND ({holds})", name, *chosen) if chosen else []

    def has_edits(self, *names: str) -> bool:
        query = f"SELECT 1 FROM edits WHERE name {_LISTED} LIMIT 1"
        return bool(self.lookups.rows(query, _listed([name for name in names if name])))

    def made_in(self, conversation: str) -> list[Edit]:
        return self._edits("conversation = ?", conversation)

    def elsewhere(self, name: str, lines: Iterable[bytes]) -> list[Edit]:
        """Edits that wrote some of these lines into a file of another name."""
        sampled = f"SELECT conversation, number FROM edit_samples WHERE digest {_LISTED}"
        condition = f"(conversation, number) IN ({sampled}) AND name <> ?"
        return self._edits(condition, _listed(digests(lines)), name)

    def actions(self, since: float, until: float) -> list[Action]:
        query = "SELECT call, text FROM edit_actions WHERE time BETWEEN ? AND ? ORDER BY time"
        rows = self.lookups.rows(query, since, until)
        return [Action(_CALL.decode(call), text) for call, text in rows]

    def calls(self, conversation: str) -> list[Call]:
        """Its edits and actions, in the order of time."""
        query = """SELECT call FROM edits WHERE conversation = ?1
                   UNION ALL SELECT call FROM edit_actions WHERE conversation = ?1"""
        found = (_CALL.decode(call) for (call,) in self.lookups.rows(query, conversation))
        return sorted(found, key=lambda call: (call.time, call.event))

    def has_committed(self, conversation: str) -> bool:
        """Whether it ran a command that makes a commit."""
        rows = self.lookups.rows(
            "SELECT call FROM edit_actions WHERE conversation = ?", conversation
        )
        return any(_CALL.decode(call).kind == "commit" for (call,) in rows)

    def is_erased(self, digest: str) -> bool:
        return bool(self.lookups.rows("SELECT 1 FROM erased_keys WHERE digest = ?", digest))

    def _edits(self, condition: str, *values: object) -> list[Edit]:
        """In the order of time."""
        query = f"SELECT call, change FROM edits WHERE {condition} ORDER BY conversation, number"
        rows = self.lookups.rows(query, *values)
        found = (Edit(_CALL.decode(call), _CHANGE.decode(change)) for call, change in rows)
        return sorted(found, key=lambda edit: edit.call.time)


def _listed(values: Collection[object]) -> str:
    return json.dumps(values)
