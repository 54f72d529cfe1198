"""What is printed while a study is read, and when the reading ends."""

import sys
from typing import TYPE_CHECKING

from ledger.commands.output import note
from ledger.pipeline.agent_reader import MAX_SUBMISSION_BYTES
from ledger.projectors.studies import progress
from ledger.text.formats import counted

if TYPE_CHECKING:
    from ledger.pipeline.replay import Replayed
    from ledger.pipeline.study.model_reader import Studied
    from ledger.pipeline.study.protocol import Committed


def read_submission() -> bytes:
    return b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_SUBMISSION_BYTES + 1)


def render_committed(done: "Committed") -> str:
    refused = f", {len(done.refused)} refused" if done.refused else ""
    return (
        f"Batch {done.batch} is committed as run {done.run} with "
        f"{counted(len(done.claims), 'edit')}{refused}: {progress(done.checkpoint)}."
    )


def render_studied(outcome: "Studied") -> str:
    if not outcome.checkpoint.items_total:
        return "There is nothing to read. Run `ledger ingest PATH` first."
    return (
        f"Read {counted(outcome.batches, 'batch', 'batches')}: {progress(outcome.checkpoint)}.\n"
        f"See `ledger project understanding {outcome.study}`."
    )


def render_replayed(replayed: "Replayed") -> str:
    steps = replayed.comparison.second.steps
    hint = f"\n\n`ledger diff {steps[-1].run}` compares their claims." if steps else ""
    return f"{replayed.comparison}{hint}"


def report_batch(done: "Committed") -> None:
    note("\n  ".join([render_committed(done), *done.refused]))


def report_stop(outcome: "Studied") -> None:
    note(outcome.stopped or "")
    if outcome.failed:
        raise SystemExit(1)
