"""Which artifacts a pipeline calls for, and which of them can be settled now."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from msgspec import structs

from ledger.errors import InvalidInputError
from ledger.pipeline.conversations import StepInput, instant
from ledger.pipeline.keys import artifact_id
from ledger.pipeline.sample import sample
from ledger.pipeline.setups import Setup
from ledger.pipeline.steps import CONVERSATIONS, Fold, Step


@dataclass(eq=False)
class Node:
    """One version to find or build, or with no `setup`, a conversation.

    `outline` is what is known of it beforehand. A fold is a chain of nodes, each the `state` of the
    next, and only its last `is_final`. A node that is settled with no `result` has failed.
    """

    setup: Setup | None
    outline: StepInput
    sources: list["Node"] = field(default_factory=list)
    state: "Node | None" = None
    is_final: bool = True
    result: StepInput | None = None
    is_settled: bool = False
    blockers: int = 0
    dependents: list["Node"] = field(default_factory=list)

    @property
    def artifact(self) -> str:
        step = self.setup.step.name if self.setup else CONVERSATIONS
        return artifact_id(step, self.outline.repo, self.outline.group_key)


@dataclass(frozen=True)
class SampleSpec:
    steps: set[str]
    size: int
    seed: int


class BuildGraph:
    """A step's nodes appear once its groups are known, and are ready once their inputs settle.

    Of the ready nodes, those of later steps come first, and one step's stay together to share a
    prompt prefix. With `newest_first`, all steps of a conversation come before an older one's.
    """

    def __init__(
        self,
        setups: dict[str, Setup],
        conversations: list[StepInput],
        sample: SampleSpec | None = None,
        *,
        newest_first: bool = False,
    ) -> None:
        self.setups = setups
        self.layers = {
            CONVERSATIONS: [Node(None, one, result=one, is_settled=True) for one in conversations]
        }
        self.total = 0
        self.sample = sample
        self._newest_first = newest_first
        self._unsettled = {CONVERSATIONS: 0}
        self._ready: list[tuple[tuple[float, float], int, Node]] = []
        self._order = count()
        self._expand()

    def next_ready(self) -> Node | None:
        return heapq.heappop(self._ready)[2] if self._ready else None

    def upcoming_conversations(self) -> Iterator[StepInput]:
        for *_, node in sorted(self._ready):
            yield from (source.outline for source in node.sources if source.setup is None)

    def settle(self, node: Node, result: StepInput | None) -> None:
        assert node.setup
        node.result, node.is_settled = result, True
        for dependent in node.dependents:
            dependent.blockers -= 1
            self._offer(dependent)
        self._unsettled[node.setup.step.name] -= 1
        if not self._unsettled[node.setup.step.name]:
            self._expand()

    def _expand(self) -> None:
        for name, setup in self.setups.items():
            step = setup.step
            if name in self.layers or step.source not in self.layers:
                continue
            if step.groups_by_content and self._unsettled[step.source]:
                continue
            chains = self._sampled(step, list(_chains(setup, self.layers[step.source])))
            self.layers[name] = [chain[-1] for chain in chains]
            nodes = [node for chain in chains for node in chain]
            self._unsettled[name] = len(nodes)
            self.total += len(nodes)
            for node in reversed(nodes):
                self._link(node)

    def _sampled(self, step: Step, chains: list[list[Node]]) -> list[list[Node]]:
        wanted = self.sample
        if not wanted or step.name not in wanted.steps:
            return chains
        outlines = [chain[-1].outline for chain in chains]
        return [chains[position] for position in sample(outlines, wanted.size, wanted.seed)]

    def _link(self, node: Node) -> None:
        for source in filter(None, (node.state, *node.sources)):
            if not source.is_settled:
                source.dependents.append(node)
                node.blockers += 1
        self._offer(node)

    def _offer(self, node: Node) -> None:
        if node.setup and not node.blockers:
            depth = list(self.setups).index(node.setup.step.name)
            age = -instant(node.outline.ended)  # The latest first, in case the run is cut short.
            rank = (age, depth) if self._newest_first else (-depth, age)
            heapq.heappush(self._ready, (rank, next(self._order), node))


def _chains(setup: Setup, sources: list[Node]) -> Iterator[list[Node]]:
    """For each artifact of a step, oldest first, the nodes that lead to it."""
    step = setup.step
    by_repo: dict[str | None, dict[int, tuple[StepInput, Node]]] = defaultdict(dict)
    for source in sorted(sources, key=lambda n: (instant(n.outline.started), n.outline.group_key)):
        seen = (step.groups_by_content and source.result) or source.outline
        by_repo[source.outline.repo][id(seen)] = seen, source
    for entries in by_repo.values():
        for key, members in _groups(step, [seen for seen, _ in entries.values()]).items():
            nodes = [entries[id(member)][1] for member in members]
            size = step.every if isinstance(step, Fold) else len(nodes)
            chain: list[Node] = []
            for start in range(0, len(nodes), size):
                state, part = next(reversed(chain), None), nodes[start : start + size]
                outline = outline_of([n.outline for n in filter(None, (state, *part))], step, key)
                chain.append(Node(setup, outline, part, state, start + size >= len(nodes)))
            yield chain


def _groups(step: Step, inputs: list[StepInput]) -> dict[str, list[StepInput]]:
    try:
        return step.groups(inputs)
    except Exception as error:
        raise InvalidInputError(
            f"The step {step.name} could not group its inputs: {type(error).__name__}: {error}.",
            "Fix its `by` or `cluster` function. An undated input has `started` None.",
        ) from error


def outline_of(inputs: list[StepInput], step: Step, group_key: str) -> StepInput:
    if step.shape == "map":
        return structs.replace(inputs[0], ref="", fingerprint="", text="", turns=())
    return StepInput(
        group_key=group_key,
        repo=inputs[0].repo,
        started=min((one.started for one in inputs if one.started), default=None),
        ended=max((one.ended for one in inputs if one.ended), default=None),
        had_failures=any(one.had_failures for one in inputs),
        conversations=sum(one.conversations for one in inputs),
        turn_count=sum(one.turn_count for one in inputs),
    )
