"""How each step is to be run: with which prompt, model and function."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from ledger.errors import LedgerError
from ledger.log.identity import own_writer
from ledger.models import selection
from ledger.models.protocol import Model, ModelUnavailableError
from ledger.pipeline.agent_reader import AgentReader
from ledger.pipeline.keys import digest, recipe_of
from ledger.pipeline.loader import Pipeline
from ledger.pipeline.steps import CONVERSATIONS, Builder, Step
from ledger.projectors.engine.reader import Reading
from ledger.schemas.pipeline import Override, Recipe
from ledger.store import Store

_ADOPTED = """
    SELECT proposal.ref, writer, overrides
    FROM live.run_proposed AS proposal JOIN candidate_runs ON candidate_runs.id = run
    WHERE status = 'active'
    ORDER BY decided, clock, writer, seq
"""


class Setup(Struct, frozen=True):
    """`adopted` cites the approved runs that its prompt or model comes from.

    `reader_recipe` is that of the versions that agents build, which count as built too. It is None
    if the step has no prompt, or this run was given its own model or prompt.
    """

    step: Step
    builder: Builder
    prompt: str
    model: Model | None
    recipe: Recipe
    adopted: list[str]
    reader_recipe: Recipe | None


class Proposal(Struct, frozen=True):
    ref: str
    writer: str
    overrides: list[Override]


def adopted_proposals(reading: Reading) -> list[Proposal]:
    return reading.fetch(Proposal, _ADOPTED)


def baseline(store: Store, pipeline: Pipeline, step: Step, setting: str) -> str:
    """What an override stands in for. If the user changes that, theirs is the later word."""
    return digest(pipeline.prompt(step) if setting == "prompt" else store.home.settings("model"))


def set_up(
    store: Store,
    pipeline: Pipeline,
    names: set[str],
    proposals: Sequence[Proposal],
    models: dict[str, Model],
    prompts: dict[str, str],
) -> dict[str, Setup]:
    """The named steps that can run. `models` and `prompts`, by step, outrank all else."""
    opened: dict[str | None, Model | None] = {}
    setups: dict[str, Setup] = {}
    for step in pipeline.steps.values():
        if step.name not in names or step.source not in (CONVERSATIONS, *setups):
            continue
        adopted = _in_force(store, pipeline, step, proposals)
        values = {setting: value for setting, (_, value) in adopted.items()}
        prompt = prompts.get(step.name) or values.get("prompt") or pipeline.prompt(step)
        model = models.get(step.name) if step.prompt else None
        if step.prompt and model is None:
            if (spec := values.get("model")) not in opened:
                opened[spec] = _open(store, spec)
            model = opened[spec]
        if builder := step.build if model or not step.prompt else step.extract:
            cited = [ref for ref, _ in adopted.values()]
            cited += setups[step.source].adopted if step.source in setups else []
            recipe = recipe_of(step, builder, prompt, model)
            by_reader = None
            if step.prompt and step.name not in (*models, *prompts):
                by_reader = recipe_of(step, step.build, prompt, AgentReader())
            setups[step.name] = Setup(step, builder, prompt, model, recipe, cited, by_reader)
    return setups


def _in_force(
    store: Store, pipeline: Pipeline, step: Step, proposals: Sequence[Proposal]
) -> dict[str, tuple[str, str]]:
    """The proposal's ref and the value, for each setting."""
    return {
        override.setting: (proposal.ref, override.value)
        for proposal in proposals
        for override in proposal.overrides
        if override.step == step.name
        and override.instead_of == baseline(store, pipeline, step, override.setting)
        # Text goes only to an address that was given on this machine, never to a peer's choice.
        and (override.setting == "prompt" or proposal.writer == own_writer(store.home))
    }


def _open(store: Store, stored: str | None) -> Model | None:
    if stored is None:
        return selection.model(store)
    spec, adapter = msgspec.json.decode(stored)
    try:
        return selection.model(store, spec, adapter=adapter)
    except LedgerError as error:
        raise ModelUnavailableError(
            f"The model of an approved run cannot be used: {error.message}",
            "Bring it back, choose another with `ledger model`, or revert that run.",
        ) from error
