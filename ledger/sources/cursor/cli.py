"""`chats/WORKSPACE/ID/store.db` of Cursor's command line: messages stored by their hashes."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder

from ledger.sources.cursor.messages import SOURCE, Message, take
from ledger.sources.decoding import json_value
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.sqlite import has_tables, snapshot
from ledger.sources.times import Stamp
from ledger.sources.transcript import Transcript

_MESSAGE_ID = re.compile(rb"\x0a\x20(.{32})", re.DOTALL)
"""The first field of a Protocol Buffer, which a root repeats for each message in the context."""
_MESSAGE = Decoder(Message)


class _Chat(Struct, rename="camel"):
    agent_id: str
    name: str | None = None
    created_at: Stamp = None
    last_used_model: str | None = None
    subagent_info: dict[str, object] | None = None


def claims(sample: Sample) -> bool:
    return has_tables(sample, blobs={"id", "data"}, meta={"key", "value"})


def read(input: Input) -> Iterator[Record]:
    transcript = Transcript(SOURCE, "", input)
    problems = transcript.problems
    with snapshot(input, problems) as db:
        (stored,) = db.execute("SELECT max(value) FROM meta WHERE key = '0'").fetchone()
        is_hex = re.fullmatch(r"(?:[0-9a-f]{2})+", str(stored))
        described = bytes.fromhex(stored) if is_hex else str(stored).encode()
        if stored and (chat := json_value(described, Decoder(_Chat), problems)):
            transcript.session, transcript.title = chat.agent_id, chat.name
            transcript.started, transcript.model = (
                transcript.time(chat.created_at),
                chat.last_used_model,
            )
            transcript.parent = str((chat.subagent_info or {}).get("parentAgentId") or "")
            query = "SELECT id, CAST(data AS BLOB) FROM blobs WHERE data IS NOT NULL ORDER BY rowid"
            blobs = dict(db.execute(query))
            ids = _message_ids(blobs)
            if not ids and any(blob.startswith(b'{"role"') for blob in blobs.values()):
                problems.append(Problem(None, "its messages are in no order that ledger knows"))
            for line, id in enumerate(ids, 1):
                if message := json_value(blobs[id], _MESSAGE, problems, line):
                    take(transcript, message, line)
    return transcript.records()


def _message_ids(blobs: dict[str, bytes]) -> list[str]:
    """Those of every root in turn, since the latest lacks what a compaction dropped.

    A message that is repeated word for word is one blob, so each root adds only its new ending.
    """
    ids: list[str] = []
    previous: list[str] = []
    for blob in blobs.values():
        listed, at = [], 0
        while field := _MESSAGE_ID.match(blob, at):
            listed.append(field[1].hex())
            at = field.end()
        if listed := [id for id in listed if blobs.get(id, b"").startswith(b"{")]:
            continues = listed[: len(previous)] == previous
            known = () if continues else set(ids)
            ids += listed[len(previous) :] if continues else [i for i in listed if i not in known]
            previous = listed
    return ids
