"""The few settings of git and SSH that say where a remote is. No program is started."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 4_000_000
MAX_INCLUDE_DEPTH = 3


class Setting(NamedTuple):
    section: str
    subsection: str
    key: str
    value: str


def read_text(path: Path) -> str:
    """Empty unless it is a readable regular file: opening a pipe would hang a hook."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            text = file.read(min(os.path.getsize(path), MAX_FILE_BYTES))
    except OSError:
        return ""
    return os.fsdecode(text).removeprefix("\ufeff").replace("\0", "")


def remote_urls(git_dir: Path) -> list[str]:
    """The first URL of each remote: origin, then upstream, then in the order written."""
    urls: dict[str, str] = {}
    for section, name, key, value in _settings(git_dir / "config", git_dir):
        if (section, key) == ("remote", "url") and value:
            urls.setdefault(name, value)
    names = sorted(urls, key=lambda name: (name != "origin", name != "upstream"))
    return [urls[name] for name in names]


def rewritten(url: str, git_dir: Path) -> str:
    """The URL after the longest `insteadOf` rule that fits it."""
    home = Path(os.path.expanduser("~"))
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    files = [Path(chosen)] if chosen else [folder / "git/config", home / ".gitconfig"]
    rules = [
        (start, base)
        for file in (*files, git_dir / "config")
        for section, base, key, start in _settings(file, git_dir)
        if (section, key) == ("url", "insteadof") and url.startswith(start)
    ]
    start, base = max(rules, key=lambda rule: len(rule[0]), default=("", ""))
    return base + url.removeprefix(start)


def ssh_host(alias: str) -> str:
    """The `HostName` that the user's SSH settings give a host, else the host itself."""
    applies = True
    for keyword, values in _ssh_settings(Path(os.path.expanduser("~/.ssh/config"))):
        if keyword in ("host", "match"):
            fitting = [value for value in values if fnmatchcase(alias, value.lstrip("!").lower())]
            applies = keyword == "host" and bool(fitting) and all(v[0] != "!" for v in fitting)
        elif keyword == "hostname" and applies:
            return values[0].replace("%h", alias).lower()
    return alias


def _ssh_settings(file: Path, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    for line in read_text(file).splitlines():
        keyword, *values = line.replace("=", " ", 1).replace('"', "").split() or [""]
        if keyword.lower() == "include" and depth < MAX_INCLUDE_DEPTH:
            from glob import glob

            for value in values:
                pattern = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(value))
                for included in sorted(glob(pattern)):
                    yield from _ssh_settings(Path(included), depth + 1)
        elif values:
            yield keyword.lower(), values


def _settings(file: Path, git_dir: Path, depth: int = 0) -> Iterator[Setting]:
    """Each line of a git config file, and of the files that it includes."""
    section = name = ""
    for line in read_text(file).splitlines():
        line = line.strip()
        if line.startswith("["):
            header, _, line = line[1:].partition("]")
            section, _, name = header.partition(" ")
        key, _, value = (part.strip() for part in line.partition("="))
        if value.startswith('"'):
            value = value[1:].partition('"')[0]
        else:
            value = value.partition("#")[0].partition(";")[0].rstrip()
        setting = Setting(section.lower(), name.strip(' "'), key.lower(), value)
        if depth < MAX_INCLUDE_DEPTH and _includes(setting, git_dir):
            yield from _settings(file.parent / os.path.expanduser(value), git_dir, depth + 1)
        else:
            yield setting


def _includes(setting: Setting, git_dir: Path) -> bool:
    if setting.key != "path" or setting.section != "includeif":
        return (setting.section, setting.key) == ("include", "path")
    kind, _, pattern = setting.subsection.partition(":")
    pattern = os.path.expanduser(pattern) + "*" * pattern.endswith("/")
    fold = str.lower if kind == "gitdir/i" else str
    anchored = pattern if pattern.startswith("/") else f"*/{pattern}"
    return kind in ("gitdir", "gitdir/i") and fnmatchcase(fold(str(git_dir)), fold(anchored))
