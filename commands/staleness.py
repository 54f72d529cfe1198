"""The command that compares memory with the code."""

from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import present
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.memory.staleness.check import CheckResult


def check(
    checkout: Annotated[str, Argument(help="A git checkout, or any folder in it.")] = ".",
    strict: Annotated[
        bool, Option("--strict", help="Exit with status 1 if anything active is stale.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare the repo's facts with the files, symbols and targets that they mention.

    A stale fact leaves the brief, and returns if the code does. Only changes are recorded.

    Example: `ledger check ~/code/shop --strict`
    """
    checked = Ledger().check(checkout)
    present(checked, as_json, _render)
    if strict and any(e.freshness == "stale" and e.status == "active" for e in checked.report):
        raise SystemExit(1)


def _render(checked: "CheckResult") -> str:
    from ledger.projectors.staleness import sections, totals

    if not checked.report:
        return f"No fact about {checked.repo} mentions a file, symbol or target that it has."
    recorded = f"Recorded {counted(len(checked.changed), 'change')} (run {checked.run})."
    summary = f"{totals(checked.report)} {recorded if checked.run else 'Nothing changed.'}"
    return "\n\n".join([*sections([e for e in checked.report if e.freshness != "fresh"]), summary])
