"""A model's notes on the turns that are folded, a piece at a time.

Every request opens alike, with the conversation's own system prompt where that fits, so a back end
that caches prefixes computes it once. Pieces are cut from the start, so a longer conversation has
the same early pieces, and their recorded replies are used again.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ledger.agents.compaction.archive import page_key
from ledger.agents.compaction.entries import ArchiveEntry
from ledger.agents.compaction.summary import ModelNotes
from ledger.models.calling import Caller
from ledger.models.fitting import pack, room
from ledger.models.prompts import File, find_prompt
from ledger.models.protocol import CallFailedError, Message, Model, ModelUnavailableError
from ledger.projectors.progress.calls import telling_lines
from ledger.sources.text import clean, start_of
from ledger.store import Store
from ledger.text.formats import one_line

PROMPT_FILE = "compaction.md"
REPLY_TOKENS = 400
MAX_PIECE_TOKENS = 6_000
MAX_PIECES = 12
"""The agent is waiting. Of a longer history, the latest pieces get notes."""
MAX_MESSAGE_CHARS = 2_000
MAX_TARGET_CHARS = 200

_Sentence = Annotated[str, Meta(max_length=200)]


class _Reply(Struct):
    progress: Annotated[str, Meta(max_length=300)]
    decisions: Annotated[list[_Sentence], Meta(max_length=3)]
    next_step: _Sentence


def prompt_of(store: Store, file: File | None) -> str:
    return find_prompt(store.home, Path(__file__).parent / "prompts" / PROMPT_FILE, file)


def write_notes(
    store: Store, model: Model, prompt: str, system: str, entries: Sequence[ArchiveEntry]
) -> tuple[ModelNotes, list[str]]:
    """The notes, and what went wrong. A piece that fails is left to the rules."""
    replies: list[_Reply] = []
    problems: list[str] = []
    next_step = ""
    try:
        fits = system and model.count_tokens(system) <= model.context_tokens // 4
        opening = [Message("system", system)] if fits else []
        size = room(model, [*opening, Message("user", prompt)], REPLY_TOKENS)
        pieces = pack(model, map(_passage, entries), min(size, MAX_PIECE_TOKENS))
        caller = Caller(store, model)
        for piece in pieces[-MAX_PIECES:]:
            request = Message("user", "\n\n".join([prompt, *(part.text for part in piece)]))
            cited = [ref for part in piece for ref in _refs(entries[part.position])]
            next_step = ""
            try:
                answer = caller.ask(
                    [*opening, request],
                    _Reply,
                    evidence=cited,
                    max_tokens=REPLY_TOKENS,
                    purpose="compaction",
                )
            except CallFailedError as error:
                problems.append(error.message)
            else:
                replies.append(answer.value)
                next_step = one_line(answer.value.next_step)
    except (CallFailedError, ModelUnavailableError) as error:
        problems.append(error.message)
    progress = dict.fromkeys(one_line(reply.progress) for reply in replies)
    decisions = dict.fromkeys(one_line(text) for reply in replies for text in reply.decisions)
    notes = ModelNotes(list(filter(None, progress)), list(filter(None, decisions)), next_step)
    return notes, list(dict.fromkeys(problems))


def _refs(entry: ArchiveEntry) -> list[str]:
    return [page_key(entry.id, 1), *entry.cites]


def _passage(entry: ArchiveEntry) -> str:
    if entry.role != "tool":
        return f"{entry.role}: {start_of(clean(entry.text), MAX_MESSAGE_CHARS)}"
    errors = telling_lines(entry.text, failed=True) if entry.outcome == "failed" else []
    call = f"{entry.tool} ({entry.outcome}): {one_line(entry.target, MAX_TARGET_CHARS)}"
    return "\n".join([call, *errors])
