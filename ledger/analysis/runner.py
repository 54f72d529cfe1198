"""Applies analyzers' rules to what has changed, and records how their findings did."""

from functools import partial

from ledger.analysis.cache import analysis_cache, redacted
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.finding_events import FindingChanges
from ledger.analysis.history.survey import SessionStamp, read_heads, survey
from ledger.analysis.protocol import Analyzer, Context, Finding
from ledger.analysis.results import Analysis, Basis
from ledger.projectors import findings
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.sources.repos.checkouts import folder_repo
from ledger.store import Store, scopes

Analyzers = dict[str, Analyzer]


def run_analyzers(
    store: Store,
    analyzers: Analyzers,
    code: Checkout | None,
    repo: scopes.Repo | None,
    change: str | None,
) -> tuple[Analysis, Basis]:
    reads_history = any(analyzer.in_history for analyzer in analyzers.values())
    with store.read() as start:
        repos = _repos(start, code, repo)
        heads = {each: read_heads(start, each) if reads_history else [] for each in repos}
    contexts = [Context(store, each, code, change) for each in repos]
    found = [_find(context, analyzers, heads[context.repo]) for context in contexts]
    changes = FindingChanges()
    with store.read() as reading:
        for context, by_kind in zip(contexts, found, strict=True):
            changes.add(reading, context, by_kind)
        shown = [] if changes.events else _open(reading, analyzers, repos, code)
    if reading.generation != start.generation:  # An erasure may have taken what the rules read.
        analysis_cache(store.home).clear()
        return run_analyzers(store, analyzers, code, repo, change)
    root, ran = str(code.root) if code else None, None
    if changes.events:
        run = store.run("analyze", [*analyzers, *filter(None, [root])], code.head if code else "")
        run.append(changes.events)
        ran = run.id
        with store.read() as reading:
            shown = _open(reading, analyzers, repos, code)
    changed = (changes.new, changes.updated, changes.resolved)
    sessions = frozenset(head.id for of_repo in heads.values() for head in of_repo)
    return Analysis(list(analyzers), root, shown, ran, *changed), Basis(start.head, sessions, ran)


def _repos(reading: Reading, code: Checkout | None, repo: scopes.Repo | None) -> list[str | None]:
    if repo is not None:
        return [scopes.resolve(repo, repo_names(reading))]
    if code:
        names, plain = repo_names(reading), folder_repo(str(code.root))
        return [scopes.resolve(code.root, names) if code.git else names.get(plain, plain)]
    return reading.column("SELECT DISTINCT repo FROM session_heads ORDER BY repo")


def _find(
    context: Context, analyzers: Analyzers, heads: list[SessionStamp]
) -> dict[str, list[Finding]]:
    notes = survey(context, heads, [rule for one in analyzers.values() for rule in one.in_history])
    found: dict[str, list[Finding]] = {kind: [] for kind in analyzers}
    for kind, analyzer in analyzers.items():
        if analyzer.in_code and (code := context.checkout):
            compute = partial(_in_code, analyzer, code)
            found[kind] += code.cache.get_or_compute(
                f"found-{kind}", list[Finding], code.stamp, compute
            )
        for rule in analyzer.in_history:
            found[kind] += rule.judge(notes[rule], context)
        if analyzer.in_change:
            found[kind] += analyzer.in_change(context)
    return found


def _in_code(analyzer: Analyzer, code: Checkout) -> list[Finding]:
    return redacted([found for rule in analyzer.in_code for found in rule(code)], Finding)


def _open(
    reading: Reading, analyzers: Analyzers, repos: list[str | None], code: Checkout | None
) -> list[findings.FindingRow]:
    by_name = next((kind for kind, analyzer in analyzers.items() if analyzer.in_change), None)
    selection = Selection(repo=repos[0] if code else None, name=by_name)
    inside = code.inside if code else ""
    return [
        finding
        for finding in findings.load(reading, selection)
        if finding.kind in analyzers and finding.repo in repos
        if (finding.path or inside).startswith(inside)
    ]
