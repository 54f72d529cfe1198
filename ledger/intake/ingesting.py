"""Importing histories. It can be stopped at any moment and repeated: only what is new is added."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from ledger import scopes
from ledger.errors import InvalidInputError
from ledger.folders.layout import find_folders
from ledger.harvest.rules import RULES_VERSION
from ledger.intake.preparing import Options, forget_checkouts
from ledger.intake.reports import IngestReport
from ledger.intake.sink import Sink, fingerprint
from ledger.intake.workers import preparing
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.modules import offered
from ledger.projectors.engine.moments import When, period
from ledger.sources.checkouts import find_checkout
from ledger.sources.inputs import find_inputs
from ledger.store import Store

Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the total."""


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
    forget_checkouts()
    inputs = [
        i for i in find_inputs(map(Path, paths)) if not i.path.is_relative_to(store.home.root)
    ]
    names, finished, any_erased = _known(store)
    options = Options(scopes.resolve(repo, names, create=True), period(since, None)[0], any_erased)
    folders = find_folders(inputs, [Path(path) for path in paths])
    in_folders = {input.name for files in folders.values() for input in files.values()}
    others = [input for input in inputs if input.name not in in_folders]
    # With another `repo`, files that were read before may now be told where they belong.
    changed = [
        i for i in others if not finished.get(i.name, "").startswith(fingerprint(i, options.repo))
    ]
    report = IngestReport(
        files=len(others) + len(in_folders), unchanged_files=len(others) - len(changed)
    )
    run = store.run("ingest", [os.path.abspath(path) for path in paths], f"rules {RULES_VERSION}")
    sink = Sink(store, None if dry_run else run, report, options.repo, limit)
    with preparing(changed, options) as prepared:
        if changed and not dry_run:  # While the workers read, load what will project their events.
            import_module("ledger.projectors.engine.database")
            offered("SNAPSHOT")
        total_bytes, read_bytes = sum(input.size_bytes for input in changed), 0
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
        sink.take_folder(name, files)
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
