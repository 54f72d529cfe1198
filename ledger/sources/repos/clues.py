"""Ties folders that are gone, or on another machine, to their repository.

A transcript names only its working folder, but the git commands in it show what was there.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations, product

from msgspec import Struct
from msgspec.structs import replace

from ledger.schemas.conversations import ToolCalled
from ledger.schemas.repos import RepoLinked
from ledger.sources.records import Conversation
from ledger.sources.repos.checkouts import FOLDER_PREFIX, folder_repo, normalise_remote, repo_name
from ledger.text.here_documents import without_here_documents

MAX_COMMITS = 200
MAX_FILES = 100
MAX_COMMAND_CHARS = 20_000
HASH_DIGITS = 7
SUBJECT_CHARS = 24

_TRUNKS = frozenset(["main", "master"])
_SHARED_FOLDER = re.compile(
    r"dir:(?:[A-Za-z]:|/mnt/[a-z])?(?:/|(?:/private)?(?:/var)?/tmp|/root|/(?:home|Users)(?:/[^/]+)?"
    r"(?:/(?:Desktop|Documents|Downloads))?)?"
)
_INSIDE_WORKTREES = re.compile(r"(.+?)/(?:\.\w+/worktrees|\.?worktrees)/")
_FEATURE_BRANCH = re.compile(r"(?!dependabot/|renovate/|release)(?:[^-_/]+[-_/]){2}.")
_SOURCE_FILE = re.compile(r"(?:[^./][^/]*/){2,}[^/]+")
_USES_GIT = re.compile(r"\b(?:git|gh)\s")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'""", re.DOTALL)
_MOVE_OR_QUOTED = re.compile(
    r"(?:\b(?:cd|pushd|Set-Location)\b|\bgit +(?:-c +\S+ +|--[\w-]+ +)*-C) *"
    rf"({_QUOTED.pattern}|[^\s;&|)]*)|{_QUOTED.pattern}",
    re.DOTALL,
)
_OTHER_REPO = re.compile(
    r"--git-dir|GIT_DIR|GH_REPO|--repo\b|\bgh [^;&|\n]* -R|--recurs|\b(?:clone|submodule|subtree)\b"
    r"|\b(?:ssh|docker|podman|kubectl|xargs) |-exec|\bgit +(?:init|remote +(?:add|set-url))\b"
)
_GIT_CALL = re.compile(r"\b(git|gh) +(?:-[cC] +\S+ +|--[\w-]+ +)*([a-z-]+)([^;&|\n]*)")
_TRANSFER = re.compile(r"^(?:To|From) (\S+)\r?\n +[ *+=!0-9a-f-]", re.MULTILINE)
_ORIGIN = re.compile(r"^origin\s+(\S+) \(fetch\)", re.MULTILINE)
_LONE_URL = re.compile(r"\A\s*(\S+)\s*\Z")
_PULL_REQUEST = re.compile(r"^(https://[^/\s]+/[^/\s]+/[^/\s]+)/pull/\d+\s*$", re.MULTILINE)
_ONE_LINE = re.compile(r"^[*|\\/ ]*([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(\S.*)", re.MULTILINE)
_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_IN_FULL = re.compile(r"^commit ([0-9a-f]{40}).*\n(?:\w+: .*\n){1,6}\s*\n {4}(.+)", re.MULTILINE)
_WORKTREE = re.compile(
    r"^(?:worktree (\S.*)|((?:/|[A-Za-z]:).*?\S) +[0-9a-f]{7,40} [\[(].*)$", re.MULTILINE
)


