"""Connecting the hosts to a ledger, and disconnecting them again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ledger.agents.hosts.command import home_of
from ledger.agents.hosts.config_paths import (
    ConfigFile,
    Part,
    found_agents,
    mcp_sites,
    named_sites,
    site_of,
)
from ledger.agents.hosts.edits import Plan
from ledger.agents.hosts.hermes_engine import Plugin
from ledger.agents.hosts.own_files import ScriptPlugin, Skill
from ledger.agents.hosts.protocol import AGENTS, GIT, find_host
from ledger.agents.hosts.settings import HookSettings
from ledger.errors import InvalidInputError, LedgerError, NotFoundError
from ledger.home import Home
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store
from ledger.text.values import nested

Folder = str | os.PathLike[str]
State = Literal["installed", "plugin", "outdated", "absent", "unreadable"]


class SettingsChange(Struct, frozen=True):
    """`path` holds the agent's hooks, and `files` has the path of each part that changed.

    `diff` is empty if none did. `next_step` is what is left for a person.
    """

    agent: str
    path: str
    diff: str
    next_step: str = ""
    files: dict[Part, str] = {}


class HookStatus(Struct, frozen=True):
    """`outdated`: events are `missing`, or the command is another installation's or home's.

    `plugin`: ledger's plugin for Claude Code does the work. `mcp` is the command of our MCP server,
    where the agent has it.
    """

    agent: str
    level: str
    path: str
    state: State
    commands: dict[str, str] = {}
    problem: str = ""
    missing: list[str] = []
    mcp: str | None = None

    def install_command(self) -> str:
        where = " --project ." if self.level == "project" else ""
        return f"ledger hooks install {self.agent}{where}"

    def needs_connecting(self, home: Home) -> bool:
        """Whether `init` offers that. It does not take an agent away from another home."""
        is_here = all(home_of(command) == home.root for command in self.commands.values())
        return self.level == "user" and self.state in ("absent", "outdated") and is_here


def install_hooks(
    store: Store,
    *agents: str,
    project: Folder | None = None,
    mcp: bool = True,
    dry_run: bool = False,
) -> list[SettingsChange]:
    """Connect `agents`, or all that are found: hooks, and with `mcp` the MCP server and the skill.

    A `project`'s settings get hooks only, and its git hook is among those found. If one file is
    refused, none is changed.
    """
    sites = _sites(agents, found_agents(), project)
    if not sites:
        raise NotFoundError("No agent was found.", f"Name one: {', '.join((*AGENTS, GIT))}.")
    plan, changes, engines = Plan(store.home), [], []
    for site in sites:
        if not agents and _status(store, site).state == "plugin":
            changes.append(_change(plan, site))
            continue
        with site.refusing():
            if site.agent == GIT and site.path.exists() and not os.access(site.path, os.X_OK):
                raise ValueError("it is not executable, so git ignores it")
            for part in [site, *(mcp_sites(site) if mcp else ())]:
                plan.add(part)
            next_step = "" if site.agent == GIT else find_host(site.agent).next_step
            if engine_files := _engine_files(store, site):
                engines.append(Plugin(site.path, store.home))
                next_step += " It compacts with ledger while `context.engine` there is `ledger`."
        changes.append(_change(plan, site, next_step, engine_files))
    if not dry_run:
        plan.apply()
        for engine in engines:
            engine.install()
    return changes


def uninstall_hooks(
    store: Store, *agents: str, project: Folder | None = None, dry_run: bool = False
) -> list[SettingsChange]:
    """Take out all that `install_hooks` gave `agents`, or all agents. Nothing is erased.

    With `project`, that folder's settings are changed instead of the user's.
    """
    plan, sites = Plan(store.home), _sites(agents, AGENTS, project)
    leaving = {site.agent for site in sites}
    staying = [s for s in _sites((), AGENTS, None) if s.agent not in leaving and _commands(s)]
    shared = {part.path for site in staying for part in mcp_sites(site)}
    # The connected ones first, so that the shared skill is reported as theirs.
    for site in sorted(sites, key=lambda site: not _commands(site)):
        for part in reversed([site, *mcp_sites(site)]):
            if part.path not in shared:
                plan.remove(part)
    changes = [change for site in sites if (change := _change(plan, site)).diff]
    if not dry_run:
        for change in changes:
            if change.agent == "hermes":
                Plugin(Path(change.path), store.home).uninstall()
        plan.apply()
    return changes


def hook_status(store: Store, *, project: Folder = ".") -> list[HookStatus]:
    """Return the state of each agent's hooks, in the user's settings and in `project`'s."""
    found = (_status(store, site, with_mcp=True) for site in _all_sites(project))
    return [s for s in found if s.level == "user" or s.agent == GIT or s.state != "absent"]


