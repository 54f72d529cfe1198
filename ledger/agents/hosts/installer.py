"""Adding our hooks to the hosts' settings, and taking them out again."""

import difflib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ledger.agents.hosts.command import hook_command
from ledger.agents.hosts.config_paths import ConfigFile, found_agents, named_sites, site_of
from ledger.agents.hosts.hermes_engine import Plugin
from ledger.agents.hosts.protocol import AGENTS, GIT, find_host
from ledger.errors import InvalidInputError, LedgerError, NotFoundError
from ledger.sources import keys
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store

Folder = str | os.PathLike[str]
State = Literal["installed", "outdated", "absent", "unreadable"]

_FILE, _FOLDER = "the file", "the folder"


class SettingsChange(Struct, frozen=True):
    """`diff` is empty if the file needed no change. `next_step` is what is left for a person."""

    agent: str
    path: str
    diff: str
    next_step: str = ""


class HookStatus(Struct, frozen=True):
    """`outdated`: events are `missing`, or the command is another installation's or home's."""

    agent: str
    level: str
    path: str
    state: State
    commands: dict[str, str] = {}
    problem: str = ""
    missing: list[str] = []

    def install_command(self) -> str:
        where = " --project ." if self.level == "project" else ""
        return f"ledger hooks install {self.agent}{where}"


def install_hooks(
    store: Store, *agents: str, project: Folder | None = None, dry_run: bool = False
) -> list[SettingsChange]:
    """Add hooks for `agents`, or for all that are found, to the user's or a `project`'s settings.

    With a project, its git hook is among those found. If one file is refused, none is changed.
    """
    sites = _sites(agents, found_agents(), project)
    if not sites:
        raise NotFoundError("No agent was found.", f"Name one: {', '.join((*AGENTS, GIT))}.")
    plans = []
    for site in sites:
        with site.refusing():
            old = site.read()
            if site.agent == GIT and site.path.exists() and not os.access(site.path, os.X_OK):
                raise ValueError("it is not executable, so git ignores it")
            command = hook_command(store.home, site.agent)
            plans.append((site, old, site.editor.with_hooks(old, command), _missing(store, site)))
    for site, old, new, missing in [] if dry_run else plans:
        if new != old:
            if not site.editor.commands(old):
                _note_what_was_there(store, site, old)
            site.write(new)
        if missing:
            Plugin(site.path, store.home).install()
    return [
        _change(site, old, new, "" if site.agent == GIT else find_host(site.agent).next_step, files)
        for site, old, new, files in plans
    ]


def uninstall_hooks(
    store: Store, *agents: str, project: Folder | None = None, dry_run: bool = False
) -> list[SettingsChange]:
    """Remove the hooks from the settings of `agents`, or of all agents. Nothing is erased.

    With `project`, that folder's settings are changed instead of the user's.
    """
    plans = []
    for site in _sites(agents, AGENTS, project):
        with site.refusing():
            old, before = site.read(), _what_was_there(store, site)
            if site.editor.commands(old):
                plans.append((site, old, site.editor.without_hooks(old, before), before))
    for site, _, new, before in [] if dry_run else plans:
        if site.agent == "hermes":
            Plugin(site.path, store.home).uninstall()
        if site.editor.is_blank(new) and _FILE not in before and not site.path.is_symlink():
            site.path.unlink()
            if before and _FOLDER not in before:
                with suppress(OSError):
                    site.path.parent.rmdir()
        else:
            site.write(new)
        _receipt(store, site).unlink(missing_ok=True)
    return [_change(site, old, new) for site, old, new, _ in plans]


def hook_status(store: Store, *, project: Folder = ".") -> list[HookStatus]:
    """Return the state of each agent's hooks, in the user's settings and in `project`'s."""
    sites = _sites((), AGENTS, None)
    sites += [s for s in _sites((), AGENTS, project) if s.path not in {s.path for s in sites}]
    found = (_status(store, site) for site in sites)
    return [s for s in found if s.level == "user" or s.agent == GIT or s.state != "absent"]


def incomplete_hooks(store: Store) -> list[str]:
    """A line for each agent whose hooks lack an event, as those of an earlier release may."""
    return [
        f"{s.agent} has no hook for {', '.join(s.missing)}. Run `{s.install_command()}`."
        for s in hook_status(store)
        if s.missing
    ]


def _sites(
    named: Sequence[str], otherwise: Sequence[str], project: Folder | None
) -> list[ConfigFile]:
    root = None
    if project is not None:
        root = Path(project).expanduser().resolve()
        if not root.is_dir():
            raise InvalidInputError(f"{root} is not a folder.", "Give the project's checkout.")
        root = checkout.root if (checkout := find_checkout(root)) else root
    if named:
        return list(named_sites(named, root))
    agents = [*otherwise, GIT] if root else otherwise
    return [site for agent in agents if (site := site_of(agent, root))]


def _status(store: Store, site: ConfigFile) -> HookStatus:
    where = (site.agent, site.level, str(site.path))
    try:
        with site.refusing():
            commands = site.editor.commands(site.read())
            missing = commands and _missing(store, site)
    except (LedgerError, OSError) as error:
        return HookStatus(*where, "unreadable", problem=getattr(error, "message", str(error)))
    current = dict.fromkeys(site.editor.events, hook_command(store.home, site.agent))
    is_current = commands == current and not missing
    state: State = "installed" if is_current else "outdated" if commands else "absent"
    events = [event for event in current if commands and event not in commands]
    return HookStatus(*where, state, commands, missing=events)


def _missing(store: Store, site: ConfigFile) -> list[Path]:
    """The files of the host's plugin, if it has one, that are absent or out of date."""
    return Plugin(site.path, store.home).outdated() if site.agent == "hermes" else []


def _change(
    site: ConfigFile, old: str, new: str, next_step: str = "", files: Sequence[Path] = ()
) -> SettingsChange:
    # No lines of context: a settings file may hold keys.
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=0))
    if files:
        next_step += " It compacts with ledger while `context.engine` there is `ledger`."
    diff = [*lines[2:], *(f"+++ {path}" for path in files)]
    return SettingsChange(site.agent, str(site.path), "\n".join(diff), next_step)


def _receipt(store: Store, site: ConfigFile) -> Path:
    return store.home.state / "hooks" / keys.digest(site.path)


def _note_what_was_there(store: Store, site: ConfigFile, text: str) -> None:
    """An empty file or list looks the same whether we made it or found it."""
    there = [name for name, p in ((_FILE, site.path), (_FOLDER, site.path.parent)) if p.exists()]
    parts = [site.agent, *there, *site.editor.parts(text)]
    store.home.publish(_receipt(store, site), msgspec.json.encode(parts))


def _what_was_there(store: Store, site: ConfigFile) -> list[str]:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(_receipt(store, site).read_bytes(), type=list[str])
    return []
