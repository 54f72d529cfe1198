"""Walks the graph: finds what is built already, and builds the rest as it comes unblocked."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from threading import Event

from msgspec import Struct, structs

from ledger.errors import LedgerError, WriteError
from ledger.log.format import seal
from ledger.memory.audit.targets import ITEMS_PER_EVENT
from ledger.models.calling import Caller
from ledger.models.protocol import (
    CallFailedError,
    LimitReachedError,
    Model,
    ModelUnavailableError,
    TransientError,
)
from ledger.pipeline.agent_reader import AgentReader
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.graph import BuildGraph, Node
from ledger.pipeline.inventory import Inventory, TurnReader, as_input
from ledger.pipeline.jobs import Job
from ledger.pipeline.keys import artifact_key, digest, successor, why_rebuilt
from ledger.pipeline.recorder import Built, Recorder, build
from ledger.pipeline.setups import Setup
from ledger.pipeline.steps import CONVERSATIONS
from ledger.schemas.base import Evidence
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


class Limits(Struct, frozen=True):
    """`count` bounds both the artifacts that are built and the calls that are made.

    With `only`, the other nodes are left unbuilt, and so is all that builds on them.
    """

    count: int | None = None
    tokens: int | None = None
    only: Callable[[Node], bool] | None = None


class _Task(Struct, frozen=True):
    node: Node
    setup: Setup
    key: str
    recipe: Recipe
    inputs: list[StepInput]
    state: StepInput | None


class Walk:
    """Settles each node as a build would, and runs nothing. `Build` adds the running."""

    def __init__(self, graph: BuildGraph, stock: Inventory) -> None:
        self.graph = graph
        self.stock = stock
        self.reports = {
            name: StepReport(name, setup.model.name if setup.model else None)
            for name, setup in graph.setups.items()
        }
        self._has_readers = any(v.recipe.model == _BY_READER for v in stock.versions.values())

    def run(self) -> None:
        while task := self._next_task():
            self._count_built(task)
            earlier = self.stock.current(task.node.artifact)
            likely = as_input(earlier, False) if earlier else task.node.outline
            self.graph.settle(task.node, structs.replace(likely, ref=task.key, fingerprint="?"))

    def _next_task(self) -> _Task | None:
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
                self._use(node, self.stock.versions.get(state.ref) if state else None)
            elif self.stock.was_erased(key):
                report.erased += 1
                self._use(node, None)
            elif version := self.stock.versions.get(key):
                report.cached += 1
                report.outdated += version.recipe.inputs != recipe.inputs
                self._use(node, version)
            elif key in self.stock.hopeless:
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
        while step.shape != "map" and self.stock.was_erased(key):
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
        current = self.stock.current(node.artifact) if node.is_final else None
        if not by_reader:
            writer = {"model": recipe.model, "decoding": recipe.decoding}
            is_same = (
                current and current.model and structs.replace(current.recipe, **writer) == recipe
            )
            return current.key if current and is_same else None
        if model and key in self.stock.versions:
            return None
        read, _ = self._key(node, by_reader)
        if read in self.stock.versions or self.stock.was_erased(read):
            return read
        return current.key if not model and current and current.recipe.model == _BY_READER else None

    def _use(self, node: Node, version: ArtifactBuilt | None) -> None:
        self.graph.settle(node, as_input(version, node.outline.had_failures) if version else None)

    def _give_up(self, node: Node) -> None:
        """What builds on it makes do with the version in use, or else without it."""
        self._use(node, self.stock.current(node.artifact) if node.is_final else None)

    def _count_built(self, task: _Task) -> None:
        earlier = self.stock.current(task.node.artifact)
        reason = why_rebuilt(earlier.recipe if earlier else None, task.recipe)
        report = self.reports[task.setup.step.name]
        report.built += 1
        report.reasons[reason] = report.reasons.get(reason, 0) + 1


class Build(Walk):
    """For the steps in `choose_all`, the run names every version, changed or not."""

    def __init__(
        self,
        store: Store,
        graph: BuildGraph,
        stock: Inventory,
        recorder: Recorder,
        limits: Limits,
        progress: Progress | None = None,
        choose_all: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(graph, stock)
        self.failures: list[BuildFailure] = []
        self.stopped: LedgerError | None = None
        self.stopped_at: Node | None = None
        self.callers: dict[int, Caller] = {}
        self.settled = 0
        self.has_facts = False
        self._store = store
        self._recorder = recorder
        self._limits = limits
        self._progress = progress
        self._choose_all = choose_all
        self._turns = TurnReader(store, stock.frontier)
        self._models = {id(s.model): s.model for s in graph.setups.values() if s.model}
        self._started = 0
        self._stop = Event()

    def run(self) -> None:
        width = min((model.parallelism for model in self._models.values()), default=1)
        try:
            if width > 1:
                self._run_in_threads(width)
            else:
                while started := self._start_next():
                    self._finish(*started)
        finally:
            self._recorder.flush()

    def _run_in_threads(self, width: int) -> None:
        running: dict[Future[Built], _Task] = {}
        with ThreadPoolExecutor(width) as pool:
            try:
                while True:
                    while len(running) < width and (started := self._start_next()):
                        task, work = started
                        running[pool.submit(work)] = task
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._finish(running.pop(future), future.result)
            finally:
                self._stop.set()

    def _start_next(self) -> tuple[_Task, Callable[[], Built]] | None:
        """A task and the work that builds it. Once stopped, it only settles what is built."""
        while task := self._next_task():
            if self._limits.only and not self._limits.only(task.node):
                continue
            if self._started == self._limits.count and not self.stopped:
                self.stopped = LimitReachedError(
                    f"The limit of {self._limits.count} is reached.", "Run again to go on."
                )
            if not self.stopped:
                self._started += 1
                return task, partial(build, task.setup, self._job(task), task.recipe)
        return None

    def _job(self, task: _Task) -> Job:
        step, inputs = task.setup.step, task.inputs
        if step.source == CONVERSATIONS:
            are_few = self._limits.only or isinstance(task.setup.model, AgentReader)
            upcoming = () if are_few else self.graph.upcoming_conversations()
            inputs = self._turns.filled(inputs, upcoming)
        return Job(
            step=step.name,
            key=task.key,
            repo=task.node.outline.repo,
            group_key=task.node.outline.group_key,
            inputs=inputs,
            state=task.state,
            prompt=task.setup.prompt,
            max_tokens=step.max_tokens,
            settings=step.settings,
            caller=self._caller(task.setup.model) if task.setup.model else None,
            stop=self._stop,
        )

    def _caller(self, model: Model) -> Caller:
        if id(model) not in self.callers:
            calls, tokens = (
                limit and max(1, limit // len(self._models))
                for limit in (self._limits.count, self._limits.tokens)
            )
            self.callers[id(model)] = Caller(
                self._store,
                model,
                self._recorder,
                max_calls=calls,
                token_budget=tokens,
                defer=self._recorder.defer,
            )
        return self.callers[id(model)]

    def _finish(self, task: _Task, result: Callable[[], Built]) -> None:
        try:
            built = result()
        except (LimitReachedError, ModelUnavailableError) as error:
            if not self.stopped:
                self.stopped, self.stopped_at = error, task.node
        except WriteError:
            raise
        except Exception as error:  # A user's function may raise anything.
            self._fail(task, error)
        else:
            self._keep(task, built)
        self._recorder.flush(if_due=True)
        if self._progress:
            self._progress(self.settled, self.graph.total)

    def _keep(self, task: _Task, built: Built) -> None:
        self._count_built(task)
        self.reports[built.version.step].dropped += built.version.dropped
        self.has_facts |= built.has_facts
        self._recorder.defer(built.events)
        self.stock.versions[task.key] = structs.replace(built.version, evidence=())
        self._use(task.node, built.version)

    def _fail(self, task: _Task, error: Exception) -> None:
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
        self._recorder.defer(seal([failed])[1])
        self.reports[step].failed += 1
        self.failures.append(BuildFailure(step, outline.group_key, failed.error))
        self._give_up(task.node)

    def _use(self, node: Node, version: ArtifactBuilt | None) -> None:
        self.settled += 1
        if version and node.is_final:
            is_new = version.key != self.stock.in_use.get(version.artifact)
            if is_new or version.step in self._choose_all:
                self._recorder.choose(version.step, version.artifact, version.key)
        super()._use(node, version)