class Clues(Struct, frozen=True):
    """What one session showed about its working folder. Folders are `dir:` identities.

    `origins` are what the folder calls origin, and `remotes` where its pull requests went.
    `made` are the commits that it made itself, and `root` is the top of its checkout.
    """

    folder: str | None = None
    origins: frozenset[str] = frozenset()
    remotes: frozenset[str] = frozenset()
    commits: frozenset[str] = frozenset()
    worktrees: frozenset[str] = frozenset()
    branches: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    made: frozenset[str] = frozenset()
    root: str | None = None

    def after(self, earlier: "Clues") -> "Clues":
        """With what earlier turns showed of the session's repo and root."""
        origins, remotes = self.origins | earlier.origins, self.remotes | earlier.remotes
        return replace(self, origins=origins, remotes=remotes, root=earlier.root or self.root)


class _Tie(Struct, frozen=True):
    folder: str
    other: str
    reason: str


def find_clues(conversation: Conversation) -> Clues:
    """Collect what the session's own git commands printed while in its working folder."""
    session = conversation.session
    if not session.cwd:
        return Clues()
    folder = folder_repo(session.cwd)
    seen: dict[str, list[str]] = defaultdict(list)
    if session.remote:
        seen["origin"].append(session.remote)
    for call in _git_calls_in(folder, conversation):
        for kind, findings in _shown_by(call):
            seen[kind] += findings
    worktrees = frozenset(map(folder_repo, seen["worktree"]))
    return Clues(
        folder,
        origins=frozenset(filter(None, map(normalise_remote, seen["origin"]))),
        remotes=frozenset(filter(None, map(normalise_remote, seen["remote"]))),
        commits=frozenset(list(dict.fromkeys(seen["commit"]))[:MAX_COMMITS]),
        worktrees=worktrees if folder in worktrees else frozenset(),
        branches=frozenset([session.branch] if session.branch else []),
        files=_source_files(session.cwd, conversation),
        made=frozenset(seen["made"][:MAX_COMMITS]),
        root=next((top for top in seen["root"] if f"{folder}/".startswith(f"dir:{top}/")), None),
    )


def _source_files(cwd: str, conversation: Conversation) -> frozenset[str]:
    """Files that the session used, deep enough in the tree that not every project has them."""
    paths = dict.fromkeys(
        turn.target.removeprefix(cwd).replace("\\", "/")[1:]
        for turn in conversation.turns
        if isinstance(turn, ToolCalled) and turn.action in ("read", "edit")
        if turn.outcome == "ok" and turn.target.startswith((f"{cwd}/", f"{cwd}\\"))
    )
    return frozenset(list(filter(_SOURCE_FILE.fullmatch, paths))[:MAX_FILES])


def _git_calls_in(folder: str, conversation: Conversation) -> Iterator[ToolCalled]:
    """The calls that ran git in `folder`, with quoted text taken out of their commands."""
    shell_folder = folder
    for call in conversation.turns:
        if not isinstance(call, ToolCalled) or call.action != "run":
            continue
        command = call.target[:MAX_COMMAND_CHARS]
        uses_git = ("git" in command or "gh " in command) and _USES_GIT.search(command)
        if not uses_git and call.cwd:
            continue
        command = without_here_documents(command)
        # Where the host records no folder for a call, an earlier `cd` may still hold.
        shell_folder = folder_repo(call.cwd) if call.cwd else shell_folder
        visited = {shell_folder} if not command.startswith("cd ") else set()
        for move in _MOVE_OR_QUOTED.finditer(command):
            if move[1] is None:
                continue
            goal = move[1].strip("\"'") or "~"
            goal = folder_repo(posixpath.join(shell_folder.removeprefix(FOLDER_PREFIX), goal))
            visited.add(goal)
            shell_folder = shell_folder if move[0].startswith("git") else goal
        command = _QUOTED.sub("_", command)
        if uses_git and visited == {folder} and not _OTHER_REPO.search(command):
            yield replace(call, target=command)


