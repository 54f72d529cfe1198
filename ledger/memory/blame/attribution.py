"""Weighs all that ties the lines of a commit to sessions: notes, trailers, edits and commands."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from ledger.codebase.git import Git, literal
from ledger.memory.blame.commits import Commit, FileDiff, Trailers, attested
from ledger.memory.blame.matching import (
    CLOCK_SLACK_SECONDS,
    DAY_SECONDS,
    NOTHING,
    RECENT_DAYS,
    Candidate,
    Version,
    authors,
    new_lines,
)
from ledger.projectors.edits.index import (
    Action,
    Call,
    Conversation,
    Edit,
    EditIndex,
    is_same_path,
    name_of,
)

MAX_FILE_BYTES = 5_000_000
MIN_SUBJECT_CHARS = 20
"""A shorter subject, such as "fix lint", is a session's only if the times agree too."""
MAX_FILES_COMPARED = 6
VERSIONS_KEPT = 256

Basis = Literal["note", "trailer", "edit", "inferred"]
"""`edit`: a recorded edit wrote the line. `inferred`: the commit is the session's, and the session
changed files by a command or a subagent whose text is not on record."""


class Author(Struct, frozen=True):
    """`conversation` may be one that the ledger does not hold, if the commit names it."""

    conversation: str
    basis: Basis
    call: Call | None = None


def link_key(conversation: str, sha: str) -> str:
    return f"commit-link:{conversation}:{sha}"


