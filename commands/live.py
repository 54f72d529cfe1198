"""Keeping the memory current while agents work."""

import signal
import threading
from datetime import datetime
from pathlib import Path
from typing import Annotated

from ledger.agents.watcher import SYNC_EVERY_SECONDS
from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note
from ledger.commands.parameters import Argument, Option
from ledger.commands.sync import asking, concerns, movements
from ledger.text.formats import counted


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
        *paths or (), stop=stop, remote=sync, every_seconds=every, confirm=asking(yes)
    )
    known: list[str] = []
    for number, report in enumerate(passes):
        if report.added:
            note(f"{datetime.now():%H:%M:%S} Added {counted(report.added, 'event')}.")
        if report.synced:
            if moved := movements(report.synced):
                note(f"{datetime.now():%H:%M:%S} {moved}")
            note("\n".join(line for line in concerns(report.synced) if line not in known))
            known = concerns(report.synced)
        note("\n".join(map(str, report.failures)))
        if not number:
            note("Watching for more. Ctrl-C stops.")
