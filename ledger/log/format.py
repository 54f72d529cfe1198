"""Log format, version 1.

`log/<writer>/<first seq>.jsonl` holds one writer's events in order, a line each:

    {"head":{"v":1,"writer":W,"seq":N,"clock":C,"type":T,"run":R,"prev":P,"digest":D,"end":E},
     "hash":H,"salt":S,"body":{...}}

The shape is exact: these keys, in this order, with no spaces, and a line feed at the end.

- `hash` is the SHA-256 of the head's bytes, and `prev` the hash of the writer's previous line.
- `digest` is the SHA-256 of the salt's 32 hex digits followed by the body's bytes. The chain thus
  covers the body without containing it: erasure sets salt and body to null and breaks nothing,
  and without the salt the digest cannot be used to guess what was there.
- `clock` is a hybrid logical clock: microseconds since 1970, raised if need be above every clock
  that the writer had seen. All events are ordered by (clock, writer, seq). See `clock.py`.
- `end` marks the last line of a batch. Lines count only once their batch has ended, and a batch
  never spans two segments.
- Repair puts a placeholder where a line was lost: type `lost`, no salt or body, and as `digest` the
  hash that the lost line had. The next line's `prev` is that hash, so no surviving line changes.
"""

import os
from binascii import hexlify
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.log.redaction import encode_redacted
from ledger.schemas.base import Event, Moment, type_name

VERSION = 1
GENESIS = "0" * 64
LOST = "lost"
UNKNOWN_HASH = "-" * 64
MAX_BODY_BYTES = 1 << 20
SALT_DIGITS = 32
BATCH_END = b'"end":true},"hash":"'

_HEAD = (
    b'{"v":%d,"writer":"%b","seq":%%d,"clock":%d,"type":"%%b","run":%b,'
    b'"prev":"%%b","digest":"%%b","end":%%b}'
)
_LINE = b'{"head":%b,"hash":"%b",%b}\n'
_CONTENT = b'"salt":"%b","body":%b'
ERASED_CONTENT = b'"salt":null,"body":null'
LINE_START = b'{"head":'
CRLF = "its line ends were changed to CRLF, as git or an editor may do"
_HEAD_START = len(LINE_START)
_HEAD_END = b'},"hash":"'
_HEAD_END_TO_CONTENT = len(_HEAD_END) + len(GENESIS) + len(b'",') - 1
_SHORTEST_HEAD = len(_HEAD % (0, b"", 0, b"") % (0, b"", b"", b"", b"")) + 2 * len(GENESIS)
_EARLIEST = datetime.min.replace(tzinfo=UTC)
_LATEST = datetime.max.replace(tzinfo=UTC)


class InvalidEventError(InvalidInputError):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(f"Event {index + 1} is invalid: {reason}.", "Nothing was written.")
        self.index = index
        self.reason = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.index, self.reason)


class NewerFormatError(ValueError):
    """A sound line that this release cannot read. It must never be taken for damage."""


class Link(Struct, frozen=True, array_like=True, gc=False):
    """The end of a chain, as far as someone has written or read it."""

    seq: int = 0
    hash: str = GENESIS


class Head(Struct, frozen=True, gc=False):
    v: int
    writer: str
    seq: int
    clock: int
    type: str
    run: str | None
    prev: str
    digest: str
    end: bool

    @property
    def id(self) -> str:
        return f"{self.writer}:{self.seq}"