def incomplete_hooks(store: Store) -> list[str]:
    """A line for each agent whose hooks lack an event, as those of an earlier release may."""
    return [
        f"{s.agent} has no hook for {', '.join(s.missing)}. Run `{s.install_command()}`."
        for s in (_status(store, site) for site in _all_sites("."))
        if s.missing
    ]


def has_plugin(site_path: Path, agent: str) -> bool:
    """Whether Claude Code's settings in that file switch ledger's plugin on."""
    if agent != "claude-code" or not site_path.is_file():
        return False
    settings = HookSettings(find_host(agent)).data(site_path.read_text("utf-8-sig"))
    return nested(settings, "enabledPlugins", "ledger@ledger") is True


def _all_sites(project: Folder) -> list[ConfigFile]:
    sites = _sites((), AGENTS, None)
    return sites + [s for s in _sites((), AGENTS, project) if s.path not in {s.path for s in sites}]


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


def _status(store: Store, site: ConfigFile, with_mcp: bool = False) -> HookStatus:
    where, editor = (site.agent, site.level, str(site.path)), site.editor
    try:
        with site.refusing():
            text = site.read()
            if not (commands := editor.commands(text)):
                state: State = "plugin" if has_plugin(site.path, site.agent) else "absent"
                return HookStatus(*where, state)
            command = site.command(store.home)
            is_current = set(commands.values()) == {command} and not _engine_files(store, site)
            if isinstance(editor, ScriptPlugin):
                is_current = editor.with_ours(text, command) == text
    except (LedgerError, OSError) as error:
        return HookStatus(*where, "unreadable", problem=getattr(error, "message", str(error)))
    events = editor.events if isinstance(editor, HookSettings) else commands
    missing = [event for event in events if event not in commands]
    is_current = is_current and set(commands) == set(events)
    servers = (_commands(part) for part in mcp_sites(site) if with_mcp and part.part == "mcp")
    mcp = next((command for server in servers for command in server.values()), None)
    state = "installed" if is_current else "outdated"
    return HookStatus(*where, state, commands, missing=missing, mcp=mcp)


def _commands(site: ConfigFile) -> dict[str, str]:
    with suppress(OSError, ValueError, RecursionError):
        return site.editor.commands(site.read())
    return {}


def _engine_files(store: Store, site: ConfigFile) -> list[Path]:
    """The files of Hermes's context engine that are absent or out of date."""
    return Plugin(site.path, store.home).outdated() if site.agent == "hermes" else []


def _change(
    plan: Plan, hooks: ConfigFile, next_step: str = "", engine_files: Sequence[Path] = ()
) -> SettingsChange:
    diff: list[str] = []
    files: dict[Part, str] = {"hooks": str(hooks.path)} if engine_files else {}
    for edit in (edit for edit in plan.edits if edit.site.agent == hooks.agent):
        files[edit.site.part] = str(edit.site.path)
        is_own_file = isinstance(edit.site.editor, Skill | ScriptPlugin)
        diff += [f"{'---' if edit.new is None else '+++'} {edit.site.path}"]
        diff += [] if is_own_file else edit.diff()
    diff += (f"+++ {path}" for path in engine_files)
    return SettingsChange(hooks.agent, str(hooks.path), "\n".join(diff), next_step, files)
