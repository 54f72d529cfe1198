"""Local, auditable memory for AI coding agents. Start with `ledger.Ledger`."""

# Importing `typing` would be most of the cost of importing this package. The annotation keeps Jedi
# from skipping the imports below.
TYPE_CHECKING: bool = False
if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.errors import LedgerError

__all__ = ["Ledger", "LedgerError"]


def __getattr__(name: str) -> object:
    if name in __all__:
        from ledger import api, errors

        return getattr(api if name == "Ledger" else errors, name)
    raise AttributeError(f"module 'ledger' has no attribute {name!r}")
