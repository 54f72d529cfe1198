"""Merging facts that say the same, and finding those that cannot both hold.

Only facts with events past the last pass are compared with the rest. How far that pass read is
kept under `views/`: if it is lost, one pass over everything finds nothing new to record.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import islice

from ledger.memory.facts import comparable
from ledger.memory.facts.comparable import ComparableFact
from ledger.memory.facts.conflicts import conflict, topics
from ledger.memory.facts.overruled import overruled
from ledger.memory.facts.words import essence, outline
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.materialized import FOR_DECISIONS
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier
from ledger.schemas.decisions import ItemDecided
from ledger.schemas.facts import ConflictFound, FactsMerged
from ledger.store import Run, Store

MAX_COMPARISONS_PER_FACT = 50

Link = FactsMerged | ConflictFound

_TOUCHED = """
    SELECT DISTINCT alias FROM (
        SELECT fact_id(repo, agent, subject) AS alias, writer, seq FROM history.fact_stated
        WHERE lesson IS NULL
        UNION ALL SELECT item, writer, seq FROM history.item_decided WHERE verdict = 'approved'
        UNION ALL
        -- A link may have fallen with one sighting of a fact that has others.
        SELECT item, switch.writer, switch.seq
        FROM (SELECT writer, seq, unnest("off") AS span FROM history.events_switched) AS switch
        JOIN (
            SELECT item, writer, seq FROM history.conflict_found
            UNION ALL SELECT item, writer, seq FROM history.facts_merged
        ) AS link ON link.writer = span.writer AND link.seq BETWEEN span.first AND span.last
    )
    WHERE is_past(writer, seq, $writers, $seqs)
"""
_NEW_LESSONS = """
    SELECT DISTINCT fact_id(repo, agent, subject) FROM history.fact_stated
    WHERE lesson IS NOT NULL AND is_past(writer, seq, $writers, $seqs)
"""
# A link that was reverted along with its evidence may be found again; one reverted alone may not.
_SPENT = """
    WITH links AS (
        FROM known_events
        WHERE type IN ('facts.merged', 'conflict.found') AND key IN (SELECT unnest($keys))
    )
    SELECT key FROM (SELECT key, id, clock, unnest(evidence).ref AS ref FROM links) AS link
    JOIN (
        SELECT ref, clock FROM live.fact_stated UNION ALL SELECT ref, clock FROM live.item_decided
    ) AS cited ON cited.ref = link.ref AND cited.clock <= link.clock
    GROUP BY key, id
    HAVING count(DISTINCT link.ref) = 2
    UNION SELECT key FROM links ANTI JOIN reverted USING (writer, seq)
