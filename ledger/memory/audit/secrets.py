"""Takes out of an existing log what today's rules would have kept from it.

An event that holds a secret is erased and written again redacted, in its run and under its key, so
whatever cites it still does. One that had no key gets its old id as a key. The new events come
first: a crash between the two steps leaves the secret for the next try, and loses nothing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from ledger.log.format import Line
from ledger.log.redaction import Screen, find_secrets, redacted_fields
from ledger.log.secrets.rules import RULES
from ledger.log.secrets.values import MARKER_START, CandidateValue
from ledger.memory.audit.erase import carry_out, prepare
from ledger.memory.audit.targets import Targets, span_pieces
from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.schemas.facts import fact_id
from ledger.schemas.history import EventsErased
from ledger.schemas.registry import event_types
from ledger.schemas.staleness import wording_of
from ledger.store import Store, whoami
from ledger.text.values import strings_in

SCAN_EVENTS = 2_000
Fields = dict[str, Any]


class Leak(Struct, frozen=True):
    """Where secrets stand, and the kinds that their markers will name. It holds none of them."""

    id: str
    type: str
    session: str | None
    kinds: list[str]


class SecretsErasure(Struct):
    """`dropped` of the events do not come back, as they were reverted. `id` is the erasure's."""

    leaks: list[Leak]
    dropped: int = 0
    id: str | None = None


class _Rewrite(Struct):
    line: Line
    old: Fields
    new: Fields


def erase_secrets(
    store: Store,
    *,
    dry_run: bool = False,
    confirm: Callable[[SecretsErasure], None] | None = None,
) -> SecretsErasure:
    """Replace with markers the secrets that the log still holds, and keep all around them.

    `confirm` sees the plan before anything is written, and raises to stop it.
    """
    prepare(store)
    found = list(_with_secrets(store))
    if not found:
        return SecretsErasure([])
    _keep_keys_apart(found)
    rewrites = _with_consequences(store, found)
    with store.read() as reading:
        reading.travel(reading.head, with_hidden=True)
        ids = [rewrite.line.head.id for rewrite in rewrites]
        Targets(reading).add_ids("SELECT unnest($ids::VARCHAR[])", ids=ids)
        reverted = set(
            reading.column("SELECT id FROM targets SEMI JOIN reverted USING (writer, seq)")
        )
        erasures: list[Event] = [
            EventsErased(spans, by=whoami()) for spans in span_pieces(reading, "targets")
        ]
    leaks = [leak for leak in map(_leak, rewrites) if leak.kinds]
    plan = SecretsErasure(leaks, sum(leak.id in reverted for leak in leaks))
    if dry_run:
        return plan
    if confirm:
        confirm(plan)
    by_run: defaultdict[str | None, list[Event]] = defaultdict(list)
    for rewrite in sorted(rewrites, key=lambda each: each.line.head.clock):
        if rewrite.line.head.id not in reverted:
            by_run[rewrite.line.head.run].append(_successor(rewrite))
    for run, events in by_run.items():
        store.log.append(events, run=run)
    plan.id = carry_out(store, erasures)
    return plan


def count_leaks(store: Store) -> int:
    """How many events hold something that the rules would replace."""
    return sum(1 for _ in _with_secrets(store))


def _lines(store: Store) -> Iterator[list[Line]]:
    """Switches, marks and erasures cannot be written again without changing history."""
    types = {name for name, kind in event_types().items() if not kind.structural}
    batches = store.log.batches()
    lines = (line for batch in batches for line in batch if line.salt and line.head.type in types)
    while some := list(islice(lines, SCAN_EVENTS)):
        yield some


def _with_secrets(store: Store) -> Iterator[_Rewrite]:
    screen = Screen()
    for lines in _lines(store):
        for index, rules in screen.suspects([bytes(line.body) for line in lines]):
            old = msgspec.json.decode(lines[index].body)
            if (new := redacted_fields(old, rules)) != old:
                yield _Rewrite(lines[index], old, new)


def _keep_keys_apart(found: list[_Rewrite]) -> None:
    """Keys that redaction would make equal get digits from an event's id, which tell nothing."""
    holders: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for rewrite in found:
        if key := rewrite.old.get("key"):
            holders[rewrite.new["key"]].setdefault(key, rewrite.line.head.id)
    keys = {
        old: new + sha256(id.encode()).hexdigest()[:18]
        for new, ids in holders.items()
        if len(ids) > 1
        for old, id in ids.items()
        if old != new
    }
    for rewrite in found if keys else ():
        rekeyed = _with_strings(rewrite.old, lambda text: keys.get(text, text))
        rewrite.new = redacted_fields(rekeyed, RULES)


def _with_consequences(store: Store, found: list[_Rewrite]) -> list[_Rewrite]:
    """Also the events that repeat a secret without its label, or name a fact that changes."""
    secrets = {
        secret: f"{MARKER_START}{kind}]"
        for rewrite in found
        for text in strings_in(rewrite.old)
        for start, end, kind in find_secrets(text)
        if CandidateValue(f"'{(secret := text[start:end])}'", 0).is_unmistakable()
    }
    rewrites = {rewrite.line.head.id: rewrite for rewrite in found}
    _substitute(store, rewrites, secrets)
    facts = [each for each in rewrites.values() if each.line.head.type == "fact.stated"]
    ids = {_fact_id(fact.old): _fact_id(fact.new) for fact in facts}
    ids |= {wording_of(fact.old["text"]): wording_of(fact.new["text"]) for fact in facts}
    _substitute(store, rewrites, {old: new for old, new in ids.items() if old != new})
    return list(rewrites.values())


def _substitute(store: Store, rewrites: dict[str, _Rewrite], changes: dict[str, str]) -> None:
    if not changes:
        return
    import re2

    either = "|".join(map(re.escape, sorted(changes, key=len, reverse=True)))
    is_held, pattern = re2.compile(either.encode()).search, re.compile(either)

    def changed(text: str) -> str:
        return pattern.sub(lambda old: changes[old[0]], text)

    for line in (line for lines in _lines(store) for line in lines if is_held(bytes(line.body))):
        fields = msgspec.json.decode(line.body)
        rewrite = rewrites.setdefault(line.head.id, _Rewrite(line, fields, fields))
        rewrite.new = _with_strings(rewrite.new, changed)


def _with_strings(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case dict():
            return {name: _with_strings(part, change) for name, part in value.items()}
        case list():
            return [_with_strings(part, change) for part in value]
    return value


def _successor(rewrite: _Rewrite) -> Event:
    head = rewrite.line.head
    event = msgspec.convert({"key": head.id} | rewrite.new, event_types()[head.type])
    # A turn with no time is as old as its conversation.
    if event.time or isinstance(event, MessageRecorded | ToolCalled):
        return event
    return msgspec.structs.replace(event, time=datetime.fromtimestamp(head.clock / 1e6, UTC))


def _fact_id(fields: Fields) -> str:
    return fact_id(fields.get("repo"), fields.get("agent"), fields["subject"])


def _leak(rewrite: _Rewrite) -> Leak:
    def markers(fields: Fields) -> Counter[str]:
        return Counter(re.findall(r"\[redacted:([\w-]+)", " ".join(strings_in(fields))))

    head = rewrite.line.head
    kinds = sorted(markers(rewrite.new) - markers(rewrite.old))
    if not kinds and rewrite.new.get("key") != rewrite.old.get("key"):
        kinds = ["digest"]
    return Leak(head.id, head.type, rewrite.new.get("session"), kinds)
