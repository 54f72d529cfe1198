"""The files of a repo that can be blamed on this machine, those that agents edited most first."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ledger.codebase.git import Git
from ledger.memory.blame.scope import may_be, repo_of
from ledger.projectors.briefing import repo_names
from ledger.projectors.paths import from_repo_root, is_in_repo
from ledger.sources.repos.checkouts import find_checkout
from ledger.sources.repos.names import visits
from ledger.store import Store, scopes

MIN_EDITED_FILES = 2  # One name in common, such as README.md, says nothing.

_EDITED = """
    SELECT DISTINCT target, coalesce(root, head.cwd), coalesce(head.parent, head.id)
    FROM tool_calls JOIN session_heads AS head ON head.id = session_id
    JOIN (SELECT id AS event, root FROM live.session_recorded) USING (event)
    WHERE action = 'edit' AND outcome = 'ok' AND repo = $repo
"""


class TrackedFile(Struct, frozen=True):
    """`sessions` counts the conversations that edited it."""

    path: str
    sessions: int


class TrackedFiles(Struct, frozen=True):
    """`checkout` is None if the repo has none on this machine that the ledger knows of."""

    checkout: str | None
    files: list[TrackedFile]


def tracked_files(store: Store, *, repo: scopes.Repo = scopes.HERE) -> TrackedFiles:
    """List the files in a checkout of `repo`: the current one, or else the one last seen.

    Failing both, the current checkout serves if it seems to be a copy under another name, as a
    clone of a local mirror or a fork is.
    """
    with store.read() as reading:
        names = repo_names(reading)
        scope = scopes.resolve(repo, names)
        edits = reading.execute(_EDITED, repo=scope)
    editors: dict[str, set[str]] = defaultdict(set)
    for target, folder, session in edits:
        editors[from_repo_root(target, folder)].add(session)
    own = visits(name for name, known in names.items() if known == scope)
    folders = [os.getcwd(), *(visit.folder for visit in sorted(own, key=lambda v: -v.seen))]
    checkouts = filter(None, (find_checkout(Path(f)) for f in folders if os.path.isdir(f)))
    if known := next((c for c in checkouts if repo_of(c, names) == scope), None):
        return _listed(known.root, editors)
    here = find_checkout(Path.cwd())
    if here and scope and may_be(here, repo_of(here, names), scope):
        found = _listed(here.root, editors)
        shared = sum(file.sessions > 0 for file in found.files)
        if shared >= max(MIN_EDITED_FILES, sum(map(is_in_repo, editors)) / 2):
            return found
    return TrackedFiles(None, [])


def _listed(root: Path, editors: Mapping[str, set[str]]) -> TrackedFiles:
    with Git(root) as git:
        files = [TrackedFile(path, len(editors.get(path, ()))) for path in git.fields("ls-files")]
    return TrackedFiles(str(root), sorted(files, key=lambda file: -file.sessions))
