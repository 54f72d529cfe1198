"""A repo's mined history, with every file under its present name."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.schemas.commits import Change, CommitRecorded

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading


class Past(Struct, frozen=True):
    """`commits` are those that may drive patterns, oldest first, less locks and vendored files.

    `every_commit` leaves out no commit, and no file.
    `files` are the ones that any commit changed and that still exist, and `locks` the lock files
    among them. `renames` lead from each former name to the present one.
    """

    commits: list[CommitRecorded]
    files: set[str]
    locks: set[str]
    renames: dict[str, str]
    every_commit: list[CommitRecorded]


def recorded(reading: "Reading", repo: str, *, counted: bool = True) -> list[CommitRecorded]:
    """The commits that count, or else all that were ever recorded, oldest first."""
    source = "commits" if counted else "with_known_repo('live.commit_recorded')"
    # msgspec reads nested values from JSON several times faster than DuckDB hands them over.
    rows = reading.column(
        f"""SELECT to_json(struct_pack(repo, sha, subject, changes, noise, key))
            FROM {source} WHERE repo = $repo ORDER BY time, clock, writer, seq""",
        repo=repo,
    )
    return list(map(msgspec.json.Decoder(CommitRecorded).decode, rows))


def load(reading: "Reading", repo: str) -> Past | None:
    """None if the repo has not been mined."""
    gone = reading.column("SELECT gone FROM minings WHERE repo = $repo", repo=repo)
    return past_of(recorded(reading, repo), gone[0]) if gone else None


def past_of(commits: Sequence[CommitRecorded], gone: Iterable[str] = ()) -> Past:
    """Build a repo's history from its commits, oldest first, following renames."""
    renames: dict[str, str] = {}
    latest: dict[str, Change] = {}
    kept, every = [], []
    for commit in reversed(commits):
        changes = [
            replace(change, path=renames[change.path]) if change.path in renames else change
            for change in commit.changes
        ]
        for change in changes:
            latest.setdefault(change.path, change)
            if change.renamed_from:
                renames[change.renamed_from] = change.path
        every.append(replace(commit, changes=tuple(changes)))
        own = tuple(change for change in changes if not change.role)
        if own and not commit.noise:
            kept.append(replace(commit, changes=own))
    files = {
        path
        for path, change in latest.items()
        if change.status != "deleted" and change.role != "vendored"
    }.difference(gone)
    locks = {path for path in files if latest[path].role == "lock"}
    moved = {old: new for old, new in renames.items() if old not in files}
    return Past(kept[::-1], files, locks, moved, every[::-1])
