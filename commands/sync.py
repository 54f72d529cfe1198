"""Commands that keep other places up to date: `sync` and `watch`."""

import signal
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.agents.watcher import SYNC_EVERY_SECONDS
from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.sharing.sync.exchange import Synced
    from ledger.sharing.sync.run import FirstSync


def sync(
    remote: options.Remote,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Share the whole ledger with your other machines, through a folder or bucket.

    It pulls, verifies and pushes only what is new. It exits 1 if a chain was refused.

    Example: `ledger sync ~/Sync/ledger`
    """
    report = Ledger().sync(remote, dry_run=dry_run, confirm=_asking(yes))
    present(report, as_json, lambda done: _movements(done) or _idle(done))
    note("\n".join(_concerns(report)))
    if report.refused:
        raise SystemExit(1)


def _asking(yes: bool) -> Callable[["FirstSync"], None]:
    def ask(first: "FirstSync") -> None:
        if first.emptied:
            note(f"{first.remote} has none of the files of earlier syncs. Is it mounted?")
        note(
            f"Sync carries the whole ledger to {first.remote}, unencrypted and conversations "
            f"included: {counted(first.events, 'event')} now, and all later ones.\n"
            "To share knowledge alone, use `ledger export knowledge`."
        )
        confirm("Sync?", yes)

    return ask


def _movements(report: "Synced") -> str:
    def events(by_writer: dict[str, int]) -> str:
        total = counted(sum(by_writer.values()), "event")
        return f"{total} of {len(by_writer):,} writers" if len(by_writer) > 1 else total

    scrubbed = f"erased text from {counted(report.scrubbed, 'remote file')}"
    copies = f"{counted(report.erased, 'event')} that an earlier erasure covers"
    steps = (
        (report.pulled, "pull", "Pulled", events(report.pulled)),
        (report.restored, "restore", "Restored", counted(report.restored, "lost event")),
        (report.erased, "erase", "Erased", copies),
        (report.pushed, "push", "Pushed", events(report.pushed)),
        (report.scrubbed, "remove", "Removed", scrubbed),
    )
    return " ".join(
        f"Would {verb} {what}." if report.dry_run else f"{done} {what}."
        for happened, verb, done, what in steps
        if happened
    )


def _concerns(report: "Synced") -> list[str]:
    kinds = {"Warning": report.warnings, "Waiting": report.waiting, "Refused": report.refused}
    return [f"{kind}: {concern}" for kind, found in kinds.items() for concern in found]


def _idle(report: "Synced") -> str:
    return "Nothing was moved." if report.waiting or report.refused else "Up to date."


def watch(
    paths: Annotated[
        list[Path] | None, Argument(help="Histories to follow. By default, all that are found.")
    ] = None,
    sync: Annotated[
        str | None, Option(metavar="REMOTE", help="Also sync with this folder or bucket.")
    ] = None,
    every: Annotated[
        int, Option(min=1, metavar="SECONDS", help="The pause between syncs.")
    ] = SYNC_EVERY_SECONDS,
    yes: options.Yes = False,
) -> None:
    """Follow transcript folders and the log, and keep everything current until Ctrl-C.

    With hooks installed, you need it only to sync on an interval.

    Example: `ledger watch ~/.claude/projects`
    """
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    passes = Ledger().watch(
        *paths or (), stop=stop, remote=sync, every_seconds=every, confirm=_asking(yes)
    )
    known: list[str] = []
    for number, report in enumerate(passes):
        if report.added:
            note(f"{datetime.now():%H:%M:%S} Added {counted(report.added, 'event')}.")
        if report.synced:
            if moved := _movements(report.synced):
                note(f"{datetime.now():%H:%M:%S} {moved}")
            note("\n".join(line for line in _concerns(report.synced) if line not in known))
            known = _concerns(report.synced)
        note("\n".join(map(str, report.failures)))
        if not number:
            note("Watching for more. Ctrl-C stops.")
