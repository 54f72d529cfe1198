"""Serving the brief. A current one is composed from a snapshot, without opening DuckDB."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.projectors.bootstrap import Brief, compose
from ledger.projectors.briefing import SNAPSHOT, gather
from ledger.projectors.engine.view import Selection
from ledger.sources.repos.checkouts import (
    COMMIT_PREFIX,
    GitCheckout,
    find_checkout,
    has_remote,
    repo_label,
)
from ledger.sources.repos.names import NAME
from ledger.store import Point, Store, scopes
from ledger.store.health import health
from ledger.store.machine import is_this_machine
from ledger.text.tokens import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from ledger.projectors.engine.moments import When


def brief(
    store: Store,
    *,
    repo: scopes.Repo | None = None,
    agent: str | None = None,
    max_tokens: int | None = None,
    at: Point | None = None,
    since: "When | None" = None,
    until: "When | None" = None,
) -> Brief:
    """Return the brief for a session: the global facts, and those of `repo` and `agent`.

    `str()` of the result is Markdown, of at most 8,000 bytes unless `max_tokens` says otherwise.
    """
    warning = ""
    if at is None and since is None and until is None:
        warning = health(store.home).warning()
        briefing = store.current(SNAPSHOT)
    else:
        from ledger.projectors.engine.moments import period

        with store.read(at) as reading:
            briefing = gather(reading, *period(since, until))
    scope = scopes.resolve(repo, briefing.repo_names)
    if repo and scope and (checkout := find_checkout(Path(repo))):
        _label_by(checkout, scope, briefing.repo_names)
    if max_tokens and len(warning.encode()) > max_tokens * BYTES_PER_TOKEN // 2:
        warning = ""  # It would crowd out the facts.
    is_here = partial(is_this_machine, store.home)
    selection = Selection(repo=scope, agent=agent, max_tokens=max_tokens, is_here=is_here)
    composed = compose(briefing, selection, reserved_bytes=len(warning.encode()))
    composed.markdown += warning
    return composed


def _label_by(checkout: GitCheckout, repo: str, names: dict[str, str]) -> None:
    """The checkout at hand may have a folder or a remote that is not on record yet."""
    label = repo_label(repo, names)
    has_moved = has_remote(checkout.repo) and checkout.repo not in (repo, *names)
    if has_moved and NAME + label not in names:
        names[NAME + checkout.repo] = repo
    elif label.startswith(COMMIT_PREFIX):
        names.update(dict.fromkeys(checkout.aliases, repo))
