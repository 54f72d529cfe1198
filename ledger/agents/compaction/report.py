"""A compaction as text for people."""

from collections.abc import Iterator

from ledger.agents.compaction.compactor import Compaction
from ledger.agents.compaction.turns import Json, encoded
from ledger.sources.completions import ChatMessage
from ledger.sources.decoding import text_of


def transcript(messages: list[Json]) -> str:
    """Format messages as plain text, each under its role."""
    return "\n\n".join("\n".join(filter(None, _lines(message))) for message in messages)


def report(result: Compaction) -> str:
    """Summarize a compaction: its problems, its size and how to fetch what it took out."""
    size = f"about {result.tokens:,} of {result.budget:,} tokens"
    outcome = f"Unchanged: {size}."
    if result.id:
        outcome = (
            f"Compacted to {size}: {result.folded:,} messages and calls folded, "
            f"{result.stubbed:,} stubbed. `ledger show {result.id}` prints them."
        )
    return "\n".join([*result.problems, outcome])


def _lines(message: Json) -> Iterator[str]:
    yield f"[{message['role']}]"
    yield text_of(message.get("content"))
    for _, tool, arguments in ChatMessage(tool_calls=message.get("tool_calls")).calls():
        yield f"{tool} {arguments if isinstance(arguments, str) else encoded(arguments)}"
