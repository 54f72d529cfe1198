"""The results of the reading commands, as text for people."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from textwrap import fill, indent
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ledger.commands.blame import render_origin, render_work
from ledger.projectors.engine.gist import gist, plain
from ledger.projectors.engine.reader import EventRow
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.text.formats import counted, minute, one_line, short, table

if TYPE_CHECKING:
    from ledger.memory.inspection.events import LogEntry
    from ledger.memory.inspection.show import Shown
    from ledger.memory.inspection.why import Explanation, Reason
    from ledger.pipeline.background.report import LearningStatus
    from ledger.status import Status

LINE_CHARS = 110
NEIGHBOUR_CHARS = 300
_MARKS = ("scripted", "withdrawn", "own_output", "unreadable_calls", "contributed")
"""Shown only on the few events and sessions that have them."""
_INNER_WORKINGS = frozenset(
    {"id", "text", "subject", "cues", "weight", "aliases", "statement", "proposed"}
    | {"decided_category", "own_status"}
)


def log(entries: list["LogEntry"]) -> str:
    def says(entry: "LogEntry") -> str:
        return (f"({entry.state}) " if entry.state else "") + one_line(gist(entry), LINE_CHARS)

    if not entries:
        return "No events."
    return table(
        ["ID", "TIME (UTC)", "TYPE", "SAYS"],
        ([e.id, minute(e.time), e.type, says(e)] for e in entries),
    )


def rows(found: list[dict[str, Any]]) -> str:
    return table(list(found[0]), (list(row.values()) for row in found)) if found else "No rows."


def shown(result: "Shown") -> str:
    if result.origin:
        return render_origin(result.origin)
    if result.kind != "event":
        work = render_work(result.work) if result.work else ""
        parts = [_item(result.kind, result.details), work, *map(_turn, result.events)]
        return "\n\n".join(filter(None, parts))
    return "\n\n".join(
        _event(entry) if entry.id == result.id else _turn(entry, NEIGHBOUR_CHARS)
        for entry in result.events
    )


def explanation(result: "Explanation") -> str:
    parts = [_item(result.kind, result.details)] if result.details else []
    if result.origin:
        parts = [render_origin(result.origin)]
    if by := result.reverted_by:
        parts.insert(0, f"Reverted by {by}, which `ledger revert {by}` undoes. Until then it was:")
    parts += [
        "\n".join(reason_lines(reason, result.details.get("text"))) for reason in result.reasons
    ]
    if result.omitted:
        parts.append(f"And {counted(result.omitted, 'earlier event')}; raise --limit to see more.")
    return "\n\n".join(parts)


def reason_lines(reason: "Reason", known_text: str | None = None) -> Iterator[str]:
    entry = reason.entry
    author = " ".join(filter(None, (getattr(entry.event, n, "") for n in ("origin", "by"))))
    yield f"{entry.id}  {minute(entry.time)}  {entry.type}" + (f" by {author}" if author else "")
    says, quote = one_line(gist(entry)), one_line(reason.quote)
    # A message is best shown by what was quoted from it, and a tool call by its command too.
    quoted_message = quote and isinstance(entry.event, MessageRecorded)
    if says != known_text and not quoted_message:
        yield f"  {one_line(says, NEIGHBOUR_CHARS)}"
    if quote and (quoted_message or quote not in says[:NEIGHBOUR_CHARS]):
        yield f"  > {quote}"
    if reason.file:
        yield f"  {reason.file}:{reason.line}"
    for cited in reason.cites:
        yield from (f"    {line}" for line in reason_lines(cited))
    if reason.omitted:
        yield f"    and {reason.omitted:,} more"


def status(result: "Status") -> str:
    capture = result.capture
    failures = "\n".join(map(str, capture.failures))
    unreadable = "\n".join(map(str, result.unreadable_calls))
    if not result.events:
        return f"The ledger in {result.home} is empty. Run `ledger init`.\n{failures}".rstrip()
    size = f"{_size(result.log_bytes)}, {counted(len(result.frontier), 'writer')}"
    facts = {
        "home": result.home,
        "log": f"{counted(result.events, 'event')}, {size}",
        "last event": result.last_recorded,
        "sessions": _tally(result.sessions),
        "facts": _tally(result.facts),
        "last capture": ", ".join(
            f"{minute(time)} UTC ({agent})" for agent, time in capture.last_capture.items()
        ),
        "hooks": "\n".join(result.incomplete_hooks),
        "backlog": counted(capture.backlog, "job") if capture.backlog else None,
        "learning": result.learning and _learning(result.learning),
        "failures": failures and f"{failures}\n`ledger doctor` says what to do.",
        "warning": unreadable and f"{unreadable}\n`ledger doctor` says what to do.",
        "broken source lines": result.broken_source_lines or None,
        "unknown event types": _tally(result.unknown_types),
    }
    parts = [fields(facts)]
    if repos := [
        [r.name or "(none)", r.sessions, r.active_facts, r.draft_facts] for r in result.repos
    ]:
        parts.append(table(["REPO", "SESSIONS", "ACTIVE FACTS", "DRAFTS"], repos))
    if layers := [[x.layer, x.artifacts, x.made_by, minute(x.last_built)] for x in result.layers]:
        parts.append(table(["LAYER", "ARTIFACTS", "MADE BY", "LAST BUILT (UTC)"], layers))
    return "\n\n".join(parts)


def _learning(state: "LearningStatus") -> str:
    lines = [f"{state.model}, {state.spent_tokens:,} of {state.daily_tokens:,} tokens spent today"]
    if state.waiting_sessions:
        sessions = counted(state.waiting_sessions, "session")
        lines.append(f"{sessions} waiting, about {state.waiting_tokens:,} tokens")
    if state.paused_until:
        lines.append(f"paused until {minute(state.paused_until)} UTC. {state.reason}")
    return "\n".join(lines)


def fields(values: Mapping[str, Any]) -> str:
    """Names and values in two columns, leaving out what is empty."""
    present = {name: value for name, value in values.items() if value not in (None, "", (), [])}
    width = max(map(len, present), default=0) + 2
    lines = []
    for name, value in present.items():
        text = _worded(value)
        if isinstance(value, list):
            text = fill(text, LINE_CHARS - width, break_long_words=False, break_on_hyphens=False)
        lines.append(name.replace("_", " ").ljust(width) + indent(text, " " * width).lstrip())
    return "\n".join(lines)


def _worded(value: object) -> str:
    match value:
        case datetime():
            return f"{minute(value)} UTC"
        case bool():
            return "yes" if value else "no"
    return plain(value)


def _quotes(evidence: list[dict[str, Any]]) -> str:
    return "\n".join(
        one_line(cited["quote"], NEIGHBOUR_CHARS) + (f" [{cited['ref']}]" if cited["ref"] else "")
        for cited in evidence
    )


def _lesson_fields(lesson: dict[str, Any]) -> dict[str, Any]:
    """Without the words and situations that only serve to find it."""
    return {
        "lesson": f"{lesson['kind']}, said by the {lesson['speaker']}",
        "quote": None,  # The evidence below has it in full.
        "commit": lesson["commit"],
        "about": ", ".join([*lesson["files"], *lesson["symbols"], *lesson["errors"]]),
        "taken_back": lesson["reversal"],
    }


def _item(kind: str, details: dict[str, Any]) -> str:
    rest = {name: value for name, value in details.items() if name not in _INNER_WORKINGS}
    rest |= {mark: rest.get(mark) or None for mark in _MARKS}
    if kind == "finding":
        rest["evidence"] = _quotes(rest.get("evidence") or [])
    if lesson := rest.get("lesson"):
        rest |= _lesson_fields(lesson)
    return f"{kind} {details['id']}\n" + "\n".join(
        filter(None, [details.get("text"), indent(fields(rest), "  ")])
    )


def _event(entry: EventRow) -> str:
    body: dict[str, Any] = structs.asdict(entry.event) if entry.event else {"body": gist(entry)}
    body |= {"revision": body.get("revision") or None, "run": entry.run, "recorded": entry.recorded}
    body |= {mark: body.get(mark) or None for mark in _MARKS}
    if "evidence" in body:
        body["evidence"] = "\n".join(f"{e.ref}: {one_line(e.quote)}" for e in body["evidence"])
    if "session" in body:
        body["session"] = body["session"] and short(body["session"])
    return f"event {entry.id}  {entry.type}\n{indent(fields(body), '  ')}"


def _turn(entry: EventRow, max_chars: int | None = None) -> str:
    text = gist(entry)
    if isinstance(entry.event, ToolCalled) and entry.event.outcome == "failed":
        text += "\n" + indent(entry.event.output, "| ")
    if max_chars:
        text = one_line(text, max_chars)
    return f"[{entry.id} {minute(entry.time)}] {text}"


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB" if size_bytes >= 1e6 else f"{size_bytes / 1e3:.1f} kB"


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
