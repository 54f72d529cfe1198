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


def admission(
    store: Store, checkout: GitCheckout, names: scopes.Names
) -> Callable[[Conversation], bool]:
    """Only a remote on both sides rules one out: a copy or a folder may go by any other name."""
    repo, readable = repo_of(checkout, names), None
    if reach.is_confined(store):
        reach.checked(store, checkout.root, names)
        readable = reach.readable(store, names)

    def admits(conversation: Conversation) -> bool:
        if readable is not None and conversation.repo not in readable:
            return False
        other = names.get(conversation.repo or "", conversation.repo or "")
        is_other = other != repo and has_remote(other) and has_remote(repo)
        return not is_other or other in checkout.remotes()

    return admits
