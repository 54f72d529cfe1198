"""A patch or commit range as files, with the definitions that each gained, lost or changed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.parse import read_source
from ledger.analysis.code.parsers.source import Symbol
from ledger.codebase.git import Git, unquoted
from ledger.codebase.history import History
from ledger.codebase.symbols import is_source
from ledger.codebase.trees import CommitTree
from ledger.errors import InvalidInputError, NotFoundError

MAX_PATCH_BYTES = 100_000_000
MAX_SKETCH_LINES = 100_000

Status = Literal["added", "changed", "removed", "renamed"]


class SymbolChange(Struct, frozen=True):
    """`old_header` is set if the signature changed."""

    status: Status
    symbol: Symbol
    old_header: str = ""


class ChangedFile(Struct, frozen=True):
    status: Status
    path: str
    old_path: str
    line: int | None
    added: int
    removed: int
    binary: bool
    symbols: list[SymbolChange]


def read_change(code: Checkout, change: str | None) -> list[ChangedFile]:
    """`change` is a patch, its file, a commit or a range. By default: the branch, else HEAD."""
    if change is not None and ("\n" in change or not change):
        return list(_from_patch(code, change, "The patch"))
    if change and (file := Path(change).expanduser()).is_file():
        if file.stat().st_size > MAX_PATCH_BYTES:
            raise InvalidInputError(f"{change} is over {MAX_PATCH_BYTES:,} bytes.", "Split it.")
        return list(_from_patch(code, file.read_text("utf-8-sig", "replace"), change))
    if not (code.git and code.head):
        raise NotFoundError(f"{code.root} has no commits to compare.", "Give a patch file.")
    with code.git as git:
        before, after = _ends(git, change)
        span = (before, after) if before else ("--root", after)
        options = ("-r", "-p", "-M", "-U0", "--no-commit-id", "--src-prefix=a/", "--dst-prefix=b/")
        old, new = CommitTree(git, before), CommitTree(git, after)
        return [
            _file_change(file, old.text(_paths(file)[0]), new.text(_paths(file)[1]))
            for file in PatchSet(git.run("diff-tree", *options, *span))
        ]


def _ends(git: Git, change: str | None) -> tuple[str, str]:
    history = History(git)

    def commit(name: str) -> str:
        if not (found := history.commit(name or "HEAD")):
            raise NotFoundError(
                f"{name!r} is neither a patch file nor a commit of {git.root}.",
                "Try a range such as main..HEAD.",
            )
        return found

    if change is None:
        forked = git.run("merge-base", history.head, *history.trunks).strip()
        is_branch = forked and forked != history.head
        return forked if is_branch else history.commit("HEAD^"), history.head
    first, dots, last = (*re.split(r"(\.{2,3})", change, maxsplit=1), "", "")[:3]
    if not dots:
        return history.commit(f"{commit(first)}^"), commit(first)
    if dots == "...":
        return git.run("merge-base", commit(first), commit(last)).strip(), commit(last)
    return commit(first), commit(last)


def _from_patch(code: Checkout, text: str, name: str) -> Iterator[ChangedFile]:
    try:
        files = PatchSet(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    except UnidiffParseError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInputError(f"{name} is damaged: {cause}.", "Make it again.") from error
    if text.strip() and not files:
        raise InvalidInputError(f"{name} is no unified diff.", "Make one with `git diff`.")
    for file in files:
        yield _file_change(file, *_versions(code, file))


def _versions(code: Checkout, file: PatchedFile) -> tuple[str, str]:
    """The file before and after. The checkout may hold either; failing that, the hunks must do."""
    old = [(h.source_start, [line.value.rstrip("\n") for line in h.source_lines()]) for h in file]
    new = [(h.target_start, [line.value.rstrip("\n") for line in h.target_lines()]) for h in file]
    old_text, new_text = (code.text(path) for path in _paths(file))
    if not file.is_removed_file and (undone := _swapped(new_text, new, old)) is not None:
        return undone, new_text
    if (applied := _swapped(old_text, old, new)) is not None:
        return old_text, applied
    return _sketch(old), _sketch(new)


_Hunks = list[tuple[int, list[str]]]


def _swapped(text: str, present: _Hunks, wanted: _Hunks) -> str | None:
    lines = text.split("\n")
    for (start, here), (_, there) in reversed(list(zip(present, wanted, strict=True))):
        first = start - 1 if here else start
        if lines[first : first + len(here)] != here:
            return None
        lines[first : first + len(here)] = there
    return "\n".join(lines)


def _sketch(hunks: _Hunks) -> str:
    lines: list[str] = []
    for start, here in hunks:
        lines += [""] * (min(start, MAX_SKETCH_LINES) - 1 - len(lines)) + here
    return "\n".join(lines)


def _paths(file: PatchedFile) -> tuple[str, str]:
    old, new = map(_path, (file.source_file, file.target_file))
    return (new if old == "/dev/null" else old), (old if new == "/dev/null" else new)


def _path(name: str) -> str:
    return re.sub(r"^[abciwo]/", "", os.fsencode(unquoted(name)).decode(errors="replace"))


def _file_change(file: PatchedFile, before: str, after: str) -> ChangedFile:
    old_path, path = _paths(file)
    status: Status = "renamed" if path != old_path else "changed"
    if "/dev/null" in (file.source_file, file.target_file):
        status = "added" if file.source_file == "/dev/null" else "removed"
    line = next((line.target_line_no for hunk in file for line in hunk if line.is_added), None)
    symbols = list(_symbol_changes(path, before, after)) if is_source(path) else []
    return ChangedFile(
        status, path, old_path, line, file.added, file.removed, file.is_binary_file, symbols
    )


def _symbol_changes(path: str, before: str, after: str) -> Iterator[SymbolChange]:
    old, new = (
        {s.full_name: s for s in read_source(path, text).symbols} for text in (before, after)
    )
    changed = {
        name for name in old.keys() | new.keys() if _digest(old.get(name)) != _digest(new.get(name))
    }
    explained = {symbol.owner for name, symbol in (new | old).items() if name in changed}
    for name, symbol in (old | new).items():
        if name not in changed or (
            symbol.owner in changed and (symbol.owner in old) != (symbol.owner in new)
        ):
            continue
        if name not in old or name not in new:
            yield SymbolChange("added" if name in new else "removed", symbol)
        elif old[name].header != symbol.header:
            yield SymbolChange(
                "changed", symbol, old[name].header if symbol.kind != "variable" else ""
            )
        elif name not in explained:
            yield SymbolChange("changed", symbol)


def _digest(symbol: Symbol | None) -> object:
    return symbol and (symbol.digest, symbol.decorators)
