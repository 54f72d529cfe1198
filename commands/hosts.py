"""Commands that set up the agents' hooks and check them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import agrees, note, present
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import table

if TYPE_CHECKING:
    from ledger.agents.doctor import Diagnosis
    from ledger.agents.hosts.installer import HookStatus, SettingsChange

hooks = Typer(
    no_args_is_help=True,
    help="Connect your agents, so that memory fills and serves itself.\n\n"
    "Example: `ledger hooks install`",
)

Agents = Annotated[
    list[str] | None,
    Argument(help="claude-code, codex, cursor, gemini, hermes or git. By default, all found."),
]
Project = Annotated[
    Path | None, Option(metavar="FOLDER", help="That project's settings, not your own.")
]
Checkout = Annotated[Path, Option(metavar="FOLDER", help="The project to look at too.")]


@hooks.command()
def install(
    agents: Agents = None,
    project: Project = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Add ledger's hooks to your agents' settings. All else in them stays as it is.

    Example: `ledger hooks install claude-code git`
    """
    changes = Ledger().install_hooks(*_named(agents), project=project, dry_run=dry_run)
    present(changes, as_json, lambda _: _changes(changes, dry_run, "added to"))


@hooks.command()
def uninstall(
    agents: Agents = None,
    project: Project = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Take ledger's hooks out again. What was recorded stays.

    Example: `ledger hooks uninstall --project .`
    """
    changes = Ledger().uninstall_hooks(*_named(agents), project=project, dry_run=dry_run)
    present(changes, as_json, lambda _: _changes(changes, dry_run, "removed from"))


@hooks.command()
def status(project: Checkout = Path(), as_json: options.AsJson = False) -> None:
    """Show which agents have ledger's hooks.

    Example: `ledger hooks status`
    """
    present(Ledger().hook_status(project=project), as_json, _statuses)


def doctor(project: Checkout = Path(), as_json: options.AsJson = False) -> None:
    """Run a short conversation through each installed hook, and say how to fix what fails.

    It exits with 1 if anything does.

    Example: `ledger doctor`
    """
    found = Ledger().doctor(project=project)
    present(found, as_json, _diagnoses)
    if not all(diagnosis.ok for diagnosis in found):
        raise SystemExit(1)


def offer_hooks(ledger: Ledger, agreed: bool) -> None:
    """The last step of `init`. Without a terminal or a yes, it changes nothing."""
    from ledger.agents.hosts.config_paths import found_agents

    absent = {s.agent for s in ledger.hook_status() if (s.level, s.state) == ("user", "absent")}
    agents = [agent for agent in found_agents() if agent in absent]
    if not agents:
        return
    question = f"\nInstall hooks for {', '.join(agents)}, to capture sessions and brief new ones?"
    if agreed or (sys.stdin.isatty() and agrees(question)):
        note(_changes(ledger.install_hooks(*agents), False, "added to"))
    else:
        gap = "" if sys.stdin.isatty() else "\n"
        note(f"{gap}`ledger hooks install` connects {', '.join(agents)} to this memory.")


def _named(agents: list[str] | None) -> list[str]:
    return [options.agent_name(agent) for agent in agents or ()]


def _changes(changes: "list[SettingsChange]", dry_run: bool, done: str) -> str:
    lines = []
    for change in changes:
        if not change.diff:
            lines.append(f"{change.agent}: hooks are already in {change.path}")
        elif dry_run:
            lines += [f"{change.agent}: hooks would be {done} {change.path}", change.diff]
        else:
            lines.append(f"{change.agent}: hooks {done} {change.path}")
            lines += [f"  {change.next_step}"] if change.next_step else []
    return "\n".join(lines) or "No hooks are installed there."


def _statuses(found: "list[HookStatus]") -> str:
    rows = ([status.agent, status.level, status.state, status.path] for status in found)
    notes = [status.problem for status in found if status.problem]
    for status in (status for status in found if status.state == "outdated"):
        lacks = status.missing and f"has no hook for {', '.join(status.missing)}"
        why = lacks or "is set up for another program, release or home"
        notes.append(f"{status.agent} {why}. Run `{status.install_command()}`.")
    return "\n\n".join([table(["AGENT", "LEVEL", "HOOKS", "FILE"], rows), *notes])


def _diagnoses(found: "list[Diagnosis]") -> str:
    lines = []
    for diagnosis in found:
        mark = "ok    " if diagnosis.ok else "FAILED"
        lines.append(f"{mark}  {diagnosis.subject}: {diagnosis.finding}")
        lines += [f"        {diagnosis.advice}"] if diagnosis.advice else []
    return "\n".join(lines)
