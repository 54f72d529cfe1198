"""When a batch was recorded, where its `clock` cannot say.

`clock` orders events, so it never falls. Once a wrong clock has pushed it far ahead, each new body
also ends with `"recorded":N`, the microseconds by its writer's own clock. That dates the batch, and
is the latest time at which any event before it can have been recorded.
"""

import re
import time
from collections.abc import Sequence

from ledger.home import INSTALLED_NS
from ledger.log.format import Line, Sealed, with_last_field

FAR_OFF_SECONDS = 600
_RECORDED = re.compile(rb',"recorded":(\d{1,17})\}\Z')
_TAIL_BYTES = 32


def stamp(batch: Sequence[Sealed], highest_clock: int) -> tuple[Sequence[Sealed], int]:
    """The batch as it is to be written, and its clock."""
    now_ns = time.time_ns()
    now = now_ns // 1000
    # A time before this program was installed shows that it is our own clock that is wrong.
    if highest_clock > now + FAR_OFF_SECONDS * 10**6 and now_ns > INSTALLED_NS:
        batch = [with_last_field(sealed, b'"recorded":%d' % now) for sealed in batch]
    return batch, max(highest_clock + 1, now)


def recorded_at(batch: Sequence[Line]) -> int:
    """In microseconds since 1970."""
    line = next((line for line in batch if line.salt is not None), batch[0])
    found = _RECORDED.search(memoryview(line.body)[-_TAIL_BYTES:])
    return min(int(found[1]), line.head.clock) if found else line.head.clock
