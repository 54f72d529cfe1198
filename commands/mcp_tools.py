"""The MCP tools that read the memory, and the one that proposes a fact."""

from typing import Annotated

from pydantic import Field

from ledger.agents.hosts.protocol import AGENTS
from ledger.commands import read_text
from ledger.commands.checkout import render_related
from ledger.commands.facts import receipt
from ledger.commands.history import render_changes
from ledger.commands.mcp_server import Client, Tool, paged
from ledger.memory.search.hit_text import render as render_hits
from ledger.schemas.facts import Category

_TIME = 'A date or a phrase such as "2 days ago"'

Id = Annotated[
    str,
    Field(description="An id from another result or the brief, or its start; a commit; a file."),
]
Repo = Annotated[
    str | None, Field(description="A checkout's path or a repo's name. Default: the current repo.")
]
At = Annotated[
    str | None, Field(description=f"Answer as the memory stood then. {_TIME}, or a mark.")
]


def search(
    client: Client,
    query: Annotated[str, Field(description='Words or a question; "quotes" match exactly.')],
    limit: Annotated[int, Field(ge=1, le=30)] = 8,
    repo: Annotated[
        str | None, Field(description="Only this repo. Default: all that you may read.")
    ] = None,
    kind: Annotated[
        str | None, Field(description="Only `fact`, `message`, `tool_call`, `error` or `note`.")
    ] = None,
    since: Annotated[str | None, Field(description=f"{_TIME}.")] = None,
    at: At = None,
) -> str:
    """Search past conversations, commands, errors and facts, best match first.

    Use it to learn how an error was fixed before, why something was decided, or what the user
    prefers. Each hit has an id for `show` and `why`.
    """
    hits = client.ledger.search(query, limit=limit, repo=repo, kind=kind, since=since, at=at)
    nothing = "Nothing matches. Try other words, or fewer filters."
    return render_hits(hits) or f"{nothing} {client.ledger.access_hint()}".strip()


def show(
    client: Client,
    id: Id,
    context: Annotated[int, Field(ge=0, le=20, description="Turns to add on each side.")] = 2,
    page: Annotated[int, Field(ge=1, description="Which page of a long answer.")] = 1,
    at: At = None,
) -> str:
    """Read one message, tool call, fact or conversation in full, with the turns around it."""
    return paged(read_text.shown(client.ledger.show(id, context=context, at=at)), page)


def resume(
    client: Client,
    repo: Repo = None,
    branch: Annotated[str | None, Field(description="Default: the one checked out.")] = None,
    at: At = None,
) -> str:
    """Where the work on a git branch stands, across all its sessions and agents: the goal, what
    was decided and done, what failed or was left open, and the next step.

    Call it when the user asks to continue or to pick up earlier work.
    """
    return client.ledger.resume(repo=repo or client.repo, branch=branch, at=at).markdown


def why(client: Client, id: Id, limit: Annotated[int, Field(ge=1, le=30)] = 5) -> str:
    """Explain a fact: who stated or approved it, and the quoted evidence that it rests on.

    Use it before you rely on a fact that surprises you.
    """
    return read_text.explanation(client.ledger.why(id, limit=limit))


def brief(
    client: Client,
    repo: Repo = None,
    max_tokens: Annotated[int | None, Field(ge=30, le=5000)] = None,
    at: At = None,
) -> str:
    """What to know before working in a repo: the user's standing instructions, its commands,
    known pitfalls, and where recent work stopped.

    Call it at the start of a task, unless your context already has a "Memory for" section.
    """
    # Clients add to their product's name, as in `codex-mcp-client`.
    agent = next((name for name in AGENTS if client.name.lower().startswith(name)), client.name)
    found = client.ledger.brief(repo=repo or client.repo, agent=agent, max_tokens=max_tokens, at=at)
    if found.lines and at is None:
        client.ledger.record_brief(found, client.session, agent)
    return found.markdown


def diff(
    client: Client,
    start: Annotated[str, Field(description=f"{_TIME}, a mark or an event id.")],
    end: Annotated[str | None, Field(description="As `start`. Default: now.")] = None,
    view: Annotated[str, Field(description="Such as `facts` or `sessions`.")] = "facts",
    repo: Repo = None,
) -> str:
    """What the memory gained, changed and retired between two points in time, and why."""
    return render_changes(client.ledger.diff(view, start, end, repo=repo or client.repo))


def remember(
    client: Client,
    text: Annotated[str, Field(description="One statement that stands on its own.")],
    category: Category = "fact",
    repo: Repo = None,
    everywhere: Annotated[bool, Field(description="True if it holds in every repo.")] = False,
    evidence: Annotated[
        tuple[str, ...], Field(max_length=20, description="Ids of hits that bear it out.")
    ] = (),
) -> str:
    """Propose a fact for future sessions: a pitfall and its fix, a convention, a decision.

    Record what took effort to learn and will stay true; not task progress, nor what the code
    plainly shows. It is saved as a draft in your name, and is served once the user approves it.
    """
    id = client.ledger.remember(
        text,
        category=category,
        repo=None if everywhere else repo or client.repo,
        by=client.name,
        evidence=evidence,
    )
    with client.ledger.unconfined().read() as reading:
        return receipt(reading, id, client.ledger.caller.agent)


def related(
    client: Client,
    files: Annotated[
        list[str],
        Field(min_length=1, max_length=50, description="Absolute, or from the repo's top."),
    ],
    repo: Repo = None,
    limit: Annotated[int, Field(ge=1, le=30)] = 5,
) -> str:
    """List the files that usually change with these, by the repo's git history, likeliest first.

    Use it to plan a change, and before you finish one, to find tests, docs and registrations that
    you may have missed.
    """
    return render_related(client.ledger.related(files, repo=repo or client.repo, limit=limit))


TOOLS = [
    Tool(search),
    Tool(show),
    Tool(why),
    Tool(brief),
    Tool(resume),
    Tool(diff),
    Tool(remember, writes=True),
    Tool(related),
]
