"""How a repo announces a change: in its changelog, or in a new file that a release folds in."""

import re
from collections import Counter
from collections.abc import Sequence
from posixpath import basename, dirname

from ledger.schemas.commits import CommitRecorded

RECENT_COMMITS = 300
MIN_NOTES = 3

_CHANGELOG = re.compile(r"(?i)(?:.*/)?(?:changes|changelog|history|news)(?:\.(?:md|rst|txt))?")
_NOTE = re.compile(
    r"(?i)(?:^|/)\.?(?:change(?:s|sets?|logs?)|chloggen|news|(?:upcoming|unreleased)[\w-]*"
    r"|release-?notes|[\w-]*fragments)(?:\.d)?/(?:[\w-]+/)?"
    r"(?!v?\d+\.\d)[^/]+\.(?:md|rst|txt|ya?ml|json|[a-z]{5,})$"
)
"""A file that is named for a version is a release's, and not a change's."""


def is_changelog(place: str) -> bool:
    return bool(_CHANGELOG.fullmatch(place))


def notes_in(commit: CommitRecorded) -> list[str]:
    """The notes that a commit adds. Most are gone by now, with the release that took them in."""
    return [c.path for c in commit.changes if c.status == "added" and _NOTE.search(c.path)]


def notes_folder(commits: Sequence[CommitRecorded]) -> str | None:
    """Where recent commits each left a note, if the repo keeps that custom."""
    notes = (note for commit in commits[-RECENT_COMMITS:] for note in notes_in(commit)[:1])
    usual = Counter(map(dirname, notes)).most_common(1)
    return next((folder for folder, count in usual if count >= MIN_NOTES), None)


def note_instruction(folder: str, commits: Sequence[CommitRecorded]) -> str:
    """With the name of the last note in these commits."""
    notes = [note for commit in commits for note in notes_in(commit) if dirname(note) == folder]
    name = basename(notes[-1])
    like = f", named like `{name}`" if re.fullmatch(r"[\w.+-]+", name) else ""
    number = " with the number of your issue or pull request" * bool(re.match(r"\d{1,6}\D", name))
    return f"Add a release note as a new file in `{folder}/`{like}{number * bool(like)}."
