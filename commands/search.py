"""The search command."""

import os
import sys
from typing import Annotated, Literal

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import inert, note, present, progress_bar
from ledger.commands.parameters import Argument, Option
from ledger.memory.search.hit_text import render
from ledger.text.formats import counted


def search(
    text: Annotated[
        list[str] | None, Argument(help='Words or a question. A "phrase in quotes" must occur.')
    ] = None,
    limit: options.Limit = 10,
    repo: options.Repo = None,
    agent: options.Agent = None,
    source: Annotated[
        str | None, Option("--source", metavar="SOURCE", help="Such as codex, chatgpt or notes.")
    ] = None,
    kind: Annotated[
        str | None,
        Option(
            "--kind",
            "--layer",
            metavar="KIND",
            help="Such as message, tool_call, error, fact, post or note; "
            "or a layer: raw, knowledge or derived.",
        ),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    at: options.At = None,
    as_json: options.AsJson = False,
    embeddings: Annotated[
        Literal["on", "off"] | None,
        Option(help="Also search by meaning from now on. `on` downloads a 23 MB model."),
    ] = None,
) -> None:
    """Find messages, tool calls, errors, facts, posts and notes, in all repos.

    An agent finds only its own repo's, and the global facts.

    Example: `ledger search "why did we drop the retry loop?" --since "last month"`
    """
    if embeddings:
        _switch(on=embeddings == "on")
        if not text:
            return
    ledger = Ledger()
    hits = ledger.search(
        " ".join(text or []),
        limit=limit,
        repo=repo,
        agent=agent and options.agent_name(agent),
        source=source,
        kind=kind,
        since=since,
        until=until,
        at=at,
    )
    if hits and not as_json and _shows_colour():
        sys.stdout.buffer.write(f"{render(hits, _coloured)}\n".encode(errors="replace"))
    else:
        present(hits, as_json, render)
    if not (hits or as_json):
        note("Nothing matches. Try other words, or fewer filters.")
    if not hits:
        note(ledger.access_hint())


def _shows_colour() -> bool:
    return sys.stdout.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"


def _coloured(text: str, part: str) -> str:
    code = {"id": "36", "about": "2", "warning": "33", "match": "1;31"}.get(part)
    return f"\x1b[{code}m{inert(text)}\x1b[0m" if code else inert(text)


def _switch(*, on: bool) -> None:
    with progress_bar("Embedding") as progress:
        count = Ledger().switch_embeddings(on=on, progress=progress)
    note(f"Embeddings are on: {counted(count, 'text')} added." if on else "Embeddings are off.")
