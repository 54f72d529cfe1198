"""A model as a study's reader."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from ledger.errors import ConflictError, InvalidInputError
from ledger.models import selection
from ledger.models.calling import Caller
from ledger.models.fitting import TEMPLATE_TOKENS, TOKENS_PER_MESSAGE
from ledger.models.prompts import File
from ledger.models.protocol import CallFailedError, Message, Model
from ledger.models.replies import BadReplyError
from ledger.pipeline.runner import Limits, Runner
from ledger.pipeline.study.batches import BatchContext, TokenCounter, instructions, offer_next
from ledger.pipeline.study.edits import edit_key
from ledger.pipeline.study.protocol import Committed, commit
from ledger.pipeline.study.submissions import Submission, reply_type
from ledger.projectors.studies import DEFAULT, Checkpoint
from ledger.store import Store

MAX_REPLY_TOKENS = 2500
TOKENS_PER_EDIT = 200
Progress = Callable[[Committed], None]


class Studied(Struct, frozen=True):
    """`stopped` says why reading ended early, and `failed` whether that was a fault."""

    study: str
    batches: int
    edits: int
    refused: int
    checkpoint: Checkpoint
    stopped: str | None = None
    failed: bool = False


def study(
    store: Store,
    name: str | None = None,
    *,
    model: selection.Spec | None = None,
    adapter: str | None = None,
    prompt: File | None = None,
    batches: int | None = None,
    token_budget: int | None = None,
    progress: Progress | None = None,
) -> Studied:
    """Have a model read a study's batches, until none is left or a limit is reached.

    Stopped at any point, it goes on from there next time, and asks nothing twice.
    """
    reader = required_model(store, model, adapter)
    text = instructions(store.home, "study", prompt)
    name = (name or DEFAULT).lower()
    with _only_reader(store, name):
        work = _StudyWork(store, name, reader, text, Limits(batches, token_budget), progress)
        work.runner.run(work)
    work.runner.raise_if_unavailable()
    done, stopped = work.committed, work.runner.stopped
    return Studied(
        name,
        len(done),
        sum(len(batch.claims) for batch in done),
        sum(len(batch.refused) for batch in done),
        work.checkpoint,
        f"Stopped at batch {work.batch}. {stopped}" if stopped else None,
        isinstance(stopped, CallFailedError),
    )


class _StudyWork:
    """A study's work for the runner. Each batch builds on the last, so a failure ends it."""

    checkpoint: Checkpoint
    batch: int | None

    def __init__(
        self,
        store: Store,
        name: str,
        model: Model,
        prompt: str,
        limits: Limits,
        progress: Progress | None,
    ) -> None:
        self.committed: list[Committed] = []
        self._store, self._name, self._model, self._prompt = store, name, model, prompt
        self._max_batches = limits.count
        self._progress = progress
        self._run = store.run("study")
        self.runner = Runner[BatchContext](store, self._run, [model], Limits(tokens=limits.tokens))

    def next_task(self) -> BatchContext | None:
        # Offering a batch fixes its size, so none is offered that this model will not read.
        if self.runner.stopped or len(self.committed) == self._max_batches:
            return None
        count_tokens, room = token_counter(self._model), room_for_input(self._model)
        offered = offer_next(self._store, self._name, self._prompt, count_tokens, room)
        self.checkpoint, self.batch = offered.request.checkpoint, offered.request.batch
        return None if offered.request.done else offered

    def prepare(self, task: BatchContext) -> Callable[[], Submission]:
        self._run.id, self._run.started = task.run, True  # A call belongs to its batch's run.
        return partial(_read, self.runner.caller(self._model), task)

    def keep(self, task: BatchContext, result: Submission) -> None:
        done = commit(self._store, self._name, result, self._model.name, lenient=True)
        self.committed.append(done)
        self.checkpoint = done.checkpoint
        if self._progress:
            self._progress(done)

    def fail(self, task: BatchContext, error: Exception) -> None:
        if not isinstance(error, CallFailedError):
            raise error
        self.runner.stopped = error


def required_model(
    store: Store, spec: selection.Spec | None, adapter: str | None, by_agent: str = "study next"
) -> Model:
    if (found := selection.model(store, spec, adapter=adapter)) is None:
        raise InvalidInputError(
            "No model is set up to do the reading.",
            f"See `ledger model --help`, or let an agent do it: `ledger {by_agent}`.",
        )
    return found


def token_counter(model: Model) -> TokenCounter:
    return lambda part: model.count_tokens(str(part)) + 2


def reply_tokens(model: Model) -> int:
    return min(MAX_REPLY_TOKENS, model.context_tokens // 3)


def room_for_input(model: Model) -> int:
    return model.context_tokens - reply_tokens(model) - TEMPLATE_TOKENS - 3 * TOKENS_PER_MESSAGE


@contextmanager
def _only_reader(store: Store, name: str) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(store.home.lock(f"study-{name.encode().hex()[:200]}", wait=False))
        except BlockingIOError:
            raise ConflictError(
                f"A model is already reading the study {name}.", "Wait for it, or stop it."
            ) from None
        yield


def _read(caller: Caller, context: BatchContext) -> Submission:
    request = context.request
    messages = [Message("system", request.instructions), Message("user", request.material())]
    most = reply_tokens(caller.model)

    def edit_keys(reply: Any) -> list[str]:
        return [edit_key(context.run, position) for position in range(len(reply.edits))]

    def ask(edits: int, chars: int) -> Submission:
        shape = reply_type(request, edits, chars)
        reply = caller.ask(
            messages,
            shape,
            evidence=context.refs,
            max_tokens=most,
            purpose="study",
            makes=edit_keys,
        )
        fields = msgspec.to_builtins(reply.value)
        if not 0 <= fields["confidence"] <= 1:  # A grammar cannot bound a fraction.
            del fields["confidence"]
        return msgspec.convert(fields | {"batch": request.batch}, Submission)

    try:
        return ask(max(1, most // TOKENS_PER_EDIT - 1), most // 3)
    except BadReplyError:  # A model that runs on is held to a reply that cannot be cut short.
        return ask(1, most // 10)
