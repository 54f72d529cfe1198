"""Commands that set ledger up and check the setup: `init`, `hooks` and `doctor`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Typer

from ledger.agents.hosts.protocol import AGENTS, GIT
from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import agrees, note, present, progress_bar, say
from ledger.commands.parameters import Argument, Option
from ledger.commands.record import fail_on_refused_files, report_problems, summary
from ledger.errors import LedgerError
from ledger.text.formats import counted, table

if TYPE_CHECKING:
    from ledger.agents.doctor import Diagnosis
    from ledger.agents.hosts.installer import HookStatus, SettingsChange

_PARTS = {"hooks": "hooks", "mcp": "MCP server", "skill": "skill"}


def init(
    paths: Annotated[
        list[Path] | None, Argument(help="Histories to import. By default, all that are found.")
    ] = None,
    hooks: Annotated[
        bool | None,
        Option(help="Connect the agents found. By default, it asks.", show_default=False),
    ] = None,
) -> None:
    """Import your agents' history, show what was learned, and offer to connect them.

    With no history, it runs on a bundled example and keeps nothing.

    Example: `ledger init`
    """
    ledger = Ledger()
    if not paths:
        found = ledger.find_histories()
        for agent in dict(found):
            places = [path for name, path in found if name == agent]
            note(f"Found {agent} history in {os.path.commonpath(places)}")
        paths = [path for _, path in found]
    with progress_bar("Importing") as progress:
        report = ledger.ingest(*paths, progress=progress)
    if report.files or ledger.home.exists():
        note(summary(report))
        report_problems(report)
    if ledger.home.exists():
        if learned := ledger.read_checkouts():
            note(f"Found {counted(learned, 'lesson')} in commit messages and memory files.")
        _show_what_was_learned(ledger)
    else:
        fail_on_refused_files(report)
        _show_example()
    if hooks is not False:
        _offer_hooks(ledger, agreed=bool(hooks))
    _offer_model(ledger)
    fail_on_refused_files(report)


def _offer_model(ledger: Ledger) -> None:
    """Only a yes that is typed here spends tokens."""
    if not (offer := ledger.model_offer()):
        return
    note(
        f"\n{offer.agent} can read your coding sessions for decisions, causes and corrections.\n"
        f"They would go to its provider, on your own plan: about {offer.tokens:,} tokens for "
        f"{counted(offer.sessions, 'session')} so far,\n"
        f"in the background, newest first, at most {offer.daily_tokens:,} a day."
    )
    command = f"`ledger model use {offer.agent}`"
    if not sys.stdin.isatty():
        note(f"{command} switches that on.")
        return
    accept = agrees(f"Use {offer.agent} for that?")
    try:
        ledger.answer_model_offer(offer, accept=accept)
    except LedgerError as error:
        note(f"{error} Then run {command}.")
    else:
        started = "It has begun. `ledger status` shows progress; `ledger model clear` stops it."
        note(started if accept else f"You will not be asked again. {command} switches it on.")


def _show_example() -> None:
    from ledger.example import example_ledger

    note("No agent history was found, so this is the brief for a bundled example.\n\n")
    with example_ledger() as example:
        say(str(example.brief(repo=example.status().repos[0].repo)))
    note("\nNothing was stored. To import your own history: `ledger init PATH`")


def _show_what_was_learned(ledger: Ledger) -> None:
    repos = [entry.repo for entry in ledger.status().repos if entry.repo]
    brief = ledger.brief(repo=".")
    if not brief.sessions and repos:
        brief = ledger.brief(repo=repos[0])
    say(f"\n{brief}")
    if len(repos) > 1:
        note(f"\nThat is one of {len(repos)} repos; `ledger status` lists them.")
    note("\n`ledger project bootstrap` prints this brief in a checkout.")


hooks = Typer(
    no_args_is_help=True,
    help="Connect your agents, so that memory fills and serves itself.\n\n"
    "Example: `ledger hooks install`",
)

Agents = Annotated[
    list[str] | None,
    Argument(help=f"{', '.join(AGENTS)} or {GIT}. By default, all found."),
]
Project = Annotated[
    Path | None, Option(metavar="FOLDER", help="That project's settings, not your own.")
]
Checkout = Annotated[Path, Option(metavar="FOLDER", help="The project to look at too.")]


@hooks.command()
def install(
    agents: Agents = None,
    project: Project = None,
    mcp: Annotated[bool, Option(help="Also the MCP server, and the skill for it.")] = True,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Give your agents ledger's hooks, MCP server and skill. Their other settings stay as they are.

    Example: `ledger hooks install claude-code git`
    """
    changes = Ledger().install_hooks(*_named(agents), project=project, mcp=mcp, dry_run=dry_run)
    present(changes, as_json, lambda _: _changes(changes, dry_run, "added to"))


