"""Reading a study's batches again with another model or prompt."""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.models import selection
from ledger.models.prompts import File
from ledger.pipeline.study import definition, model_reader
from ledger.pipeline.study.batch_context import instructions
from ledger.pipeline.study.curves import StudyComparison, compare_studies
from ledger.projectors import growth
from ledger.projectors.studies import all_studies, find_study
from ledger.store import Store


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
    if not (model or adapter or prompt):
        raise InvalidInputError("Say what to try.", "Give --model, --adapter or --prompt.")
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
