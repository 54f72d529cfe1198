"""What became of sessions' edits, in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

FATES = {
    "landed": "its edits were committed and mostly stand",
    "rewritten": "its edits were mostly rewritten since",
    "reverted": "its edits were reverted",
    "uncommitted": "its edits were not committed",
}


def dropped_work(reading: "Reading") -> dict[str, str]:
    """The fate of each session whose work does not stand."""
    is_traced = reading.has_any("history.work_traced")
    return dict(reading.execute("FROM dropped_work")) if is_traced else {}
