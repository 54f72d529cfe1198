"""Expected failures. Each says what failed, where, and what to do next."""


class LedgerError(Exception):
    """A failure that the user can act on. Commands print it without a traceback."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class InvalidInputError(LedgerError):
    """Input was refused, and nothing of it was written."""


class NotFoundError(LedgerError):
    """An id, name or point in history matches nothing."""


class AmbiguousError(NotFoundError):
    """It matches more than one thing."""


class WriteError(LedgerError):
    """The disk refused a batch. It was not acknowledged, and is either whole or absent."""


class ConflictError(LedgerError):
    """The log moved on after the caller read it."""


class DamagedLogError(LedgerError):
    """Stored bytes are not the ones that were written."""


def unusable(views: object, cause: Exception) -> LedgerError:
    """For a failure of the files that are derived from the log."""
    return LedgerError(
        f"The views in {views} cannot be used: {cause}",
        "The log is not affected. Check free space and permissions, then run `ledger rebuild`.",
    )
