"""One training example, and how it is written for each tool."""

from datetime import datetime
from hashlib import sha256
from typing import Literal

from msgspec import Struct

Format = Literal["trl", "openai"]
Message = dict[str, str]


class Example(Struct, frozen=True, kw_only=True):
    """With `rejected` it is a preference pair. `signal` is why `chosen` is taken to be good."""

    prompt: list[Message]
    chosen: str
    rejected: str = ""
    signal: str
    events: list[str]
    source: str
    repo: str | None
    session: str = ""
    time: datetime | None

    @property
    def id(self) -> str:
        """The same for examples that differ only in context, capitals or spacing."""
        texts = (self.prompt[-1]["content"], self.chosen, self.rejected)
        return sha256(ascii([text.casefold().split() for text in texts]).encode()).hexdigest()[:16]

    def provenance(self) -> dict[str, object]:
        """No field is null, as a column's type is guessed from the first lines of a file."""
        return {
            "id": self.id,
            "signal": self.signal,
            "source": self.source,
            "repo": self.repo or "",
            "session": self.session,
            "time": self.time.isoformat() if self.time else "",
            "events": self.events,
        }

    def line(self, format: Format) -> dict[str, object]:
        chosen, rejected = (
            [message("assistant", self.chosen)],
            [message("assistant", self.rejected)],
        )
        if format == "trl":
            pair = {"chosen": chosen, "rejected": rejected}
            replies = pair if self.rejected else {"completion": chosen}
            return {"prompt": self.prompt, **replies, "provenance": self.provenance()}
        if self.rejected:
            outputs = {"preferred_output": chosen, "non_preferred_output": rejected}
            return {"input": {"messages": self.prompt}, **outputs}
        context = [{**m, "weight": 0} if m["role"] == "assistant" else m for m in self.prompt]
        return {"messages": [*context, *chosen]}


def message(role: str, content: str) -> Message:
    return {"role": role, "content": content}
