"""How git is started in a repository whose configuration is not trusted."""

import os
from pathlib import Path

_SETTINGS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_ENVIRONMENT = {
    # A partial clone fetches what it lacks, through programs that its config may name.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}


def guarded_git(*options: str) -> tuple[list[str], dict[str, str]]:
    """The words to put before a git command, and its environment.

    Git then starts no pager, file monitor, hook or transport, and no inherited `GIT_` variable
    sends it to another repository than `options` name.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return ["git", "--no-pager", *_SETTINGS, *options], inherited | _ENVIRONMENT


def may_be_tracked(file: Path) -> bool:
    """Also true in a checkout that git refuses to read."""
    import subprocess

    if not any(os.path.exists(folder / ".git") for folder in file.parents):
        return False
    command, environment = guarded_git("-C", str(file.parent), "--icase-pathspecs")
    asked = [*command, "ls-files", "--error-unmatch", "--", file.name]
    try:
        return subprocess.run(asked, env=environment, capture_output=True).returncode != 1
    except OSError:
        return True
