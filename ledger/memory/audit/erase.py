"""Making content go away: from the log, its copies and descendants, and every view of any time."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import get_args

import msgspec
from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.log.survey import SPARE_SUFFIX
from ledger.memory.audit import selection
from ledger.memory.audit.copies import (
    add_copies,
    add_imports_of_erased_captures,
    add_titles,
    captured_words,
    untitle_notes,
)
from ledger.memory.audit.targets import Reason, Targets, chunked, count_by_type, span_pieces
from ledger.memory.facts.reconcile import reconcile
from ledger.projectors import edit_index
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.gist import gist
from ledger.projectors.engine.moments import When, moment
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.schemas.base import Event, type_name
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.decisions import ItemDecided
from ledger.schemas.history import FINAL_REVISION, EventsErased, PointMarked
from ledger.schemas.registry import event_types
from ledger.sources.keys import input_key
from ledger.store import Store, scopes, whoami
from ledger.store.applied.authorship import unnamed_line_keys
from ledger.store.backlog import append_pending
from ledger.text.formats import one_line
from ledger.text.letters import folded, is_unspaced

MIN_MATCH_CHARS = 3
SAMPLES = 8
SAMPLE_CHARS = 100

_FIRST_TURN_LEFT = """
    SELECT min(time) FROM history.outlines ANTI JOIN targets USING (writer, seq)
    WHERE session = $session
"""
_REFUSALS = """
    SELECT decision.* REPLACE (stated.text AS text, stated.alias AS item)
    FROM live.item_decided AS decision
    SEMI JOIN targets USING (writer, seq)
    ANTI JOIN selected USING (writer, seq) ANTI JOIN reverted USING (writer, seq)
    JOIN fact_aliases ON fact_aliases.alias = item
    JOIN (FROM all_sightings ANTI JOIN targets USING (writer, seq)) AS stated USING (fact)
    WHERE verdict <> 'approved' AND decision.id NOT IN (
        SELECT unnest(supersedes) FROM live.item_decided ANTI JOIN reverted USING (writer, seq)
    )
    QUALIFY row_number() OVER (PARTITION BY decision.id ORDER BY stated.clock, stated.seq) = 1
"""
# A sample of each type comes before a second of any, with a target that it cites.
_SAMPLES = """
    WITH cited AS (
        SELECT citing.id, min(targets.id) AS cites
        FROM (SELECT id, unnest(evidence).ref AS ref FROM targets) AS citing
        JOIN targets USING (ref)
        GROUP BY citing.id
    )
    FROM (
        SELECT *, row_number() OVER (PARTITION BY reason, type ORDER BY clock, seq) AS nth_of_type
        FROM targets
    ) LEFT JOIN cited USING (id)
    QUALIFY row_number() OVER (PARTITION BY reason ORDER BY nth_of_type, clock, seq) <= $most
    ORDER BY nth_of_type, clock, seq
