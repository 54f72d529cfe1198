"""Trying another prompt or model: on steps in a candidate run, or on a copy of a study."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.log.redaction import redact
from ledger.models import selection
from ledger.models.prompts import File, read_prompt
from ledger.models.protocol import Model
from ledger.pipeline import loader
from ledger.pipeline.build import Build, Derived, Progress
from ledger.pipeline.comparison import StudyComparison, compare_studies
from ledger.pipeline.graph import BuildGraph, SampleSpec
from ledger.pipeline.inventory import read_inventory
from ledger.pipeline.runner import Limits
from ledger.pipeline.setups import baseline, set_up
from ledger.pipeline.study import definition, model_reader
from ledger.pipeline.study.batches import instructions
from ledger.projectors import growth
from ledger.projectors.studies import all_studies, find_study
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
    personal: bool = False,
    pipeline: File | None = None,
    limit: int | None = None,
    token_budget: int | None = None,
    progress: Progress | None = None,
) -> Derived:
    """Build steps with another model or prompt, in a run that changes nothing until approved.

    What builds on them is built too, unless only a `sample` of their artifacts is asked for.
    Your own agent is shown personal chats only with `personal`.
    """
    limits = Limits(limit, token_budget)
    _require_a_change(model, adapter, prompt)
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
        inventory = read_inventory(store, retry=True)
        setups = set_up(store, declared, names, inventory.proposals, models, prompts)
        inventory = inventory.shown_to(setups.values(), personal=personal)
        if not all(name in setups and setups[name].model for name in tried):
            raise InvalidInputError(
                "No model is set up, so a prompt would change nothing.",
                "Add --model, or see `ledger model --help`.",
            )
        if not inventory.conversations:
            hint = "Add --personal." if inventory.withheld else "Run `ledger ingest` first."
            raise InvalidInputError("There is nothing to replay.", hint)
        graph = BuildGraph(
            setups, inventory.conversations, SampleSpec(tried, sample, seed) if sample else None
        )
        ordered = [name for name in setups if name in tried]
        values = {"model": _stored(model, adapter) if given else None, "prompt": text}
        build = Build(
            store, "replay", graph, inventory, limits, progress, choose_all=frozenset(tried)
        )
        overrides = tuple(_overrides(store, declared, ordered, values))
        build.recorder.append(
            [RunProposed(_description(ordered, given, prompt, sample), overrides)]
        )
        return build.run(names)


class Replayed(Struct, frozen=True):
    outcome: model_reader.Studied
    comparison: StudyComparison


def replay_study(
    store: Store,
    name: str | None = None,
    *,
    model: selection.Spec | None = None,
    adapter: str | None = None,
    prompt: File | None = None,
    batches: int | None = None,
    token_budget: int | None = None,
    progress: model_reader.Progress | None = None,
) -> Replayed:
    """Read the same batches into a study of its own, leaving the original as it is.

    The replay is named after its model and prompt, so the same call resumes it.
    """
    _require_a_change(model, adapter, prompt)
    reader = model_reader.required_model(store, model, adapter)
    setup = f"{reader.identity} {reader.decoding} {instructions(store.home, 'study', prompt)}"
    with store.home.lock(definition.LOCK):
        with store.read() as reading:
            original = find_study(reading, name)
            if not growth.steps(reading, original.study):
                raise InvalidInputError(
                    f"The study {original.study} has no batch to replay.", "Run `ledger study`."
                )
            names = [study.study for study in all_studies(reading)]
        copy = f"{original.study}.{sha256(setup.encode()).hexdigest()[:6]}"
        if copy not in names:
            definition.record(store, replace(original, study=copy, replays=original.study))
    outcome = model_reader.study(
        store,
        copy,
        model=reader,
        prompt=prompt,
        batches=batches,
        token_budget=token_budget,
        progress=progress,
    )
    return Replayed(outcome, compare_studies(store, original.study, copy))


def _require_a_change(*changes: object) -> None:
    if not any(changes):
        raise InvalidInputError("Say what to try.", "Give --model, --adapter or --prompt.")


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
