"""Which conversations may have worked on a checkout, among those that the caller may read."""

import os
from collections.abc import Callable

from ledger.projectors.edits.index import Conversation
from ledger.sources.repos.checkouts import GitCheckout, has_remote
from ledger.store import Store, reach, scopes


def folder_of(store: Store) -> str:
    """Where relative paths start. An MCP server may run outside the checkout that it serves."""
    repo = os.fspath(store.caller.repo)
    return repo if repo != scopes.HERE and os.path.isdir(repo) else ""


def repo_of(checkout: GitCheckout, names: scopes.Names) -> str:
    return scopes.resolve(checkout.root, names) or checkout.repo


def may_be(checkout: GitCheckout, repo: str, other: str) -> bool:
    """Whether a checkout of `repo` may also be one of `other`.

    Only a remote on both sides rules that out: a copy or a folder may go by any other name.
    """
    is_other = other != repo and has_remote(other) and has_remote(repo)
    return not is_other or other in checkout.remotes()


def admission(
    store: Store, checkout: GitCheckout, names: scopes.Names
) -> Callable[[Conversation], bool]:
    repo, readable = repo_of(checkout, names), None
    if reach.is_confined(store):
        reach.checked(store, checkout.root, names)
        readable = reach.readable(store, names)

    def admits(conversation: Conversation) -> bool:
        if readable is not None and conversation.repo not in readable:
            return False
        return may_be(checkout, repo, names.get(conversation.repo or "", conversation.repo or ""))

    return admits
