"""Adds up what one Codex thread spent.

Codex's running total is not that: a fork inherits it, a rewind winds it back, and a full context
window or an older version's resume restarts it.
"""

from msgspec.structs import astuple

from ledger.schemas.conversations import TokensUsed
from ledger.sources.codex.lines import TokenInfo, Tokens


class Meter:
    def __init__(self) -> None:
        self._spent = Tokens()
        self._total: Tokens | None = Tokens()
        self._itemized = False
        self._replied = False

    def inherit(self, total: Tokens | None = None) -> None:
        """The running total starts from earlier spending, which may be unknown."""
        self._total, self._replied = total, False

    def replied(self) -> None:
        self._replied = True

    def itemize(self, usage: Tokens) -> None:
        """One response's own count. A version that writes these needs no running total."""
        self._itemized = True
        self._add(usage)

    def count(self, info: TokenInfo) -> None:
        previous, total, last = self._total, info.total_token_usage, info.last_token_usage
        if self._itemized or total is None or total == previous:
            return
        self._total = total
        if previous is None:
            # Before any reply, the count only repeats the inherited one.
            self._add(last if last and self._replied else Tokens())
            return
        growth = [now - then for now, then in zip(astuple(total), astuple(previous), strict=True)]
        restarted = total == last or min(growth) < 0
        self._add((last or total) if restarted else Tokens(*growth))

    def used(self, session: str) -> TokensUsed:
        spent = self._spent
        cached = spent.cached_input_tokens + spent.cache_write_input_tokens
        return TokensUsed(
            session=session,
            input_tokens=max(0, spent.input_tokens - cached),
            output_tokens=spent.output_tokens,
            cache_read_tokens=spent.cached_input_tokens,
            cache_write_tokens=spent.cache_write_input_tokens,
        )

    def _add(self, tokens: Tokens) -> None:
        pairs = zip(astuple(self._spent), astuple(tokens), strict=True)
        self._spent = Tokens(*(min(a + b, 2**63 - 1) for a, b in pairs))
