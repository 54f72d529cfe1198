"""What a pipeline is made of. A `pipeline.py` sets `PIPELINE` to a list of these steps."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from ledger.pipeline.conversations import StepInput
from ledger.pipeline.jobs import Job, Output
from ledger.pipeline.summaries import summarise
from ledger.schemas.pipeline import Shape

CONVERSATIONS = "conversations"

Builder = Callable[[Job], Output | str]
Groups = dict[str, list[StepInput]]


@dataclass(frozen=True)
class Step:
    """Turns the artifacts of its `source`, or conversations, into its own. Repos are never mixed.

    A step with a `prompt` (a file's name) runs `build` with a model; with no model it runs
    `extract`, or is skipped. A step without a prompt always runs `build`. No text may pass
    `max_tokens`. The function's source is part of the key; for anything else that it depends on,
    put that in `settings` or raise `version`.
    """

    shape: ClassVar[Shape]

    name: str
    source: str = CONVERSATIONS
    _: KW_ONLY
    prompt: str | None = None
    build: Builder = summarise
    extract: Builder | None = None
    max_tokens: int = 400
    version: int = 1
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def groups_by_content(self) -> bool:
        """Whether its groups are known only once all its inputs are built."""
        return False

    def groups(self, inputs: list[StepInput]) -> Groups:
        """The inputs of each artifact by group key, out of one repo's inputs, oldest first."""
        return {"": inputs}


@dataclass(frozen=True)
class Map(Step):
    """An artifact for each input."""

    shape = "map"

    def groups(self, inputs: list[StepInput]) -> Groups:
        return {one.group_key: [one] for one in inputs}


@dataclass(frozen=True, kw_only=True)
class Group(Step):
    """An artifact for each key. Give one of two functions.

    `by` names the key of one input from its repo, times and group key, before it is built.
    `cluster` waits for all of a repo's inputs, may read their text, and names a key for each.
    """

    shape = "group"

    by: Callable[[StepInput], str] | None = None
    cluster: Callable[[list[StepInput]], Sequence[str]] | None = None

    @property
    def groups_by_content(self) -> bool:
        return self.cluster is not None

    def groups(self, inputs: list[StepInput]) -> Groups:
        keys = self.cluster(inputs) if self.cluster else map(self.by or (lambda _: ""), inputs)
        groups = defaultdict(list)
        for key, one in zip(keys, inputs, strict=True):
            groups[str(key)].append(one)
        return groups


@dataclass(frozen=True)
class Reduce(Step):
    """One artifact from all inputs at once."""

    shape = "reduce"


@dataclass(frozen=True, kw_only=True)
class Fold(Step):
    """One artifact, carried through the inputs in order of time and saved after `every` of them."""

    shape = "fold"

    every: int = 8
