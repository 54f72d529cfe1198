"""Hermes sessions: gateway logs, snapshots and exports, and what they share with `state.db`.

One session can be in all of these stores under different row ids, so turns are known by their text.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from ledger.schemas.base import Count
from ledger.schemas.conversations import Role, TokensUsed
from ledger.sources import keys
from ledger.sources.arrays import json_items
from ledger.sources.completions import ChatMessage, parse_result
from ledger.sources.decoding import embedded_json, embedded_object, json_lines, text_of
from ledger.sources.hermes import prompts
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import without_spans
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result
from ledger.sources.transcript import Transcript

SOURCE = "hermes"

_SESSION_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]{6,8}|cron_.+_\d{8}_\d{6}")
_MULTIMODAL = "\0json:"
_SUMMARY_END = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*")
_KEPT_START = re.compile(r"\A\[PRIOR CONTEXT[^\n]*")
_KEPT_END = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_PROCESS_ENDED = re.compile(
    r"\[(?:IMPORTANT: |SYSTEM: )?Background process (\w+) ([^\n]*?)exit code (-?\d{1,9})"
    r"(?:.*?[Oo]utput:\n(.*)\])?",
    re.DOTALL,
)
_MAX_KEPT_HEAD_ROWS = 20


class HermesMessage(ChatMessage):
    active: int | bool | None = None
    compacted: int | bool | None = None
    observed: int | bool | None = None
    model: str | None = None
    platform: str | None = None

    @property
    def is_rewound(self) -> bool:
        return self.active == 0 and not self.compacted


NumberedRow = tuple[int, HermesMessage]


class HermesUsage(Struct):
    """Tokens of a session. With a `task`, those of side requests, such as for a summary."""

    model: str | None = None
    task: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class HermesSession(HermesUsage):
    id: str | None = None
    session_id: str | None = None
    source: str | None = None
    platform: str | None = None
    title: str | None = None
    model_config: Any = None
    parent_session_id: str | None = None
    started_at: Stamp = None
    session_start: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    messages: list[HermesMessage] = []

    @property
    def config(self) -> dict[str, Any]:
        return embedded_object(self.model_config)

    @property
    def is_subagent(self) -> bool:
        return self.source == "subagent" or "_delegate_from" in self.config


_SESSIONS = Decoder(HermesSession, strict=False)


def claims(sample: Sample) -> bool:
    return _is_gateway_log(sample) or _is_export(sample) or _is_snapshot(sample)


def read(input: Input) -> Iterator[Record]:
    sample = Sample(input)
    problems: list[Problem] = []
    with input.open() as stream:
        if _is_gateway_log(sample):
            rows = list(json_lines(stream, Decoder(HermesMessage), problems))
            model = next((row.model for _, row in rows if row.model), None)
            named = _SESSION_ID.search(input.place.name)
            platform = next((row.platform for _, row in rows if row.platform), None)
            name = named[0] if named else input.place.stem
            session = HermesSession(id=name, model=model, platform=platform)
            yield from read_session(input, session, rows, [])
        else:
            sessions: Iterable[HermesSession]
            if _is_export(sample):
                sessions = (found for _, found in json_lines(stream, _SESSIONS, problems))
            else:
                sessions = json_items(stream, _SESSIONS, problems)
            for session in sessions:
                yield from read_session(input, session, enumerate(session.messages, 1), [])
    yield from problems


def read_session(
    input: Input,
    session: HermesSession,
    rows: Iterable[NumberedRow],
    history: list[int],
    usage: Iterable[HermesUsage] = (),
) -> Iterator[Record]:
    """`history` marks the rows of the session that this one continues, and gains its own."""
    name = session.id or session.session_id
    if not name:
        yield Problem(None, "a session has no id")
        return
    transcript = Transcript(SOURCE, name, input)
    transcript.title, transcript.model = session.title, session.model
    platform = session.source or session.platform
    if not prompts.is_messenger(platform):
        transcript.cwd = session.cwd or text_of(session.config.get("cwd"))
        transcript.branch = session.git_branch
    if session.is_subagent:
        delegator = text_of(session.config.get("_delegate_from"))
        transcript.parent = session.parent_session_id or delegator
    time = transcript.started = transcript.time(session.started_at or session.session_start)
    for number, row in _in_order(rows, history):
        time = transcript.time(row.timestamp, number) if row.timestamp else time
        if row.is_rewound:
            transcript.withdraw([number])
        if row.role == "tool":
            _add_result(transcript, row, platform, time, number)
        elif row.role == "user":
            role: Role = "delegator" if session.is_subagent else "other" if row.observed else "user"
            text = text_of(row.content)
            _end_process(transcript, text)
            speech = prompts.speech_of(text, platform, role)
            transcript.prompt(speech, time, number, row.source_id)
        elif row.role == "assistant":
            said = without_spans(text_of(row.content), *prompts.THINKING_TAGS)
            transcript.say("assistant", said, time, number, row.source_id)
            cwd = transcript.cwd and session.cwd
            for call_id, tool, arguments in row.calls():
                transcript.call(Call("", tool, arguments, time, cwd or None, number, call_id))
        else:
            transcript.pass_over(f"{row.role or 'untyped'} message", row.tool_calls, number)
    _count_tokens(transcript, session, list(usage), time)
    yield from transcript.records()


def _add_result(
    transcript: Transcript,
    row: HermesMessage,
    platform: str | None,
    time: datetime | None,
    number: int,
) -> None:
    if not (call := transcript.waiting(row.tool_call_id)):
        return
    content, steering = prompts.without_steering(text_of(row.content))
    result = parse_result(content or row.content)
    result.time = time
    transcript.finish(call, result)
    words = prompts.words_in_result(call.tool, content, result.outcome == "declined", platform)
    # Only after the end of a result's JSON can the words not be a part of what a tool printed.
    speech = prompts.speech_of(steering, platform)
    words.append(speech if content.endswith("}") else replace(speech, scripted=True))
    for speech in words:
        transcript.prompt(speech, time, number, row.source_id)


def _end_process(transcript: Transcript, text: str) -> None:
    if ended := _PROCESS_ENDED.match(text):
        result = Result(ended[4] or "", exit_code=int(ended[3]))
        if result.exit_code:
            result.outcome = "cancelled" if "terminated" in ended[2] else "failed"
        transcript.end_task(ended[1], result)


def _count_tokens(
    transcript: Transcript, session: HermesSession, usage: list[HermesUsage], time: datetime | None
) -> None:
    """A restarted gateway overwrites a session's totals, and side requests are never in them."""

    def total(model: str | None, rows: list[HermesUsage]) -> TokensUsed:
        return TokensUsed(
            time=time,
            session=transcript.session,
            model=model,
            input_tokens=sum(row.input_tokens or 0 for row in rows),
            output_tokens=sum(row.output_tokens or 0 for row in rows),
            cache_read_tokens=sum(row.cache_read_tokens or 0 for row in rows),
            cache_write_tokens=sum(row.cache_write_tokens or 0 for row in rows),
        )

    transcript.total_usage(total(session.model, [session]))
    transcript.total_usage(total(session.model, [row for row in usage if not row.task]))
    for model in dict.fromkeys(row.model for row in usage if row.task):
        tokens = total(model, [row for row in usage if row.task and row.model == model])
        key = keys.usage_key(SOURCE, transcript.session, f"side requests: {model}")
        spent = tokens.input_tokens + tokens.output_tokens
        transcript.usage.append(replace(tokens, key=key, revision=spent))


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


