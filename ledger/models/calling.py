"""Calling a model on the record: each request once, within limits, for a typed reply."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from secrets import token_hex
from threading import Lock
from typing import Generic, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.log.format import Sealed, seal
from ledger.log.redaction import redact
from ledger.models.budget import Budget, Usage
from ledger.models.fitting import prompt_tokens
from ledger.models.protocol import (
    CallFailedError,
    Completion,
    Decoding,
    Message,
    Model,
    ModelUnavailableError,
    Request,
    ServerFaultError,
    TransientError,
    back_off,
)
from ledger.models.replies import BadReplyError, parse, schema_of, without_secrets
from ledger.schemas.base import Evidence
from ledger.schemas.models import ModelCalled
from ledger.store import Run, Store

T = TypeVar("T")
Makes = Callable[[T], Iterable[str]]

REPLY_TOKENS = 512
RETRY_TEMPERATURE = 0.5
"""Greedy decoding would repeat a bad reply word for word, so its one retry is sampled."""

MAX_OUTAGES = 3
"""After so many requests in a row have run out of retries, the back end counts as down."""

MAX_FAULTS = 25
"""The same for a server that answers with errors, which a few odd inputs could cause."""

INSTANT_MS = 2
"""A call that is quicker than this costs less to repeat than to write by itself."""


class Answer(Struct, Generic[T], frozen=True):
    """`call` is the ref of the event with the reply. A reused answer took no tokens or time."""

    value: T
    call: str
    reused: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: int = 0


class Caller:
    """One run's use of a model, to be shared by up to `model.parallelism` threads.

    Making one reads the earlier calls, so do it outside a reading; `ask` opens none.
    Each call is written as soon as it ends, to `run` if there is one. Given `defer`, an instant
    call is handed to that instead, to be written with whatever comes next.
    """

    def __init__(
        self,
        store: Store,
        model: Model,
        run: Run | None = None,
        *,
        max_calls: int | None = None,
        token_budget: int | None = None,
        defer: Callable[[Sequence[Sealed]], None] | None = None,
    ) -> None:
        self.model = model
        self._append = (run or store.log).append_sealed
        self._defer = defer
        self._budget = Budget(max_calls, token_budget)
        self._replies, self._failures = _earlier_calls(store, model)
        self._asking: dict[str, Lock] = {}
        self._writing = Lock()
        self._outages = 0

    @property
    def usage(self) -> Usage:
        return self._budget.usage

    def ask(
        self,
        messages: Sequence[Message],
        kind: type[T],
        *,
        evidence: Sequence[str],
        max_tokens: int = REPLY_TOKENS,
        purpose: str = "",
        makes: Makes[T] = lambda _: (),
        aside: str = "",
    ) -> Answer[T]:
        """The model's reply as a `kind`. `evidence` is the ref of every event that it is shown.

        `makes` gives the keys of the events that will be made from a reply. The call cites them
        too, so that erasing one of them takes the reply in which its words stand. An `aside`
        is added to the last message, and an earlier reply is reused whatever it was then.

        The schema constrains the reply but is not shown, so the prompt should name the fields.
        `CallFailedError` is recorded and concerns this request alone. `LimitReachedError` and
        `ModelUnavailableError` mean that the run should stop.
        """
        request = Request(
            tuple(messages), schema_of(cast(type, kind)), max_tokens, self.model.decoding
        )
        digest = sha256(msgspec.json.encode((self.model.identity, request))).hexdigest()[:32]
        with self._asking.setdefault(digest, Lock()):
            if earlier := self._replies.get(digest):
                with suppress(BadReplyError):  # The type's own checks may have become stricter.
                    return Answer(parse(earlier[1], kind), earlier[0], reused=True)
            cited = tuple(map(Evidence, dict.fromkeys(evidence)))
            call = ModelCalled(
                self.model.name, self.model.identity, digest, purpose, evidence=cited
            )
            *earlier_messages, last = messages
            sent = (*earlier_messages, Message(last.role, last.content + aside))
            return self._persist(replace(request, messages=sent), kind, call, makes)

    def _persist(
        self, request: Request, kind: type[T], call: ModelCalled, makes: Makes[T]
    ) -> Answer[T]:
        pauses = back_off()
        while True:
            try:
                return self._attempt(request, kind, call, makes)
            except BadReplyError:
                if request.decoding != self.model.decoding:
                    raise
                temperature = max(request.decoding.temperature, RETRY_TEMPERATURE)
                seed = request.decoding.seed + 1 + self._failures[call.request]
                request = replace(request, decoding=Decoding(temperature, seed))
            except TransientError as error:
                if (pause := next(pauses, None)) is None:
                    with self._writing:
                        self._outages += 1
                    fault = isinstance(error, ServerFaultError)
                    if self._outages >= (MAX_FAULTS if fault else MAX_OUTAGES):
                        raise ModelUnavailableError(error.message, error.hint) from error
                    raise
                time.sleep(pause)

    def _attempt(
        self, request: Request, kind: type[T], call: ModelCalled, makes: Makes[T]
    ) -> Answer[T]:
        ref = f"call:{token_hex(8)}"  # A deferred call has no id yet, and may be cited already.
        call = replace(call, temperature=request.decoding.temperature, key=ref)
        most = prompt_tokens(self.model, request.messages) + request.max_tokens
        if most > self.model.context_tokens:
            problem = (
                f"The request and its reply may take {most} tokens, "
                f"and {self.model.name} has room for {self.model.context_tokens}."
            )
            self._record(replace(call, error=problem))
            raise CallFailedError(problem, "Send less at once, or give the model a larger context.")
        with self._budget.reserve(most):
            began = time.monotonic()
            try:
                completion = self.model.complete(request)
                self._outages = 0
                call = _with_reply(call, completion)
                if completion.cut:
                    raise BadReplyError(f"The reply was cut at {request.max_tokens} tokens.")
                call = replace(call, response=without_secrets(call.response))
                value = parse(call.response, kind)
            except (CallFailedError, ModelUnavailableError) as error:
                self._record_spent(replace(call, error=error.message, duration_ms=_ms_since(began)))
                raise
            cited = (*call.evidence, *map(Evidence, makes(value)))
            call = replace(call, duration_ms=_ms_since(began), evidence=cited)
            self._record_spent(call)
        self._replies[call.request] = ref, call.response
        return Answer(value, ref, False, call.input_tokens, call.output_tokens, call.duration_ms)

    def _record_spent(self, call: ModelCalled) -> None:
        self._budget.spend(call.input_tokens + call.output_tokens)
        self._record(call)

    def _record(self, call: ModelCalled) -> None:
        write = self._defer if self._defer and call.duration_ms < INSTANT_MS else self._append
        batch = seal([call])[1]
        with self._writing:  # A run opens with its first append.
            write(batch)


def _earlier_calls(store: Store, model: Model) -> tuple[dict[str, tuple[str, str]], Counter[str]]:
    """For each request, the ref and response of its latest reply, and how often it has failed."""
    with store.read() as reading:
        rows = reading.execute(
            """SELECT request, ref, if(error IS NULL, response, NULL) FROM live.model_called
               WHERE identity = $identity ORDER BY clock, writer, seq""",
            identity=redact(model.identity),
        )
    replies = {request: (ref, reply) for request, ref, reply in rows if reply is not None}
    return replies, Counter(request for request, _, reply in rows if reply is None)


def _with_reply(call: ModelCalled, completion: Completion) -> ModelCalled:
    return replace(
        call,
        response=completion.text,
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
        cache_read_tokens=completion.cache_read_tokens,
    )


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
