"""`ledger apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.memory.apply import Applied


def apply(
    checkout: Annotated[Path, Argument(help="The checkout to write into.")] = Path(),
    target: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT",
            help="codex, claude, cursor, copilot or all. By default, those with a block already.",
        ),
    ] = None,
    repo: Annotated[
        Path | None, Option("--repo", metavar="CHECKOUT", help="The checkout, given as an option.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the diff, and change nothing.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Change nothing, and exit with 1 if a file is out of date.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write approved skills and active facts into a checkout, where agents will read them.

    Example: `ledger apply --target all --dry-run`
    """
    result = Ledger().apply(repo or checkout, target=target or (), dry_run=dry_run or check)
    present(result, as_json, lambda _: _render(result, dry_run, check))
    if not (as_json or check):
        note("\n".join(_left_out(result)))
    if check and result.changes:
        raise SystemExit(1)


def _render(result: "Applied", dry_run: bool, check: bool) -> str:
    holds = f"{counted(result.facts, 'fact')} and {counted(result.skills, 'skill')}"
    if not result.changes:
        return f"Up to date, with {holds}."
    if dry_run:
        return "\n".join(change.diff for change in result.changes)
    if check:
        lines = [f"out of date: {change.path}" for change in result.changes]
        return "\n".join([*lines, f"Run `ledger apply --target {','.join(result.targets)}`."])
    lines = [f"{change.action.removesuffix('e')}ed {change.path}" for change in result.changes]
    return "\n".join([*lines, f"Applied {holds} for {', '.join(result.targets)}."])


def _left_out(result: "Applied") -> list[str]:
    reasons = {
        "with a secret, a private span or a home folder": (result.private, "fact"),
        "for lack of room": (result.omitted, "fact"),
        "awaiting `ledger review`": (result.drafts, "draft skill"),
    }
    return [f"Left out: {counted(*what)} {why}." for why, what in reasons.items() if what[0]]
