"""Which part of the code a lesson belongs to, and what to call that part."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from posixpath import basename, dirname

from ledger.projectors.engine.reader import Reading
from ledger.projectors.lessons import LessonRow
from ledger.projectors.paths import from_repo_root, is_in_repo

WHOLE_REPO = ""
MIN_LESSONS = 4
"""A folder with fewer is read with its parent."""
MAIN_SHARE = 0.5
NAME_PARTS = 2

_CONTAINERS = frozenset(["src", "app", "apps", "packages", "cmd", "pkg", "lib", "internal", "main"])
_KNOWN_NAMES = {".github": "CI and GitHub", ".github/workflows": "CI"}
_EDITS = """
    SELECT coalesce(parent, session), coalesce(root, head.cwd), target, count(*)
    FROM tool_calls AS call JOIN live.session_recorded AS head ON session = session_id
    WHERE action = 'edit' AND outcome = 'ok' AND coalesce(call.time <= $until, true)
      AND session IN (SELECT id FROM session_heads WHERE repo = $repo)
    GROUP BY ALL ORDER BY ALL
"""


class Folders:
    """The folders that a repo's conversations edited."""

    def __init__(self, reading: Reading, repo: str, until: datetime | None) -> None:
        self._edited: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for conversation, root, target, edits in reading.execute(_EDITS, repo=repo, until=until):
            if is_in_repo(path := from_repo_root(target, root).replace("\\", "/")):
                self._edited[conversation][dirname(path)] += edits
                self._by_name[basename(path)].add(path)

    def of(self, row: LessonRow) -> str:
        """Where most of the lesson's files are, or else most of its conversation's edits."""
        paths = filter(None, map(self._full_path, row.lesson.files))
        return _main_folder(Counter(map(dirname, paths)) or self._edited[row.conversation])

    def _full_path(self, named: str) -> str | None:
        """People name a file by the end of its path."""
        known = self._by_name[basename(named)]
        found = [named] if named in known else [p for p in known if p.endswith(f"/{named}")]
        if found:
            return found[0] if len(found) == 1 else None
        return named if "/" in named else None


def areas(folders: Iterable[str]) -> Mapping[str, str]:
    """Map each lesson's folder to the deepest one around it that has enough lessons to list."""
    given = Counter(folders)
    counts = given.copy()
    every = {above for folder in given for above in _with_parents(folder)}
    for folder in sorted(every, key=len, reverse=True):
        has_named_parent = not _CONTAINERS.issuperset(folder.split("/")[:-1])
        # A top folder that only one lesson names may be no folder, as in "and/or.py".
        is_doubtful = "/" not in folder and counts[folder] == 1
        if is_doubtful or (counts[folder] < MIN_LESSONS and has_named_parent):
            counts[dirname(folder)] += counts.pop(folder, 0)
    return {
        folder: next((above for above in _with_parents(folder) if counts[above]), WHOLE_REPO)
        for folder in given
    }


def area_name(folder: str) -> str:
    """Such as "Web: file browser" for `apps/web/src/components/file-browser`."""
    if folder == WHOLE_REPO:
        return "Across the repo"
    parts = [part for part in folder.split("/") if part not in _CONTAINERS] or [basename(folder)]
    ends = dict.fromkeys([parts[0], parts[-1]] if len(parts) > NAME_PARTS else parts)
    name = ": ".join(re.sub(r"[-_. ]+", " ", part).strip() for part in ends)
    return _KNOWN_NAMES.get(folder) or name[:1].upper() + name[1:]


def _main_folder(counts: Counter[str]) -> str:
    below: Counter[str] = Counter()
    for folder, count in counts.items():
        below.update(dict.fromkeys(_with_parents(folder), count))
    main = (folder for folder, count in below.items() if count > counts.total() * MAIN_SHARE)
    return max(main, key=len, default=WHOLE_REPO)


def _with_parents(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
