"""Hermes sessions: gateway logs, snapshots and exports, and what they share with `state.db`.

One session can be in all of these stores under different row ids, so turns are known by their text.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from ledger.schemas.base import Count
from ledger.schemas.conversations import Role, TokensUsed
from ledger.sources.arrays import json_items
from ledger.sources.completions import Message, parse_result
from ledger.sources.decoding import embedded_json, json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import without_spans
from ledger.sources.times import Stamp
from ledger.sources.tools import Call
from ledger.sources.transcript import Transcript

SOURCE = "hermes"

_SESSION_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]{6,8}|cron_.+_\d{8}_\d{6}")
_MULTIMODAL = "\0json:"
_SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*")
_KEPT_START = re.compile(r"\A\[PRIOR CONTEXT[^\n]*")
_KEPT_END = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_MACHINE_STARTS = ("[IMPORTANT: ", "[SYSTEM: ", "[System: ", "[Your active task list was")
_SKILL_REQUEST = "The user has provided the following instruction alongside the skill invocation: "
_NOTE = re.compile(r"\[(?:System note:|Runtime note:|Note: model was just)[^\]]*\]")
_MAX_KEPT_HEAD_ROWS = 20


class Row(Message):
    active: int | bool | None = None
    compacted: int | bool | None = None
    observed: int | bool | None = None
    model: str | None = None


class Session(Struct):
    id: str | None = None
    session_id: str | None = None
    source: str | None = None
    title: str | None = None
    model: str | None = None
    model_config: Any = None
    parent_session_id: str | None = None
    started_at: Stamp = None
    session_start: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    messages: list[Row] = []

    @property
    def config(self) -> dict[str, Any]:
        config = self.model_config
        config = embedded_json(config) if isinstance(config, str) else config
        return config if isinstance(config, dict) else {}

    @property
    def is_subagent(self) -> bool:
        return self.source == "subagent" or "_delegate_from" in self.config


_SESSIONS = Decoder(Session, strict=False)


def claims(sample: Sample) -> bool:
    return _is_gateway_log(sample) or _is_export(sample) or _is_snapshot(sample)


def read(input: Input) -> Iterator[Record]:
    sample = Sample(input)
    problems: list[Problem] = []
    with input.open() as stream:
        if _is_gateway_log(sample):
            rows = list(json_lines(stream, Decoder(Row), problems))
            model = next((row.model for _, row in rows if row.model), None)
            named = _SESSION_ID.search(input.place.name)
            session = Session(id=named[0] if named else input.place.stem, model=model)
            yield from read_session(input, session, rows, [])
        else:
            sessions: Iterable[Session]
            if _is_export(sample):
                sessions = (found for _, found in json_lines(stream, _SESSIONS, problems))
            else:
                sessions = json_items(stream, _SESSIONS, problems)
            for session in sessions:
                yield from read_session(input, session, enumerate(session.messages, 1), [])
    yield from problems


def read_session(
    input: Input, session: Session, rows: Iterable[tuple[int, Row]], history: list[int]
) -> Iterator[Record]:
    """`history` marks the rows of the session that this one continues, and gains its own."""
    name = session.id or session.session_id
    if not name:
        yield Problem(None, "a session has no id")
        return
    transcript = Transcript(SOURCE, name, input)
    transcript.title, transcript.model = session.title, session.model
    transcript.cwd = session.cwd or text_of(session.config.get("cwd"))
    transcript.branch = session.git_branch
    if session.is_subagent:
        delegator = text_of(session.config.get("_delegate_from"))
        transcript.parent = session.parent_session_id or delegator
    time = transcript.started = transcript.time(session.started_at or session.session_start)
    for number, row in _without_copies(rows, history):
        time = transcript.time(row.timestamp, number) if row.timestamp else time
        if row.role == "tool":
            if call := transcript.waiting(row.tool_call_id):
                result = parse_result(row.content)
                result.time = time
                transcript.finish(call, result)
        elif row.role == "user":
            role: Role = "delegator" if session.is_subagent else "other" if row.observed else "user"
            transcript.say(role, typed_text(text_of(row.content)), time, number, row.source_id)
        elif row.role == "assistant":
            said = without_spans(text_of(row.content), "think", "REASONING_SCRATCHPAD")
            transcript.say("assistant", said, time, number, row.source_id)
            for call_id, tool, arguments in row.calls():
                transcript.call(Call("", tool, arguments, time, session.cwd, number, call_id))
        else:
            transcript.ignored[f"{row.role or 'untyped'} message"] += 1
    transcript.total_usage(
        TokensUsed(
            time=time,
            session=name,
            model=session.model,
            input_tokens=session.input_tokens or 0,
            output_tokens=session.output_tokens or 0,
            cache_read_tokens=session.cache_read_tokens or 0,
            cache_write_tokens=session.cache_write_tokens or 0,
        )
    )
    yield from transcript.records()


def typed_text(text: str) -> str:
    """What the person typed, out of a prompt that Hermes may have written or added to."""
    text = _NOTE.sub("", without_spans(text, "memory-context")).strip()
    return text.partition(_SKILL_REQUEST)[2] if text.startswith(_MACHINE_STARTS) else text


def _is_gateway_log(sample: Sample) -> bool:
    named = _SESSION_ID.fullmatch(sample.input.place.name.partition(".")[0])
    return any(r.get("role") == "session_meta" or (named and "role" in r) for r in sample.records)


def _is_export(sample: Sample) -> bool:
    return any({"id", "started_at", "messages"} <= record.keys() for record in sample.records)


def _is_snapshot(sample: Sample) -> bool:
    return sample.has_keys("session_id", "session_start") or (
        sample.has_keys("messages")
        and (sample.has_keys("session_id", "platform") or sample.has_keys("started_at", "source"))
    )


def _without_copies(
    rows: Iterable[tuple[int, Row]], history: list[int]
) -> Iterator[tuple[int, Row]]:
    """Compaction writes again the first rows, then a summary, then the last rows.

    A copy may have a new time, so it is told from a real repeat by its place beside the summary.
    """
    seen: set[tuple[int, Stamp]] = set()
    for index, (stretch, compacted) in enumerate(_stretches(rows)):
        marks = [_mark(row) for _, row in stretch]
        if index:
            start = _overlap(history, marks)
        else:
            pairs = zip(history, marks, strict=False)
            start = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        history += marks[start:]
        most = min(_MAX_KEPT_HEAD_ROWS, len(marks) - start, len(history) // 2) if compacted else 0
        head = _overlap(history, history[:most])
        del history[len(history) - head :]
        for place in range(start, len(marks) - head):
            number, row = stretch[place]
            # Only the database gives each row its own time; a gateway log gives one to each turn.
            if not isinstance(row.timestamp, float) or (marks[place], row.timestamp) not in seen:
                seen.add((marks[place], row.timestamp))
                yield number, row


def _stretches(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[list[tuple[int, Row]], bool]]:
    """The rows between summaries, and whether a summary follows them."""
    stretch: list[tuple[int, Row]] = []
    for number, row in rows:
        rewound = row.active == 0 and not row.compacted
        if rewound or row.role in ("session_meta", "system"):
            continue
        if isinstance(row.content, str) and row.content.startswith(_MULTIMODAL):
            row.content = embedded_json(row.content.removeprefix(_MULTIMODAL))
        kept = None if row.role == "tool" else _beside_summary(text_of(row.content).lstrip())
        if kept is None:
            stretch.append((number, row))
        else:
            yield stretch, True
            stretch = [(number, replace(row, content=kept))] if kept or row.tool_calls else []
    yield stretch, False


def _beside_summary(text: str) -> str | None:
    """The message that a summary was merged into, if any; None if the text holds no summary."""
    if text.startswith(_SUMMARY_STARTS):
        return "".join(_SUMMARY_END.split(text, maxsplit=1)[1:]).strip()
    kept, merged, _ = text.partition(_KEPT_END)
    return _KEPT_START.sub("", kept).strip() if merged else None


def _mark(row: Row) -> int:
    """Equal for a row and its copy, in which a tool's arguments and output may be cut."""
    if row.role == "tool":
        return hash(row.tool_call_id)
    return hash((row.role, text_of(row.content).strip(), *(call[:2] for call in row.calls())))


def _overlap(before: list[int], after: list[int]) -> int:
    """The length of the longest end of `before` with which `after` starts."""
    sizes = range(min(len(before), len(after)), 0, -1)
    return next((n for n in sizes if before[-n] == after[0] and before[-n:] == after[:n]), 0)
