"""What the shell offers for a parameter whose values are not fixed by its type."""

from collections.abc import Callable, Iterable

from ledger.api import Ledger
from ledger.errors import LedgerError
from ledger.projectors.engine.view import all_views

Completer = Callable[[], Iterable[str]]


def _views() -> list[str]:
    return list(all_views())


def _marks() -> list[str]:
    try:
        return [mark.name for mark in Ledger().marks()]
    except (LedgerError, OSError):  # The shell would print it in the middle of the line.
        return []


def _agents() -> list[str]:
    from ledger.agents.hosts.protocol import AGENTS

    return list(AGENTS)


def _hook_sites() -> list[str]:
    from ledger.agents.hosts.protocol import AGENTS, GIT

    return [*AGENTS, GIT]


def _analyzers() -> list[str]:
    from ledger.analysis.analyzers import KINDS

    return list(KINDS)


def _targets() -> list[str]:
    from ledger.store.applied.targets import TARGETS

    return [*(target.name for target in TARGETS), "all"]


_EVERYWHERE: dict[str, Completer] = {
    "view": _views,
    "at": _marks,
    "agent": _agents,
    "agents": _hook_sites,
}
_IN_ONE_COMMAND: dict[tuple[str, str], Completer] = {
    ("diff", "start"): _marks,
    ("diff", "end"): _marks,
    ("rollback", "point"): _marks,
    ("analyze", "kind"): _analyzers,
    ("apply", "target"): _targets,
}


def completer(command: str, parameter: str) -> Completer | None:
    """What the shell offers for a parameter whose values are not fixed by its type."""
    return _IN_ONE_COMMAND.get((command, parameter)) or _EVERYWHERE.get(parameter)
