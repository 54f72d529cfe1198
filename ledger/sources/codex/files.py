"""The rollouts that belong with one: those that it continues, and those of its subagents."""

import re
from contextlib import suppress
from pathlib import Path

from ledger.sources.codex.lines import LINES, RolloutPayload
from ledger.sources.decoding import MAX_LINE_BYTES, UNREADABLE, decode
from ledger.sources.inputs import Input

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAME = re.compile(rf"rollout-.*?(?P<thread>{UUID})(?:_(?P<rewind>{UUID}))?\.jsonl(?:\.zst)?")
_TAIL_BYTES = 2**20


def thread_files(input: Input) -> list[Input]:
    """A thread's files up to this one, oldest first. Each rewind starts another."""
    own = _NAME.fullmatch(input.place.name)
    if not (own and own["rewind"]):
        return [input]
    folders = ["."]
    if all(part.isdigit() for part in input.place.parent.parts[-3:]):
        folders = ["../../.."]
        for _ in ("year", "month", "day"):
            folders = [f"{f}/{n}" for f in folders for n in input.listing(f) if n.isdigit()]
    earlier = {}
    for folder in folders:
        for name in input.listing(folder):
            other = _NAME.fullmatch(name) if own["thread"] in name else None
            # These UUIDs start with their time.
            if other and (rewind := other["rewind"] or "") < own["rewind"]:
                earlier[rewind] = input.sibling(f"{folder}/{name}")
    return [*filter(None, map(earlier.get, sorted(earlier))), input]


def related_rollouts(path: Path) -> list[Path]:
    """The files of a thread's subagents and rewinds, from this one's day and the latest.

    No hook says that a review has ended, or that the user has rewound.
    """
    own = _NAME.fullmatch(path.name)
    if not own:
        return []
    days = {path.parent}
    if len(path.parents) > 3 and path.parent.name.isdigit():
        days.update(sorted(path.parents[3].glob("[0-9]*/[0-9]*/[0-9]*"))[-1:])
    others = (file for day in days for file in day.glob("rollout-*.jsonl") if file != path)
    return sorted(file for file in others if thread_of(file).session_id == own["thread"])


def thread_of(path: Path) -> RolloutPayload:
    """A live rollout's first line. It is blank if that cannot be read."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        return _payload(file.readline(MAX_LINE_BYTES))
    return RolloutPayload()


def current_turn(path: Path) -> RolloutPayload:
    """The line that began a live rollout's last turn. It is blank if that is not near the end."""
    return next(reversed(_last_turns(path)), RolloutPayload())


def is_rewound_to_start(path: Path) -> bool:
    """Whether the turn under way is the first after a rewind that kept nothing."""
    own = _NAME.fullmatch(path.name)
    if not (own and own["rewind"]) or thread_of(path).history_base:
        return False
    return len(_last_turns(path)) == 1 and path.stat().st_size <= _TAIL_BYTES


def _last_turns(path: Path) -> list[RolloutPayload]:
    with suppress(OSError, ValueError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        events = (_payload(line) for line in file if b'"task_started"' in line)
        return [event for event in events if event.type == "task_started"]
    return []


def _payload(line: bytes) -> RolloutPayload:
    with suppress(*UNREADABLE):
        return decode(line, LINES).payload or RolloutPayload()
    return RolloutPayload()
