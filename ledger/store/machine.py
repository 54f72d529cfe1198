"""Whether a conversation took place on this machine, for facts that hold on one machine only."""

import os
from collections.abc import Mapping, Sequence

from ledger.home import Home
from ledger.log.identity import own_writers


def is_this_machine(home: Home, place: str) -> bool:
    """`place` is as the view `machine_facts` gives it: a writer, and the root of a working folder.

    What another machine synced has its writer. A history that was copied here and then imported
    has ours, and gives itself away by a home folder or drive that is not here.
    """
    writer, _, root = place.partition(" ")
    return writer in own_writers(home) and (not root or os.path.isdir(root))


def of_other_machines(home: Home, places: Mapping[str, Sequence[str]]) -> list[str]:
    """Those facts, of the view `machine_facts`, that were never seen on this machine."""
    return [id for id, seen in places.items() if not any(is_this_machine(home, at) for at in seen)]
