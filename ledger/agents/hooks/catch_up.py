"""All that hooks have no time for: transcripts, harvest, staleness, views and briefs."""

import os
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from msgspec import Struct

from ledger.agents.hooks.rewinds import withdraw_rewound
from ledger.errors import InvalidInputError
from ledger.memory.blame.trace import trace_work
from ledger.memory.intake.explanations import read_explanations
from ledger.memory.intake.ingest import ingest_unasked, refresh_after_growth
from ledger.memory.intake.reports import IngestReport
from ledger.memory.intake.stored_harvest import is_harvested
from ledger.memory.repos.links import new_links
from ledger.memory.staleness.check import check
from ledger.sources.codex.files import related_rollouts
from ledger.sources.repos.checkouts import GitCheckout, find_checkout
from ledger.store import Store
from ledger.store.backlog import LOCK, REQUESTS, BacklogTask, append_pending, enqueue, has_pending
from ledger.store.health import FAILURES, Attempts, Failure
from ledger.store.state_files import forget_old_sessions


class CaughtUp(Struct):
    """`added` counts the events that were imported, harvested or corrected."""

    added: int = 0
    failures: list[Failure] = []


def catch_up(store: Store, *histories: str | os.PathLike[str]) -> CaughtUp:
    """Do what hooks have left for later, import `histories`, and bring the briefs up to date.

    It waits for any other process that is catching up. Failures are recorded and returned.
    """
    for history in histories:
        enqueue(store.home, BacklogTask(history=os.path.abspath(history)))
    return drain_backlog(store, store.home.lock(LOCK))


def drain_backlog(store: Store, lock: AbstractContextManager[object]) -> CaughtUp:
    """Make passes, the first under `lock`, until no request is new or others take over."""
    report = CaughtUp()
    with lock:
        seen = _one_pass(store, report)
    while not seen.issuperset(REQUESTS.names(store.home)):
        with ExitStack() as held:
            try:
                held.enter_context(store.home.lock(LOCK, wait=False))
            except BlockingIOError:
                break
            seen = _one_pass(store, report)
    return report


def _one_pass(store: Store, report: CaughtUp) -> set[str]:
    """Returns the requests that it saw. One whose import failed stays for the next process."""
    home, attempts = store.home, Attempts(store.home)
    requests = {name: REQUESTS.get(home, name) or BacklogTask() for name in REQUESTS.names(home)}
    if has_pending(home):
        with attempts.step("capture"):
            append_pending(store)
    # Oldest first: a turn that a fork has copied belongs to the session that is imported first.
    histories = dict.fromkeys(request.history for request in requests.values() if request.history)
    to_retry = set(histories)
    for history in histories:
        with attempts.step("importing a transcript"):
            try:
                report.added += _import(store, Path(history))
            except InvalidInputError:
                to_retry.remove(history)  # It would be refused again.
                raise
            to_retry.remove(history)
    if home.exists():
        if rewinds := {rewind for request in requests.values() for rewind in request.rewinds}:
            with attempts.step("withdrawing rewound turns"):
                withdraw_rewound(store, rewinds)
        with attempts.step("harvest"):
            if not is_harvested(store):
                report.added += _count(ingest_unasked(store))
            _link_checkouts(store, _checkouts(requests))
        with attempts.step("reading commits and memory files"):
            report.added += read_explanations(store, _checkouts(requests))
        for checkout in _checkouts(requests):
            with attempts.step("checking for stale facts"):
                check(store, checkout.root)
            with attempts.step("linking sessions to commits"):
                trace_work(store, checkout.root, automatic=True)
        with attempts.step("updating the views"):
            refresh_after_growth(store)
        with attempts.step("starting to learn"):
            _start_learning(
                store, [request.ended for request in requests.values() if request.ended]
            )
    for name, request in requests.items():
        if request.history in to_retry:
            to_retry.remove(request.history)
        else:
            REQUESTS.remove(home, name)
    forget_old_sessions(home)
    FAILURES.remove(home, "catching up")
    report.failures = attempts.failures
    return set(requests)


def _import(store: Store, history: Path) -> int:
    subagents = history.parent / history.stem / "subagents"
    paths = [path for path in (history, subagents, *related_rollouts(history)) if path.exists()]
    return _count(ingest_unasked(store, *paths)) if paths else 0


def _start_learning(store: Store, ended: list[str]) -> None:
    if store.home.settings("model").get("use"):  # Most have none, and are spared the imports.
        from ledger.pipeline.background.schedule import start_learning

        start_learning(store, ended)


def _count(report: IngestReport) -> int:
    return sum(report.added.values()) + report.corrected


def _link_checkouts(store: Store, checkouts: list[GitCheckout]) -> None:
    """A checkout that has gained a commit or a remote keeps what was learned before."""
    if checkouts:
        store.run("harvest").append(new_links(store, checkouts))


def _checkouts(requests: dict[str, BacklogTask]) -> list[GitCheckout]:
    folders = {Path(request.folder) for request in requests.values() if request.folder}
    found = (find_checkout(folder) for folder in folders if folder.is_absolute())
    return sorted({checkout for checkout in found if checkout}, key=lambda found: found.root)
