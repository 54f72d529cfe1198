"""Reading the commit messages of checkouts, and the hosts' memory files, for lessons."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ledger.codebase.git import Git, GitError
from ledger.codebase.history import History
from ledger.codebase.messages import BOT, CommitMessage, changed_files, latest_messages, reverted_by
from ledger.log.redaction import redact
from ledger.memory.blame.trace import trace_work
from ledger.memory.facts.reconcile import reconcile
from ledger.memory.lessons.explanations import RULE, SeenText, lessons, taken_back
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event, Evidence
from ledger.schemas.explanations import ExplanationRecorded
from ledger.schemas.facts import FactStated
from ledger.schemas.history import key_digest
from ledger.schemas.runs import EventRetracted
from ledger.sources.keys import digest
from ledger.sources.memory_files import memory_files, sections
from ledger.sources.repos.checkouts import GitCheckout, find_checkout
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.store import Store, scopes

MAX_COMMITS = 2_000
"""The latest, however long the history."""
MAX_FILES = 20

_PLACES = """
    SELECT DISTINCT repo, cwd FROM session_heads WHERE repo IS NOT NULL AND cwd IS NOT NULL
    ORDER BY ALL
"""
_TRANSCRIPTS = """
    SELECT source, any_value(path), repo, cwd FROM session_heads
    WHERE source IN ('claude-code', 'codex') AND parent IS NULL AND path NOTNULL AND repo NOTNULL
    GROUP BY source, if(source = 'codex', split_part(path, '/sessions/', 1), parse_dirpath(path)),
             repo, cwd
    ORDER BY count(*) DESC, repo, cwd
"""
# What an agent wrote in a session is judged there, where it is known what the agent had read.
_WRITTEN_IN_SESSIONS = r"""
    SELECT if(action = 'run', target, input) FROM tool_calls
    WHERE session_id IN (SELECT id FROM session_heads WHERE repo = $repo) AND if(
        action = 'run',
        regexp_matches(target, '\bgit\b.* commit\b|\bgh pr create'),
        action = 'edit' AND contains(target, 'memor')
    )
"""
_REVERSIBLE = """
    SELECT * FROM sightings
    WHERE repo = $repo AND lesson IS NOT NULL
      AND fact IN (SELECT fact FROM sightings WHERE lesson.medium IN ('commit', 'pull-request'))
    QUALIFY row_number() OVER (PARTITION BY fact ORDER BY origin = 'model' DESC, time DESC) = 1
"""
_OF_MEMORY_FILE = """
    WITH own AS (SELECT key FROM live.explanation_recorded WHERE name = $name)
    FROM own UNION ALL
    SELECT key FROM sightings WHERE "by" = $rule AND evidence[1].ref IN (FROM own)
"""
_MEMORY_FILES = "SELECT DISTINCT name FROM live.explanation_recorded WHERE medium = 'memory'"
_UNWANTED = """
    FROM erased_keys
    UNION ALL SELECT key_digest(key) FROM undone_keys
    UNION ALL SELECT key_digest(key) FROM live.explanation_recorded WHERE medium = 'commit'
