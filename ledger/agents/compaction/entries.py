"""The unit that is summarised, archived and fetched back."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ledger.schemas.conversations import Action, Outcome

Counter = Callable[[str], int]
"""The size of a text, in the unit of the budget."""


class ArchiveEntry(Struct, kw_only=True, gc=False):
    """One message, or with the role `tool`, one call and its output.

    `whole` is all of it, as archived. `cites` has the keys of the same turn as it is recorded.
    """

    id: str
    role: str
    text: str
    whole: str = ""
    tool: str = ""
    action: Action = "other"
    target: str = ""
    arguments: dict[str, Any] = {}
    outcome: Outcome = "ok"
    cites: tuple[str, ...] = ()
