"""Trying another prompt or model in a candidate run."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ledger.errors import InvalidInputError
from ledger.log.redaction import redact
from ledger.models import selection
from ledger.models.prompts import File, read_prompt
from ledger.models.protocol import Model
from ledger.pipeline import loader
from ledger.pipeline.derive import Derived, carry_out, checked_limits
from ledger.pipeline.graph import BuildGraph, SampleSpec
from ledger.pipeline.inventory import take_stock
from ledger.pipeline.recorder import Recorder
from ledger.pipeline.runner import Build, Progress
from ledger.pipeline.setups import baseline, set_up
from ledger.schemas.pipeline import Override, RunProposed
from ledger.store import Store


def replay(
    store: Store,
    *steps: str,
    model: selection.Spec | None = None,
    adapter: str | None = None,
    prompt: File | None = None,
    sample: int | None = None,
    seed: int = 0,
    pipeline: File | None = None,
    limit: int | None = None,
    token_budget: int | None = None,
    progress: Progress | None = None,
) -> Derived:
    """Build steps with another model or prompt, in a run that changes nothing until approved.

    What builds on them is built too, unless only a `sample` of their artifacts is asked for.
    """
    limits = checked_limits(limit, token_budget)
    if not (model or adapter or prompt):
        raise InvalidInputError("Say what to try.", "Give --model, --adapter or --prompt.")
    if sample is not None and sample < 1:
        raise InvalidInputError("A sample has at least 1 item.")
    declared = loader.load(store.home, pipeline)
    text = None if prompt is None else redact(read_prompt(prompt))
    tried = _steps_to_try(declared, steps, prompt, sample is not None)
    given = selection.model(store, model, adapter=adapter) if model or adapter else None
    names = declared.with_sources(tried if sample else declared.with_dependents(tried))
    models = dict.fromkeys(tried, given) if given else {}
    prompts = dict.fromkeys(tried, text) if text else {}
    with store.home.lock("derive"):
        stock = take_stock(store, retry=True)
        setups = set_up(store, declared, names, stock.proposals, models, prompts)
        if not all(name in setups and setups[name].model for name in tried):
            raise InvalidInputError(
                "No model is set up, so a prompt would change nothing.",
                "Add --model, or see `ledger model --help`.",
            )
        if not stock.conversations:
            raise InvalidInputError("There is nothing to replay.", "Run `ledger ingest` first.")
        graph = BuildGraph(
            setups, stock.conversations, SampleSpec(tried, sample, seed) if sample else None
        )
        ordered = [name for name in setups if name in tried]
        values = {"model": _stored(model, adapter) if given else None, "prompt": text}
        recorder = Recorder(store, "replay", setups)
        recorder.append(
            [
                RunProposed(
                    _description(ordered, given, prompt, sample),
                    tuple(_overrides(store, declared, ordered, values)),
                )
            ]
        )
        build = Build(store, graph, stock, recorder, limits, progress, frozenset(tried))
        return carry_out(store, build, recorder, names, retire=not sample)


def _steps_to_try(
    declared: loader.Pipeline, steps: tuple[str, ...], prompt: File | None, sampled: bool
) -> set[str]:
    declared.with_sources(set(steps))
    prompted = {name: step for name, step in declared.steps.items() if step.prompt}
    if plain := set(steps) - prompted.keys():
        raise InvalidInputError(f"The step {min(plain)} uses no model or prompt.")
    tried = set(steps or prompted)
    if prompt is not None and not steps:
        tried = {name for name, step in prompted.items() if step.prompt == Path(prompt).name}
    if prompt is not None and len(tried) != 1:
        raise InvalidInputError("A prompt is for one step.", f"Name one of: {', '.join(prompted)}.")
    if sampled:  # A rollup of a few sampled episodes must never replace the whole one.
        tried = {name for name in tried if not (declared.with_sources({name}) - {name}) & tried}
    return tried


def _stored(model: selection.Spec | None, adapter: str | None) -> str | None:
    """How to open the model again from any folder, unless it is an object of the caller's."""
    if isinstance(model, Model):
        return None

    def anywhere(spec: object) -> object:
        is_file = isinstance(spec, str | os.PathLike) and os.path.exists(spec)
        return os.path.abspath(str(spec)) if is_file else spec

    return msgspec.json.encode((anywhere(model), anywhere(adapter))).decode()


def _overrides(
    store: Store, declared: loader.Pipeline, steps: list[str], values: dict[str, str | None]
) -> Iterator[Override]:
    for name in steps:
        for setting in ("model", "prompt"):
            if value := values[setting]:
                yield Override(
                    name, setting, value, baseline(store, declared, declared.steps[name], setting)
                )


def _description(
    steps: list[str], model: Model | None, prompt: File | None, sample: int | None
) -> str:
    changes = [f"the model {model.name}"] if model else []
    changes += [f"the prompt {Path(prompt).name}"] if prompt else []
    extent = f", tried on a sample of {sample}" if sample else ""
    return f"Build {', '.join(steps)} with {' and '.join(changes)}{extent}."
