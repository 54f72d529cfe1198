"""What a run has spent on a model, and whether it may spend more."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from msgspec import Struct

from ledger.models.protocol import LimitReachedError


class Usage(Struct, frozen=True):
    """`calls` counts every attempt, and `tokens` what went in and came out."""

    calls: int = 0
    tokens: int = 0


class Budget:
    """A call sets aside the most that it can take, so threads cannot overspend between them."""

    def __init__(self, max_calls: int | None, max_tokens: int | None) -> None:
        self.usage = Usage()
        self._max_calls = max_calls
        self._max_tokens = max_tokens
        self._started = 0
        self._reserved = 0
        self._changed = Condition()

    def spend(self, tokens: int) -> None:
        with self._changed:
            self.usage = Usage(self.usage.calls + 1, self.usage.tokens + tokens)

    @contextmanager
    def reserve(self, tokens: int) -> Iterator[None]:
        with self._changed:
            # Calls under way usually take less than they set aside.
            self._changed.wait_for(lambda: not self._reserved or self._affords(tokens))
            if self._max_calls is not None and self._started >= self._max_calls:
                raise LimitReachedError(
                    f"The limit on calls ({self._max_calls}) is reached.", "Run again to go on."
                )
            if not self._affords(tokens):
                raise LimitReachedError(
                    f"The next call may take {tokens} tokens, and {self.usage.tokens} "
                    f"of the budget of {self._max_tokens} are spent.",
                    "Run again to go on, or raise the budget.",
                )
            self._started += 1
            self._reserved += tokens
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= tokens
                self._changed.notify_all()

    def _affords(self, tokens: int) -> bool:
        wanted = self.usage.tokens + self._reserved + tokens
        return self._max_tokens is None or wanted <= self._max_tokens
