"""Planning and building the graph: what is built already, and what the runner must build."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct, structs

from ledger.errors import LedgerError
from ledger.log.format import seal
from ledger.memory.audit.erase import erase_returned_copies
from ledger.memory.audit.targets import ITEMS_PER_EVENT
from ledger.memory.facts.reconcile import reconcile
from ledger.models.protocol import (
    CallFailedError,
    TransientError,
)
from ledger.pipeline.agent_reader import AgentReader
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.graph import BuildGraph, Node
from ledger.pipeline.inventory import Inventory, TurnReader, as_input
from ledger.pipeline.jobs import Job
from ledger.pipeline.keys import artifact_key, digest, successor, why_rebuilt
from ledger.pipeline.known_lessons import KnownLessons
from ledger.pipeline.loader import Pipeline
from ledger.pipeline.recorder import Built, Recorder, build
from ledger.pipeline.runner import Limits, Runner
from ledger.pipeline.setups import Setup
from ledger.pipeline.steps import CONVERSATIONS
from ledger.schemas.base import Event, Evidence
from ledger.schemas.pipeline import ArtifactBuilt, ArtifactFailed, Recipe
from ledger.store import Store
from ledger.text.formats import one_line

ERROR_CHARS = 400
_BY_READER = digest(AgentReader.identity)

Progress = Callable[[int, int], None]


class BuildFailure(Struct, frozen=True):
    step: str
    group_key: str
    error: str


class StepReport(Struct):
    """`reasons` says why artifacts were built. `dropped` counts facts that had no evidence, and
    `erased` the artifacts that someone erased, which are not built from the same inputs again.
    `given_up` are those that the model has failed at repeatedly. `outdated` ones were written by
    an agent from earlier inputs, and stay in use for want of a model."""

    step: str
    model: str | None
    built: int = 0
    cached: int = 0
    failed: int = 0
    dropped: int = 0
    erased: int = 0
    given_up: int = 0
    reasons: dict[str, int] = {}
    outdated: int = 0


class Derived(Struct):
    """Counts of artifacts: in a plan, of what would be. `run` is None if nothing was written.

    `stopped` says why the run ended early, and `waiting` how much it left. `skipped` steps need a
    model. `withheld` counts the personal chats that were kept from the user's agent, and
    `ignored` the conversations that touch an ignored folder.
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
    withheld: int = 0
    ignored: int = 0


class _Task(Struct, frozen=True):
    node: Node
    setup: Setup
    key: str
    recipe: Recipe
    inputs: list[StepInput]
    state: StepInput | None


