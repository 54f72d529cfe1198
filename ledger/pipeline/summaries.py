"""A model's summary of any inputs, however many windows they fill."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, defstruct

from ledger.models.protocol import CallFailedError
from ledger.pipeline import passages
from ledger.pipeline.episodes import edits
from ledger.pipeline.jobs import Job, Output
from ledger.pipeline.passages import Passage
from ledger.schemas.pipeline import Tally
from ledger.text.formats import day, one_line

TITLE_CHARS = 80
LINE_CHARS = 240
TOKENS_PER_LINE = 80


def summarise(job: Job) -> Output:
    """Summarise each window, then the summaries, until one is left."""
    shown = list(_passages(job))
    windows = job.windows(shown)
    if not windows:
        return Output(turns_used=())
    shape = _summary(max(1, job.reply_tokens // TOKENS_PER_LINE - 1))
    while len(windows) > 1:
        answers = [job.ask(window, shape) for window in windows]
        windows = job.windows([Passage(a.call, "part", " ".join(a.value.lines)) for a in answers])
        if len(windows) >= len(answers):
            raise CallFailedError("The summaries of its parts are too long to combine.")
        if not windows:
            return Output(turns_used=())
    summary = job.ask(windows[0], shape).value
    lines = (one_line(line).removeprefix("- ") for line in summary.lines)
    edited = edits(job.inputs[0]) if job.inputs[0].turns and not job.state else None
    return Output(
        "\n".join(job.fit([f"- {line}" for line in dict.fromkeys(lines) if line])),
        one_line(summary.title),
        turns_used=[passage.ref for passage in shown] + list((edited or {}).values()),
        files=tuple(map(Tally, edited)) if edited and len(job.inputs) == 1 else None,
    )


def _passages(job: Job) -> Iterator[Passage]:
    if job.state:
        yield Passage(job.state.ref, "the summary so far", job.state.text)
    for one in job.inputs:
        if one.turns:
            yield from passages.choose(one.turns)
        elif one.text:
            yield Passage(one.ref, day(one.started), f"{one.title}\n{one.text}".strip())


@cache
def _summary(max_lines: int) -> Any:
    """Bounds on every part make a reply end before its tokens do."""
    line = Annotated[str, Meta(max_length=LINE_CHARS)]
    return defstruct(
        "Summary",
        [
            ("title", Annotated[str, Meta(max_length=TITLE_CHARS)]),
            ("lines", Annotated[list[line], Meta(max_length=max_lines)]),
        ],
    )
