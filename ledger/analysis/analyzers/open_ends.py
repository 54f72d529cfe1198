"""Faults that a conversation named and left open, in code that has not changed since."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain

from ledger.analysis.code import git_history
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Symbol
from ledger.analysis.protocol import Analyzer, Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.codebase.symbols import is_source
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.state import Progress
from ledger.schemas.base import Evidence
from ledger.schemas.findings import Severity
from ledger.text.formats import day, one_line

RECENT_SECONDS = 7 * 86_400
SAME_SHARE = 0.6
MIN_WORDS = 8
TEXT_CHARS = 300

_is_harmful = signs.Sign(
    r"\b(?:silent(?:ly)?|swallow\w*|data loss|los[et]s?|corrupt\w*|crash\w*|panic\w*|deadlock\w*"
    r"|hangs?|race|leak\w*|bypass\w*|inject\w+|vulnerab\w+|security|unauthenticated|overflow\w*"
    r"|incorrect\w*|wrong|broken|breaks|bug|flaky|regression|fails|throws|never (?:called|runs?)"
    r"|critical|blocker|p[01])\b"
)
_is_let_be = signs.Sign(
    r"\b(?:nit(?:pick)?s?|optional|minor|negligible|harmless|acceptable|intentional\w*|by design"
    r"|won't fix|false positives?|not an? (?:\w+ )?(?:issue|bug|problem)|no (?:\w+ )?(?:issues?"
    r"|bugs?|regressions?|blockers?)"
    r"|(?<!not )(?<!not yet )(?:fixed|resolved)|had|was|were|would|could)\b"
)
_FILE = re.compile(r"((?:[\w.-]+/)*[\w.-]+\.\w+)(?:`?:(\d{1,6}))?")
_CODE = re.compile(r"`[^`]*`")
_NAME = re.compile(r"`(?:[\w.]+\.)?(\w{5,})(?:\(.*?\))?`")
_LESSONS = """
    SELECT facts.text, facts.origin <> 'rule', coalesce(facts.conversation, ''),
           min(sightings.evidence[1].ref), epoch(max(facts.last_seen))
    FROM facts JOIN sightings ON sightings.fact = facts.id
    WHERE facts.repo = $repo AND facts.lesson.kind = 'open' AND facts.status IN ('noted', 'active')
      AND facts.lesson.speaker <> 'author' AND sightings.evidence[1].ref IS NOT NULL
    GROUP BY ALL ORDER BY ALL
"""


def _loose_ends(session: SessionTurns) -> Iterator[Sighting]:
    """A subagent reports to its parent, which may well act on that."""
    turns = {turn.key: turn for turn in session.turns}
    for end in Progress(session.turns).open_ends if session.id == session.conversation else ():
        if _is_a_fault(end.text) and end.ref in turns:
            yield session.sighting(end.text, turns[end.ref], "")


def _lessons(context: Context) -> Iterator[Sighting]:
    """A model's lesson is one open end. A rule's is a passage, which may hold one."""
    with context.store.read() as reading:
        rows = reading.execute(_LESSONS, repo=context.repo)
    for text, is_worded, conversation, ref, time in rows:
        parts = (s for item in re.split(r"(?<=[.:]) - | … ", text) for s in prose.sentences(item))
        parts = (part for part in parts if signs.leaves_open(_CODE.sub("", part)))
        for part in [text] if is_worded else filter(_is_a_fault, parts):
            yield Sighting(part, conversation, ref, time, "", 0, 0)


def _is_a_fault(text: str) -> bool:
    words = _CODE.sub("code", text)
    return len(words.split()) >= MIN_WORDS and _is_harmful(words) and not _is_let_be(words)


def _findings(ends: list[Sighting], context: Context) -> Iterator[Finding]:
    code = context.code
    ends = sorted(chain(ends, _lessons(context)), key=lambda end: -end.time)
    symbols: dict[str, list[tuple[str, Symbol]]] = defaultdict(list)
    for path, source in code.project.sources.items() if ends else ():
        for symbol in source.symbols:
            symbols[symbol.name].append((path, symbol))
    told: list[set[str]] = []
    for end in ends:
        terms = prose.terms(end.subject)
        if not any(_is_same(terms, other) for other in told):
            told.append(terms)
            if finding := _finding(code, end, terms, symbols):
                yield finding


def _is_same(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= max(3, SAME_SHARE * min(len(one), len(other)))


def _finding(
    code: Checkout, end: Sighting, terms: set[str], symbols: dict[str, list[tuple[str, Symbol]]]
) -> Finding | None:
    """None once the code that it names has changed, or a later commit speaks of it."""
    later = git_history.commits_since(code, end.time)
    if any(_is_same(terms, prose.terms(subject)) for _, subject in later):
        return None
    named = ((code.tree.ending_in(n), at) for n, at in _FILE.findall(end.subject) if is_source(n))
    files = {found[0]: int(line or 0) for found, line in named if len(found) == 1}
    names = _NAME.findall(end.subject) or [
        git_history.symbol_at(code, path, line, end.time) for path, line in files.items() if line
    ]
    defined = (
        [each for each in symbols.get(name, ()) if each[0] in files or not files] for name in names
    )
    places: list[tuple[str, Symbol | None]] = [found[0] for found in defined if len(found) == 1]
    places = places or [(path, None) for path in files]
    if any(git_history.has_changed_since(code, *place, end.time) for place in places):
        return None
    is_recent = all(time < end.time + RECENT_SECONDS for time, _ in later)
    severity: Severity = "high" if places else "medium" if is_recent else "low"
    path, symbol = places[0] if places else (None, None)
    said = f"said on {day(datetime.fromtimestamp(end.time, UTC))}"
    text = one_line(end.subject, TEXT_CHARS)
    return Finding(
        rule="left-open",
        subject=end.subject,
        title=f"Left open: {text}",
        action="See whether it still holds, then fix it or reject this finding.",
        severity=severity,
        path=path,
        line=symbol.line if symbol else None,
        observed=(said + ", and the code that it names is unchanged" * bool(places),),
        evidence=(Evidence(end.ref, text),),
        score=end.time,
    )


ANALYZER = Analyzer(in_history=(HistoryRule(Sighting, _loose_ends, _findings),))
