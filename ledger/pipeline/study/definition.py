"""Saying what a study reads and asks."""

import re
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from ledger.errors import InvalidInputError
from ledger.pipeline.agent_reader import MAX_LABEL_CHARS
from ledger.projectors.briefing import repo_names
from ledger.projectors.studies import CORPUS, Study, all_studies
from ledger.schemas.studies import StudyDefined
from ledger.store import Store, scopes
from ledger.text.formats import one_line

LOCK = "study"
MAX_SECTIONS = 24
MAX_SUBJECT_CHARS = 300
MAX_BATCH_ITEMS = 1000
MIN_TOKENS, MAX_TOKENS = 1500, 1_000_000
_NAME = re.compile(r"\w[\w.-]{0,39}")


def define_study(
    store: Store,
    name: str,
    *,
    subject: str | None = None,
    sections: Sequence[str] = (),
    sources: Sequence[str] = (),
    repo: scopes.Repo | None = None,
    with_dms: bool = False,
    batch_items: int | None = None,
    max_tokens: int | None = None,
) -> Study:
    """Begin a study. What is left out is as in the default study of the ledger's owner.

    A source is `conversations`, `posts`, `notes`, `observations`, a kind of post, a product such
    as `chatgpt`, or a conversation's id. `max_tokens` bounds all that a reader is shown at once.
    """
    usual = Study()
    chosen = tuple(source.strip().lower() for source in sources)
    study = Study(
        name.lower(),
        one_line(subject or "") or usual.subject,
        tuple(dict.fromkeys(filter(None, map(one_line, sections)))) or usual.sections,
        chosen or usual.sources,
        usual.batch_items if batch_items is None else batch_items,
        usual.max_tokens if max_tokens is None else max_tokens,
        with_dms or "dm" in chosen,
    )
    _check(study)
    with store.home.lock(LOCK):
        with store.read() as reading:
            if any(other.study == study.study for other in all_studies(reading)):
                raise InvalidInputError(
                    f"There is already a study named {study.study}.", "Choose another name."
                )
            if repo is not None:
                study = replace(study, repo=scopes.resolve(repo, repo_names(reading)))
            query = f"SELECT DISTINCT unnest(sources) FROM ({CORPUS})"
            found = reading.column(query, **study.parameters())
        if missing := [source for source in chosen if source not in found]:
            raise InvalidInputError(
                f"The ledger holds nothing from the source {missing[0]!r}.",
                "Name conversations, posts, notes, observations, a kind of post such as tweet, "
                "a product such as chatgpt, or a conversation's whole id.",
            )
        record(store, study, on_purpose=True)
    return study


def record(store: Store, study: Study, *, on_purpose: bool = False) -> None:
    store.log.append([StudyDefined(**asdict(study), on_purpose=on_purpose)])


def _check(study: Study) -> None:
    rules = {
        "A study's name has up to 40 letters, digits, dots and dashes.": _NAME.fullmatch(
            study.study
        ),
        f"A subject has up to {MAX_SUBJECT_CHARS} characters.": (
            len(study.subject) <= MAX_SUBJECT_CHARS
        ),
        f"A study has up to {MAX_SECTIONS} sections of up to {MAX_LABEL_CHARS} characters.": (
            len(study.sections) <= MAX_SECTIONS and max(map(len, study.sections)) <= MAX_LABEL_CHARS
        ),
        f"A batch has 1 to {MAX_BATCH_ITEMS:,} items.": 1 <= study.batch_items <= MAX_BATCH_ITEMS,
        f"The budget is {MIN_TOKENS:,} to {MAX_TOKENS:,} tokens.": (
            MIN_TOKENS <= study.max_tokens <= MAX_TOKENS
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise InvalidInputError(rule)
