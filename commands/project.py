"""The command that prints views. Agents call it at every start, so it imports little."""

import sys
from typing import Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.errors import InvalidInputError
from ledger.projectors.engine.view import all_views
from ledger.text.formats import table


def project(
    view: Annotated[str | None, Argument(help="Which view. Without one, they are listed.")] = None,
    name: Annotated[str | None, Argument(help="Which document, if the view has several.")] = None,
    repo: options.Repo = None,
    agent: options.Agent = None,
    branch: options.Branch = None,
    file: Annotated[
        str | None, Option("--file", metavar="PATH", help="Only sessions that edited this.")
    ] = None,
    only_global: options.Global = False,
    all_repos: options.AllRepos = False,
    status: Annotated[
        str | None, Option("--status", metavar="STATUS", help="Only items with this status.")
    ] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="The budget for a brief.")] = None,
    limit: options.Limit = None,
    format: Annotated[
        str, Option("--format", metavar="FORMAT", help="Another form that the view offers.")
    ] = "text",
    since: options.Since = None,
    until: options.Until = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a view, such as `bootstrap`, the brief for an agent's next session.

    Example: `ledger project bootstrap --agent claude-code`
    """
    scope = options.scope(repo, only_global, all_repos)
    agent = agent and options.agent_name(agent)
    if view is None:
        views = {name: found.summary for name, found in all_views().items()}
        present(views, as_json, lambda views: table(["VIEW", "SHOWS"], views.items()))
    elif view.lower() == "bootstrap":
        options.refuse(
            "The brief",
            {
                "name": name,
                "--all": all_repos,
                "--status": status,
                "--limit": limit,
                "--file": file,
            },
            "Choose its repo with --repo and its size with --max-tokens, or see "
            "`ledger project facts`.",
        )
        if format.lower() not in ("text", "markdown"):
            raise InvalidInputError(f"This view has no {format} form.", "Try: text, markdown.")
        brief = Ledger().brief(
            repo=scope,
            agent=agent,
            branch=branch,
            max_tokens=max_tokens,
            at=at,
            since=since,
            until=until,
        )
        present(brief, as_json, str)
        if not (brief.repo or only_global or as_json) and sys.stderr.isatty():
            note("This folder is in no repo, so only global facts are shown. Try --repo NAME.")
    else:
        ledger = Ledger()
        projection = ledger.project(
            view,
            at=at,
            repo=scope,
            agent=agent,
            branch=branch,
            file=file,
            only_global=only_global,
            since=since,
            until=until,
            status=status and status.lower(),
            name=name,
            limit=limit,
            max_tokens=max_tokens,
        )
        present(projection.data, as_json, lambda _: projection.formatted(format))
        if all_repos:
            note(ledger.access_hint())
