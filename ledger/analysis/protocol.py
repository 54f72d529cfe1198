"""What an analyzer is given, and what it gives back.

The module `analyzers/some_kind.py` defines `ANALYZER`, and `ledger analyze some-kind` runs it.
It yields all that it finds, every time: what is new, changed or gone is worked out for it. What it
yields must follow from the checkout and the ledger alone, never from the clock.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from pkgutil import iter_modules

from msgspec import Struct

from ledger.analysis import analyzers
from ledger.analysis.code.checkout import Checkout
from ledger.errors import NotFoundError
from ledger.schemas.base import Evidence
from ledger.schemas.findings import Severity
from ledger.store import Store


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


class Analyzer(Struct, frozen=True):
    """`brings` names the kinds that run with it. One that is `on_request` runs only if named."""

    summary: str
    find: Callable[[Context], Iterable[Finding]]
    needs_checkout: bool = True
    brings: tuple[str, ...] = ()
    on_request: bool = False


def analyzer_modules() -> dict[str, str]:
    names = (found.name for found in iter_modules(analyzers.__path__))
    return {name.replace("_", "-"): f"{analyzers.__name__}.{name}" for name in names}


def all_analyzers() -> dict[str, Analyzer]:
    modules = {kind: import_module(name) for kind, name in analyzer_modules().items()}
    return {kind: m.ANALYZER for kind, m in modules.items() if hasattr(m, "ANALYZER")}


def chosen_analyzers(kind: str | None) -> dict[str, Analyzer]:
    known = all_analyzers()
    if kind is None:
        return {name: analyzer for name, analyzer in known.items() if not analyzer.on_request}
    if kind not in known:
        raise NotFoundError(f"There is no analyzer named {kind!r}.", f"Try: {', '.join(known)}.")
    return {name: known[name] for name in (kind, *known[kind].brings)}
