"""Compacting a conversation, with all that leaves it kept in the log."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.agents.compaction import loader, trigger
from ledger.agents.compaction.archive import (
    CompactionArchive,
    compaction_key,
    open_archive,
    page_key,
)
from ledger.agents.compaction.entries import ArchiveEntry, Counter
from ledger.agents.compaction.stubs import stands_for, stub_id
from ledger.agents.compaction.summary import ModelNotes
from ledger.agents.compaction.summary_message import ACKNOWLEDGEMENT, split_summary
from ledger.agents.compaction.turns import ID_DIGITS, ChatTurn, Json, message_tokens, to_turns
from ledger.agents.compaction.window import Window, fit, fixed_tokens
from ledger.errors import InvalidInputError
from ledger.models.prompts import File
from ledger.schemas.compaction import ContextCompacted
from ledger.sources import keys
from ledger.sources.decoding import text_of
from ledger.sources.keys import captured_call_key
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.sources.tools import describe
from ledger.store import Store
from ledger.text.memory_tag import MEMORY_TAG
from ledger.text.tokens import estimate

if TYPE_CHECKING:
    from ledger.models.selection import Spec


class Compaction(Struct, frozen=True):
    """`id` shows all that left the window, and is None if the messages are unchanged.

    `folded` and `stubbed` count messages and calls. `problems` did not stop it.
    """

    messages: list[Json]
    tokens: int
    budget: int
    id: str | None = None
    folded: int = 0
    stubbed: int = 0
    problems: Sequence[str] = ()


def compact(
    store: Store,
    conversation: Sequence[Json] | bytes | File,
    *,
    budget: int | None = None,
    context_window: int | None = None,
    reserve: int | None = None,
    keep: int | None = None,
    session: str | None = None,
    agent: str | None = None,
    model: "Spec | bool" = True,
    prompt: File | None = None,
    count_tokens: Counter = estimate,
) -> Compaction:
    """Fit messages, a file or a recorded conversation into `budget` tokens, losing nothing.

    `conversation` is a list of messages, the same as JSON bytes, a path or a conversation's id.
    With a `context_window` instead, the trigger decides whether to compact and how far. The system
    prompt and the last `keep` turns stay as they are. `session` and `agent` say whose conversation
    it is. `model` is True for the configured one, if any, and False for none.
    """
    limit = _limit(budget, context_window, reserve, keep)
    loaded = _load(store, conversation)
    count_tokens = cache(count_tokens)  # Fitting weighs the same lines many times.
    tokens = 0
    for tokens in accumulate(message_tokens(each, count_tokens) for each in loaded.messages):
        if tokens > limit:
            break
    else:
        return Compaction(loaded.messages, tokens, limit, problems=loaded.problems)
    head = loaded.head
    if session:
        head = loader.head_of(agent or head.source, session, head.path)
    turns = to_turns(loaded.messages, loaded.parsed, loaded.known, head.session)
    with open_archive(store) as archive:
        earlier, first_session = _restore(archive, turns)
    if first_session and not session:
        head = loader.head_of(head.source, first_session, head.path)
    if agent and session:
        _cite_recorded_calls(agent, session, earlier, turns)
    if budget is None:
        budget = trigger.target(limit, fixed_tokens(turns, keep, count_tokens))
    # A host compacts unasked, from the folder that it works in. A model's calls are recorded too.
    is_unasked = bool(agent and session)
    is_ignored = is_unasked and IgnoreList(read_ignored(store.home)).covers(os.getcwd())
    writer = _Writer(store, False if is_ignored else model, prompt, head.session, turns, is_unasked)
    window = fit(turns, earlier, budget, keep, count_tokens, writer.notes_on)
    event = _event(window, head.session, budget, window.tokens(count_tokens), writer.name)
    if not is_ignored:
        with open_archive(store) as archive:
            store.run("compact").append(archive.news(head, window.folded + window.stubbed(), event))
    counts = len(event.folded), len(event.stubbed)
    messages = window.messages(event.compaction)
    problems = loaded.problems + [f"Rules stood in for the model: {p}" for p in writer.problems]
    if is_ignored:
        problems.append("This folder is ignored, so what was taken out cannot be fetched back.")
    return Compaction(messages, event.tokens, budget, event.compaction, *counts, problems)


def _limit(budget: int | None, window: int | None, reserve: int | None, keep: int | None) -> int:
    if (budget is None) == (window is None):
        raise InvalidInputError("Say how far to compact.", "Give --budget or --context-window.")
    if min(reserve or 0, keep or 0) < 0:
        raise InvalidInputError("The reserve and the turns to keep cannot be negative.")
    limit = trigger.threshold(window or 0, reserve) if budget is None else budget
    if not 0 < limit < 2**31:
        raise InvalidInputError(
            f"That leaves {limit:,} tokens for the conversation.",
            "Give a budget, or a window that is larger than the reply's reserve.",
        )
    return limit


def _load(store: Store, conversation: Sequence[Json] | bytes | File) -> loader.Loaded:
    if isinstance(conversation, bytes):
        conversation = loader.from_json(conversation, "The input")
    if not isinstance(conversation, str | os.PathLike):
        return loader.from_messages(conversation)
    if isinstance(conversation, str) and not ("/" in conversation or os.path.exists(conversation)):
        return loader.from_record(store, conversation)
    return loader.from_file(Path(conversation))


def _restore(
    archive: CompactionArchive, turns: list[ChatTurn]
) -> tuple[list[ArchiveEntry], str | None]:
    """Put the archived entries in the place of a former compaction's summary and stubs.

    Returns the entries that it folded, and the session under which it was recorded.
    """
    earlier: list[ArchiveEntry] = []
    session = None
    for turn in turns.copy():
        said = turn.said
        if said and said.text == ACKNOWLEDGEMENT and not turn.exchanges:
            turns.remove(turn)
        elif said and said.role == "user" and (found := split_summary(said.text)):
            id, rest = found
            if former := archive.compaction(id):
                session, known = former.session, archive.entries(former.folded)
                earlier += [known[each][1] for each in former.folded if each in known]
            elif not archive.is_erased(compaction_key(id)):  # It is another ledger's.
                said.text = said.text.replace(MEMORY_TAG, "summary")
                continue
            if rest and turn.message:
                turn.message = turn.message | {"content": rest}
                said.text = said.whole = rest
            else:
                turns.remove(turn)
    stubs = [(each, id) for turn in turns for each in turn.exchanges if (id := stub_id(each) or "")]
    known = archive.entries([id for _, id in stubs])
    for exchange, id in stubs:
        if id in known and stands_for(exchange.entry, known[id][1]):
            (session, exchange.entry), exchange.stubbed = known[id], True
        elif archive.is_erased(page_key(id, 1)):
            exchange.entry.id, exchange.stubbed = id, True
    return earlier, session


def _cite_recorded_calls(
    agent: str, session: str, earlier: list[ArchiveEntry], turns: list[ChatTurn]
) -> None:
    """Name each call as the host's hook and reader do, so that erasing it there erases it here."""
    exchanges = (each for turn in turns for each in turn.exchanges)
    calls = [(each.entry, each.call.get("id")) for each in exchanges if each.call]
    occurrences = keys.Occurrences()
    for entry, id in [*((entry, None) for entry in earlier if entry.tool), *calls]:
        target = describe(entry.tool, entry.arguments)[1]
        nth = occurrences.next(entry.tool, target)
        entry.cites += (keys.target_key(agent, session, entry.tool, target, nth),)
        if captured := captured_call_key(agent, session, id):
            entry.cites += (captured,)


