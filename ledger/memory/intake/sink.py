"""Gathers prepared units into batches, and appends what is new in them."""

from collections.abc import Iterable

from ledger.log.format import Sealed, seal
from ledger.memory.folders.layout import Files
from ledger.memory.harvest.rules import RULES_VERSION
from ledger.memory.intake.duplicates import DuplicateFilter
from ledger.memory.intake.reports import IngestReport
from ledger.memory.intake.units import LeftOut, Result, Resumption, TooOld, Unit, Unread
from ledger.memory.repos.links import is_news, new_links
from ledger.schemas.base import Event, type_name
from ledger.schemas.repos import RepoLinked
from ledger.schemas.runs import InputRead
from ledger.sources.inputs import Input
from ledger.sources.keys import digest, input_key
from ledger.sources.records import Ignored, Problem
from ledger.sources.repos.checkouts import GitCheckout
from ledger.sources.repos.clues import Clues
from ledger.store import Run, scopes

BATCH_EVENTS = 10_000
MAX_REMEMBERED_KEYS = 1_000_000


def fingerprint(input: Input, repo: str | None) -> str:
    """How a file stood, and was read. That of a reading with no `repo` begins any other."""
    return f"{input.fingerprint} rules {RULES_VERSION} {digest(repo) if repo else ''}"


class Sink:
    """With no `run` it only counts. `remaining` more units may add something; None is any.

    With `only_known`, it takes nothing but conversations that the ledger holds.
    """

    def __init__(
        self,
        dedup: DuplicateFilter,
        run: Run | None,
        report: IngestReport,
        repo: str | None,
        limit: int | None,
        only_known: bool = False,
    ) -> None:
        self.store = dedup.store
        self.run = run
        self.report = report
        self.repo = repo
        self.remaining = limit
        self.formats_hint: str | None = None
        self.dedup = dedup
        self.only_known = only_known
        self.held_back: set[str] = set()
        self.left_out: set[str] = set()  # Digests of sessions' ids.
        self.screened: set[Input] = set()
        self.units: list[Unit] = []
        self.waiting_events = 0
        self.resumptions: dict[str, Resumption] = {}
        self.all_in_place = True
        self.finished: list[InputRead] = []
        self.links: dict[RepoLinked, None] = {}
        self.clues: list[Clues] = []
        self.checkouts: set[GitCheckout] = set()

    def take(self, input: Input, results: Iterable[Result]) -> None:
        report, whole, found, broken_before = self.report, True, False, self.report.broken
        for result in results:
            match result:
                case LeftOut(session, turns):
                    # Not noted as read: its name may tell of the folder, which may come back in.
                    whole, found = False, True
                    self.screened.add(input)
                    self._leave_out(session)
                    report.left_out_turns += turns
                case Unit(parent=parent) if parent and digest(parent) in self.left_out:
                    whole, found = False, True
                    self.screened.add(input)
                    self._leave_out(result.session)
                case Unit():
                    found, result.input = True, input
                    self._queue(result)
                    if self.remaining == 0:
                        return
                case Problem(line, reason):
                    whole = whole and line is not None  # With no line, the rest went unread.
                    report.count_broken(input.name, line, reason)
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
        if not found and report.broken > broken_before:
            report.refused_files.append(input.name)
            return  # It is not noted as read, so that it is refused each time.
        if not found:
            report.empty_files.append(input.name)
        if whole:
            broken_lines = report.broken - broken_before
            self.finished.append(InputRead(input.name, fingerprint(input, self.repo), broken_lines))

    def take_folder(self, name: str, files: Files) -> None:
        from ledger.memory.folders.folder import read_folder
        from ledger.memory.folders.ingest import changes

        folder = read_folder(name, files)
        with self.store.read() as reading:
            events = changes(reading, folder, self.repo)
        if self.run and events:
            self.run.append(events)
        self.report.count_added(type_name(type(event)) for event in events)
        if folder.troubles and not (events or any(page.entries for page in folder.pages.values())):
            self.report.refused_files.append(name)
        for trouble in folder.troubles:
            self.report.count_broken(trouble.file, trouble.line, trouble.reason)

    def close(self, names: scopes.Names) -> None:
        """Record the links, and only then the files as read: links need all files' clues."""
        batch = self._sift()
        # The links of what has only grown do not wait for it, which spares the views one update.
        if not self.all_in_place:
            self._append(batch)
            batch = []
        new: list[Event] = [link for link in self.links if is_news(link, names)]
        if self.run and not self.only_known:
            new += new_links(self.store, self.checkouts, self.clues)
        finished = [] if self.remaining == 0 else self.finished  # A limit leaves clues unread.
        files = {input_key(file.name): file for file in finished if file.name not in self.held_back}
        if self.run and (self.run.started or batch or new or self.only_known):
            gone = self.dedup.withdrawn([*files, *(link.key for link in new if link.key)])
            new = [link for link in new if link.key not in gone]
            if self.run.started or batch or new or self.only_known:
                new += (file for key, file in files.items() if key not in gone)
                self.run.append_sealed([*batch, *seal(new)[1]])
        self.dedup.forget()  # Projecting comes next, and needs the room.

    def flush(self) -> None:
        self._append(self._sift())

    def _sift(self) -> list[Sealed]:
        batch: list[Sealed] = []
        outcomes = self.dedup.sift(self.units, only_known=self.only_known)
        for unit, sifted in zip(self.units, outcomes, strict=True):
            batch += sifted.new + sifted.corrections
            self.report.count_sifted(sifted.new, sifted.corrections)
            if not sifted.is_barred:  # Its folder and remote may have been erased with it.
                self._note_places(unit)
            if sifted.held_back and unit.input and not self.only_known:
                self.held_back.add(unit.input.name)
            if unit.input and unit.resumption and sifted.has_head_as_read:
                self.resumptions[unit.input.name] = unit.resumption
            self.all_in_place &= sifted.in_place
            if sifted.new and self.remaining:
                self.remaining -= 1
        self.units, self.waiting_events = [], 0
        return batch

    def _append(self, batch: list[Sealed]) -> None:
        if self.run and batch:
            self.run.append_sealed(batch)
            if not self.dedup.knows_every_key or len(self.dedup.used_keys) > MAX_REMEMBERED_KEYS:
                self.dedup.forget()

    def _leave_out(self, session: str | None) -> None:
        if session:
            self.left_out.add(digest(session))
            self.report.left_out_sessions += 1

    def _note_places(self, unit: Unit) -> None:
        if unit.link:
            self.links[unit.link] = None
        if unit.clues:
            self.clues.append(unit.clues)
        self.checkouts.update(unit.checkouts)

    def _queue(self, unit: Unit) -> None:
        self.units.append(unit)
        self.waiting_events += len(unit.keys)
        if self.waiting_events >= BATCH_EVENTS or len(self.units) == self.remaining:
            self.flush()