@hooks.command()
def uninstall(
    agents: Agents = None,
    project: Project = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Put your agents' settings back as they were. What was recorded stays.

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


def _offer_hooks(ledger: Ledger, agreed: bool) -> None:
    """The last step of `init`. Without a terminal or a yes, it changes nothing."""
    found = ledger.find_agents()
    statuses = ledger.hook_status() if found else []
    agents = [s.agent for s in statuses if s.agent in found and s.needs_connecting(ledger.home)]
    if not agents:
        return
    names = ", ".join(agents)
    question = (
        "\nHooks capture each session and brief the next; an MCP server and a skill let agents "
        "search.\n`ledger hooks uninstall` puts their settings back as they were.\n"
        f"Connect {names}?"
    )
    if not (agreed or (sys.stdin.isatty() and agrees(question))):
        gap = "" if sys.stdin.isatty() else "\n"
        note(f"{gap}`ledger hooks install` connects {names} to this memory.")
        return
    for agent in agents:  # One agent's broken settings do not keep the others out.
        try:
            note(_changes(ledger.install_hooks(agent), False, "added to"))
        except (LedgerError, OSError) as error:
            note(f"{agent} is not connected: {error} Then run `ledger hooks install {agent}`.")


def _named(agents: list[str] | None) -> list[str]:
    return [options.agent_name(agent) for agent in agents or ()]


def _changes(changes: "list[SettingsChange]", dry_run: bool, done: str) -> str:
    lines = []
    for change in changes:
        if not change.diff:
            lines.append(f"{change.agent}: already connected in {change.path}")
            continue
        verb = f"would be {done}" if dry_run else done
        lines += (
            f"{change.agent}: {_PARTS[part]} {verb} {path}" for part, path in change.files.items()
        )
        if dry_run:
            lines.append(change.diff)
        elif change.next_step and "hooks" in change.files:
            lines.append(f"  {change.next_step}")
    return "\n".join(lines) or "No hooks are installed there."


def _statuses(found: "list[HookStatus]") -> str:
    rows = ([s.agent, s.level, s.state, "yes" if s.mcp else "", s.path] for s in found)
    notes = [status.problem for status in found if status.problem]
    for status in (status for status in found if status.state == "outdated"):
        lacks = status.missing and f"has no hook for {', '.join(status.missing)}"
        why = lacks or "is set up for another program, release or home"
        notes.append(f"{status.agent} {why}. Run `{status.install_command()}`.")
    return "\n\n".join([table(["AGENT", "LEVEL", "HOOKS", "MCP", "FILE"], rows), *notes])


def _diagnoses(found: "list[Diagnosis]") -> str:
    lines = []
    for diagnosis in found:
        mark = "ok    " if diagnosis.ok else "FAILED"
        lines.append(f"{mark}  {diagnosis.subject}: {diagnosis.finding}")
        lines += [f"        {diagnosis.advice}"] if diagnosis.advice else []
    return "\n".join(lines)