def _shown_by(call: ToolCalled) -> Iterator[tuple[str, list[str]]]:
    """Each kind of clue, looked for only in the output of a command that prints that kind."""
    commands = [(tool, verb, rest.split()) for tool, verb, rest in _GIT_CALL.findall(call.target)]
    transfers = [words for _, verb, words in commands if verb in ("push", "pull", "fetch")]
    if transfers and not any("--all" in words for words in transfers):
        peers = {next((w for w in words if w[0] not in "-2>"), "origin") for words in transfers}
        # Any other remote may be a different project that this one borrows from.
        if peers == {"origin"}:
            yield "origin", _TRANSFER.findall(call.output)
    for tool, verb, words in commands:
        if tool == "gh":
            if words[:1] == ["create"] and verb == "pr":
                yield "remote", _PULL_REQUEST.findall(call.output)
        elif words[-2:] == ["get-url", "origin"] or words[-1:] == ["remote.origin.url"]:
            yield "origin", _LONE_URL.findall(call.output) if call.outcome == "ok" else []
        elif verb == "remote":
            yield "origin", _ORIGIN.findall(call.output)
        elif verb == "worktree" and words[:1] == ["list"]:
            yield "worktree", ["".join(path).strip() for path in _WORKTREE.findall(call.output)]
        elif verb in ("commit", "cherry-pick", "revert"):
            yield "commit", _commits(_COMMITTED, call.output)
            yield "made", _commits(_COMMITTED, call.output)
        elif verb == "rev-parse" and words[:1] == ["--show-toplevel"]:
            yield "root", _LONE_URL.findall(call.output)
        elif verb == "log":
            yield "commit", _commits(_ONE_LINE, call.output) + _commits(_IN_FULL, call.output)


def _commits(pattern: re.Pattern[str], output: str) -> list[str]:
    """Seven digits can be alike by chance, but not with the subject too."""
    return [
        f"{digits[:HASH_DIGITS]} {subject[:SUBJECT_CHARS].strip()}"
        for digits, subject in pattern.findall(output)
    ]


def link_folders(clues: Iterable[Clues]) -> list[RepoLinked]:
    """Link each folder to its own remote, else to the remote or main folder of its relatives."""
    clues = list(clues)
    sessions, merged = Counter(clue.folder for clue in clues), by_folder(clues)
    # A folder that has held several projects would tie them all together.
    known = {
        folder: clue
        for folder, clue in merged.items()
        if len(clue.remotes) <= 1 and not is_shared_folder(folder)
    }
    remotes = {folder: remote for folder, clue in known.items() for remote in clue.remotes}
    targets = {folder: (remote, "git showed this remote") for folder, remote in remotes.items()}
    firm = [tie for tie in _ties_by_git(known) if tie.other in known or tie.other not in merged]
    likely = [*_ties_by_place(known, remotes), *_ties_by_work(known, remotes)]
    # Where the likely ties would join two remotes, the firm ones alone get a second try.
    for ties in (firm + likely, firm):
        for family in _families(ties):
            repos = {remotes[folder] for folder in family if folder in remotes}
            if len(repos) <= 1:
                busiest = min(family, key=lambda folder: (-sessions[folder], folder))
                repo = repos.pop() if repos else busiest
                for folder in family.keys() - {repo}:
                    targets.setdefault(folder, (repo, family[folder]))
    return [
        RepoLinked(folder, repo, reason, key=f"{folder} -> {repo}")
        for folder, (repo, reason) in sorted(targets.items())
    ]


def is_shared_folder(folder: str) -> bool:
    """Whether it is a place such as a home or `/tmp`, where work on any project may be done."""
    return _SHARED_FOLDER.fullmatch(folder) is not None


def by_folder(clues: Iterable[Clues]) -> dict[str, Clues]:
    """Merge the clues of the sessions that ran in each folder."""
    sessions: dict[str, list[Clues]] = defaultdict(list)
    for clue in clues:
        if clue.folder:
            sessions[clue.folder].append(clue)
    return {folder: _merge(folder, own) for folder, own in sorted(sessions.items())}


