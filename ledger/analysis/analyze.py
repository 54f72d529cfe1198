"""Chooses what to analyze, and does so unless the last result still holds."""

import os
from importlib import import_module
from pathlib import Path

from ledger.analysis import results
from ledger.analysis.analyzers import KINDS
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Analyzer
from ledger.analysis.results import Analysis
from ledger.errors import InvalidInputError, NotFoundError
from ledger.schemas.findings import digest_of
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store, scopes


def analyze(
    store: Store,
    kind: str | None = None,
    checkout: str | os.PathLike[str] | None = None,
    *,
    repo: scopes.Repo | None = None,
    change: str | None = None,
) -> Analysis:
    """Run one analyzer, or all, on a checkout and on the history of its repo.

    The checkout defaults to the current one. Outside any, only history is analyzed: that of
    `repo`, else of every repo. With a checkout, `repo` says whose history belongs to it.
    `change` is the commit range or patch file for `diff`. Only changes are recorded, as one run.
    """
    kind = kind and kind.lower().replace("_", "-")
    code = _checkout(store, checkout, repo)
    name = f"result-{digest_of(kind, str(repo))}"
    with store.home.lock("analyze"):
        if code and change is None and (same := results.recall(store.log, code, name)):
            return same
        from ledger.analysis.runner import run_analyzers  # A repeat does without its imports.

        analyzers = _chosen_analyzers(kind)
        is_of_a_change = any(analyzer.in_change for analyzer in analyzers.values())
        if change is not None and not is_of_a_change:
            raise InvalidInputError("Only `diff` takes a change.", "Try `ledger analyze diff`.")
        if not code and kind and analyzers[kind].needs_checkout:
            code = Checkout(store.home, ".")
        analyzers = {k: a for k, a in analyzers.items() if code or not a.needs_checkout}
        analysis, basis = run_analyzers(store, analyzers, code, repo, change)
        if code and not is_of_a_change:
            results.keep(store.log, code, name, analysis, basis)
        return analysis


def _checkout(
    store: Store, named: str | os.PathLike[str] | None, repo: scopes.Repo | None
) -> Checkout | None:
    if named is None and repo is not None:
        # Another repo's history must not be joined with the code that happens to be here.
        folder = Path(repo).expanduser()
        named = folder if (folder / ".git").exists() else None
    elif named is None and find_checkout(Path.cwd()):
        named = "."
    return None if named is None else Checkout(store.home, named)


def _chosen_analyzers(kind: str | None) -> dict[str, Analyzer]:
    if kind is None:
        return {name: one for name in KINDS if not (one := _analyzer(name)).in_change}
    if kind not in KINDS:
        known = ", ".join(KINDS)
        raise NotFoundError(f"There is no analyzer named {kind!r}.", f"Try: {known}.")
    return {name: _analyzer(name) for name in (kind, *_analyzer(kind).brings)}


def _analyzer(kind: str) -> Analyzer:
    found: Analyzer = import_module(f"ledger.analysis.analyzers.{kind.replace('-', '_')}").ANALYZER
    return found
