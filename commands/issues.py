"""Commands that talk to Gitea and GitHub."""

from typing import TYPE_CHECKING, Annotated

from typer import Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import present, progress_bar
from ledger.commands.parameters import Argument, Option
from ledger.schemas.issues import Forge
from ledger.text.formats import counted, one_line

if TYPE_CHECKING:
    from ledger.analysis.forges.pull import Pulled
    from ledger.analysis.forges.push import PriorityChange, Pushed

TITLE_CHARS = 80

issues = Typer(
    no_args_is_help=True,
    help="Record issues from Gitea or GitHub, and send priorities back.\n\n"
    "Example: `ledger issues pull https://gitea.example.com/acme/shop`",
)

Where = Annotated[
    str, Argument(help="The URL of a repo or organisation, a checkout, or a repo's name.")
]
TokenEnv = Annotated[
    str | None, Option(metavar="NAME", help="The variable that holds the token for that URL.")
]


@issues.command()
def pull(
    where: Where = ".",
    repo: Annotated[
        str | None, Option("--repo", metavar="REPO", help="File them under this repo.")
    ] = None,
    forge: Annotated[
        Forge | None,
        Option(help="What the server runs. Gitea, unless it is github.com or `GH_HOST`."),
    ] = None,
    token_env: TokenEnv = None,
    full: Annotated[
        bool, Option("--full", help="Read every issue again, and notice deleted ones.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Record the issues that are new or have changed.

    For Gitea, set `GITEA_URL` and `GITEA_TOKEN`. For github.com, set `GITHUB_TOKEN`. For GitHub
    Enterprise, set `GH_HOST` and `GH_ENTERPRISE_TOKEN`. Each token goes only to its own server.

    Example: `ledger issues pull https://gitea.example.com/acme/shop`
    """
    pulled = Ledger().pull_issues(where, repo=repo, forge=forge, token_env=token_env, full=full)
    present(pulled, as_json, _pulled)


@issues.command()
def push(
    where: Where = ".",
    apply: Annotated[bool, Option("--apply", help="Set the labels, and comment.")] = False,
    limit: options.Limit = None,
    token_env: TokenEnv = None,
    as_json: options.AsJson = False,
) -> None:
    """Preview the priority labels and comments to send, or with `--apply` send them.

    Example: `ledger issues push --apply --limit 10`
    """
    with progress_bar("Pushing") as progress:
        pushed = Ledger().push_issues(
            where, apply=apply, limit=limit, token_env=token_env, progress=progress
        )
    present(pushed, as_json, _applied if apply and pushed.changes else _previewed)


def _pulled(pulled: "Pulled") -> str:
    lines = []
    for one in pulled.projects:
        counts = {"new": one.new, "changed": one.changed, "gone": one.gone}
        news = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        lines.append(f"{one.project}: {news or 'no change'}; {one.open:,} open.")
    if pulled.run:
        lines.append(f"Recorded as run {pulled.run}. `ledger project priority` ranks them.")
    return "\n".join(lines) or "No repo there takes issues, or the token cannot see one."


def _previewed(pushed: "Pushed") -> str:
    if not pushed.changes:
        return "No issue needs another priority."
    parts = []
    for change in pushed.changes:
        comment = [f"    {line}" for line in change.comment.splitlines() if line]
        parts.append("\n".join([_headline(change), *comment]))
    count = counted(len(pushed.changes), "issue")
    return "\n\n".join([*parts, f"Nothing was sent. --apply labels and comments on {count}."])


def _applied(pushed: "Pushed") -> str:
    lines = [
        _headline(change) + (f"\n    left alone: {change.skipped}" if change.skipped else "")
        for change in pushed.changes
    ]
    count = counted(sum(change.applied for change in pushed.changes), "issue")
    run = f" (run {pushed.run})" if pushed.run else ""
    return "\n".join([*lines, f"Set the priority of {count}{run}."])


def _headline(change: "PriorityChange") -> str:
    name = f"{change.project.rpartition('/')[2]}#{change.number}"
    move = f"{change.current or 'none'} → {change.level}"
    return f"{name}  {move}  {one_line(change.title, TITLE_CHARS)}"
