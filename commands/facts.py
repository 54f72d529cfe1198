"""Commands that state facts and decide on them: `remember`, `review`, `approve` and the rest."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.review_text import SUMMARY_CHARS, listing, outcome_text, side_effects_text
from ledger.projectors.briefing import repo_names
from ledger.schemas.facts import Category
from ledger.sources.repos.checkouts import FOLDER_PREFIX, repo_label
from ledger.text.formats import one_line, short

if TYPE_CHECKING:
    from ledger.memory.facts.decisions import DecisionResult
    from ledger.projectors.engine.reader import Reading


LISTED_BY_DEFAULT = 20

Ids = Annotated[list[str], Argument(metavar="ID...", help="Ids, or id prefixes.")]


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
    with ledger.alone():
        id = ledger.remember(
            text,
            category=category,
            repo=repo if supersedes else scope,
            only_global=only_global,
            agent=agent and options.agent_name(agent),
            supersedes=supersedes or (),
            reason=reason,
        )
        with ledger.unconfined().read() as reading:
            notes = []
            if ledger.caller.agent or not (repo or only_global):
                notes.append(receipt(reading, id, ledger.caller.agent))
            if not ledger.caller.agent:
                notes += [_displaced(reading, id), _slip(reading, id, repo)]
    present({"id": id}, as_json, lambda _: id)
    for each in notes:
        note(each)


def receipt(reading: "Reading", id: str, agent: str | None) -> str:
    """Where a fact that was just stated holds, and for an agent, what became of it."""
    [(status, repo)] = reading.execute("SELECT status, repo FROM facts WHERE id = $id", id=id)
    if repo is None:
        scope = "all repos"
    elif repo.startswith(FOLDER_PREFIX):
        scope = f"the folder {repo.removeprefix(FOLDER_PREFIX)}"
    else:
        scope = repo_label(repo, repo_names(reading))
    if not agent:
        return f"Remembered for {scope}."
    if status != "draft":
        return f"This is already known as {short(id)}, and stays {status}."
    approval = f"The user can approve it with `ledger approve {short(id)}`."
    return f"Saved as draft {short(id)}, for {scope}. {approval}"


def _slip(reading: "Reading", id: str, repo: str | None) -> str:
    """A warning if the fact is alone in a repo that was given by name, or nothing."""
    alone = """
        SELECT id FROM facts AS fact WHERE id = $id
           AND NOT EXISTS (FROM facts WHERE repo = fact.repo AND id <> $id)
           AND NOT EXISTS (FROM session_heads WHERE repo = fact.repo)
    """
    if repo and not Path(repo).expanduser().exists() and reading.execute(alone, id=id):
        return f"Nothing else is known of {repo}. If that is a slip, `ledger revert {short(id)}`."
    return ""


def review(
    repo: options.Repo = None,
    only_global: options.Global = False,
    all_repos: options.AllRepos = False,
    kind: Annotated[
        str | None,
        Option("--kind", metavar="KIND", help="Only items of this kind, such as fact or skill."),
    ] = None,
    drafts: Annotated[
        bool, Option("--drafts", help="Also what rules saw once, and scripted tasks' orders.")
    ] = False,
    limit: options.Limit = None,
    as_list: Annotated[bool, Option("--list", help="Print a list, even in a terminal.")] = False,
    reason: options.Reason = "",
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Go through the cases in which your decision changes what agents are given.

    In a terminal each takes one key. Elsewhere they are listed.

    Example: `ledger review --all`
    """
    ledger = Ledger()
    scope = options.scope(repo, only_global, all_repos)
    kind = kind and kind.lower()
    load = partial(
        ledger.review, repo=scope, only_global=only_global, kind=kind, drafts=drafts, at=at
    )
    if as_json:
        present(load(limit=limit).cases, as_json, str)
        return
    queue = load(limit=limit or LISTED_BY_DEFAULT)
    is_at_keys = sys.stdin.isatty() and sys.stdout.isatty() and not ledger.caller.agent
    if queue.cases and not (as_list or at) and is_at_keys:
        from ledger.commands.review_queue import TerminalReview

        TerminalReview(ledger, partial(load, limit=limit), reason).run()
        return
    present(queue, as_json, listing)
    if not queue.cases and (elsewhere := ledger.review(limit=1, at=at).waiting):
        note(f"{elsewhere:,} waiting in other repos or of other kinds: `ledger review --all`.")


def approve(
    ids: Ids,
    keep_wording: Annotated[
        bool, Option("--keep-wording", help="Stay with the approved text, not its re-wording.")
    ] = False,
    reason: options.Reason = "",
    as_json: options.AsJson = False,
) -> None:
    """Make items active, in their present wording.

    What conflicts with them is superseded, unless you approve it in the same call.

    Example: `ledger approve 3f9a1c2e 77b0d4aa --reason "checked against CI"`
    """
    _report(Ledger().approve(*ids, reason=reason, keep_wording=keep_wording), as_json)


def reject(ids: Ids, reason: options.Reason = "", as_json: options.AsJson = False) -> None:
    """Mark items as wrong. They stay rejected if they are derived again.

    Example: `ledger reject 3f9a1c2e --reason "that was a one-off"`
    """
    _report(Ledger().reject(*ids, reason=reason), as_json)


def deprecate(ids: Ids, reason: options.Reason = "", as_json: options.AsJson = False) -> None:
    """Retire items that were right once, and no longer apply.

    Example: `ledger deprecate 3f9a1c2e --reason "the old importer is gone"`
    """
    _report(Ledger().deprecate(*ids, reason=reason), as_json)


def edit(
    id: Annotated[str, Argument(help="An id, or an id prefix.")],
    text: Annotated[str | None, Argument(help="The new wording.")] = None,
    category: Annotated[
        str | None, Option("--category", metavar="CATEGORY", help="The new category.")
    ] = None,
    reason: options.Reason = "",
    as_json: options.AsJson = False,
) -> None:
    """Approve an item in your own words, or in another category. It keeps its id and evidence.

    Example: `ledger edit 3f9a1c2e "Run the tests with make check"`
    """
    _report(Ledger().edit(id, text, category=category and category.lower(), reason=reason), as_json)


def _report(outcome: "DecisionResult", as_json: bool) -> None:
    present(outcome, as_json, outcome_text)
    if not as_json:
        if outcome.side_effects:
            note(side_effects_text(outcome.side_effects))
        note(f"`ledger revert {outcome.id}` undoes this.")


def _displaced(reading: "Reading", id: str) -> str:
    """The facts that gave way to this one, or nothing."""
    rows = reading.rows(
        """SELECT id, status, text FROM facts
            WHERE superseded_by = $id OR status = 'contested' AND list_contains(rivals, $id)
            ORDER BY id""",
        id=id,
    )
    return "\n".join(
        f"{'Supersedes' if row['status'] == 'superseded' else 'Holds back, until `ledger review`,'}"
        f" {short(row['id'])}: {one_line(row['text'], SUMMARY_CHARS)}"
        for row in rows
    )
