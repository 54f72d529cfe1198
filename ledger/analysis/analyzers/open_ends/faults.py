"""Faults that a review or a reply named and left, where the code is as it was then."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from ledger.analysis.analyzers.open_ends.points import TEXT_CHARS, Point, is_same, points
from ledger.analysis.code import git_history
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Symbol
from ledger.analysis.history.files import is_among, sources_named
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import Sighting
from ledger.projectors.progress import prose
from ledger.schemas.base import Evidence
from ledger.schemas.findings import Severity
from ledger.text.formats import one_line

RECENT_SECONDS = 7 * 86_400

_NAME = re.compile(r"`(?:[\w.]+\.)?(\w{5,})(?:\(.*?\))?`")
_WORDED_LESSONS = """
    SELECT facts.text, coalesce(facts.conversation, ''), min(sightings.evidence[1].ref),
           epoch(max(facts.last_seen))
    FROM facts JOIN sightings ON sightings.fact = facts.id
    WHERE facts.repo = $repo AND facts.lesson.kind = 'open' AND facts.status IN ('noted', 'active')
      AND facts.origin <> 'rule' AND facts.lesson.speaker <> 'author'
      AND sightings.evidence[1].ref IS NOT NULL
    GROUP BY ALL ORDER BY ALL
"""

_Place = tuple[str, Symbol | None]


def _findings(found: list[Point], context: Context) -> Iterator[Finding]:
    """A model's lesson stands by itself. What a rule found counts only if it names code."""
    code = context.code
    with context.store.read() as reading:
        rows = reading.execute(_WORDED_LESSONS, repo=context.repo)
    lessons = [Point(Sighting(text, by, ref, time, "", 0, 0), []) for text, by, ref, time in rows]
    symbols: dict[str, list[_Place]] = defaultdict(list)
    for path, source in code.project.sources.items() if found or lessons else ():
        for symbol in source.symbols:
            symbols[symbol.name].append((path, symbol))
    told: list[set[str]] = []
    for point in sorted(chain(found, lessons), key=lambda point: -point.sighting.time):
        terms = prose.terms(point.sighting.subject)
        places = _places(code, point.sighting, symbols)
        if (places or point in lessons) and not any(is_same(terms, other) for other in told):
            told.append(terms)
            if not _is_dealt_with(code, point, terms, places):
                yield _finding(code, point.sighting, places)


def _places(code: Checkout, said: Sighting, symbols: dict[str, list[_Place]]) -> list[_Place]:
    """The definitions that it names, or else the files.

    None if those have none of its names: then it spoke of a branch that is not merged.
    """
    files = sources_named(code, said.subject)
    at_lines = (_name_at(code, path, line, said) for path, line in files.items() if line)
    names = [*_NAME.findall(said.subject), *filter(None, at_lines)]
    defined = (
        [each for each in symbols.get(name, ()) if each[0] in files or not files] for name in names
    )
    places = [found[0] for found in defined if len(found) == 1]
    texts = [code.text(path) for path in files]
    if not places and names and not any(name in text for name in names for text in texts):
        return []
    return places + [(path, None) for path in files if path not in dict(places)]


def _name_at(code: Checkout, path: str, line: int, said: Sighting) -> str:
    """The line may be that of another branch, so what holds it must fit the words too."""
    name = git_history.symbol_at(code, path, line, said.time)
    words = prose.terms(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)) - prose.terms(path)
    return name if words & prose.terms(said.subject) else ""


def _is_dealt_with(code: Checkout, point: Point, terms: set[str], places: list[_Place]) -> bool:
    """An edit in the same session counts too, since its branch may not be merged yet."""
    time = point.sighting.time
    subjects = (subject for _, subject in git_history.commits_since(code, time))
    return (
        any(is_among(path, point.edited) for path, _ in places)
        or any(is_same(terms, prose.terms(subject)) for subject in subjects)
        or any(git_history.has_changed_since(code, *place, time) for place in places)
    )


def _finding(code: Checkout, said: Sighting, places: list[_Place]) -> Finding:
    is_recent = not git_history.commits_since(code, said.time + RECENT_SECONDS)
    severity: Severity = "high" if places else "medium" if is_recent else "low"
    path, symbol = places[0] if places else (None, None)
    text = one_line(said.subject, TEXT_CHARS)
    return Finding(
        rule="left-open",
        subject=said.subject,
        title=f"Left open: {text}",
        action="See whether it still holds, then fix it or reject this finding.",
        severity=severity,
        path=path,
        line=symbol.line if symbol else None,
        observed=(said.source + "; the code that it names is unchanged" * bool(places),),
        evidence=(Evidence(said.ref, text),),
        score=said.time,
    )


LEFT_OPEN = HistoryRule(Point, points, _findings, reads_contributed=True)
