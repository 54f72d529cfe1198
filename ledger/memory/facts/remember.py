"""Facts that someone states on purpose."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import structs

from ledger.errors import InvalidInputError
from ledger.log.identity import random_name
from ledger.memory.facts.comparable import may_have_essence
from ledger.memory.facts.decisions import decision, following
from ledger.memory.facts.items import ReviewItem, checked_category, checked_text, find_items
from ledger.memory.facts.reconcile import reconcile
from ledger.memory.facts.words import essence, subject_of
from ledger.memory.repos.links import new_links
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.gist import gist
from ledger.projectors.engine.materialized import FOR_DECISIONS
from ledger.projectors.engine.names import find
from ledger.projectors.engine.reader import EventRow, Parameters, Reading
from ledger.schemas.base import Evidence
from ledger.schemas.decisions import ItemDecided
from ledger.schemas.facts import Category, FactStated, fact_id
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store, scopes, whoami
from ledger.text.formats import one_line, short

PERSON_WEIGHT = 0.9
AGENT_WEIGHT = 0.6
QUOTE_CHARS = 240


def remember(
    store: Store,
    text: str,
    *,
    category: Category | None = None,
    repo: scopes.Repo | None = None,
    only_global: bool = False,
    agent: str | None = None,
    supersedes: str | Sequence[str] = (),
    reason: str = "",
    origin: Literal["person", "agent"] = "person",
    by: str | None = None,
    evidence: Sequence[str] = (),
) -> str:
    """Record a fact and return its id. With no `repo` it holds everywhere.

    A person's fact is active at once, even if it was rejected before. It retires the facts that it
    `supersedes`, and takes their category and scope unless `repo` or `only_global` gives another.
    From an agent, or with `origin="agent"`, it is a draft attributed to `by`, and leaves every
    fact that is active or decided as it is.
    `evidence` lists the ids of events that bear it out.
    """
    text = checked_text(text)
    if store.caller.agent:
        origin, by = "agent", by or store.caller.agent
    if repo == scopes.HERE:
        repo = Path.cwd()  # Even if it is in no checkout.
    if origin not in ("person", "agent"):
        raise InvalidInputError(f"{origin!r} is not an origin.", "Choose person or agent.")
    if origin == "agent" and supersedes:
        raise InvalidInputError("Only a person can supersede a fact.", "State it as a draft.")
    cited = _cited(store, evidence) if evidence else ()
    store = store.unconfined()  # Duplicates and conflicts are found among all facts.
    with store.alone():
        if repo is not None and (checkout := find_checkout(Path(repo))):
            store.log.append(new_links(store, [checkout]))
        with store.read(materialize=FOR_DECISIONS) as reading:
            names = repo_names(reading)
            replaced = _facts(reading, [supersedes] if isinstance(supersedes, str) else supersedes)
            scope = scopes.resolve(repo, names, create=True)
            if replaced and repo is None and not only_global:
                scope, agent = replaced[0].repo, agent or replaced[0].agent
            known = same_fact(reading, text, scope, agent)
            if known and origin == "agent" and known.status != "draft":
                return known.id
            inherited = next((item.category for item in (known, *replaced) if item), None)
            stated = FactStated(
                subject_of(text),
                text,
                checked_category(category or inherited or "fact"),
                origin,
                by or (whoami() if origin == "person" else "agent"),
                scope,
                agent,
                evidence=cited,
                weight=PERSON_WEIGHT if origin == "person" else AGENT_WEIGHT,
                key=f"said:{random_name(16)}",
            )
            id = known.id if known else fact_id(scope, agent, stated.subject)
            decisions = _decisions(reading, stated, id, known, replaced, reason)
        store.log.append([stated, *decisions])
        reconcile(store)
        with store.publishing() as reading:
            alias = fact_id(scope, agent, stated.subject)
            return str(
                reading.column("SELECT fact FROM fact_aliases WHERE alias = $id", id=alias)[0]
            )


def same_fact(
    reading: Reading, text: str, repo: str | None, agent: str | None
) -> ReviewItem | None:
    """The fact of this scope that says the same, or was once stated in these words."""
    wanted = essence(text)
    given = Parameters(alias=fact_id(repo, agent, subject_of(text)), repo=repo, agent=agent)
    rows = reading.execute(
        f"""SELECT id, text, list_contains(aliases, $alias) AS is_alias FROM facts
            WHERE repo IS NOT DISTINCT FROM $repo AND agent IS NOT DISTINCT FROM $agent
              AND (is_alias OR {may_have_essence(text, given) if wanted else "false"})
            ORDER BY is_alias DESC, verdict IS NULL, id""",
        **given,
    )
    same = (id for id, other, is_alias in rows if is_alias or essence(other) == wanted)
    return next(iter(find_items(reading, list(islice(same, 1)))), None)


def _facts(reading: Reading, ids: Sequence[str]) -> list[ReviewItem]:
    items = find_items(reading, ids)
    for item in items:
        if item.kind != "fact":
            raise InvalidInputError(f"{short(item.id)} is a {item.kind}.", "Name a fact.")
    return items


def _decisions(
    reading: Reading,
    stated: FactStated,
    id: str,
    known: ReviewItem | None,
    replaced: list[ReviewItem],
    reason: str,
) -> list[ItemDecided]:
    """What a person decides by stating a fact. Each cites the statement, and falls with it."""
    if stated.origin != "person" or not (known or replaced):
        return []
    items = [item for item in replaced if item.id != id]
    decisions = [decision(item, "superseded", reason, successor=id) for item in items]
    if known and known.verdict:
        restated = structs.replace(known, proposed=stated.text)
        decisions.append(
            decision(restated, "approved", reason, text=stated.text, category=stated.category)
        )
        items.append(known)
    cited = (Evidence(stated.key or "", stated.text),)
    return [structs.replace(d, evidence=cited) for d in following(reading, decisions, items)]


def _cited(store: Store, ids: Sequence[str]) -> tuple[Evidence, ...]:
    with store.read() as reading:
        return tuple(_citation(reading, id) for id in ids)


def _citation(reading: Reading, id: str) -> Evidence:
    named = find(reading, id)
    entries = reading.entries(
        EventRow,
        """FROM events
           WHERE id = $id OR id IN (SELECT event FROM item_events WHERE item = $id)
           ORDER BY clock, writer, seq LIMIT 1""",
        id=named.id,
    )
    if not (entries and entries[0].event):
        raise InvalidInputError(f"{id} was reverted or erased.", "Cite something else.")
    return Evidence(entries[0].event.key or entries[0].id, one_line(gist(entries[0]), QUOTE_CHARS))
