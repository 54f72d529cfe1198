"""Serving the brief. A current one is composed from a snapshot, without opening DuckDB."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.codebase.instruction_files import instruction_files
from ledger.projectors.bootstrap import Brief, compose
from ledger.projectors.briefing import SNAPSHOT, gather
from ledger.projectors.engine.view import Selection
from ledger.sources.repos.checkouts import (
    COMMIT_PREFIX,
    GitCheckout,
    current_branch,
    find_checkout,
    has_remote,
    repo_label,
)
from ledger.sources.repos.names import NAME, Names, visits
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
    branch: str | None = None,
    max_tokens: int | None = None,
    at: Point | None = None,
    since: "When | None" = None,
    until: "When | None" = None,
) -> Brief:
    """Return the brief for a session: the global facts, and those of `repo` and `agent`.

    `str()` of the result is Markdown, of at most 8,000 bytes unless `max_tokens` says otherwise.
    Today's brief leaves out what the checkout's instruction files tell that agent.
    Recent work opens with `branch`, by default the one that is checked out.
    """
    warning = ""
    is_current = at is None and since is None and until is None
    if is_current:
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
    folder = _folder_of(repo, scope, briefing.repo_names) if is_current and repo and scope else None
    branch = branch or (current_branch(folder) if folder else None)
    selection = Selection(
        repo=scope, agent=agent, branch=branch, max_tokens=max_tokens, is_here=is_here
    )
    instructions = instruction_files(folder, agent or store.caller.agent) if folder else None
    composed = compose(briefing, selection, len(warning.encode()), instructions)
    composed.markdown += warning
    return composed


def _folder_of(given: scopes.Repo, repo: str, names: Names) -> Path | None:
    """The folder that was given, else the current one or the last visited, if it is the repo's."""
    seen = sorted(visits(names), key=lambda visit: -visit.seen)
    known = (visit.folder for visit in seen if names.get(visit.name) == repo)
    folders = map(Path, [given, scopes.HERE, *known])
    return next((f for f in folders if os.path.isdir(f) and scopes.resolve(f, names) == repo), None)


def _label_by(checkout: GitCheckout, repo: str, names: dict[str, str]) -> None:
    """The checkout at hand may have a folder or a remote that is not on record yet."""
    label = repo_label(repo, names)
    has_moved = has_remote(checkout.repo) and checkout.repo not in (repo, *names)
    if has_moved and NAME + label not in names:
        names[NAME + checkout.repo] = repo
    elif label.startswith(COMMIT_PREFIX):
        names.update(dict.fromkeys(checkout.aliases, repo))
