"""Writes training examples as the JSON Lines that fine-tuning tools read."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import PRIVATE_FILE, replace_file
from ledger.log.secrets.values import MARKER_START
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.moments import When, period
from ledger.sharing.training import conversations, reviews
from ledger.sharing.training.examples import Example, Format
from ledger.store import Point, Store, scopes

MAX_EXAMPLE_CHARS = 48_000
FILES = SFT, DPO, PROVENANCE = "sft.jsonl", "dpo.jsonl", "provenance.jsonl"


class ExportedPairs(Struct, frozen=True):
    """`unfit` examples were too long, or would teach a model to write a redaction mark."""

    folder: str
    files: list[str]
    sft: int
    dpo: int
    duplicates: int
    unfit: int


def export_pairs(
    store: Store,
    folder: str | os.PathLike[str],
    *,
    format: Format = "trl",
    repo: scopes.Repo | None = None,
    since: When | None = None,
    until: When | None = None,
    at: Point | None = None,
    force: bool = False,
) -> ExportedPairs:
    """Write `sft.jsonl`, replies that went well, and `dpo.jsonl`, chosen and rejected replies.

    For `trl` each line carries its provenance. OpenAI's lines have no field for that, so it goes to
    `provenance.jsonl`. Files of these names are replaced only with `force`.
    """
    if format not in get_args(Format):
        raise InvalidInputError(f"There is no format {format!r}.", "Try: trl, openai.")
    target = Path(folder).expanduser().resolve()
    if target.is_file():
        raise InvalidInputError(f"{target} is a file.", "Name a folder: there are two to write.")
    if not force and (taken := [name for name in FILES if (target / name).exists()]):
        raise InvalidInputError(f"{target / taken[0]} exists.", "Add --force to replace it.")
    start, end = period(since, until)
    with store.read(at) as reading:
        chosen = scopes.resolve(repo, repo_names(reading))
        turns = conversations.read_turns(reading, chosen)
        reviewed = list(reviews.examples(reading, chosen))
    found = [
        example
        for example in (*conversations.examples(turns), *reviewed)
        if not start or (example.time and example.time >= start)
        if not end or (example.time and example.time <= end)
    ]
    fit = list(filter(_is_fit, found))
    unique: dict[str, Example] = {}
    for example in fit:
        unique.setdefault(example.id, example)
    sft = [example for example in unique.values() if not example.rejected]
    dpo = [example for example in unique.values() if example.rejected]
    files = _write_all(target, {SFT: sft, DPO: dpo}, format)
    counts = (len(sft), len(dpo), len(fit) - len(unique), len(found) - len(fit))
    return ExportedPairs(str(target), files, *counts)


def _is_fit(example: Example) -> bool:
    texts = [example.chosen, example.rejected, *(turn["content"] for turn in example.prompt)]
    differs = example.chosen.split() not in ([], example.rejected.split())
    is_short = sum(map(len, texts)) <= MAX_EXAMPLE_CHARS
    return differs and is_short and MARKER_START not in example.chosen


def _write_all(folder: Path, sets: dict[str, list[Example]], format: Format) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, examples in sets.items():
        _write(folder / name, (example.line(format) for example in examples))
    if format == "trl":
        (folder / PROVENANCE).unlink(missing_ok=True)  # It would describe lines that are gone.
        return list(sets)
    origins = (
        {"file": name, "line": number, **example.provenance()}
        for name, examples in sets.items()
        for number, example in enumerate(examples, 1)
    )
    _write(folder / PROVENANCE, origins)
    return list(FILES)


def _write(path: Path, lines: Iterable[dict[str, object]]) -> None:
    """In one step, and for its owner's eyes only: these are private conversations."""
    replace_file(path, (msgspec.json.encode(line) + b"\n" for line in lines), mode=PRIVATE_FILE)
