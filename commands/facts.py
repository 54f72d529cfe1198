"""Commands that state facts."""

from pathlib import Path
from typing import Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.review_text import displaced
from ledger.projectors.briefing import repo_names
from ledger.schemas.facts import Category
from ledger.sources.repos.checkouts import FOLDER_PREFIX, repo_label
from ledger.text.formats import short


def remember(
    text: Annotated[str, Argument(help="One statement that stands on its own.")],
    category: Annotated[
        Category | None, Option(case_sensitive=False, help="Its kind; a plain fact by default.")
    ] = None,
    repo: options.Repo = None,
    only_global: options.Global = False,
    agent: options.Agent = None,
    supersedes: Annotated[
        list[str] | None, Option(metavar="ID", help="A fact that this one replaces.")
    ] = None,
    reason: options.Reason = "",
    as_json: options.AsJson = False,
) -> None:
    """Record a fact for future briefs, and print its id.

    It belongs to the current folder's repo, or to the folder if that is in none. A replacement
    keeps the scope and category of the fact that it supersedes. An agent's fact is a draft.

    Example: `ledger remember "Migrations run with make migrate" --category pattern`
    """
    scope = options.scope(repo, only_global)
    ledger = Ledger()
    id = ledger.remember(
        text,
        category=category,
        repo=repo if supersedes else scope,
        only_global=only_global,
        agent=agent and options.agent_name(agent),
        supersedes=supersedes or (),
        reason=reason,
    )
    present({"id": id}, as_json, lambda _: id)
    if ledger.caller.agent or not (repo or only_global):
        note(receipt(ledger, id))
    if ledger.caller.agent:
        return
    note(displaced(ledger, id))
    if repo and not Path(repo).expanduser().exists() and _is_alone_in_its_repo(ledger, id):
        note(f"Nothing else is known of {repo}. If that is a slip, `ledger revert {short(id)}`.")


def receipt(ledger: Ledger, id: str) -> str:
    """Where a fact that was just stated holds, and for an agent, what became of it."""
    with ledger.unconfined().read() as reading:
        [(status, repo)] = reading.execute("SELECT status, repo FROM facts WHERE id = $id", id=id)
        if repo is None:
            scope = "all repos"
        elif repo.startswith(FOLDER_PREFIX):
            scope = f"the folder {repo.removeprefix(FOLDER_PREFIX)}"
        else:
            scope = repo_label(repo, repo_names(reading))
    if not ledger.caller.agent:
        return f"Remembered for {scope}."
    if status != "draft":
        return f"This is already known as {short(id)}, and stays {status}."
    approval = f"The user can approve it with `ledger approve {short(id)}`."
    return f"Saved as draft {short(id)}, for {scope}. {approval}"


def _is_alone_in_its_repo(ledger: Ledger, id: str) -> bool:
    alone = """
        SELECT id FROM facts AS fact WHERE id = $id
           AND NOT EXISTS (FROM facts WHERE repo = fact.repo AND id <> $id)
           AND NOT EXISTS (FROM session_heads WHERE repo = fact.repo)
    """
    return bool(ledger.sql(alone, id=id))
