"""The first command that anyone runs."""

from pathlib import Path
from typing import Annotated

from ledger.api import Ledger
from ledger.commands.hosts import offer_hooks
from ledger.commands.output import note, progress_bar, say
from ledger.commands.parameters import Argument, Option
from ledger.commands.record import fail_on_refused_files, report_problems, summary
from ledger.memory.intake.example import example_store
from ledger.sources.locations import default_locations


def init(
    paths: Annotated[
        list[Path] | None, Argument(help="Histories to import. By default, all that are found.")
    ] = None,
    hooks: Annotated[
        bool | None,
        Option(help="Install hooks for the agents found. By default, it asks.", show_default=False),
    ] = None,
) -> None:
    """Import your agents' history, show what was learned, and offer to install hooks.

    It finds Claude Code, Codex and Hermes. With no history, it runs on a bundled example and keeps
    nothing.

    Example: `ledger init`
    """
    ledger = Ledger()
    if not paths:
        found = default_locations()
        note("\n".join(f"Found {agent} history in {path}" for agent, path in found))
        paths = [path for _, path in found]
    with progress_bar("Importing") as progress:
        report = ledger.ingest(*paths, progress=progress)
    if report.files or ledger.home.exists():
        note(summary(report))
        report_problems(report)
    if ledger.home.exists():
        _show_what_was_learned(ledger)
    else:
        fail_on_refused_files(report)
        _show_example()
    if hooks is not False:
        offer_hooks(ledger, agreed=bool(hooks))
    fail_on_refused_files(report)


def _show_example() -> None:
    note("No agent history was found, so this is the brief for a bundled example.\n\n")
    with example_store() as store:
        example = Ledger(store.home.root)
        say(str(example.brief(repo=example.status().repos[0].repo)))
    note("\nNothing was stored. To import your own history: `ledger init PATH`")


def _show_what_was_learned(ledger: Ledger) -> None:
    repos = [entry.repo for entry in ledger.status().repos if entry.repo]
    brief = ledger.brief(repo=".")
    if not brief.sessions and repos:
        brief = ledger.brief(repo=repos[0])
    say(f"\n{brief}")
    if len(repos) > 1:
        note(f"\nThat is one of {len(repos)} repos; `ledger status` lists them.")
    note("\n`ledger project bootstrap` prints this brief in a checkout.")
