"""How git is started in a repository whose configuration is not trusted."""

import os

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
