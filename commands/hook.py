"""`ledger append --hook AGENT`. Whatever happens, it prints one JSON object and exits 0, in time.

Hosts read exit 2, which is what a usage error gives, as "block the prompt".
"""

import gc
import os
import select
import signal
import time
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from ledger.errors import InvalidInputError, LedgerError

MAX_PAYLOAD_BYTES = 64 << 20
INPUT_SECONDS = 1.5
PAUSE_SECONDS = 0.05
PATIENCE_SECONDS = 1.5
"""After this, a step that spends a whole tick waiting is given up. A slow one goes on."""
TICK_SECONDS = 0.5
IDLE_CPU_SECONDS = 0.001
DEADLINE_SECONDS = 4.0

_STDIN, _STDOUT, _STDERR = range(3)


def main(arguments: list[str]) -> NoReturn:
    gc.disable()
    output = b"{}"
    try:
        _set_deadline()
        output = _answer(_agent(arguments))
    except BaseException as error:
        _write(_STDERR, f"ledger: {error}".encode(errors="replace"))
    finally:
        _finish(output)


def _answer(agent: str) -> bytes:
    import msgspec

    from ledger.agents.hooks.handler import answer_hook
    from ledger.store import Store
    from ledger.store.health import Attempts

    store, payload = Store(), None
    attempts = Attempts(store.home)
    with attempts.step("reading a hook's input"):
        payload = b"" if agent == "git" else _read_payload()
    answer = None if payload is None else answer_hook(store, agent, payload)
    for failure in answer.failures if answer else attempts.failures:
        _write(_STDERR, f"ledger: {failure}".encode())
    return msgspec.json.encode(answer.output if answer else {})


def _agent(arguments: list[str]) -> str:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    return [*words, ""][words.index("--hook") + 1]


def _read_payload() -> bytes:
    """All of stdin, or as much as makes a whole JSON value if the host never closes it."""
    from ledger.sources.decoding import ANYTHING, UNREADABLE, decode

    data, give_up_at = bytearray(), time.monotonic() + INPUT_SECONDS
    while len(data) <= MAX_PAYLOAD_BYTES:
        if select.select([_STDIN], [], [], PAUSE_SECONDS)[0]:
            if not (chunk := os.read(_STDIN, 1 << 20)):
                return bytes(data)
            data += chunk
            continue
        with suppress(*UNREADABLE):
            decode(bytes(data), ANYTHING)
            return bytes(data)
        if time.monotonic() > give_up_at:
            raise InvalidInputError(f"No whole payload came within {INPUT_SECONDS} seconds.")
    raise InvalidInputError(f"The payload is over {MAX_PAYLOAD_BYTES >> 20} MB.")


def _set_deadline() -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    cpu_seconds = 0.0

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal cpu_seconds
        before, cpu_seconds = cpu_seconds, time.process_time()
        left = deadline - time.monotonic()
        if left <= 0:
            _finish(b"{}")
        # The last tick is left for recording the failure.
        if left <= TICK_SECONDS or cpu_seconds - before < IDLE_CPU_SECONDS:
            raise LedgerError("It took too long.", "Another process may be holding the log.")

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS, TICK_SECONDS)


def _finish(output: bytes) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))  # The host may never read.
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS)
        _write(_STDOUT, output)
    finally:
        os._exit(0)  # Tidying the interpreter would be a tenth of the hook's time.


def _write(descriptor: int, line: bytes) -> None:
    with suppress(OSError):
        os.write(descriptor, line + b"\n")
