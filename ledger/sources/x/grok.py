"""Grok chats, from an X archive's `grok-chat-item.js`."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ledger.schemas.conversations import Role
from ledger.sources import keys
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.times import Stamp, sort_key
from ledger.sources.transcript import Transcript
from ledger.sources.x.files import data_name, entries

SOURCE = "grok"


class _Sender(Struct):
    name: str = ""


class _Item(Struct, rename="camel"):
    chat_id: str | int = "unknown"
    created_at: Stamp = None
    message: str | None = None
    sender: _Sender | str = ""

    @property
    def role(self) -> Role:
        name = self.sender if isinstance(self.sender, str) else self.sender.name
        return "user" if name.lower() == "user" else "assistant"


def claims(sample: Sample) -> bool:
    return data_name(sample) == "grok_chat_item"


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    chats: defaultdict[str, list[_Item]] = defaultdict(list)
    for item in entries(input, _Item, problems):
        chats[f"grok-{item.chat_id}"].append(item)
    for session, items in chats.items():
        transcript = Transcript(SOURCE, session, input)
        items.sort(key=lambda item: (sort_key(item.created_at), item.role != "user"))
        for number, item in enumerate(items, 1):
            # Where there is a time it tells repeats apart, even in a chat split over two files.
            text, stamp = item.message or "", item.created_at
            key = keys.message_key(SOURCE, session, keys.digest(session, item.role, text, stamp))
            transcript.say(
                item.role, text, transcript.time(stamp), number, key=key if stamp else None
            )
        yield from transcript.records()
    yield from problems