"""


def reconcile(store: Store, run: Run | None = None) -> list[str]:
    """Record the merges and conflicts that new facts bring, and return the events' ids.

    The caller refreshes the views afterwards.
    """
    cache = Cache(store.home, store.home.views, version="")
    with store.lock("reconcile"):
        done = cache.get("reconciled.json", Frontier) or {}
        with store.read(materialize=FOR_DECISIONS) as reading:
            head = reading.head
            past = {"writers": list(done), "seqs": list(done.values())}
            new = comparable.named(reading, reading.column(_TOUCHED, **past))
            facts = comparable.around(reading, new)
            reversals = list(overruled(reading, reading.column(_NEW_LESSONS, **past)))
        links = [*_links(facts, {fact.id for fact in new}), *reversals]
        if links:
            with store.read() as reading:
                spent = set(reading.column(_SPENT, keys=[link.key for link in links]))
            links = [link for link in links if link.key not in spent]
        ids = (run or store.run("reconcile")).append(links) if links else []
        cache.put("reconciled.json", head)
    return ids


def foreseen_conflicts(reading: Reading, decisions: Sequence[ItemDecided]) -> list[ConflictFound]:
    """The conflicts that `reconcile` would record after these decisions."""
    on_facts = [each for each in decisions if each.kind == "fact"]
    approved = {each.item for each in on_facts if each.verdict == "approved"}
    if not approved:
        return []
    decided = {fact.id: fact for fact in comparable.as_decided(reading, on_facts)}
    near = comparable.around(reading, [decided[id] for id in approved])
    facts = [decided.get(fact.id, fact) for fact in near]
    found = [each for each in _links(facts, approved) if type(each) is ConflictFound]
    spent = reading.column(_SPENT, keys=[each.key for each in found]) if found else []
    return [each for each in found if each.key not in spent]


def _links(facts: list[ComparableFact], touched: set[str]) -> list[Link]:
    merges = list(_merges(facts, touched))
    merges += _rejected_again(facts, touched - {merge.item for merge in merges})
    found: list[Link] = [*merges, *_conflicts(facts, touched)]
    return list({link.key: link for link in found}.values())


def _merges(facts: Sequence[ComparableFact], touched: set[str]) -> Iterator[FactsMerged]:
    alike = defaultdict(list)
    for fact in facts:
        alike[fact.repo, fact.agent, essence(fact.text) or fact.text].append(fact)
    for group in alike.values():
        # What a person decided on takes in the others. Two that were decided on stay apart.
        into = max(group, key=lambda fact: (fact.verdict is not None, len(fact.aliases)))
        for fact in group:
            if not (fact is into or fact.verdict or touched.isdisjoint((fact.id, into.id))):
                yield from _merge(fact, into, "the same words, but for manner")


def _rejected_again(facts: Sequence[ComparableFact], touched: set[str]) -> Iterator[FactsMerged]:
    """A looser likeness will do here, since nothing becomes active by joining a rejected fact."""
    rejected = {(f.repo, f.agent, outline(f.text)): f for f in facts if f.status == "rejected"}
    for fact in facts if rejected else ():
        if fact.id in touched and not fact.is_vouched_for:
            into = rejected.get((fact.repo, fact.agent, outline(fact.text)))
            if into:
                yield from _merge(fact, into, "a rejected fact in nearly the same words")


def _merge(fact: ComparableFact, into: ComparableFact, reason: str) -> Iterator[FactsMerged]:
    evidence = (fact.evidence, into.evidence)
    for alias in fact.aliases:
        yield FactsMerged(alias, into.id, reason, evidence, key=_key("merge", alias, into.id))


def _conflicts(facts: Sequence[ComparableFact], touched: set[str]) -> Iterator[ConflictFound]:
    claims = [fact for fact in facts if fact.is_claim]
    about = [topics(fact.text) for fact in claims]
    index = defaultdict(list)
    for place, fact in enumerate(claims):
        for topic in about[place]:
            index[topic, fact.repo].append(place)
            index[topic, "*"].append(place)
    for place, fact in enumerate(claims):
        if fact.id in touched:
            scopes = ("*",) if fact.repo is None else (fact.repo, None)
            sharing = (index.get((topic, s), []) for topic in sorted(about[place]) for s in scopes)
            telling = (ps for ps in sharing if len(ps) <= comparable.MAX_FACTS_PER_TOPIC)
            shared = Counter(p for ps in telling for p in ps)
            rivals = (p for p, _ in shared.most_common() if _may_clash(fact, claims[p]))
            for other in islice(rivals, MAX_COMPARISONS_PER_FACT):
                if found := _conflict(claims[min(place, other)], claims[max(place, other)]):
                    yield found


def _may_clash(one: ComparableFact, other: ComparableFact) -> bool:
    if one is other or (one.agent and other.agent and one.agent != other.agent):
        return False
    if one.is_observed and other.is_observed:
        # Commands that were in use side by side are both right.
        took_turns = one.last_seen < other.first_seen or other.last_seen < one.first_seen
        same_job = one.subject.split(":")[1] == other.subject.split(":")[1]
        return took_turns and same_job and "draft" not in (one.status, other.status)
    return True


def _conflict(first: ComparableFact, second: ComparableFact) -> ConflictFound | None:
    observed = first.is_observed + second.is_observed
    forward, backward = (
        conflict(a.text, b.text, tools_only=observed == 2)
        for a, b in ((first, second), (second, first))
    )
    found = forward or backward
    if found is None:
        return None
    signs = ((second, forward), (first, backward))
    return ConflictFound(
        first.id,
        second.id,
        tuple(fact.id for fact, sign in signs if sign and sign.is_clear and not fact.is_observed),
        found.reason,
        (first.evidence, second.evidence),
        key=_key("conflict", *sorted(f"{fact.id} {fact.text}" for fact in (first, second))),
    )


def _key(*parts: str) -> str:
    return sha256("\n".join(parts).encode()).hexdigest()[:32]
