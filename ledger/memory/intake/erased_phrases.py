"""What an erasure by an older release may have been aimed at.

That release cut calls short, so `erase --matching` never saw the rest of them, and no erasure says
what it matched. But the text was in the turns that went, and in none of those that stayed.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ledger.errors import LedgerError
from ledger.memory.harvest.rules import RULES_VERSION
from ledger.projectors.engine.reader import Reading
from ledger.schemas.conversations import ToolCalled
from ledger.sources.inputs import find_inputs
from ledger.sources.records import Conversation, Turn
from ledger.sources.registry import read
from ledger.text.letters import folded

_PATHS = """
    SELECT DISTINCT path FROM live.session_recorded
    WHERE path IS NOT NULL AND session IN (SELECT unnest($sessions))
"""
_KEPT_TEXTS = """
    SELECT text FROM (
        SELECT run, text FROM history.message_recorded
        UNION ALL SELECT run, concat_ws(' ', target, input, output) FROM history.tool_called
    ) JOIN rule_versions USING (run)
    WHERE version < $version
"""
_ROWS_AT_ONCE = 1024


def erased_phrases(
    reading: Reading, sessions: Collection[str], was_erased: Callable[[Turn], bool]
) -> set[str]:
    """Those that only the erased turns of `sessions` had, as far as transcripts still tell."""
    found: set[str] = set()
    for path in reading.column(_PATHS, sessions=list(sessions)):
        with suppress(LedgerError):
            for record in (each for input in find_inputs([Path(path)]) for each in read(input)):
                if isinstance(record, Conversation):
                    found.update(*map(phrases_in, filter(was_erased, record.turns)))
    kept = reading.connection.execute(_KEPT_TEXTS, {"version": RULES_VERSION})
    while found and (rows := kept.fetchmany(_ROWS_AT_ONCE)):
        found.difference_update(*(_phrases(text) for (text,) in rows))
    return found


def phrases_in(turn: Turn) -> set[str]:
    if isinstance(turn, ToolCalled):
        return _phrases(f"{turn.target} {turn.input} {turn.output}")
    return _phrases(turn.text)


def _phrases(text: str) -> set[str]:
    """Words, and pairs of them with what lies between. A call's input has JSON's escapes."""
    plain = folded(re.sub(r"(?:\s|\\[nrt])+", " ", text))
    words = list(re.finditer(r"[^\W_]+", plain))
    pairs = (plain[first.start() : second.end()] for first, second in pairwise(words))
    return {*(word[0] for word in words), *pairs}
