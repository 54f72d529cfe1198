"""`sessions/ID/ID.messages.json`, which Cline's command line and newer extensions write."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.sources.cline.conversation import Dialogue, Message
from ledger.sources.decoding import json_document, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import nested

SOURCE = "cline"


class _File(Struct, rename="camel"):
    session_id: str
    messages: list[Message]
    agent: str = "lead"
    origin: Any = None


class _Manifest(Struct):
    source: str = ""
    cwd: str | None = None
    interactive: bool = True
    metadata: Any = None


def claims(sample: Sample) -> bool:
    return sample.has_keys("updated_at", "agent", "messages")


def read(input: Input) -> Iterator[Record]:
    transcript = Transcript(SOURCE, "", input)
    if not (file := json_document(input, Decoder(_File), transcript.problems)):
        return transcript.records()
    transcript.session = file.session_id
    # A subagent's file lies in the folder of the session that started it.
    lead = file.session_id if file.agent == "lead" else input.place.parent.name
    manifest = json_document(input.sibling(f"{lead}.json"), Decoder(_Manifest), []) or _Manifest()
    transcript.cwd = manifest.cwd
    transcript.branch = text_of(nested(manifest.metadata, "git", "branch"))
    if file.agent == "lead":
        transcript.title = text_of(nested(manifest.metadata, "title"))
        is_automated = nested(file.origin, "mode") not in (None, "user")
        dialogue = Dialogue(transcript, scripted=is_automated or not manifest.interactive)
    else:
        transcript.parent = text_of(nested(file.origin, "parentThreadId")) or lead
        dialogue = Dialogue(transcript, "delegator")
    for line, message in enumerate(file.messages, 1):
        dialogue.take(line, message)
        if used := message.metrics:
            cached = used.cache_read_tokens, used.cache_write_tokens
            tokens = Tokens.of_prompt(used.input_tokens, used.output_tokens, *cached)
            transcript.spend(message.id or str(line), dialogue.time, line, transcript.model, tokens)
    return transcript.records()
