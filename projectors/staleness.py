"""Which facts, and other items, still agree with the code."""

from collections import Counter
from datetime import datetime

from msgspec import Struct, structs

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.schemas.staleness import Anchor, Freshness
from ledger.text.formats import counted, one_line, short

TEXT_CHARS = 160
HEADINGS: dict[Freshness, str] = {
    "stale": "Stale: left out of briefs until the code returns, or `ledger edit ID`",
    "drifting": "Drifting: still in briefs; `ledger approve ID` accepts the change",
    "fresh": "Fresh",
}

_CHECKED = {"fact": "reviewable.facts", "skill": "reviewable.skills"}
# An item's own view says which verdict holds. It may be on a former id, or on a former name.
_REPORT = """
    SELECT id, text, status, repo, verdict.*
    FROM (
        SELECT id, text, status, repo, freshness, freshness_reason AS reason,
               unnest(aliases) AS item
        FROM ({items})
    )
    JOIN freshness AS verdict USING (item, freshness, reason)
    WHERE status IN ('active', 'draft', 'contested')
      AND (repo IS NULL OR NOT $only_global AND repo = coalesce($repo, repo))
      AND coalesce($status, status) IN (status, freshness)
      AND checked BETWEEN coalesce($since, checked) AND coalesce($until, checked)
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY wording <> wording_of(text), item) = 1
    ORDER BY freshness = 'fresh', freshness = 'drifting', status, text, id
    LIMIT $limit
"""


class Standing(Struct, frozen=True):
    """`commit` is the one responsible. `checked` is when the verdict last changed."""

    id: str
    kind: str
    text: str
    status: str
    repo: str | None
    freshness: Freshness
    reason: str
    commit: str | None
    anchors: tuple[Anchor, ...]
    checked: datetime


def load(reading: Reading, selection: Selection) -> list[Standing]:
    """Return the selected items that were checked against the code, with their freshness."""
    reading.copy("freshness")  # The items' views need it too.
    kinds = reading.column("SELECT DISTINCT kind FROM freshness")
    # Each kind's view is expensive to plan, so one that has no verdicts is left out.
    items = " UNION ALL ".join(
        f"SELECT id, aliases, text, status, repo, freshness, freshness_reason FROM {view}"
        for kind, view in _CHECKED.items()
        if kind in kinds
    )
    if not items:
        return []
    return reading.fetch(Standing, _REPORT.format(items=items), **structs.asdict(selection))


def render(report: list[Standing]) -> str:
    if not report:
        return "No verdicts. `ledger check` compares a repo's facts with its checkout."
    return "\n\n".join([*sections(report), totals(report)])


def sections(report: list[Standing]) -> list[str]:
    """Format the report as one block of text for each degree of freshness."""
    return [
        "\n".join([heading, *entries])
        for freshness, heading in HEADINGS.items()
        if (entries := [_entry(entry) for entry in report if entry.freshness == freshness])
    ]


def totals(report: list[Standing]) -> str:
    """Summarize in one sentence how many items have each degree of freshness."""
    counts = Counter(entry.freshness for entry in report)
    kinds = {entry.kind for entry in report}
    total = counted(len(report), f"anchored {kinds.pop() if len(kinds) == 1 else 'item'}")
    return f"{total}: " + ", ".join(f"{counts[name]:,} {name}" for name in reversed(HEADINGS)) + "."


def _entry(entry: Standing) -> str:
    labels = [label for label in (entry.kind, entry.status) if label not in ("fact", "active")]
    id, label = short(entry.id), f"({', '.join(labels)}) " if labels else ""
    line = f"  {id}  {label}{one_line(entry.text, TEXT_CHARS)}"
    if entry.freshness == "fresh":
        return line
    commit = f"commit {short(entry.commit)}" if entry.commit else "no commit"
    return f"{line}\n  {' ' * len(id)}  └ {one_line(entry.reason)} ({commit})"


VIEW = View(
    "Fresh, drifting and stale facts, with the reason and the commit",
    load,
    render,
    items=lambda report: (Item(entry.id, entry.text, entry.freshness) for entry in report),
    takes=("since", "until", "status", "limit"),
)
