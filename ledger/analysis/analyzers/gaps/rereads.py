"""Files that agents read in conversation after conversation, and that no fact describes."""

from collections.abc import Iterator
from math import log2
from posixpath import basename

from ledger.analysis.code.project import is_doc
from ledger.analysis.history.files import FileSighting, by_file
from ledger.analysis.history.tallies import MAX_EVIDENCE, Recurrences, cited
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns
from ledger.text.tokens import USUAL_BYTES_PER_TOKEN

MIN_CONVERSATIONS = 3

_FACTS = "SELECT text FROM facts WHERE repo = $repo AND status IN ('active', 'draft', 'contested')"


def _reads(session: SessionTurns) -> Iterator[FileSighting]:
    for call in session.trail.calls:
        turn = call.turn
        if turn.action == "read" and turn.outcome == "ok":
            quote = session.portable(call, f"read {turn.target}")
            tokens = turn.output_chars // USUAL_BYTES_PER_TOKEN
            sighting = session.sighting(turn.target, turn, quote, tokens=tokens)
            yield FileSighting(sighting, session.folder(call))


def _findings(reads: list[FileSighting], context: Context) -> Iterator[Finding]:
    read = {path: Recurrences(seen) for path, seen in by_file(context.code, reads).items()}
    often = [p for p in read if read[p].conversations >= MIN_CONVERSATIONS and not is_doc(p)]
    if not often:
        return
    with context.store.read() as reading:
        facts = "\n".join(reading.column(_FACTS, repo=context.repo))
    for path in often:
        name = basename(path)
        if path not in facts and not (
            name in facts and len(context.code.tree.ending_in(name)) == 1
        ):
            yield _finding(path, read[path])


def _finding(path: str, reads: Recurrences) -> Finding:
    last_of_each = {each.conversation: each for each in reversed(reads.sightings)}
    return Finding(
        rule="reread",
        title=f"Agents read `{path}` {reads.spread}, and no fact describes it",
        action="Record what they look for there, with `ledger remember`.",
        path=path,
        evidence=cited(list(last_of_each.values())[-MAX_EVIDENCE:]),
        tokens=reads.tokens,
        occurrences=reads.count,
        score=round(reads.conversations * log2(2 + reads.tokens), 1),
    )


REREADS = HistoryRule(FileSighting, _reads, _findings)
