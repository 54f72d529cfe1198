"""The commands. Each is a function, or a `Typer` of subcommands, in the module named beside it."""

from importlib import import_module
from typing import Any

GROUPS = {
    "Record": {
        "init": "install",
        "append": "record",
        "remember": "facts",
        "ingest": "record",
        "watch": "sync",
        "hooks": "install",
        "ignore": "repos",
    },
    "Read": {
        "project": "project",
        "resume": "resume",
        "search": "search",
        "show": "read",
        "why": "read",
        "blame": "blame",
        "log": "read",
        "diff": "history",
        "related": "checkout",
        "sql": "read",
        "status": "read",
    },
    "Decide": {
        "review": "facts",
        "approve": "facts",
        "reject": "facts",
        "deprecate": "facts",
        "edit": "facts",
        "repos": "repos",
        "mark": "history",
        "revert": "history",
        "rollback": "history",
        "erase": "history",
    },
    "Derive": {
        "derive": "derive",
        "replay": "derive",
        "study": "study",
        "compact": "compact",
        "mine": "checkout",
        "check": "checkout",
        "analyze": "analyze",
        "issues": "issues",
    },
    "Share": {
        "apply": "checkout",
        "export": "export",
        "sync": "sync",
        "machines": "sync",
        "mcp": "mcp_server",
        "ui": "ui",
    },
    "Maintain": {
        "verify": "maintain",
        "rebuild": "maintain",
        "doctor": "install",
        "model": "models",
    },
}


def load(name: str) -> Any:
    """The command of that name, or None. Only its own module is imported."""
    for modules in GROUPS.values():
        if name in modules:
            return getattr(import_module(f"ledger.commands.{modules[name]}"), name)
    return None
