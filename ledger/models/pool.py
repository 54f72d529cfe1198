"""One model on one or more servers. Work goes to a free one, and moves on from one that dies."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from threading import Condition
from typing import TypeVar

from ledger.errors import InvalidInputError, LedgerError
from ledger.models.endpoint import Endpoint
from ledger.models.protocol import (
    Completion,
    ModelUnavailableError,
    Request,
    ServerFaultError,
    TransientError,
    back_off,
)
from ledger.models.servers import Server, connect
from ledger.models.settings import Settings

T = TypeVar("T")

REST_SECONDS = 30
"""How long a server that failed is passed over, as long as another can be tried."""

REMEMBERED_COUNTS = 512


@dataclass(eq=False)
class _Member:
    endpoint: Endpoint
    server: Server | None = None
    problem: LedgerError | None = None
    rests_until: float = 0
    busy: int = 0
    last_used: float = 0

    @property
    def load(self) -> float:
        return self.busy / (self.server.slots if self.server else 1)


class ServerPool:
    def __init__(self, settings: Settings) -> None:
        self.decoding = settings.decoding
        self._settings = settings
        self._members = [_Member(Endpoint(url, settings)) for url in dict.fromkeys(settings.places)]
        self._changed = Condition()
        self._counted = lru_cache(REMEMBERED_COUNTS)(self._count)
        with ThreadPoolExecutor(len(self._members)) as threads:
            servers = [server for server in threads.map(self._greet, self._members) if server]
        if not servers:
            problems = [member.problem for member in self._members if member.problem]
            raise ModelUnavailableError(" ".join(p.message for p in problems), problems[0].hint)
        if len({server.identity for server in servers}) > 1:
            each = ", ".join(f"{s.endpoint.root} has {s.identity}" for s in servers)
            raise InvalidInputError(
                f"The servers do not all have the same model: {each}.",
                "Start each with the same weights and adapters, under the same name.",
            )
        self.name = servers[0].name
        self.identity = servers[0].identity
        self.context_tokens = min(server.context_tokens for server in servers)
        self.parallelism = sum(server.slots for server in servers)

    @property
    def problems(self) -> list[str]:
        """Why each server that is out of use is so."""
        return [member.problem.message for member in self._members if member.problem]

    def count_tokens(self, text: str) -> int:
        return self._counted(text)

    def complete(self, request: Request) -> Completion:
        return self._on_any(lambda server: server.complete(request), queue=True)

    def _count(self, text: str) -> int:
        pauses = back_off()
        while True:
            try:
                return self._on_any(lambda server: server.count_tokens(text), queue=False)
            except TransientError as error:
                if (pause := next(pauses, None)) is None:
                    raise ModelUnavailableError(error.message, error.hint) from error
                time.sleep(pause)

    def _greet(self, member: _Member) -> Server | None:
        try:
            member.server = connect(member.endpoint, self._settings)
        except LedgerError as error:
            self._rest(member, error)
        return member.server

    def _on_any(self, work: Callable[[Server], T], *, queue: bool) -> T:
        untried = list(self._members)
        errors: list[LedgerError] = []
        while untried:
            with self._turn(untried, queue) as member:
                untried.remove(member)
                try:
                    return work(member.server or self._rejoin(member))
                except (TransientError, ModelUnavailableError) as error:
                    errors.append(error)
                    if not isinstance(error, ServerFaultError):
                        self._rest(member, error)
        # While one server may recover, the work is worth trying again.
        raise next((error for error in errors if isinstance(error, TransientError)), errors[0])

    @contextmanager
    def _turn(self, members: list[_Member], queue: bool) -> Iterator[_Member]:
        """The least busy of these. With `queue`, it takes a slot, and waits until one is free."""

        def best() -> _Member:
            now = time.monotonic()
            return min(
                members, key=lambda each: (each.rests_until > now, each.load, each.last_used)
            )

        with self._changed:
            while (member := best()).load >= 1 and queue:
                self._changed.wait()
            if member.server is None:  # One thread looks in on it, and the others keep away.
                member.rests_until = time.monotonic() + REST_SECONDS
            if queue:
                member.busy += 1
                member.last_used = time.monotonic()
        try:
            yield member
        finally:
            with self._changed:
                member.busy -= queue
                self._changed.notify_all()

    def _rest(self, member: _Member, problem: LedgerError) -> None:
        member.server, member.problem = None, problem
        member.rests_until = time.monotonic() + REST_SECONDS

    def _rejoin(self, member: _Member) -> Server:
        """What comes back at an address need not be what was there."""
        server = connect(member.endpoint, self._settings)
        if server.identity != self.identity or server.context_tokens < self.context_tokens:
            raise ModelUnavailableError(
                f"{member.endpoint.root} no longer has the same model and context size.",
                "Restart it as it was, or run again to use what it has now.",
            )
        member.server, member.problem, member.rests_until = server, None, 0
        return server
