"""Withdraws captured turns that were taken back, for a host whose transcripts are not imported."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from ledger.memory.intake.stored import load_stored
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn
from ledger.sources.rewinds import Rewind
from ledger.store import Store


def withdraw_rewound(store: Store, rewinds: Collection[Rewind]) -> None:
    with store.read() as reading:
        stored = load_stored(reading, {rewind.session for rewind in rewinds})
    taken_back = {
        turn.key: replace(turn, withdrawn=True, revision=turn.revision + 1)
        for rewind in rewinds
        if rewind.session in stored
        for turn in _taken_back(stored[rewind.session].turns, rewind)
        if not turn.withdrawn
    }
    if taken_back:
        store.log.append(list(taken_back.values()))


def _taken_back(turns: list[Turn], rewind: Rewind) -> Iterator[Turn]:
    """A hook hears of a prompt just before the host's time for it, and of a reply just after."""
    prompts = [
        (turn.time, turn.text)
        for turn in turns
        if isinstance(turn, MessageRecorded) and turn.role != "assistant" and turn.time
    ]
    matches = (time for time, text in prompts if time <= rewind.first and text in rewind.prompt)
    start = max(matches, default=rewind.first)
    end = min((time for time, _ in prompts if time > rewind.last), default=None)
    return (t for t in turns if t.time and start <= t.time and (end is None or t.time < end))
