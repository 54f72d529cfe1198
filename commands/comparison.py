"""Two runs side by side, as text for people."""

from collections.abc import Callable, Iterator
from difflib import unified_diff
from typing import TYPE_CHECKING

from ledger.text.formats import one_line, short, table

if TYPE_CHECKING:
    from ledger.pipeline.comparison import RunComparison
    from ledger.pipeline.outcomes import RunOutput, Side

CHANGES_SHOWN = 20
LINE_CHARS = 200

_MEASURES: dict[str, Callable[["Side"], object]] = {
    "made by": lambda side: ", ".join(side.models) or "-",
    "items": lambda side: f"{side.entries:,}",
    "tokens in": lambda side: f"{side.input_tokens:,}",
    "tokens out": lambda side: f"{side.output_tokens:,}",
    "model time": lambda side: f"{side.duration_ms / 1000:,.1f} s",
    "failed": lambda side: side.failed,
    "facts without evidence": lambda side: side.dropped,
    "like facts you approved": lambda side: side.approved,
    "like facts you rejected": lambda side: side.rejected,
}


def render_comparison(comparison: "RunComparison") -> str:
    sides = comparison.before, comparison.after
    measures = table(
        ["", *(side.run or "before" for side in sides)],
        ([name, *map(measure, sides)] for name, measure in _MEASURES.items()),
    )
    totals = (
        f"{len(comparison.gained):,} gained, {len(comparison.lost):,} lost, "
        f"{len(comparison.reworded):,} reworded, {comparison.unchanged:,} unchanged."
    )
    return "\n".join([*_changes(comparison), measures, "", totals])


def _changes(comparison: "RunComparison") -> Iterator[str]:
    def head(sign: str, entry: "RunOutput") -> str:
        verdict = comparison.verdicts.get(entry.id)
        return f"{sign} [{short(entry.id)}] {entry.kind}{f' (you {verdict} it)' * bool(verdict)}:"

    def foremost(entry: "RunOutput") -> tuple[bool, bool]:
        return entry.id not in comparison.verdicts, entry.kind != "fact"

    for sign, entries in (("+", comparison.gained), ("-", comparison.lost)):
        for entry in sorted(entries, key=foremost)[:CHANGES_SHOWN]:
            yield f"{head(sign, entry)} {one_line(entry.text, LINE_CHARS)}"
        yield from _rest(len(entries))
    for pair in sorted(comparison.reworded, key=lambda pair: foremost(pair.before))[:CHANGES_SHOWN]:
        yield head("~", pair.after)
        _, _, *lines = unified_diff(pair.before.text.split("\n"), pair.after.text.split("\n"), n=0)
        for line in (line for line in lines if line[0] != "@" and line[1:].strip()):
            text = one_line(line[1:].removeprefix("- "), LINE_CHARS)
            yield f"    {'was' if line[0] == '-' else 'now'}: {text}"
    yield from _rest(len(comparison.reworded))


def _rest(count: int) -> Iterator[str]:
    if count > CHANGES_SHOWN:
        yield f"  and {count - CHANGES_SHOWN:,} more; --json lists all."
    if count:
        yield ""
