"""Keeping applied checkouts up to date with the ledger. `Store.refresh` ends every write here."""

from logging import getLogger
from pathlib import Path

from ledger.errors import LedgerError
from ledger.home import Home, is_read_only
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import scopes
from ledger.store.applied.guidance import gather
from ledger.store.applied.plan import Planner, needed
from ledger.store.applied.receipts import LOCK, AppliedPosition, Receipt, receipts, save_progress
from ledger.store.applied.targets import targets_named

_logger = getLogger("ledger")


def update_applied(home: Home, reading: Reading) -> None:
    """Rewrite what `apply` wrote. Each file and each failure is logged as a warning, not raised."""
    try:
        with home.lock(LOCK):
            for folder, receipt in receipts(home).items():
                found = find_checkout(root := Path(folder))
                if found and found.root == root:
                    _update(home, reading, root, receipt, found.repo)
            save_progress(home, AppliedPosition(reading.stamp, reading.head))
    except OSError as error:
        if not is_read_only(error):
            _warn(error)


def _update(home: Home, reading: Reading, root: Path, receipt: Receipt, identity: str) -> None:
    names = repo_names(reading)
    repo = scopes.resolve(root, names) or ""
    known = names.get(receipt.repo, repo)  # A name that was erased leaves lines to take out.
    if receipt.repo != identity and known != repo:
        _warn(LedgerError(f"{root} is no longer {receipt.repo}."))
        return
    planner = Planner(root, gather(home, reading, repo, root, unasked=True), receipt.skills)
    for target in targets_named(receipt.targets):
        try:
            for edit in needed(planner.update(target)):
                edit.carry_out()
                verb = "Removed" if edit.new is None else "Rewrote"
                _logger.warning("%s %s", verb, _printable(str(edit.path)))
        except (LedgerError, OSError) as error:
            _warn(error)


def _warn(error: LedgerError | OSError) -> None:
    """Without the hint of a refused `apply`, which says that nothing was changed."""
    cause = error.message if isinstance(error, LedgerError) else f"{error}."
    _logger.warning(
        "What `ledger apply` wrote is out of date: %s Fix that, and run `ledger apply`.",
        _printable(cause),
    )


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
