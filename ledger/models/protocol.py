"""What a back end offers. Use it through `ledger.models.calling.Caller`, which keeps the record."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, Protocol, runtime_checkable

from msgspec import Struct

from ledger.errors import LedgerError

BACK_OFF_SECONDS = (0.5, 2.0, 6.0)


class CallFailedError(LedgerError):
    """One request got no usable reply. Others may."""


class TransientError(CallFailedError):
    """The back end is busy or out of reach, so the same request may succeed later."""


class ServerFaultError(TransientError):
    """The server is up but failed on this request, perhaps because of what is in it."""


class ModelUnavailableError(LedgerError):
    """No request will succeed until something is put right."""


class ProviderLimitError(ModelUnavailableError):
    """The user's plan allows no more for now. `resets` is when it will, if the provider said."""

    def __init__(self, message: str, resets: datetime | None = None) -> None:
        super().__init__(message, "Run again when the limit has reset. What was done is kept.")
        self.resets = resets


class LimitReachedError(LedgerError):
    """One more call would pass the limit on calls or the token budget."""


def back_off() -> Iterator[float]:
    """The wait before each retry after a `TransientError`."""
    return iter(BACK_OFF_SECONDS)


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Decoding(Struct, frozen=True):
    temperature: float = 0.0
    seed: int = 0


class Request(Struct, frozen=True):
    """`schema` is the JSON Schema that the reply is held to."""

    messages: tuple[Message, ...]
    schema: dict[str, Any]
    max_tokens: int
    decoding: Decoding = Decoding()


class Completion(Struct, frozen=True):
    """`cache_read_tokens` is the part of `input_tokens` that was not computed again."""

    text: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cut: bool = False


@runtime_checkable
class Model(Protocol):
    """Any object with these members is a model. Its methods may be called from several threads."""

    @property
    def name(self) -> str:
        """What people call it."""

    @property
    def identity(self) -> str:
        """Changes with the weights and the adapter, and not with where they are kept."""

    @property
    def decoding(self) -> Decoding: ...

    @property
    def context_tokens(self) -> int:
        """The most that one request and its reply may take together."""

    @property
    def parallelism(self) -> int:
        """How many requests it can work on at once."""

    def count_tokens(self, text: str) -> int:
        """Exact where there is a tokenizer, and never too few where there is none."""

    def complete(self, request: Request) -> Completion:
        """One attempt. Input that does not fit is refused, never cut."""


def is_agent(model: Model | None) -> bool:
    """Whether it is the user's coding agent, which is shown personal chats only on request."""
    return getattr(model, "is_agent", False)
