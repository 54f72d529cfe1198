"""The commands. Each is a function, or a `Typer` of subcommands, in the module named beside it."""

from importlib import import_module
from typing import Any

PURPOSE = "Local, auditable memory for AI coding agents. Start with `ledger init`."
DAILY = {
    "init": "Import your agents' history, and connect them",
    "status": "What the ledger holds, and what needs attention",
    "search": "Find what was said, done or learned",
    "resume": "Where the work on this branch stands",
    "blame": "Which conversation wrote a line of code, and why",
    "remember": "Record a fact for future sessions",
    "review": "Decide what agents are told",
    "why": "Trace a statement to its evidence",
}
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
ELSEWHERE = {
    "undo": "`ledger revert ID` undoes one change, and `ledger rollback POINT` all since a point.",
    "forget": "`ledger reject ID` retires a fact, and `ledger erase` removes text for good.",
    "import": "`ledger init` imports your agents' history, and `ledger ingest PATH` any other.",
    "brief": "`ledger project bootstrap` prints the brief.",
    "uninstall": "`ledger hooks uninstall` disconnects your agents. Then remove the package, and "
    "if you wish the home that `ledger status` names.",
}
"""Words that people try, and that no spelling correction would lead to the right command."""


def load(name: str) -> Any:
    """The command of that name, or None. Only its own module is imported."""
    for modules in GROUPS.values():
        if name in modules:
            return getattr(import_module(f"ledger.commands.{modules[name]}"), name)
    return None


def overview() -> str:
    """One screen for `ledger --help`. It imports no command, so it is there at once."""
    others = {group: [n for n in names if n not in DAILY] for group, names in GROUPS.items()}
    return "\n".join(
        [
            "Usage: ledger [--home FOLDER] COMMAND [ARGS]...",
            f"\n{PURPOSE}\n",
            "Every day:",
            *(f"  {name:<10}{summary}" for name, summary in DAILY.items()),
            "\nOther commands:",
            *(f"  {group:<10}{' '.join(names)}" for group, names in others.items()),
            "\n`ledger COMMAND --help` explains one command, with an example.",
            "`ledger help` describes them all, and --version and --install-completion.",
        ]
    )
