"""What the pipeline has built, layer by layer."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from msgspec import Struct, structs

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.work import FATES
from ledger.text.formats import day, short

_NOTHING = "Nothing is built here. `ledger derive` builds it, and --all shows every repo's."


class Artifact(Struct, frozen=True):
    """`model` is None if the text was extracted. `event` is the id of the version in use.

    `fate` is what has become of an episode's edits, which may change long after it was built.
    """

    id: str
    step: str
    grouped_as: str
    repo: str | None
    title: str
    text: str
    model: str | None
    started: datetime | None
    ended: datetime | None
    conversations: int
    built: datetime
    event: str
    fate: str | None = None


def load(condition: str, reading: Reading, selection: Selection) -> list[Artifact]:
    """A repo with nothing of its own is shown what was built from conversations in no repo."""
    return reading.fetch(
        Artifact,
        f"""FROM artifacts
            LEFT JOIN (SELECT session_id AS session, fate FROM session_fates) USING (session)
            WHERE {condition} AND text <> ''
              AND NOT ($only_global AND repo IS NOT NULL) AND (
                  $repo IS NULL OR repo = $repo
                  OR repo IS NULL AND NOT EXISTS (FROM artifacts WHERE repo = $repo)
              )
              AND ($name IS NULL OR $name IN (step, grouped_as) OR id ^@ $name OR session ^@ $name)
              AND ($since IS NULL OR ended >= $since) AND ($until IS NULL OR started <= $until)
            ORDER BY started DESC NULLS LAST, step, id
            LIMIT $limit""",
        **structs.asdict(selection),
    )


def render(artifacts: list[Artifact]) -> str:
    return "\n\n".join(map(_document, artifacts)) or _NOTHING


def _document(artifact: Artifact) -> str:
    days = " to ".join(dict.fromkeys(map(day, (artifact.started, artifact.ended))))
    made = f"written by {artifact.model}" if artifact.model else "extracted without a model"
    about = ", ".join(filter(None, (artifact.repo, days, made, FATES.get(artifact.fate or ""))))
    heading = artifact.title or artifact.grouped_as or artifact.step
    return f"# {heading} [{short(artifact.id)}]\n({about})\n\n{artifact.text}"


def view_of(summary: str, condition: str) -> View[list[Artifact]]:
    """The view of the artifacts that meet a SQL condition."""
    loader: Callable[[Reading, Selection], list[Artifact]] = partial(load, condition)
    return View(
        summary,
        loader,
        render,
        lambda found: (Item(a.id, a.text) for a in found),
        takes=("name", "since", "until", "limit"),
    )


VIEW = view_of("All that the pipeline has built, or one step's share", "true")
