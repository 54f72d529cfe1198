"""Two runs or two studies side by side: what was gained, lost and reworded, and at what cost."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from ledger.errors import InvalidInputError, NotFoundError
from ledger.pipeline.outcomes import (
    RunHead,
    RunOutcome,
    RunOutput,
    Side,
    pipeline_outcomes,
    study_cost,
    study_outcomes,
)
from ledger.projectors import growth
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.names import MIN_PREFIX_CHARS
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import all_studies, find_study
from ledger.store import Point, Store, scopes
from ledger.text.formats import counted, table
from ledger.text.similarity import Matcher

SIMILAR_PERCENT = 70
"""Two facts of one repo, or two claims, that are so alike count as two wordings of one."""

_STATEMENTS = ("fact", "lesson", "claim")
_OUTCOMES = {"derive": pipeline_outcomes, "replay": pipeline_outcomes, "study": study_outcomes}


class Rewording(Struct, frozen=True):
    before: RunOutput
    after: RunOutput


class RunComparison(Struct, frozen=True):
    """`verdicts` holds the past decision that bears on an entry, by its id."""

    before: Side
    after: Side
    gained: list[RunOutput]
    lost: list[RunOutput]
    reworded: list[Rewording]
    unchanged: int
    verdicts: dict[str, str]


def compare_runs(
    store: Store, first: str, second: str | None = None, *, repo: scopes.Repo | None = None
) -> RunComparison:
    """What `second` gained, lost and reworded against `first`, at what cost, and how people's past
    decisions bear on each.

    One run alone is compared with what it replaced; a candidate that is not in use, with what
    adopting it would replace now. `repo` leaves out the entries of other repos.
    """
    with store.read() as reading:
        scope = repo and scopes.resolve(repo, repo_names(reading))
        runs = [_find_run(reading, name) for name in (first, second) if name is not None]
        readers = {_OUTCOMES.get(run.kind) for run in runs}
        if len(readers) > 1 or not (read := readers.pop()):
            kinds = " and ".join(f"{run.id} ({run.kind})" for run in runs)
            raise InvalidInputError(
                f"Cannot compare {kinds}.",
                "Name runs of `derive` and `replay`, or of `study`; `ledger log RUN` shows "
                "what any other wrote.",
            )
        decided = reading.execute(
            """SELECT id, aliases, repo, text, verdict FROM facts
               WHERE verdict IN ('approved', 'rejected')"""
        )
        before, after = (
            RunOutcome(each.side, [e for e in each.entries if not scope or e.repo in (None, scope)])
            for each in read(reading, runs[0] if second else None, runs[-1])
        )
        return _compare(before, after, decided)


def _find_run(reading: Reading, name: str) -> RunHead:
    """Also one that was reverted, so that it can still be compared."""
    found = reading.fetch(
        RunHead,
        """SELECT run AS id, kind, writer || ':' || seq AS opening FROM history.run_started
           WHERE run ^@ lower($name) AND length($name) >= $least""",
        name=name,
        least=MIN_PREFIX_CHARS,
    )
    if len(found) != 1:
        raise NotFoundError(
            f"{name!r} names {'several runs' if found else 'no run'}.",
            "`ledger sql 'FROM runs'` lists them. To compare a view, add --from POINT.",
        )
    return found[0]


def _compare(
    before: RunOutcome, after: RunOutcome, decided: Sequence[tuple[Any, ...]]
) -> RunComparison:
    """`decided` has the id, aliases, repo, text and verdict of each fact that was decided on."""
    verdicts: dict[str, str] = {}
    for outcome in (before, after):
        own = dict(_verdicts(outcome.entries, decided))
        outcome.side.entries = len(outcome.entries)
        outcome.side.approved = list(own.values()).count("approved")
        outcome.side.rejected = list(own.values()).count("rejected")
        verdicts |= own
    lost = {entry.id: entry for entry in before.entries}
    pairs = [Rewording(lost.pop(e.id), e) for e in after.entries if e.id in lost]
    paired = {pair.after.id for pair in pairs}
    unpaired = _facts_by_repo(list(lost.values()))
    gained = []
    for entry in (entry for entry in after.entries if entry.id not in paired):
        if twin := _most_alike(entry, unpaired[entry.repo]):
            del unpaired[entry.repo][twin]
            pairs.append(Rewording(lost.pop(twin), entry))
        else:
            gained.append(entry)
    reworded = [pair for pair in pairs if pair.before.text != pair.after.text]
    unchanged = len(pairs) - len(reworded)
    return RunComparison(
        before.side, after.side, gained, list(lost.values()), reworded, unchanged, verdicts
    )


def _verdicts(
    entries: list[RunOutput], decided: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[str, str]]:
    by_alias = {alias: verdict for _, aliases, _, _, verdict in decided for alias in aliases}
    wordings = _facts_by_repo(
        [RunOutput(id, "fact", text, repo) for id, _, repo, text, _ in decided]
    )
    for entry in (entry for entry in entries if entry.kind != "claim"):
        match = entry.id if entry.id in by_alias else _most_alike(entry, wordings[entry.repo])
        if match:
            yield entry.id, by_alias[match]


def _facts_by_repo(entries: list[RunOutput]) -> dict[str | None, dict[str, str]]:
    texts: dict[str | None, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        if entry.kind in _STATEMENTS:
            texts[entry.repo][entry.id] = entry.text
    return texts


def _most_alike(entry: RunOutput, texts: dict[str, str]) -> str | None:
    if entry.kind not in _STATEMENTS:
        return None
    matcher = Matcher(_sorted_words(entry.text))
    scores = {id: matcher.similarity(_sorted_words(text)) for id, text in texts.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and 100 * scores[best] >= SIMILAR_PERCENT else None


@lru_cache(maxsize=2**14)
def _sorted_words(text: str) -> str:
    return " ".join(sorted(re.findall(r"[^\W_]+", text.lower())))


class Curve(Struct, frozen=True):
    """`scores` are the blind scores that people gave the study's notes."""

    study: str
    steps: list[growth.BatchGrowth]
    scores: list[int]


