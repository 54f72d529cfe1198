"""Files in a sealed remote that its key did not write. None is ever read."""

from collections import Counter

from ledger.log import identity
from ledger.sharing.sync import sealed
from ledger.sharing.sync.chunks import Chunk, Layout
from ledger.sharing.sync.exchange import SyncSession, SyncWarning
from ledger.sharing.sync.keys import SyncKey, lineage
from ledger.sharing.sync.plain import PlainLayout
from ledger.text.formats import counted


def clear(exchange: SyncSession, key: SyncKey, *, expected: bool) -> None:
    """Remove plain files and those of earlier keys, once the push has made them needless.

    `expected` says that this sync was to make the key.
    """
    report, removed, is_behind = exchange.report, 0, False
    earlier = [old for old in exchange.remote.keys if _precedes(old.name, key)]
    layouts: list[Layout] = [PlainLayout(), *map(sealed.SealedLayout, earlier)]
    unread: Counter[str] = Counter()
    for name in sorted(exchange.remote.listing.keys() - exchange.listing.keys()):
        layout = next((each for each in layouts if name.startswith(f"{each.folder}/")), None)
        chunk = layout and (layout.named(name) or layout.copy_named(name))
        if layout and chunk:
            if _is_needless(exchange, chunk):
                exchange.remove(chunk)
                removed += 1
            else:
                unread[layout.folder] += 1
        elif sealed.is_sealed_name(name):
            if _precedes(name.split("/")[1], key):
                is_behind = True
            else:
                unread[name.rpartition("/")[0]] += 1
    own = identity.own_writers(exchange.log.home)
    if is_behind and all(file.writer in own for file in exchange.label_files):
        reason = "other machines' files have an earlier key. Sync the machine that changed it."
        report.waiting.append(SyncWarning("", reason))
    report.outdated = removed
    if removed and not expected:
        reason = f"{counted(removed, 'file')} there were plain or had an old key. None was read."
        report.warnings.append(SyncWarning("", reason))
    for folder, count in unread.items():
        reason = (
            f"{folder}/ has {counted(count, 'file')} not sealed with the key. If one of your "
            "machines wrote there, upgrade it and sync it with this key, as they may hold events "
            "that no other has. Then delete what is left of that folder."
        )
        report.refused.append(SyncWarning("", reason))


def _precedes(name: str, key: SyncKey) -> bool:
    family, generation = lineage(name) or ("", 0)
    return family == key.family and generation < key.generation


def _is_needless(exchange: SyncSession, chunk: Chunk) -> bool:
    """An erasure outranks the rest of a file, which its own machine can send again."""
    holdings, writer = exchange.holdings, chunk.writer
    return (
        chunk.last <= holdings.end(writer).seq
        or writer in exchange.retired
        or bool(holdings.erased.count(writer, chunk.first, chunk.last))
    )
