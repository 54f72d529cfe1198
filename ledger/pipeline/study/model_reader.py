"""The local model as a study's reader."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from ledger.errors import ConflictError, InvalidInputError
from ledger.models import selection
from ledger.models.calling import Caller
from ledger.models.fitting import TEMPLATE_TOKENS, TOKENS_PER_MESSAGE
from ledger.models.prompts import File
from ledger.models.protocol import CallFailedError, LimitReachedError, Message, Model
from ledger.models.replies import BadReplyError
from ledger.pipeline.study.batch_context import Meter, instructions
from ledger.pipeline.study.batches import BatchContext, offer_next
from ledger.pipeline.study.edits import edit_key
from ledger.pipeline.study.protocol import Committed, commit
from ledger.pipeline.study.reply_schemas import reply_type
from ledger.pipeline.study.submissions import Submission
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
    """Have the local model read a study's batches, until none is left or a limit is reached.

    Stopped at any point, it goes on from there next time, and asks nothing twice.
    """
    reader = required_model(store, model, adapter)
    text = instructions(store.home, "study", prompt)
    name = (name or DEFAULT).lower()
    done: list[Committed] = []
    spent, stopped, failed = 0, None, False
    with _alone(store, name):
        while True:
            sitting = offer_next(store, name, text, meter_of(reader), room_for_input(reader))
            point = sitting.briefing.checkpoint
            if sitting.briefing.done:
                break
            left = None if token_budget is None else token_budget - spent
            caller = Caller(store, reader, sitting.run, token_budget=left)
            try:
                answer = _read(caller, sitting)
            except (LimitReachedError, CallFailedError) as error:
                stopped = f"Stopped at batch {sitting.briefing.batch}. {error}"
                failed = isinstance(error, CallFailedError)
                break
            spent += caller.usage.tokens
            done.append(commit(store, name, answer, reader.name, lenient=True))
            point = done[-1].checkpoint
            if progress:
                progress(done[-1])
            if batches is not None and len(done) >= batches:
                break
    edits, refused = sum(len(c.claims) for c in done), sum(len(c.refused) for c in done)
    return Studied(name, len(done), edits, refused, point, stopped, failed)


def required_model(
    store: Store, spec: selection.Spec | None, adapter: str | None, by_agent: str = "study next"
) -> Model:
    if (found := selection.model(store, spec, adapter=adapter)) is None:
        raise InvalidInputError(
            "No model is set up to do the reading.",
            f"See `ledger model --help`, or let an agent do it: `ledger {by_agent}`.",
        )
    return found


def meter_of(model: Model) -> Meter:
    return lambda part: model.count_tokens(str(part)) + 2


def reply_tokens(model: Model) -> int:
    return min(MAX_REPLY_TOKENS, model.context_tokens // 3)


def room_for_input(model: Model) -> int:
    return model.context_tokens - reply_tokens(model) - TEMPLATE_TOKENS - 3 * TOKENS_PER_MESSAGE


@contextmanager
def _alone(store: Store, name: str) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(store.home.lock(f"study-{name.encode().hex()[:200]}", wait=False))
        except BlockingIOError:
            raise ConflictError(
                f"A model is already reading the study {name}.", "Wait for it, or stop it."
            ) from None
        yield


def _read(caller: Caller, sitting: BatchContext) -> Submission:
    briefing = sitting.briefing
    messages = [Message("system", briefing.instructions), Message("user", briefing.material())]
    most = reply_tokens(caller.model)

    def edit_keys(reply: Any) -> list[str]:
        assert sitting.run
        return [edit_key(sitting.run.id, position) for position in range(len(reply.edits))]

    def ask(edits: int, chars: int) -> Submission:
        shape = reply_type(briefing, edits, chars)
        reply = caller.ask(
            messages,
            shape,
            evidence=sitting.refs,
            max_tokens=most,
            purpose="study",
            makes=edit_keys,
        )
        fields = msgspec.to_builtins(reply.value)
        if not 0 <= fields["confidence"] <= 1:  # A grammar cannot bound a fraction.
            del fields["confidence"]
        return msgspec.convert(fields | {"batch": briefing.batch}, Submission)

    try:
        return ask(max(1, most // TOKENS_PER_EDIT - 1), most // 3)
    except BadReplyError:  # A model that runs on is held to a reply that cannot be cut short.
        return ask(1, most // 10)
