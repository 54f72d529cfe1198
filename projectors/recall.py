"""What recall looks facts up in: a hash table in a file, whose size costs a reader nothing.

After the stamp's line come the number of buckets and the offset of each one's start and of the
last one's end, as 32-bit integers, and then the buckets. A bucket is a JSON object.
"""

import mmap
from binascii import crc32
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.projectors.engine.snapshot import Snapshot, versioned

if TYPE_CHECKING:
    from pathlib import Path

    from ledger.projectors.engine.reader import Reading

REPO_NAMES = "repo names"
_OFFSET_BYTES = 4
_SEPARATORS = bytes(
    byte if chr(byte).isalnum() or byte > 127 else ord(" ") for byte in range(256)
).lower()


class RecallTrigger(Struct, frozen=True):
    """A cue with the fact that it brings up. The lower its `rank`, the more useful the fact."""

    on: str
    words: tuple[str, ...]
    fact: str
    repo: str | None
    agent: str | None
    rank: int


def words_of(text: str) -> list[str]:
    """The runs of letters and digits, under which triggers are filed and looked up."""
    return text.lower().encode(errors="replace").translate(_SEPARATORS).decode().split()


class RecallIndex:
    def __init__(self, table: bytes | memoryview) -> None:
        self.table = memoryview(table)
        self._buckets = self.table[:_OFFSET_BYTES].cast("I")[0]
        self._offsets = self.table[_OFFSET_BYTES : (self._buckets + 2) * _OFFSET_BYTES].cast("I")

    @classmethod
    def of(cls, entries: Mapping[str, object]) -> "RecallIndex":
        from array import array

        buckets: list[dict[str, object]] = [{} for _ in range(len(entries) + 1)]
        for key, value in entries.items():
            buckets[crc32(key.encode()) % len(buckets)][key] = value
        packed = [msgspec.json.encode(bucket) if bucket else b"" for bucket in buckets]
        offsets = accumulate(map(len, packed), initial=(len(buckets) + 2) * _OFFSET_BYTES)
        return cls(array("I", [len(buckets), *offsets]).tobytes() + b"".join(packed))

    def is_whole(self) -> bool:
        return self._offsets[self._buckets] == len(self.table)

    def triggers(self, on: str, words: Iterable[str]) -> list[RecallTrigger]:
        return [
            RecallTrigger(on, tuple(cue), *rest)
            for word in words
            for cue, *rest in self._get(f"{on} {word}") or ()
        ]

    def holds(self, trigger: RecallTrigger, repo: str | None, agent: str | None) -> bool:
        """Whether its fact is in this repo's scope, and no narrower fact overrides it there."""
        return trigger.repo in (None, repo) and not any(
            narrower_repo in (None, repo) and narrower_agent in (None, agent)
            for narrower_repo, narrower_agent in self._get(f"except {trigger.fact}") or ()
        )

    def places(self, fact: str) -> list[str]:
        """Where a machine's quirk was seen. Any other fact has none."""
        return list(self._get(f"places {fact}") or ())

    def note(self, fact: str) -> str:
        return str(self._get(fact))

    def repo_names(self) -> dict[str, str]:
        return dict(self._get(REPO_NAMES))

    def _get(self, key: str) -> Any:
        wanted = key.encode(errors="replace")
        at = crc32(wanted) % self._buckets
        bucket = bytes(self.table[self._offsets[at] : self._offsets[at + 1]])
        return msgspec.json.decode(bucket).get(key) if wanted in bucket else None


class _IndexFile(Snapshot[RecallIndex]):
    """Stamped with a digest of its facts, since most events change none."""

    def load(self, home: Home, stamp: str | None) -> RecallIndex | None:
        try:
            with self._path(home).open("rb") as file:
                made_at = file.readline()
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            index = RecallIndex(memoryview(content)[len(made_at) :])
            is_whole = index.is_whole()
        except (FileNotFoundError, ValueError, TypeError, IndexError):
            return None
        is_current = stamp is None or made_at == f"{versioned(stamp)}\n".encode()
        return index if is_whole and is_current else None

    def update(self, home: Home, reading: "Reading") -> RecallIndex:
        from hashlib import sha256

        from ledger.projectors.recall_triggers import build, gather

        material = gather(reading)
        digest = sha256(msgspec.json.encode(material)).hexdigest()
        index = self.load(home, digest)
        if index is None:
            index = build(*material)
            home.publish(self._path(home), f"{versioned(digest)}\n".encode() + index.table)
        return index

    def _path(self, home: Home) -> "Path":
        return home.views / f"{self.name}.table"


def _compute(reading: "Reading") -> RecallIndex:
    from ledger.projectors.recall_triggers import build, gather

    return build(*gather(reading))


SNAPSHOT = _IndexFile("recall", RecallIndex, _compute)
