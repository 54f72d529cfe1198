"""Runs analyzers, and records how their findings changed."""

import os
from pathlib import Path

from msgspec import Struct

from ledger import scopes
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Analyzer, Context, chosen_analyzers
from ledger.analysis.recording import Changes
from ledger.errors import InvalidInputError
from ledger.projectors import findings
from ledger.projectors.briefing import repo_names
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
    with store.home.lock("analyze"):
        name = f"result-{digest_of(kind, str(repo))}"
        if code and not change and (same := code.recall(name, Analysis, _state(store, code))):
            return same
        analyzers = chosen_analyzers(kind)
        if change and not (kind and analyzers[kind].on_request):
            raise InvalidInputError("Only `diff` takes a change.", "Try `ledger analyze diff`.")
        if not code and kind and analyzers[kind].needs_checkout:
            code = Checkout(store.home, ".")
        analyzers = {k: a for k, a in analyzers.items() if code or not a.needs_checkout}
        contexts = [Context(store, each, code, change) for each in _repos(store, code, repo)]
        analysis, stamp = _run(store, analyzers, contexts, code)
        if code and stamp and not any(a.on_request for a in analyzers.values()):
            code.keep(
                name,
                Analysis(analysis.kinds, analysis.checkout, analysis.findings),
                _state(store, code, stamp),
            )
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


def _state(store: Store, code: Checkout, log_stamp: str | None = None) -> str:
    return digest_of(code.stamp(), log_stamp or store.log.stamp())


def _repos(store: Store, code: Checkout | None, repo: scopes.Repo | None) -> list[str | None]:
    with store.read() as reading:
        names = repo_names(reading)
        if repo is not None:
            return [scopes.resolve(repo, names)]
        if code:
            plain = folder_repo(str(code.root))
            return [scopes.resolve(code.root, names) if code.git else names.get(plain, plain)]
        return reading.column("SELECT DISTINCT repo FROM session_heads ORDER BY repo")


def _run(
    store: Store, analyzers: dict[str, Analyzer], contexts: list[Context], code: Checkout | None
) -> tuple[Analysis, str | None]:
    """The result, and the state of the log that it holds for, unless others wrote meanwhile."""
    before = store.log.stamp()
    changes = Changes()
    for context in contexts:
        changes.add(context, {kind: list(a.find(context)) for kind, a in analyzers.items()})
    undisturbed = store.log.stamp() == before
    inputs = [*analyzers, *([str(code.root)] if code else [])]
    run = store.run("analyze", inputs, code.head if code else "")
    if changes.events:
        run.append(changes.events)
    repos = {context.repo for context in contexts}
    inside = code.inside if code else ""
    by_name = next((kind for kind, analyzer in analyzers.items() if analyzer.on_request), None)
    selection = Selection(repo=contexts[0].repo if code else None, name=by_name)
    with store.read() as reading:
        stamp = reading.stamp
        shown = [
            finding
            for finding in findings.load(reading, selection)
            if finding.kind in analyzers and finding.repo in repos
            if (finding.path or inside).startswith(inside)
        ]
    ran = run.id if changes.events else None
    analysis = Analysis(
        list(analyzers),
        str(code.root) if code else None,
        shown,
        ran,
        changes.new,
        changes.updated,
        changes.resolved,
    )
    return analysis, stamp if undisturbed else None
