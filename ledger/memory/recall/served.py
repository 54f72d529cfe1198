"""The record of what each conversation has been given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.home import Home
from ledger.store import Store
from ledger.store.state_files import SessionValue

if TYPE_CHECKING:
    from ledger.projectors.bootstrap import Brief
    from ledger.schemas.recall import Via

_HAD = SessionValue("served", list[str])


def record_brief(store: Store, brief: "Brief", session: str, agent: str) -> None:
    """Record that `agent` was given this brief in `session`."""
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


def claim(home: Home, session: str, facts: Sequence[str], most: int) -> list[str]:
    """The first few of `facts` that this conversation has not had. From now on, it has had them."""

    def unheard(had: list[str] | None) -> list[str]:
        return [fact for fact in facts if fact not in (had or ())][:most]

    return unheard(_HAD.update(home, session, lambda had: [*(had or ()), *unheard(had)]))