class _Writer:
    """Asks a model for notes. It is opened only once turns have to be folded."""

    def __init__(
        self,
        store: Store,
        spec: "Spec | bool",
        prompt: File | None,
        session: str,
        turns: Sequence[ChatTurn],
        is_unasked: bool,
    ) -> None:
        self.store = store
        self.is_unasked = is_unasked
        self.spec = spec
        self.session = session
        self.prompt = prompt
        first = turns[0].message if turns and turns[0].pinned else None
        self.system = text_of(first.get("content")) if first else ""
        self.name: str | None = None
        self.problems: list[str] = []

    def notes_on(self, entries: list[ArchiveEntry]) -> ModelNotes:
        store, spec = self.store, self.spec
        if spec is False or (spec is True and not store.home.settings("model")):
            return ModelNotes()
        from ledger.agents.compaction.model_notes import prompt_of, write_notes
        from ledger.models.protocol import CallFailedError, ModelUnavailableError, is_agent
        from ledger.models.selection import model

        try:
            chosen = model(store, None if spec is True else spec)
        except (CallFailedError, ModelUnavailableError) as error:
            self.problems.append(error.message)
            chosen = None
        if chosen is None or (is_agent(chosen) and self._may_be_personal()):
            return ModelNotes()
        with open_archive(store) as archive:  # Its replies are recorded, and may quote.
            entries = archive.not_erased(entries, self.session)
        prompt = prompt_of(store, self.prompt)
        notes, self.problems = write_notes(store, chosen, prompt, self.system, entries)
        self.name = chosen.name
        return notes

    def _may_be_personal(self) -> bool:
        """Whether a host is compacting what is not on record as a coding session."""
        if not (self.is_unasked and self.spec is True):
            return False
        with self.store.read() as reading:
            coding = "FROM session_heads WHERE id = $id AND id NOT IN (FROM personal_sessions)"
            return not reading.execute(coding, id=self.session)


def _event(
    window: Window, session: str, budget: int, tokens: int, model: str | None
) -> ContextCompacted:
    folded = tuple(entry.id for entry in window.folded)
    stubbed = tuple(entry.id for entry in window.stubbed())
    id = keys.digest(session, budget, tokens, model, folded, stubbed)[:ID_DIGITS]
    key = compaction_key(id)
    return ContextCompacted(id, session, budget, tokens, folded, stubbed, model, key=key)
