"""The facts with which new ones must be compared.

To parse a text takes far longer than to search it. So for a few new facts DuckDB searches all the
texts, and only those that share a telling word, or all their words, are parsed.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import chain

from msgspec import Struct

from ledger.memory.facts.alternatives import OTHER_NAMES
from ledger.memory.facts.conflicts import topics
from ledger.memory.facts.words import essence_parts
from ledger.projectors.engine.reader import Parameters, Reading
from ledger.schemas.base import Evidence
from ledger.schemas.decisions import ItemDecided

FEW_FACTS = 20
MAX_SCREENED_WORDS = 30
MAX_FACTS_PER_TOPIC = 500
"""A word that more facts share than this says nothing about which of them might conflict."""

# What a rule worded from a template, other than a command, claims nothing that could be denied.
_IS_CLAIM = """(
    own_status <> 'rejected' AND category <> 'question'
    AND (origin <> 'rule' OR subject ^@ 'said:' OR subject ^@ 'command:' OR text <> proposed)
)"""
_COLUMNS = f"""
    id, text, proposed, own_status, origin, subject, repo, agent, verdict, first_seen, last_seen,
    aliases, statement, {_IS_CLAIM}
"""
_AS_DECIDED = """
    SELECT facts.* REPLACE (
        made.text AS text, made.verdict AS verdict,
        if(made.verdict = 'approved', 'active', made.verdict) AS own_status,
        coalesce(made.category, facts.category) AS category
    )
    FROM facts JOIN (
        SELECT unnest($ids) AS id, unnest($texts) AS text, unnest($verdicts) AS verdict,
               unnest($categories::VARCHAR[]) AS category
    ) AS made USING (id)
"""
_NAMED = """
    facts WHERE own_status <> 'noted' AND id IN (
        SELECT fact FROM fact_aliases WHERE alias IN (SELECT unnest($aliases))
    )
"""


class ComparableFact(Struct, frozen=True):
    id: str
    text: str
    proposed: str
    status: str
    origin: str
    subject: str
    repo: str | None
    agent: str | None
    verdict: str | None
    first_seen: datetime
    last_seen: datetime
    aliases: list[str]
    statement: str
    is_claim: bool

    @property
    def is_observed(self) -> bool:
        """Whether a rule worded it from what tools did, so that look-alikes are many and true."""
        return self.origin == "rule" and not self.subject.startswith("said:") and not self.is_edited

    @property
    def is_edited(self) -> bool:
        """Other words around the same command leave it one of the commands that were seen."""
        if self.subject.startswith("command:"):
            return self.text.split("`")[1::2] != self.proposed.split("`")[1::2]
        return self.text != self.proposed

    @property
    def is_vouched_for(self) -> bool:
        """Whether a person stated it or decided on it."""
        return bool(self.verdict) or self.origin == "person"

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.statement, self.text)


def named(reading: Reading, aliases: Collection[str]) -> list[ComparableFact]:
    """The facts that have these ids, but for lessons that nobody has decided on."""
    return _facts(reading, _NAMED, aliases=list(aliases)) if aliases else []


def as_decided(reading: Reading, decisions: Sequence[ItemDecided]) -> list[ComparableFact]:
    """The facts that these decisions are on, as they would leave them."""
    return _facts(
        reading,
        f"({_AS_DECIDED})",
        ids=[each.item for each in decisions],
        texts=[each.text for each in decisions],
        verdicts=[each.verdict for each in decisions],
        categories=[each.category for each in decisions],
    )


def around(reading: Reading, new: Sequence[ComparableFact]) -> list[ComparableFact]:
    """The `new` facts, and at least all that they may repeat or contradict. The oldest first."""
    if not new:
        return []
    given, repos = Parameters(), [*{fact.repo for fact in new}]
    in_scope = "true" if None in repos else f"repo IS NULL OR repo IN {given.add(repos)}"
    near = f"facts WHERE own_status <> 'noted' AND ({in_scope})"
    tests = ["true"]
    if len(new) <= FEW_FACTS:
        tests = [may_have_essence(fact.text, given) for fact in new]
        tests += _sharing_a_topic(reading, new, near, given)
        tests += [] if all(fact.is_vouched_for for fact in new) else ["own_status = 'rejected'"]
    found = _facts(reading, f"{near} AND ({' OR '.join(tests)})", **given)
    by_id = {fact.id: fact for fact in chain(found, new)}
    return sorted(by_id.values(), key=lambda fact: (fact.first_seen, fact.id))


def may_have_essence(statement: str, given: Parameters) -> str:
    """A test in SQL that any `text` with the same `essence` passes, and few others do."""
    parts = essence_parts(statement)[:MAX_SCREENED_WORDS]
    tests = [f"contains(lower(text), {given.add(part)})" for part in parts]
    return f"({' AND '.join(tests) or 'true'})"


def _facts(reading: Reading, source: str, **parameters: object) -> list[ComparableFact]:
    rows = reading.execute(f"SELECT {_COLUMNS} FROM {source}", **parameters)
    return [ComparableFact(*row) for row in rows]


def _sharing_a_topic(
    reading: Reading, new: Sequence[ComparableFact], near: str, given: Parameters
) -> list[str]:
    """Tests in SQL for the claims with a word that starts as one of the topics does."""
    about = {topic for fact in new for topic in topics(fact.text)}
    about |= {name for name, tool in OTHER_NAMES.items() if tool in about}
    # Python alone writes a dotted capital I in lower case with a separate dot.
    starts = sorted({re.split("[ \u0307-]", word.strip("`-").lower())[0] for word in about})
    if not starts:
        return []
    # Unlike `count_if`, this spares the second half of a test where the first fails.
    counts = ", ".join(f"count(if({_has_word(start, given)}, 1, NULL))" for start in starts)
    claims = f"SELECT coalesce(repo, ''), lower(text) AS said FROM {near} AND {_IS_CLAIM}"
    query = f"SELECT scope, [{counts}] FROM ({claims}) AS claims (scope) GROUP BY scope"
    scopes = defaultdict(list)
    for scope, holders in reading.execute(query, **given):
        # With twice as many holders it is surely no telling topic, however they are parsed.
        rare = (s for s, n in zip(starts, holders, strict=True) if n <= 2 * MAX_FACTS_PER_TOPIC)
        if patterns := [re.escape(start) for start in rare]:
            scopes[rf"(?i)(?:^|\W)(?:{'|'.join(patterns)})"].append(scope)
    return [
        f"""coalesce(repo, '') IN {given.add(names)}
            AND regexp_matches(lower(text), {given.add(pattern)}) AND {_IS_CLAIM}"""
        for pattern, names in scopes.items()
    ]


def _has_word(start: str, given: Parameters) -> str:
    """With any ending."""
    word = rf"(?:^|[\s`(]){re.escape(start)}(?:[ey]|e?[sd]|ies|ing)?(?:$|[\s`),;.!])"
    return f"contains(said, {given.add(start)}) AND regexp_matches(said, {given.add(word)})"
