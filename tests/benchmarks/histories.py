"""Large inputs: a real history many times over, or invented conversations."""

import random
import re
from datetime import UTC, datetime, timedelta

from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.schemas.facts import FactStated

REPO = "example.com/team/r0"
REPOS = 40
SESSION_EVENTS = 500
DEALT_SESSION_MESSAGES = 100
MOST_FACTS = 200
NOTED_COMMAND = "tool1 deploy"
HALFWAY = "halfway"

_ID = re.compile(rb"(?<=[0-9a-f]{8}-)[0-9a-f]{4}(?=-[0-9a-f]{4}-)|(?<=toolu_)\w{4}|(?<=msg_)\w{4}")


def multiply(history, folder, times):
    """Each copy has new ids, so that it counts."""
    for path in sorted(history.rglob("*.jsonl")):
        content = path.read_bytes()
        for copy in range(times):
            target = folder / f"{copy}" / path.relative_to(history)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(with_new_ids(content, copy))
    return folder


def with_new_ids(transcript, copy):
    return _ID.sub(b"%04x" % copy, transcript)


def deal(ledger, messages):
    """The ledger's own messages again, at random, in new sessions."""
    with ledger.read() as reading:
        said = reading.execute("SELECT role, text FROM messages ORDER BY ref")
    chance = random.Random(0)
    for number in range(messages // DEALT_SESSION_MESSAGES):
        session = f"dealt-{number}"
        start = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number)
        turns = [
            MessageRecorded(session, role, text, line, time=start + timedelta(seconds=line))
            for line, (role, text) in enumerate(chance.choices(said, k=DEALT_SESSION_MESSAGES))
        ]
        ledger.log.append([SessionRecorded(session, "chat"), *turns])


def invent(ledger, events):
    """That many events: facts, and conversations with a mark halfway through them."""
    texts = [
        f"`tool{number} deploy` needs the flag `--region{number}`."
        for number in range(min(MOST_FACTS, events // 3))
    ]
    ledger.log.append(
        [
            FactStated(subject=text, text=text, category="pitfall", origin="person", repo=REPO)
            for text in texts
        ]
    )
    left = events - len(texts) - 1
    starts = range(0, left, SESSION_EVENTS)
    for number, start in enumerate(starts):
        ledger.log.append(list(_conversation(number, min(SESSION_EVENTS, left - start))))
        if number == len(starts) // 2:
            ledger.mark(HALFWAY)


def _conversation(number, events):
    session, now = f"past-{number}", datetime.now(UTC)
    yield SessionRecorded(session, "claude-code", repo=f"example.com/team/r{number % REPOS}")
    for line in range(1, events):
        place = {"key": f"{session}:{line}", "time": now, "line": line}
        if line % 4:
            yield ToolCalled(session, "Bash", "run", "ok", f"make t{line}", output="ok", **place)
        else:
            yield MessageRecorded(session, "user", f"Look at part {line} of it.", **place)
