"""What a run came to, in the form in which runs of any kind are compared."""

from msgspec import Struct


class RunHead(Struct, frozen=True):
    """`opening` is the id of its first event."""

    id: str
    kind: str
    opening: str


class RunOutput(Struct, frozen=True):
    """An artifact, fact or claim. `kind` is the artifact's step, `fact` or `claim`."""

    id: str
    kind: str
    text: str
    repo: str | None = None


class Side(Struct):
    """What it took to make the entries that are compared, and how many of them say what a person
    has `approved` or `rejected`. `run` is None for what was in use before the other run."""

    run: str | None
    models: list[str]
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: int = 0
    failed: int = 0
    dropped: int = 0
    entries: int = 0
    approved: int = 0
    rejected: int = 0


class RunOutcome(Struct, frozen=True):
    side: Side
    entries: list[RunOutput]
