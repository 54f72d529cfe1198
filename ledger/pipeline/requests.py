"""`derive next` and `derive submit`: the pipeline's model calls, answered by any agent.

Nothing is stored about an open request. Both commands run the ordinary build with an
`AgentReader` as the model, and so arrive at the same request for as long as it has no reply.
"""

from typing import Any

import msgspec
from msgspec import Struct

from ledger.errors import ConflictError, LedgerError
from ledger.pipeline import loader
from ledger.pipeline.agent_reader import (
    ANONYMOUS,
    AgentReader,
    Given,
    Label,
    parse_submission,
)
from ledger.pipeline.build import Build, BuildFailure, Derived
from ledger.pipeline.graph import BuildGraph
from ledger.pipeline.inventory import Inventory, read_inventory
from ledger.pipeline.runner import Limits
from ledger.pipeline.setups import set_up
from ledger.projectors.briefing import repo_names
from ledger.schemas.facts import ConflictFound, FactsMerged, FactStated
from ledger.store import Store, reach, scopes
from ledger.text.formats import counted, one_line

_SHAPE = 'Send {"request": "ID", "reply": {...}}, with the id and the schema from `derive next`.'
_HOW_TO_SUBMIT = (
    'Hand {{"request": "{}", "reply": REPLY, "reader": "YOUR NAME"}} to `ledger derive submit` on '
    "stdin, or to the `derive_submit` tool. "
    "REPLY is a JSON object that fits the schema. Then ask for the next "
    "request. The input has {:,} characters: if you are shown less, send the output of `ledger "
    "derive next` to a file and read that."
)


class DeriveRequest(Struct, frozen=True):
    """One model call, for an agent to answer. When none is left, `done` is true.

    `remaining` counts the artifacts that are still to be built, this one included. `failures` are
    artifacts whose step raised an error.
    """

    done: bool
    request: str | None = None
    step: str | None = None
    repo: str | None = None
    session: str | None = None
    remaining: int = 0
    instructions: str = ""
    schema: dict[str, Any] = {}
    input: str = ""
    failures: list[BuildFailure] = []

    def __str__(self) -> str:
        if self.done:
            failed = (f"Failed: {each.step}: {each.error}" for each in self.failures)
            return "\n".join(["There is nothing left to read.", *failed])
        return (
            f"Step {self.step}, with {counted(self.remaining, 'artifact')} to go.\n\n"
            f"{self.instructions}\n\n## Schema\n{msgspec.json.encode(self.schema).decode()}\n\n"
            f"## Input\n{self.input}"
        )


class Submitted(Struct, frozen=True):
    """`built` is false if the artifact needs more replies, as a long conversation does.

    Lessons were `kept`, or `dropped` as they may have been planted. Known ones were `merged` with
    them, or `contradicted`.
    """

    request: str
    step: str
    run: str | None
    built: bool
    tokens: int
    dropped: int = 0
    kept: int = 0
    merged: int = 0
    contradicted: int = 0

    def __str__(self) -> str:
        state = "is built" if self.built else "needs another reply"
        said = f"Recorded as run {self.run}. The {self.step} artifact {state}."
        if self.kept:
            said += f" Kept {counted(self.kept, 'lesson')}."
        if self.merged or self.contradicted:
            said += f" Of those known, {self.merged} merged and {self.contradicted} contradicted."
        if self.dropped:
            said += f" Left out, as an order or another's words: {counted(self.dropped, 'lesson')}."
        return said


class _Submission(Struct, frozen=True, forbid_unknown_fields=True):
    request: str
    reply: dict[str, Any] | str
    reader: Label | None = None


