"""Bringing derived memory up to date with the log."""

from collections.abc import Collection, Iterator

from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.memory.audit.erase import erase_returned_copies
from ledger.memory.facts.reconcile import reconcile
from ledger.models import selection
from ledger.models.prompts import File
from ledger.models.protocol import ModelUnavailableError
from ledger.pipeline import loader
from ledger.pipeline.graph import BuildGraph
from ledger.pipeline.inventory import take_stock
from ledger.pipeline.recorder import Recorder
from ledger.pipeline.runner import Build, BuildFailure, Limits, Progress, StepReport, Walk
from ledger.pipeline.setups import set_up
from ledger.schemas.pipeline import ArtifactBuilt
from ledger.store import Store


class Derived(Struct):
    """Counts of artifacts: in a plan, of what would be. `run` is None if nothing was written.

    `stopped` says why the run ended early, and `waiting` how much it left. `skipped` steps need a
    model.
    """

    built: int
    cached: int
    failed: int
    steps: list[StepReport]
    skipped: list[str]
    retired: int = 0
    dropped: int = 0
    waiting: int = 0
    calls: int = 0
    tokens: int = 0
    failures: list[BuildFailure] = []
    stopped: str | None = None
    run: str | None = None


def derive(
    store: Store,
    *steps: str,
    model: selection.Spec | None = None,
    adapter: str | None = None,
    pipeline: File | None = None,
    plan: bool = False,
    retry: bool = False,
    sessions: Collection[str] | None = None,
    limit: int | None = None,
    token_budget: int | None = None,
    progress: Progress | None = None,
) -> Derived:
    """Build what is missing or out of date in these steps and their sources, or else in all.

    `plan` only says what would be built, and why. `limit` bounds the artifacts and the calls, and
    `token_budget` the tokens; the next run goes on from there. `retry` also asks for what the
    model has failed to make in two runs. With `sessions`, only the artifacts of those single
    conversations are built, and nothing is retired.
    """
    limits = checked_limits(limit, token_budget)
    if sessions is not None:
        limits = structs.replace(limits, only=lambda node: node.outline.session in sessions)
    declared = loader.load(store.home, pipeline)
    names = declared.with_sources(set(steps or declared.steps))
    given = selection.model(store, model, adapter=adapter) if model or adapter else None
    models = dict.fromkeys(names, given) if given else {}

    def prepare() -> Walk:
        stock = take_stock(store, retry=retry)
        setups = set_up(store, declared, names, stock.proposals, models, {})
        return Walk(BuildGraph(setups, stock.conversations), stock)

    gone = None if steps else declared
    if plan or not store.home.exists():
        walk = prepare()
        walk.run()
        return report(walk, names, len(list(obsolete(walk, gone))))
    with store.home.lock("derive"):
        walk = prepare()
        recorder = Recorder(store, "derive", walk.graph.setups)
        build = Build(store, walk.graph, walk.stock, recorder, limits, progress)
        return carry_out(store, build, recorder, names, gone, retire=sessions is None)


def checked_limits(limit: int | None, token_budget: int | None) -> Limits:
    if any(bound is not None and bound < 1 for bound in (limit, token_budget)):
        raise InvalidInputError("A limit or token budget must be at least 1.")
    return Limits(limit, token_budget)


def carry_out(
    store: Store,
    build: Build,
    recorder: Recorder,
    names: set[str],
    declared: loader.Pipeline | None = None,
    *,
    retire: bool = True,
) -> Derived:
    """Run a build, retire what it no longer calls for, and bring the views level."""
    build.run()
    retired = list(obsolete(build, declared)) if retire and not build.stopped else []
    for version in retired:
        recorder.choose(version.step, version.artifact, None)
    recorder.flush()
    if recorder.started:
        _tidy(store, build, recorder)
    if isinstance(build.stopped, ModelUnavailableError):
        raise build.stopped
    derived = report(build, names, len(retired))
    derived.waiting = build.graph.total - build.settled
    derived.calls = sum(caller.usage.calls for caller in build.callers.values())
    derived.tokens = sum(caller.usage.tokens for caller in build.callers.values())
    derived.failures = build.failures
    derived.stopped = str(build.stopped) if build.stopped else None
    derived.run = recorder.id if recorder.started else None
    return derived


def obsolete(walk: Walk, declared: loader.Pipeline | None) -> Iterator[ArtifactBuilt]:
    """Artifacts in use whose group is gone, or whose step `declared` no longer has."""
    layers = walk.graph.layers
    wanted = {n.artifact for name in walk.reports for n in layers.get(name, ()) if n.result}
    for artifact, key in walk.stock.in_use.items():
        version = walk.stock.versions[key]
        is_undeclared = declared is not None and version.step not in declared.steps
        if is_undeclared or (version.step in layers and artifact not in wanted):
            yield version


def report(walk: Walk, names: set[str], retired: int) -> Derived:
    steps = list(walk.reports.values())
    return Derived(
        sum(step.built for step in steps),
        sum(step.cached for step in steps),
        sum(step.failed for step in steps),
        steps,
        sorted(names - walk.reports.keys()),
        retired,
        sum(step.dropped for step in steps),
    )


def _tidy(store: Store, build: Build, recorder: Recorder) -> None:
    added = sum(store.log.frontier().values()) - sum(build.stock.frontier.values())
    if added != recorder.written:  # Someone else wrote, and may have erased what was being read.
        erase_returned_copies(store)
    if build.has_facts and recorder.kind == "derive":  # Approval reconciles a candidate's.
        reconcile(store, recorder)
    store.refresh()
