"""Who wrote each line of a file, at whose request, and why."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from ledger.codebase.git import Git, checkout_at, unquoted
from ledger.errors import InvalidInputError, NotFoundError
from ledger.memory.blame.attribution import MAX_FILE_BYTES, Attributor, Author, Basis
from ledger.memory.blame.commits import Commit, FileDiff, named_commits
from ledger.memory.blame.matching import Version
from ledger.memory.blame.scope import admission, folder_of, repo_of
from ledger.projectors.edit_index import SNAPSHOT
from ledger.projectors.edits.index import EditIndex, Said
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import LessonIndex, file_key
from ledger.store import Store

MAX_LESSONS = 5

_RANGE = re.compile(r"(?s)(.+):(\d{1,9})(?:[-,](\d{1,9}))?")
_BLAMED = re.compile(
    r"(?m)^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n(?:.*\n)*?(?:previous (\w+) (.+)\n)?filename (.+)"
)


class BlamedLine(Struct, frozen=True):
    """`commit` is None if the line is not committed, and `session` if its author is not known."""

    line: int
    commit: str | None
    session: str | None
    basis: Basis | None
    text: str


class CommitSummary(Struct, frozen=True):
    sha: str
    subject: str
    author: str
    time: datetime


class Stretch(Struct, frozen=True):
    """Lines `first` to `last` have one commit and one author. `event` is the call that wrote them.

    `absent_session` is one that the commit names and the ledger does not hold.
    """

    first: int
    last: int
    commit: CommitSummary | None
    basis: Basis | None = None
    session: str | None = None
    subagent: str | None = None
    agent: str | None = None
    time: datetime | None = None
    event: str | None = None
    request: Said | None = None
    reason: Said | None = None
    absent_session: str | None = None


class AnchoredLesson(Struct, frozen=True):
    id: str
    text: str


class Blame(Struct, frozen=True):
    """`path` is from the top of the checkout."""

    path: str
    repo: str
    stretches: list[Stretch]
    lines: list[BlamedLine]
    lessons: list[AnchoredLesson]
    kind: ClassVar[Literal["file"]] = "file"

    @property
    def id(self) -> str:
        return self.path


class _Origin(Struct, frozen=True):
    """Where git found a line: its commit, or "" if it has none, and its index in the file there."""

    sha: str
    diff: FileDiff
    index: int


def blame(store: Store, file: str | os.PathLike[str]) -> Blame:
    """Name the commit, session, request and reason behind each line of a file in a git checkout.

    `file` may end in `:LINE` or `:FIRST-LAST`. It is read from disk, and nothing is recorded.
    """
    location, first, last = locate(store, os.fspath(file))
    checkout = checkout_at(location.parent)
    names = store.current(SNAPSHOT)
    admits, lookups = admission(store, checkout, names), Lookups.open(store.home)
    path, text = location.relative_to(checkout.root).as_posix(), _read(location)
    texts = _split(text)
    if first and first > len(texts):
        raise InvalidInputError(f"{path} has no line {first}: it ends at line {len(texts)}.")
    numbers = range(first or 1, min(last or len(texts), len(texts)) + 1)
    with Git(checkout.root) as git:
        origins = _origins(git, path, texts, numbers)
        commits = named_commits(git, {it.sha for it in origins.values()} - {""})
        attributor = Attributor(git, EditIndex(lookups), admits)
        authors = _authors(attributor, commits, origins, text)
    runs = groupby(numbers, key=lambda number: (origins[number].sha, authors.get(number)))
    stretches = [
        _stretch(attributor, list(run), commits.get(sha), author) for (sha, author), run in runs
    ]
    lines = [
        BlamedLine(number, origins[number].sha or None, it.session, it.basis, texts[number - 1])
        for it in stretches
        for number in range(it.first, it.last + 1)
    ]
    repo = repo_of(checkout, names)
    return Blame(
        path, repo, stretches, lines, _lessons(LessonIndex(lookups, repo), path, lines, first)
    )


def locate(store: Store, given: str) -> tuple[Path, int | None, int | None]:
    """The file, and the first and last line if they are given."""
    given, first, last = os.path.join(folder_of(store), os.path.expanduser(given)), None, None
    if (ranged := _RANGE.fullmatch(given)) and not os.path.exists(given):
        given, first, last = ranged[1], int(ranged[2]), int(ranged[3] or ranged[2])
        if not 0 < first <= last:
            raise InvalidInputError(f"{first}-{last} is no range of lines.", "They count from 1.")
    if not os.path.isfile(given):
        raise NotFoundError(f"{given} is not a file.", "Give FILE, FILE:LINE or FILE:FIRST-LAST.")
    return Path(os.path.realpath(given)), first, last


def _read(location: Path) -> str:
    if location.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"{location} is larger than {MAX_FILE_BYTES // 10**6} MB.")
    if b"\0" in (content := location.read_bytes()):
        raise InvalidInputError(f"{location} is not a text file.")
    return content.decode(errors="replace")


def _split(text: str) -> list[str]:
    """As git counts lines. Their endings differ between checkouts, so they are left off."""
    lines = text.removeprefix("\ufeff").removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def _origins(git: Git, path: str, texts: list[str], numbers: range) -> dict[int, _Origin]:
    """git is not shown the work tree, since that would run the repository's filters."""
    head = git.run("rev-parse", "-q", "--verify", "HEAD").strip()
    former, content = path, git.blob(f"{head}:{path}", MAX_FILE_BYTES) if head else b""
    if head and not content:
        renames = git.fields("diff-index", "-M", "--diff-filter=R", "--name-status", head, "--")
        former = dict(zip(renames[2::3], renames[1::3], strict=True)).get(path, path)
        content = git.blob(f"{head}:{former}", MAX_FILE_BYTES)
    unsaved = FileDiff(path, f"{head}:{former}" if content else "", "", former * (former != path))
    origins = {number: _Origin("", unsaved, number - 1) for number in numbers}
    pairs = _unchanged(_split(content.decode(errors="replace")), texts)
    if kept := {old + 1: new + 1 for old, new in pairs if new + 1 in numbers}:
        report = git.run("blame", "--incremental", f"-L{min(kept)},{max(kept)}", head, "--", former)
        for sha, source, start, count, parent, old_name, name in _BLAMED.findall(report):
            name, old_name = unquoted(name), unquoted(old_name)
            renamed_from = old_name if old_name != name else ""
            diff = FileDiff(name, parent and f"{parent}:{old_name}", f"{sha}:{name}", renamed_from)
            for offset in range(int(count)):
                if number := kept.get(int(start) + offset):
                    origins[number] = _Origin(sha, diff, int(source) + offset - 1)
    return origins


