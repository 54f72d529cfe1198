"""The command that hosts are given, and how to know it again."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from ledger.home import Home


def program() -> list[str]:
    """With full paths: an agent may have neither our PATH nor our environment."""
    script = Path(sysconfig.get_path("scripts")) / "ledger"
    # -P: the agent's folder must not be searched for modules.
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "ledger"]


def hook_command(home: Home, agent: str) -> str:
    return shlex.join([*program(), "append", "--hook", agent, "--home", str(home.root)])


def mcp_command(home: Home, arguments: Sequence[str]) -> str:
    return shlex.join([*program(), "mcp", *arguments, "--home", str(home.root)])


def is_ours(command: object) -> bool:
    """Whatever its paths. A longer shell line that someone built around it is theirs."""
    match ledger_arguments(command):
        case ["append", "--hook", _] | ["append", "--hook", _, "--home", _]:
            return True
    return False


def ledger_arguments(command: object) -> list[str]:
    """What a shell line passes to ledger. Nothing, if it runs another program."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return []
    words = words[3:] if words[1:3] == ["-P", "-m"] else words
    return words[1:] if words and Path(words[0]).name == "ledger" else []


def home_of(command: str) -> Path:
    """Return the ledger home that a hook command writes to."""
    words = shlex.split(command)
    return Path(words[-1]) if words[-2] == "--home" else Home().root