class Plan:
    """Settles each node as a build would, and runs nothing. `Build` adds the running."""

    def __init__(self, graph: BuildGraph, inventory: Inventory) -> None:
        self.graph = graph
        self.inventory = inventory
        self.reports = {
            name: StepReport(name, setup.model.name if setup.model else None)
            for name, setup in graph.setups.items()
        }
        self._has_readers = any(v.recipe.model == _BY_READER for v in inventory.versions.values())

    def run(self, names: set[str], declared: Pipeline | None = None) -> Derived:
        """What building these steps would come to. Given `declared`, other steps are retired."""
        while task := self.next_task():
            self._count_built(task)
            earlier = self.inventory.current(task.node.artifact)
            likely = as_input(earlier, False) if earlier else task.node.outline
            self.graph.settle(task.node, structs.replace(likely, ref=task.key, fingerprint="?"))
        return self._summary(names, len(list(self._obsolete(declared))))

    def next_task(self) -> _Task | None:
        """The next node that must be built, settling on the way all that need not be."""
        while node := self.graph.next_ready():
            setup = node.setup
            assert setup
            report = self.reports[setup.step.name]
            inputs = [source.result for source in node.sources if source.result]
            state = node.state.result if node.state else None
            key, recipe = self._key(node, setup.recipe)
            key = self._stand_in(node, key, recipe) or key
            if node.state and not state:  # A fold cannot go on past a gap.
                self._give_up(node)
            elif not inputs:
                self._use(node, self.inventory.versions.get(state.ref) if state else None)
            elif self.inventory.was_erased(key):
                report.erased += 1
                self._use(node, None)
            elif version := self.inventory.versions.get(key):
                report.cached += 1
                report.outdated += version.recipe.inputs != recipe.inputs
                self._use(node, version)
            elif key in self.inventory.given_up:
                report.given_up += 1
                self._give_up(node)
            else:
                return _Task(node, setup, key, recipe, inputs, state)
        return None

    def _key(self, node: Node, shared: Recipe) -> tuple[str, Recipe]:
        assert node.setup
        step, outline = node.setup.step, node.outline
        inputs = (source.result for source in (node.state, *node.sources) if source)
        key, recipe = artifact_key(
            step.name, outline.repo, outline.group_key, shared, filter(None, inputs)
        )
        # An erased episode stays so. A summary of others that remain is made anew.
        while step.shape != "map" and self.inventory.was_erased(key):
            key = successor(key)
        return key, recipe

    def _stand_in(self, node: Node, key: str, recipe: Recipe) -> str | None:
        """The key of a version that will do instead of `key`.

        A model and an agent do not repeat each other's work, and no extract replaces an agent's.
        """
        assert node.setup
        model, by_reader = node.setup.model, node.setup.reader_recipe
        if not (isinstance(model, AgentReader) or (by_reader and self._has_readers)):
            return None
        current = self.inventory.current(node.artifact) if node.is_final else None
        if not by_reader:
            writer = {"model": recipe.model, "decoding": recipe.decoding}
            is_same = (
                current and current.model and structs.replace(current.recipe, **writer) == recipe
            )
            return current.key if current and is_same else None
        if model and key in self.inventory.versions:
            return None
        read, _ = self._key(node, by_reader)
        if read in self.inventory.versions or self.inventory.was_erased(read):
            return read
        return current.key if not model and current and current.recipe.model == _BY_READER else None

    def _use(self, node: Node, version: ArtifactBuilt | None) -> None:
        self.graph.settle(node, as_input(version, node.outline.had_failures) if version else None)

    def _give_up(self, node: Node) -> None:
        """What builds on it makes do with the version in use, or else without it."""
        self._use(node, self.inventory.current(node.artifact) if node.is_final else None)

    def _count_built(self, task: _Task) -> None:
        earlier = self.inventory.current(task.node.artifact)
        reason = why_rebuilt(earlier.recipe if earlier else None, task.recipe)
        report = self.reports[task.setup.step.name]
        report.built += 1
        report.reasons[reason] = report.reasons.get(reason, 0) + 1

    def _obsolete(self, declared: Pipeline | None) -> Iterator[ArtifactBuilt]:
        """Artifacts in use whose group is gone, or whose step `declared` no longer has."""
        layers = self.graph.layers
        wanted = {n.artifact for name in self.reports for n in layers.get(name, ()) if n.result}
        for artifact, key in self.inventory.in_use.items():
            version = self.inventory.versions[key]
            is_undeclared = declared is not None and version.step not in declared.steps
            if is_undeclared or (version.step in layers and artifact not in wanted):
                yield version

    def _summary(self, names: set[str], retired: int) -> Derived:
        steps = list(self.reports.values())
        return Derived(
            sum(step.built for step in steps),
            sum(step.cached for step in steps),
            sum(step.failed for step in steps),
            steps,
            sorted(names - self.reports.keys()),
            retired,
            sum(step.dropped for step in steps),
            withheld=self.inventory.withheld,
            ignored=len(self.inventory.ignored),
        )


