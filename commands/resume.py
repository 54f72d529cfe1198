"""The command that says where the work on a branch stands."""

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import present


def resume(
    repo: options.Repo = None,
    branch: options.Branch = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Say where the work on this branch stands, and what comes next.

    It follows all of the branch's sessions, whichever agent ran them, and needs no model.

    Example: `ledger resume --repo shop --branch refunds`
    """
    present(Ledger().resume(repo=repo, branch=branch, at=at), as_json, str)
