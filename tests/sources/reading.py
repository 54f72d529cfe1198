"""Writes small inputs and reads them as `ledger ingest` would."""

import json
from collections import Counter

from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.inputs import find_inputs
from ledger.sources.records import Conversation, Ignored, Problem
from ledger.sources.registry import UnknownFormatError, read


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Reading:
    """`events` has each key once, at its highest revision."""

    def __init__(self, *paths):
        self.records, self.unknown = [], []
        for input in find_inputs(paths):
            try:
                self.records += read(input)
            except UnknownFormatError:
                self.unknown.append(input.place.name)
        self.events = {}
        for record in self.records:
            whole = isinstance(record, Conversation)
            for event in [record.session, *record.turns, *record.usage] if whole else [record]:
                if isinstance(event, Event):
                    known = self.events.get(event.key)
                    if known is None or event.revision > known.revision:
                        self.events[event.key] = event
        self.problems = [record for record in self.records if isinstance(record, Problem)]
        self.ignored = {r.kind: r.count for r in self.records if isinstance(r, Ignored)}
        self.messages = [turn for turn in self.of(MessageRecorded) if not turn.withdrawn]
        self.calls = [turn for turn in self.of(ToolCalled) if not turn.withdrawn]
        self.withdrawn = [turn for turn in self.of(MessageRecorded | ToolCalled) if turn.withdrawn]
        self.said = [(message.role, message.text) for message in self.messages]
        self.roles = Counter(message.role for message in self.messages)

    def of(self, kind):
        return [event for event in self.events.values() if isinstance(event, kind)]
