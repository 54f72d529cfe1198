"""The surest companions of each file, prepared for the edit hook.

The first line holds a digest of each repo's mined history, so a refresh only works on repos whose
history changed. Each other line is one `Hint`, which a reader finds without parsing the rest.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from ledger.home import Home
from ledger.projectors.engine.snapshot import Prepared, versioned

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_COMPANIONS = 30
_FILE = "hints.jsonl"

Hint = tuple[str, str, int, list[tuple[str, int]]]
"""A path, its repo, its number of commits, and each companion with the commits that they share."""

_STATES = """
    WITH mined AS (
        SELECT repo, id FROM live.history_mined UNION ALL SELECT repo, id FROM live.commit_recorded
    )
    SELECT repo, bit_xor(hash(id))::VARCHAR FROM with_known_repo('mined') GROUP BY repo
"""


class Hints(Prepared):
    def read(self, home: Home) -> bytes:
        try:
            return (home.views / _FILE).read_bytes()
        except FileNotFoundError:
            return b""

    def update(self, home: Home, reading: "Reading") -> None:
        states = {repo: versioned(state) for repo, state in reading.execute(_STATES)}
        table = self.read(home)
        former = _states_in(table)
        if former == states:
            return
        hints: list[Hint] = []
        try:
            hints = msgspec.json.Decoder(Hint).decode_lines(table.partition(b"\n")[2])
        except msgspec.MsgspecError:
            former = {}
        hints = [hint for hint in hints if states.get(hint[1], "") == former.get(hint[1])]
        for repo in states:
            if states[repo] != former.get(repo):
                hints += _hints(reading, repo)
        lines = msgspec.json.Encoder(order="sorted").encode_lines([states, *sorted(hints)])
        home.publish(home.views / _FILE, lines)

    def discard(self, home: Home) -> None:
        (home.views / _FILE).unlink(missing_ok=True)


def hint_for(table: bytes, repo: str, path: str) -> Hint | None:
    start = table.find(b"\n" + msgspec.json.encode([path, repo])[:-1] + b",")
    if start < 0:
        return None
    hint: Hint = msgspec.json.decode(table[start : table.index(b"\n", start + 1)], type=Hint)
    return hint


def mined_repos(home: Home) -> set[str]:
    """As of the last refresh. It is known without opening DuckDB."""
    return set(_states_in(SNAPSHOT.read(home)))


def _states_in(table: bytes) -> dict[str, str]:
    with suppress(msgspec.MsgspecError):
        return msgspec.json.decode(table.partition(b"\n")[0], type=dict[str, str])
    return {}


def _hints(reading: "Reading", repo: str) -> list[Hint]:
    from ledger.projectors import commits
    from ledger.projectors.cochange import CoChanges

    past = commits.load(reading, repo)
    return [
        (path, repo, sure[0].commits, [(c.path, c.together) for c in sure[:MAX_COMPANIONS]])
        for path, sure in (CoChanges(past).sure_companions() if past else {}).items()
    ]


SNAPSHOT = Hints()