class Build(Plan):
    """The pipeline's work for the runner, recorded as one run of that `kind`.

    With `only`, the other nodes are left unbuilt. For the steps in `choose_all`, the run names
    every version, changed or not.
    """

    def __init__(
        self,
        store: Store,
        kind: str,
        graph: BuildGraph,
        inventory: Inventory,
        limits: Limits,
        progress: Progress | None = None,
        *,
        only: Callable[[Node], bool] | None = None,
        choose_all: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(graph, inventory)
        self.recorder = Recorder(store, kind, graph.setups)
        models = [setup.model for setup in graph.setups.values() if setup.model]
        self.runner = Runner[_Task](store, self.recorder, models, limits, self.recorder.defer)
        self._store = store
        self._progress = progress
        self._only = only
        self._choose_all = choose_all
        self._turns = TurnReader(store, inventory.frontier)
        self._known = KnownLessons(store, inventory.ignored)
        self._failures: list[BuildFailure] = []
        self._settled = 0
        self.learned: list[Event] = []

    def run(self, names: set[str], declared: Pipeline | None = None) -> Derived:
        """Build, retire what a whole build no longer calls for, and update the views."""
        runner, recorder = self.runner, self.recorder
        try:
            runner.run(self, parallel=True)
        finally:
            recorder.flush()
        is_partial = runner.stopped or self._only or self.graph.sample
        retired = [] if is_partial else list(self._obsolete(declared))
        for version in retired:
            recorder.choose(version.step, version.artifact, None)
        recorder.flush()
        if recorder.started:
            self._update_views()
        runner.raise_if_unavailable()
        return structs.replace(
            self._summary(names, len(retired)),
            waiting=self.graph.total - self._settled,
            calls=runner.calls,
            tokens=runner.tokens,
            failures=self._failures,
            stopped=str(runner.stopped) if runner.stopped else None,
            run=recorder.id if recorder.started else None,
        )

    def next_task(self) -> _Task | None:
        tasks = iter(super().next_task, None)
        return next((task for task in tasks if not self._only or self._only(task.node)), None)

    def prepare(self, task: _Task) -> Callable[[], Built]:
        step, model, inputs = task.setup.step, task.setup.model, task.inputs
        if step.source == CONVERSATIONS:
            are_few = self._only or isinstance(model, AgentReader)
            upcoming = () if are_few else self.graph.upcoming_conversations()
            inputs = self._turns.filled(inputs, upcoming)
        is_read = model and step.source == CONVERSATIONS
        job = Job(
            step=step.name,
            key=task.key,
            repo=task.node.outline.repo,
            group_key=task.node.outline.group_key,
            inputs=inputs,
            state=task.state,
            prompt=task.setup.prompt,
            max_tokens=step.max_tokens,
            settings=step.settings,
            caller=self.runner.caller(model) if model else None,
            stop=self.runner.interrupted,
            known=self._known.of(task.node.outline.repo if is_read else None),
        )
        return partial(build, task.setup, job, task.recipe)

    def keep(self, task: _Task, built: Built) -> None:
        self._count_built(task)
        self.reports[built.version.step].dropped += built.version.dropped
        self.learned += built.facts
        self._known.add(built.version.repo, built.facts)
        self.recorder.defer(built.events)
        self.inventory.versions[task.key] = structs.replace(built.version, evidence=())
        self._use(task.node, built.version)
        self._after_task()

    def fail(self, task: _Task, error: Exception) -> None:
        said = str(error) if isinstance(error, LedgerError) else f"{type(error).__name__}: {error}"
        step, outline = task.setup.step.name, task.node.outline
        cited = tuple(Evidence(one.ref) for one in task.inputs[:ITEMS_PER_EVENT])
        may_recur = isinstance(error, CallFailedError) and not isinstance(error, TransientError)
        failed = ArtifactFailed(
            task.node.artifact,
            step,
            one_line(said, ERROR_CHARS),
            outline.session,
            cited,
            task.key if may_recur else None,
        )
        self.recorder.defer(seal([failed])[1])
        self.reports[step].failed += 1
        self._failures.append(BuildFailure(step, outline.group_key, failed.error))
        self._give_up(task.node)
        self._after_task()

    def _after_task(self) -> None:
        self.recorder.flush(if_due=True)
        if self._progress:
            self._progress(self._settled, self.graph.total)

    def _update_views(self) -> None:
        added = sum(self._store.log.frontier().values()) - sum(self.inventory.frontier.values())
        if added != self.recorder.written:  # Someone else may have erased what was being read.
            erase_returned_copies(self._store)
        if self.learned and self.recorder.kind == "derive":  # Approval reconciles a replay's.
            reconcile(self._store, self.recorder)
        self._store.refresh()

    def _use(self, node: Node, version: ArtifactBuilt | None) -> None:
        self._settled += 1
        if version and node.is_final:
            is_new = version.key != self.inventory.in_use.get(version.artifact)
            if is_new or version.step in self._choose_all:
                self.recorder.choose(version.step, version.artifact, version.key)
        super()._use(node, version)
