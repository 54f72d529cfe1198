"""The folders that are kept out of the memory. Hooks and imports both ask `IgnoreList`.

The list is a file of the home and no event, so that a folder's name stays on this machine.
"""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.home import Home
from ledger.schemas.conversations import ToolCalled
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.checkouts import (
    GitCheckout,
    find_checkout,
    normalise_remote,
    slashed,
    windows_folder,
)

FILE_NAME = "ignored.json"

_WORD = r""""([^"\n]+)"|'([^'\n]+)'|((?:\\ |[^\s;&|()<>=,'"`])+)"""


class IgnoredFolder(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`repos` find its other clones. If it is only a part of a checkout, `within` says which.

    Its `first_commit` and when it was `created_ns` find the checkout again after it has moved.
    """

    folder: str
    repos: tuple[str, ...] = ()
    within: str = ""
    first_commit: str | None = None
    created_ns: int = 0


def read_ignored(home: Home) -> list[IgnoredFolder]:
    """A list that cannot be read is an error, so that nothing is recorded until it is mended."""
    path = home.root / FILE_NAME
    try:
        entries = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[IgnoredFolder])
        if not all(e.folder.startswith(("/", "~")) or windows_folder(e.folder) for e in entries):
            raise ValueError("a folder's path is not absolute")
    except (OSError, ValueError) as error:
        if not os.path.lexists(path):
            return []
        raise InvalidInputError(
            f"{path} cannot be read: {error}.", "Nothing is recorded until you fix or delete it."
        ) from error
    return entries


class IgnoreList:
    """False if it is empty, which is all that most hooks need to know."""

    def __init__(self, entries: Sequence[IgnoredFolder] = ()) -> None:
        self.folders: set[str] = set()
        self.parts: set[tuple[str, str]] = set()
        self.answers: dict[str, bool] = {}
        self.checkouts = [entry for entry in entries if entry.repos and entry.created_ns]
        for entry in entries:
            folder = os.path.expanduser(entry.folder)
            self.folders |= {_comparable(folder), _comparable(os.path.realpath(folder))}
            # Its remote may have changed since.
            now = find_checkout(Path(folder)) if entry.repos else None
            repos = (*entry.repos, now.repo) if now else entry.repos
            self.parts |= {(repo, entry.within) for repo in repos}

    def __bool__(self) -> bool:
        return bool(self.folders)

    def covers(self, path: str | None) -> bool:
        """Whether a file or folder is ignored, through whatever link, worktree or clone."""
        if not (path and self) or "\0" in path:
            return False
        if path not in self.answers:
            self.answers[path] = self._covers(path)
        return self.answers[path]

    def covers_repo(self, repo: str | None) -> bool:
        return (repo, "") in self.parts

    def touches(self, turn: Turn, cwd: str | None) -> bool:
        """Whether a turn works in an ignored folder, or names one."""
        from ledger.sources.repos.places import absolute, folders_of

        if not isinstance(turn, ToolCalled):
            return self._is_named_in(turn.text, cwd)
        folders = [turn.cwd or cwd or "", *folders_of(turn, cwd)]
        words = [turn.target] if turn.action in ("read", "edit") else _words(turn.target)
        words += _words(turn.input) if turn.action != "edit" else []
        paths = {absolute(word, folder) for word in words for folder in folders}
        return any(map(self.covers, (*folders, *paths))) or any(
            self._is_named_in(text, folder)
            for text in (turn.target, turn.input, turn.output)
            for folder in set(folders)
        )

    def screen(self, conversation: Conversation) -> Conversation | None:
        """The conversation less each exchange that touches an ignored folder. None if all do."""
        from ledger.sources.repos.places import exchanges

        session = conversation.session
        if self.covers(session.cwd) or self.covers_repo(normalise_remote(session.remote or "")):
            return None
        kept = [
            turn
            for exchange in exchanges(conversation.turns)
            if not any(self.touches(turn, session.cwd) for turn in exchange)
            for turn in exchange
        ]
        if len(kept) == len(conversation.turns):
            return conversation
        untitled = replace(session, title=None)  # A title sums up what was left out too.
        return replace(conversation, session=untitled, turns=kept) if kept else None

    def _covers(self, path: str) -> bool:
        if not os.path.isabs(path):
            return self._holds(path)
        real = os.path.realpath(path)
        if self._holds(path) or self._holds(real):
            return True
        checkout = _checkout_at(real)
        if checkout and (
            self._holds(str(checkout.main_folder))
            or any(map(self.covers_repo, self._names(checkout)))
        ):
            return True
        parent = os.path.dirname(real)
        if parent != real and self.covers(parent):
            return True
        parts = (part for part in self.parts if part[1] and real.endswith(f"/{part[1]}"))
        for repo, within in parts:
            checkout = _checkout_at(real.removesuffix(f"/{within}"))
            if checkout and repo in self._names(checkout):
                return True
        return False

    def _names(self, checkout: GitCheckout) -> list[str]:
        """Its identity now, and the one that it had when it was ignored."""
        return [checkout.repo] + [
            entry.repos[0]
            for entry in self.checkouts
            if entry.created_ns == checkout.created_ns
            and entry.first_commit in (None, checkout.first_commit())
        ]

    def _holds(self, path: str) -> bool:
        return _comparable(path).startswith(tuple(self.folders))

    def _is_named_in(self, text: str, cwd: str | None) -> bool:
        """A search from above prints the files that it finds by relative paths."""
        above = _comparable(cwd) if cwd else "\0"
        for folder in self.folders:
            patterns = [re.escape(folder[:-1]) + r"(?![\w-]|\.\w)"]
            if folder.startswith(above):
                patterns.append(
                    r"(?<![\w/.-])(?:\./)?" + re.escape(folder.removeprefix(above)) + r"[\w.]"
                )
            if re.search("|".join(patterns), text, re.IGNORECASE if _is_folded(folder) else 0):
                return True
        return False


def _checkout_at(folder: str) -> GitCheckout | None:
    return find_checkout(Path(folder)) if os.path.lexists(os.path.join(folder, ".git")) else None


def _words(text: str) -> list[str]:
    return ["".join(parts).replace("\\ ", " ") for parts in re.findall(_WORD, text[:2_000])]


def _is_folded(folder: str) -> bool:
    return sys.platform == "darwin" or folder[1:2] == ":"


def _comparable(path: str) -> str:
    """With a closing slash, so that `shop` does not cover `shop-front`."""
    path = windows_folder(path) or slashed(path)
    path = os.path.normpath(path).rstrip("/") + "/"
    return path.lower() if _is_folded(path) else path
