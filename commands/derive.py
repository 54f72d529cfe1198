"""Commands that build layered memory, and try other prompts and models on it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present, progress_bar
from ledger.commands.parameters import Argument, Option
from ledger.commands.study_progress import (
    read_submission,
    render_replayed,
    report_batch,
    report_stop,
)
from ledger.errors import InvalidInputError
from ledger.text.formats import counted, short, table

if TYPE_CHECKING:
    from ledger.pipeline.build import Derived

FAILURES_SHOWN = 5
STUDY = "study"
_SEE_HELP = "See `ledger derive --help`."

Steps = Annotated[
    list[str] | None,
    Argument(metavar="[STEP]...", help="Such as harvest, episodes, monthly or core. Default: all."),
]
PipelineFile = Annotated[
    str | None, Option(metavar="FILE", help="A Python file that sets PIPELINE.")
]
Limit = Annotated[
    int | None, Option(min=1, metavar="N", help="Stop after this many artifacts, or model calls.")
]
Personal = Annotated[
    bool, Option("--personal", help="Also send personal chats, if the model is your agent.")
]


def derive(
    steps: Steps = None,
    plan: Annotated[
        bool, Option("--plan", "--dry-run", help="Only say what would be built, and why.")
    ] = False,
    model: options.ModelSpec = None,
    adapter: options.Adapter = None,
    pipeline: PipelineFile = None,
    limit: Limit = None,
    token_budget: options.TokenBudget = None,
    retry: Annotated[bool, Option("--retry", help="Also try what has failed repeatedly.")] = False,
    personal: Personal = False,
    repo: Annotated[
        str | None, Option("--repo", metavar="REPO", help="With `next`: only this repo.")
    ] = None,
    reader: Annotated[
        str | None, Option(metavar="NAME", help="With `submit`: who wrote the reply.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Summarise sessions into episodes, rollups and core memory. A model also extracts facts.

    Only what is missing or out of date is built. A stopped run loses no finished model call.

    Any agent can read in a model's place: `ledger derive next [STEP]` prints a request, and
    `ledger derive submit` takes the reply as JSON on stdin.

    Example: `ledger derive --plan`
    """
    action, *rest = steps or [""]
    for_builds: dict[str, object] = {
        "--plan": plan, "--model": model, "--adapter": adapter, "--pipeline": pipeline,
        "--limit": limit, "--token-budget": token_budget, "--retry": retry,
        "--personal": personal,
    }  # fmt: skip
    if action == "next":
        options.refuse("`derive next`", for_builds | {"--reader": reader}, _SEE_HELP)
        present(Ledger().derive_next(*rest, repo=repo), as_json, str)
        return
    if action == "submit":
        options.refuse("`derive submit`", for_builds | {"--repo": repo, "STEP": rest}, _SEE_HELP)
        present(Ledger().derive_submit(read_submission(), reader=reader), as_json, str)
        return
    options.refuse("`derive`", {"--repo": repo, "--reader": reader}, _SEE_HELP)
    with progress_bar("Deriving") as progress:
        result = Ledger().derive(
            *steps or (),
            model=model,
            adapter=adapter,
            pipeline=pipeline,
            plan=plan,
            retry=retry,
            personal=personal,
            limit=limit,
            token_budget=token_budget,
            progress=progress,
        )
    present(result, as_json, lambda _: "\n".join(_lines(result, plan, _after_derive(result, plan))))
    _report_failures(result)


