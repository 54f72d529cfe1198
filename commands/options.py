"""Options that mean the same in every command."""

from typing import Annotated

from ledger.commands.parameters import Option
from ledger.errors import InvalidInputError

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
At = Annotated[
    str | None,
    Option(
        metavar="POINT",
        help='As the ledger knew it at a mark, event id, run or time, such as "2 days ago".',
    ),
]
Since = Annotated[str | None, Option(metavar="TIME", help="Only what happened from then on.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Only what had happened by then.")]
Repo = Annotated[str | None, Option("--repo", metavar="REPO", help="A checkout, or a repo's name.")]
Branch = Annotated[str | None, Option("--branch", metavar="BRANCH", help="A git branch.")]
Agent = Annotated[
    str | None, Option("--agent", metavar="AGENT", help="Such as claude-code or codex.")
]
Global = Annotated[bool, Option("--global", help="Use the global scope, not this repo.")]
AllRepos = Annotated[bool, Option("--all", help="Every repo, not only this folder's.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="At most this many.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would happen, and change nothing.")]
ModelSpec = Annotated[
    str | None, Option("--model", metavar="MODEL", help="A GGUF file, a hub name or a URL.")
]
Adapter = Annotated[str | None, Option(metavar="FILE", help="A LoRA adapter, as a GGUF file.")]
TokenBudget = Annotated[
    int | None, Option(min=1, metavar="N", help="Stop before the model has used more tokens.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why, for the record.", show_default=False)]


def scope(repo: str | None, only_global: bool, all_repos: bool = False) -> str | None:
    """The repo that was named, else none with `--global` or `--all`, else the current folder's."""
    scopes = given({"--repo": repo, "--global": only_global, "--all": all_repos})
    if len(scopes) > 1:
        raise InvalidInputError(f"{' and '.join(scopes)} contradict each other.", "Give only one.")
    return repo or (None if scopes else ".")


def agent_name(name: str) -> str:
    """Claude Code is `claude` to the shell and to `apply`, and `claude-code` in the log."""
    return "claude-code" if name.lower() in ("claude", "claude-code") else name


def given(values: dict[str, object]) -> list[str]:
    """The options among these that were given."""
    return [option for option, value in values.items() if value]


def refuse(what: str, values: dict[str, object], hint: str) -> None:
    """An option that would have no effect is a mistake, and its user should hear of it."""
    if useless := given(values):
        raise InvalidInputError(f"{what} takes no {' or '.join(useless)}.", hint)
