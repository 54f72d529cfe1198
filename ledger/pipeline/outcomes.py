"""What a run came to, in the one form in which runs of every kind are compared."""

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.projectors import growth
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading
from ledger.store import Point

_CHOSEN = "SELECT artifact, version FROM version_choices WHERE run = $run ORDER BY turn"
_FAILED = "SELECT artifact FROM live.artifact_failed WHERE run = $run"
_NOT_IN_USE = """
    FROM candidate_runs WHERE id = $run AND (status <> 'active' OR id IN (FROM replaced_runs))
"""
_ADOPTION = """
    SELECT writer, seq FROM live.item_decided
    WHERE ref = (SELECT decision FROM candidate_runs WHERE id = $run)
"""
_VERSIONS = """
    FROM live.artifact_built WHERE key IN (SELECT unnest($keys::VARCHAR[]))
"""
_ENTRIES = f"""
    SELECT artifact AS id, step AS kind, text, repo FROM ({_VERSIONS}) WHERE text <> ''
    UNION ALL
    SELECT fact_id(repo, agent, subject), if(count(lesson) > 0, 'lesson', 'fact'), min(text),
           any_value(repo)
    FROM live.fact_stated
    WHERE split_part(key, '/', 1) IN (SELECT unnest($keys::VARCHAR[]))
    GROUP BY 1
    ORDER BY kind, id
"""
_COST = f"""
    SELECT $run AS run, $failed AS failed,
           coalesce(list_sort(list(DISTINCT coalesce(model, 'extracted'))), []) AS models,
           coalesce(sum(COLUMNS('.*_tokens|duration_ms|dropped')), 0)
    FROM ({_VERSIONS})
"""
_BATCH = (
    "SELECT study, batch, replays FROM live.batch_read JOIN studies USING (study) WHERE run = $run"
)
_CLAIMS = """
    SELECT id, 'claim' AS kind, text FROM claims
    WHERE study = $study AND status <> 'retired' ORDER BY first_batch, id
"""


class RunHead(Struct, frozen=True):
    """`opening` is the id of its first event."""

    id: str
    kind: str
    opening: str


class RunOutput(Struct, frozen=True):
    """`kind` is an artifact's step, or else `fact`, `lesson` or `claim`."""

    id: str
    kind: str
    text: str
    repo: str | None = None


class Side(Struct):
    """What it took to make the entries that are compared, and how many of them say what a person
    has `approved` or `rejected`. `run` is None for what was in use before the other run."""

    run: str | None
    models: list[str]
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: int = 0
    failed: int = 0
    dropped: int = 0
    entries: int = 0
    approved: int = 0
    rejected: int = 0


class RunOutcome(Struct, frozen=True):
    side: Side
    entries: list[RunOutput]


class _State(Struct, frozen=True):
    """`scope` is what a candidate tried; a run that took effect stands for all there was."""

    run: str | None
    versions: dict[str, str | None]
    scope: set[str] | None
    failed: int
    frontier: dict[str, int]


def pipeline_outcomes(
    reading: Reading, first: RunHead | None, second: RunHead
) -> tuple[RunOutcome, RunOutcome]:
    """Only what both runs cover is compared, so a sample is set against the same items."""
    after = _state(reading, second)
    before = _state(reading, first) if first else _state_before(reading, second)
    scopes = [state.scope for state in (before, after) if state.scope is not None]
    scope = set.intersection(*scopes) if scopes else before.versions.keys() | after.versions.keys()
    return _outcome(reading, before, scope), _outcome(reading, after, scope)


def _state(reading: Reading, run: RunHead) -> _State:
    in_use = _in_use_at(reading, run.id)
    chosen = dict(reading.execute(_CHOSEN, run=run.id))
    failed = reading.column(_FAILED, run=run.id)
    scope = set(chosen) if run.kind == "replay" else None
    return _State(run.id, in_use | chosen, scope, len(failed), reading.frontier)


def _state_before(reading: Reading, run: RunHead) -> _State:
    """A candidate that is not in use is set against what adopting it would replace now."""
    reading.travel(reading.head)
    point = reading.head if reading.execute(_NOT_IN_USE, run=run.id) else _start(reading, run)
    return _State(None, _in_use_at(reading, point), None, 0, reading.frontier)


def _start(reading: Reading, run: RunHead) -> Point:
    """Just before the run took effect, which for a candidate is when it was adopted."""
    for writer, seq in reading.execute(_ADOPTION, run=run.id):
        return frontier_at(reading, f"{writer}:{seq}") | {writer: seq - 1}
    return run.opening


def _in_use_at(reading: Reading, point: Point) -> dict[str, str | None]:
    reading.travel(reading.head)
    reading.travel(frontier_at(reading, point))
    return dict(reading.execute("SELECT id, key FROM artifacts"))


def _outcome(reading: Reading, state: _State, scope: set[str]) -> RunOutcome:
    reading.travel(state.frontier)
    keys = [key for artifact, key in state.versions.items() if key and artifact in scope]
    [side] = reading.fetch(Side, _COST, keys=keys, run=state.run, failed=state.failed)
    return RunOutcome(side, reading.fetch(RunOutput, _ENTRIES, keys=keys))


def study_outcomes(
    reading: Reading, first: RunHead | None, second: RunHead
) -> tuple[RunOutcome, RunOutcome]:
    """Alone, a replay's batch is set against the original's, and another against the last."""
    study, batch, original = _batch(reading, second)
    if first:
        earlier = _batch(reading, first)[:2]
    else:
        earlier = (original, batch) if original else (study, batch - 1)
    return _claims(reading, *earlier), _claims(reading, study, batch)


def _batch(reading: Reading, run: RunHead) -> tuple[str, int, str | None]:
    for study, batch, original in reading.execute(_BATCH, run=run.id):
        return study, batch, original
    raise InvalidInputError(
        f"The batch of the run {run.id} is not committed, or was undone.",
        "`ledger project growth` lists each batch's run.",
    )


def _claims(reading: Reading, study: str, batch: int) -> RunOutcome:
    reading.travel(reading.head)
    steps = [step for step in growth.steps(reading, study) if step.batch <= batch]
    if not steps:
        return RunOutcome(study_cost(steps), [])
    reading.travel(frontier_at(reading, steps[-1].run))
    return RunOutcome(study_cost(steps), reading.fetch(RunOutput, _CLAIMS, study=study))


def study_cost(steps: list[growth.BatchGrowth]) -> Side:
    """Who read these batches, and what that took."""
    return Side(
        steps[-1].run if steps else None,
        list(dict.fromkeys(step.reader for step in steps)),
        input_tokens=sum(step.input_tokens for step in steps),
        output_tokens=sum(step.output_tokens for step in steps),
        duration_ms=sum(step.duration_ms for step in steps),
        dropped=sum(step.refused for step in steps),
    )