def _in_order(rows: Iterable[NumberedRow], history: list[int]) -> Iterator[NumberedRow]:
    """Rewound rows keep their places, so that a repeated text keeps the key that it first had."""
    rewound: deque[NumberedRow] = deque()

    def live() -> Iterator[NumberedRow]:
        for number, row in rows:
            if row.role in ("session_meta", "system"):
                continue
            if isinstance(row.content, str) and row.content.startswith(_MULTIMODAL):
                row.content = embedded_json(row.content.removeprefix(_MULTIMODAL))
            if not row.is_rewound:
                yield number, row
            elif _beside_summary(text_of(row.content).lstrip()) is None:
                rewound.append((number, row))

    for number, row in _without_copies(live(), history):
        while rewound and rewound[0][0] < number:
            yield rewound.popleft()
        yield number, row
    yield from rewound


def _without_copies(rows: Iterable[NumberedRow], history: list[int]) -> Iterator[NumberedRow]:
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


def _stretches(rows: Iterable[NumberedRow]) -> Iterator[tuple[list[NumberedRow], bool]]:
    """The rows between summaries, and whether a summary follows them."""
    stretch: list[NumberedRow] = []
    for number, row in rows:
        kept = None if row.role == "tool" else _beside_summary(text_of(row.content).lstrip())
        if kept is None:
            stretch.append((number, row))
        else:
            yield stretch, True
            stretch = [(number, replace(row, content=kept))] if kept or row.tool_calls else []
    yield stretch, False


def _beside_summary(text: str) -> str | None:
    """The message that a summary was merged into, if any; None if the text holds no summary."""
    if text.startswith(prompts.SUMMARY_STARTS):
        return "".join(_SUMMARY_END.split(text, maxsplit=1)[1:]).strip()
    kept, merged, _ = text.partition(_KEPT_END)
    return _KEPT_START.sub("", kept).strip() if merged else None


def _mark(row: HermesMessage) -> int:
    """Equal for a row and its copy, in which a tool's arguments and output may be cut."""
    if row.role == "tool":
        return hash(row.tool_call_id)
    return hash((row.role, text_of(row.content).strip(), *(call[:2] for call in row.calls())))


def _overlap(before: list[int], after: list[int]) -> int:
    """The length of the longest end of `before` with which `after` starts."""
    sizes = range(min(len(before), len(after)), 0, -1)
    return next((n for n in sizes if before[-n] == after[0] and before[-n:] == after[:n]), 0)
