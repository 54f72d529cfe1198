"""Which files belong to a knowledge folder. Every ingest asks, so this imports no parser."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ledger.sources.inputs import Input, find_inputs

INDEX = "index.json"
SECTIONS = ("global", "repos", "agents")
YAML_SUFFIXES = (".yaml", ".yml")
MARKDOWN_SUFFIXES = (".md", ".markdown")

Files = dict[str, Input]
"""A folder's index and pages, by their paths within it."""


def find_folders(inputs: Sequence[Input], named: Sequence[Path]) -> dict[str, Files]:
    """The knowledge folders that hold any of `inputs`, each whole, by name.

    One has an index beside its sections. A folder that the user `named` needs none, if the
    sections are its only subfolders.
    """
    folders: dict[str, Files] = defaultdict(dict)
    for input in inputs:
        if input.place.name == INDEX and any(map(input.listing, SECTIONS)):
            folders[input.name.removesuffix(INDEX).rstrip("/")][INDEX] = input
        elif path := _path_beside_index(input):
            folders[input.name.removesuffix(path).rstrip("/")][path] = input
    for root in (Path(os.path.abspath(path)) for path in named):
        if root.is_dir() and _holds_only_sections(root):
            folders[str(root)] = {}
    # An edit can be told from a deletion only with the whole folder in view.
    whole = {
        name: files_in(Path(name)) if os.path.isdir(name) else f for name, f in folders.items()
    }
    return {name: files for name, files in whole.items() if files}


def files_in(root: Path) -> Files:
    parts = [root / name for name in (INDEX, *SECTIONS) if (root / name).exists()]
    found = {
        input.path.relative_to(os.path.abspath(root)).as_posix(): input
        for input in find_inputs(parts)
        if input.member is None
    }
    return {path: input for path, input in found.items() if path == INDEX or _is_page(path)}


def _holds_only_sections(root: Path) -> bool:
    """A lone `repos` or `agents` is common enough, and counts only with YAML right in it."""
    inner = {e.name for e in os.scandir(root) if e.is_dir() and not e.name.startswith(".")}
    if not inner <= set(SECTIONS):
        return False
    names = (name.lower() for section in inner - {"agents"} for name in os.listdir(root / section))
    return len(inner) > 1 or any(name.endswith(YAML_SUFFIXES) for name in names)


def _is_page(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return name.endswith(YAML_SUFFIXES + MARKDOWN_SUFFIXES) and not name.startswith(
        (".", "readme.")
    )


def _path_beside_index(input: Input) -> str | None:
    if _is_page(input.name):
        parts = input.place.parts
        for depth, folder in enumerate(reversed(parts[:-1]), 1):
            if folder in SECTIONS and input.sibling("../" * depth + INDEX):
                return "/".join(parts[-depth - 1 :])
    return None
