"""The reason for which lines were written, for an agent that is about to change them."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

from ledger.projectors.edits.changes import squeezed
from ledger.projectors.edits.index import LONG_LINE_BYTES, Call, EditIndex, is_same_path, name_of
from ledger.text.formats import day, quoted


def call_behind(
    index: EditIndex, path: str, replaced: str, session: str, is_own: Callable[[str | None], bool]
) -> Call | None:
    """The edit that wrote most of the `replaced` lines, if its reason names the code.

    It does not ask git, for which a hook has no time: a line's author is its latest writer.
    """
    lines = {line for line in squeezed(replaced) if len(line) >= LONG_LINE_BYTES}
    writers: dict[bytes, Call] = {}
    for edit in index.writing(name_of(path), lines):
        conversation = index.conversation(edit.call.conversation)
        if conversation and is_own(conversation.repo):
            root = (conversation.root or "").replace("\\", "/")
            inside = edit.change.path.replace("\\", "/").removeprefix(f"{root}/")
            if is_same_path(path, inside):
                writers |= dict.fromkeys(lines.intersection(edit.change.added), edit.call)
    explained = (it for it in writers.values() if it.is_specific and it.conversation != session)
    counts = Counter(sorted(explained, key=lambda call: -call.time))
    return max(counts, key=counts.__getitem__, default=None)


def note_on(call: Call) -> str:
    assert call.reason
    when = f"on {day(datetime.fromtimestamp(call.time, UTC))}" if call.time else "earlier"
    return (
        f"Lines that this edit changes were written {when}, for this reason: "
        f"{quoted(call.reason.text)} [{call.reason.event}]"
    )
