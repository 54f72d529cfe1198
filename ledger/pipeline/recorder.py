"""Turns what steps return into events, and writes them in batches."""

import time
from collections.abc import Iterator, Sequence
from threading import Lock

from msgspec import Struct

from ledger.errors import LedgerError
from ledger.log.format import Sealed, seal
from ledger.memory.audit.targets import ITEMS_PER_EVENT, chunked
from ledger.pipeline.graph import outline_of
from ledger.pipeline.jobs import DraftFact, Job, Output
from ledger.pipeline.keys import artifact_id, digest, fact_key, subject_of
from ledger.pipeline.rollups import most_edited
from ledger.pipeline.setups import Setup
from ledger.schemas.base import Event, Evidence
from ledger.schemas.facts import ConflictFound, FactsMerged, FactStated, fact_id
from ledger.schemas.pipeline import ArtifactBuilt, Choice, InputsCited, Recipe, VersionsChosen
from ledger.store import Run, Store

LESSON_WEIGHT = 0.9
"""A model has judged it worth keeping, which counts for more than a rule's guess."""
FLUSH_SECONDS = 2.0
"""A crash costs at most this much work, and never a call that took time."""

_AT_ODDS = "a model found that they cannot both hold"


class Built(Struct, frozen=True):
    """A version as it will read back, all the events that record it, and those about `facts`."""

    version: ArtifactBuilt
    events: list[Sealed]
    facts: list[Event]


class Recorder(Run):
    """A run that threads can share, and that gathers its events into batches.

    They reach the log in the order given. A call cites what it was shown, and erasure can follow
    only what is there.
    """

    def __init__(self, store: Store, kind: str, setups: dict[str, Setup]) -> None:
        fingerprint = digest([setup.recipe for setup in setups.values()])
        super().__init__(store.log, kind, list(setups), fingerprint)
        self.kind = kind
        self.written = 0
        self._setups = setups
        self._lock = Lock()
        self._deferred: list[Sealed] = []
        self._choices: dict[str, list[Choice]] = {}
        self._flushed = time.monotonic()

    def append_sealed(self, batch: Sequence[Sealed]) -> list[str]:
        with self._lock:
            deferred, opening = len(self._deferred), not self.started
            ids = super().append_sealed([*self._deferred, *batch])
            self._deferred.clear()
            self.written += len(ids) + (opening and self.started)
        return ids[deferred:]

    def defer(self, batch: Sequence[Sealed]) -> None:
        with self._lock:
            self._deferred += batch

    def choose(self, step: str, artifact: str, version: str | None) -> None:
        self._choices.setdefault(step, []).append(Choice(artifact, version))

    def flush(self, *, if_due: bool = False) -> None:
        if if_due and time.monotonic() - self._flushed < FLUSH_SECONDS:
            return
        chosen = []
        for step, choices in self._choices.items():
            adopted = self._setups[step].adopted if step in self._setups else []
            cited = tuple(map(Evidence, dict.fromkeys(adopted)))
            chosen += [VersionsChosen(piece, cited) for piece in chunked(choices)]
        self.append(chosen)
        self._choices, self._flushed = {}, time.monotonic()


def build(setup: Setup, job: Job, recipe: Recipe) -> Built:
    """Run a step's function."""
    made = setup.builder(job)
    output = Output(made) if isinstance(made, str) else made
    if (tokens := job.tokens(output.text)) > job.max_tokens:
        raise LedgerError(f"Its text has {tokens:,} tokens, and max_tokens is {job.max_tokens:,}.")
    inputs = [*filter(None, [job.state]), *job.inputs]
    outline = outline_of(inputs, setup.step, job.group_key)
    evidence, overflow = _within_limit(list(_cited(job, output)), job.key)
    version = ArtifactBuilt(
        artifact_id(job.step, job.repo, job.group_key),
        job.step,
        setup.step.shape,
        job.group_key,
        recipe,
        output.title,
        output.text or None,
        setup.model.name if setup.model else None,
        job.repo,
        outline.session,
        outline.branch,
        outline.started,
        outline.ended,
        outline.conversations,
        outline.turn_count,
        most_edited(inputs) if output.files is None else output.files,
        sum(answer.input_tokens for answer in job.answers),
        sum(answer.output_tokens for answer in job.answers),
        sum(answer.duration_ms for answer in job.answers),
        output.dropped,
        evidence,
        key=job.key,
    )
    stored, sealed = seal([version, *overflow, *_facts(version, output)])
    assert isinstance(stored[0], ArtifactBuilt)
    return Built(stored[0], sealed, list(stored[1 + len(overflow) :]))


def _cited(job: Job, output: Output) -> Iterator[str]:
    """All that went into an artifact, so that it goes when any of that is reverted or erased."""
    if output.turns_used is None:
        yield from (turn.ref for one in job.inputs for turn in one.turns)
    else:
        yield from output.turns_used
    yield from (ref for fact in output.lessons for ref in (fact.evidence.ref, *fact.draws_on))
    yield from (one.ref for one in (*job.inputs, job.state) if one)


def _within_limit(refs: list[str], key: str) -> tuple[tuple[Evidence, ...], list[Event]]:
    evidence = tuple(map(Evidence, dict.fromkeys(refs)))
    if len(evidence) <= ITEMS_PER_EVENT:
        return evidence, []
    parts = {f"{key}/{n}": piece for n, piece in enumerate(chunked(evidence))}
    return tuple(map(Evidence, parts)), [InputsCited(p, key=name) for name, p in parts.items()]


def _facts(version: ArtifactBuilt, output: Output) -> Iterator[Event]:
    # What is contradicted is not merged, or the lesson that took it in would be superseded too.
    taken = {known.id for found in output.lessons for known in found.contradicts}
    for subject, found in {subject_of(each.text): each for each in output.lessons}.items():
        fact = FactStated(
            subject,
            found.text,
            found.category,
            "model",
            version.model or version.step,
            version.repo,
            session=version.session,
            evidence=(found.evidence, *map(Evidence, dict.fromkeys(found.draws_on))),
            weight=LESSON_WEIGHT if found.lesson else 0.5,
            lesson=found.lesson,
            key=fact_key(version.key or "", found.text),
            time=found.time or version.ended,
        )
        yield fact
        yield from _links(fact, found, taken)


def _links(fact: FactStated, found: DraftFact, taken: set[str]) -> Iterator[Event]:
    """Keyed under the fact's own key, so that they count while its artifact is in use."""
    id, own = fact_id(fact.repo, None, fact.subject), Evidence(fact.key or "", fact.text)
    for known in found.same:
        if id in known.aliases or known.id in taken:
            continue
        taken.add(known.id)
        cited = (Evidence(known.statement, known.text), own)
        for alias in known.aliases:
            yield FactsMerged(
                alias, id, "a model found them alike", cited, key=f"{own.ref}={alias}"
            )
    for known in {known.id: known for known in found.contradicts}.values():
        cited = (Evidence(known.statement, known.text), own)
        yield ConflictFound(
            known.id, id, (known.id, id), _AT_ODDS, cited, key=f"{own.ref}!{known.id}"
        )
