"""Sessions, and what became of them; one as a transcript, with its edits as diffs."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from msgspec import structs

from ledger.api import Ledger
from ledger.commands.web.reads import Asked, OfItem, keyed
from ledger.commands.web.shapes import PAGE_ROWS, page_of, prose
from ledger.projectors.edits.changes import arguments_of, replacements
from ledger.projectors.sessions import TITLE_CHARS
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.text.formats import one_line

MAX_DIFF_LINES = 400
MAX_COMPARED_LINES = 2_000

_FATES = "SELECT session_id, fate FROM session_fates WHERE list_contains($ids, session_id)"


def sessions(ledger: Ledger, asked: Asked) -> object:
    limit = asked.page * PAGE_ROWS + 1
    found = ledger.project("sessions", repo=asked.repo, at=asked.at, limit=limit).data
    page = page_of(found, asked.page, whole=False)
    fates = ledger.sql(_FATES, at=asked.at, ids=[s.id for s in page.rows]) if page.rows else []
    return {"page": page, "fates": {row["session_id"]: row["fate"] for row in fates}}


def transcript(ledger: Ledger, asked: OfItem) -> object:
    """With `focus`, the page that holds that turn."""
    shown = ledger.show(asked.id, at=asked.at)
    places = (place for place, entry in enumerate(shown.events) if entry.id == asked.focus)
    page = page_of(shown.events, next((place // PAGE_ROWS + 1 for place in places), asked.page))
    texts, diffs, rows = {}, {}, []
    for entry in page.rows:
        if isinstance(event := entry.event, MessageRecorded):
            texts[entry.id] = prose(event.text)
        elif isinstance(event, ToolCalled) and (lines := edit_lines(event)):
            diffs[entry.id] = {
                "lines": lines[:MAX_DIFF_LINES],
                "more": lines[MAX_DIFF_LINES:] != [],
            }
            entry = structs.replace(entry, event=structs.replace(event, input=""))
        rows.append(entry)
    branch = shown.details.get("branch")
    said = (e.event.text for e in shown.events if isinstance(e.event, MessageRecorded))
    title = shown.details.get("title") or one_line(next(said, "Transcript"), TITLE_CHARS)
    return {
        "session": shown.details | {"branch": branch and keyed(branch), "title": title},
        "page": structs.replace(page, rows=rows),
        "prose": texts,
        "diffs": diffs,
        "work": shown.work,
    }


def edit_lines(call: ToolCalled) -> list[str]:
    """An edit as the lines of a diff. Each starts with `+`, `-`, a space, or `@` for a heading."""
    if call.action != "edit":
        return []
    lines: list[str] = []
    for path, old, new in replacements(call.target, arguments_of(call.input)):
        lines += ["@" + path * (path != call.target)] * (bool(lines) or path != call.target)
        lines += _diff((old or "").splitlines(), new.splitlines())
    return lines


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    if len(old) + len(new) > MAX_COMPARED_LINES:
        yield from (*(f"-{line}" for line in old), *(f"+{line}" for line in new))
        return
    for line in islice(unified_diff(old, new, lineterm=""), 3, None):
        yield "@" if line.startswith("@@") else line


CALLS = (sessions, transcript)
