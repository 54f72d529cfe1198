"""What a run of the pipeline came to: the versions that it stands for, and their facts."""

from msgspec import Struct

from ledger.pipeline.comparison.outcomes import RunHead, RunOutcome, RunOutput, Side
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading

_CHOSEN = "SELECT artifact, version FROM version_choices WHERE run = $run ORDER BY turn"
_FAILED = "SELECT artifact FROM live.artifact_failed WHERE run = $run"
_VERSIONS = """
    FROM live.artifact_built WHERE key IN (SELECT unnest($keys::VARCHAR[]))
"""
_ENTRIES = f"""
    SELECT artifact AS id, step AS kind, text, repo FROM ({_VERSIONS}) WHERE text <> ''
    UNION ALL
    SELECT fact_id(repo, agent, subject), 'fact', min(text), any_value(repo)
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
    return _State(None, _in_use_at(reading, run.opening), None, 0, reading.frontier)


def _in_use_at(reading: Reading, point: str) -> dict[str, str | None]:
    reading.travel(reading.head)
    reading.travel(frontier_at(reading, point))
    return dict(reading.execute("SELECT id, key FROM artifacts"))


def _outcome(reading: Reading, state: _State, scope: set[str]) -> RunOutcome:
    reading.travel(state.frontier)
    keys = [key for artifact, key in state.versions.items() if key and artifact in scope]
    [side] = reading.fetch(Side, _COST, keys=keys, run=state.run, failed=state.failed)
    return RunOutcome(side, reading.fetch(RunOutput, _ENTRIES, keys=keys))
