"""Writing a study out as a folder of Markdown and JSON."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import PRIVATE_FOLDER, replace_file
from ledger.projectors import archive, growth, notes, profile, relationships, timeline
from ledger.projectors import understanding as document
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.projectors.studies import Checkpoint, find_study
from ledger.store import Point, Store

CHECKPOINT = "checkpoint.json"
_NOTES = "notes/batch-[0-9][0-9][0-9][0-9]*.md"


class ExportedStudy(Struct, frozen=True):
    study: str
    folder: str
    files: list[str]


def export_study(
    store: Store,
    folder: str | os.PathLike[str],
    name: str | None = None,
    *,
    tags: Sequence[str] = (),
    at: Point | None = None,
) -> ExportedStudy:
    """Write a study to a new folder, or over its earlier export. `tags` are hashtags to measure."""
    root = Path(folder).expanduser().resolve()
    with store.read(at) as reading:
        study = find_study(reading, name).study
        files = _files(reading, Selection(name=study), tags)
    _check(root, study)
    root.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    for stale in root.glob(_NOTES):  # Its batch may have been erased since.
        stale.unlink()
    for path, text in files.items():
        target = root / path
        target.parent.mkdir(exist_ok=True)
        replace_file(target, f"{text}\n".encode())
    return ExportedStudy(study, str(root), list(files))


def _files(reading: Reading, study: Selection, tags: Sequence[str]) -> dict[str, str]:
    understood = document.load(reading, study)
    counts = archive.load(reading, Selection(name=" ".join(tags)))
    files = {
        CHECKPOINT: _json(understood.checkpoint),  # First, since it marks the folder as ours.
        "UNDERSTANDING.md": document.render(understood),
        "artifacts/understanding.json": _json(understood),
        "artifacts/growth.json": _json(growth.load(reading, study)),
        "artifacts/archive.md": archive.render(counts),
        "artifacts/metrics.json": _json(counts),
        "artifacts/media_manifest.json": _json(archive.media_manifest(reading)),
    }
    for view in (profile.VIEW, timeline.VIEW, relationships.VIEW):
        synthesis = view.load(reading, study)
        files[f"artifacts/{synthesis.kind}.md"] = view.render(synthesis)
    for written in notes.load(reading, study):
        path = f"notes/batch-{written.batch:04}.md"  # Two machines may each have read a batch 7.
        files[path] = "\n\n".join(filter(None, (files.get(path), notes.render_one(written))))
    return files


def _check(root: Path, study: str) -> None:
    if not root.exists() or not any(root.iterdir()):
        return
    try:
        earlier = msgspec.json.decode((root / CHECKPOINT).read_bytes(), type=Checkpoint).study
    except (OSError, ValueError):
        earlier = None
    if earlier != study:
        raise InvalidInputError(
            f"{root} holds files that are not an export of the study {study}.",
            "Name a new or empty folder.",
        )


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
