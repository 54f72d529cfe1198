"""The studies, what each reads, and how far each has come."""

from msgspec import Struct

from ledger.errors import NotFoundError
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.schemas.studies import Phase
from ledger.text.formats import table

DEFAULT = "default"
WHO = "Who they are"
CARES = "What they care about"
MANNER = "How they communicate"
PEOPLE = "Who matters to them"
CHANGES = "How they changed"
MISFITS = "What does not fit"

CORPUS = """
    SELECT *, key_digest(ref) AS digest FROM study_items
    WHERE list_has_any(sources, $sources::VARCHAR[]) AND (kind <> 'dm' OR $with_dms)
      AND ($repo::VARCHAR IS NULL OR repo = $repo)
"""
READ = "SELECT unnest(items) FROM live.batch_read WHERE study = $study"
"""Both take the fields of a `Study` as parameters."""


class Study(Struct, frozen=True):
    """A study as it was defined. The defaults are those of the study that nobody defined."""

    study: str = DEFAULT
    subject: str = "the user"
    sections: tuple[str, ...] = (WHO, CARES, MANNER, PEOPLE, CHANGES, MISFITS)
    sources: tuple[str, ...] = ("conversations", "posts")
    batch_items: int = 50
    max_tokens: int = 8000
    with_dms: bool = False
    repo: str | None = None
    replays: str | None = None

    def parameters(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__struct_fields__}


class Checkpoint(Struct, frozen=True):
    """`version` counts the batches that changed the document."""

    study: str
    batches: int
    last_batch: int
    items_read: int
    items_total: int
    version: int
    phase: Phase
    confidence: float | None
    next_focus: str


def all_studies(reading: Reading) -> list[Study]:
    """Return every study, oldest first."""
    return reading.fetch(Study, "FROM studies ORDER BY started, study")


def find_study(reading: Reading, name: str | None) -> Study:
    """With no name: the default study if it has begun, else the latest that is not a replay."""
    studies = {study.study: study for study in all_studies(reading)}
    if name is None:
        originals = [study for study in studies.values() if not study.replays]
        return studies.get(DEFAULT) or (originals[-1] if originals else Study())
    if found := studies.get(name.lower()):
        return found
    later = reading.execute("FROM history.study_defined WHERE study = lower($name)", name=name)
    if name.lower() == DEFAULT or (later and reading.frontier != reading.head):
        return Study(name.lower())  # Before it began, a study is empty: `diff` may start there.
    raise NotFoundError(
        f"There is no study named {name!r}.",
        f"Try: {', '.join(studies)}." if studies else "`ledger study new` defines one.",
    )


def checkpoint(reading: Reading, study: Study) -> Checkpoint:
    """Return how far a study has been read."""
    [found] = reading.fetch(
        Checkpoint,
        f"""
        FROM (
            SELECT $study AS study, count(*) AS batches, coalesce(max(batch), 0) AS last_batch,
                   count(*) FILTER (run IN (SELECT run FROM live.claim_edited)) AS version,
                   coalesce(arg_max(phase, (batch, clock)), 'discovery') AS phase,
                   arg_max(confidence, (batch, clock)) AS confidence
            FROM live.batch_read WHERE study = $study
        ), (
            SELECT count(*) FILTER (digest IN ({READ})) AS items_read, count(*) AS items_total
            FROM ({CORPUS})
        ), (
            SELECT coalesce(arg_max(next_focus, (batch, clock)), '') AS next_focus
            FROM study_notes WHERE study = $study
        )""",
        **study.parameters(),
    )
    return found


def progress(point: Checkpoint) -> str:
    """Format a checkpoint as one line."""
    sure = "" if point.confidence is None else f", confidence {point.confidence:.0%}"
    return (
        f"{point.items_read:,} of {point.items_total:,} items read; "
        f"version {point.version}, {point.phase} phase{sure}"
    )


class Listed(Struct, frozen=True):
    definition: Study
    checkpoint: Checkpoint


def _load(reading: Reading, selection: Selection) -> list[Listed]:
    return [Listed(study, checkpoint(reading, study)) for study in all_studies(reading)]


def _render(studies: list[Listed]) -> str:
    rows = [
        [s.definition.study, s.definition.subject, s.checkpoint.batches, progress(s.checkpoint)]
        for s in studies
    ]
    if not rows:
        return "No study has begun. See `ledger study --help`."
    return table(["STUDY", "SUBJECT", "BATCHES", "PROGRESS"], rows)


VIEW = View(
    "The studies, and how far each has come",
    _load,
    _render,
    lambda studies: (Item(s.definition.study, progress(s.checkpoint)) for s in studies),
)
