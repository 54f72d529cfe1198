"""The files that tool calls named, as files of the checkout."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

from msgspec import Struct

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.history.tallies import latest_first
from ledger.analysis.session_turns import Sighting
from ledger.codebase.symbols import is_source

_FILE = re.compile(r"((?:[\w.-]+/)*[\w.-]+\.\w+)(?:`?:(\d{1,6}))?")


class FileSighting(Struct, frozen=True, array_like=True, gc=False):
    """The subject of `sighting` is a path as a call named it, in a session that began in `cwd`."""

    sighting: Sighting
    cwd: str


def by_file(code: Checkout, seen: Iterable[FileSighting]) -> dict[str, list[Sighting]]:
    """For each file, one sighting for each call, latest first."""
    file_of = cache(partial(_file_of, code))
    found: dict[str, dict[str, Sighting]] = defaultdict(dict)
    for each in seen:
        if path := file_of(each.cwd, each.sighting.subject):
            found[path][each.sighting.ref] = each.sighting
    return {path: latest_first(of_call.values()) for path, of_call in found.items()}


def sources_named(code: Checkout, text: str) -> dict[str, int]:
    """The sources that a text names beyond doubt, each with the line that it gives, or 0."""
    named = ((_ending_like(code, name), at) for name, at in _FILE.findall(text) if is_source(name))
    return {found[0]: int(line or 0) for found, line in named if len(found) == 1}


def _ending_like(code: Checkout, name: str) -> list[str]:
    """A whole path may begin in somebody else's clone."""
    parts = name.split("/")
    tails = ("/".join(parts[start:]) for start in range(1, len(parts) - 1))
    return list(code.tree.ending_in(name)) or [t for t in tails if t in code.tree.files][:1]


def is_among(path: str, targets: Iterable[str]) -> bool:
    """Whether one of these calls' targets is the file, in whichever clone or folder they ran."""
    slashed = (target.replace("\\", "/") for target in targets)
    return any(path in target or path.endswith(f"/{target}") for target in slashed)


def _file_of(code: Checkout, cwd: str, named: str) -> str | None:
    """The call may have run in another clone, or in a subfolder."""
    named, cwd = named.replace("\\", "/"), cwd.replace("\\", "/")
    is_absolute = named.startswith("/") or named[1:3] == ":/"
    whole = named if is_absolute else f"{cwd}/{named.removeprefix('./')}"
    if (here := whole.removeprefix(f"{code.root}/")) in code.tree.files:
        return here
    if not whole.startswith(f"{cwd}/"):
        return None
    # The top of that clone is the conversation's folder, or one above it.
    parts = whole.split("/")
    tails = ("/".join(parts[start:]) for start in range(1, cwd.count("/") + 2))
    return next((tail for tail in tails if tail in code.tree.files), None)
