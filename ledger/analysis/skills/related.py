"""What usually changes with a file."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from ledger.codebase.git import Git
from ledger.codebase.history import History
from ledger.errors import InvalidInputError, NotFoundError
from ledger.projectors import commits
from ledger.projectors.briefing import repo_names
from ledger.projectors.cochange import CoChanges, Companion
from ledger.sources.repos.checkouts import GitCheckout, find_checkout
from ledger.store import Point, Store, scopes

DEFAULT_COMPANIONS = 5
FORGOTTEN_CONFIDENCE = 0.35


def related(
    store: Store,
    files: Sequence[str | os.PathLike[str]] = (),
    *,
    repo: scopes.Repo = scopes.HERE,
    staged: bool = False,
    limit: int = DEFAULT_COMPANIONS,
    at: Point | None = None,
) -> dict[str, list[Companion]]:
    """Return, for each file, those that usually change with it, by the history that `mine` read.

    A path starts at the current folder if that is in the repo, and else at the repo's top.
    `staged` adds the files staged for a commit, and keeps only what that probably lacks.
    """
    given = [
        os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)
    ]
    if not (given or staged):
        raise InvalidInputError("No file was named.", "Name one, or give --staged.")
    if repo == scopes.HERE and given and (os.path.isabs(given[0]) or not find_checkout(Path())):
        repo = found.root if (found := _checkout_of(Path(given[0]).absolute())) else repo
    with store.read(at) as reading:
        names = repo_names(reading)
        identity = scopes.resolve(repo, names)
        past = commits.load(reading, identity) if identity else None
    if past is None:
        raise NotFoundError(
            f"The history of {identity or 'this folder'} has not been mined.",
            "Run `ledger mine` in its checkout, or give --repo.",
        )
    near = (find_checkout(Path(folder).expanduser()) for folder in (repo, scopes.HERE))
    checkout = next((c for c in near if c and scopes.resolve(c.root, names) == identity), None)
    paths = {_text(file): _text(_path_in_repo(file, checkout, past.files)) for file in given}
    model = CoChanges(past)
    if not staged:
        return {file: model.companions(path)[:limit] for file, path in paths.items()}
    paths |= {path: path for path in map(_text, _staged(checkout))}
    changed = {past.renames.get(path, path) for path in paths.values()}
    return {
        file: [
            companion
            for companion in model.companions(path)
            if companion.path not in changed and companion.confidence >= FORGOTTEN_CONFIDENCE
            if not companion.by_bots
        ][:limit]
        for file, path in paths.items()
    }


def _text(path: str) -> str:
    """As the log spells a name that is not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _checkout_of(file: Path) -> GitCheckout | None:
    return next((find_checkout(folder) for folder in file.parents if folder.is_dir()), None)


def _path_in_repo(file: str, checkout: GitCheckout | None, known: set[str]) -> str:
    plain = posixpath.normpath(file)
    whole = Path(os.path.realpath(Path(file).absolute().parent), Path(file).name)
    if os.path.isabs(file):
        checkout = _checkout_of(whole)
    if not checkout or not whole.is_relative_to(checkout.root):
        return plain
    inside = whole.relative_to(checkout.root).as_posix()
    return plain if plain in known and inside not in known and not whole.exists() else inside


def _staged(checkout: GitCheckout | None) -> list[str]:
    if checkout is None:
        raise NotFoundError("--staged needs a checkout.", "Run it in one, or give it as --repo.")
    # `git commit -a` gives its hooks an index of its own.
    index = os.environ.get("GIT_INDEX_FILE")
    git = Git(checkout.root, index and os.path.join(checkout.root, index))
    if head := History(git).head:
        return git.fields("diff-index", "--name-only", "--no-renames", head, "--")
    return git.fields("ls-files")
