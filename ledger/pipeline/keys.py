"""What makes an artifact the same as before."""

import inspect
from collections.abc import Callable, Iterable
from hashlib import sha256

import msgspec

from ledger.memory.facts.words import essence
from ledger.models.protocol import Model
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.steps import Step
from ledger.schemas.pipeline import Recipe

PREFIX = "artifact:"
"""By this, `pipeline.sql` knows the facts that came from an artifact."""


def digest(*parts: object) -> str:
    encoded = msgspec.json.encode(parts, order="deterministic", enc_hook=str)
    return sha256(encoded).hexdigest()[:32]


def artifact_id(step: str, repo: str | None, group_key: str) -> str:
    """The same for all versions of an artifact, on every machine."""
    return digest(step, repo, group_key)[:16]


def recipe_of(
    step: Step, builder: Callable[..., object], prompt: str, model: Model | None
) -> Recipe:
    """The parts of the key that all of a step's artifacts share."""
    return Recipe(
        code=digest(step.shape, step.version, _source(builder)),
        prompt=digest(prompt),
        model=digest(model.identity) if model else "",
        # The window decides where input is split.
        decoding=digest(model.decoding, model.context_tokens) if model else "",
        settings=digest(step.max_tokens, dict(step.settings)),
    )


def artifact_key(
    step: str, repo: str | None, group_key: str, shared: Recipe, inputs: Iterable[StepInput]
) -> tuple[str, Recipe]:
    """The key of a version, and its parts. Nothing else decides whether it is built again."""
    fingerprints = digest([(one.ref, one.fingerprint) for one in inputs])
    recipe = msgspec.structs.replace(shared, inputs=fingerprints)
    return PREFIX + digest(step, repo, group_key, recipe), recipe


def subject_of(lesson: str) -> str:
    return f"model:{essence(lesson) or lesson}"


def fact_key(version: str, lesson: str) -> str:
    """It names the version that stated the fact. Citing that would make them go together."""
    return f"{version}/{digest(subject_of(lesson))}"


def successor(key: str) -> str:
    """The key to use once this one is erased, since no event may ever have it again."""
    return PREFIX + digest(key)


def why_rebuilt(before: Recipe | None, after: Recipe) -> str:
    if before is None:
        return "new"
    parts = Recipe.__struct_fields__
    changed = [part for part in parts if getattr(before, part) != getattr(after, part)]
    if "model" in changed:  # Another model, or none, brings its own decoding and function.
        changed = [part for part in changed if part not in ("code", "decoding")]
    if len(changed) > 1 and "inputs" in changed:
        changed.remove("inputs")
    return ", ".join(f"{part} changed" for part in changed or ["inputs"])


def _source(function: Callable[..., object]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # A partial, or a callable object.
        return getattr(function, "__qualname__", type(function).__qualname__)