"""


def read_checkouts(store: Store, *folders: str | os.PathLike[str]) -> int:
    """Learn from the commit messages of checkouts and from the agents' memory files.

    It reads the checkouts at `folders`, and by default those in which sessions took place.
    It also links the sessions to their commits. Returns how many lessons are new.
    """
    if not store.home.exists():
        return 0
    with store.read() as reading:
        names, places = repo_names(reading), reading.execute(_PLACES)
    repos = {repo for repo, _ in places}
    checkouts: dict[str, GitCheckout] = {}
    for folder in folders or [".", *(cwd for _, cwd in places if os.path.isabs(cwd))]:
        if os.path.isdir(folder) and (checkout := find_checkout(Path(folder))):
            repo = scopes.resolve(checkout.root, names) or checkout.repo
            if folders or repo in repos:
                checkouts.setdefault(repo, checkout)
    added = read_explanations(store, checkouts.values())
    for checkout in checkouts.values():
        with suppress(GitError):
            trace_work(store, checkout.root, automatic=True)
    store.refresh()
    return added


def read_explanations(store: Store, checkouts: Iterable[GitCheckout]) -> int:
    """Record what is new in them and in memory files, as one run. Returns the lessons' number."""
    ignored = IgnoreList(read_ignored(store.home))
    marks = Cache(store.home, store.home.state / "explanations", version="1")
    with store.home.lock("explanations"):
        with store.read() as reading:
            news = _News(reading, ignored, marks)
            for checkout in checkouts:
                if not ignored.covers(str(checkout.root)):
                    with suppress(GitError):  # One damaged checkout does not hold up the others.
                        news.take_checkout(checkout)
            news.take_memory_files()
        run = store.run("explanations", automatic=True)
        run.append(list(news.events.values()))
        for name, position in news.positions.items():
            marks.put(name, position)
    if run.started:
        reconcile(store, run)
    return sum(isinstance(event, FactStated) for event in news.events.values())


