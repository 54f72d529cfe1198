"""Inputs that were read and found to touch an ignored folder, so that `watch` does not reread them.

The log notes every other input as read. These are noted in `state/`, by digest alone.
"""

from collections.abc import Collection

from ledger.home import Home
from ledger.projectors.engine.cache import Cache
from ledger.sources.inputs import Input
from ledger.sources.keys import digest
from ledger.sources.repos.ignored import read_ignored


class IgnoredInputs:
    """All are forgotten when the list of ignored folders changes."""

    def __init__(self, home: Home) -> None:
        self.cache = Cache(home, home.state, version=digest(repr(read_ignored(home))))
        noted = self.cache.get("left-out", tuple[dict[str, str], set[str]])
        self.versions, self.sessions = noted or ({}, set())

    def __contains__(self, input: Input) -> bool:
        return bool(self.versions) and self.versions.get(digest(input.name)) == input.fingerprint

    def save(self, inputs: Collection[Input]) -> None:
        """`sessions` are saved too, since their subagents may come later."""
        if inputs:
            self.versions |= {digest(input.name): input.fingerprint for input in inputs}
            self.cache.put("left-out", (self.versions, self.sessions))
