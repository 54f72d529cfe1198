"""Whether the memory helps: what was learned, what was served, and which mistakes came back."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Struct, structs

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.recall_triggers import named_in
from ledger.text.formats import counted, day, one_line, short, table
from ledger.text.tokens import BYTES_PER_TOKEN

DEFAULT_ROWS = 15
TEXT_CHARS = 80

_FACTS = """
    SELECT id, text, aliases, category, status, origin, repo, agent, first_seen FROM facts
    WHERE (repo IS NULL OR NOT $only_global AND repo = coalesce($repo, repo))
      AND (agent IS NULL OR agent = coalesce($agent, agent))
    ORDER BY first_seen, id
"""
_SERVINGS = """
    FROM (
        SELECT session, via, facts, size_bytes, coalesce(time, recorded) AS served,
               ($repo IS NULL OR repo = $repo) AND NOT ($only_global AND repo IS NOT NULL)
                   AND ($agent IS NULL OR agent = $agent)
                   AND served BETWEEN coalesce($since, served) AND coalesce($until, served) AS asked
        FROM with_known_repo('live.facts_served')
    )
"""
_BY_OCCASION = f"""
    SELECT via, count(*) AS times, count(DISTINCT session) AS conversations,
           sum(len(facts))::BIGINT AS facts, sum(size_bytes) AS size_bytes,
           sum(size_bytes) // {BYTES_PER_TOKEN} AS estimated_tokens
    {_SERVINGS} WHERE asked GROUP BY via ORDER BY via
"""
_BY_ALIAS = f"""
    SELECT alias, min(served) AS first, count(*) FILTER (asked AND via = 'brief') AS in_briefs,
           count(*) FILTER (asked AND via <> 'brief') AS as_notes
    FROM (SELECT unnest(facts) AS alias, via, served, asked {_SERVINGS}) GROUP BY alias
"""
_CALLS = """
    FROM tool_calls AS call JOIN session_heads AS head ON head.id = session_id
    WHERE ($repo IS NULL OR repo = $repo) AND source = coalesce($agent, source)
      AND call.time BETWEEN coalesce($since, call.time) AND coalesce($until, call.time)
"""
_SPANS = f"""
    SELECT coalesce(parent, head.id) AS conversation, repo, source, min(call.time) AS started,
           max(call.time) AS ended
    {_CALLS} GROUP BY ALL
"""
_SEEN_BY_RULES = """
    SELECT fact, conversation, min(time) AS started, max(time) AS ended
    FROM sightings WHERE origin = 'rule' GROUP BY ALL
"""
_SEEN_IN_OUTPUT = f"""
    SELECT fact, conversation, min(time) AS started, max(time) AS ended
    FROM (SELECT unnest($ids) AS fact, unnest($errors) AS error), (
        SELECT coalesce(parent, head.id) AS conversation, call.time, lower(output) AS output
        {_CALLS} AND outcome = 'failed'
    )
    WHERE contains(output, lower(error)) GROUP BY ALL
