"""The rows of the view `repo_lookup`, which snapshots hold so that hooks need no database.

Beside the names of repos it has marks: a prefix, and then a visit, a given name, or the name that
a link or a person's decision was about.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

Names = Mapping[str, str]
"""Every known name, and each mark below, with the repo that it stands for."""

SEEN, NAME, VACATED = "seen:", "name:", "vacated:"
JOINED, SPLIT, UNDONE = "joined:", "split:", "undone:"
MARKS = (SEEN, NAME, VACATED, JOINED, SPLIT, UNDONE)


class Visit(NamedTuple):
    """A row of `repo_visits`. `created_ns` is 0 if only a session tells of the folder."""

    name: str
    folder: str
    seen: int
    created_ns: int
    first_commit: str | None
    pushed: bool


def visits(names: Iterable[str]) -> list[Visit]:
    """Decode the visits that are stored among a repo's names."""
    rows = ",".join(name.removeprefix(SEEN) for name in names if name.startswith(SEEN))
    return msgspec.json.decode(f"[{rows}]", type=list[Visit])
