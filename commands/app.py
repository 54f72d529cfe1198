"""The commands as a typer application, for help, completion and all but the plainest calls."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from ledger.api import Ledger
from ledger.commands.parameters import declaration
from ledger.commands.table import GROUPS, PURPOSE, load
from ledger.errors import LedgerError
from ledger.projectors.engine.view import all_views


class _PlainHelp:
    """Keeps Python's types out of the help, where `--json <bool>` would seem to want a value."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for option in parameters:
            if isinstance(option, TyperOption) and option.is_flag:
                option.metavar = ""
        return parameters


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


class _InTableOrder(_Group):
    def list_commands(self, ctx: object) -> list[str]:
        return [name for names in GROUPS.values() for name in names if name in self.commands]


def build(called: str | None = None) -> typer.Typer:
    """The application, with only the command that was called if there is one of that name."""
    app = typer.Typer(
        cls=_InTableOrder,
        callback=_ledger,
        help=PURPOSE,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    table = [(group, name) for group, names in GROUPS.items() for name in names]
    for group, name in [row for row in table if row[1] == called] or table:
        command = load(name)
        if isinstance(command, typer.Typer):
            for info in (command.registered_callback, *command.registered_commands):
                if info and info.callback:
                    info.callback = _for_typer(info.callback)
            for subcommand in command.registered_commands:
                subcommand.cls = _Command
            app.add_typer(command, name=name, cls=_Group, rich_help_panel=group)
        else:
            app.command(name, cls=_Command, rich_help_panel=group)(_for_typer(command))
    return app


def _for_typer(command: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, with its parameters declared in typer's own terms."""
    wrapper: Any = wraps(command)(lambda **arguments: command(**arguments))
    declared = signature(command).parameters.values()
    parameters = [_translated(command.__name__, each) for each in declared]
    wrapper.__signature__ = signature(command).replace(parameters=parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper  # type: ignore[no-any-return]


def _translated(command: str, parameter: Parameter) -> Parameter:
    if (found := declaration(parameter)) is None:
        return parameter
    kind, declared = found
    settings = {"autocompletion": _completer(command, parameter.name), **declared.settings}
    info = getattr(typer, type(declared).__name__)(*declared.names, **settings)
    return parameter.replace(annotation=Annotated[kind, info])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"ledger {version('ledger')}")
        raise typer.Exit


def _ledger(
    home: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", envvar="LEDGER_HOME", help="Where the ledger is kept."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Declares the options that stand before any command."""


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


def _completer(command: str, parameter: str) -> Completer | None:
    """What the shell offers for a parameter whose values are not fixed by its type."""
    return _IN_ONE_COMMAND.get((command, parameter)) or _EVERYWHERE.get(parameter)
