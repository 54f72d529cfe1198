"""The file in which each host's hooks are listed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from ledger.agents.hosts.git import Script, hook_file
from ledger.agents.hosts.hermes_engine import HermesSettings
from ledger.agents.hosts.protocol import AGENTS, GIT, Host, find_host
from ledger.agents.hosts.settings import HookSettings
from ledger.errors import InvalidInputError, NotFoundError
from ledger.home import PRIVATE_FILE, rewrite_file

_BOM = "\ufeff"
_EXECUTABLE = 0o755


class ConfigFile(Struct, frozen=True):
    """`level` is `user` or `project`. Texts have plain line feeds, whatever the file has."""

    agent: str
    level: str
    path: Path
    editor: HookSettings | Script

    def read(self) -> str:
        return self._stored().removeprefix(_BOM).replace("\r\n", "\n")

    def write(self, text: str) -> None:
        """The file keeps its BOM and line ends."""
        stored = self._stored()
        text = text.replace("\n", "\r\n") if "\r\n" in stored else text
        mode = _EXECUTABLE if self.agent == GIT else PRIVATE_FILE
        content = (_BOM * stored.startswith(_BOM) + text).encode()
        rewrite_file(self.path, content, mode=mode)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"{self.path} cannot be used: {error}.", "Nothing was changed. Fix that file."
            ) from error

    def _stored(self) -> str:
        return self.path.read_bytes().decode() if self.path.exists() else ""


def user_folder(host: Host) -> Path:
    moved = host.variable and os.environ.get(host.variable)
    home = (host.home_variable and os.environ.get(host.home_variable)) or Path.home()
    return Path(moved or Path(home, host.folder)).expanduser().absolute()


def found_agents() -> list[str]:
    """The agents that have run on this machine."""
    return [agent for agent in AGENTS if user_folder(find_host(agent)).is_dir()]


def site_of(agent: str, project: Path | None) -> ConfigFile | None:
    """None where the host has no such level. Git's hook is always that of a checkout."""
    if agent == GIT:
        path = hook_file(project or Path.cwd())
        return ConfigFile(GIT, "project", path, Script()) if path else None
    host = find_host(agent)
    if project is None:
        editor = HermesSettings(host) if agent == "hermes" else HookSettings(host)
        return ConfigFile(agent, "user", user_folder(host) / host.file, editor)
    if host.project_file is None:
        return None
    return ConfigFile(
        agent, "project", project / host.folder / host.project_file, HookSettings(host)
    )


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
