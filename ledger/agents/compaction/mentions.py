"""The files that a conversation has seen named, in a listing, an error or a remark."""

import re
import string
from collections.abc import Sequence

from ledger.agents.compaction.entries import ArchiveEntry, Counter

MAX_PATH_CHARS = 200
READ_WEIGHT = 0.3
"""What a file's content names matters less than what the agent looked for or spoke of."""

_IN_PATH = (string.ascii_letters + string.digits + "._-/~@+").encode()
_PATH_BYTES = bytes(byte if byte in _IN_PATH else ord(" ") for byte in range(256))
_EXTENSION = re.compile(rb"\.[a-z][a-z0-9]{0,5}\.? ")


def paths_in(text: str) -> list[str]:
    """Each word that ends as a file's name does, once, in order."""
    # Searching for the rare end of a path is many times quicker than for its start.
    data = text.encode(errors="replace").translate(_PATH_BYTES) + b" "
    ends = (found.end() - 1 for found in _EXTENSION.finditer(data))
    words = dict.fromkeys(data[data.rfind(b" ", 0, end) + 1 : end] for end in ends)
    return [
        word.decode().rstrip(".")
        for word in words
        if len(word) <= MAX_PATH_CHARS and not word.startswith(b"//")
    ]


def mentions(entries: Sequence[ArchiveEntry], room: int, count: Counter) -> list[str]:
    """Those that fit, of the files that no call used: the most often and lately named first."""
    scores: dict[str, float] = {}
    for place, entry in enumerate(entries, 1):
        weight = (READ_WEIGHT if entry.action == "read" else 1) * (1 + place / len(entries))
        values = [value for value in entry.arguments.values() if isinstance(value, str)]
        for path in paths_in(" ".join([*values, entry.text])):
            scores[path] = scores.get(path, 0) + weight
    # A name with no folder may as well be `user.name`, and could not be opened anyway.
    found = [path for path in scores if re.match(r"(?!\.\.\.).*\w/.*\w\.\w+$", path)]
    found.sort(key=lambda path: -scores[path] / (len(path) + 20))
    used = "\n".join({entry.target for entry in entries if entry.action in ("read", "edit")})
    chosen = []
    for path in (path for path in found if path not in used):
        if (room := room - count(f"- {path}\n")) < 0:
            break
        chosen.append(path)
    return chosen