class Line(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """A stored event, its body not yet decoded. `salt` is None once the body is erased."""

    head: Head
    hash: str
    salt: str | None
    body: msgspec.Raw

    @property
    def link(self) -> Link:
        return Link(self.head.seq, self.hash)


Sealed = tuple[bytes, bytes, bytes]
"""An event's type, digest and salted content: all of a line that does not depend on its place."""


def line_prefix(writer: str, seq: int) -> bytes:
    """How that event's line starts. Quotes inside a body's strings are escaped, so cannot match."""
    return b'{"head":{"v":%d,"writer":"%b","seq":%d,' % (VERSION, writer.encode(), seq)


@cache
def _codec(kind: type[Event]) -> tuple[bytes, Callable[[bytes], Event], list[str]]:
    """A type's name, its decoder, and which of its fields are times."""
    times = [field.name for field in structs.fields(kind) if field.type in (Moment, Moment | None)]
    return type_name(kind).encode(), msgspec.json.Decoder(kind).decode, times


def seal(events: Sequence[Event]) -> tuple[list[Event], list[Sealed]]:
    """Redact, validate and salt events. Returns them as they will read back, and as bytes."""
    bodies = _encode(events)
    salt_bytes = SALT_DIGITS // 2
    salts = hexlify(os.urandom(salt_bytes * len(events)), b" ", salt_bytes).split()
    stored: list[Event] = []
    sealed: list[Sealed] = []
    kind = None
    for event, body, salt in zip(events, bodies, salts, strict=True):
        if type(event) is not kind:
            kind = type(event)
            name, decode, times = _codec(kind)
        try:
            if len(body) > MAX_BODY_BYTES:
                raise ValueError(f"it has {len(body):,} bytes, and the limit is {MAX_BODY_BYTES:,}")
            decoded = decode(body)  # Constructors do not validate; decoding does.
            for field in times:  # With its offset, a time can lie beyond what the views hold.
                if (moment := getattr(decoded, field)) and not _EARLIEST <= moment <= _LATEST:
                    raise ValueError(f"Value out of range - at `$.{field}`")
        except (ValueError, RecursionError) as error:
            raise InvalidEventError(len(stored), str(error)) from error
        stored.append(decoded)
        sealed.append((name, hexlify(sha256(salt + body).digest()), _CONTENT % (salt, body)))
    return stored, sealed


def unseal(sealed: Sealed) -> Event:
    """Decode an event that `seal` encoded."""
    from ledger.schemas.registry import event_types

    name, _, content = sealed
    return _codec(event_types()[name.decode()])[1](content.partition(b'"body":')[2])


def with_last_field(sealed: Sealed, field: bytes) -> Sealed:
    name, _, content = sealed
    salt, _, body = content.removeprefix(b'"salt":"').partition(b'","body":')
    body = b"%b,%b}" % (body[:-1], field)
    return name, hexlify(sha256(salt + body).digest()), _CONTENT % (salt, body)


def _encode(events: Sequence[Event]) -> list[bytes]:
    refusals = (TypeError, ValueError, OverflowError, RecursionError)
    try:
        return encode_redacted(events)
    except refusals:
        for index, event in enumerate(events):
            try:
                encode_redacted([event])
            except refusals as error:
                raise InvalidEventError(index, str(error)) from error
        raise


def chain(
    batch: Sequence[Sealed], writer: str, after: Link, clock: int, run: str | None
) -> tuple[bytes, Link]:
    """The lines of a batch that follows `after`, and the chain's new end."""
    quoted_run = msgspec.json.encode(run).replace(b"%", b"%%")
    template = _HEAD % (VERSION, writer.encode(), clock, quoted_run)
    last = after.seq + len(batch)
    previous = after.hash.encode()
    lines = []
    for seq, (name, digest, content) in enumerate(batch, after.seq + 1):
        head = template % (seq, name, previous, digest, b"true" if seq == last else b"false")
        previous = hexlify(sha256(head).digest())
        lines.append(_LINE % (head, previous, content))
    return b"".join(lines), Link(last, previous.decode())


def placeholder(writer: str, seq: int, clock: int, previous: str, lost_hash: str) -> bytes:
    """The line that stands in for a lost one."""
    content = (LOST.encode(), lost_hash.encode(), ERASED_CONTENT)
    return chain([content], writer, Link(seq - 1, previous), clock, None)[0]


def without_body(raw: bytes) -> bytes:
    """A line with only its head and hash left, whatever state the rest is in."""
    return raw[: raw.find(_HEAD_END) + 1 + _HEAD_END_TO_CONTENT] + ERASED_CONTENT + b"}\n"


_decode_line = msgspec.json.Decoder(Line).decode
# What a line holds beside its body and what precedes the end of its head.
_FRAME_BYTES = _HEAD_END_TO_CONTENT + len(_CONTENT % (b"0" * SALT_DIGITS, b"") + b"}\n")


def parse(raw: bytes) -> Line:
    """Decode one line and check it against its own hashes. Raises `ValueError` with the reason.

    A placeholder comes back with the hash of the line that it stands for.
    """
    try:
        line = _decode_line(raw)
    except (ValueError, RecursionError):
        raise _unreadable(raw) from None
    head, salt, body = line.head, line.salt, line.body
    if head.v != VERSION:
        raise _unreadable(raw)
    head_end = raw.find(_HEAD_END, _SHORTEST_HEAD) + 1
    if sha256(raw[_HEAD_START:head_end]).hexdigest() != line.hash:
        raise ValueError("the head does not match its hash")
    if salt is None:
        if raw == _LINE % (raw[_HEAD_START:head_end], line.hash.encode(), ERASED_CONTENT):
            return Line(head, head.digest, None, body) if head.type == LOST else line
    elif sha256(salt.encode() + body).hexdigest() != head.digest:
        raise ValueError("the body does not match its digest")
    # With no byte to spare, the one freedom left is to put "body" before "salt".
    elif (
        len(raw) == head_end + _FRAME_BYTES + len(body)
        and raw[-1] == 0x0A
        and raw[head_end + _HEAD_END_TO_CONTENT + 1] == 0x73
    ):
        return line
    raise ValueError(CRLF if raw.endswith(b"\r\n") else "the line has stray or missing bytes")


def _unreadable(raw: bytes) -> ValueError:
    """Every version starts a line with its number, and hashes its head in the same way."""
    head_end = raw.find(_HEAD_END) + 1
    head = raw[_HEAD_START:head_end]
    version = head.removeprefix(b'{"v":').partition(b",")[0]
    sound = raw.startswith(_HEAD_END + sha256(head).hexdigest().encode(), head_end - 1)
    if sound and version.isdigit() and int(version) > VERSION:
        return NewerFormatError(f"format version {int(version)}")
    return ValueError("the line is not a well-formed event")
