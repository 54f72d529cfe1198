"""Runs analyzers, and records how their findings changed."""

import os
from pathlib import Path

from msgspec import Struct

from ledger import scopes
from ledger.analysis import cache, news
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Analyzer, Context, chosen_analyzers
from ledger.analysis.recording import Changes
from ledger.errors import InvalidInputError
from ledger.projectors import findings
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reading import Reading
from ledger.projectors.engine.view import Selection
from ledger.schemas.findings import digest_of
from ledger.sources.checkouts import find_checkout, folder_repo
from ledger.store import Store


class Analysis(Struct, frozen=True):
    """The open `findings` of the `kinds` that ran, and the ids that this run changed.

    `checkout` is None if only history was analyzed, and `run` if nothing was written.
    """

    kinds: list[str]
    checkout: str | None
    findings: list[findings.Finding]
    run: str | None = None
    new: list[str] = []
    updated: list[str] = []
    resolved: list[str] = []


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
        if code and change is None and (same := _as_before(store, code, name)):
            return same
        analyzers = chosen_analyzers(kind)
        is_of_a_change = any(analyzer.in_change for analyzer in analyzers.values())
        if change is not None and not is_of_a_change:
            raise InvalidInputError("Only `diff` takes a change.", "Try `ledger analyze diff`.")
        if not code and kind and analyzers[kind].needs_checkout:
            code = Checkout(store.home, ".")
        analyzers = {k: a for k, a in analyzers.items() if code or not a.needs_checkout}
        analysis, mark = _run(store, analyzers, code, repo, change)
        if code and not is_of_a_change:
            unchanged = Analysis(analysis.kinds, analysis.checkout, analysis.findings)
            code.cache.keep(name, (unchanged, mark), code.stamp)
        return analysis


def _as_before(store: Store, code: Checkout, name: str) -> Analysis | None:
    """The last result, if neither the checkout nor the log has news."""
    if kept := code.cache.recall(name, tuple[Analysis, news.Bookmark], code.stamp):
        analysis, mark = kept
        if moved := news.without_news(store.log, mark):
            if moved != mark:
                code.cache.keep(name, (analysis, moved), code.stamp)
            return analysis
    return None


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


def _repos(reading: Reading, code: Checkout | None, repo: scopes.Repo | None) -> list[str | None]:
    if repo is not None:
        return [scopes.resolve(repo, repo_names(reading))]
    if code:
        names, plain = repo_names(reading), folder_repo(str(code.root))
        return [scopes.resolve(code.root, names) if code.git else names.get(plain, plain)]
    return reading.column("SELECT DISTINCT repo FROM session_heads ORDER BY repo")


def _run(
    store: Store,
    analyzers: dict[str, Analyzer],
    code: Checkout | None,
    repo: scopes.Repo | None,
    change: str | None,
) -> tuple[Analysis, news.Bookmark]:
    from ledger.analysis.finding import find  # A repeat with no change does without these.
    from ledger.analysis.history.surveying import read_heads

    with store.read() as first:
        heads = {each: read_heads(first, each) for each in _repos(first, code, repo)}
    contexts = [Context(store, each, code, change) for each in heads]
    found = [find(context, analyzers, heads[context.repo]) for context in contexts]
    changes = Changes()
    with store.read() as last:
        for context, by_kind in zip(contexts, found, strict=True):
            changes.add(last, context, by_kind)
        shown = [] if changes.events else _open(last, analyzers, contexts, code)
    if last.generation != first.generation:  # An erasure may have taken what was just read.
        cache.clear(store.home)
        return _run(store, analyzers, code, repo, change)
    inputs = [*analyzers, *([str(code.root)] if code else [])]
    run = store.run("analyze", inputs, code.head if code else "")
    if changes.events:
        run.append(changes.events)
        with store.read() as last:
            shown = _open(last, analyzers, contexts, code)
    root, ran = str(code.root) if code else None, run.id if run.started else None
    analysis = Analysis(
        list(analyzers), root, shown, ran, changes.new, changes.updated, changes.resolved
    )
    sessions = frozenset(head.id for of_repo in heads.values() for head in of_repo)
    return analysis, news.bookmark(store.log, first.head, sessions, run.id)


def _open(
    reading: Reading, analyzers: dict[str, Analyzer], contexts: list[Context], code: Checkout | None
) -> list[findings.Finding]:
    repos, inside = [context.repo for context in contexts], code.inside if code else ""
    by_name = next((kind for kind, analyzer in analyzers.items() if analyzer.in_change), None)
    return [
        finding
        for finding in findings.load(
            reading, Selection(repo=repos[0] if code else None, name=by_name)
        )
        if finding.kind in analyzers and finding.repo in repos
        if (finding.path or inside).startswith(inside)
    ]