"""


class Month(Struct, frozen=True):
    """`new` facts were first seen in this month, and `active` of those are active now."""

    month: str
    new: int
    active: int
    total: int


class Serving(Struct, frozen=True):
    """Briefs, or the notes of one occasion. Tokens are reckoned from bytes."""

    via: str
    times: int
    conversations: int
    facts: int
    size_bytes: int
    estimated_tokens: int


class Served(Struct, frozen=True):
    id: str
    text: str
    in_briefs: int
    as_notes: int


class Recurrence(Struct, frozen=True):
    """In how many conversations a mistake was made, of those in its scope that called a tool."""

    id: str
    text: str
    first_served: datetime | None
    before: int
    conversations_before: int
    after: int
    conversations_after: int


class Impact(Struct, frozen=True):
    """`unmeasured` counts the active pitfalls whose recurrence cannot be seen in tool calls."""

    growth: list[Month]
    serving: list[Serving]
    facts_served: int
    most_served: list[Served]
    pitfalls_measured: int
    recurrence: list[Recurrence]
    unmeasured: int


class _Fact(Struct, frozen=True):
    id: str
    text: str
    aliases: list[str]
    category: str
    status: str
    origin: str
    repo: str | None
    agent: str | None
    first_seen: datetime


class _Use(Struct, frozen=True):
    """How a fact was served under one of its ids. `first` is of all time, whatever was asked."""

    alias: str
    first: datetime
    in_briefs: int
    as_notes: int


class _Span(Struct, frozen=True):
    """The calls of a conversation, or those in which it made the mistake of a `fact`."""

    conversation: str | None
    started: datetime
    ended: datetime
    fact: str = ""
    repo: str | None = None
    source: str = ""


def load(reading: Reading, selection: Selection) -> Impact:
    asked = structs.asdict(selection)
    facts = reading.fetch(_Fact, _FACTS, **asked)
    by_alias = {use.alias: use for use in reading.fetch(_Use, _BY_ALIAS, **asked)}
    uses = {f.id: [by_alias[alias] for alias in f.aliases if alias in by_alias] for f in facts}
    served = _served(facts, uses)
    pitfalls = [fact for fact in facts if fact.category in ("pitfall", "tool-quirk")]
    written = [fact for fact in pitfalls if fact.status == "active" and fact.origin != "rule"]
    errors = [
        (f.id, cue.words[0]) for f in written for cue in named_in(f.text) if cue.on == "error"
    ]
    named = {id for id, _ in errors}
    measured = [
        fact
        for fact in pitfalls
        if fact.id in named
        or (fact.origin == "rule" and (fact.status == "active" or uses[fact.id]))
    ]
    recurrence = _recurrence(reading, selection, measured, uses, errors) if measured else []
    rows = selection.limit or DEFAULT_ROWS
    return Impact(
        list(_growth(facts, selection)),
        reading.fetch(Serving, _BY_OCCASION, **asked),
        len(served),
        served[:rows],
        len(recurrence),
        recurrence[:rows],
        len(written) - len(named),
    )


def _growth(facts: list[_Fact], selection: Selection) -> Iterator[Month]:
    total = 0
    for month, group in groupby(facts, lambda fact: f"{fact.first_seen:%Y-%m}"):
        new = list(group)
        total += len(new)
        earliest, latest = new[0].first_seen, new[-1].first_seen
        if latest >= (selection.since or latest) and earliest <= (selection.until or earliest):
            yield Month(month, len(new), sum(fact.status == "active" for fact in new), total)


def _served(facts: list[_Fact], uses: dict[str, list[_Use]]) -> list[Served]:
    served = []
    for fact in facts:
        in_briefs = sum(use.in_briefs for use in uses[fact.id])
        as_notes = sum(use.as_notes for use in uses[fact.id])
        if in_briefs or as_notes:
            served.append(Served(fact.id, fact.text, in_briefs, as_notes))
    return sorted(served, key=lambda one: (-one.as_notes, -one.in_briefs, one.id))


def _recurrence(
    reading: Reading,
    selection: Selection,
    pitfalls: list[_Fact],
    uses: dict[str, list[_Use]],
    errors: list[tuple[str, str]],
) -> list[Recurrence]:
    """`errors` pairs the id of a pitfall that somebody wrote with an error that it names."""
    asked = structs.asdict(selection)
    spans = reading.fetch(_Span, _SPANS, **asked)
    seen = reading.fetch(_Span, _SEEN_BY_RULES)
    if errors:
        ids, texts = map(list, zip(*errors, strict=True))
        seen += reading.fetch(_Span, _SEEN_IN_OUTPUT, ids=ids, errors=texts, **asked)
    mistakes = defaultdict(list)
    for span in seen:
        mistakes[span.fact].append(span)
    found = []
    for fact in pitfalls:
        in_scope = [
            span
            for span in spans
            if fact.repo in (None, span.repo) and fact.agent in (None, span.source)
        ]
        if conversations := {span.conversation for span in in_scope}:
            first = min((use.first for use in uses[fact.id]), default=None)
            made = [span for span in mistakes[fact.id] if span.conversation in conversations]
            (before, after), (of_before, of_after) = _sides(made, first), _sides(in_scope, first)
            found.append(Recurrence(fact.id, fact.text, first, before, of_before, after, of_after))
    return sorted(found, key=lambda one: (-one.after, -one.before, one.id))


def _sides(spans: list[_Span], moment: datetime | None) -> tuple[int, int]:
    """How many conversations lie before it, and after. One that was under way counts on both."""
    before = {span.conversation for span in spans if not moment or span.started < moment}
    after = {span.conversation for span in spans if moment and span.ended >= moment}
    return len(before), len(after)


def render(impact: Impact) -> str:
    if not (impact.growth or impact.serving):
        return "Nothing to measure yet. `ledger init` imports past sessions."
    growth = table(
        ["MONTH", "NEW FACTS", "ACTIVE NOW", "TOTAL"], map(structs.astuple, impact.growth)
    )
    return "\n\n".join([f"Knowledge\n{growth}", *_serving_text(impact), *_recurrence_text(impact)])


def _serving_text(impact: Impact) -> Iterator[str]:
    if not impact.serving:
        yield "Nothing has been served yet. `ledger hooks install` sets that up."
        return
    yield "Served\n" + table(
        ["AS", "TIMES", "CONVERSATIONS", "FACTS", "BYTES", "TOKENS (EST.)"],
        (
            [s.via if s.via == "brief" else f"note on {s.via}"]
            + [f"{number:,}" for number in structs.astuple(s)[1:]]
            for s in impact.serving
        ),
    )
    if impact.most_served:
        rows = ([short(f.id), f.as_notes, f.in_briefs, _cut(f.text)] for f in impact.most_served)
        title = _title("Facts served", len(impact.most_served), impact.facts_served)
        yield title + table(["ID", "AS NOTES", "IN BRIEFS", "TEXT"], rows)


def _recurrence_text(impact: Impact) -> Iterator[str]:
    if impact.recurrence:
        title = "Conversations that met each pitfall, before and after it was first served"
        yield _title(title, len(impact.recurrence), impact.pitfalls_measured) + table(
            ["ID", "FIRST SERVED", "BEFORE", "AFTER", "TEXT"],
            (
                [
                    short(r.id),
                    day(r.first_served) if r.first_served else "never",
                    f"{r.before} of {r.conversations_before}",
                    f"{r.after} of {r.conversations_after}" if r.first_served else "-",
                    _cut(r.text),
                ]
                for r in impact.recurrence
            ),
        )
        yield "BEFORE includes the failures that taught each lesson, so expect some fall."
    if impact.unmeasured:
        yield f"Not measured: {counted(impact.unmeasured, 'pitfall')} with no error to look for."


def _title(title: str, shown: int, total: int) -> str:
    return title + (f" ({shown} of {total:,}; raise --limit for more)\n" if shown < total else "\n")


def _cut(text: str) -> str:
    return one_line(text, TEXT_CHARS)


VIEW = View(
    "What was learned and served, and whether known pitfalls recurred",
    load,
    render,
    items=lambda impact: (
        Item(r.id, r.text, f"{r.after} of {r.conversations_after} after") for r in impact.recurrence
    ),
    takes=("agent", "since", "until", "limit"),
)
