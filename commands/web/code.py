"""A repo's branches and where the work on one stands; its files, and who wrote their lines."""

from collections import defaultdict
from typing import TYPE_CHECKING

from msgspec import structs

from ledger.api import Ledger
from ledger.commands.web.reads import Asked, OfItem, keyed
from ledger.commands.web.shapes import page_of, prose

if TYPE_CHECKING:
    from ledger.memory.blame.blame import Stretch

PAGE_STRETCHES = 200

_BRANCHES = """
    SELECT worked.branch, count(*) AS sessions, max(worked.time) AS time
    FROM session_branches AS worked JOIN session_heads ON id = session_id
    WHERE repo = $repo AND parent IS NULL
    GROUP BY ALL
    ORDER BY time DESC NULLS LAST, worked.branch
"""


class OfBranch(Asked, frozen=True):
    branch: str


def branches(ledger: Ledger, asked: Asked) -> object:
    return [row | keyed(row["branch"]) for row in ledger.sql(_BRANCHES, repo=asked.repo)]


def resume(ledger: Ledger, asked: OfBranch) -> object:
    """What an agent is given, with the ids that it cites, for the page to link."""
    state = ledger.resume(repo=asked.repo, branch=asked.branch, at=asked.at)
    return {"prose": prose(state.markdown), "sessions": [each.id for each in state.sessions]}


def files(ledger: Ledger, asked: Asked) -> object:
    found = ledger.tracked_files(repo=asked.repo or ".")
    listed = [keyed(file.path) | {"sessions": file.sessions} for file in found.files]
    return {"checkout": found.checkout, "files": listed}


def blame(ledger: Ledger, asked: OfItem) -> object:
    """With `focus`, the page that holds the stretch which starts at that line."""
    found = ledger.blame(asked.id)
    texts = {line.line: line.text for line in found.lines}
    places = (place for place, it in enumerate(found.stretches) if str(it.first) == asked.focus)
    number = next((place // PAGE_STRETCHES + 1 for place in places), asked.page)
    page = page_of(found.stretches, number, PAGE_STRETCHES)
    rows = [
        structs.asdict(each) | {"lines": [texts[n] for n in range(each.first, each.last + 1)]}
        for each in page.rows
    ]
    return {
        "page": structs.replace(page, rows=rows),
        "lessons": found.lessons,
        "authors": _authors(found.stretches),
    }


def _authors(stretches: "list[Stretch]") -> list[object]:
    """The conversations behind a whole file, those with most lines first.

    Each comes as the stretch that says most about it, with the `spans` of all that it wrote.
    """
    written = defaultdict(list)
    for each in stretches:
        if each.session:
            written[each.session].append(each)
    return [
        structs.asdict(max(own, key=lambda it: (bool(it.request), _lines([it]))))
        | {"count": _lines(own), "spans": [(it.first, it.last) for it in own]}
        for own in sorted(written.values(), key=_lines, reverse=True)
    ]


def _lines(stretches: "list[Stretch]") -> int:
    return sum(each.last - each.first + 1 for each in stretches)


CALLS = (branches, resume, files, blame)
