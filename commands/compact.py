"""`ledger compact`."""

import sys
from pathlib import Path
from typing import Annotated

from ledger.agents.compaction import report
from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option

Tokens = int | None


def compact(
    conversation: Annotated[
        str,
        Argument(
            metavar="FILE", help="Messages, a transcript, a recorded conversation's id, or -."
        ),
    ],
    budget: Annotated[Tokens, Option(metavar="TOKENS", help="Maximum size of the result.")] = None,
    context_window: Annotated[
        Tokens, Option(metavar="TOKENS", help="Compact only when this window is nearly full.")
    ] = None,
    reserve: Annotated[
        Tokens, Option(metavar="TOKENS", help="Tokens to keep free for the reply.")
    ] = None,
    keep: Annotated[
        int | None, Option(metavar="N", help="Last turns to keep as they are. Default: up to 4.")
    ] = None,
    session: Annotated[
        str | None, Option(metavar="ID", help="The host's id for the conversation.")
    ] = None,
    agent: options.Agent = None,
    model: Annotated[
        str | None, Option(metavar="FILE|URL", help="Another model to write the notes.")
    ] = None,
    no_model: Annotated[bool, Option("--no-model", help="Use rules alone.")] = False,
    prompt: Annotated[Path | None, Option(metavar="FILE", help="The model's prompt.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a conversation into a token budget. What is removed can be fetched by id.

    Example: `ledger compact chat.json --budget 8000 --json`
    """
    result = Ledger().compact(
        sys.stdin.buffer.read() if conversation == "-" else conversation,
        budget=budget,
        context_window=context_window,
        reserve=reserve,
        keep=keep,
        session=session,
        agent=agent and options.agent_name(agent),
        model=False if no_model else model or True,
        prompt=prompt,
    )
    present(result.messages, as_json, report.transcript)
    note(report.report(result))
