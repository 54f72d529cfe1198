"""Importing histories. It can be stopped at any moment and repeated: only what is new is added."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from ledger.errors import InvalidInputError, LedgerError
from ledger.memory.folders.layout import find_folders
from ledger.memory.harvest.rules import RULES_FINGERPRINT, RULES_VERSION
from ledger.memory.intake.chat_identity import ChatIdentifier
from ledger.memory.intake.duplicates import DuplicateFilter
from ledger.memory.intake.growing_files import GrowingFiles, sessions_from
from ledger.memory.intake.ignored_inputs import IgnoredInputs
from ledger.memory.intake.marks import Marks
from ledger.memory.intake.reports import IngestReport
from ledger.memory.intake.sink import Sink, fingerprint
from ledger.memory.intake.stored_harvest import harvest_due, harvest_stored, last_harvested
from ledger.memory.intake.units import Options
from ledger.memory.intake.workers import preparing
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.modules import discover_all
from ledger.projectors.engine.moments import When, period
from ledger.projectors.search.snapshot import SNAPSHOT as SEARCH_INDEX
from ledger.sources.inputs import Held, Input, find_inputs, modified_ms
from ledger.sources.repos.checkouts import find_checkout
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.sources.repos.places import forget_places
from ledger.store import Run, Store, scopes

Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the total."""

INDEXED_LATER_FROM_BYTES = 8 << 20
"""After a first import of this size, the brief does not wait for the search index."""
FEW_EVENTS = 1_000
"""An import of fewer has the views to itself, and the search index may lag by fewer."""

_EVER_READ = "SELECT name, arg_max(fingerprint, clock) FROM history.input_read GROUP BY name"
_WHOLLY_HELD = """
    SELECT name, fingerprint FROM inputs
    ANTI JOIN (
        SELECT path AS name FROM history.session_recorded
        WHERE session IN (SELECT session FROM undone_keys)
    ) USING (name)
"""
_OUTDATED = """
    SELECT name FROM history.input_read JOIN rule_versions USING (run)
    WHERE name IN (
        SELECT path FROM history.session_recorded
        WHERE session IN (SELECT session FROM live.session_recorded)
    )
    GROUP BY name HAVING max(version) < $version
"""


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
    if limit is not None and limit < 1:
        raise InvalidInputError("The limit must be at least 1.", "Nothing was written.")
    return _ingest(store, paths, store.caller.agent is None, repo, since, limit, dry_run, progress)


def ingest_unasked(store: Store, *paths: Path) -> IngestReport:
    """The import of a hook or of `watch`, which brings back nothing that was undone."""
    return _ingest(store, paths, by_person=False)


