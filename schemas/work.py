"""What became of the edits that a session made."""

from typing import Literal

from ledger.schemas.base import Count, Event, Evidence, Text, Value

LinkBasis = Literal["trailer", "note", "command", "content"]
"""How a commit is known to be a session's: its own trailer or git note says so, the session ran the
command that made it, or it adds lines that the session wrote."""

Fate = Literal["landed", "rewritten", "reverted", "uncommitted"]
"""`landed`: committed, and mostly still there. `rewritten`: committed, and mostly replaced since.
`reverted`: committed, and taken back by a revert. `uncommitted`: mostly in no commit."""


class CommitLinked(Event, frozen=True, tag="commit.linked"):
    """A commit holds a session's work. `time` is when it was authored.

    `files` and `lines` are the session's share of it, and `evidence` cites the calls that show it.
    """

    session: Text
    repo: Text
    sha: Text
    basis: LinkBasis
    subject: str = ""
    files: tuple[str, ...] = ()
    lines: Count = 0
    reverted_by: str | None = None
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        return f"{self.sha[:8]} {self.subject} (session {self.session[:8]}, by {self.basis})"


class FileFate(Value, frozen=True):
    """How many lines a session left in a file, how many were committed, and how many stand."""

    path: str
    fate: Fate
    written: Count = 0
    committed: Count = 0
    standing: Count = 0


class WorkTraced(Event, frozen=True, tag="work.traced"):
    """A session's work was compared with a checkout, and stands otherwise than before.

    Of its links, only those to `commits` count now: a rebase leaves the others behind.
    `fate` is None if it made commits but no edit is on record.
    """

    session: Text
    repo: Text
    fate: Fate | None = None
    files: tuple[FileFate, ...] = ()
    commits: tuple[str, ...] = ()

    def gist(self) -> str:
        commits = " ".join(sha[:8] for sha in self.commits) or "no commit"
        return f"{self.fate or 'committed'}: {commits}"
