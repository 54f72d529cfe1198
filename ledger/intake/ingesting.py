"""Importing histories. It can be stopped at any moment and repeated: only what is new is added."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from msgspec import Struct

from ledger import scopes
from ledger.errors import InvalidInputError
from ledger.folders.layout import Files, find_folders
from ledger.harvest.rules import RULES_VERSION
from ledger.intake.preparing import Options, Result, TooOld, Unit, Unread, forget_checkouts
from ledger.intake.workers import preparing
from ledger.log.format import Sealed, seal
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.modules import offered
from ledger.projectors.engine.moments import When, period
from ledger.schemas.base import Event, type_name
from ledger.schemas.repos import RepoLinked
from ledger.schemas.runs import InputRead
from ledger.sources.checkouts import FOLDER_PREFIX, Checkout, find_checkout
from ledger.sources.clues import Clues, link_folders
from ledger.sources.inputs import Input, find_inputs
from ledger.sources.records import Ignored, Problem
from ledger.store import Run, Store

BATCH_EVENTS = 10_000
MAX_NAMED_PROBLEMS = 1_000
_NEVER = 2**63

Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the total."""


class BrokenLine(Struct, frozen=True):
    file: str
    line: int | None
    reason: str


class IngestReport(Struct):
    """`added` counts new events by type, and `ignored` the records of kinds that are not known.

    `broken` counts what could not be read; `problems` names the first thousand.
    """

    run: str | None = None
    files: int = 0
    unchanged_files: int = 0
    unknown_files: int = 0
    empty_files: list[str] = []
    added: dict[str, int] = {}
    ignored: dict[str, int] = {}
    broken: int = 0
    problems: list[BrokenLine] = []


