"""Writing the facts out as a knowledge folder."""

import io
import os
import re
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ledger.errors import InvalidInputError
from ledger.log.disk import Disk
from ledger.memory.facts.items import ReviewItem
from ledger.memory.facts.review import quotes
from ledger.memory.folders.edits import Edits, is_own
from ledger.memory.folders.entries import FactEntry
from ledger.memory.folders.folder import (
    FORMAT,
    Cited,
    FolderIndex,
    Indexed,
    KnowledgeFolder,
    read_folder,
    stamp_of,
)
from ledger.memory.folders.known_facts import KnownFacts
from ledger.memory.folders.layout import INDEX, SECTIONS, files_in
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.store import Store, scopes

MAX_NAME_CHARS = 80
_GUIDE = """\
# Edit, add or delete entries, then run `ledger ingest` on the folder that holds index.json.
# A new entry needs only `fact`. Comments are not kept.
# category: fact, pitfall, pattern, tool-quirk, question or decision.
# status: active, rejected or deprecated.
"""
_FACTS = """
    FROM reviewable.facts
    WHERE (repo IS NULL OR repo = coalesce($repo, repo))
      AND ($retired OR status IN ('active', 'draft', 'contested'))
      AND own_status <> 'noted'
    ORDER BY repo, agent, category, first_seen, id
"""


class Export(Struct, frozen=True):
    folder: str
    facts: int
    files: list[str]


def export_knowledge(
    store: Store,
    folder: str | os.PathLike[str],
    *,
    repo: scopes.Repo | None = None,
    retired: bool = False,
) -> Export:
    """Write `index.json` and editable YAML, for all repos or for one and the global facts.

    It refuses rather than overwrite a file that it did not write, or an edit not yet ingested.
    """
    root = Path(os.path.abspath(Path(folder).expanduser()))
    earlier = read_folder(str(root), files_in(root))
    with store.read() as reading:
        _require_no_edits(reading, earlier, root)
        facts = reading.fetch(
            ReviewItem, _FACTS, repo=scopes.resolve(repo, repo_names(reading)), retired=retired
        )
        evidence, frontier = quotes(reading, [fact.id for fact in facts]), reading.head
    pages = _paged(facts)
    ours = {
        path: page.export
        for path, page in earlier.pages.items()
        if earlier.index and (page.export or path in earlier.index.files)
    }
    for path in pages.keys() - ours.keys():
        if os.path.lexists(root / path):
            raise _in_the_way(root / path)
    stamps = {path: stamp_of(map(_entry, page)) for path, page in pages.items()}
    items = [
        _indexed(fact, path, [Cited(q.id, q.time, q.quote) for q in evidence[fact.id]])
        for path, page in pages.items()
        for fact in page
    ]
    disk = Disk()
    for section in SECTIONS:
        (root / section).mkdir(parents=True, exist_ok=True)
    for path, page in pages.items():
        if ours.get(path) != stamps[path] or stamp_of(earlier.pages[path].entries) != stamps[path]:
            disk.replace(root / path, _yaml(page, stamps[path]))
    index = msgspec.json.encode(FolderIndex(FORMAT, frontier, stamps, items))
    disk.replace(root / INDEX, msgspec.json.format(index, indent=2) + b"\n")
    for path in ours.keys() - pages.keys():
        disk.remove(root / path)
    return Export(str(root), len(facts), list(pages))


def _require_no_edits(reading: Reading, earlier: KnowledgeFolder, root: Path) -> None:
    if not os.path.lexists(root / INDEX):
        return
    if earlier.index is None or (earlier.index.items and not is_own(earlier, reading)):
        raise _in_the_way(root / INDEX)
    if (
        earlier.index.frontier
        and Edits(reading, earlier, earlier.index, KnownFacts(reading)).events
    ):
        raise InvalidInputError(
            f"{root} has edits that are not in the ledger yet.",
            f"Run `ledger ingest {root}` first.",
        )
    own = {f"{root}/{path}" for path in (*earlier.index.files, *earlier.pages)}
    for trouble in earlier.troubles:
        if trouble.file in own:
            raise InvalidInputError(
                f"{trouble.file} cannot be ingested as it is: {trouble.reason.rstrip('.')}.",
                "Fix it, or export to another folder.",
            )


def _in_the_way(path: Path) -> InvalidInputError:
    return InvalidInputError(
        f"{path} was not written by this ledger, and would be overwritten.",
        "Move it away, or export to another folder.",
    )


def _paged(facts: list[ReviewItem]) -> dict[str, list[ReviewItem]]:
    """A file for each scope. Two whose names would be the same are told apart by a digest."""
    by_scope = defaultdict(list)
    for fact in facts:
        section = "repos" if fact.repo else "agents" if fact.agent else "global"
        by_scope[section, fact.repo or fact.agent or "facts"].append(fact)
    pages: dict[str, list[ReviewItem]] = {}
    for (section, scope), page in sorted(by_scope.items()):
        name = "-".join(re.findall(r"\w+", scope.rpartition("/")[2].lower()))[:MAX_NAME_CHARS]
        if name in ("", "readme") or f"{section}/{name}.yaml" in pages:
            name += f"_{sha256(scope.encode()).hexdigest()[:8]}"
        pages[f"{section}/{name}.yaml"] = page
    return pages


def _entry(fact: ReviewItem) -> FactEntry:
    return FactEntry(fact.text.strip(), fact.id, fact.category, fact.status, fact.repo, fact.agent)


def _indexed(fact: ReviewItem, path: str, evidence: list[Cited]) -> Indexed:
    category, confidence = fact.category or "fact", fact.confidence or 0.0
    text = fact.text.strip()
    return Indexed(
        fact.id, text, category, fact.repo, fact.agent, fact.status, confidence, path, evidence
    )


def _yaml(page: list[ReviewItem], stamp: str) -> bytes:
    repo, agent = page[0].repo, page[0].agent
    scope = {"repo": repo} if repo else {"agent": agent} if agent else {}
    entries = [
        {
            "fact": DoubleQuotedScalarString(fact.text.strip()),
            "category": fact.category,
            "status": fact.status,
            **({"agent": fact.agent} if repo and fact.agent else {}),
            "id": fact.id,
        }
        for fact in page
    ]
    yaml, stream = YAML(), io.BytesIO()
    yaml.width = 2**20  # One line a fact, for editors and diffs.
    yaml.indent(sequence=4, offset=2)
    yaml.dump({"export": stamp, **scope, "facts": entries}, stream)
    return _GUIDE.encode() + stream.getvalue()
