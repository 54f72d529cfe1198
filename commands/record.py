"""Commands that bring history in."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present, progress_bar
from ledger.commands.parameters import Argument, Option
from ledger.errors import InvalidInputError
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.memory.intake.reports import IngestReport

PROBLEMS_SHOWN = 20
_NOUNS = {
    "session.recorded": "session",
    "message.recorded": "message",
    "tool.called": "tool call",
    "post.recorded": "post",
    "media.recorded": "media file",
    "document.recorded": "document",
    "fact.stated": "possible fact",
    "item.decided": "decision",
}


def append(
    text: Annotated[
        str | None, Argument(help="A note. With none or -, stdin gives events as JSON lines.")
    ] = None,
    hook: Annotated[
        str | None,
        Option(metavar="AGENT", help="Answer that agent's hook. `ledger hooks` sets this up."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Record a note or a batch of events, and print their ids.

    A batch is written whole or not at all.

    Example: `ledger append "The staging database is reset on Mondays"`
    """
    if hook:  # The `ledger` program takes a quicker way, in `commands/hook.py`.
        present(Ledger().answer_hook(hook, sys.stdin.buffer.read()).output, True, str)
    elif text not in (None, "-"):
        present(Ledger().append(text), as_json, "\n".join)
    elif sys.stdin.isatty():
        raise InvalidInputError("There is nothing to append.", "Give TEXT, or pipe in JSON lines.")
    else:
        present(Ledger().append_lines(sys.stdin.buffer), as_json, "\n".join)


def ingest(
    paths: Annotated[
        list[Path],
        Argument(help="Files, folders or archives. `ledger init` finds your agents' own."),
    ],
    repo: options.Repo = None,
    since: options.Since = None,
    limit: options.Limit = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Import transcripts and exports, and harvest facts from them.

    The format is found from the content. Running it again adds only what is new.

    Example: `ledger ingest ~/.claude/projects --since "2 weeks ago"`
    """
    with progress_bar("Importing") as progress:
        report = Ledger().ingest(
            *paths, repo=repo, since=since, limit=limit, dry_run=dry_run, progress=progress
        )
    present(report, as_json, lambda report: summary(report, dry_run))
    report_problems(report)
    fail_on_refused_files(report)


def fail_on_refused_files(report: "IngestReport") -> None:
    if report.refused_files:
        raise InvalidInputError(
            f"No record of {_some_files(report.refused_files)} could be read.",
            "Mend what is named above, or move the file away, and import again.",
        )


def _some_files(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{counted(len(names), 'file')}, such as {names[0]},"


def summary(report: "IngestReport", dry_run: bool = False) -> str:
    added = [
        counted(report.added[kind], noun) for kind, noun in _NOUNS.items() if kind in report.added
    ]
    if report.added and not added:
        added = [counted(sum(report.added.values()), "event")]
    files = counted(report.files - report.unknown_files, "file")
    corrected = (
        f"{'Would correct' if dry_run else 'Corrected'} {counted(report.corrected, 'record')} "
        "that had been read differently before."
    ) * bool(report.corrected)
    if report.corrected and not report.files:
        return corrected
    if not added:
        nothing = "Nothing imported from" if report.refused_files else "Nothing new in"
        return f"{nothing} {files}. {corrected}".strip()
    run = f" (run {report.run})" if report.run else ""
    verb = "Would add" if dry_run else "Added"
    return f"{verb} {', '.join(added)} from {files}{run}. {corrected}".strip()


def report_problems(report: "IngestReport") -> None:
    if report.broken:
        rest = "" if report.refused_files else "; the rest was read"
        note(f"Could not read {counted(report.broken, 'record')}{rest}:")
    for problem in report.problems[:PROBLEMS_SHOWN]:
        note(f"  {problem.file}{f':{problem.line}' if problem.line else ''}: {problem.reason}")
    if report.broken > PROBLEMS_SHOWN:
        note(f"  and {report.broken - PROBLEMS_SHOWN:,} more, which --json names")
    if report.cut_by_private:
        note(
            f"Left out the end of {counted(report.cut_by_private, 'turn')}, after a <private> tag "
            "that was never closed."
        )
    left_out = {"session": report.left_out_sessions, "turn": report.left_out_turns}
    if amounts := [counted(count, noun) for noun, count in left_out.items() if count]:
        note(f"Left out {' and '.join(amounts)} in ignored folders (`ledger ignore` lists them).")
    if report.empty_files:
        files = counted(len(report.empty_files), "file")
        note(f"Found no history in {files}, such as {report.empty_files[0]}")
    if report.unknown_files:
        note(f"Passed over {counted(report.unknown_files, 'file')} in no known format.")
    if report.ignored:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(report.ignored.items()))
        note(f"Passed over these kinds of record: {kinds}.")
