"""Commands that look after the store."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present, say
from ledger.commands.parameters import Option
from ledger.errors import InvalidInputError
from ledger.log.survey import SPARE_SUFFIX, LogProblem
from ledger.schemas.history import Span
from ledger.schemas.integrity import span_name
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.memory.audit.repair import Repair
    from ledger.memory.audit.verify import Verification

MAX_LISTED = 20


def verify(
    head: Annotated[
        bool, Option("--head", help="If the log is intact, print its head, to save elsewhere.")
    ] = False,
    against: Annotated[
        str | None,
        Option(metavar="HEAD", help="Also check against a saved head, or a file that holds one."),
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Repair the log, dropping only what cannot be read.")
    ] = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Check every byte of the log. Exits 0 only if it is intact.

    Finds changed bytes, and lines or segments that were removed, repeated or reordered.

    Example: `ledger verify --head > head.txt`, and later `ledger verify --against head.txt`
    """
    if repair and (head or against is not None):
        raise InvalidInputError(
            "--repair does not go with --head or --against.", "Repair first, then verify."
        )
    if repair:
        done = Ledger().repair(confirm=lambda found: _ask(found, yes))
        present(done, as_json, _render_repair)
        raise SystemExit(0 if done.after.whole else 1)
    found = Ledger().verify(against=against and _kept_head(against))
    if head and not as_json:
        note(_render(found))
        say("\n".join(found.head) if found.whole else "")
    else:
        present(found, as_json, _render)
    raise SystemExit(0 if found.whole else 1)


def rebuild(as_json: options.AsJson = False) -> None:
    """Discard every view and replay the log into new ones.

    The log is not changed, and no model is called.

    Example: `ledger rebuild`
    """
    count = Ledger().rebuild()
    present({"events": count}, as_json, lambda _: f"Replayed {counted(count, 'event')}.")


def _kept_head(given: str) -> str:
    if ":" in given and not os.path.exists(given):
        return given
    return Path(given).read_text("utf-8-sig", "replace")


def _ask(found: "Verification", yes: bool) -> None:
    places = _listed([*found.problems, *found.unfinished_writes])
    note("\n".join(["To be repaired:", *places, _cost(found)]))
    confirm("Repair the log?", yes)


def _render(found: "Verification") -> str:
    lines = []
    if found.problems:
        lines += [f"The log is damaged in {counted(len(found.problems), 'place')}:"]
        lines += [*_listed(found.problems), "", _cost(found)]
        if found.would_lose:
            spare = f"backup{SPARE_SUFFIX}"
            lines += [f"If a backup has them, first copy its segment into that folder as {spare}."]
        lines += ["To repair it, run `ledger verify --repair`."]
    if found.departures:
        lines += ["The log does not agree with the kept head:", *_listed(found.departures), ""]
        lines += ["Restore it from a backup. If you know why it changed, keep a new head instead."]
    if found.whole and found.events:
        size = f"{counted(found.events, 'event')} in {counted(found.segments, 'segment')}"
        lines += [f"The log is whole: {size}."]
    elif found.whole:
        lines += [f"There are no events in {found.log} yet."]
    return "\n".join([*lines, *_remarks(found)])


def _remarks(found: "Verification") -> Iterator[str]:
    if found.lost:
        yield f"Lost to damage, and recorded by a repair: {_named(found.lost)}."
    if found.erased:
        yield f"Erased on request: {counted(found.erased, 'event')}."
    if found.unknown_types:
        types = ", ".join(f"{name} ({count:,})" for name, count in found.unknown_types.items())
        yield f"Kept, but unknown to this release: {types}."
    for write in found.unfinished_writes:
        yield f"{write.path}, byte {write.offset}: {write.reason}. It does not count."


def _render_repair(done: "Repair") -> str:
    if done.after == done.before and done.after.whole:
        return f"{_render(done.after)}\nThere is nothing to repair."
    kept = [f"The bytes that were taken out are in {path}" for path in done.quarantined]
    return "\n".join([_render(done.after), *kept])


def _cost(found: "Verification") -> str:
    if not found.would_lose:
        return "A repair loses no event."
    return f"A repair gives up {_named(found.would_lose)}, records that, and keeps all else."


def _listed(problems: Sequence[LogProblem]) -> Iterator[str]:
    for problem in problems[:MAX_LISTED]:
        yield f"  {problem.path}, byte {problem.offset}: {problem.reason}"
    if len(problems) > MAX_LISTED:
        yield f"  and {len(problems) - MAX_LISTED:,} more, which --json lists"


def _named(spans: Sequence[Span]) -> str:
    count = sum(span.size for span in spans)
    names = ", ".join(map(span_name, spans[:MAX_LISTED]))
    return f"{counted(count, 'event')} ({names}{', …' if len(spans) > MAX_LISTED else ''})"
