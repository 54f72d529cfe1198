"""The command that runs analyzers."""

import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from ledger.analysis.analyzers import KINDS
from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present, say
from ledger.commands.parameters import Argument, Option
from ledger.errors import InvalidInputError

if TYPE_CHECKING:
    from ledger.analysis.results import Analysis
    from ledger.projectors.findings import FindingRow

T = TypeVar("T")


def analyze(
    kind: Annotated[
        str | None, Argument(help=f"One of {', '.join(KINDS)}. By default, all but diff.")
    ] = None,
    checkout: Annotated[
        list[str] | None, Argument(help="By default, the current one. A graph takes several.")
    ] = None,
    change: Annotated[
        str | None,
        Option(metavar="RANGE", help="For diff: a commit, a range, a patch file, or - for stdin."),
    ] = None,
    graph: Annotated[
        str | None,
        Option(
            metavar="FORMAT", help="For dependencies: the import graph as json, mermaid or dot."
        ),
    ] = None,
    repo: Annotated[
        str | None, Option("--repo", metavar="REPO", help="The repo whose agent history to use.")
    ] = None,
    format: Annotated[
        str, Option("--format", metavar="FORMAT", help="text, markdown or sarif.")
    ] = "text",
    as_json: options.AsJson = False,
) -> None:
    """Find what is worth doing next, in a checkout and in its agents' history.

    The code is read, never run. Text shows the worst of each kind, and the other forms all. Only
    changes are recorded, and `ledger reject ID` dismisses a finding for good.

    Example: `ledger analyze dead-code ~/code/shop`
    """
    from ledger.projectors.findings import FORMATS

    folders = checkout or []
    if kind and _is_folder(kind):
        folders = [kind, *folders]
        kind = None
    if graph:
        from ledger.analysis.graph import FORMATS as DRAWINGS

        options.refuse("--graph", {"--change": change, "--repo": repo}, "It reads only the code.")
        draw = _chosen(DRAWINGS, graph)
        say(draw(Ledger().import_graph(*folders)))
        return
    if kind == "diff" and change is None:
        change = next((word for word in folders if word == "-" or not Path(word).is_dir()), None)
        folders = [word for word in folders if word != change]
    if folders[1:]:
        raise InvalidInputError(
            "Findings are for one checkout at a time.", "Only --graph takes several."
        )
    if change == "-":
        change = sys.stdin.buffer.read().decode(errors="replace")
    whose = repo or next((str(Path(folder).expanduser().resolve()) for folder in folders), None)
    render = _chosen(FORMATS | {"text": lambda found: _as_text(found, kind, whose)}, format)
    analysis = Ledger().analyze(kind, *folders, repo=repo, change=change)
    present(analysis.findings, as_json, render)
    note(_summary(analysis))


def _is_folder(word: str) -> bool:
    """A folder may be called `perf`, and the analyzer then comes first."""
    return word not in KINDS and ("/" in word or Path(word).expanduser().is_dir())


def _chosen(formats: Mapping[str, Callable[[T], str]], name: str) -> Callable[[T], str]:
    if name.lower() not in formats:
        raise InvalidInputError(f"There is no {name} form.", f"Try: {', '.join(formats)}.")
    return formats[name.lower()]


def _as_text(findings: "list[FindingRow]", kind: str | None, whose: str | None) -> str:
    from ledger.projectors.findings import highlights

    if not findings:
        return "No findings."
    text, is_whole = highlights(findings, in_full=bool(kind))
    if is_whole:
        return text
    name = kind.lower().replace("_", "-") if kind else "[KIND]"
    scope = f" --repo {shlex.quote(whose)}" if whose else ""
    return f"{text}\n\nFor all, with evidence and next steps: ledger project findings {name}{scope}"


def _summary(analysis: "Analysis") -> str:
    counts = {"new": analysis.new, "updated": analysis.updated, "resolved": analysis.resolved}
    changes = ", ".join(f"{len(ids):,} {word}" for word, ids in counts.items() if ids)
    outcome = f"{changes} (run {analysis.run})" if analysis.run else "nothing changed"
    scope = "" if analysis.checkout else " Only history was read: name a checkout for its code."
    return f"{len(analysis.findings):,} open; {outcome}.{scope}"
