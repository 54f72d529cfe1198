"""The surest companions of each file, in the hooks' SQLite file, for the edit hook."""

from posixpath import basename
from typing import TYPE_CHECKING

import msgspec

from ledger.home import Home
from ledger.projectors.engine.lookups import Lookups, LookupTable
from ledger.projectors.engine.snapshot import Prepared, versioned

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_COMPANIONS = 30

Hint = tuple[int, list[tuple[str, int]]]
"""A file's number of commits, and each companion with the commits that they share."""

_HINTS = LookupTable("hints", "(name, repo, path, hint, PRIMARY KEY (name, repo, path))")
_MINED = LookupTable("mined_repos", "(repo, state)")
"""A digest of each repo's mined history, so that a refresh works only on those that changed."""
_STATES = """
    WITH mined AS (
        SELECT repo, id FROM live.history_mined UNION ALL SELECT repo, id FROM live.commit_recorded
    )
    SELECT repo, bit_xor(hash(id))::VARCHAR FROM with_known_repo('mined') GROUP BY repo
"""


def hints_named(home: Home, name: str) -> dict[tuple[str, str], Hint]:
    """By repo and path, the files of this base name that have a companion or are one."""
    rows = Lookups.open(home).rows("SELECT repo, path, hint FROM hints WHERE name = ?", name)
    return {(repo, path): msgspec.json.decode(hint, type=Hint) for repo, path, hint in rows}


def mined_repos(home: Home) -> dict[str, str]:
    """Each with the digest of its history as of the last refresh. DuckDB is not opened."""
    return dict(Lookups.open(home).rows("SELECT repo, state FROM mined_repos"))


class _HintTables(Prepared):
    def update(self, home: Home, reading: "Reading") -> None:
        is_mined = any(map(reading.has_any, ("history.history_mined", "history.commit_recorded")))
        digests = reading.execute(_STATES) if is_mined else []
        states = {repo: versioned(state) for repo, state in digests}
        if (former := mined_repos(home)) == states:
            return
        lookups, rows = Lookups.open(home, create=True), []
        for repo, state in states.items():
            if state == former.get(repo):
                rows += lookups.rows("SELECT * FROM hints WHERE repo = ?", repo)
            else:
                hints = _hints(reading, repo).items()
                rows += [(basename(p), repo, p, msgspec.json.encode(hint)) for p, hint in hints]
        lookups.replace({_HINTS: rows, _MINED: states.items()})

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace({_HINTS: [], _MINED: []})


def _hints(reading: "Reading", repo: str) -> dict[str, Hint]:
    from ledger.projectors import commits
    from ledger.projectors.cochange import CoChanges

    past = commits.load(reading, repo)
    hints = {
        path: (sure[0].commits, [(c.path, c.together) for c in sure[:MAX_COMPANIONS]])
        for path, sure in (CoChanges(past).sure_companions() if past else {}).items()
    }
    return {path: (0, []) for _, companions in hints.values() for path, _ in companions} | hints


SNAPSHOT = _HintTables()
