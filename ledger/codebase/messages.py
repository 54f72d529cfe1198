"""Commit messages, and the commits that they revert."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from ledger.codebase.git import Git

MAX_MESSAGE_CHARS = 8_000
MAX_REVERTED_COMMITS = 100
REVERT_REACH_SECONDS = 90 * 86_400
"""How far back a commit is looked for by its subject."""
LAST_TIMESTAMP = 253_402_300_799

BOT = re.compile(r"(?i)\[bot\]|\b(?:dependabot|renovate|github-actions|weblate)\b|[ _<-]bot\b")
_FORMAT = ("--encoding=UTF-8", "--no-notes", "--format=%H %ct %an <%ae>%n%B")
_REVERTED_ID = re.compile(r"\b[Rr]everts? (?:commit )?([0-9a-f]{7,64})\b")
_REVERTED_SUBJECT = re.compile(r'(?i)(?:revert|reapply)(?:\(.*?\))?(?::? "(.+)"|: (.+))')


class CommitMessage(Struct, frozen=True):
    sha: str
    time: datetime
    author: str
    text: str

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]


def latest_messages(
    git: Git, tips: Sequence[str], read: Sequence[str], limit: int
) -> list[CommitMessage]:
    """Newest first, of the commits that `tips` contain and those in `read` do not."""
    return _messages(git, f"--max-count={limit}", "--ignore-missing", *tips, "--not", *read)


def reverted_by(git: Git, message: CommitMessage) -> list[CommitMessage]:
    """What a commit says that it reverts. Reverting a merge reverts all that it brought in."""
    named = _REVERTED_SUBJECT.match(message.subject)
    ids = _REVERTED_ID.findall(message.text)[:MAX_REVERTED_COMMITS]
    found = [each for sha in ids for each in _brought_in(git, sha)]
    if found or not named:
        return found
    # A forge names the pull request instead, and a rebase leaves an id that is no longer there.
    subject = named[1] or named[2]
    since = f"--max-age={max(0, int(message.time.timestamp()) - REVERT_REACH_SECONDS)}"
    search = ("--max-count=5", since, "--fixed-strings", f"--grep={subject}")
    alike = _messages(git, *search, f"{message.sha}^@")
    return [each for each in alike if each.subject.startswith(subject)][:1]


def changed_files(git: Git, shas: Sequence[str]) -> dict[str, list[str]]:
    """By commit. A merge has none."""
    options = ("--no-walk=unsorted", "--stdin", "--name-only", "--no-renames", "--no-relative")
    listed = (
        git.run("log", "-z", *options, "--format=%x01%H", stdin="\n".join(shas)) if shas else ""
    )
    commits = (commit.split("\0")[:-1] for commit in listed.split("\x01")[1:])
    return {sha: [path.lstrip("\n") for path in paths] for sha, *paths in commits}


def _brought_in(git: Git, sha: str) -> list[CommitMessage]:
    if not git.run("rev-parse", "-q", "--verify", f"{sha}^{{commit}}"):
        return []
    return latest_messages(git, [sha], [f"{sha}^"], MAX_REVERTED_COMMITS)


def _messages(git: Git, *arguments: str) -> list[CommitMessage]:
    found = []
    for entry in git.fields("log", *_FORMAT, *arguments, "--"):
        header, _, text = entry.encode(errors="replace").decode().partition("\n")
        sha, timestamp, author = header.split(" ", 2)
        # git gives no time for a commit whose date is malformed.
        time = datetime.fromtimestamp(min(int(timestamp or 0), LAST_TIMESTAMP), UTC)
        text = text.replace("\r\n", "\n").strip()[:MAX_MESSAGE_CHARS]
        found.append(CommitMessage(sha, time, author, text))
    return found
