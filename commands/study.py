"""Commands that define a study, read it, judge its readers and write it out."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Context, Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present, say
from ledger.commands.parameters import Argument, Option
from ledger.commands.study_progress import (
    read_submission,
    render_committed,
    render_studied,
    report_batch,
    report_stop,
)
from ledger.errors import InvalidInputError
from ledger.schemas.studies import SynthesisKind
from ledger.text.formats import counted, one_line

ITEM_CHARS = 200

Name = Annotated[str | None, Argument(help="Which study, if not the default one.")]
MaxTokens = Annotated[int | None, Option(min=1, metavar="N", help="Maximum tokens in one request.")]

study = Typer()


@study.callback(invoke_without_command=True)
def read(
    context: Context,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Which study, if not the default one.")
    ] = None,
    model: options.ModelSpec = None,
    adapter: options.Adapter = None,
    prompt: Annotated[
        str | None, Option(metavar="FILE", help="Other instructions for the reader.")
    ] = None,
    batches: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after so many batches.")
    ] = None,
    token_budget: options.TokenBudget = None,
    as_json: options.AsJson = False,
) -> None:
    """Have the local model read an archive, batch by batch, into a document of cited claims.

    Any agent can read in its place, with `next` and `submit`.

    Example: `ledger study --batches 10`, then `ledger project understanding`
    """
    if command := context.invoked_subcommand:
        if any((name, model, adapter, prompt, batches, token_budget, as_json)):
            raise InvalidInputError(f"Put the study's name and any options after `{command}`.")
        return
    outcome = Ledger().study(
        name,
        model=model,
        adapter=adapter,
        prompt=prompt,
        batches=batches,
        token_budget=token_budget,
        progress=report_batch,
    )
    present(outcome, as_json, render_studied)
    report_stop(outcome)


@study.command()
def new(
    name: Annotated[str, Argument(help="What to call the study.")],
    subject: Annotated[
        str | None, Option(metavar="TEXT", help="Who or what it is about. Default: the user.")
    ] = None,
    section: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Repeatable. Default: a person's sections.")
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Such as posts, tweet, conversations, chatgpt or notes."),
    ] = None,
    repo: options.Repo = None,
    dms: Annotated[bool, Option("--dms", help="Also read direct messages.")] = False,
    batch_items: Annotated[int | None, Option(metavar="N", help="Maximum items per batch.")] = None,
    max_tokens: MaxTokens = None,
    as_json: options.AsJson = False,
) -> None:
    """Define a study of a person, project or topic.

    Example: `ledger study new billing --subject "the billing service" --section Decisions`
    """
    defined = Ledger().define_study(
        name,
        subject=subject,
        sections=section or (),
        sources=source or (),
        repo=repo,
        with_dms=dms,
        batch_items=batch_items,
        max_tokens=max_tokens,
    )
    begin = f"`ledger study --name {defined.study}` or `ledger study next {defined.study}`"
    present(defined, as_json, lambda _: f"Defined. Begin with {begin}.")


@study.command("next")
def next_batch(
    name: Name = None, max_tokens: MaxTokens = None, as_json: options.AsJson = False
) -> None:
    """Print the next batch to read, with instructions and what is known so far.

    Example: `ledger study next --json`
    """
    present(Ledger().study_next(name, max_tokens=max_tokens), as_json, str)


@study.command()
def submit(name: Name = None, as_json: options.AsJson = False) -> None:
    """Commit a batch's edits and notes, given as JSON on stdin: all of them, or none.

    Example: `ledger study submit < answer.json`
    """
    present(Ledger().study_submit(read_submission(), name), as_json, render_committed)


@study.command()
def synthesize(
    kind: Annotated[SynthesisKind, Argument(help="What to write.")],
    name: Name = None,
    model: options.ModelSpec = None,
    ask: Annotated[bool, Option("--ask", help="Print the request, for an agent.")] = False,
    submit: Annotated[bool, Option("--submit", help="Record an agent's JSON on stdin.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a profile, timeline or relationship map from a study's claims.

    Example: `ledger study synthesize profile`, then `ledger project profile`
    """
    if ask:
        options.refuse("--ask", {"--submit": submit, "--model": model}, "Ask first, then submit.")
        present(Ledger().synthesis_request(kind, name), as_json, str)
        return
    written = Ledger().synthesize(
        kind, name, draft=read_submission() if submit else None, model=model
    )
    note("\n".join(written.refused))
    where = f"`ledger project {kind} {written.study}`"
    present(written, as_json, lambda w: f"Wrote {counted(w.statements, 'statement')}: {where}.")


def export_study(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier export.")],
    name: Name = None,
    tag: Annotated[
        list[str] | None, Option(metavar="HASHTAG", help="Tags to measure. Default: the most used.")
    ] = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a study's document, notes, syntheses, checkpoint, media manifest and metrics.

    Example: `ledger export study ~/understanding`
    """
    present(
        Ledger().export_study(folder, name, tags=tag or (), at=at),
        as_json,
        lambda done: f"Exported {counted(len(done.files), 'file')} to {done.folder}.",
    )


@study.command()
def compare(
    first: Name = None,
    second: Annotated[str | None, Argument(help="Default: the first one's latest replay.")] = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare two studies' growth and blind scores.

    Example: `ledger study compare`
    """
    present(Ledger().compare_studies(first, second, at=at), as_json, str)


@study.command()
def score(
    names: Annotated[list[str] | None, Argument(help="Default: a study and its replays.")] = None,
    sample: Annotated[int, Option(min=1, metavar="N", help="How many notes.")] = 10,
    give: Annotated[
        tuple[str, int] | None, Option(metavar="TICKET SCORE", help="Record one score.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the sample, and ask nothing.")] = False,
) -> None:
    """Score a random sample of notes from 1 to 5, blind to who wrote them.

    Example: `ledger study score --sample 20`
    """
    ledger = Ledger()
    if give:
        id = ledger.score_notes(*give)
        present({"id": id}, as_json, lambda _: id)
        return
    drawn = ledger.sample_notes(*names or (), size=sample)
    if as_json or not drawn:
        present(drawn, as_json, lambda _: "There are no notes left for you to score.")
        return
    scored = 0
    for number, blind in enumerate(drawn, 1):
        items = "\n".join(f"  {one_line(item, ITEM_CHARS)}" for item in blind.items)
        say(f"\n{number} of {len(drawn)}. The batch:\n{items}\n\nThe notes:\n{blind.notes}")
        if (answer := _ask_score()) == "q":
            break
        if answer != "s":
            ledger.score_notes(blind.ticket, int(answer))
            scored += 1
    say(f"Recorded {counted(scored, 'score')}. `ledger study compare` shows them.")


def _ask_score() -> str:
    while True:
        note("Score from 1 (useless) to 5 (insightful and true), s to skip, q to stop:")
        answer = (sys.stdin.readline() or "q").strip().lower()
        if answer in ("1", "2", "3", "4", "5", "s", "q"):
            return answer
