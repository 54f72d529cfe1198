"""Builds small conversations for the rules to read."""

import json
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from ledger.memory.harvest.cues import matches
from ledger.memory.harvest.rules import harvest
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources.records import Conversation

ROOT = "/home/ada/shop"
START = datetime(2026, 3, 1, tzinfo=UTC)


def call(tool, action, target="", output="", outcome="ok", cwd=None, **arguments):
    encoded = json.dumps(arguments, separators=(",", ":")) if arguments else ""
    return ToolCalled("s", tool, action, outcome, target, encoded, output, len(output), cwd=cwd)


def ran(line, output="", **more):
    return call("Bash", "run", line, output, **more)


def failed(line, output, **more):
    return ran(line, output, outcome="failed", **more)


def said(text, role="user"):
    return MessageRecorded("s", role, text)


def facts(*turns, repo="shop", session="s", root=ROOT, branch=None, source="claude-code"):
    keyed = [
        replace(turn, key=f"turn-{n}", time=START + timedelta(minutes=n))
        for n, turn in enumerate(turns)
    ]
    record = SessionRecorded(session, source, cwd=root, repo=repo, branch=branch)
    return harvest(Conversation(record, keyed))


def lessons(*turns, **more):
    return [fact for fact in facts(*turns, **more) if fact.by != "project-command"]


def texts(found):
    return [fact.text for fact in found]


def warns(fact, text, on="command"):
    return any(matches(cue, on, text) for cue in fact.cues)
