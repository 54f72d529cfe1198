"""`tasks/ID/api_conversation_history.json`, of Roo Code, Kilo Code and older releases of Cline."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources.cline.conversation import Dialogue, Message
from ledger.sources.decoding import json_document, json_value
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.transcript import Tokens, Transcript

_FORKS = {"kilocode": "kilo", "roo-cline": "roo", "roo-code": "roo"}
"""The forks write the same files, so only the extension's folder tells them apart."""
_OPENING = re.compile(
    rb'\[\s*\{\s*"role":\s*"user",\s*"content":\s*\[.*?"text":\s*"<(?:task|user_message)>',
    re.DOTALL,
)


class _Shown(Struct, gc=False):
    """An entry of `ui_messages.json`, the chat as the person saw it."""

    ts: float | None = None
    say: str | None = None
    text: str | None = None


class _Request(Struct, gc=False, rename="camel"):
    tokens_in: Count = 0
    tokens_out: Count = 0
    cache_reads: Count | None = None
    cache_writes: Count | None = None


class _Task(Struct, rename="camel"):
    parent_task_id: str | None = None
    workspace: str | None = None


_REQUEST = Decoder(_Request)


def claims(sample: Sample) -> bool:
    is_named = sample.input.place.name == "api_conversation_history.json"
    return sample.head.startswith(b"[") and (is_named or bool(_OPENING.match(sample.head)))


def read(input: Input) -> Iterator[Record]:
    extension = input.place.parent.parent.parent.name
    source = next((fork for mark, fork in _FORKS.items() if mark in extension), "cline")
    transcript = Transcript(source, input.place.parent.name or input.place.stem, input)
    messages = json_document(input, Decoder(list[Message]), transcript.problems) or []
    task = json_document(input.sibling("history_item.json"), Decoder(_Task), []) or _Task()
    shown = json_document(input.sibling("ui_messages.json"), Decoder(list[_Shown]), []) or []
    requests = [entry for entry in shown if entry.say == "api_req_started"]
    transcript.cwd, transcript.parent = task.workspace, task.parent_task_id
    dialogue = Dialogue(transcript, "delegator" if task.parent_task_id else "user")
    times = (request.ts for request in requests)
    for line, message in enumerate(messages, 1):
        if message.role == "user":  # Each starts a request. Older releases date only those.
            started = next(times, None)
            message.ts = message.ts or started
        dialogue.take(line, message)
    for line, request in enumerate(requests, 1):
        if used := json_value((request.text or "").encode(), _REQUEST, []):
            cached = used.cache_reads or 0, used.cache_writes or 0
            # The forks came to count what was cached among the input. Cline never did.
            if source != "cline" and used.tokens_in >= sum(cached):
                used.tokens_in -= sum(cached)
            tokens = Tokens(used.tokens_in, used.tokens_out, *cached)
            time = transcript.time(request.ts)
            transcript.spend(str(request.ts), time, line, transcript.model, tokens)
    return transcript.records()