def _ingest(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    by_person: bool,
    repo: scopes.Repo | None = None,
    since: When | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> IngestReport:
    forget_places()
    ignored = IgnoreList(read_ignored(store.home))
    is_new_home = not store.home.exists()
    inputs = [
        i for i in find_inputs(map(Path, paths)) if not i.path.is_relative_to(store.home.root)
    ]
    resumable = [] if since or limit or dry_run else inputs
    names, finished, any_erased, growing = _known(store, by_person, resumable, ignored)
    scope = scopes.resolve(repo, names, create=True)
    options = Options(scope, period(since, None)[0], any_erased, names, ignored)
    options = replace(options, resumptions=growing.resumptions if growing else {})
    if is_new_home and not paths:  # As `init` with no agent, which need not wait for any views.
        return IngestReport()
    folders = find_folders([i for i in inputs if not i.contributed], [Path(path) for path in paths])
    in_folders = {input.name for files in folders.values() for input in files.values()}
    others = [input for input in inputs if input.name not in in_folders]
    # With another `repo`, files that were read before may now be told where they belong.
    changed = [
        i for i in others if not finished.get(i.name, "").startswith(fingerprint(i, options.repo))
    ]
    left_out = IgnoredInputs(store.home)
    changed = [input for input in changed if by_person or input not in left_out]
    if not by_person:
        changed = [_with_held(store, input, finished.get(input.name, "")) for input in changed]
    if ignored:  # A session must come before its subagents, which lie deeper.
        changed.sort(key=lambda input: input.name.count("/"))
    # The best account of a session must come first: the user's own, then one from git.
    changed.sort(key=lambda input: (input.contributed, input.contributed and not input.blobs))
    report = IngestReport(
        files=len(others) + len(in_folders), unchanged_files=len(others) - len(changed)
    )
    given = [os.path.abspath(path) for path in paths]
    run = store.run("ingest", given, RULES_FINGERPRINT, automatic=not by_person)
    dedup = DuplicateFilter(
        store, restores=by_person, names_repo=bool(options.repo), dry_run=dry_run
    )
    sink = Sink(dedup, None if dry_run else run, report, options.repo, limit)
    sink.left_out = left_out.sessions
    chats = ChatIdentifier(store, options)
    with preparing(changed, options) as prepared:
        if changed and not dry_run:  # While the workers read, load what will project their events.
            import_module("ledger.projectors.engine.database")
            discover_all("SNAPSHOT")
        total_bytes, read_bytes = sum(input.size_bytes for input in changed), 0
        for input, results in prepared:
            sink.take(input, chats.disambiguate(input, results))
            read_bytes += input.size_bytes
            if progress:
                progress(read_bytes, total_bytes)
            if sink.remaining == 0:
                break
    if repo and (checkout := find_checkout(Path(repo))):
        sink.checkouts.add(checkout)
    is_short = bool(changed and last_harvested(store)) and not (dry_run or folders or run.started)
    with store.alone() if is_short and sink.waiting_events < FEW_EVENTS else nullcontext():
        sink.close(names)
        if growing:
            growing.save(sink.resumptions, run.id)
        left_out.save(() if dry_run or limit else sink.screened)
        # Edits to a knowledge folder become a person's decisions, so a person must ask for them.
        for name, files in folders.items() if by_person else ():
            sink.take_folder(name, files)
        if inputs and report.unknown_files == report.files:
            raise InvalidInputError(
                f"None of the {len(inputs):,} files is in a known format.", sink.formats_hint
            )
        if dry_run or not store.home.exists():
            return report
        _follow_up(sink, run, options, is_new_home)
        if report.run and _search_can_wait(store):
            with store.publishing():
                return report
    if report.run:
        store.refresh(bulky=not is_new_home or total_bytes < INDEXED_LATER_FROM_BYTES)
    return report


def _follow_up(sink: Sink, run: Run, options: Options, is_new_home: bool) -> None:
    """Harvest what the import left for later, correct what older rules did, and reconcile."""
    store, dedup, report = sink.store, sink.dedup, sink.report
    harvest_stored(dedup, run, dedup.to_harvest, report)
    runs = [run]
    if not (is_new_home or last_harvested(store)):
        options = replace(options, repo=None, since=None, resumptions={})
        runs.append(_read_outdated(store, {file.name for file in sink.finished}, options, report))
    if not is_new_home:
        runs.append(harvest_due(store, report, dedup.to_harvest, dedup.restores))
    if written := [run for run in runs if run.started]:
        report.run = written[0].id
        if report.corrected or report.added.keys() & {"fact.stated", "item.decided"}:
            from ledger.memory.facts.reconcile import reconcile

            reconcile(store, written[-1])


def refresh_after_growth(store: Store) -> None:
    if _search_can_wait(store):
        with store.publishing():
            return
    store.refresh()


def _search_can_wait(store: Store) -> bool:
    """A few events are left for the next search to index, as those that hooks capture are."""
    if not (indexed := SEARCH_INDEX.load(store.home, None)):
        return False
    return sum(store.log.frontier().values()) - sum(indexed.frontier.values()) < FEW_EVENTS


def _with_held(store: Store, input: Input, last_fingerprint: str) -> Input:
    """Hooks and `watch` read a database after every turn, so its reader is told what to skip."""
    is_database = input.path.suffix in (".db", ".vscdb")
    if not is_database or f" rules {RULES_VERSION} " not in last_fingerprint:
        return input
    with store.read() as reading:
        sessions = sessions_from(reading, input)
    return replace(input, held=Held(sessions, modified_ms(last_fingerprint)))


def _read_outdated(store: Store, read: set[str], options: Options, report: IngestReport) -> Run:
    """Read again the transcripts that an older release read, in a run of their own."""
    with store.read() as reading:
        names = set(reading.column(_OUTDATED, version=RULES_VERSION)) - read
    inputs: list[Input] = []
    for file in sorted({_file_of(name) for name in names}):
        with suppress(LedgerError):  # It is gone, and its stored turns are harvested instead.
            found = find_inputs([file])
            inputs += (replace(input, explicit=False) for input in found if input.name in names)
    run, own = store.run("ingest", fingerprint=RULES_FINGERPRINT, automatic=True), IngestReport()
    if inputs:
        sink = Sink(DuplicateFilter(store, restores=False), run, own, None, None, only_known=True)
        with preparing(inputs, options) as prepared:
            for input, results in prepared:
                sink.take(input, results)
        sink.close({})
        report.corrected += own.corrected + sum(own.added.values())
    return run


def _file_of(name: str) -> Path:
    """A member of an archive is named `archive!member`."""
    return Path(name if os.path.exists(name) else name.partition("!")[0])


def _known(
    store: Store, by_person: bool, inputs: list[Input], ignored: IgnoreList
) -> tuple[scopes.Names, dict[str, str], bool, GrowingFiles | None]:
    """Repo names, the fingerprints of finished inputs, whether anything was ever erased, and those
    of the `inputs` that have changed since they were read."""
    if not store.home.exists():
        return {}, {}, False, None
    with store.read() as reading:
        has_undone = reading.has_any("history.events_switched")
        finished = dict(reading.execute(_WHOLLY_HELD if by_person and has_undone else _EVER_READ))
        grown = [
            i for i in inputs if not finished.get(i.name, i.fingerprint).startswith(i.fingerprint)
        ]
        growing = None
        if grown:
            marks = Marks(store, reading, restores=by_person)
            growing = GrowingFiles(marks, reading, grown, ignored)
        return (
            repo_names(reading),
            finished,
            bool(reading.execute("FROM erased_keys LIMIT 1")),
            growing,
        )
