"""The MCP tools with which an agent reads for a study or for the pipeline."""

from typing import Annotated, Any

from pydantic import Field

from ledger.commands.mcp_server import MAX_RESULT_CHARS, Client, Tool
from ledger.commands.study_progress import render_committed
from ledger.pipeline.agent_reader import AgentReader
from ledger.schemas.studies import Phase, SynthesisKind
from ledger.text.tokens import USUAL_BYTES_PER_TOKEN

# A longer result would lose its middle, and items would count as read that nobody saw.
MAX_TOKENS = MAX_RESULT_CHARS // USUAL_BYTES_PER_TOKEN

Study = Annotated[str | None, Field(description="The study's name, if not the default one.")]


def study_next(client: Client, study: Study = None) -> str:
    """Get the next batch of an archive to study, with instructions and what is known so far.

    Read it, call `study_submit`, and repeat until it says that the study is up to date.
    """
    return str(client.ledger.study_next(study, max_tokens=MAX_TOKENS))


def study_submit(
    client: Client,
    batch: int,
    edits: Annotated[list[dict[str, Any]], Field(description="As `study_next` describes them.")],
    notes: str = "",
    assessment: str = "",
    reflection: str = "",
    next_focus: str = "",
    phase: Phase | None = None,
    confidence: float | None = None,
    study: Study = None,
) -> str:
    """Commit your edits and notes for a batch. If any edit is refused, none is made."""
    submission = {
        "batch": batch,
        "edits": edits,
        "notes": notes,
        "assessment": assessment,
        "reflection": reflection,
        "next_focus": next_focus,
        "phase": phase,
        "confidence": confidence,
    }
    return render_committed(client.ledger.study_submit(submission, study, reader=client.name))


def study_synthesize(
    client: Client,
    kind: SynthesisKind,
    statements: Annotated[
        list[dict[str, Any]] | None, Field(description="Leave out to get the instructions.")
    ] = None,
    study: Study = None,
) -> str:
    """Write a study's profile, timeline or relationship map: ask first, then send statements."""
    if statements is None:
        return str(client.ledger.synthesis_request(kind, study, max_tokens=MAX_TOKENS))
    written = client.ledger.synthesize(
        kind, study, draft={"statements": statements}, by=client.name
    )
    return f"The {kind} is recorded as run {written.run}."


def derive_next(
    client: Client,
    step: Annotated[str | None, Field(description="Such as harvest; else every step.")] = None,
    repo: Annotated[str | None, Field(description="Else every repo that you may read.")] = None,
) -> str:
    """Get the next passages of past sessions to learn from or summarise, with instructions.

    Answer with `derive_submit`, and repeat until nothing is left. Do this only when asked to.
    """
    return str(client.ledger.derive_next(*filter(None, [step]), repo=repo))


def derive_submit(
    client: Client,
    request_id: Annotated[str, Field(description="The id that `derive_next` gave.")],
    reply: Annotated[dict[str, Any], Field(description="It must fit the request's schema.")],
) -> str:
    """Record your reply to a request. If any part is refused, nothing is recorded."""
    submission = {"request": request_id, "reply": reply}
    return str(client.ledger.derive_submit(submission, reader=client.name))


TOOLS = [
    *(
        Tool(run, writes=True)
        for run in (study_next, study_submit, study_synthesize, derive_submit)
    ),
    # The size of a request is part of its artifact's key, so it cannot be smaller here.
    Tool(
        derive_next, writes=True, max_chars=2 * AgentReader.context_tokens * USUAL_BYTES_PER_TOKEN
    ),
]
