"""Finds the source that an input belongs to, from its content.

A source is a module of this package with `claims(sample) -> bool` and
`read(input) -> Iterator[Record]`, named in `SOURCES`.
"""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from importlib import import_module

from msgspec.structs import replace

from ledger.errors import InvalidInputError, LedgerError
from ledger.schemas.base import Event
from ledger.sources.inputs import ARCHIVE_SUFFIXES, Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample

SOURCES = (
    "qwen.reader",
    "claude_code.reader",
    "codex.reader",
    "copilot.reader",
    "gemini.reader",
    "opencode.stores",
    "pi.reader",
    "cline.sessions",
    "cline.tasks",
    "copilot_vscode",
    "cursor.messages",
    "cursor.editor",
    "cursor.cli",
    "goose",
    "aider",
    "specstory",
    "hermes.database",
    "hermes.reader",
    "x.archive",
    "x.grok",
    "chat",
    "claude_ai",
    "chatgpt",
    "notes",
)
"""The first to claim an input reads it, so the less particular come last."""


class UnknownFormatError(LedgerError):
    """No source claims the input."""


def read(input: Input, *, whole: bool = False) -> Iterator[Record]:
    """All that an input holds. Damage ends it with a `Problem`, after what could be read.

    With `whole`, a tool call keeps all its arguments and output, and may be too large to store.
    """
    input = replace(input, whole=whole)
    try:
        sample = Sample(input)
        for name in SOURCES:
            source = import_module(f"ledger.sources.{name}")
            if source.claims(sample):
                records = source.read(input)
                # Notes and posts would pass for the user's own.
                yield from (r for r in records if not (input.contributed and isinstance(r, Event)))
                return
        yield _unclaimed(sample)
    except InvalidInputError as error:
        if input.explicit:
            raise
        yield Problem(None, str(error))
    except OSError as error:
        yield Problem(None, f"cannot be read: {error.strerror or error}")
    except _damage() as error:
        yield Problem(None, f"the compressed data is damaged or of an unknown kind: {error}")


def _damage() -> tuple[type[Exception], ...]:
    from ledger.sources.archives import DAMAGE

    return (*DAMAGE, EOFError, NotImplementedError)


def _unclaimed(sample: Sample) -> Problem:
    """A problem if the input may well hold history; otherwise raises `UnknownFormatError`."""
    input = sample.input
    if input.place.name.lower().endswith(ARCHIVE_SUFFIXES):
        if input.member is not None:
            return Problem(None, "an archive inside an archive: unpack the outer one first")
        from ledger.sources.archives import members

        members(input.path)
    if not sample.head:
        raise UnknownFormatError(f"{input.name} is empty.")
    if sample.head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise InvalidInputError(f"{input.name} is UTF-16 text.", "Save it as UTF-8.")
    doubt = ", or is not valid JSON" if sample.head.startswith((b"{", b"[")) else ""
    raise UnknownFormatError(
        f"{input.name} is in an unknown format{doubt}.",
        "ledger reads coding agents' histories, chat JSON Lines, ChatGPT, Claude.ai and X "
        "exports, and .md or .txt notes.",
    )
