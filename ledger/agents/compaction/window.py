"""Choosing what stays in the window: the cheapest method first, and the oldest turns first."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from ledger.agents.compaction.entries import ArchiveEntry, Counter
from ledger.agents.compaction.mentions import mentions
from ledger.agents.compaction.stubs import shrink, stub_needless_reads
from ledger.agents.compaction.summary import ModelNotes, Summary
from ledger.agents.compaction.summary_message import summary_messages
from ledger.agents.compaction.turns import ID_DIGITS, ChatTurn, Json, message_tokens
from ledger.errors import InvalidInputError

KEPT_TURNS = 4
MAX_KEPT_SHARE = 0.6
"""By default, fewer of the last turns are kept if they would take more of the room than this."""
MIN_SUMMARY_TOKENS = 500
"""A last turn that is too large is folded only if its summary gets this much."""

MENTIONS_SHARE = 0.25
UNFOLDING_ROUNDS = 2
"""Turns that come back leave the summary, which makes room for a few more."""

_DEAREST_ID = "0b" * (ID_DIGITS // 2)


class BudgetTooSmallError(InvalidInputError):
    """What must be kept does not fit."""


class Window(Struct):
    """The turns that stay, and the summary of the entries that are `folded`."""

    turns: list[ChatTurn]
    folded: list[ArchiveEntry] = []
    summary: str | None = None

    def stubbed(self) -> list[ArchiveEntry]:
        return [each.entry for turn in self.turns for each in turn.exchanges if each.stubbed]

    def messages(self, id: str = _DEAREST_ID) -> list[Json]:
        messages = [message for turn in self.turns for message in turn.messages()]
        if self.summary is None:
            return messages
        place = next((p for p, turn in enumerate(self.turns) if not turn.pinned), len(self.turns))
        role = messages[place]["role"] if place < len(messages) else None
        return [*messages[:place], *summary_messages(id, self.summary, role), *messages[place:]]

    def tokens(self, count: Counter) -> int:
        frame = [] if self.summary is None else summary_messages(_DEAREST_ID, self.summary, "user")
        return _tokens(self.turns, count) + sum(message_tokens(each, count) for each in frame)


def fixed_tokens(turns: Sequence[ChatTurn], keep: int | None, count: Counter) -> int:
    """What no compaction of these turns can go below."""
    start = _start_of_last(turns, 1 if keep is None else keep)
    stay = [turn for place, turn in enumerate(turns) if turn.pinned or place >= start]
    return Window(stay, summary="").tokens(count)


def fit(
    turns: list[ChatTurn],
    earlier: list[ArchiveEntry],
    budget: int,
    keep: int | None,
    count: Counter,
    notes_on: Callable[[list[ArchiveEntry]], ModelNotes] | None = None,
) -> Window:
    """`earlier` is what a former compaction folded, which stays so."""
    if keep is None and fixed_tokens(turns, 1, count) > budget:
        keep = _give_way(turns, budget, count)
    start = _start_of_last(turns, _turns_to_keep(turns, budget, count) if keep is None else keep)
    old = turns[:start]
    stub_needless_reads(turns, start)
    strays = any(turn.message is None for turn in turns)
    if not (earlier or strays) and _shrink_to_fit(
        old, budget - _tokens(turns[start:], count), count
    ):
        return Window(turns)
    if (needed := fixed_tokens(turns, keep, count)) > budget:
        last = "the last turn" if keep in (None, 1) else f"the last {keep} turns"
        kept = "the system prompt" if keep == 0 else f"the system prompt, {last}"
        raise BudgetTooSmallError(
            f"A budget of {budget:,} tokens is too small: {kept} "
            f"and the id of the rest take about {needed:,}.",
            "Raise the budget." if keep == 0 else "Raise the budget, or give a lower --keep.",
        )
    return _fold(turns, earlier, start, budget, count, notes_on)


def _fold(
    turns: list[ChatTurn],
    earlier: list[ArchiveEntry],
    start: int,
    budget: int,
    count: Counter,
    notes_on: Callable[[list[ArchiveEntry]], ModelNotes] | None,
) -> Window:
    """The summary has first call on the room. The latest old turns, shrunk, get what it leaves."""

    def cut_at(cut: int) -> Window:
        window = Window([], earlier.copy(), "")
        for place, turn in enumerate(turns):
            if turn.pinned or (place >= cut and turn.message):
                window.turns.append(turn)
            else:
                window.folded += turn.entries()
        return window

    def summarised(window: Window) -> Window:
        room = budget - window.tokens(count)
        while True:
            window.summary = summary.markdown(window.folded, room, count, paths, notes)
            # Lines may take more together than apart under a tokenizer of the caller's.
            if (over := window.tokens(count) - budget) <= 0 or not window.summary:
                return window
            room -= over

    window = cut_at(start)
    summary = Summary([*earlier, *(entry for turn in turns for entry in turn.entries())])
    paths = mentions(window.folded, int((budget - window.tokens(count)) * MENTIONS_SHARE), count)
    notes = notes_on(window.folded) if notes_on else None
    window, cut = summarised(window), start
    for _ in range(UNFOLDING_ROUNDS):
        spare, before = budget - window.tokens(count), cut
        while cut:
            shrink(turn := turns[cut - 1])
            if (spare := spare - (0 if turn.pinned else turn.tokens(count))) < 0:
                break
            cut -= 1
        if cut == before:
            break
        window = summarised(cut_at(cut))
    return window


def _shrink_to_fit(old: list[ChatTurn], room: int, count: Counter) -> bool:
    # From the latest, so that a hopeless case shows before all of it has been shrunk.
    shrunk: list[ChatTurn] = []
    for turn in reversed(old):
        shrunk.append(small := turn.copy())
        shrink(small)
        if (room := room - small.tokens(count)) < 0:
            return False
    if room < 0:
        return False
    for turn, small in zip(reversed(old), shrunk, strict=True):
        if room >= 0:
            room -= turn.tokens(count) - small.tokens(count)
        if room < 0:
            shrink(turn)
    return True


def _turns_to_keep(turns: Sequence[ChatTurn], budget: int, count: Counter) -> int:
    base = fixed_tokens(turns, 0, count)
    for keep in range(KEPT_TURNS, 1, -1):
        if fixed_tokens(turns, keep, count) - base <= (budget - base) * MAX_KEPT_SHARE:
            return keep
    return 1


def _give_way(turns: Sequence[ChatTurn], budget: int, count: Counter) -> int:
    """Shrink a last turn that is too large. Returns 0 if it has to be folded, and else 1.

    What the user has just said never gives way: the model would not know what it is asked.
    """
    for last in turns[_start_of_last(turns, 1) :][:1]:
        shrink(last)
        is_users = last.said and last.said.role == "user"
        has_room = budget - fixed_tokens(turns, 0, count) >= MIN_SUMMARY_TOKENS
        if has_room and not is_users and fixed_tokens(turns, 1, count) > budget:
            return 0
    return 1


def _start_of_last(turns: Sequence[ChatTurn], keep: int) -> int:
    places = [place for place, turn in enumerate(turns) if turn.message and not turn.pinned]
    return places[-keep:][0] if keep and places else len(turns)


def _tokens(turns: Sequence[ChatTurn], count: Counter) -> int:
    return sum(turn.tokens(count) for turn in turns)
