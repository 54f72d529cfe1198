"""Commands that keep other places up to date: `sync`, `machines` and `watch`."""

import shlex
import signal
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present
from ledger.commands.parameters import Argument, Option
from ledger.sharing.sync import SYNC_EVERY_SECONDS
from ledger.text.formats import counted, minute, table

if TYPE_CHECKING:
    from ledger.sharing.sync.exchange import Synced
    from ledger.sharing.sync.machines import Machines
    from ledger.sharing.sync.run import FirstSync

Remote = Annotated[
    str | None,
    Argument(help="A folder, or a bucket as s3://BUCKET/PREFIX. By default, the only one so far."),
]
KeyFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The remote's key, needed once. The first sync creates the file."),
]


def sync(
    remote: Remote = None,
    key_file: KeyFile = None,
    seal: Annotated[
        bool, Option("--seal", help="Encrypt a plain remote, and remove its plain files.")
    ] = False,
    retire: Annotated[
        list[str] | None,
        Option(metavar="MACHINE", help="Accept no more from this machine, and change the key."),
    ] = None,
    new_key: Annotated[bool, Option("--new-key", help="Change the key, as after a leak.")] = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Share the whole ledger with your other machines, encrypted, through a folder or bucket.

    It pulls, verifies and pushes only what is new. It exits 1 if anything was refused.

    Example: `ledger sync ~/Sync/ledger`
    """
    if (retire or new_key) and not dry_run:
        note("The remote is written again under a new key, which your other machines will need.")
        confirm(f"Retire {', '.join(retire)} for good?" if retire else "Change the key?", yes)
    report = Ledger().sync(
        remote,
        key_file=key_file,
        seal=seal,
        retire=retire or (),
        new_key=new_key,
        dry_run=dry_run,
        confirm=_asking(yes),
    )
    present(report, as_json, lambda done: _movements(done) or _idle(done))
    note("\n".join(_notices(report)))
    if report.refused:
        raise SystemExit(1)


def machines(
    remote: Remote = None, key_file: KeyFile = None, as_json: options.AsJson = False
) -> None:
    """List the machines that sync through a remote, and say where its key is.

    `ledger sync REMOTE --retire ID` shuts out one that is lost.

    Example: `ledger machines ~/Sync/ledger`
    """
    present(Ledger().machines(remote, key_file=key_file), as_json, _machine_table)


def _machine_table(found: "Machines") -> str:
    rows = [
        (
            each.id,
            each.name,
            f"{each.events:,}",
            minute(each.last_recorded) if each.last_recorded else "",
            "retired" if each.retired else "this machine" if each.is_this else "",
        )
        for each in found.machines
    ]
    key = f"The key is in {found.key_file}." if found.key_file else "The remote is not encrypted."
    return f"{table(('Id', 'Name', 'Events', 'Last recorded (UTC)', ''), rows)}\n\n{key}"


def _asking(yes: bool) -> Callable[["FirstSync"], None]:
    def ask(first: "FirstSync") -> None:
        if first.emptied:
            note(f"{first.remote} has none of the files of earlier syncs. Is it mounted?")
        own = f"{counted(first.events, 'event')} now, and all later ones"
        note(
            f"Sync carries the whole ledger to {first.remote}, "
            f"{'encrypted' if first.encrypted else 'unencrypted'} and conversations included: "
            f"{own if first.events else 'all that this machine records from now on'}.\n"
            + "It also brings here all that your other machines have put there.\n"
            * first.is_joining
            + "To share knowledge alone, use `ledger export knowledge`."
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
        (report.outdated, "delete", "Deleted", counted(report.outdated, "outdated file")),
    )
    return " ".join(
        f"Would {verb} {what}." if report.dry_run else f"{done} {what}."
        for happened, verb, done, what in steps
        if happened
    )


def _notices(report: "Synced") -> list[str]:
    kinds = {"Warning": report.warnings, "Waiting": report.waiting, "Refused": report.refused}
    lines = [f"{kind}: {concern}" for kind, found in kinds.items() for concern in found]
    if report.key_file:
        lines.append(
            f"The remote's key is in {report.key_file}.\n"
            "Keep a copy, as in a password manager: nothing there can be read without it.\n"
            "Carry it to each other machine, not through the remote, and run there:\n"
            f"  ledger sync {shlex.quote(report.remote)} --key-file FILE"
        )
    return lines


def _idle(report: "Synced") -> str:
    return "Nothing was moved." if report.waiting or report.refused else "Up to date."


def watch(
    paths: Annotated[
        list[Path] | None, Argument(help="Histories to follow. By default, all that are found.")
    ] = None,
    sync: Annotated[
        str | None, Option(metavar="REMOTE", help="Also sync with this folder or bucket.")
    ] = None,
    key_file: KeyFile = None,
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
        *paths or (),
        stop=stop,
        remote=sync,
        key_file=key_file,
        every_seconds=every,
        confirm=_asking(yes),
    )
    known: list[str] = []
    for number, report in enumerate(passes):
        if report.added:
            note(f"{datetime.now():%H:%M:%S} Added {counted(report.added, 'event')}.")
        if report.synced:
            if moved := _movements(report.synced):
                note(f"{datetime.now():%H:%M:%S} {moved}")
            note("\n".join(line for line in _notices(report.synced) if line not in known))
            known = _notices(report.synced)
        note("\n".join(map(str, report.failures)))
        if not number:
            note("Watching for more. Ctrl-C stops.")
