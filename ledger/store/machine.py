"""Whether a conversation took place on this machine, for facts that hold on one machine only."""

import os

from ledger.home import Home
from ledger.log.identity import own_writers


def is_this_machine(home: Home, place: str) -> bool:
    """`place` is as the view `machine_facts` gives it: a writer, and the root of a working folder.

    What another machine synced has its writer. A history that was copied here and then imported
    has ours, and gives itself away by a home folder or drive that is not here.
    """
    writer, _, root = place.partition(" ")
    return writer in own_writers(home) and (not root or os.path.isdir(root))
