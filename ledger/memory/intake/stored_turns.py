"""What today's readers can tell of a turn that an older one stored, without its transcript."""

from msgspec.structs import replace

from ledger.schemas.conversations import ToolCalled
from ledger.sources.claude_code import prompts, reader
from ledger.sources.codex import prompts as codex_prompts
from ledger.sources.codex import reader as codex
from ledger.sources.hermes import prompts as hermes_prompts
from ledger.sources.hermes import reader as hermes
from ledger.sources.own_output import asks_ledger
from ledger.sources.records import Turn
from ledger.sources.speakers import who_spoke

_MARKUP = {
    reader.SOURCE: prompts.MARKUP,
    codex.SOURCE: codex_prompts.MARKUP,
    hermes.SOURCE: hermes_prompts.MARKUP,
}


def reread(turn: Turn, source: str) -> Turn | None:
    """None if the host wrote all of it."""
    if isinstance(turn, ToolCalled):
        is_own = asks_ledger(turn.tool, turn.action, turn.target)
        return replace(turn, output="", own_output=True) if is_own else turn
    if turn.role != "user" or source not in _MARKUP:
        return turn
    speech = who_spoke(_MARKUP[source], turn.text, scripted=turn.scripted)
    if not speech.text:
        return None
    return replace(turn, role=speech.role, text=speech.text, scripted=speech.scripted)