def _unchanged(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The two indexes of each line that both have."""
    if old == new:
        return ((index, index) for index in range(len(old)))
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    return ((a + offset, b + offset) for a, b, size in blocks for offset in range(size))


def _authors(
    attributor: Attributor, commits: dict[str, Commit], origins: dict[int, _Origin], text: str
) -> dict[int, Author]:
    groups: dict[tuple[str, FileDiff], dict[int, int]] = defaultdict(dict)
    for number, origin in origins.items():
        groups[origin.sha, origin.diff][origin.index] = number
    found: dict[int, Author] = {}
    now = time.time()
    for (sha, diff), numbers in groups.items():
        commit, after = (commits[sha], None) if sha else (Commit("", now, now), Version(text))
        authors = attributor.lines(commit, diff, numbers, after)
        found |= {numbers[index]: author for index, author in authors.items()}
    return found


def _stretch(
    attributor: Attributor, numbers: list[int], commit: Commit | None, author: Author | None
) -> Stretch:
    place = (numbers[0], numbers[-1], summary(commit) if commit else None)
    if author is None:
        return Stretch(*place)
    conversation, call = attributor.index.conversation(author.conversation), author.call
    if not (conversation and attributor.admits(conversation.id)):
        return Stretch(*place, absent_session=author.conversation)
    if call is None:
        return Stretch(*place, author.basis, conversation.id, agent=conversation.agent)
    return Stretch(
        *place,
        author.basis,
        conversation.id,
        subagent=call.session if call.session != conversation.id else None,
        agent=conversation.agent,
        time=datetime.fromtimestamp(call.time, UTC) if call.time else None,
        event=call.event,
        request=call.request,
        reason=call.reason,
    )


def summary(commit: Commit) -> CommitSummary:
    authored = datetime.fromtimestamp(commit.authored, UTC)
    return CommitSummary(commit.sha, commit.subject, commit.author, authored)


def _lessons(
    index: LessonIndex, path: str, lines: list[BlamedLine], is_part: int | None
) -> list[AnchoredLesson]:
    """Those of the file that name something in these lines, or come from their authors."""
    words = set(re.findall(r"\w+", "\n".join(line.text for line in lines)))
    sessions = {line.session for line in lines}
    ranked = [
        (len(words.intersection(it.symbols)), it)
        for it in index.anchored([file_key(path)]).values()
        if any(f"/{path}".endswith(f"/{file}") for file in it.files)
    ]
    ranked.sort(key=lambda pair: (not pair[0], pair[1].conversation not in sessions))
    return [
        AnchoredLesson(it.id, it.note)
        for named, it in ranked
        if named or (it.conversation in sessions and len(it.files) == 1 and not is_part)
    ][:MAX_LESSONS]
