"""Commands that carry the whole ledger to a folder or bucket."""

from collections.abc import Callable
from typing import Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present
from ledger.commands.parameters import Argument
from ledger.sharing.sync.exchange import Synced
from ledger.sharing.sync.run import FirstSync
from ledger.text.formats import counted

_PLACE = "A folder, or a bucket as s3://BUCKET/PREFIX."


def sync(
    remote: Annotated[str, Argument(help=_PLACE)],
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Share the whole ledger with your other machines, through a folder or bucket.

    It pulls, verifies and pushes only what is new. It exits 1 if a chain was refused.

    Example: `ledger sync ~/Sync/ledger`
    """
    report = Ledger().sync(remote, dry_run=dry_run, confirm=asking(yes))
    present(report, as_json, lambda done: movements(done) or _idle(done))
    note("\n".join(concerns(report)))
    if report.refused:
        raise SystemExit(1)


def export_parquet(
    destination: Annotated[str, Argument(help=_PLACE)],
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the events and public views as partitioned Parquet, conversations included.

    Run it again to add what is new, and to take out what was reverted or erased.

    Example: `ledger export parquet s3://team/ledger-tables`
    """
    present(
        Ledger().export_parquet(destination, dry_run=dry_run),
        as_json,
        lambda done: (
            f"{'Would export' if dry_run else 'Exported'} {counted(done.rows['events'], 'event')} "
            f"to {done.destination}: {counted(done.written, 'file')} written, "
            f"{done.unchanged:,} unchanged, {done.removed:,} removed."
        ),
    )


def asking(yes: bool) -> Callable[[FirstSync], None]:
    def ask(first: FirstSync) -> None:
        if first.emptied:
            note(f"{first.remote} has none of the files of earlier syncs. Is it mounted?")
        note(
            f"Sync carries the whole ledger to {first.remote}, unencrypted and conversations "
            f"included: {counted(first.events, 'event')} now, and all later ones.\n"
            "To share knowledge alone, use `ledger export knowledge`."
        )
        confirm("Sync?", yes)

    return ask


def movements(report: Synced) -> str:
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


def concerns(report: Synced) -> list[str]:
    kinds = {"Warning": report.warnings, "Waiting": report.waiting, "Refused": report.refused}
    return [f"{kind}: {concern}" for kind, found in kinds.items() for concern in found]


def _idle(report: Synced) -> str:
    return "Nothing was moved." if report.waiting or report.refused else "Up to date."