class _News:
    """The events to append, by key, and how far each checkout and file has then been read."""

    def __init__(self, reading: Reading, ignored: IgnoreList, marks: Cache) -> None:
        self.reading, self.ignored, self.marks = reading, ignored, marks
        self.events: dict[str | None, Event] = {}
        self.positions: dict[str, list[str]] = {}
        self._stored: dict[str, list[FactStated]] = {}

    def take_checkout(self, checkout: GitCheckout) -> None:
        """Only the main branch is read: another may be a stranger's, or never be merged."""
        names, mark = repo_names(self.reading), digest(checkout.root)
        repo = scopes.resolve(checkout.root, names) or checkout.repo
        read, git = self.marks.get(mark, list[str]) or [], Git(checkout.root)
        tips = list(filter(None, History(git).trunks))
        if not tips or tips == read or self.ignored.covers_repo(repo):
            return
        messages = latest_messages(git, tips, read, MAX_COMMITS)
        telling = [m for m in messages if not BOT.search(m.author) and lessons(_of_commit(repo, m))]
        files = changed_files(git, [message.sha for message in telling])
        seen = self._seen(repo) if telling else None
        for message in reversed(telling):
            paths = files.get(message.sha, [])
            if seen and not any(self.ignored.covers(str(git.root / path)) for path in paths):
                self._take(replace(_of_commit(repo, message), files=tuple(paths[:MAX_FILES])), seen)
        self._take_reverts(git, repo, messages)
        if links := scopes.links_for(checkout, names) if self.events else []:
            self.events |= {f"link {mark} {number}": link for number, link in enumerate(links)}
        self.positions[mark] = tips

    def take_memory_files(self) -> None:
        transcripts = self.reading.execute(_TRANSCRIPTS)
        places: dict[tuple[str, Path], dict[str | None, str]] = defaultdict(dict)
        for source, path, repo, cwd in transcripts:
            for file in memory_files(source, Path(path)):
                is_kept_out = self.ignored.covers(cwd) or self.ignored.covers_repo(repo)
                for folder in (None, cwd):  # A file that names no folder is of the busiest.
                    places[source, file].setdefault(folder, "" if is_kept_out else repo)
        for (source, file), repos in places.items():
            with suppress(OSError):
                self._take_memory_file(source, file, repos)
        for (name,) in self.reading.execute(_MEMORY_FILES):
            if self.marks.get(digest(name), list[str]) and not os.path.exists(name):
                self._retract(name, set(), _revision(datetime.now(UTC).timestamp()))
                self.positions[digest(name)] = []

    def _take_memory_file(self, source: str, file: Path, repos: dict[str | None, str]) -> None:
        stat, mark = file.stat(), digest(file)
        revision = _revision(stat.st_ctime)
        position = [str(revision), digest(sorted(set(repos.values())))]
        if self.marks.get(mark, list[str]) == position:
            return
        time = datetime.fromtimestamp(stat.st_mtime, UTC)
        held = set(self.reading.column(_OF_MEMORY_FILE, name=str(file), rule=RULE))
        present: set[str | None] = set()
        seen = {repo: self._seen(repo) for repo in set(repos.values()) if repo}
        for folder, text in sections(source, file):
            if text and (repo := repos.get(folder)):
                text = redact(text)
                key = f"memory:{digest(repo, file, text)}"
                section = ExplanationRecorded(
                    repo, "memory", str(file), text, key=key, revision=revision, time=time
                )
                present |= {key, *(lesson.key for lesson in lessons(section))}
                if key not in held:
                    self._take(section, seen[repo])
        self._retract(str(file), present, revision)
        self.positions[mark] = position

    def _take(self, explanation: ExplanationRecorded, seen: SeenText) -> None:
        found = [lesson for lesson in lessons(explanation) if not seen.has(lesson.text)]
        if found and self._are_wanted([explanation, *found]):
            self.events |= {event.key: event for event in (explanation, *found)}

    def _take_reverts(self, git: Git, repo: str, messages: list[CommitMessage]) -> None:
        """What a reverted commit said is taken back, whether git or a transcript gave it."""
        for revert, reverted in _standing_reverts(git, messages):
            said = SeenText(redact(message.text) for message in reverted)
            new = (e for e in self.events.values() if isinstance(e, FactStated) and e.repo == repo)
            explanation = _of_commit(repo, revert)
            found = [
                taken_back(lesson, explanation)
                for lesson in (*self._reversible(repo), *new)
                if lesson.time
                and lesson.time <= revert.time
                and said.has(lesson.evidence[0].quote if lesson.origin == "model" else lesson.text)
            ]
            if found and self._are_wanted(found):
                self.events.setdefault(explanation.key, explanation)
                self.events |= {event.key: event for event in found}

    def _retract(self, file: str, present: set[str | None], revision: int) -> None:
        for key in set(self.reading.column(_OF_MEMORY_FILE, name=file, rule=RULE)) - present:
            retraction = f"retraction:{digest(key, revision)}"
            self.events[retraction] = EventRetracted(
                f"memory:{digest(file)}", (Evidence(key),), key=retraction, revision=revision
            )

    def _seen(self, repo: str) -> SeenText:
        return SeenText(self.reading.column(_WRITTEN_IN_SESSIONS, repo=repo))

    def _reversible(self, repo: str) -> list[FactStated]:
        if repo not in self._stored:
            self._stored[repo] = self.reading.fetch(FactStated, _REVERSIBLE, repo=repo)
        return self._stored[repo]

    def _are_wanted(self, events: Iterable[Event]) -> bool:
        """What was erased or reverted stays out, and so does a commit that is already here."""
        keys = [event.key or "" for event in events]
        return self._unwanted.isdisjoint(map(key_digest, keys))

    @cached_property
    def _unwanted(self) -> set[str]:
        return set(self.reading.column(_UNWANTED))


def _standing_reverts(
    git: Git, messages: list[CommitMessage]
) -> Iterator[tuple[CommitMessage, list[CommitMessage]]]:
    """Each with what it reverts. One that was itself reverted does not count."""
    undone: set[str] = set()
    for message in messages:
        if message.sha not in undone and (reverted := reverted_by(git, message)):
            undone.update(each.sha for each in reverted)
            yield message, reverted


def _of_commit(repo: str, message: CommitMessage) -> ExplanationRecorded:
    key = f"message:{message.sha}:{digest(repo)}"
    text = redact(message.text) or "(no message)"
    return ExplanationRecorded(repo, "commit", message.sha, text, key=key, time=message.time)


def _revision(timestamp: float) -> int:
    return int(timestamp * 1_000_000)
