"""Listing, joining, splitting and naming repos, and keeping folders out."""

from shlex import join as shell_line
from typing import TYPE_CHECKING, Annotated

from typer import Context, Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.errors import InvalidInputError
from ledger.text.formats import counted, day, one_line, table

if TYPE_CHECKING:
    from ledger.memory.repo_decisions import RepoChange
    from ledger.memory.repos.catalog import RepoEntry, Repos
    from ledger.memory.repos.exclusions import Exclusion

repos = Typer()


@repos.callback(invoke_without_command=True)
def _list(
    context: Context,
    long: Annotated[bool, Option("--long", help="Show every folder and other name.")] = False,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """List the repos and the joins that look likely, or join, split and name them.

    Example: `ledger repos`
    """
    if context.invoked_subcommand is None:
        present(Ledger().repos(at=at), as_json, lambda found: _render(found, long))
    else:
        given: dict[str, object] = {"--long": long, "--at": at, "--json": as_json}
        options.refuse("Before a subcommand, `repos`", given, "Put options after it.")


@repos.command()
def join(
    parts: Annotated[
        list[str],
        Argument(metavar="REPO...", help="Checkouts or names. The last stays."),
    ],
    as_json: options.AsJson = False,
) -> None:
    """Make one repo of several. Agents in any of them then see the memory of all.

    Example: `ledger repos join ~/old/shop acme/shop`
    """
    _report(Ledger().join_repos(*parts), as_json, "They are one repo now: {}.")


@repos.command()
def split(
    part: Annotated[str, Argument(help="A folder, or a name that was joined to another repo.")],
    as_json: options.AsJson = False,
) -> None:
    """Make a part of a repo a repo of its own.

    Example: `ledger repos split ~/src/shop-fork`
    """
    _report(Ledger().split_repo(part), as_json, "{} is a repo of its own now.")


@repos.command()
def name(
    repo: Annotated[str, Argument(help="A checkout, or a repo's name.")],
    name: Annotated[str, Argument(help="What to call it.")],
    as_json: options.AsJson = False,
) -> None:
    """Name a repo, for briefs and for `--repo`.

    Example: `ledger repos name . storefront`
    """
    _report(Ledger().name_repo(repo, name), as_json, "It is called {} now.")


def ignore(
    folder: Annotated[str | None, Argument(help="Without one, the ignored are listed.")] = None,
    undo: Annotated[bool, Option("--undo", help="Record this folder again.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Keep a folder out of the memory, with its worktrees and other clones.

    Hooks, `init`, `ingest` and `watch` all leave it out. The list stays on this machine.

    Example: `ledger ignore ~/clients/acme`
    """
    if folder is None and undo:
        raise InvalidInputError("--undo needs a folder.", "`ledger ignore` lists them.")
    if folder is None:
        listed = Ledger().ignored()
        present(listed, as_json, lambda found: "\n".join(_exclusion(e, "") for e in found))
        note("" if listed else "No folder is ignored.")
    elif undo:
        Ledger().unignore(folder)
        done = f"{folder} is recorded again. The next import brings in what was left out."
        present({"folder": folder}, as_json, lambda _: done)
    else:
        present(Ledger().ignore(folder), as_json, lambda entry: _exclusion(entry, "Ignoring "))


def _report(change: "RepoChange", as_json: bool, sentence: str) -> None:
    undo = f" `ledger revert {change.run}` undoes this."
    present(change, as_json, lambda _: sentence.format(change.name) + undo)


def _render(found: "Repos", long: bool) -> str:
    if not found.repos:
        return "No repo is known yet. `ledger init` imports past sessions."
    header = ("repo", "sessions", "facts", "drafts", "last active", "folders")
    rows = [
        (e.name, e.sessions, e.active_facts, e.draft_facts, day(e.last_activity), _folders(e))
        for e in found.repos
    ]
    first, *listed = table(header, rows).splitlines()
    lines = [first]
    for line, entry in zip(listed, found.repos, strict=True):
        others = [name for name in (entry.repo, *entry.aliases) if not name.startswith("dir:")]
        details = [name for name in others if name != entry.name] + entry.folders
        lines += [line, *(f"  {one_line(detail)}" for detail in details if long)]
    labels = {entry.repo: entry.name for entry in found.repos}
    for proposal in found.proposals:
        pair = f"{labels[proposal.repo]} may be part of {labels[proposal.into]}"
        lines += ["", one_line(f"{pair}: {'; '.join(proposal.evidence)}."), f"  {proposal.command}"]
    return "\n".join(lines)


def _folders(entry: "RepoEntry") -> str:
    more = len(entry.folders) - 1
    return min(entry.folders, key=len, default="") + (f" and {more:,} more" if more > 0 else "")


def _exclusion(entry: "Exclusion", lead: str) -> str:
    lines = [f"{lead}{entry.folder}{'' if entry.exists else ' (no such folder here now)'}"]
    for held in entry.held:
        what = f"{counted(len(held.sessions), 'session')} and {counted(held.facts, 'fact')}"
        target = ["--repo", held.repo] if held.whole else held.sessions
        command = shell_line(["ledger", "erase", *target])
        lines.append(f"  The ledger still holds {what} of it. To erase them: {command}")
    return "\n".join(lines)
