"""What each batch of a study cost, and how much it changed."""

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.studies import find_study
from ledger.text.formats import counted, one_line, table

THEMES_CHARS = 60

_GROWTH = """
    WITH edits AS (FROM claim_edits WHERE study = $study), changes AS (
        SELECT run, count(*) AS edits, count(*) FILTER (op = 'add') AS added,
               count(*) FILTER (op = 'confirm') AS confirmed,
               count(*) FILTER (op = 'revise') AS revised,
               count(*) FILTER (op = 'contradict') AS contradicted,
               count(*) FILTER (op = 'retire') AS retired, sum(length(text)) AS changed_chars,
               sum(stands::INT - stood::INT) AS gained
        FROM (
            SELECT *, op <> 'retire' AS stands,
                   lag(stands, 1, false) OVER (PARTITION BY claim ORDER BY turn) AS stood
            FROM edits
        )
        GROUP BY run
    ), themes AS (
        SELECT run, list(theme ORDER BY theme) AS new_themes
        FROM (SELECT theme, arg_min(run, turn) AS run FROM edits WHERE theme NOTNULL GROUP BY 1)
        GROUP BY run
    )
    SELECT batch, run, recorded AS time, reader, phase, confidence, len(items) AS items,
           input_tokens, output_tokens, measured, duration_ms, refused,
           coalesce(new_themes, []) AS new_themes,
           coalesce(COLUMNS('^(edits|added|confirmed|revised|contradicted|retired|changed.*)$'), 0)
               AS '\\1',
           coalesce(sum(gained) OVER (ORDER BY batch, clock, writer), 0) AS claims
    FROM live.batch_read LEFT JOIN changes USING (run) LEFT JOIN themes USING (run)
    WHERE study = $study
    ORDER BY batch, clock, writer
"""


class BatchGrowth(Struct, frozen=True):
    """One batch. `claims` stood after it, and `changed_chars` is the length of its new wordings."""

    batch: int
    run: str
    reader: str
    phase: str
    confidence: float | None
    items: int
    input_tokens: int
    output_tokens: int
    measured: bool
    duration_ms: int
    edits: int
    added: int
    confirmed: int
    revised: int
    contradicted: int
    retired: int
    refused: int
    changed_chars: int
    claims: int
    new_themes: list[str]


def steps(reading: Reading, study: str) -> list[BatchGrowth]:
    """Return how a study's document grew with each batch."""
    return reading.fetch(BatchGrowth, _GROWTH, study=study)


def change(step: BatchGrowth) -> str:
    """Such as `3 added, 1 revised`."""
    kinds = ("added", "confirmed", "revised", "contradicted", "retired")
    counts = {kind: getattr(step, kind) for kind in kinds}
    counts |= {"moved": step.edits - sum(counts.values()), "refused": step.refused}
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count) or "nothing new"


def tokens(step: BatchGrowth) -> str:
    """Format a batch's input and output tokens, with `~` if they are estimates."""
    return f"{'' if step.measured else '~'}{step.input_tokens:,}/{step.output_tokens:,}"


def load(reading: Reading, selection: Selection) -> list[BatchGrowth]:
    """Return the growth of the selected study, over its last `limit` batches."""
    return steps(reading, find_study(reading, selection.name).study)[-(selection.limit or 0) :]


def render(found: list[BatchGrowth]) -> str:
    if not found:
        return "No batch has been read yet. Run `ledger study`."
    header = ["BATCH", "RUN", "PHASE", "ITEMS", "TOKENS IN/OUT", "TIME", "CLAIMS", "CHANGE"]
    rows = (
        [
            *(step.batch, step.run, step.phase, step.items, tokens(step)),
            *(f"{step.duration_ms / 1000:.1f} s", step.claims, change(step)),
            one_line(", ".join(step.new_themes), THEMES_CHARS),
        ]
        for step in found
    )
    estimated = (
        "" if all(step.measured for step in found) else "\n~ Estimated from the text's size."
    )
    return table([*header, "NEW THEMES"], rows) + estimated


VIEW = View(
    "What each batch of a study cost and changed",
    load,
    render,
    lambda found: (
        Item(s.run, f"Batch {s.batch}, {counted(s.items, 'item')}: {change(s)}", s.phase)
        for s in found
    ),
    takes=("name", "limit"),
)
