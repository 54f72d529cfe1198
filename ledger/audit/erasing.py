"""Making content go away: from the log, its copies and descendants, and every view of any time."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

import msgspec
from msgspec import Struct, structs

from ledger.audit.copies import add_copies, captured_words
from ledger.audit.targets import Targets, count_by_type, in_pieces, span_pieces
from ledger.errors import InvalidInputError, NotFoundError
from ledger.knowledge.reconciling import reconcile
from ledger.log.surveying import SPARE_SUFFIX
from ledger.projectors.engine.gist import gist
from ledger.projectors.engine.names import find
from ledger.projectors.engine.reading import Entry, Reading
from ledger.projectors.engine.text import one_line
from ledger.schemas.base import Event, type_name
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.history import EventsErased, PointMarked
from ledger.schemas.registry import event_types
from ledger.sources.keys import input_key
from ledger.store import Store, whoami

MIN_MATCH_CHARS = 3
SAMPLES = 8
SAMPLE_CHARS = 100
_FINAL_REVISION = 2**62

# A harvested instruction is the user's own sentence, so the message that it came from is a copy.
_SAID_VERBATIM = """
    id IN (
        SELECT message.id
        FROM (
            SELECT text, unnest(evidence).ref AS cited
            FROM live.fact_stated SEMI JOIN targets USING (writer, seq)
        ) AS fact
        JOIN live.message_recorded AS message ON message.ref = cited
        WHERE contains(lower(message.text), lower(rtrim(fact.text, '.')))
    )
"""


class Erasure(Struct):
    """What goes, counted by type, with a few `samples`. `id` is None if nothing was written.

    `source_files` still hold the content, and so may the `quoted` turns that an erased statement
    cited. `quarantined` files are deleted, since any of them may hold a copy.
    """

    erased: dict[str, int]
    samples: list[str]
    source_files: list[str]
    quoted: int
    quarantined: int
    id: str | None = None


def erase(
    store: Store,
    target: str | None = None,
    *,
    matching: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[Erasure], None] | None = None,
) -> Erasure:
    """Erase an event, fact, conversation, run or source, or all that holds a text, for good.

    A source is a path that was ingested, or a name such as `chatgpt`. `matching` ignores case.
    `confirm` sees the plan before anything is written, and raises to stop it.
    """
    if (target is None) == (matching is None):
        raise InvalidInputError("Say what to erase.", "Give either an id or source, or --matching.")
    for spare in store.home.log.glob(f"*/*{SPARE_SUFFIX}"):
        raise InvalidInputError(
            f"{spare} may hold a copy.", "Run `ledger verify --repair` first, or delete that file."
        )
    matched = [] if matching is None else list(_matches(store, matching))
    with store.read() as reading:
        reading.travel(reading.head, with_hidden=True)
        targets = Targets(reading)
        if target is None:
            targets.add("id IN (SELECT unnest($ids::VARCHAR[]))", ids=matched)
        else:
            _add_target(reading, targets, target)
        plan, events = _plan(store, reading, targets, matching)
    if not plan.erased and target is not None:
        raise InvalidInputError(
            f"There is nothing to erase in {target}: it is erased already, or holds no content."
        )
    if plan.erased and not dry_run:
        if confirm:
            confirm(plan)
        plan.id = _carry_out(store, events)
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
               )""",
            final=_FINAL_REVISION,
        )
        targets.add_citing(
            """SELECT cited FROM (SELECT unnest(evidence).ref AS cited FROM known_events)
               WHERE key_digest(cited) IN (FROM erased_keys)
               UNION SELECT writer || ':' || seq FROM history.unread WHERE erased"""
        )
        plan, events = _plan(store, reading, targets, None)
    if plan.erased:
        _carry_out(store, events)
    return sum(plan.erased.values())


def _carry_out(store: Store, events: list[Event]) -> str:
    [id, *_] = store.log.append(events)
    reconcile(store)  # This reads, and catching up with an erasure is what carries it out.
    store.refresh()
    return id


