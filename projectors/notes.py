"""What a study's reader wrote down after each batch."""

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.studies import find_study
from ledger.text.markdown import literal


class Notes(Struct, frozen=True):
    id: str
    batch: int
    run: str
    phase: str
    reader: str
    assessment: str
    notes: str
    reflection: str
    next_focus: str


def load(reading: Reading, selection: Selection) -> list[Notes]:
    """Return the reader's notes on the selected study's latest batches."""
    latest = reading.fetch(
        Notes,
        """SELECT study_notes.*, phase, reader FROM study_notes JOIN live.batch_read USING (run)
           WHERE study_notes.study = $study
           ORDER BY study_notes.batch DESC, study_notes.clock DESC LIMIT $limit""",
        study=find_study(reading, selection.name).study,
        limit=selection.limit,
    )
    return latest[::-1]


def render_one(notes: Notes) -> str:
    """Format one batch's notes as Markdown."""
    parts = {
        "Before reading": notes.assessment,
        "Notes": notes.notes or "Nothing new.",
        "Reflection": notes.reflection,
        "Next focus": notes.next_focus,
    }
    lines = [f"## Batch {notes.batch} ({notes.phase})"]
    lines += [f"Read by {literal(notes.reader)} in run {notes.run}. [{notes.id}]"]
    for label, text in parts.items():
        if text:
            lines.append(f"**{label}:** " + "\n".join(map(literal, text.splitlines())))
    return "\n\n".join(lines)


VIEW = View(
    "A study's notes, batch by batch",
    load,
    lambda found: "\n\n".join(map(render_one, found)) or "No notes yet. Run `ledger study`.",
    lambda found: (Item(each.id, f"Batch {each.batch}: {each.notes}") for each in found),
    takes=("name", "limit"),
)
