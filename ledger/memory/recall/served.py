"""The record of what each conversation has been given."""

import fcntl
import os
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.home import PRIVATE_FILE, Home
from ledger.store import Store

if TYPE_CHECKING:
    from ledger.projectors.bootstrap import Brief
    from ledger.schemas.recall import Via


def record_brief(store: Store, brief: "Brief", session: str, agent: str) -> None:
    facts = [line.id for line in brief.lines if line.section != "recent"]
    size = len(brief.markdown.encode())
    record_served(
        store, session=session, agent=agent, repo=brief.repo, facts=facts, size_bytes=size
    )


def record_served(
    store: Store,
    *,
    session: str,
    agent: str | None,
    repo: str | None,
    via: "Via" = "brief",
    facts: Sequence[str],
    size_bytes: int,
) -> None:
    """Record that a conversation was given these facts. `repo` is an identity, as in a brief."""
    from ledger.schemas.recall import FactsServed

    store.log.append([FactsServed(session, via, tuple(facts), size_bytes, agent, repo)])


def claims_folder(home: Home) -> Path:
    return home.views / "recalled"


def claim(home: Home, session: str, facts: Sequence[str], most: int) -> list[str]:
    """The first few of `facts` that this conversation has not had. From now on, it has had them."""
    name = sha256(session.encode(errors="replace")).hexdigest()[:32]
    path = home.ensure(claims_folder(home)) / name
    with open(os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE), "r+b") as had:
        fcntl.flock(had, fcntl.LOCK_EX)  # An agent may run several tools at once.
        before = had.read().decode().split()
        new = [fact for fact in facts if fact not in before][:most]
        had.write("".join(f"{fact}\n" for fact in new).encode())
    return new
