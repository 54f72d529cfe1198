"""What left a model's window, and when."""

from ledger.schemas.base import Count, Event, Evidence, Text


class ContextArchived(Event, frozen=True, tag="context.archived"):
    """One page of a message, or of a tool call with its output. `archive` is the id in its stub.

    A call's first line is its arguments as JSON. `evidence` names the same turn as it is ingested
    or captured, so that erasing that erases this.
    """

    archive: Text
    session: Text
    role: Text
    text: str
    page: Count = 1
    pages: Count = 1
    tool: str = ""
    outcome: str = ""
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        return f"{self.archive} {self.tool or self.role}: {self.text}"


class ContextCompacted(Event, frozen=True, tag="context.compacted"):
    """The archives that a summary stands for, in order, and those that stubs stand for."""

    compaction: Text
    session: Text
    budget_tokens: Count
    tokens: Count
    folded: tuple[str, ...] = ()
    stubbed: tuple[str, ...] = ()
    model: str | None = None

    def gist(self) -> str:
        return (
            f"{self.compaction}: {self.tokens:,} of {self.budget_tokens:,} tokens, "
            f"{len(self.folded):,} folded, {len(self.stubbed):,} stubbed"
        )
