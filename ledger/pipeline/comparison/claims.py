"""What a study had come to after a batch: the claims that stood."""

from ledger.errors import InvalidInputError
from ledger.pipeline.comparison.outcomes import RunHead, RunOutcome, RunOutput, Side
from ledger.projectors import growth
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading

_BATCH = (
    "SELECT study, batch, replays FROM live.batch_read JOIN studies USING (study) WHERE run = $run"
)
_CLAIMS = """
    SELECT id, 'claim' AS kind, text FROM claims
    WHERE study = $study AND status <> 'retired' ORDER BY first_batch, id
"""


def study_outcomes(
    reading: Reading, first: RunHead | None, second: RunHead
) -> tuple[RunOutcome, RunOutcome]:
    """Alone, a replay's batch is set against the original's, and another against the last."""
    study, batch, original = _batch(reading, second)
    if first:
        earlier = _batch(reading, first)[:2]
    else:
        earlier = (original, batch) if original else (study, batch - 1)
    return _outcome(reading, *earlier), _outcome(reading, study, batch)


def _batch(reading: Reading, run: RunHead) -> tuple[str, int, str | None]:
    for study, batch, original in reading.execute(_BATCH, run=run.id):
        return study, batch, original
    raise InvalidInputError(
        f"The batch of the run {run.id} is not committed, or was undone.",
        "`ledger project growth` lists each batch's run.",
    )


def _outcome(reading: Reading, study: str, batch: int) -> RunOutcome:
    reading.travel(reading.head)
    steps = [step for step in growth.steps(reading, study) if step.batch <= batch]
    if not steps:
        return RunOutcome(Side(None, []), [])
    side = Side(
        steps[-1].run,
        list(dict.fromkeys(step.reader for step in steps)),
        input_tokens=sum(step.input_tokens for step in steps),
        output_tokens=sum(step.output_tokens for step in steps),
        duration_ms=sum(step.duration_ms for step in steps),
        dropped=sum(step.refused for step in steps),
    )
    reading.travel(frontier_at(reading, steps[-1].run))
    return RunOutcome(side, reading.fetch(RunOutput, _CLAIMS, study=study))
