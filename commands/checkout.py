"""Commands that work on a checkout: `mine`, `related`, `check` and `apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import counted, one_line

if TYPE_CHECKING:
    from ledger.analysis.skills.miner import Mined
    from ledger.memory.apply import Applied
    from ledger.memory.staleness.check import CheckResult
    from ledger.projectors.cochange import Companion


def mine(
    source: Annotated[
        str, Argument(metavar="[CHECKOUT or URL]", help="A URL is cloned into the home.")
    ] = ".",
    limit: Annotated[int, Option(min=1, metavar="N", help="The last N commits.")] = 1_500,
    strict: Annotated[
        bool, Option("--strict", help="Exit with status 1 if an approved skill is stale.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Learn from a repo's commits how each kind of change is made there.

    Run it again to take in new commits, and to check skills against their files.

    Example: `ledger mine ~/code/shop`
    """
    mined = Ledger().mine(source, limit=limit)
    present(mined, as_json, _render_mined)
    if strict and any(s.status == "approved" and not s.offered for s in mined.skills):
        raise SystemExit(1)


def related(
    files: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="Files of the repo.")
    ] = None,
    staged: Annotated[
        bool, Option("--staged", help="Say what the staged changes probably lack.")
    ] = False,
    repo: options.Repo = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="Maximum results per file.")] = 5,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """List the files that usually change with these, by the history that `ledger mine` read.

    Example: `ledger related src/shop/models.py`
    """
    found = Ledger().related(files or (), repo=repo or ".", staged=staged, limit=limit, at=at)
    present(found, as_json, _render_forgotten if staged else render_related)


def render_related(found: "dict[str, list[Companion]]") -> str:
    return "\n\n".join(
        "\n".join([_heading(file, companions), *map(_line, companions)])
        if companions
        else f"{one_line(file)}: the mined history shows nothing that changes with it."
        for file, companions in found.items()
    )


def _heading(file: str, companions: "list[Companion]") -> str:
    doubt = "" if companions[0].commits else " is in no mined commit, so these are guesses:"
    return one_line(file) + doubt


def _render_forgotten(found: "dict[str, list[Companion]]") -> str:
    if not found:
        return "Nothing is staged."
    pairs = sorted(
        ((companion, file) for file, companions in found.items() for companion in companions),
        key=lambda pair: -pair[0].confidence,
    )
    lines: dict[str, str] = {}
    for companion, file in pairs:
        lines.setdefault(companion.path, _line(companion, one_line(file)))
    if not lines:
        return f"Nothing seems to be missing from the {counted(len(found), 'staged file')}."
    return "\n".join(["Not staged, but usually part of such a commit:", *lines.values()])


def _line(companion: "Companion", file: str = "") -> str:
    source = f" of {file}" if file else ""
    grounds = f"in {companion.together} of {counted(companion.commits, 'commit')}{source}"
    if companion.together and not companion.commits:
        grounds = (
            f"in {counted(companion.together, 'commit')} that added a file like {file or 'it'}"
        )
    elif not companion.together:
        grounds = f"by the folder or name{source}"
    if companion.by_bots:
        grounds += ", mostly by bots"
    return f"  {companion.confidence:4.0%}  {one_line(companion.path)}  ({grounds})"


def _render_mined(mined: "Mined") -> str:
    from ledger.projectors.skills import overview

    if mined.head is None:
        return f"{mined.repo} has no commits yet."
    news = f"{mined.recorded:,} new (run {mined.run})" if mined.run else "nothing new"
    parts = [
        f"{mined.repo} at {mined.head[:8]}: {counted(mined.commits, 'commit')}, {news}.",
        overview(mined.skills, mined.commits),
    ]
    if mined.shallow:
        parts.append("This clone is shallow. `git fetch --unshallow` brings its earlier commits.")
    if any(skill.status == "draft" for skill in mined.skills):
        parts.append("Read them with `ledger project skills`, and decide with `ledger review`.")
    return "\n\n".join(parts)


def check(
    checkout: Annotated[str, Argument(help="A git checkout, or any folder in it.")] = ".",
    strict: Annotated[
        bool, Option("--strict", help="Exit with status 1 if anything active is stale.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare the repo's facts with the files, symbols and targets that they mention.

    A stale fact leaves the brief, and returns if the code does. It also links sessions to their
    commits, and sees what became of their edits. Only changes are recorded.

    Example: `ledger check ~/code/shop --strict`
    """
    ledger = Ledger()
    checked = ledger.check(checkout)
    present(checked, as_json, _render_checked)
    if (traced := ledger.trace_work(checkout)).run:
        note(f"Traced the work of {counted(len(traced.changed), 'session')} (run {traced.run}).")
    if strict and any(e.freshness == "stale" and e.status == "active" for e in checked.report):
        raise SystemExit(1)


def _render_checked(checked: "CheckResult") -> str:
    from ledger.projectors.staleness import sections, totals

    if not checked.report:
        return f"No fact about {checked.repo} mentions a file, symbol or target that it has."
    recorded = f"Recorded {counted(len(checked.changed), 'change')} (run {checked.run})."
    summary = f"{totals(checked.report)} {recorded if checked.run else 'Nothing changed.'}"
    return "\n\n".join([*sections([e for e in checked.report if e.freshness != "fresh"]), summary])


def apply(
    checkout: Annotated[Path, Argument(help="The checkout to write into.")] = Path(),
    target: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT",
            help="codex, claude, cursor, copilot or all. By default, those applied to before.",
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
    present(result, as_json, lambda _: _render_applied(result, dry_run, check))
    if not (as_json or check):
        note("\n".join(_left_out(result)))
    if check and result.changes:
        raise SystemExit(1)


def _render_applied(result: "Applied", dry_run: bool, check: bool) -> str:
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
