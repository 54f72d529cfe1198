"""Plain chat files: JSON Lines, or an array, of `{role, content, timestamp?, name?, id?}`.

Nothing in such a file names it, and it may be copied, renamed or appended to. So a conversation
is known by how it opens, and each turn by all that was said up to it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.json import Decoder

from ledger.schemas.conversations import Role
from ledger.sources import keys
from ledger.sources.arrays import json_items
from ledger.sources.completions import ChatMessage, parse_result
from ledger.sources.decoding import json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import clean
from ledger.sources.tools import Call
from ledger.sources.transcript import Transcript

SOURCE = "chat"
MIN_OPENING_CHARS = 24
"""Many conversations open with "hi" and "hello", so their files' names must tell them apart."""

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent"), "assistant"),
}
_MESSAGES = Decoder(ChatMessage)
_ARRAY = re.compile(rb'\[\s*\{[^{\[]*"(?:role|content)"\s*:')


class Naming:
    """Names a conversation, and then each of its messages in turn. `stem` is its file's.

    With `spoken`, it is known by that many messages that have text: by one as it was when it had
    no more, or by enough to tell it from another.
    """

    def __init__(
        self, messages: Sequence[ChatMessage], stem: str | None = None, spoken: int = 0
    ) -> None:
        first = list(islice(filter(_is_turn, messages), spoken or 2))
        if spoken > 1:
            opening = [_identity(each) for each in islice(filter(_is_spoken, messages), spoken)]
            opening.append("told apart")
        elif first and first[0].timestamp:
            opening = [_identity(first[0])]
        else:
            opening = [_identity(message) for message in first]
            if stem and sum(len(text_of(each.content)) for each in first) < MIN_OPENING_CHARS:
                opening.append(stem)
        self._so_far = keys.digest(*opening)
        self.session = f"chat-{self._so_far[:16]}"

    def next(self, message: ChatMessage) -> tuple[str, list[str]]:
        """The key of a message, and those of its calls."""
        if _is_turn(message):
            self._so_far = keys.digest(self._so_far, _identity(message))
        calls = (f"{self._so_far}-{place}" for place in range(len(message.calls())))
        call_keys = [keys.call_key(SOURCE, self.session, call) for call in calls]
        return keys.message_key(SOURCE, self.session, self._so_far), call_keys


def claims(sample: Sample) -> bool:
    return any("role" in record and "content" in record for record in sample.records) or (
        bool(_ARRAY.match(sample.head)) and sample.has_keys("role", "content")
    )


def read(input: Input) -> Iterator[Record]:
    transcript = Transcript(SOURCE, "", input)
    with input.open() as stream:
        found: Iterator[tuple[int, ChatMessage]]
        if _ARRAY.match(Sample(input).head):
            found = enumerate(json_items(stream, _MESSAGES, transcript.problems), 1)
        else:
            found = json_lines(stream, _MESSAGES, transcript.problems)
        lines = [(number, message) for number, message in found if _is_turn(message)]
    naming = Naming([message for _, message in lines], input.place.stem, input.opening_messages)
    transcript.session = naming.session
    time = None
    for number, message in lines:
        role = message.role
        if not role:
            transcript.problems.append(Problem(number, "has no role"))
            continue
        key, call_keys = naming.next(message)
        time = transcript.time(message.timestamp, number) if message.timestamp else time
        if role in ("tool", "function"):
            if call := transcript.waiting(message.tool_call_id):
                transcript.finish(call, parse_result(message.content))
            elif not message.tool_call_id:
                transcript.ignored["tool result without a call"] += 1
            continue
        transcript.say(
            _ROLES.get(role, "other"),
            text_of(message.content),
            time,
            number,
            message.source_id,
            key=key,
            name=message.name or (None if role in _ROLES else role),
        )
        for call_key, (call_id, tool, arguments) in zip(call_keys, message.calls(), strict=True):
            transcript.call(Call(call_key, tool, arguments, time, None, number, call_id))
    return transcript.records()


def _is_turn(message: ChatMessage) -> bool:
    return message.role not in ("system", "developer")


def _is_spoken(message: ChatMessage) -> bool:
    is_result = message.role in ("tool", "function", "")
    return _is_turn(message) and not is_result and bool(clean(text_of(message.content)))


def _identity(message: ChatMessage) -> str:
    said = text_of(message.content).strip()
    return keys.digest(
        message.role, said, message.timestamp, message.name, message.id, message.tool_calls
    )
