"""Paths as another reader of the same repo would know them."""

import re

_HOME_FOLDER = (
    r"(?<![\w.])(?:(?:/Users/|/home/|[A-Za-z]:[\\/]+Users[\\/]+)[^/\\\s]+|/root(?![\w.-]))"
)


def from_repo_root(text: str, cwd: str | None) -> str:
    """The text without the folder that the session ran in, and without anyone's home folder."""
    root = (cwd or "").rstrip("/\\")
    if root and root in text:
        # Only where a path starts: a session in `/app` may edit `/app/src/app/page.tsx`.
        text = re.sub(rf"(?<![\w.)\]~-]){re.escape(root)}[/\\]", "", text)
    return re.sub(_HOME_FOLDER, "~", text) if names_a_home(text) else text


def names_a_home(text: str) -> bool:
    """Return whether the text contains a path in a user's home folder."""
    # A pattern that opens with a look behind is tried at every character, and `in` is not.
    may_name = "Users" in text or "/home/" in text or "/root" in text
    return may_name and re.search(_HOME_FOLDER, text) is not None


def is_in_repo(path: str) -> bool:
    """Return whether the path is relative, and does not start with `..`."""
    return not re.match(r"[/\\~]|[A-Za-z]:|\.\.", path)
