"""What an analyzer is given, and what it gives back.

`analyzers/some_kind` defines `ANALYZER`, and `ledger analyze some-kind` runs its rules. They yield
all that they find, every time: what is new, changed or gone is worked out for them. Their results
are cached, so a rule looks only at what it is given, and never at the clock.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from ledger.analysis.code.checkout import Checkout
from ledger.schemas.base import Evidence
from ledger.schemas.findings import Severity
from ledger.store import Store

if TYPE_CHECKING:
    from ledger.analysis.session_turns import SessionTurns

T = TypeVar("T")


class Finding(Struct, frozen=True, kw_only=True):
    """`rule`, `path` and `subject` are its identity, so keep lines and counts out of them.

    `observed` is what was seen in the checkout. Any text taken from the ledger must come from an
    event cited in `evidence`, so that erasure reaches it. `seconds` and `tokens` are its measured
    cost over all `occurrences`. A higher `score` comes first among findings of one severity.
    """

    rule: str
    subject: str = ""
    title: str
    action: str
    severity: Severity = "low"
    path: str | None = None
    line: int | None = None
    observed: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    seconds: float | None = None
    tokens: int | None = None
    occurrences: int = 1
    score: float = 0
    draft: str = ""


class Context(Struct, frozen=True):
    """`repo` is None for the conversations that belong to no repo.

    `checkout` is None if only history is analyzed. `change` is a patch file or commit range.
    """

    store: Store
    repo: str | None
    checkout: Checkout | None = None
    change: str | None = None

    @property
    def code(self) -> Checkout:
        """The checkout, for an analyzer that `needs_checkout`."""
        assert self.checkout
        return self.checkout


class HistoryRule(Struct, Generic[T], frozen=True):
    """`notice` reads one session, and is asked again only when that session changes.

    `judge` gets all that it noticed in the repo's sessions. `kind` is the type of one such note.
    Anyone who can push may have written a contributed session. So only a rule that checks what it
    reads against the code, and drafts nothing from it, `reads_contributed` ones.
    """

    kind: type[T]
    notice: "Callable[[SessionTurns], Iterable[T]]"
    judge: Callable[[list[T], Context], Iterable[Finding]]
    reads_contributed: bool = False


class Analyzer(Struct, frozen=True, kw_only=True):
    """`brings` names the kinds that run with it. One that looks `in_change` runs only if named."""

    in_code: tuple[Callable[[Checkout], Iterable[Finding]], ...] = ()
    in_history: tuple[HistoryRule[Any], ...] = ()
    in_change: Callable[[Context], Iterable[Finding]] | None = None
    needs_checkout: bool = True
    brings: tuple[str, ...] = ()
