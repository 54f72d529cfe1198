"""Files that agents look for under the wrong name, and where they really are."""

import posixpath
import re
from collections.abc import Iterator

from ledger.memory.harvest.call_sequence import ObservedCall, RuleMatch
from ledger.schemas.facts import Cue
from ledger.sources.repos.places import absolute

MAX_NAMED_FILES = 3

_ENTRY_FILES = ("index", "mod", "__init__")
_MISSING = r"(?:file|path|directory) (?:does not exist|not found)|no such file or directory"
_READERS = ("cat", "head", "tail", "sed", "nl", "wc", "grep", "rg", "bat")
_PLAIN_PATH = r"[\w.@+/\[\]()-]+"


def find(call: ObservedCall) -> Iterator[RuleMatch]:
    found = call.complaint(_MISSING, "not exist", "not found", "no such file")
    if not found or "spawn" in call.lowered:
        return
    missing = [
        path
        for path in _paths(call)
        if call.turn.action != "run" or posixpath.basename(path) in call.quote(found)[1]
    ]
    if len(missing) != 1 or "node_modules/" in missing[0] or _appears(call, wrong := missing[0]):
        return
    fix = _real_file(call, wrong)
    # A path cue fits any path that ends so, and must not fit the real file.
    ends_alike = fix is not None and fix[1].endswith(f"/{wrong}")
    if ends_alike and call.turn.action == "run":
        return
    if fix:
        text = f"There is no `{wrong}`; the file is `{fix[1]}`."
    elif call.turn.action == "search" and (above := _searched_above(call, wrong)):
        text, fix = f"There is no `{wrong}`; look in `{above[1]}/`.", above
    elif _was_a_guess(call):
        text = f"There is no `{wrong}`; {_advice(call, posixpath.dirname(wrong))}."
    else:
        return
    yield RuleMatch(
        rule="wrong-path",
        subject=f"path:{wrong}",
        text=text,
        weight=0.6 if fix else 0.3,
        quotes=[call.quote(found), *([(fix[0].turn, fix[0].turn.target)] if fix else [])],
        cues=() if ends_alike else (Cue("path", (wrong,)),),
    )


def ignored(call: ObservedCall) -> Iterator[RuleMatch]:
    """A path that the agent tried to stage, and that the repo keeps out of git."""
    found = call.complaint(r"ignored by one of your \.gitignore files:\s+(\S+)$", ".gitignore")
    if not found or not re.fullmatch(_PLAIN_PATH, path := found[1]):
        return
    adds = (step for step in call.steps if step.name == ["git", "add"] and step.folder is not None)
    added = (posixpath.join(step.folder or "", word) for step in adds for word in step.words)
    if any(f"{word}/".startswith(f"{path}/") for word in added):
        yield RuleMatch(
            rule="ignored-path",
            subject=f"ignored:{path}",
            text=f"`{path}` is ignored by git: leave it out of `git add`.",
            weight=0.45,
            quotes=[call.quote(found)],
            cues=(Cue("command", ("git", "add", f"{path}*")),),
        )


def _paths(call: ObservedCall) -> list[str]:
    """The repo's files and folders that a call was to read."""
    turn, trail = call.turn, call.trail
    # Away from these, a relative path that fails says only that the agent lost its place.
    homes = {"": trail.root, trail.folder(trail.start): trail.start}
    folder = homes.get(trail.relative(turn.cwd or trail.start))
    if turn.action == "run":
        named = [
            absolute(step.words[-1], homes[step.folder])
            for step in call.steps
            if step.words[0] in _READERS and step.folder is not None and step.folder in homes
            if re.search(r"\w\.\w+$|/", step.words[-1])
        ]
    elif turn.action == "search":
        named = re.findall(r'"(?:path|dir_path)": ?"([^"]+)"', turn.input)
    else:
        named = [turn.target] if turn.action == "read" else []
    whole = (absolute(path, folder or "") for path in named)
    paths = (trail.relative(path) for path in whole if path.startswith("/") or path[1:2] == ":")
    return [
        path for path in paths if path and re.fullmatch(_PLAIN_PATH, path) and trail.portable(path)
    ]


def _appears(call: ObservedCall, path: str) -> bool:
    """Whether the file exists at some other point: it was about to be made, or had been moved."""
    name = posixpath.basename(path)
    for other in call.nearby():
        turn = other.turn
        if turn.outcome != "ok" or name not in turn.target:
            continue
        if turn.action in ("read", "edit"):
            if f"{call.trail.relative(turn.target)}/".startswith(f"{path}/"):
                return True
        elif turn.action == "run" and re.search(
            r"\b(?:mkdir|touch|mv|cp|rm|tee)\b| > ", turn.target
        ):
            return True
    return False


def _real_file(call: ObservedCall, wrong: str) -> tuple[ObservedCall, str] | None:
    folder, name = posixpath.split(wrong)
    stem = posixpath.splitext(name)[0]
    for later in call.following():
        turn = later.turn
        if turn.outcome != "ok":
            continue
        read = _paths(later) if turn.action in ("read", "run") and stem in turn.target else []
        for path in read:
            other_folder, other = posixpath.split(path)
            other_stem = posixpath.splitext(other)[0]
            if other_folder == folder:
                same = _spelling(other_stem) == _spelling(stem)
            else:
                # Many files are called `index.ts` or `mod.rs`, so the folders must be akin too.
                ours, theirs = set(folder.split("/")) - {""}, set(other_folder.split("/")) - {""}
                same = other == name and (ours <= theirs or theirs <= ours)
                same = same or (other_folder == f"{folder}/{stem}" and other_stem in _ENTRY_FILES)
            if same and path != wrong:
                return later, path
    return None


def _spelling(stem: str) -> str:
    return stem.lower().replace("-", "").replace("_", "").rstrip("s")


def _searched_above(call: ObservedCall, wrong: str) -> tuple[ObservedCall, str] | None:
    """The same search, repeated with success in the folder above."""
    parent = posixpath.dirname(wrong)
    for later in call.following():
        same = later.turn.target == call.turn.target and later.turn.outcome == "ok"
        if same and parent in _paths(later):
            return later, parent
    return None


def _advice(call: ObservedCall, folder: str) -> str:
    """Names the files of a small folder, if the next search listed it."""
    for later in call.following(2):
        turn = later.turn
        lists_all = re.search(r"(?:^|/)\*(?:\.\w+)?$", turn.target) and turn.action == "search"
        if lists_all and turn.outcome == "ok" and turn.output_chars <= len(turn.output):
            listed = [posixpath.split(call.trail.relative(p) or "") for p in turn.output.split()]
            plain = all(at == folder and re.fullmatch(r"[\w.-]{1,40}", n) for at, n in listed)
            if plain and 0 < len(listed) <= MAX_NAMED_FILES:
                return "that folder has " + ", ".join(sorted(f"`{name}`" for _, name in listed))
    return "list the folder before guessing a name in it"


def _was_a_guess(call: ObservedCall) -> bool:
    """Whether the agent went on to search, as it would not after checking for an optional file."""
    return any(later.turn.action == "search" for later in call.following(2))
