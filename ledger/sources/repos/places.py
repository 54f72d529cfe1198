"""The folders that a conversation worked in, and the repos that they belong to."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ledger.schemas.conversations import PEOPLE, MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.checkouts import (
    GitCheckout,
    find_checkout,
    folder_repo,
    locate,
    normalise_remote,
    slashed,
)
from ledger.sources.repos.clues import Clues
from ledger.sources.repos.git_config import remote_urls
from ledger.sources.repos.lineage import identity
from ledger.sources.repos.names import SPLIT, Names

MAX_COMMAND_CHARS = 2_000

_MOVE = re.compile(
    r"""(?:^|[\s;&|('"])(?:cd|pushd|git +-C) +(?:"([^"]+)"|'([^']+)'|([^\s;&|)'"]+))"""
)


class Place(NamedTuple):
    """A checkout, with its `root` spelt as the conversation spells it: maybe through a link."""

    root: str
    checkout: GitCheckout


@lru_cache(maxsize=4096)
def place_of(folder: str) -> Place | None:
    if not (os.path.isabs(folder) and (found := locate(Path(folder)))):
        return None
    spellings = (Path(folder), *Path(folder).parents)
    root = next((path for path in spellings if Path(os.path.realpath(path)) == found[0]), found[0])
    checkout = _checkout(found[0])
    return Place(str(root), checkout) if checkout else None


_checkout = lru_cache(maxsize=1024)(find_checkout)


def forget_places() -> None:
    """A program that reads conversations again later must look at the disk again."""
    place_of.cache_clear()
    _checkout.cache_clear()


def placed(conversation: Conversation, clues: Clues, names: Names) -> SessionRecorded:
    """The session with its repo and its root.

    What the session itself showed outranks the disk: its folder may hold another repo by now.
    A session that began in no checkout belongs to the one below it that it worked in, if only one.
    """
    session = conversation.session
    shown = normalise_remote(session.remote or "")
    if not session.cwd:
        return replace(session, repo=shown)
    folder = folder_repo(session.cwd)
    place = (
        _only_place_below(conversation) if is_placed_by_turns(session) else place_of(session.cwd)
    )
    checkout = place.checkout if place else None
    if len(clues.origins) == 1 and not (checkout and checkout.repo in clues.remotes):
        shown = shown or next(iter(clues.origins))
    if checkout and shown in (None, checkout.repo, *checkout.aliases):
        repo = identity(checkout, names)
    else:
        repo = folder if SPLIT + folder in names else shown or folder
    root = place.root if place else clues.root
    return replace(session, repo=repo, root=None if root == session.cwd else root)


def is_placed_by_turns(session: SessionRecorded) -> bool:
    """Whether it began in a folder that is here but in no checkout, such as one above several."""
    return bool(session.cwd and os.path.isdir(session.cwd) and not place_of(session.cwd))


def placed_by_carrier(
    session: SessionRecorded, clues: Clues, carrier: Path, names: Names
) -> SessionRecorded:
    """A contributed session belongs to the repository that carries it, whatever it says itself."""
    if carrier.name != ".git" and carrier.is_dir():  # A bare repository, and not a file in one.
        urls = remote_urls(carrier)
        repo = (normalise_remote(urls[0]) if urls else None) or folder_repo(str(carrier))
    else:
        place = place_of(str(carrier.parent))
        repo = identity(place.checkout, names) if place else folder_repo(str(carrier.parent))
    root = None if clues.root == session.cwd else clues.root
    return replace(session, repo=repo, root=root, remote=None)


def by_repo(conversation: Conversation, names: Names) -> list[Conversation]:
    """The conversation, and then its part in each other checkout that it worked in.

    Where it began in no checkout, a prompt goes with the work that it led to.
    """
    session = conversation.session
    is_here = session.cwd and os.path.isabs(session.cwd) and os.path.isdir(session.cwd)
    if session.contributed or not (session.cwd and is_here):
        return [conversation]
    if home := place_of(session.root or session.cwd):
        session = replace(session, root=home.root)
    own: list[Turn] = []
    parts: dict[Place, list[Turn]] = {}
    for exchange in exchanges(conversation.turns):
        places = [_places(turn, session.cwd) for turn in exchange]
        visited = {place for found in places for place in found}
        for turn, found in zip(exchange, places, strict=True):
            if isinstance(turn, MessageRecorded) and not home and len(visited) == 1:
                found = list(visited)
            others = [place for place in found if place != home]
            for place in others:
                parts.setdefault(place, []).append(turn)
            if not others or len(others) < len(found):
                own.append(turn)
    return [Conversation(session, own)] + [
        Conversation(replace(session, repo=identity(checkout, names), root=root), turns)
        for (root, checkout), turns in parts.items()
    ]


def checkouts_of(conversation: Conversation) -> list[GitCheckout]:
    """The checkouts on this machine that a conversation began or worked in."""
    parts = (part.session for part in by_repo(conversation, {}))
    places = (place_of(session.root or session.cwd or "") for session in parts)
    return [place.checkout for place in places if place]


def exchanges(turns: list[Turn]) -> Iterator[list[Turn]]:
    """Each prompt with all that followed it."""
    start = 0
    for at, turn in enumerate(turns):
        if at and isinstance(turn, MessageRecorded) and turn.role in PEOPLE:
            yield turns[start:at]
            start = at
    yield turns[start:]


def folders_of(call: ToolCalled, session_cwd: str | None) -> list[str]:
    """The folders that a call ran in, or the one that holds its file."""
    folder = slashed(call.cwd or session_cwd or "")
    if call.action in ("read", "edit"):
        return [posixpath.dirname(absolute(call.target, folder))]
    if call.action != "run":
        return [folder]
    moves = list(_MOVE.finditer(call.target[:MAX_COMMAND_CHARS]))
    folders = [] if moves and moves[0].start() == 0 else [folder]
    for move in moves:
        folders.append(absolute(move[1] or move[2] or move[3], folder))
        folder = folder if "-C " in move[0] else folders[-1]
    return folders


def absolute(path: str, folder: str) -> str:
    """Return `path` as a normalized absolute path with `/`, starting from `folder`."""
    path = slashed(os.path.expanduser(path) if path.startswith("~/") else path)
    return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(folder, path))


def _places(turn: Turn, session_cwd: str | None) -> list[Place]:
    folders = folders_of(turn, session_cwd) if isinstance(turn, ToolCalled) else []
    return list(dict.fromkeys(filter(None, map(place_of, folders))))


def _only_place_below(conversation: Conversation) -> Place | None:
    cwd = conversation.session.cwd or ""
    places = {place for turn in conversation.turns for place in _places(turn, cwd)}
    below = [place for place in places if Path(place.root).is_relative_to(cwd)]
    # Only looking at a repo does not make all that was said that repo's.
    works = (t for t in conversation.turns if getattr(t, "action", "") in ("run", "edit"))
    is_one = below and len({place.checkout.repo for place in places}) == 1
    return min(below) if is_one and any(_places(turn, cwd) for turn in works) else None
