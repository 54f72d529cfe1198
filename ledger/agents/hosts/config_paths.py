"""The files that connect each host: its hooks, its MCP server and its skill."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ledger.agents.hosts.command import hook_command, mcp_command
from ledger.agents.hosts.git import Script, hook_file
from ledger.agents.hosts.hermes_engine import HermesSettings
from ledger.agents.hosts.mcp_settings import NAME, McpSettings, TomlMcpSettings
from ledger.agents.hosts.own_files import ScriptPlugin, Skill
from ledger.agents.hosts.protocol import AGENTS, GIT, Host, find_host
from ledger.agents.hosts.settings import HookSettings
from ledger.errors import InvalidInputError, NotFoundError
from ledger.home import Home

Part = Literal["hooks", "mcp", "skill"]

_BOM = "\ufeff"


class ConfigFile(Struct, frozen=True):
    """One `part` of a connection, and the file that holds it. `level` is `user` or `project`."""

    agent: str
    level: str
    path: Path
    editor: HookSettings | Script | McpSettings | ScriptPlugin | Skill
    part: Part = "hooks"

    def stored(self) -> str | None:
        """The file's exact text, if there is a file."""
        return self.path.read_bytes().decode() if self.path.exists() else None

    def read(self) -> str:
        return plain(self.stored())

    def command(self, home: Home) -> str:
        if self.part == "mcp":
            return mcp_command(home, find_host(self.agent).mcp.arguments)
        return hook_command(home, self.agent)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"{self.path} cannot be used: {error}.", "Nothing was changed. Fix that file."
            ) from error


def plain(stored: str | None) -> str:
    """What editors work on: a text with no BOM, and with plain line feeds."""
    return (stored or "").removeprefix(_BOM).replace("\r\n", "\n")


def styled(text: str, like: str | None) -> str:
    """A plain text with the BOM and line ends of a stored one."""
    if like is None or text == plain(like):
        return text if like is None else like
    return _BOM * like.startswith(_BOM) + (text.replace("\n", "\r\n") if "\r\n" in like else text)


def user_folder(host: Host) -> Path:
    return _moved_folder(host) or _user_home(host) / host.folder


def found_agents() -> list[str]:
    """The agents that have run on this machine."""
    return [agent for agent in AGENTS if user_folder(find_host(agent)).is_dir()]


def site_of(agent: str, project: Path | None) -> ConfigFile | None:
    """The file for its hooks. None where it has no such level. Git's is always in a checkout."""
    if agent == GIT:
        path = hook_file(project or Path.cwd())
        return ConfigFile(GIT, "project", path, Script()) if path else None
    host = find_host(agent)
    editor: HookSettings | ScriptPlugin
    if host.file.endswith(".js"):
        editor = ScriptPlugin(list(host.hooks), "ask.js", f"{agent}.js")
    else:
        editor = HermesSettings(host) if agent == "hermes" else HookSettings(host)
    if project is None:
        return ConfigFile(agent, "user", user_folder(host) / host.file, editor)
    if host.project_file is None:
        return None
    return ConfigFile(agent, "project", project / host.project_file, editor)


def mcp_sites(hooks: ConfigFile) -> list[ConfigFile]:
    """The MCP server and the skill that go with these hooks.

    A project has none: its list of servers is shared, and ours names this machine's paths.
    """
    if hooks.level != "user":
        return []
    host = find_host(hooks.agent)
    folder, file = user_folder(host), host.mcp.file
    if file.startswith("~/"):
        servers = (_moved_folder(host) or _user_home(host)) / file.removeprefix("~/")
    else:
        servers = folder / file
    editor: McpSettings | ScriptPlugin
    if file.endswith(".js"):
        editor = ScriptPlugin([NAME], f"{host.name}-mcp.js")
    else:
        editor = TomlMcpSettings(host) if file.endswith(".toml") else McpSettings(host)
    skills = folder / host.skills if host.skills else _user_home(host) / ".agents/skills"
    return [
        ConfigFile(host.name, "user", servers, editor, "mcp"),
        ConfigFile(host.name, "user", skills / NAME / "SKILL.md", Skill(), "skill"),
    ]


def named_sites(agents: Sequence[str], project: Path | None) -> Iterator[ConfigFile]:
    for agent in dict.fromkeys(agents):
        if site := site_of(agent, project):
            yield site
        elif agent == GIT:
            raise NotFoundError(
                f"{project or Path.cwd()} is in no git repository.", "Run this in a checkout."
            )
        else:
            raise InvalidInputError(f"{agent} has no project settings.", "Leave out --project.")


def _moved_folder(host: Host) -> Path | None:
    variable, _, subfolder = (host.variable or "").partition("/")
    moved = os.environ.get(variable)
    return Path(moved, subfolder).expanduser().absolute() if moved else None


def _user_home(host: Host) -> Path:
    return Path(os.environ.get(host.home_variable or "") or Path.home()).expanduser().absolute()