class StudyComparison(Struct, frozen=True):
    first: Curve
    second: Curve

    def __str__(self) -> str:
        sides = (self.first, self.second)
        totals = zip(*map(_totals, sides), strict=True)
        summary = table(["", *(s.study for s in sides)], ([a[0], a[1], b[1]] for a, b in totals))
        one, other = ({step.batch: step for step in side.steps} for side in sides)
        columns = ["PHASE", "TOKENS IN/OUT", "CLAIMS", "NEW THEMES", "CHANGE"]
        rows = ([n, *_cells(one.get(n)), "|", *_cells(other.get(n))] for n in sorted(one | other))
        return f"{summary}\n\n{table(['BATCH', *columns, '|', *columns], rows)}"


def compare_studies(
    store: Store, first: str | None = None, second: str | None = None, *, at: Point | None = None
) -> StudyComparison:
    """Two growth curves side by side. With one study, the other is its latest replay."""
    with store.read(at) as reading:
        original = find_study(reading, first).study
        replays = [study.study for study in all_studies(reading) if study.replays == original]
        if not (second or replays):
            raise InvalidInputError(
                f"The study {original} has no replay to compare it with.",
                f"Name a second study, or run `ledger replay study {original} --model MODEL`.",
            )
        other = find_study(reading, second or replays[-1]).study
        return StudyComparison(_curve(reading, original), _curve(reading, other))


def _curve(reading: Reading, study: str) -> Curve:
    scores = reading.column(
        """SELECT arg_max(score, (clock, writer, seq)) FROM live.notes_scored
           WHERE study = $study AND evidence[1].ref IN (SELECT id FROM study_notes)
           GROUP BY evidence[1].ref, "by" ORDER BY 1""",
        study=study,
    )
    return Curve(study, growth.steps(reading, study), scores)


def _totals(curve: Curve) -> list[tuple[str, object]]:
    steps, scores, cost = curve.steps, curve.scores, study_cost(curve.steps)
    about = "" if all(step.measured for step in steps) else "~"
    mean = f"{sum(scores) / len(scores):.1f} ({counted(len(scores), 'score')})" if scores else ""
    return [
        ("reader", ", ".join(cost.models)),
        ("batches", len(steps)),
        ("claims", steps[-1].claims if steps else 0),
        ("themes", sum(len(step.new_themes) for step in steps)),
        ("refused edits", cost.dropped),
        ("tokens", f"{about}{cost.input_tokens + cost.output_tokens:,}"),
        ("time", f"{cost.duration_ms / 1000:,.1f} s"),
        ("blind score", mean or "none yet"),
    ]


def _cells(step: growth.BatchGrowth | None) -> list[object]:
    if step is None:
        return [""] * 5
    return [step.phase, growth.tokens(step), step.claims, len(step.new_themes), growth.change(step)]
