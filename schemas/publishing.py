"""What was written into a checkout for its agents."""

from ledger.schemas.base import Event, Text


class MemoryApplied(Event, frozen=True, tag="memory.applied"):
    """`facts` and `skills` are ids: the words stay in their own events, and go with them.

    `author` is the name that the files give to this ledger. Release 0.1.0 gave none.
    """

    repo: Text
    targets: tuple[str, ...]
    facts: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    author: str = ""

    def gist(self) -> str:
        what = f"{len(self.facts)} facts and {len(self.skills)} skills"
        return f"{self.repo}: {what} for {', '.join(self.targets)}"