def _merge(folder: str, sessions: list[Clues]) -> Clues:
    """All that is known of a folder. Its `remotes` are its origins, if any were seen."""
    union = {
        field: frozenset().union(*(getattr(clue, field) for clue in sessions))
        for field in Clues.__struct_fields__[1:-1]
    }
    return replace(Clues(folder), **union | {"remotes": union["origins"] or union["remotes"]})


def _ties_by_git(known: dict[str, Clues]) -> Iterator[_Tie]:
    seen_in: dict[str, list[str]] = defaultdict(list)
    for folder, clue in known.items():
        for other in sorted({other for commit in clue.commits for other in seen_in[commit]}):
            if not may_be_copies(clue, known[other]):
                yield _Tie(folder, other, "shares commits")
        for commit in clue.commits:
            seen_in[commit].append(folder)
        for other in sorted(clue.worktrees):
            if not is_shared_folder(other):
                yield _Tie(folder, other, "git listed it as a worktree")


def may_be_copies(one: Clues, other: Clues) -> bool:
    """Whether common commits could be a starter's, from which two projects went their own ways.

    Clones of one project mostly share a name, and its worktrees cannot share a branch.
    """
    names = [
        {repo_name(name).lower() for name in (c.folder or "", *c.remotes)} for c in (one, other)
    ]
    # Such as `shop` and `shop-2`.
    akin = (re.match(rf"{re.escape(min(pair))}(?![a-z])", max(pair)) for pair in product(*names))
    return (
        bool(one.branches & other.branches & _TRUNKS)
        and not any(akin)
        and not any(map(_FEATURE_BRANCH.match, one.branches & other.branches))
        and not (one.made | other.made) & one.commits & other.commits
    )


def _ties_by_place(known: dict[str, Clues], remotes: dict[str, str]) -> Iterator[_Tie]:
    """Worktrees kept inside their checkout, and clones kept under `owner/name`."""
    by_full_name: dict[str, dict[str, str]] = defaultdict(dict)
    for folder, remote in remotes.items():
        by_full_name[_last_two(remote)][remote] = folder
    for folder in sorted(known.keys() - remotes.keys()):
        inside = _INSIDE_WORKTREES.match(folder)
        outer = known.get(inside[1]) if inside else None
        if outer and outer.folder and (outer.branches or outer.commits or outer.remotes):
            yield _Tie(folder, outer.folder, "a worktree inside its checkout")
        elif len(clones := by_full_name[_last_two(folder)]) == 1:
            (clone,) = clones.values()
            yield _Tie(folder, clone, "its path ends in the remote's owner and name")


def _last_two(identity: str) -> str:
    return "/".join(identity.lower().split("/")[-2:])


def _ties_by_work(known: dict[str, Clues], remotes: dict[str, str]) -> Iterator[_Tie]:
    """Two projects can share a name, a feature branch or a source file, but hardly all three."""
    on_branch: dict[str, list[str]] = defaultdict(list)
    names = {}
    for folder, clue in known.items():
        names[folder] = set(map(repo_name, (folder, remotes.get(folder, folder), *clue.branches)))
        for branch in filter(_FEATURE_BRANCH.match, clue.branches):
            on_branch[branch].append(folder)
    for folders in on_branch.values():
        for folder, other in permutations(folders, 2):
            if repo_name(folder) in names[other] and known[folder].files & known[other].files:
                yield _Tie(folder, other, "shares a name, a feature branch and source files")


def _families(ties: list[_Tie]) -> Iterator[dict[str, str]]:
    """Each group of connected folders, with the reason that each one belongs."""
    relatives: dict[str, set[str]] = defaultdict(set)
    reasons: dict[str, str] = {}
    for tie in ties:
        if tie.folder != tie.other:
            for folder, other in permutations((tie.folder, tie.other)):
                relatives[folder].add(other)
                reasons.setdefault(folder, tie.reason)
    while relatives:
        family: dict[str, str] = {}
        waiting = [next(iter(relatives))]
        while waiting:
            folder = waiting.pop()
            family[folder] = reasons[folder]
            waiting += relatives.pop(folder, ())
        yield family
