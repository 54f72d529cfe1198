"""Commands that decide what is served."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.review_text import listing, outcome_text

if TYPE_CHECKING:
    from ledger.memory.facts.decisions import DecisionResult

LISTED_BY_DEFAULT = 20

Ids = Annotated[list[str], Argument(metavar="ID...", help="Ids, or their starts.")]


def review(
    repo: options.Repo = None,
    only_global: options.Global = False,
    all_repos: options.AllRepos = False,
    kind: Annotated[
        str | None,
        Option("--kind", metavar="KIND", help="Only items of this kind, such as fact or skill."),
    ] = None,
    limit: options.Limit = None,
    as_list: Annotated[bool, Option("--list", help="Print a list, even in a terminal.")] = False,
    reason: options.Reason = "",
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Go through conflicts, re-wordings, stale items and drafts, most valuable first.

    In a terminal each takes one key. Elsewhere they are listed.

    Example: `ledger review --all`
    """
    ledger = Ledger()
    scope = options.scope(repo, only_global, all_repos)
    kind = kind and kind.lower()
    load = partial(ledger.review, repo=scope, only_global=only_global, kind=kind, at=at)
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
    id: Annotated[str, Argument(help="An id, or its start.")],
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
        note(f"`ledger revert {outcome.id}` undoes this.")
