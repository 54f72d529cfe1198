"""Runs git in a repository whose configuration is not trusted.

A repository can name programs for git to run: pagers, file monitors, diff drivers, signature
checkers, transports and content filters. All but filters are switched off here. Filters have no
switch, so commands that compare the working tree (`status`, `diff`, `ls-files -m`) are not offered,
and `blame` must end its options with the id of a commit.
"""

import codecs
import os
import re
import subprocess
from pathlib import Path
from typing import IO, Self

from ledger.errors import LedgerError, NotFoundError
from ledger.sources.repos.checkouts import GitCheckout, find_checkout
from ledger.sources.repos.git import guarded_git

TIMEOUT_SECONDS = 120

_NO_DRIVERS = ("--no-ext-diff", "--no-textconv", "--no-color")
_COMMANDS = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "cat-file": (),
    "check-ignore": (),
    "diff-index": ("--cached", *_NO_DRIVERS),
    "diff-tree": _NO_DRIVERS,
    "for-each-ref": (),
    "grep": ("--no-textconv", "--no-color", "--no-recurse-submodules", "--no-line-number"),
    "log": (*_NO_DRIVERS, "--no-show-signature", "--format=%H"),
    "ls-files": (),
    "ls-tree": (),
    "merge-base": (),
    "rev-list": (),
    "rev-parse": (),
    "worktree": ("list",),
}
_FILTERING = frozenset({"--filters", "--textconv", "--modified", "-m", "--contents"})
_COMMIT_ID = re.compile("[0-9a-f]{40,64}")
_SETTINGS = (
    "core.bigFileThreshold=2m",  # Larger files are not diffed.
    "grep.column=false",
    "log.follow=false",
)


class GitError(LedgerError):
    """git is missing, or could not read the repository."""


class Git:
    """Read-only git for the checkout at `root`. Use it in a `with` block if you read blobs.

    `index` is another index file than the checkout's own, such as git gives to a commit's hooks.
    """

    def __init__(self, root: Path, index: str | None = None) -> None:
        self.root = root
        self._git, environment = guarded_git("-C", str(root), f"--work-tree={root}")
        self._environment = environment | ({"GIT_INDEX_FILE": index} if index else {})
        self._reader: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def run(
        self, command: str, *arguments: str, stdin: str = "", into: IO[bytes] | None = None
    ) -> str:
        """The output, unless that goes `into` a file. Status 1 is how git says it found nothing."""
        try:
            done = subprocess.run(
                self._line(command, *arguments),
                input=os.fsencode(stdin),
                env=self._environment,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=TIMEOUT_SECONDS,
            )
        except FileNotFoundError:
            raise GitError("git is not installed.", "Install it, and try again.") from None
        except subprocess.TimeoutExpired:
            raise self._failure(command, f"no answer in {TIMEOUT_SECONDS} seconds") from None
        if done.returncode not in (0, 1):
            raise self._failure(command, done.stderr.decode(errors="replace"))
        return os.fsdecode(done.stdout or b"")

    def fields(self, command: str, *arguments: str, stdin: str = "") -> list[str]:
        """The output of a command that takes `-z`, so that any file name survives."""
        return self.run(command, "-z", *arguments, stdin=stdin).split("\0")[:-1]

    def blob(self, name: str, max_bytes: int) -> bytes:
        """The content of an object id or `commit:path`; empty if it is absent or too large."""
        if "\n" in name:
            return b""
        if self._reader is None:
            self._reader = subprocess.Popen(
                self._line("cat-file", "--batch"),
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(os.fsencode(f"{name}\n"))
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        is_found = bool(header) and header[-1].isdigit()
        # In a partial clone, git exits with no header when it may not fetch.
        if not header or (is_found and int(header[-1]) > max_bytes):
            self._reader.kill()
            self.__exit__()
            return b""
        content = self._reader.stdout.read(int(header[-1]) + 1) if is_found else b""
        return content[:-1] if header[1] == b"blob" else b""

    def _line(self, command: str, *arguments: str) -> list[str]:
        options = arguments[: arguments.index("--")] if "--" in arguments else arguments
        blames_work_tree = command == "blame" and not _COMMIT_ID.fullmatch("".join(options[-1:]))
        if command not in _COMMANDS or blames_work_tree or not _FILTERING.isdisjoint(options):
            raise ValueError(f"git {command} {' '.join(options)} may run the repository's programs")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        return [*self._git, *settings, command, *_COMMANDS[command], *arguments]

    def _failure(self, command: str, cause: str) -> GitError:
        cause = cause.strip().partition("\n")[0].removeprefix("fatal: ").rstrip(".")
        return GitError(
            f"git {command} failed in {self.root}: {cause}.", "See whether `git log` works there."
        )


def literal(path: str) -> str:
    """A pathspec for just this path, whatever characters it has."""
    return f":(literal){path}"


def unquoted(path: str) -> str:
    """A path as it is on disk. In a diff, git quotes unusual bytes as C does."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.escape_decode(os.fsencode(path[1:-1]))[0])


def checkout_at(folder: str | os.PathLike[str]) -> GitCheckout:
    """The checkout that holds a folder which someone has named."""
    if found := find_checkout(Path(folder).expanduser()):
        return found
    raise NotFoundError(
        f"{os.path.abspath(folder)} is not in a git checkout.", "Run this in one, or name one."
    )
