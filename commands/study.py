"""Commands that define a study, read it and write it out."""

from pathlib import Path
from typing import Annotated

from typer import Context, Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.model_options import Adapter, ModelSpec, TokenBudget
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.study_progress import (
    read_submission,
    render_committed,
    render_studied,
    report_batch,
    report_stop,
)
from ledger.commands.study_scores import compare, score
from ledger.errors import InvalidInputError
from ledger.schemas.studies import SynthesisKind
from ledger.text.formats import counted

Name = Annotated[str | None, Argument(help="Which study, if not the default one.")]
MaxTokens = Annotated[
    int | None, Option(min=1, metavar="N", help="The most that a reader is shown at once.")
]

study = Typer()


@study.callback(invoke_without_command=True)
def read(
    context: Context,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Which study, if not the default one.")
    ] = None,
    model: ModelSpec = None,
    adapter: Adapter = None,
    prompt: Annotated[
        str | None, Option(metavar="FILE", help="Other instructions for the reader.")
    ] = None,
    batches: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after so many batches.")
    ] = None,
    token_budget: TokenBudget = None,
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
        str | None, Option(metavar="TEXT", help="Who or what it is about. Else the user.")
    ] = None,
    section: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Repeat for each. Else those for a person.")
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Such as posts, tweet, conversations, chatgpt or notes."),
    ] = None,
    repo: options.Repo = None,
    dms: Annotated[bool, Option("--dms", help="Also read direct messages.")] = False,
    batch_items: Annotated[int | None, Option(metavar="N", help="The most in one batch.")] = None,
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
    model: ModelSpec = None,
    ask: Annotated[bool, Option("--ask", help="Print the request, for an agent.")] = False,
    submit: Annotated[bool, Option("--submit", help="Record an agent's JSON on stdin.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Have a profile, timeline or relationship map written from the claims.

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


study.command()(compare)
study.command()(score)


def export_study(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier export.")],
    name: Name = None,
    tag: Annotated[
        list[str] | None, Option(metavar="HASHTAG", help="Measure these. Else the most used.")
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