class Attributor:
    """For one checkout. It looks only at the conversations that it `admits`."""

    def __init__(self, git: Git, index: EditIndex, admits: Callable[[Conversation], bool]) -> None:
        self.git, self.index = git, index
        self.admits = cache(lambda id: bool((found := index.conversation(id)) and admits(found)))
        self.version = lru_cache(VERSIONS_KEPT)(self._version)
        self.declared = cache(Trailers(git).sessions)
        self.commit_calls = cache(self._commit_calls)
        self._in_place = cache(self._candidates)
        self._former_names = cache(self._read_renames)
        self._actions_of_day = cache(self._read_actions)
        self._edited = cache(lambda id: {name_of(e.change.path) for e in index.made_in(id)})
        self._has_work_in = cache(self._compare_files)

    def lines(
        self, commit: Commit, diff: FileDiff, wanted: Collection[int], after: Version | None = None
    ) -> dict[int, Author]:
        """The known authors of the `wanted` lines of the file, which are counted from 0."""
        before, after = self.version(diff.before), after or self.version(diff.after)
        wanted = [index for index in wanted if index < len(after.lines)]
        edits = self.written(commit, diff, wanted, after)
        # Lines that the commit only moved or formatted have an earlier author.
        carried = [
            i for i in wanted if i not in edits and _is_carried(after.lines[i], before, after)
        ]
        if any(after.lines[index] for index in carried):
            edits |= self._written_earlier(commit, diff, carried, after)
        found = {i: Author(it.call.conversation, "edit", it.call) for i, it in edits.items()}
        rest = [i for i in wanted if i not in found]
        if rest and commit.sha and (unseen := self._unseen_author(commit, diff, found.values())):
            found |= dict.fromkeys(rest, unseen)
        for span, session in attested(commit, diff.path) if commit.note else ():
            for index in (index for index in wanted if index + 1 in span):
                known = found.pop(index, None)
                call = known.call if known and known.conversation == session else None
                found |= {index: Author(session, "note", call)} if session else {}
        erased = {
            id
            for id in {it.conversation for it in found.values()}
            if self.is_erased(id, commit.sha)
        }
        return {index: it for index, it in found.items() if it.conversation not in erased}

    def written(
        self, commit: Commit, diff: FileDiff, wanted: Collection[int], after: Version
    ) -> dict[int, Edit]:
        """By recorded edits alone. Of rival edits, those of a session that a trailer names win."""
        before = self.version(diff.before)
        candidates = self._in_place(diff.path)
        if diff.renamed_from:
            candidates = [*self._in_place(diff.renamed_from), *candidates]
        named = [it for it in candidates if it.call.conversation in self.declared(commit)]
        found = authors(named, commit, before, after, wanted) if named else {}
        found |= authors(candidates, commit, before, after, [i for i in wanted if i not in found])
        if rest := [i for i in wanted if i not in found and after.lines[i] not in before.counts]:
            moved = self.index.elsewhere(name_of(diff.path), (after.lines[i] for i in rest))
            others = [
                Candidate(edit, False) for edit in moved if self.admits(edit.call.conversation)
            ]
            found |= authors(others, commit, before, after, [i for i in wanted if i not in found])
        return found

    def _written_earlier(
        self, commit: Commit, diff: FileDiff, wanted: list[int], after: Version
    ) -> dict[int, Edit]:
        path = diff.renamed_from or diff.path
        found = authors(self._in_place(path), commit, NOTHING, after, wanted)
        rest = [i for i in wanted if i not in found]
        # Former names cost as much as `git blame`, so there must be a sign of one.
        signs = self.index.elsewhere(name_of(path), (after.lines[i] for i in rest))
        if any(all(map(after.has, edit.change.added)) for edit in signs):
            candidates = [it for name in self._former_names(path) for it in self._in_place(name)]
            found = authors(candidates, commit, NOTHING, after, rest) | found
        return {i: it for i, it in found.items() if after.lines[i] not in it.change.kept}

    def _read_renames(self, path: str) -> list[str]:
        options = ("--follow", "--diff-filter=R", "--name-status", "--format=", "--ignore-missing")
        return self.git.fields("log", *options, "HEAD", "--", literal(path))[1::3]

    def is_erased(self, conversation: str, sha: str) -> bool:
        """The digest is that of the macro `key_digest`."""
        return self.index.is_erased(sha256(link_key(conversation, sha).encode()).hexdigest()[:24])

    def _version(self, blob: str) -> Version:
        content = self.git.blob(blob, MAX_FILE_BYTES) if blob.strip("0") else b""
        return Version(content.decode(errors="replace")) if content else NOTHING

    def _candidates(self, path: str) -> list[Candidate]:
        return [
            Candidate(edit, is_same_path(edit.change.path, path))
            for edit in self.index.named(name_of(path))
            if self.admits(edit.call.conversation)
        ]

    def _read_actions(self, day: int) -> list[Action]:
        found = self.index.actions(day * DAY_SECONDS, (day + 1) * DAY_SECONDS - 1e-6)
        return [action for action in found if self.admits(action.call.conversation)]

    def _actions(self, commit: Commit) -> list[Action]:
        """Those that may have gone into the commit, in the order of time."""
        until = commit.authored + CLOCK_SLACK_SECONDS
        last = int(until // DAY_SECONDS)
        days = map(self._actions_of_day, range(last - RECENT_DAYS, last + 1))
        return [action for actions in days for action in actions if action.call.time <= until]

    def _commit_calls(self, commit: Commit) -> dict[str, Call]:
        """By conversation, the calls that made the commit, or those that were squashed into it."""
        subject = re.sub(r" \(#\d+\)$", "", commit.subject)
        parts = re.findall(r"(?m)^\* (.+)", commit.message) if subject != commit.subject else []
        parts += (
            re.findall(r"(?m)^    (\S.+)", commit.message)
            if subject.startswith("Squashed ")
            else []
        )
        actions = [it for it in self._actions(commit) if it.call.kind != "script"]
        found: dict[str, Call] = {}
        for title in filter(None, dict.fromkeys([subject, *parts])):
            naming = [
                it.call
                for it in actions
                if title in it.text or title.replace("`", "\\`") in it.text
            ]
            timely = [
                call for call in naming if commit.authored <= call.ended + CLOCK_SLACK_SECONDS
            ]
            is_rewritten = subject != commit.subject or parts or commit.committed != commit.authored
            if calls := timely or (
                naming if is_rewritten and len(title) >= MIN_SUBJECT_CHARS else []
            ):
                found[calls[-1].conversation] = calls[-1]
        return found

    def _unseen_author(
        self, commit: Commit, diff: FileDiff, known: Iterable[Author]
    ) -> Author | None:
        """Who most likely wrote the lines that no edit accounts for. A person may have."""
        declared, name = self.declared(commit), name_of(diff.path)
        owners = declared or self.commit_calls(commit)
        folder = name_of(diff.path.removesuffix(name).rstrip("/"))

        def is_plausible(action: Action) -> bool:
            """In a commit that it did not make, only a subagent that names the file."""
            call = action.call
            if call.conversation in owners or declared:
                return call.conversation in owners and call.kind != "commit"
            is_recent = call.kind == "delegation" and commit.authored - call.time <= DAY_SECONDS
            return (
                is_recent and name in action.text and self._has_work_in(commit, call.conversation)
            )

        def strength(action: Action) -> tuple[int, bool, float]:
            is_delegation = action.call.kind == "delegation"
            clue = 3 if diff.path in action.text else 2 if name in action.text else 0
            clue = clue or (is_delegation and bool(folder) and f"{folder}/" in action.text)
            return clue, is_delegation, action.call.time

        if best := max(filter(is_plausible, self._actions(commit)), key=strength, default=None):
            return Author(best.call.conversation, "trailer" if declared else "inferred", best.call)
        in_file = Counter(it.conversation for it in known)
        if declared:
            return Author(max(declared, key=lambda id: (in_file[id], self.admits(id))), "trailer")
        return None

    def _compare_files(self, commit: Commit, conversation: str) -> bool:
        shared = [diff for diff in commit.files if name_of(diff.path) in self._edited(conversation)]
        for diff in shared[:MAX_FILES_COMPARED]:
            before, after = self.version(diff.before), self.version(diff.after)
            own = [it for it in self._in_place(diff.path) if it.call.conversation == conversation]
            if authors(own, commit, before, after, new_lines(before, after)):
                return True
        return False


def _is_carried(line: bytes, before: Version, after: Version) -> bool:
    """One more copy of a line is new, whoever wrote the others."""
    return before.has(line) and not 0 < before.counts[line] < after.counts[line]
