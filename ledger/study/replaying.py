"""Reading a study's batches again with another model or prompt."""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.models import choosing
from ledger.models.prompts import File
from ledger.projectors import growth
from ledger.projectors.studies import all_studies, find_study
from ledger.store import Store
from ledger.study import defining, running
from ledger.study.briefing import instructions
from ledger.study.curves import StudyComparison, compare_studies


class Replayed(Struct, frozen=True):
    outcome: running.Studied
    comparison: StudyComparison


def replay_study(
    store: Store,
    name: str | None = None,
    *,
    model: choosing.Spec | None = None,
    adapter: str | None = None,
    prompt: File | None = None,
    batches: int | None = None,
    token_budget: int | None = None,
    progress: running.Progress | None = None,
) -> Replayed:
    """Read the same batches into a study of its own, leaving the original as it is.

    The replay is named after its model and prompt, so the same call resumes it.
    """
    if not (model or adapter or prompt):
        raise InvalidInputError("Say what to try.", "Give --model, --adapter or --prompt.")
    reader = running.required_model(store, model, adapter)
    setup = f"{reader.identity} {reader.decoding} {instructions(store.home, 'study', prompt)}"
    with store.home.lock(defining.LOCK):
        with store.read() as reading:
            original = find_study(reading, name)
            if not growth.steps(reading, original.study):
                raise InvalidInputError(
                    f"The study {original.study} has no batch to replay.", "Run `ledger study`."
                )
            names = [study.study for study in all_studies(reading)]
        copy = f"{original.study}.{sha256(setup.encode()).hexdigest()[:6]}"
        if copy not in names:
            defining.record(store, replace(original, study=copy, replays=original.study))
    outcome = running.study(
        store,
        copy,
        model=reader,
        prompt=prompt,
        batches=batches,
        token_budget=token_budget,
        progress=progress,
    )
    return Replayed(outcome, compare_studies(store, original.study, copy))
