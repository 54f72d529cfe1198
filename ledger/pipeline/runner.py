"""The loop that works through tasks with a model, for `derive`, `replay` and `study` alike."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from ledger.errors import InvalidInputError, LedgerError, WriteError
from ledger.log.format import Sealed
from ledger.models.calling import Caller
from ledger.models.protocol import LimitReachedError, Model, ModelUnavailableError
from ledger.store import Run, Store

Task = TypeVar("Task")
Result = TypeVar("Result")


class Limits(Struct, frozen=True):
    """`count` bounds both the tasks that are started and the calls that are made."""

    count: int | None = None
    tokens: int | None = None

    def __post_init__(self) -> None:
        if any(bound is not None and bound < 1 for bound in (self.count, self.tokens)):
            raise InvalidInputError("A limit or token budget must be at least 1.")


class Work(Protocol[Task, Result]):
    """What a `Runner` works through. Only the function from `prepare` runs in another thread."""

    def next_task(self) -> Task | None:
        """A task that can start now, if there is one."""

    def prepare(self, task: Task) -> Callable[[], Result]:
        """The function that does the task."""

    def keep(self, task: Task, result: Result) -> None:
        """Record a task's result."""

    def fail(self, task: Task, error: Exception) -> None:
        """Record that a task failed, or raise the error."""


class Runner(Generic[Task]):
    """Runs tasks until none is left or a limit is reached. The models share the limits equally.

    `stopped` says why it ended early, and `stopped_at` at which task. Calls are recorded in `run`.
    """

    def __init__(
        self,
        store: Store,
        run: Run,
        models: Iterable[Model],
        limits: Limits,
        defer: Callable[[Sequence[Sealed]], None] | None = None,
    ) -> None:
        self.stopped: LedgerError | None = None
        self.stopped_at: Task | None = None
        self.interrupted = Event()
        self._store = store
        self._run = run
        self._models = {id(model): model for model in models}
        self._limits = limits
        self._defer = defer
        self._callers: dict[int, Caller] = {}
        self._started = 0

    @property
    def calls(self) -> int:
        return sum(caller.usage.calls for caller in self._callers.values())

    @property
    def tokens(self) -> int:
        return sum(caller.usage.tokens for caller in self._callers.values())

    def caller(self, model: Model) -> Caller:
        """The run's one caller for this model."""
        if id(model) not in self._callers:
            calls, tokens = (
                limit and max(1, limit // len(self._models))
                for limit in (self._limits.count, self._limits.tokens)
            )
            self._callers[id(model)] = Caller(
                self._store,
                model,
                self._run,
                max_calls=calls,
                token_budget=tokens,
                defer=self._defer,
            )
        return self._callers[id(model)]

    def run(self, work: Work[Task, Result], *, parallel: bool = False) -> None:
        """Do the work. If `parallel`, as many tasks run at once as the models can take."""
        width = min((model.parallelism for model in self._models.values()), default=1)
        if parallel and width > 1:
            self._run_in_threads(work, width)
        else:
            while task := self._next(work):
                self._finish(work, task, work.prepare(task))

    def raise_if_unavailable(self) -> None:
        """A limit is an ordinary end to a run. A model that cannot be used is an error."""
        if isinstance(self.stopped, ModelUnavailableError):
            raise self.stopped

    def _run_in_threads(self, work: Work[Task, Result], width: int) -> None:
        running: dict[Future[Result], Task] = {}
        with ThreadPoolExecutor(width) as pool:
            try:
                while True:
                    while len(running) < width and (task := self._next(work)):
                        running[pool.submit(work.prepare(task))] = task
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._finish(work, running.pop(future), future.result)
            finally:
                self.interrupted.set()

    def _next(self, work: Work[Task, Result]) -> Task | None:
        """Once stopped, it still asks for every task, so that the work can count what is left."""
        while task := work.next_task():
            if self._started == self._limits.count and not self.stopped:
                self.stopped = LimitReachedError(
                    f"The limit of {self._limits.count} is reached.", "Run again to go on."
                )
            if not self.stopped:
                self._started += 1
                return task
        return None

    def _finish(self, work: Work[Task, Result], task: Task, do: Callable[[], Result]) -> None:
        try:
            result = do()
        except (LimitReachedError, ModelUnavailableError) as error:
            if not self.stopped:
                self.stopped, self.stopped_at = error, task
        except WriteError:
            raise
        except Exception as error:  # A user's function may raise anything.
            work.fail(task, error)
        else:
            work.keep(task, result)