"""


class Group(Struct):
    """The events that go for one reason."""

    reason: Reason
    count: int
    samples: list[str]


class Erasure(Struct):
    """What goes, counted by type, with a few `samples`. `id` is None if nothing was written.

    `groups` say why each goes. `source_files` still hold the content. `quarantined` files are
    deleted, since any of them may hold a copy.
    """

    erased: dict[str, int]
    samples: list[str]
    source_files: list[str]
    quarantined: int
    id: str | None = None
    groups: list[Group] = []


class _Sample(EventRow, frozen=True, kw_only=True):
    reason: Reason
    cites: str | None

    def __str__(self) -> str:
        origin = f" (from {self.cites})" if self.reason == "derived" and self.cites else ""
        return f"{self.id}{origin} {one_line(gist(self), SAMPLE_CHARS)}"


def erase(
    store: Store,
    target: str | None = None,
    *,
    matching: str | None = None,
    repo: scopes.Repo | None = None,
    until: When | None = None,
    dry_run: bool = False,
    confirm: Callable[[Erasure], None] | None = None,
) -> Erasure:
    """Erase an event, fact, conversation, run or source, or all that holds a text, for good.

    A source is a path that was ingested, or a name such as `chatgpt`. `matching` ignores case.
    `repo` is all of one repo, and `until` all that happened by then. Given several of these, it
    erases what meets them all, with its copies and all that was derived from it.
    `confirm` sees the plan before anything is written, and raises to stop it.
    """
    if all(given is None for given in (target, matching, repo, until)):
        raise InvalidInputError(
            "Say what to erase.", "Give an id or source, --matching, --repo or --until."
        )
    if repo == "":  # As from a variable that was never set.
        raise InvalidInputError("The repo's name is empty.", "Nothing was erased.")
    prepare(store)
    selectors = [] if target is None else [selection.by_name(target)]
    if until is not None:
        selectors.append(selection.by_time(moment(until, end_of_day=True)))
    if matching is not None:
        selectors.append(selection.by_ids(list(_matches(store, matching))))
    with store.read() as reading:
        targets = Targets(reading)
        if repo is not None:
            selectors.append(selection.by_repo(targets, repo, _all_repo_names(reading)))
        reading.travel(reading.head, with_hidden=True)
        selection.select(targets, selectors)
        plan, events = _plan(store, reading, targets, matching)
    if not plan.erased and target is not None and len(selectors) == 1:
        raise InvalidInputError(
            f"There is nothing to erase in {target}: it is erased already, or holds no content."
        )
    if plan.erased and not dry_run:
        if confirm:
            confirm(plan)
        plan.id = carry_out(store, events)
    return plan


def erase_returned_copies(store: Store) -> int:
    """Extend past erasures to what a peer recorded unaware of them. Returns how many events go."""
    with store.read() as reading:
        if not reading.execute("FROM history.events_erased LIMIT 1"):
            return 0
        reading.travel(reading.head, with_hidden=True)
        targets = Targets(reading)
        targets.add(
            """key_digest(key) IN (FROM erased_keys) AND revision < $final
               OR session IN (
                   SELECT session FROM history.session_recorded
                   WHERE key_digest(key) IN (FROM erased_keys)
               )
               OR type = 'session.recorded' AND run IS NOT NULL AND revision < $final
                  AND key IN (SELECT key FROM history.session_recorded WHERE revision >= $final)""",
            final=FINAL_REVISION,
        )
        add_imports_of_erased_captures(targets)
        targets.add_citing(
            """SELECT cited FROM (SELECT unnest(evidence).ref AS cited FROM known_events)
               WHERE key_digest(cited) IN (FROM erased_keys)
               UNION SELECT writer || ':' || seq FROM history.unread WHERE erased
               -- An event that was written again without its secrets answers to its old id.
               EXCEPT SELECT key FROM known_events
               WHERE key_digest(key) NOT IN (FROM erased_keys)"""
        )
        plan, events = _plan(store, reading, targets, None)
    if plan.erased:
        carry_out(store, events)
    return sum(plan.erased.values())


def _all_repo_names(reading: Reading) -> scopes.Names:
    """With those of repos that were rolled back, which can be erased all the same."""
    recorded = reading.column("SELECT DISTINCT repo FROM known_events WHERE repo IS NOT NULL")
    return {name: name for name in recorded} | repo_names(reading)


def prepare(store: Store) -> None:
    """Make sure that the log is the only place in the home that can hold a copy."""
    for spare in store.home.log.glob(f"*/*{SPARE_SUFFIX}"):
        raise InvalidInputError(
            f"{spare} may hold a copy.", "Run `ledger verify --repair` first, or delete that file."
        )
    append_pending(store)  # Turns that wait for the log can be found only once they are in it.


def carry_out(store: Store, events: list[Event]) -> str:
    [id, *_] = store.log.append(events)
    reconcile(store)  # This reads, and catching up with an erasure is what carries it out.
    # The indexes of search and blame are gone too. They wait for their next use, or a refresh.
    with store.publishing(without=[edit_index.SNAPSHOT]):
        return id


def _plan(
    store: Store, reading: Reading, targets: Targets, matching: str | None
) -> tuple[Erasure, list[Event]]:
    reading.execute("CREATE OR REPLACE TEMPORARY TABLE selected AS SELECT writer, seq FROM targets")
    add_copies(targets)
    add_titles(targets)
    notes = untitle_notes(targets)
    selection.add_leftovers(targets)
    # Switches and erasures hold no content, and history would change without them.
    kept = [n for n, kind in event_types().items() if kind.structural and kind is not PointMarked]
    reading.execute(
        """DELETE FROM targets WHERE type IN (SELECT unnest($kept))
           OR (writer, seq) IN (SELECT (writer, seq) FROM history.unread WHERE erased)""",
        kept=kept,
    )
    heads = _heads_to_keep(reading, matching)
    files = reading.column(
        "SELECT name FROM history.input_read SEMI JOIN targets USING (writer, seq)"
    )
    digests = reading.column(
        """SELECT DISTINCT key_digest(key)
           FROM (SELECT key FROM targets UNION SELECT unnest($words::VARCHAR[]))
           WHERE key NOT IN (SELECT unnest($kept::VARCHAR[])) AND key IS NOT NULL ORDER BY 1""",
        words=[
            *captured_words(reading),
            *map(input_key, files),
            *unnamed_line_keys(reading, "targets"),
        ],
        kept=[event.key for event in (*heads, *notes)],
    )
    pieces = zip_longest(span_pieces(reading, "targets"), chunked(digests), fillvalue=())
    events: list[Event] = [EventsErased(part, keys, whoami()) for part, keys in pieces]
    return _describe(store, reading), [*events, *heads, *notes, *_refusals_to_keep(reading)]


def _heads_to_keep(reading: Reading, matching: str | None) -> list[SessionRecorded]:
    """A session whose title or folder held the text goes on without it, if any turns stay."""
    entries = reading.entries(
        EventRow,
        """FROM targets
           WHERE type = $type AND session IN (
               SELECT session FROM known_events ANTI JOIN targets USING (writer, seq)
               ANTI JOIN reverted USING (writer, seq)
           )
           QUALIFY row_number() OVER (PARTITION BY key ORDER BY revision DESC, clock, seq) = 1""",
        type=type_name(SessionRecorded),
    )
    heads = []
    for head in (entry.event for entry in entries if isinstance(entry.event, SessionRecorded)):
        cleared = {
            name: None
            for name in ("path", "title", "model", "parent", "cwd", "branch", "remote", "repo")
            if _holds(getattr(head, name), matching) or (matching is None and name == "title")
        }
        [began] = reading.column(_FIRST_TURN_LEFT, session=head.session)
        head = structs.replace(head, revision=FINAL_REVISION, time=began or head.time, **cleared)
        if not _holds(msgspec.to_builtins(head), matching):
            heads.append(head)
    return heads


def _refusals_to_keep(reading: Reading) -> list[ItemDecided]:
    """A retired fact stays so when the words that were judged go, and other words for it stay."""
    return [
        ItemDecided(old.item, old.kind, old.verdict, old.text, old.by, supersedes=old.supersedes)
        for old in reading.fetch(ItemDecided, _REFUSALS)
    ]


def _describe(store: Store, reading: Reading) -> Erasure:
    samples = reading.entries(_Sample, _SAMPLES, most=SAMPLES)
    counts = dict(reading.execute("SELECT reason, count(*) FROM targets GROUP BY reason"))
    groups = [
        Group(reason, counts[reason], [str(each) for each in samples if each.reason == reason])
        for reason in get_args(Reason)
        if reason in counts
    ]
    files = reading.column(
        """SELECT DISTINCT path FROM history.all_events
           WHERE path IS NOT NULL AND (
               session IN (SELECT session FROM targets)
               OR (writer, seq) IN (SELECT (writer, seq) FROM targets)
           ) ORDER BY 1"""
    )
    return Erasure(
        count_by_type(reading, "targets"),
        [*map(str, samples[:SAMPLES])],
        files,
        len(list(store.home.quarantine.glob("*"))),
        groups=groups,
    )


def _matches(store: Store, text: str) -> Iterator[str]:
    """Searches the log itself, so that it also finds events that no view shows."""
    # Two characters are a whole word in Chinese.
    if sum(1 + is_unspaced(c) for c in folded(text).strip()) < MIN_MATCH_CHARS:
        raise InvalidInputError(f"The text to match needs {MIN_MATCH_CHARS} characters or more.")
    # Letters and digits are never escaped, so most bodies can be ruled out without decoding.
    word = max(re.findall(r"[a-z0-9]*", folded(text)), key=len)
    for batch in store.log.batches():
        for line in batch:
            body = str(line.body, "utf-8")
            if (not body.isascii() or word in body.lower()) and line.salt is not None:
                fields = msgspec.json.decode(body)
                if _holds(fields | {"type": None}, text):
                    yield line.head.id


def _holds(value: object, text: str | None) -> bool:
    match value:
        case str() if text:
            # A tool's arguments are JSON inside a string, where the text would stand escaped.
            forms = (text, msgspec.json.encode(text).decode()[1:-1])
            return any(folded(form) in folded(value) for form in forms)
        case dict():
            return any(_holds(part, text) for part in value.values())
        case list() | tuple():
            return any(_holds(part, text) for part in value)
    return False