def replay(
    steps: Steps = None,
    model: options.ModelSpec = None,
    adapter: options.Adapter = None,
    prompt: Annotated[str | None, Option(metavar="FILE", help="A prompt for one step.")] = None,
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="Sample N, across time, repo and outcome.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed draws another sample.")] = 0,
    personal: Personal = False,
    pipeline: PipelineFile = None,
    limit: Limit = None,
    token_budget: options.TokenBudget = None,
    as_json: options.AsJson = False,
) -> None:
    """Try another model or prompt, in a run that changes nothing until you approve it.

    `ledger replay study [NAME]` reads a study's batches again; its --limit counts batches.

    Example: `ledger replay harvest --prompt stricter.md --sample 20`
    """
    if steps and steps[0] == STUDY:
        if len(steps) > 2 or sample or seed or pipeline:
            raise InvalidInputError(
                "A study's replay takes one name, and no --sample, --seed or --pipeline.",
                "To read only its first batches, give --limit N.",
            )
        name = steps[1] if len(steps) > 1 else None
        replayed = Ledger().replay_study(
            name,
            model=model,
            adapter=adapter,
            prompt=prompt,
            batches=limit,
            token_budget=token_budget,
            progress=report_batch,
        )
        present(replayed, as_json, render_replayed)
        report_stop(replayed.outcome)
        return
    with progress_bar("Replaying") as progress:
        result = Ledger().replay(
            *steps or (),
            model=model,
            adapter=adapter,
            prompt=prompt,
            sample=sample,
            seed=seed,
            personal=personal,
            pipeline=pipeline,
            limit=limit,
            token_budget=token_budget,
            progress=progress,
        )
    run = result.run
    closing = (
        f"Nothing has changed yet. `ledger diff {run}` compares this run with what is in use,\n"
        f"`ledger approve {run}` adopts it, and `ledger reject {run}` discards it."
    )
    present(result, as_json, lambda _: "\n".join(_lines(result, False, closing)))
    _report_failures(result)


def _lines(result: "Derived", plan: bool, closing: str) -> Iterator[str]:
    rows = (
        [
            step.step,
            step.built,
            step.cached,
            *([] if plan else [step.failed]),
            step.model or "extracted",
            "; ".join(f"{why} ({count:,})" for why, count in step.reasons.items()),
        ]
        for step in result.steps
    )
    counts = ["TO BUILD", "CACHED"] if plan else ["BUILT", "CACHED", "FAILED"]
    yield table(["STEP", *counts, "MADE BY", "WHY"], rows)
    if result.skipped:
        yield f"Skipped for want of a model: {', '.join(result.skipped)} (`ledger model --help`)."
    if result.withheld:
        chats = counted(result.withheld, "personal chat")
        yield f"Not sent to your agent: {chats}. `--personal` sends them."
    if result.ignored:
        left = counted(result.ignored, "conversation")
        yield f"Left out for touching an ignored folder: {left} (`ledger ignore`)."
    if result.retired:
        yield f"{'To retire' if plan else 'Retired'}: {counted(result.retired, 'artifact')}."
    if erased := sum(step.erased for step in result.steps):
        yield f"Left out until the inputs or prompt change: {counted(erased, 'erased artifact')}."
    if given_up := sum(step.given_up for step in result.steps):
        left = counted(given_up, "artifact")
        yield f"Left out after failing repeatedly: {left}. `ledger derive --retry` tries again."
    if outdated := sum(step.outdated for step in result.steps):
        kept = counted(outdated, "artifact")
        yield f"Kept as an agent wrote them, though out of date: {kept} (`ledger derive next`)."
    if result.calls:
        yield f"{counted(result.calls, 'model call')} took {counted(result.tokens, 'token')}."
    if result.dropped:
        yield f"Dropped {counted(result.dropped, 'fact')} whose evidence was not in the source."
    if result.stopped:
        yield f"Stopped with {counted(result.waiting, 'artifact')} to go. {result.stopped}"
    yield closing


def _after_derive(result: "Derived", plan: bool) -> str:
    found = (s.built or s.cached or s.failed or s.erased or s.given_up for s in result.steps)
    is_left_out = result.waiting or result.withheld or result.ignored
    if result.steps and not (any(found) or is_left_out):
        return "There are no conversations yet. Run `ledger init`, or `ledger ingest PATH`."
    if plan:
        return "Nothing was changed."
    if result.run:
        return f"Run {result.run}. Read it with `ledger project core`, `rollups` or `episodes`."
    return "" if result.stopped or not result.steps else "There is nothing new to build."


def _report_failures(result: "Derived") -> None:
    for failure in result.failures[:FAILURES_SHOWN]:
        note(f"Failed: {failure.step} {short(failure.group_key)}: {failure.error}")
    if result.failures:
        note(f"`ledger log {result.run}` lists the run's events.")
        raise SystemExit(1)
