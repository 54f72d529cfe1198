"""Prepares inputs on all cores, in order, and never far ahead of the caller."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from ledger.memory.intake.units import Options, Result, prepare, prepare_all
from ledger.sources.inputs import Input

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

WORTH_FORKING_BYTES = 8 << 20
STREAMED_FROM_BYTES = 64 << 20
"""A worker returns its result whole, so a larger input is read in this process, piece by piece."""
MAX_WORKERS = 4
INPUTS_AHEAD = 16

Prepared = Iterator[tuple[Input, Iterable[Result]]]


@contextmanager
def preparing(inputs: list[Input], options: Options) -> Iterator[Prepared]:
    workers = min(os.cpu_count() or 1, MAX_WORKERS, len(inputs))
    skipped_bytes = sum(each.bookmark.place.offset for each in options.resumptions.values())
    unread_bytes = sum(input.size_bytes for input in inputs) - skipped_bytes
    worthwhile = workers > 1 and unread_bytes >= WORTH_FORKING_BYTES
    # Forking is safe only while no other thread can hold a lock. Spawning would rerun the script.
    if not worthwhile or threading.active_count() > 1:
        yield ((input, prepare(input, options)) for input in inputs)
        return
    from ledger.log.processes import process_pool

    with process_pool(workers) as pool:
        submitted = ((input, _submit(pool, input, options)) for input in inputs)
        yield _in_order(deque(islice(submitted, INPUTS_AHEAD)), submitted, options)


def _submit(pool: "Executor", input: Input, options: Options) -> "Future[list[Result]] | None":
    streamed = input.size_bytes >= STREAMED_FROM_BYTES
    return None if streamed else pool.submit(prepare_all, input, options)


def _in_order(
    ahead: "deque[tuple[Input, Future[list[Result]] | None]]",
    rest: "Iterator[tuple[Input, Future[list[Result]] | None]]",
    options: Options,
) -> Prepared:
    while ahead:
        input, future = ahead.popleft()
        ahead.extend(islice(rest, 1))
        yield input, future.result() if future else prepare(input, options)
