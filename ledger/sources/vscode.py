"""Where VS Code and its forks note a workspace's folder."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

from ledger.sources.decoding import ANYTHING, json_document
from ledger.sources.inputs import Input
from ledger.text.values import nested


def workspace_folder(description: Input | None) -> str | None:
    """From a `workspace.json`. A workspace of several folders counts as that of its file."""
    described = json_document(description, ANYTHING, [])
    return path_of(nested(described, "folder")) or (
        path_of(nested(described, "workspace")).rpartition("/")[0] or None
    )


def path_of(uri: Any) -> str:
    """The path in a URI, which is a string or an object. Empty if there is none."""
    path = unquote(urlsplit(uri).path) if isinstance(uri, str) else nested(uri, "path")
    return re.sub(r"^/(?=\w:)", "", path) if isinstance(path, str) else ""