def _add_target(reading: Reading, targets: Targets, target: str) -> None:
    try:
        named = find(reading, target)
    except NotFoundError:
        if not _add_source(targets, target):
            raise
    else:
        targets.add_named(named)
        if named.kind == "fact":
            targets.add(_SAID_VERBATIM)


def _add_source(targets: Targets, source: str) -> int:
    def at_path(column: str) -> str:
        return f"({column} = $path OR {column} ^@ ($path || '/') OR {column} ^@ ($path || '!'))"

    own = f"FROM history.all_events WHERE source = $source OR {at_path('path')}"
    return targets.add(
        f"""(writer, seq) IN (SELECT (writer, seq) {own}) OR session IN (SELECT session {own})
            OR id IN (SELECT id FROM live.input_read WHERE {at_path("name")})""",
        source=source.lower(),
        path=os.path.abspath(os.path.expanduser(source)).rstrip("/") if source else None,
    )


def _plan(
    store: Store, reading: Reading, targets: Targets, matching: str | None
) -> tuple[Erasure, list[Event]]:
    add_copies(targets)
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
        words=[*captured_words(reading), *map(input_key, files)],
        kept=[head.key for head in heads],
    )
    pieces = zip_longest(span_pieces(reading, "targets"), in_pieces(digests), fillvalue=())
    events: list[Event] = [EventsErased(part, keys, whoami()) for part, keys in pieces]
    return _describe(store, reading), [*events, *heads]


def _heads_to_keep(reading: Reading, matching: str | None) -> list[SessionRecorded]:
    """A session whose title or folder held the text goes on without it, if any turns stay."""
    entries = reading.entries(
        Entry,
        """FROM targets
           WHERE type = $type AND session IN (
               SELECT session FROM known_events ANTI JOIN targets USING (writer, seq)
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
        head = structs.replace(head, revision=_FINAL_REVISION, **cleared)
        if not _holds(msgspec.to_builtins(head), matching):
            heads.append(head)
    return heads


def _describe(store: Store, reading: Reading) -> Erasure:
    samples = reading.entries(
        Entry,
        """FROM targets
           ORDER BY row_number() OVER (PARTITION BY type ORDER BY clock, seq), clock, seq
           LIMIT $most""",
        most=SAMPLES,
    )
    files = reading.column(
        """SELECT DISTINCT path FROM history.all_events
           WHERE path IS NOT NULL AND (
               session IN (SELECT session FROM targets)
               OR (writer, seq) IN (SELECT (writer, seq) FROM targets)
           ) ORDER BY 1"""
    )
    [quoted] = reading.column(
        """SELECT count(*) FROM (
               SELECT ref FROM (SELECT unnest(evidence, recursive := true) FROM targets)
               WHERE quote <> '' EXCEPT SELECT ref FROM targets
           )"""
    )
    return Erasure(
        count_by_type(reading, "targets"),
        [f"{entry.id} {one_line(gist(entry), SAMPLE_CHARS)}" for entry in samples],
        files,
        quoted,
        len(list(store.home.quarantine.glob("*"))),
    )


def _matches(store: Store, text: str) -> Iterator[str]:
    """Searches the log itself, so that it also finds events that no view shows."""
    if len(text.strip()) < MIN_MATCH_CHARS:
        raise InvalidInputError(f"The text to match needs {MIN_MATCH_CHARS} characters or more.")
    # Letters and digits are never escaped, so most bodies can be ruled out without decoding.
    word = max(re.findall(r"[a-z0-9]*", text.casefold()), key=len)
    for batch in store.log.batches():
        for line in batch:
            body = str(line.body, "utf-8")
            if word in body.casefold() and line.salt is not None:
                fields = msgspec.json.decode(body)
                if _holds(fields | {"type": None}, text):
                    yield line.head.id


def _holds(value: object, text: str | None) -> bool:
    match value:
        case str() if text:
            # A tool's arguments are JSON inside a string, where the text would stand escaped.
            forms = (text, msgspec.json.encode(text).decode()[1:-1])
            return any(form.casefold() in value.casefold() for form in forms)
        case dict():
            return any(_holds(part, text) for part in value.values())
        case list() | tuple():
            return any(_holds(part, text) for part in value)
    return False
