"""Commands that write the ledger's knowledge out."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.study import export_study
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.sharing.training.pairs import ExportedPairs

export = Typer(
    no_args_is_help=True,
    help="Write what the ledger knows to files.\n\nExample: `ledger export knowledge ~/knowledge`",
)


@export.command()
def knowledge(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier export.")],
    repo: options.Repo = None,
    retired: Annotated[
        bool, Option("--retired", help="Also rejected, deprecated and superseded facts.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the facts as YAML that you can edit, with an index of their evidence.

    `ledger ingest FOLDER` then records your edits.

    Example: `ledger export knowledge ~/knowledge`
    """
    present(
        Ledger().export_knowledge(folder, repo=repo, retired=retired),
        as_json,
        lambda done: (
            f"Exported {counted(done.facts, 'fact')} to {counted(len(done.files), 'file')} "
            f"in {done.folder}. After editing them, run `ledger ingest` on that folder."
        ),
    )


@export.command()
def pairs(
    folder: Annotated[Path, Argument(help="Where to write sft.jsonl and dpo.jsonl.")],
    format: Annotated[Literal["trl", "openai"], Option(help="Which tool will read them.")] = "trl",
    repo: options.Repo = None,
    since: options.Since = None,
    until: options.Until = None,
    force: Annotated[bool, Option("--force", help="Replace files of those names.")] = False,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Write training data: replies that went well, and chosen and rejected pairs.

    Example: `ledger export pairs ~/pairs --format openai`
    """
    done = Ledger().export_pairs(
        folder, format=format, repo=repo, since=since, until=until, at=at, force=force
    )
    present(done, as_json, _exported_pairs)


def _exported_pairs(done: "ExportedPairs") -> str:
    return (
        f"Wrote {counted(done.sft, 'example')} to sft.jsonl and "
        f"{counted(done.dpo, 'preference pair')} to dpo.jsonl in {done.folder}.\n"
        f"Left out {counted(done.duplicates, 'duplicate')} and {done.unfit:,} too long or redacted."
    )


export.command("study")(export_study)


@export.command()
def parquet(
    destination: Annotated[str, Argument(help="A folder, or a bucket as s3://BUCKET/PREFIX.")],
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the events and public views as plain Parquet, conversations included.

    Run it again to add what is new, and to take out what was reverted or erased.

    Example: `ledger export parquet s3://team/ledger-tables`
    """

    def ask(address: str) -> None:
        note(f"Parquet is not encrypted: whoever can read {address} can read your conversations.")
        confirm("Export?", yes or not sys.stdin.isatty())  # A script has named the place itself.

    present(
        Ledger().export_parquet(destination, dry_run=dry_run, confirm=ask),
        as_json,
        lambda done: (
            f"{'Would export' if dry_run else 'Exported'} {counted(done.rows['events'], 'event')} "
            f"to {done.destination}: {counted(done.written, 'file')} written, "
            f"{done.unchanged:,} unchanged, {done.removed:,} removed."
        ),
    )