def derive_next(store: Store, *steps: str, repo: scopes.Repo | None = None) -> DeriveRequest:
    """The next model call that these steps and their sources need, or else that any step needs.

    The newest conversation comes first, and the request stays the same until `derive_submit`
    answers it. An agent gets requests only from the repos that it may read.
    """
    if not store.home.exists():
        return DeriveRequest(done=True)
    reader = AgentReader(store.caller.agent or ANONYMOUS)
    build, derived = _build(store, steps, reader, repo)
    if not (reader.unanswered and (task := build.runner.stopped_at)):
        return DeriveRequest(done=True, failures=derived.failures)
    step, node = task.setup.step.name, task.node
    id = f"{step}:{node.artifact}:{reader.digest(reader.unanswered)}"
    prompt, shown = (message.content for message in reader.unanswered.messages)
    return DeriveRequest(
        done=False,
        request=id,
        step=step,
        repo=node.outline.repo,
        session=node.outline.session,
        remaining=derived.waiting,
        instructions=f"{prompt}\n\n{_HOW_TO_SUBMIT.format(id, len(shown))}",
        schema=reader.unanswered.schema,
        input=shown,
        failures=derived.failures,
    )


def derive_submit(store: Store, submission: Given, *, reader: str | None = None) -> Submitted:
    """Record `{"request": ID, "reply": {...}}` as a model call, and build what it completes.

    A reply that does not fit the schema, or whose quotes are not in the input, is refused whole,
    and the request stays open. The call is recorded under the name `reader`.
    """
    given = parse_submission(submission, _Submission, _SHAPE)
    not_open = ConflictError(
        f"The request {one_line(given.request, 80)!r} is not open, so nothing was recorded.",
        "It is answered already, or its input has changed. Run `ledger derive next`.",
    )
    if given.request.count(":") < 2 or not store.home.exists():
        raise not_open
    step, artifact, digest = given.request.rsplit(":", 2)
    name = one_line(given.reader or "") or reader or store.caller.agent or ANONYMOUS
    model = AgentReader(name, {digest: given.reply})
    build, derived = _build(store, (step,), model, artifact=artifact)
    if model.refusal:
        raise model.refusal
    if derived.failures:
        raise LedgerError(f"The {step} artifact could not be built: {derived.failures[0].error}")
    if not derived.calls:
        raise not_open
    return Submitted(
        given.request,
        step,
        derived.run,
        not model.unanswered,
        derived.tokens,
        derived.dropped,
        sum(isinstance(event, FactStated) for event in build.learned),
        # A lesson is merged under each of its ids, and every such event cites its one statement.
        len({event.evidence[0] for event in build.learned if isinstance(event, FactsMerged)}),
        len({event.item for event in build.learned if isinstance(event, ConflictFound)}),
    )


def _build(
    store: Store,
    steps: tuple[str, ...],
    reader: AgentReader,
    repo: scopes.Repo | None = None,
    artifact: str | None = None,
) -> tuple[Build, Derived]:
    """Build as far as the reader's replies go: everything, or only one `artifact`."""
    declared = loader.load(store.home)
    names = declared.with_sources(set(steps or declared.steps))
    whole = store.unconfined()
    with store.home.lock("derive"):
        inventory = _readable(store, read_inventory(whole), repo)
        setups = set_up(
            whole, declared, names, inventory.proposals, dict.fromkeys(names, reader), {}
        )
        graph = BuildGraph(setups, inventory.conversations, newest_first=True)
        only = (lambda node: node.artifact == artifact) if artifact else None
        build = Build(whole, "derive", graph, inventory, Limits(), only=only)
        return build, build.run(names)


def _readable(store: Store, inventory: Inventory, repo: scopes.Repo | None) -> Inventory:
    """Personal chats are in no repo, so no agent gets them, whatever else it is allowed."""
    if not (store.caller.agent or repo):
        return inventory
    with store.unconfined().read() as reading:
        names = repo_names(reading)
    repos = {one.repo for one in inventory.conversations if one.repo}
    if reach.is_confined(store):
        repos &= reach.readable(store, names)
    if repo:
        repos &= {scopes.resolve(repo, names)}
    return inventory.of_repos(repos)
