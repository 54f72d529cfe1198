"""What Gemini CLI's own files say that its hooks do not: inputs, compressions and rewinds.

They are found from a session's transcript, which lies in `.gemini/tmp/PROJECT/chats`.
"""

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ledger.agents.hosts.protocol import HookEvent
from ledger.log.redaction import redact
from ledger.sources.decoding import text_of
from ledger.sources.gemini.habits import MARKUP
from ledger.sources.gemini.prompts import (
    RECENT_INPUTS,
    TypedInputs,
    custom_commands,
    definitions,
    without_history,
)
from ledger.sources.rewinds import Rewind
from ledger.sources.speakers import Speech
from ledger.text.memory_tag import MEMORY_TAG

_BUILT_IN_CODING_AGENTS = ("generalist", "codebase_investigator")
_COMPRESSED = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'
"""What follows each summary."""
_REWOUND = rb'\n\{"\$rewindTo":("[^"]+")\}'
_MESSAGE = b'\n{"id":'
_BRIEF = rb"%s&gt;\n# Memory" % MEMORY_TAG.encode()


class _Message(Struct, rename="camel"):
    timestamp: datetime
    content: Any = None
    display_content: Any = None


def add_lost_context(hook_event: HookEvent, transcript: str) -> None:
    """Adds the rewinds, and names the context by the place where it last lost its brief."""
    with (
        suppress(OSError, ValueError),
        open(transcript, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        lost_at = compressed_at = content.rfind(_COMPRESSED)
        for start, end in _rewound_spans(content):
            hook_event.rewinds.append(_rewind(hook_event.session, content, start, end))
            if content.find(_BRIEF, start, end) >= 0:
                lost_at = max(lost_at, end)
        if lost_at >= 0:
            hook_event.context, hook_event.compacted = str(lost_at), lost_at == compressed_at


def _rewound_spans(content: mmap.mmap) -> Iterator[tuple[int, int]]:
    for rewind in re.finditer(_REWOUND, content):
        if (start := content.find(_MESSAGE + rewind[1], 0, rewind.start())) >= 0:
            yield start, rewind.start()


def _rewind(session: str, content: mmap.mmap, start: int, end: int) -> Rewind:
    def message_at(place: int) -> _Message:
        return msgspec.json.decode(content[place : content.find(b"\n", place + 1)], type=_Message)

    first, last = message_at(start), message_at(content.rfind(_MESSAGE, start, end))
    prompt = redact(text_of(first.display_content or first.content))
    return Rewind(session, prompt, first.timestamp, last.timestamp)


def read_prompt(prompt: str, transcript: str | None, cwd: str | None) -> Speech:
    if not (transcript and (chats := Path(transcript).parent).name == "chats"):
        return without_history(MARKUP, prompt)
    history = b""
    with suppress(OSError):
        history = chats.with_name("logs.json").read_bytes()
    inputs = TypedInputs(MARKUP, history, RECENT_INPUTS)
    return inputs.speech(prompt, custom_commands(transcript, cwd))


def is_local_agent(name: str, transcript: str | None, cwd: str | None) -> bool:
    """A definition may take a built-in name, and any of several may be the one in force."""
    is_named = re.compile(rf"(?m)^[ -]*name:\s*['\"]?{re.escape(name)}['\"]?\s*$").search
    texts = []
    for path in definitions("agents/*.md", transcript, cwd):
        with suppress(OSError, ValueError):
            texts.append(path.read_text("utf-8-sig"))
    named = list(filter(is_named, texts))
    if any("agent_card" in text for text in named):
        return False
    return bool(named) or name in _BUILT_IN_CODING_AGENTS