def ingest(
    store: Store,
    *paths: str | os.PathLike[str],
    repo: scopes.Repo | None = None,
    since: When | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> IngestReport:
    """Import files, folders and archives, harvest facts from them, and prepare the briefs.

    `repo` overrides the repo that each conversation names. `since` passes over conversations that
    ended before then, and `limit` stops after that many have added something.
    """
    forget_checkouts()
    inputs = [
        i for i in find_inputs(map(Path, paths)) if not i.path.is_relative_to(store.home.root)
    ]
    names, finished, any_erased = _known(store)
    options = Options(scopes.resolve(repo, names, create=True), period(since, None)[0], any_erased)
    folders = find_folders(inputs, [Path(path) for path in paths])
    in_folders = {input.name for files in folders.values() for input in files.values()}
    others = [input for input in inputs if input.name not in in_folders]
    # With `repo`, files that were read before may now be told where they belong.
    changed = [i for i in others if repo or finished.get(i.name) != _fingerprint(i)]
    report = IngestReport(
        files=len(others) + len(in_folders), unchanged_files=len(others) - len(changed)
    )
    run = store.run("ingest", [os.path.abspath(path) for path in paths], f"rules {RULES_VERSION}")
    sink = _Sink(store, None if dry_run else run, report, limit)

    total_bytes, read_bytes = sum(input.size_bytes for input in changed), 0
    with preparing(changed, options) as prepared:
        if changed and not dry_run:  # While the workers read, load what will project their events.
            import_module("ledger.projectors.engine.database")
            offered("SNAPSHOT")
        for input, results in prepared:
            sink.take(input, results)
            read_bytes += input.size_bytes
            if progress:
                progress(read_bytes, total_bytes)
            if sink.remaining == 0:
                break
    if repo and (checkout := find_checkout(Path(repo))):
        sink.checkouts.add(checkout)
    sink.close(names)
    for name, files in folders.items():
        sink.take_folder(name, files, options.repo)
    if inputs and report.unknown_files == report.files:
        raise InvalidInputError(
            f"None of the {len(inputs):,} files is in a known format.", sink.formats_hint
        )
    if run.started:
        report.run = run.id
        if report.added.keys() & {"fact.stated", "item.decided"}:
            from ledger.knowledge.reconciling import reconcile

            reconcile(store, run)
        store.refresh()
    return report


def _known(store: Store) -> tuple[scopes.Names, dict[str, str], bool]:
    """Repo names, the fingerprints of finished inputs, and whether anything was ever erased."""
    if not store.home.exists():
        return {}, {}, False
    with store.read() as reading:
        finished = dict(reading.execute("SELECT name, fingerprint FROM inputs"))
        return repo_names(reading), finished, bool(reading.execute("FROM erased_keys LIMIT 1"))


def _fingerprint(input: Input) -> str:
    return f"{input.fingerprint} rules {RULES_VERSION}"


def _is_news(link: RepoLinked, names: scopes.Names) -> bool:
    """A name that already leads to a remote keeps it, so linking it again would change nothing."""
    known = names.get(link.alias, link.alias)
    settled = known != link.alias and not known.startswith(FOLDER_PREFIX)
    return not settled and known != names.get(link.repo, link.repo)


class _Sink:
    """Gathers prepared units, drops what the ledger already has, and appends the rest."""

    def __init__(
        self, store: Store, run: Run | None, report: IngestReport, limit: int | None
    ) -> None:
        self.store = store
        self.run = run
        self.report = report
        self.remaining = limit
        self.formats_hint: str | None = None
        self.had_events = store.home.exists()
        self.spent: dict[str, int] = {}
        self.units: list[Unit] = []
        self.waiting_events = 0
        self.finished: list[Event] = []
        self.links: dict[RepoLinked, None] = {}
        self.clues: list[Clues] = []
        self.checkouts: set[Checkout] = set()

    def take(self, input: Input, results: Iterable[Result]) -> None:
        report, whole, found, broken_before = self.report, True, False, self.report.broken
        for result in results:
            match result:
                case Unit():
                    found = True
                    self._queue(result)
                    if self.remaining == 0:
                        return
                case Problem(line, reason):
                    whole = whole and line is not None  # With no line, the rest went unread.
                    report.broken += 1
                    if len(report.problems) < MAX_NAMED_PROBLEMS:
                        report.problems.append(BrokenLine(input.name, line, reason))
                case Ignored(kind, count):
                    report.ignored[kind] = report.ignored.get(kind, 0) + count
                case TooOld():
                    whole, found = False, True
                case Unread(error):
                    if input.explicit and input.member is None and input.size_bytes:
                        self.flush()
                        raise error
                    self.formats_hint = error.hint or self.formats_hint
                    report.unknown_files += bool(input.size_bytes)
                    return
        if not found:
            report.empty_files.append(input.name)
        if whole:
            broken_lines = report.broken - broken_before
            self.finished.append(InputRead(input.name, _fingerprint(input), broken_lines))

    def take_folder(self, name: str, files: Files, repo: str | None) -> None:
        from ledger.folders.folder import read_folder
        from ledger.folders.importing import changes

        folder, report = read_folder(name, files), self.report
        with self.store.read() as reading:
            events = changes(reading, folder, repo)
        if self.run and events:
            self.run.append(events)
        report.added = dict(Counter(report.added) + Counter(type_name(type(e)) for e in events))
        report.broken += len(folder.troubles)
        room = MAX_NAMED_PROBLEMS - len(report.problems)
        report.problems += (BrokenLine(t.file, t.line, t.reason) for t in folder.troubles[:room])

    def close(self, names: scopes.Names) -> None:
        self.flush()
        links = [*self.links, *link_folders(self.clues)]
        links += [link for checkout in self.checkouts for link in scopes.links_for(checkout, names)]
        new = [link for link in links if _is_news(link, names)]
        if self.run and (self.run.started or self.links):
            self.run.append(new)

    def flush(self) -> None:
        self._learn_spent_keys()
        batch: list[Sealed] = []
        for unit in self.units:
            new = self._new_events(unit)
            batch += new
            if new and self.remaining:
                self.remaining -= 1
        self.units, self.waiting_events = [], 0
        for kind, count in Counter(sealed[0].decode() for sealed in batch).items():
            self.report.added[kind] = self.report.added.get(kind, 0) + count
        # A file is marked as read in the same batch as its last events, or later, never before.
        if self.run and (batch or self.run.started):
            self.run.append_sealed(batch + seal(self.finished)[1])
            self.finished = []

    def _queue(self, unit: Unit) -> None:
        self.units.append(unit)
        self.waiting_events += len(unit.keys)
        if unit.link:
            self.links[unit.link] = None
        if unit.clues:
            self.clues.append(unit.clues)
        if unit.checkout:
            self.checkouts.add(unit.checkout)
        if self.waiting_events >= BATCH_EVENTS or len(self.units) == self.remaining:
            self.flush()

    def _learn_spent_keys(self) -> None:
        if self.had_events and self.units:
            wanted = [key for unit in self.units for key in unit.keys]
            wanted += [key for unit in self.units for keys in unit.cited.values() for key in keys]
            with self.store.read() as reading:
                rows = reading.execute("FROM spent_keys($wanted)", wanted=wanted)
            for key, revision, withdrawn in rows:
                self.spent[key] = _NEVER if withdrawn else max(revision, self.spent.get(key, 0))

    def _new_events(self, unit: Unit) -> list[Sealed]:
        spent, new = self.spent, []
        if unit.keys and spent.get(unit.keys[0]) == _NEVER:
            return []  # A conversation that was erased or reverted stays out, even as it grows.
        for position, (key, revision) in enumerate(zip(unit.keys, unit.revisions, strict=True)):
            if spent.get(key, -1) >= revision:
                continue
            cited = unit.cited.get(position)
            if cited and any(spent.get(ref) == _NEVER for ref in cited):
                spent[key] = _NEVER
            else:
                spent[key] = revision
                new.append(unit.sealed[position])
        return new
