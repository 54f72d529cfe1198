"""Two studies' growth curves and blind scores, side by side."""

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.projectors import growth
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import all_studies, find_study
from ledger.store import Point, Store
from ledger.text.formats import counted, table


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
    steps, scores = curve.steps, curve.scores
    about = "" if all(step.measured for step in steps) else "~"
    mean = f"{sum(scores) / len(scores):.1f} ({counted(len(scores), 'score')})" if scores else ""
    return [
        ("reader", ", ".join(dict.fromkeys(step.reader for step in steps))),
        ("batches", len(steps)),
        ("claims", steps[-1].claims if steps else 0),
        ("themes", sum(len(step.new_themes) for step in steps)),
        ("refused edits", sum(step.refused for step in steps)),
        ("tokens", f"{about}{sum(step.input_tokens + step.output_tokens for step in steps):,}"),
        ("time", f"{sum(step.duration_ms for step in steps) / 1000:,.1f} s"),
        ("blind score", mean or "none yet"),
    ]


def _cells(step: growth.BatchGrowth | None) -> list[object]:
    if step is None:
        return [""] * 5
    return [step.phase, growth.tokens(step), step.claims, len(step.new_themes), growth.change(step)]
