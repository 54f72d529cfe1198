"""Turns one input into sealed events. It touches no home, so it can run in any process."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import LedgerError
from ledger.log.format import InvalidEventError, Sealed, seal
from ledger.memory.lessons.sightings import learn
from ledger.schemas.base import Event
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.repos import RepoLinked
from ledger.sources.bookmarks import Bookmark
from ledger.sources.inputs import Input
from ledger.sources.keys import session_key, words_key
from ledger.sources.long_messages import split_long_message
from ledger.sources.records import Conversation, Ignored, Problem, Turn
from ledger.sources.registry import UnknownFormatError, read
from ledger.sources.repos.checkouts import FOLDER_PREFIX, GitCheckout
from ledger.sources.repos.clues import Clues, find_clues
from ledger.sources.repos.ignored import IgnoreList
from ledger.sources.repos.names import Names
from ledger.sources.repos.places import (
    checkouts_of,
    is_placed_by_turns,
    place_of,
    placed,
    placed_by_carrier,
)


class Resumption(Struct, frozen=True):
    """Where to go on in a file, and those `clues` of its earlier lines that place its session.

    Its known `sessions` are harvested later, from their stored turns.
    """

    sessions: frozenset[str] = frozenset()
    bookmark: Bookmark = Bookmark()
    clues: Clues = Clues()


class Options(Struct, frozen=True):
    repo: str | None = None
    since: datetime | None = None
    after_erasures: bool = False
    names: Names = {}
    ignored: IgnoreList | None = None
    resumptions: dict[str, Resumption] = {}


class Unit(Struct):
    """A conversation with its harvest, or a single other event. The lists run in parallel.

    `cited` gives, for an event's position, the keys that it falls with, such as its evidence.
    With a `first_line`, it is only the end of the conversation.
    """

    keys: list[str]
    revisions: list[int]
    sealed: list[Sealed]
    cited: dict[int, list[str]]
    clues: Clues | None = None
    checkouts: list[GitCheckout] = []
    parent: str | None = None
    link: RepoLinked | None = None
    session: str | None = None
    input: Input | None = None
    standing: int = 0
    is_harvested: bool = True
    first_line: int = 0
    resumption: Resumption | None = None


class Unread(Struct):
    """No source knows the input's format."""

    error: LedgerError


class TooOld(Struct):
    """Something was passed over because of `since`."""


class LeftOut(Struct):
    """A whole `session`, or some `turns` of one, were in an ignored folder."""

    session: str | None = None
    turns: int = 0


Result = Unit | Problem | Ignored | Unread | TooOld | LeftOut


def prepare_all(input: Input, options: Options) -> list[Result]:
    return list(prepare(input, options))


def prepare(input: Input, options: Options) -> Iterator[Result]:
    if options.ignored and options.ignored.covers(str(input.path)):
        yield LeftOut(input.name)
        return
    if resumption := options.resumptions.get(input.name):
        input = replace(input, bookmark=resumption.bookmark)
    try:
        for record in read(input):
            if isinstance(record, Problem | Ignored):
                yield record
            elif options.since and (last := _last_time(record)) and last < options.since:
                yield TooOld()
            elif isinstance(record, Conversation):
                yield from _conversation(record, input, options)
            else:
                problems: list[Problem] = []
                if options.repo and getattr(record, "repo", "") is None:
                    record = replace(record, repo=options.repo)
                yield _unit(*seal_valid([record], problems))
                yield from problems
    except UnknownFormatError as error:
        yield Unread(error)


def _conversation(conversation: Conversation, input: Input, options: Options) -> Iterator[Result]:
    kept = options.ignored.screen(conversation) if options.ignored else conversation
    if kept is not conversation or is_placed_by_turns(conversation.session):
        if conversation.first_line:  # That takes all of its turns to decide.
            for whole in read(replace(input, bookmark=None)):
                if isinstance(whole, Conversation):
                    yield from _conversation(whole, input, options)
            return
        if not kept:
            yield LeftOut(conversation.session.session)
            return
        if kept is not conversation:
            yield LeftOut(turns=len(conversation.turns) - len(kept.turns))
        conversation = replace(kept, bookmark=None)
    earlier = options.resumptions.get(input.name) or Resumption()
    clues = find_clues(conversation)
    if conversation.first_line:
        clues = clues.after(earlier.clues)
    if conversation.session.contributed:
        session = placed_by_carrier(conversation.session, clues, input.path, options.names)
    else:
        session = placed(conversation, clues, options.names)
    found_repo = session.repo
    # Naming the repo of a conversation that names none outranks an earlier import of it.
    revision = session.revision + bool(options.repo and not found_repo)
    session = replace(session, repo=options.repo or found_repo, revision=revision)
    turns = [part for turn in conversation.turns for part in split_long_message(turn)]
    problems: list[Problem] = []
    stored, sealed = seal_valid([session, *turns, *conversation.usage], problems)
    yield from problems
    if not (stored and isinstance(stored[0], SessionRecorded)):
        return
    # Harvest reads what was stored, so that it can quote nothing that was redacted.
    redacted = Conversation(stored[0], [event for event in stored if isinstance(event, Turn)])
    is_harvested = session.session not in earlier.sessions
    facts, sealed_facts = seal_valid(learn(redacted, options.names) if is_harvested else [], [])
    unit = _unit(stored + facts, sealed + sealed_facts)
    unit.session, unit.parent, unit.standing = session.session, session.parent, standing(session)
    unit.is_harvested, unit.first_line = is_harvested, conversation.first_line
    if conversation.bookmark and not (problems or session.contributed):
        unit.resumption = Resumption(
            frozenset([session.session]), conversation.bookmark, Clues().after(clues)
        )
    if session.parent:
        unit.cited[0] = [session_key(session.source, session.parent)]
    if options.after_erasures:
        unit.cited |= {n: [words_key(e)] for n, e in enumerate(stored) if isinstance(e, Turn)}
    if session.contributed:  # What it shows of folders and remotes must not join any repos.
        place = place_of(str(input.path.parent))
        unit.checkouts = [place.checkout] if place and not options.repo else []
    elif not options.repo:
        unit.clues, unit.checkouts = clues, checkouts_of(conversation)
    elif found_repo and found_repo.startswith(FOLDER_PREFIX):
        unit.link = RepoLinked(found_repo, options.repo, "named on import")
    yield unit


def standing(session: SessionRecorded) -> int:
    """Ranks accounts of one session: the user's own, a contributed copy, a rendering of that."""
    if not session.contributed:
        return 2
    return 0 if (session.path or "").endswith(".md") else 1


def seal_valid(
    events: Sequence[Event], problems: list[Problem]
) -> tuple[list[Event], list[Sealed]]:
    """Seal what can be stored, and report the rest."""
    try:
        return seal(events)
    except InvalidEventError as error:
        if len(events) == 1:
            problems.append(Problem(getattr(events[0], "line", None), error.reason))
            return [], []
    middle = len(events) // 2
    first, second = seal_valid(events[:middle], problems), seal_valid(events[middle:], problems)
    return first[0] + second[0], first[1] + second[1]


def _unit(events: list[Event], sealed: list[Sealed]) -> Unit:
    return Unit(
        [event.key or "" for event in events],
        [event.revision for event in events],
        sealed,
        {
            position: [evidence.ref for evidence in event.evidence]
            for position, event in enumerate(events)
            if hasattr(event, "evidence")
        },
    )


def _last_time(record: Conversation | Event) -> datetime | None:
    events = [record.session, *record.turns] if isinstance(record, Conversation) else [record]
    return max((event.time for event in events if event.time), default=None)
