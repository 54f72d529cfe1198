"""What this machine has applied, and how far those files have followed the log.

It is in `state/`, not in the log: no event from another machine can aim a write.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.schemas.base import Frontier

LOCK = "apply"
"""It is taken inside a reading, so that no older state of the views is written over a newer."""


class Receipt(Struct, frozen=True):
    """What this machine applied to one checkout. Only release 0.1.0 noted `skills`."""

    repo: str
    targets: list[str]
    skills: list[str]


class AppliedPosition(Struct, frozen=True):
    """The state of the log that the applied files were last written from."""

    stamp: str
    frontier: Frontier


def receipts(home: Home) -> dict[str, Receipt]:
    """Return the record of what `apply` wrote into each checkout."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_receipts_path(home).read_bytes(), type=dict[str, Receipt])
    return {}


def save_receipt(home: Home, root: Path, receipt: Receipt) -> None:
    """The caller holds `LOCK`."""
    if (known := receipts(home)).get(str(root)) != receipt:
        home.publish(_receipts_path(home), msgspec.json.encode(known | {str(root): receipt}))


def progress(home: Home) -> AppliedPosition | None:
    """Return the log position that the applied files reflect, or None if unknown."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_progress_path(home).read_bytes(), type=AppliedPosition)
    return None


def save_progress(home: Home, reached: AppliedPosition) -> None:
    home.publish(_progress_path(home), msgspec.json.encode(reached))


def _receipts_path(home: Home) -> Path:
    return home.state / "applied.json"


def _progress_path(home: Home) -> Path:
    return home.state / "applied-through.json"
