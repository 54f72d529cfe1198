"""Checks a repo's facts against a checkout, and records what changed."""

import os
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ledger.codebase.git import Git, checkout_at
from ledger.codebase.history import History
from ledger.codebase.trees import WorkTree
from ledger.memory.staleness.drift import AnchorChecker, AnchorState
from ledger.memory.staleness.verdicts import CheckedItem, Judge, Verdict, substance
from ledger.projectors import staleness
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.schemas.findings import digest_of
from ledger.schemas.staleness import Anchor, FreshnessChecked
from ledger.store import Store, scopes

# A fact that others merged into is also judged under each former id that has a verdict.
_CLAIMS = """
    WITH own AS (
        SELECT *, unnest(aliases) AS alias FROM facts
        WHERE repo = $repo AND status IN ('active', 'draft', 'noted', 'contested')
    )
    SELECT alias AS item, 'fact' AS kind, text,
           if(text = proposed, last_seen, decided) AS stated,
           greatest(last_seen, if(verdict = 'approved', decided, NULL)) AS vouched,
           if(subject LIKE 'path:%' AND contains(text, 'no `' || subject[6:]), subject[6:], NULL)
               AS absent,
           origin <> 'rule' OR text <> proposed OR lesson IS NOT NULL AS names_symbols,
           if(latest.item IS NULL, NULL, latest) AS last,
           if(status = 'noted', lesson.symbols, NULL) AS lesson_symbols
    FROM own LEFT JOIN freshness AS latest ON latest.item = alias
    WHERE alias = own.id OR latest.wording = wording_of(text)
    ORDER BY alias
"""


class CheckResult(Struct, frozen=True):
    """`changed` holds the ids with a new verdict, and `report` all the repo's, worst first.

    `run` is None if nothing was written.
    """

    repo: str
    head: str | None
    run: str | None
    fresh: int
    drifting: int
    stale: int
    changed: list[str]
    report: list[staleness.Standing]


class _Memo(Struct):
    """Digests of the claims that need no second look: all of them while the code is as at `state`.

    The past of those that are `unanchored` has been searched in vain, and does not change.
    """

    state: str = ""
    settled: set[str] = set()
    unanchored: set[str] = set()
    findings: list[tuple[Anchor, AnchorState]] = []


def check(store: Store, checkout: str | os.PathLike[str] = ".") -> CheckResult:
    """Compare the repo's facts with the files, symbols and targets of a git checkout.

    Only changes are recorded, as one run. A stale fact leaves the brief until its code returns.
    """
    found = checkout_at(checkout)
    if not store.home.exists():
        return CheckResult(found.repo, None, None, 0, 0, 0, [], [])
    with store.home.lock("check"), Git(found.root) as git:
        began = datetime.now(UTC)  # An approval made during the check must count as later.
        with store.read() as reading:
            repo = scopes.resolve(found.root, repo_names(reading)) or found.repo
            report = staleness.load(reading, Selection(repo=repo))
            claims = reading.fetch(CheckedItem, _CLAIMS, repo=repo)
            has_clones = _has_other_checkouts(reading, repo, found.root)
        history = History(git)
        events = _judge(store, claims, repo, history, has_clones) if claims else []
        run = store.run("check", [str(found.root)], history.head)
        if events:
            run.append([replace(event, time=began) for event in events])
            store.refresh()
            with store.read() as reading:
                report = staleness.load(reading, Selection(repo=repo))
    counts = Counter(entry.freshness for entry in report)
    return CheckResult(
        repo,
        history.head or None,
        run.id if events else None,
        counts["fresh"],
        counts["drifting"],
        counts["stale"],
        [event.item for event in events],
        report,
    )


def _has_other_checkouts(reading: Reading, repo: str, root: Path) -> bool:
    known = reading.column(
        "SELECT DISTINCT checkout FROM live.freshness_checked WHERE repo = $repo", repo=repo
    )
    return any(Path(path) != root and Path(path, ".git").exists() for path in known)


def _judge(
    store: Store, claims: list[CheckedItem], repo: str, history: History, has_clones: bool
) -> list[FreshnessChecked]:
    work = WorkTree(history.git)
    shared = has_clones or len(history.worktrees) > 1
    cache, name = Cache(store.home, store.home.views / "checks"), digest_of(str(history.git.root))
    memo = cache.get(name, _Memo) or _Memo()
    state = digest_of(work.stamp(), history.head, history.git.run("for-each-ref"), shared)
    claims = _worth_judging(claims, work)
    digests = {claim: _claim_digest(claim, claim.last) for claim in claims}
    settled = memo.settled & set(digests.values()) if memo.state == state else set()
    unanchored = memo.unanchored & set(digests.values())
    pending = [claim for claim in claims if digests[claim] not in settled]

    anchored = {anchor for claim in claims if claim.last for anchor in claim.last.anchors}
    earlier = {anchor: finding for anchor, finding in memo.findings if anchor in anchored}
    comparison = AnchorChecker(work, history, earlier)
    judge = Judge(comparison, repo, shared=shared)
    names = {m.name for claim in pending for m in judge.mentions(claim) if m.kind == "symbol"}
    work.search(names)
    history.expect(names)
    events = []
    for claim in pending:
        anchors = judge.anchors(claim, search_past=digests[claim] not in unanchored)
        if event := judge.verdict(claim, anchors):
            events.append(event)
        outcome = _claim_digest(claim, event or claim.last)
        settled.add(outcome)
        if not anchors:
            unanchored.add(outcome)
    if pending:
        findings = [pair for pair in (earlier | comparison.findings).items() if pair[1].commit]
        cache.put(name, _Memo(state, settled, unanchored, findings))
    return events


def _worth_judging(claims: list[CheckedItem], work: WorkTree) -> list[CheckedItem]:
    """Lessons are too many to follow through history, but for symbols of which most are gone."""
    missing = work.unused(name for claim in claims for name in claim.lesson_symbols or ())
    kept = [claim for claim in claims if claim.lesson_symbols is None]
    for claim in claims:
        if symbols := claim.lesson_symbols:
            gone = tuple(name for name in symbols if name in missing)
            if claim.last or 2 * len(gone) > len(symbols):
                kept.append(replace(claim, lesson_symbols=gone))
    return kept


def _claim_digest(claim: CheckedItem, verdict: Verdict | FreshnessChecked | None) -> str:
    return digest_of(replace(claim, last=None), substance(verdict))
