"""Searching. An index that is up to date with the log is read without opening DuckDB."""

from typing import TYPE_CHECKING

from msgspec import Struct
from tantivy import Occur, Query

from ledger.errors import InvalidInputError
from ledger.memory.search import embeddings, inflections, question, ranker
from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.hits import Hit, Presenter
from ledger.projectors.search.index import Reader, any_of, is_damage
from ledger.projectors.search.snapshot import PAST, SNAPSHOT, IndexPosition
from ledger.store import Point, Store, reach
from ledger.store.machine import of_other_machines

if TYPE_CHECKING:
    from ledger.projectors.engine.moments import When
    from ledger.store.scopes import Repo

DEFAULT_LIMIT = 10
MAX_QUERY_CHARS = 100_000
KINDS = ("message", "tool_call", "error", "observation", "post", "note", "fact")
LAYERS = ("raw", "knowledge", "derived")


class _Filters(Struct, frozen=True):
    repo: "Repo | None"
    agent: str | None
    source: str | None
    kind: str | None
    since: "When | None"
    until: "When | None"


def search(
    store: Store,
    text: str,
    *,
    limit: int | None = DEFAULT_LIMIT,
    repo: "Repo | None" = None,
    agent: str | None = None,
    source: str | None = None,
    kind: str | None = None,
    since: "When | None" = None,
    until: "When | None" = None,
    at: Point | None = None,
) -> list[Hit]:
    """Return the best matches for `text`, in `repo` or in all repos that the caller may read.

    `text` is words or a question; only a phrase in double quotes must occur as written. `kind` is
    a kind such as `message`, `error` or `fact`, or a layer such as `raw`, or several with commas.
    """
    limit = DEFAULT_LIMIT if limit is None else limit
    if limit < 1:
        raise InvalidInputError(f"The limit is {limit}.", "Ask for at least one hit.")
    if not text.strip():
        raise InvalidInputError("There is nothing to search for.", "Give some words or a question.")
    if len(text) > MAX_QUERY_CHARS:
        raise InvalidInputError(
            f"The query has more than {MAX_QUERY_CHARS:,} characters.", "Give a part of it."
        )
    asked = question.read(text)
    if not store.home.exists():
        return []
    filters = _Filters(repo, agent, source, kind, since, until)

    def answer(reader: Reader, progress: IndexPosition) -> list[Hit]:
        bounds = _bounds(store, reader, progress)
        conditions = bounds + _conditions(reader, filters, progress)
        similarity = embeddings.similarity(store.home, reader, progress, asked)
        widened = inflections.widened(asked, reader)
        pool = CandidateSet(reader, widened, conditions, limit, similarity)
        presenter = Presenter(pool, progress.repo_names, bounds, at is None, progress.dropped)
        return presenter.hits(ranker.rank(pool, progress.dropped), limit)

    try:
        return answer(*_open(store, at))
    except BaseException as error:
        if not is_damage(error):
            raise
    with store.home.lock("refresh"):
        SNAPSHOT.discard(store.home)
        PAST.discard(store.home)
    return answer(*_open(store, at))


def _open(store: Store, at: Point | None) -> tuple[Reader, IndexPosition]:
    """The index as of `at`, after catching up if it is behind."""
    home = store.home
    if at is None:
        progress = store.current(SNAPSHOT)
        return Reader(SNAPSHOT.folder(home)), progress
    with home.lock("refresh"):
        progress = PAST.standing_at(home, store.log.stamp(), at) or _travel(store, at)
        return Reader(PAST.folder(home)), progress


def _travel(store: Store, at: Point) -> IndexPosition:
    from ledger.projectors.engine.memory import memory_limit
    from ledger.projectors.engine.moments import moment

    with store.unconfined().read(at) as reading, memory_limit(reading.connection, store.home):
        progress = PAST.update(store.home, reading)
    if isinstance(at, str):
        try:
            moment(at)
        except InvalidInputError:  # It is no time, which the clock or the zone could move.
            PAST.name_point(store.home, at)
    return progress


def _bounds(store: Store, reader: Reader, progress: IndexPosition) -> list[Query]:
    """One index serves all callers, and this keeps an agent to what it may read."""
    if not reach.is_confined(store):
        return []
    repos = reach.readable(store, progress.repo_names)
    own = any_of([reader.tagged("repo", repos), reader.tagged("shared", ["yes"])])
    foreign = reader.tagged("id", of_other_machines(store.home, progress.machine_facts))
    return [Query.boolean_query([(Occur.Must, own), (Occur.MustNot, foreign)])]


def _conditions(reader: Reader, filters: _Filters, progress: IndexPosition) -> list[Query]:
    conditions = []
    if filters.repo is not None:
        from ledger.store.scopes import resolve

        wanted = resolve(filters.repo, progress.repo_names)
        names = [name for name, repo in progress.repo_names.items() if repo == wanted]
        conditions.append(reader.tagged("repo", [*names, ""]))  # A global fact holds in every repo.
    if filters.agent:
        conditions.append(reader.tagged("agent", _listed(filters.agent)))
    if filters.source:
        conditions.append(reader.tagged("source", _listed(filters.source)))
    if filters.kind:
        conditions.append(any_of(_of_kind(reader, kind) for kind in _listed(filters.kind)))
    if filters.since or filters.until:
        from ledger.projectors.engine.moments import period

        ends = period(filters.since, filters.until)
        conditions.append(reader.between(*(int(t.timestamp() * 1000) if t else None for t in ends)))
    return conditions


def _of_kind(reader: Reader, kind: str) -> Query:
    known = dict.fromkeys((*LAYERS, *reader.tag_values("layer")), "layer")
    known |= dict.fromkeys((*KINDS, *reader.tag_values("kind")), "kind")
    for name in (kind, kind.replace("-", "_").removesuffix("s")):
        if name in known:
            return reader.tagged(known[name], [name, "error"] if name == "tool_call" else [name])
    raise InvalidInputError(f"There is no kind or layer {kind!r}.", f"Try: {', '.join(known)}.")


def _listed(values: str) -> list[str]:
    text = values.encode(errors="replace").decode()
    return [value.strip() for value in text.lower().split(",")]
