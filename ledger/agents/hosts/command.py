"""The command that hosts are given, and how to know it again."""

import os
import shlex
import sys
import sysconfig
from pathlib import Path

from ledger.home import Home


def program() -> list[str]:
    """With full paths: an agent may have neither our PATH nor our environment."""
    script = Path(sysconfig.get_path("scripts")) / "ledger"
    # -P: the agent's folder must not be searched for modules.
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "ledger"]


def hook_command(home: Home, agent: str) -> str:
    return shlex.join([*program(), "append", "--hook", agent, "--home", str(home.root)])


def is_ours(command: object) -> bool:
    """Whatever its paths. A longer shell line that someone built around it is theirs."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return False
    match words[3:] if words[1:3] == ["-P", "-m"] else words:
        case [program, "append", "--hook", _] | [program, "append", "--hook", _, "--home", _]:
            return Path(program).name == "ledger"
    return False


def home_of(command: str) -> Path:
    """Return the ledger home that a hook command writes to."""
    words = shlex.split(command)
    return Path(words[-1]) if words[-2] == "--home" else Home().root
