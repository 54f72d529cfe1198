"""What git knows of a checkout's past. A plain folder has none."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.parse import read_source
from ledger.analysis.code.parsers.source import Symbol
from ledger.codebase.files import is_vendored_or_sample
from ledger.codebase.git import Git, GitError, literal
from ledger.codebase.history import History
from ledger.codebase.symbols import is_source, outline
from ledger.codebase.trees import CommitTree
from ledger.schemas.findings import digest_of

CHURN_COMMITS = 500
BULK_COMMIT_FILES = 50
DELETION_COMMITS = 3000
SAMPLED_ANCESTORS = (0, 1, 2, 4, 8, 24, 72, 216, 648)
GIT_PROCESSES = 4

_BLAMED_LINE = re.compile(r"(?m)^(\w{8})\w{32,} \d+ (\d+).*\n.*\n.*\nauthor-time (\d+)")


def churn(code: Checkout) -> Counter[str]:
    """How many recent commits changed each file, under any of its names. Sweeps do not count."""
    counts: Counter[str] = Counter()
    now_called: dict[str, str] = {}
    log = _log(code, "churn", f"-{CHURN_COMMITS}", "-M", "--name-status", "--format=%x01")
    for commit in log.split("\x01"):
        fields = iter(commit.strip("\0\n").split("\0"))
        changed = []
        for status, path in zip(fields, fields, strict=False):
            if status.startswith("R"):
                renamed = next(fields)
                now_called[path] = now_called.get(renamed, renamed)
            if status != "R100":
                changed.append(now_called.get(path, path))
        counts.update(changed if len(changed) <= BULK_COMMIT_FILES else ())
    return counts


def deleted_files(code: Checkout) -> set[str]:
    """Return the paths that recent commits deleted or renamed away."""
    options = ("--no-renames", "--diff-filter=D", "--name-only", "--format=")
    log = _log(code, "deleted", f"--max-count={DELETION_COMMITS}", *options)
    return set(filter(None, log.split("\0")))


def once_defined(code: Checkout, names: Collection[str]) -> dict[str, str]:
    """Of these names, those that an earlier commit defined, with the file and commit."""
    if not (code.git and code.head and names):
        return {}
    state = digest_of(code.head, sorted(names))
    search = partial(_in_ancestors, code.git, code.head, names)
    return code.cache.get_or_compute("once-defined", dict[str, str], state, search)


def _in_ancestors(git: Git, head: str, names: Collection[str]) -> dict[str, str]:
    limit = f"--max-count={SAMPLED_ANCESTORS[-1] + 1}"
    line = git.run("rev-list", "--first-parent", limit, head, "--").split()
    sampled = dict.fromkeys(line[min(back, len(line) - 1)] for back in SAMPLED_ANCESTORS)
    found: dict[str, str] = {}
    with git, suppress(GitError):  # A partial clone may lack the old files.
        history = History(git)
        (latest := history.tree(head)).search(names)
        for name in names:
            if defined := latest.symbols_named(name):
                found[name] = f"{defined[0].path} at {head[:8]}"
        # What a later commit has in common with an earlier one has been searched already.
        for later, commit in pairwise(sampled):
            for path in history.changed(later, commit):
                if is_source(path) and not is_vendored_or_sample(path):
                    text = history.tree(commit).text(path)
                    for name in names:
                        if name not in found and outline(path, text, name).definitions:
                            found[name] = f"{path} at {commit[:8]}"
    return found


def last_changed(code: Checkout, symbols: Sequence[tuple[str, Symbol]]) -> list[str]:
    """For each, the day and commit that `git blame` gives its newest line; empty if none does."""
    if not (code.git and code.head):
        return [""] * len(symbols)
    known = code.cache.get("last-changed", dict[str, str]) or {}
    keys = [f"{path} {symbol.full_name} {symbol.digest}" for path, symbol in symbols]
    undated: dict[str, dict[str, Symbol]] = defaultdict(dict)
    for key, (path, symbol) in zip(keys, symbols, strict=True):
        if key not in known:
            undated[path][key] = symbol
    with code.git:
        head = CommitTree(code.git, code.head)
        committed = [_as_committed(code, head, *file) for file in undated.items()]
    with ThreadPoolExecutor(GIT_PROCESSES) as pool:
        for dates in pool.map(partial(_blame, code.git, code.head), undated, committed):
            known |= dates
    code.cache.put("last-changed", {key: known[key] for key in keys if key in known})
    return [known.get(key, "") for key in keys]


def _as_committed(
    code: Checkout, head: CommitTree, path: str, symbols: dict[str, Symbol]
) -> dict[str, Symbol]:
    """Those that are unchanged since the last commit, with the lines that they have there."""
    text = head.text(path)
    if text == code.text(path):
        return symbols
    twins = {twin.digest: twin for twin in read_source(path, text).symbols}
    return {key: twins[each.digest] for key, each in symbols.items() if each.digest in twins}


def _blame(git: Git, head: str, path: str, symbols: dict[str, Symbol]) -> dict[str, str]:
    spans = [f"-L{symbol.line},{symbol.end}" for symbol in symbols.values()]
    try:
        output = git.run("blame", "--line-porcelain", *spans, head, "--", path) if spans else ""
    except GitError:  # A partial clone may lack the old files.
        return {}
    lines = {int(line): (int(time), commit) for commit, line, time in _BLAMED_LINE.findall(output)}
    dates = {}
    for key, symbol in symbols.items():
        if blamed := [lines[at] for at in range(symbol.line, symbol.end + 1) if at in lines]:
            time, commit = max(blamed)
            with suppress(ValueError, OverflowError, OSError):  # git takes any year.
                dates[key] = f"{datetime.fromtimestamp(time, UTC).date()} ({commit})"
    return dates


def commits_since(code: Checkout, time: float) -> list[tuple[int, str]]:
    """The time and subject of each recent commit that was written after `time`."""
    log = _log(code, "subjects", f"--max-count={DELETION_COMMITS}", "--format=%at %s")
    commits = (entry.partition(" ") for entry in log.split("\0"))
    return [(int(at), subject) for at, _, subject in commits if at.isdigit() and int(at) > time]


def symbol_at(code: Checkout, path: str, line: int, time: float) -> str:
    """The name of the innermost definition that held a line then; empty if that is not known."""
    if not (code.git and code.head):
        return ""
    with code.git, suppress(GitError):
        options = ("--max-count=1", f"--min-age={time:.0f}", code.head, "--", literal(path))
        text = CommitTree(code.git, code.git.run("rev-list", *options).strip()).text(path)
        holders = (
            each for each in read_source(path, text).symbols if each.line <= line <= each.end
        )
        return min(((each.length, each.name) for each in holders), default=(0, ""))[1]
    return ""


def has_changed_since(code: Checkout, path: str, symbol: Symbol | None, time: float) -> bool:
    """Whether a commit after `time` wrote a line of the symbol, or else changed the file."""
    if not (code.git and code.head):
        return False
    try:
        if not symbol:  # Unlike blame, the log also shows a commit that only removed lines.
            times = code.git.run("log", "-20", "--format=%at", code.head, "--", literal(path))
            return any(int(written) > time for written in times.split())
        span = f"-L{symbol.line},{symbol.end}"
        output = code.git.run("blame", "--line-porcelain", span, code.head, "--", path)
    except GitError:  # It is not committed yet, or a partial clone lacks the old files.
        return False
    return any(int(written) > time for _, _, written in _BLAMED_LINE.findall(output))


def _log(code: Checkout, name: str, *options: str) -> str:
    if not (code.git and code.head):
        return ""
    run = partial(code.git.run, "log", "-z", "--no-merges", *options)

    def read() -> str:
        try:
            log = run(code.head, "--")
        except GitError:  # Renames cannot be told in a clone that lacks the old files.
            log = run("--no-renames", code.head, "--")
        return log.encode(errors="replace").decode()

    return code.cache.get_or_compute(name, str, code.head, read)
