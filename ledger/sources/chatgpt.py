"""ChatGPT's data export: `conversations.json`, whole or in numbered parts."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from ledger.sources import keys
from ledger.sources.arrays import CONVERSATIONS_OPENING, json_items
from ledger.sources.decoding import embedded_object, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Ignored, Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.threads import visible_thread
from ledger.sources.times import Stamp, sort_key
from ledger.sources.tools import Call, Result
from ledger.sources.transcript import Transcript

SOURCE = "chatgpt"

_CITATIONS = re.compile(
    "【[^【】†]{0,40}†[^【】]{0,200}】|\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]"
)
_SPOKEN = ("text", "multimodal_text", "code", None)
_SILENT = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")


class _Author(Struct):
    role: str | None = None


class _Content(Struct):
    content_type: str | None = None
    parts: Any = None
    text: Any = None
    result: Any = None


class _Metadata(Struct):
    model_slug: str | None = None
    is_visually_hidden_from_conversation: bool | None = None
    chatgpt_sdk: Any = None


class _Message(Struct):
    author: _Author | None = None
    create_time: Stamp = None
    content: _Content | None = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _Node(Struct):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Struct):
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: Stamp = None
    mapping: dict[str, _Node] | None = None
    current_node: str | None = None
    model: str | None = field(default=None, name="default_model_slug")
    is_do_not_remember: bool | None = None


def claims(sample: Sample) -> bool:
    return sample.has_keys("mapping") and any(
        sample.has_keys(key) for key in ("author", "current_node", "create_time")
    )


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    with input.open() as stream:
        for chat in json_items(stream, Decoder(_Conversation), problems, CONVERSATIONS_OPENING):
            if chat.is_do_not_remember:
                yield Ignored("conversation marked not to be remembered")
            elif not chat.mapping:
                yield Ignored("conversation with no messages")
            else:
                yield from _conversation(input, chat, chat.mapping)
    yield from problems


def _conversation(input: Input, chat: _Conversation, nodes: dict[str, _Node]) -> Iterator[Record]:
    session = chat.conversation_id or chat.id or keys.digest(chat.create_time, next(iter(nodes)))
    transcript = Transcript(SOURCE, session, input)
    transcript.title, transcript.model = chat.title, chat.model
    time = transcript.started = transcript.time(chat.create_time)
    messages = {name: node.message or _Message() for name, node in nodes.items()}
    by_age = sorted(nodes, key=lambda name: sort_key(messages[name].create_time))
    thread = visible_thread({name: nodes[name].parent for name in by_age}, chat.current_node)
    for number, name in enumerate(thread, 1):
        message = messages[name]
        time = transcript.time(message.create_time) if message.create_time else time
        _add(transcript, name, message, time, number)
    if abandoned := len(nodes) - len(thread):
        transcript.ignored["message on an abandoned branch"] = abandoned
    return transcript.records()


def _add(
    transcript: Transcript, node: str, message: _Message, time: datetime | None, number: int
) -> None:
    role = ((message.author or _Author()).role or "").strip().lower()
    content, metadata = message.content or _Content(), message.metadata or _Metadata()
    text = _CITATIONS.sub("", text_of(content.parts or content.text or content.result))
    transcript.model = metadata.model_slug or transcript.model
    # A node's id is unique only within its conversation.
    scoped = keys.digest(transcript.session, node)
    if report := _research_report(metadata.chatgpt_sdk):
        # Each state of the widget may repeat the report.
        key = keys.text_key(SOURCE, transcript.session, "assistant", report)
        transcript.say("assistant", report, time, number, node, key=key)
    if role == "tool":
        if call := transcript.waiting(None):
            failed = content.content_type == "system_error"
            transcript.finish(call, Result(text, "failed" if failed else "ok", time=time))
    elif role == "assistant" and message.recipient and message.recipient != "all":
        transcript.stop_waiting()
        key = keys.call_key(SOURCE, transcript.session, scoped)
        transcript.call(Call(key, message.recipient, text, time, None, number, node))
    elif metadata.is_visually_hidden_from_conversation or content.content_type in _SILENT:
        pass
    elif role in ("user", "assistant") and content.content_type in _SPOKEN:
        key = keys.message_key(SOURCE, transcript.session, scoped)
        transcript.say("user" if role == "user" else "assistant", text, time, number, node, key=key)
    elif role != "system" and message.content:
        transcript.ignored[f"{content.content_type} from {role or 'nobody'}"] += 1


def _research_report(app: Any) -> str:
    """Deep research shows its report in a widget, whose state is JSON within the JSON."""
    for name in ("widget_state", "report_message", "content", "parts"):
        app = embedded_object(app).get(name)
    return _CITATIONS.sub("", text_of(app))
