"""An agent that reads in a model's place: it fetches a request, and submits the reply later."""

from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from ledger.errors import InvalidInputError
from ledger.models.protocol import Completion, Decoding, LimitReachedError, Request
from ledger.text.tokens import USUAL_BYTES_PER_TOKEN, by_size

T = TypeVar("T")

ANONYMOUS = "an agent"
MAX_SUBMISSION_BYTES = 1_000_000
MAX_LABEL_CHARS = 80

Label = Annotated[str, Meta(max_length=MAX_LABEL_CHARS)]
Given = Mapping[str, object] | str | bytes
"""An object, or its JSON."""

Check = Callable[[T], Iterable[str]]
"""Gives the reason for each part of a reply that cannot be used."""


class RefusedError(InvalidInputError):
    """Parts of a submission cannot be used, so none of it was recorded. `reasons` says why."""

    def __init__(self, outcome: str, reasons: list[str]) -> None:
        super().__init__(
            "\n  ".join([f"{outcome}:", *reasons]),
            "Correct or drop what was refused, and submit all again.",
        )
        self.reasons = reasons


def parse_submission(given: Given, kind: type[T], hint: str) -> T:
    """Read what an agent submitted as a `kind`. `hint` tells it what to send instead."""
    try:
        if isinstance(given, Mapping):
            return msgspec.convert(given, kind, strict=False)
        if len(given) > MAX_SUBMISSION_BYTES:
            raise ValueError(f"It has over {MAX_SUBMISSION_BYTES:,} bytes")
        text = given if isinstance(given, str) else given.decode("utf-8-sig")
        if not text.strip():
            raise ValueError("It is empty")
        return msgspec.json.decode(text, type=kind, strict=False)
    except (ValueError, RecursionError) as error:
        problem = str(error).replace("`$.", "`")
        raise InvalidInputError(f"The submission cannot be read: {problem}.", hint) from error


class AgentReader:
    """A `Model` that knows only the `replies` submitted to it, by the digest of their request.

    At any other request, or at a reply that it refuses, it stops the run and keeps that request as
    `unanswered`. All readers share one identity, so each can go on from the work of another.
    """

    identity = "agent-reader"
    decoding = Decoding()
    context_tokens = 28_000
    """Less the reply's share, a request then fits the 25,000 tokens of an MCP tool's result."""
    parallelism = 1

    def __init__(self, name: str = ANONYMOUS, replies: Mapping[str, Given] | None = None) -> None:
        self.name = name
        self.unanswered: Request | None = None
        self.refusal: InvalidInputError | None = None
        self._replies = replies or {}

    def expect(self, kind: type[T], check: Check[T], aside: str) -> None:
        """Say what the next reply must be. A reader, unlike a model, can correct a bad one."""
        self._kind: type[Any] = kind
        self._check: Check[Any] = check
        self._aside = aside

    def digest(self, request: Request) -> str:
        """Identifies a request between `next` and `submit`, whatever becomes of its aside."""
        texts = [message.content.removesuffix(self._aside) for message in request.messages]
        return sha256(msgspec.json.encode((texts, request.schema))).hexdigest()[:12]

    def count_tokens(self, text: str) -> int:
        return by_size(text, USUAL_BYTES_PER_TOKEN)

    def complete(self, request: Request) -> Completion:
        if (given := self._replies.get(self.digest(request))) is not None:
            try:
                reply = self._checked(given)
            except InvalidInputError as error:
                self.refusal = error
            else:
                shown = sum(self.count_tokens(message.content) for message in request.messages)
                return Completion(reply, shown, self.count_tokens(reply))
        self.unanswered = request
        raise LimitReachedError("A request waits for its reader.")

    def _checked(self, given: Given) -> str:
        reply = parse_submission(given, self._kind, "`reply` must fit the request's `schema`.")
        if reasons := list(self._check(reply)):
            raise RefusedError("The reply was not recorded", reasons)
        return msgspec.json.encode(reply).decode()
