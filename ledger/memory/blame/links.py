"""The sessions whose work one commit holds."""

import re
from collections import defaultdict
from hashlib import sha256

from msgspec import Struct

from ledger.memory.blame.attribution import Attributor
from ledger.memory.blame.commits import Commit, FileDiff, attested
from ledger.memory.blame.matching import new_lines
from ledger.projectors.edits.index import Call, name_of
from ledger.schemas.work import LinkBasis

MAX_ADDED_FILES = 100
"""A commit with more new files imports them, and only those with an edited name are compared."""


class Link(Struct):
    """`calls` made the commit or wrote its lines, those that wrote most first."""

    conversation: str
    basis: LinkBasis
    files: list[FileDiff] = []
    lines: int = 0
    calls: list[Call] = []


class LinkedCommit(Struct):
    """`patch` stands for its changes, and `inverse` for those that would undo them."""

    sha: str
    authored: float
    subject: str
    links: list[Link]
    renames: dict[str, str]
    reverts: list[str]
    patch: str
    inverse: str

    def undoes(self, other: "LinkedCommit") -> bool:
        is_named = any(map(other.sha.startswith, self.reverts))
        is_quoted = self.subject.startswith(f'Revert "{other.subject}"')
        is_inverse = bool(self.patch) and self.patch == other.inverse
        return is_named or (self.authored >= other.authored and (is_quoted or is_inverse))


def linked(attributor: Attributor, commit: Commit) -> LinkedCommit:
    return LinkedCommit(
        commit.sha,
        commit.authored,
        commit.subject,
        links_of(attributor, commit),
        {diff.renamed_from: diff.path for diff in commit.files if diff.renamed_from},
        re.findall(r"This reverts commit ([0-9a-f]{7,})", commit.message),
        _digest([(diff.path, diff.before, diff.after) for diff in commit.files]),
        _digest([(diff.path, diff.after, diff.before) for diff in commit.files]),
    )


def links_of(attributor: Attributor, commit: Commit) -> list[Link]:
    """The session with most lines first."""
    links: dict[str, Link] = {}
    sizes: dict[Call, int] = defaultdict(int)
    for diff in commit.files if commit.note else ():
        for _, id in attested(commit, diff.path):
            links |= {id: Link(id, "note")} if id else {}
    for id in attributor.declared(commit):
        links.setdefault(id, Link(id, "trailer"))
    for id, call in attributor.commit_calls(commit).items():
        links.setdefault(id, Link(id, "command"))
        sizes[call] = 0
    added = [diff for diff in commit.files if not diff.before.strip("0")]
    for diff in commit.files:
        is_edited = attributor.index.has_edits(name_of(diff.path), name_of(diff.renamed_from))
        if is_edited or (len(added) <= MAX_ADDED_FILES and diff in added):
            after = attributor.version(diff.after)
            wanted = new_lines(attributor.version(diff.before), after)
            for edit in attributor.written(commit, diff, wanted, after).values():
                id = edit.call.conversation
                link = links.setdefault(id, Link(id, "content"))
                link.lines += 1
                link.files += [diff] if diff not in link.files[-1:] else []
                sizes[edit.call] += 1
    for call in sorted(sizes, key=lambda call: -sizes[call]):
        links[call.conversation].calls.append(call)
    kept = (
        id for id in links if attributor.admits(id) and not attributor.is_erased(id, commit.sha)
    )
    return sorted((links[id] for id in kept), key=lambda link: -link.lines)


def _digest(changes: list[tuple[str, str, str]]) -> str:
    return sha256(ascii(sorted(changes)).encode()).hexdigest()[:16] if changes else ""
