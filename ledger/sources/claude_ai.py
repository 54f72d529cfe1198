"""Claude.ai's data export: `conversations.json`."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.json import Decoder

from ledger.errors import InvalidInputError
from ledger.schemas.conversations import Role
from ledger.sources import keys
from ledger.sources.arrays import CONVERSATIONS_OPENING, json_items
from ledger.sources.claude_code.lines import Block, texts_of
from ledger.sources.decoding import text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import without_spans
from ledger.sources.threads import visible_thread
from ledger.sources.times import Stamp, sort_key
from ledger.sources.tools import Result
from ledger.sources.transcript import Transcript

SOURCE = "claude-ai"

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_FILLER = "This block is not supported on your current device yet."
_SILENT_BLOCKS = ("thinking", "token_budget", "injected_prompt_block")


class _Attachment(Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Struct):
    uuid: str | None = None
    sender: str | None = None
    text: str | None = None
    content: list[Block] | None = None
    created_at: Stamp = None
    attachments: list[_Attachment] | None = None
    parent_message_uuid: str | None = None

    @property
    def role(self) -> Role:
        return _ROLES.get((self.sender or "").strip().lower(), "other")


class _Conversation(Struct):
    uuid: str | None = None
    name: str | None = None
    model: str | None = None
    created_at: Stamp = None
    chat_messages: list[_Message] | None = None
    current_leaf_message_uuid: str | None = None


def claims(sample: Sample) -> bool:
    if sample.has_keys("data_files", "export_url"):
        raise InvalidInputError(
            f"{sample.input.name} is the manifest of a Claude.ai export, and holds only links.",
            "Download the zips at its export_url addresses and ingest those.",
        )
    return sample.has_keys("chat_messages")


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    with input.open() as stream:
        for chat in json_items(stream, Decoder(_Conversation), problems, CONVERSATIONS_OPENING):
            if chat.chat_messages:
                yield from _conversation(input, chat, chat.chat_messages)
    yield from problems


def _conversation(input: Input, chat: _Conversation, listed: list[_Message]) -> Iterator[Record]:
    session = chat.uuid or keys.digest(chat.created_at, listed[0].uuid, listed[0].text)
    transcript = Transcript(SOURCE, session, input)
    transcript.title, transcript.model = chat.name, chat.model
    time = transcript.started = transcript.time(chat.created_at)
    if all(message.created_at for message in listed):
        listed.sort(key=lambda message: (sort_key(message.created_at), message.role != "user"))
    messages = {message.uuid or str(index): message for index, message in enumerate(listed)}
    parents = {name: message.parent_message_uuid for name, message in messages.items()}
    thread = visible_thread(parents, chat.current_leaf_message_uuid)
    for number, name in enumerate(thread, 1):
        message = messages[name]
        time = transcript.time(message.created_at) if message.created_at else time
        _add(transcript, message, time, number)
    if abandoned := len(messages) - len(thread):
        transcript.ignored["message on an abandoned branch"] = abandoned
    return transcript.records()


def _add(transcript: Transcript, message: _Message, time: datetime | None, number: int) -> None:
    uuid = message.uuid

    def key(suffix: str = "") -> str | None:
        return keys.message_key(SOURCE, transcript.session, uuid + suffix) if uuid else None

    blocks = message.content or []
    text = "\n\n".join(texts_of(blocks))
    text = without_spans(text if blocks else message.text or "", "antThinking").replace(_FILLER, "")
    transcript.say(message.role, text, time, number, uuid, key=key())
    for index, attached in enumerate(message.attachments or ()):
        # Pasted or uploaded, so not necessarily the owner's words.
        pasted, name = attached.extracted_content or "", attached.file_name or "attachment"
        transcript.say("other", pasted, time, number, key=key(f"-{index}"), name=name)
    transcript.stop_waiting()
    for block in blocks:
        if block.type == "tool_use":
            transcript.call(block.call(transcript, time, None, number))
        elif block.type == "tool_result":
            if call := transcript.waiting(block.tool_use_id):
                result = Result(text_of(block.content), "failed" if block.is_error else "ok")
                transcript.finish(call, result)
        elif block.type not in ("text", *_SILENT_BLOCKS):
            transcript.ignored[f"{block.type} block"] += 1
