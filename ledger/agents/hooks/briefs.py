"""Keeps a context from getting a brief, or any line of one, twice."""

import mmap
import re
import time
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.agents.hosts.protocol import TIMEOUT_SECONDS
from ledger.home import Home
from ledger.sources import keys
from ledger.store.state_files import SessionValue
from ledger.text.memory_tag import MEMORY_TAG

if TYPE_CHECKING:
    from ledger.projectors.bootstrap import Brief

LAST_BRIEFS = SessionValue("brief", tuple[str, float])
"""For each session, a digest of its last brief, and when that was given."""


def for_subagent(brief: "Brief") -> "Brief":
    """It has a task of its own, so where other work stopped would only distract it."""
    from ledger.projectors.bootstrap import excerpt

    lines = [line for line in brief.lines if line.section != "recent"]
    return excerpt(brief, lines, brief.markdown.partition("\n")[0])


def news_of(brief: "Brief", held: Collection[str]) -> "Brief":
    """The facts that a resumed conversation has not been given."""
    from ledger.projectors.bootstrap import excerpt

    lines = [line for line in brief.lines if line.section != "recent" and line.id not in held]
    return excerpt(brief, lines, "# New in memory since this conversation's brief")


def holds_brief(transcript: str | None) -> bool:
    with (
        suppress(OSError, ValueError),
        open(transcript or "", "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return bool(re.search(rb"%s(?:>|&gt;)\\n# Memory" % MEMORY_TAG.encode(), content))
    return False


def is_repeat(home: Home, session: str, *occasion: object) -> bool:
    """Whether another hook has just answered this same event in the same way.

    A host may run two at once: Cursor its own and Claude Code's, and any host a project's and the
    user's.
    """
    digest, now = keys.digest(*occasion), time.time()

    def is_same(last: tuple[str, float] | None) -> bool:
        return last is not None and last[0] == digest and abs(now - last[1]) < TIMEOUT_SECONDS

    with suppress(OSError):
        return is_same(
            LAST_BRIEFS.update(
                home, session, lambda last: last if last and is_same(last) else (digest, now)
            )
        )
    return False
