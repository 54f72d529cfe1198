"""A repo's branches and where the work on one stands; its files, and who wrote their lines."""

from msgspec import structs

from ledger.api import Ledger
from ledger.commands.web.reads import Asked, OfItem, keyed
from ledger.commands.web.shapes import page_of, prose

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
    found = ledger.blame(asked.id)
    texts = {line.line: line.text for line in found.lines}
    page = page_of(found.stretches, asked.page, PAGE_STRETCHES)
    rows = [
        structs.asdict(each) | {"lines": [texts[n] for n in range(each.first, each.last + 1)]}
        for each in page.rows
    ]
    return {"page": structs.replace(page, rows=rows), "lessons": found.lessons}


CALLS = (branches, resume, files, blame)
