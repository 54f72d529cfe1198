"""Finding out whether the hooks work, by running them."""

import json
import os
import shlex
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ledger.agents.hooks.catch_up import catch_up
from ledger.agents.hosts.command import home_of
from ledger.agents.hosts.config_paths import user_folder
from ledger.agents.hosts.installer import Folder, HookStatus, has_plugin, hook_status
from ledger.agents.hosts.protocol import GIT, TIMEOUT_SECONDS, Json, Sample, find_host
from ledger.agents.hosts.settings import HookSettings
from ledger.errors import LedgerError
from ledger.memory.audit.secrets import count_leaks
from ledger.memory.facts.remember import remember
from ledger.memory.inspection.unreadable import unreadable_calls
from ledger.store import Store
from ledger.store.health import health
from ledger.text.formats import counted, minute, one_line
from ledger.text.values import as_mapping, nested

_FACT = "This fact is only here to try the hooks."
_TURNS = """
    SELECT (SELECT count(*) FROM messages WHERE session_id = $id)
         + (SELECT count(*) FROM tool_calls WHERE session_id = $id)
"""
_SAMPLE_TURNS = 3
_PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


class Diagnosis(Struct, frozen=True):
    """`advice` is the fix if it is not `ok`, and otherwise what cannot be checked from here."""

    subject: str
    ok: bool
    finding: str
    advice: str = ""


def doctor(store: Store, *, project: Folder = ".") -> list[Diagnosis]:
    """Catch up, check the home, and run a short conversation through each installed hook.

    The conversation goes to a scratch ledger, so this one holds no trace of it.
    """
    found = list(_own_health(store))
    present = [status for status in hook_status(store, project=project) if status.state != "absent"]
    if not present:
        found.append(Diagnosis("hooks", False, "None is installed.", "Run `ledger hooks install`."))
    with tempfile.TemporaryDirectory(prefix="ledger-doctor-") as folder:
        scratch = Store(Path(folder) / "home")
        if present:
            remember(scratch, _FACT)
        found += [_examine(store, scratch, status) for status in present]
        if present:
            catch_up(scratch)  # Waits for the process that the hooks started.
    return found


def _own_health(store: Store) -> Iterator[Diagnosis]:
    home, leaks = store.home, 0
    try:
        for folder in filter(Path.exists, (home.root, home.log, home.state, home.views)):
            tempfile.TemporaryFile(dir=folder).close()
        if home.root.exists():
            catch_up(store)
            leaks = count_leaks(store)
    except (OSError, LedgerError) as error:
        advice = f"Make {home.root} and its folders writable, and check the disk's free space."
        yield Diagnosis("home", False, f"It cannot be written: {error}", advice)
    else:
        yield Diagnosis("home", True, str(home.root))
        yield from _formats(store) if home.exists() else ()
    if leaks:
        finding = f"Older rules left secrets in {counted(leaks, 'event')}."
        yield Diagnosis("secrets", False, finding, "Run `ledger erase --secrets`.")
    for failure in health(home).failures:
        advice = "Fix that cause; `ledger verify` checks the log. This clears when it next works."
        yield Diagnosis("capture", False, str(failure), advice)


def _formats(store: Store) -> list[Diagnosis]:
    advice = "Upgrade ledger, and run `ledger ingest` on them before the agent deletes them."
    with store.read() as reading:
        found = unreadable_calls(reading)
    return [Diagnosis("transcripts", False, str(calls), advice) for calls in found]


def _examine(store: Store, scratch: Store, status: HookStatus) -> Diagnosis:
    agent = status.agent
    subject = agent if status.level == "user" or agent == GIT else f"{agent} (project)"
    reinstall = f"Run `{status.install_command()}`."
    try:
        if status.state == "unreadable":
            raise LedgerError(status.problem, "Fix that file.")
        if status.state == "plugin":
            finding = "Its plugin is switched on."
        else:
            _check_settings(store, status)
            finding = _round_trip(scratch, status) + _try_mcp(store, scratch, status)
            _check_consent(status)
    except LedgerError as error:
        return Diagnosis(subject, False, error.message, error.hint or reinstall)
    if agent == GIT:
        return Diagnosis(subject, True, finding)
    if last := health(store.home).last_capture.get(agent):
        return Diagnosis(subject, True, f"{finding} Last real capture: {minute(last)} UTC.")
    return Diagnosis(subject, True, f"{finding} No real capture yet.", find_host(agent).next_step)


def _check_settings(store: Store, status: HookStatus) -> None:
    path = Path(status.path)
    for home in map(home_of, status.commands.values()):
        if home != store.home.root:
            raise LedgerError(f"The hooks write to another ledger, {home}.")
    if status.agent == GIT:
        if not os.access(path, os.X_OK):
            raise LedgerError("Git ignores a hook that is not executable.", f"chmod +x {path}")
        return
    host = find_host(status.agent)
    if status.missing:
        raise LedgerError(f"{path} has no hook for {', '.join(status.missing)}.")
    if path.suffix == ".js":
        if status.state == "outdated":
            raise LedgerError(f"{path} is from another installation or release.")
        return
    if has_plugin(path, host.name):
        finding = "Its plugin is on too, so it has ledger's tools and skill twice."
        raise LedgerError(finding, "Run `claude plugin uninstall ledger@ledger`.")
    settings = HookSettings(host).data(path.read_text("utf-8-sig"))
    if settings.get("disableAllHooks") or nested(settings, "hooksConfig", "enabled") is False:
        raise LedgerError("All hooks are switched off.", f"Switch them on again in {path}.")


def _check_consent(status: HookStatus) -> None:
    """These hosts skip a hook that their user has not agreed to."""
    if status.agent == "hermes" and not _hermes_has_accepted(status):
        raise LedgerError("Hermes has not accepted the hooks yet.", find_host("hermes").next_step)
    if status.agent == "codex" and not _codex_trusts(status):
        raise LedgerError("Codex does not trust the hooks yet.", find_host("codex").next_step)


def _codex_trusts(status: HookStatus) -> bool:
    """It keeps trust in the user's settings, under `FILE:event_name:GROUP:HANDLER`."""
    with suppress(OSError, ValueError):
        settings = user_folder(find_host("codex")) / "config.toml"
        state = nested(tomllib.loads(settings.read_text("utf-8-sig")), "hooks", "state")
        places = (
            key.rsplit(":", 3) for key in as_mapping(state) if nested(state, key, "trusted_hash")
        )
        trusted = {(Path(file).resolve(), event.replace("_", "")) for file, event, *_ in places}
        return all((Path(status.path).resolve(), e.lower()) in trusted for e in status.commands)
    return False


def _hermes_has_accepted(status: HookStatus) -> bool:
    settings = HookSettings(find_host("hermes")).data(Path(status.path).read_text("utf-8-sig"))
    if settings.get("hooks_auto_accept") or os.environ.get("HERMES_ACCEPT_HOOKS"):
        return True
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads(Path(status.path).with_name("shell-hooks-allowlist.json").read_bytes())
        accepted = {(entry["event"], entry["command"]) for entry in listed["approvals"]}
        return accepted.issuperset(status.commands.items())
    return False


def _round_trip(scratch: Store, status: HookStatus) -> str:
    if status.agent == GIT:
        for command in status.commands.values():
            _run(scratch, command, {})
        return "The hook runs."
    session = f"doctor-{status.agent}-{status.level}"
    folder = str(scratch.home.root.parent)
    payloads = find_host(status.agent).payloads(Sample(session, folder, "Hello.", "true", "Done."))
    answers = [_run(scratch, status.commands[event], sent) for event, sent in payloads.items()]
    if _FACT not in "".join(answers[:2]):
        raise LedgerError("The hook ran, but gave no brief.")
    with scratch.read() as reading:
        if reading.column(_TURNS, id=session) != [_SAMPLE_TURNS]:
            raise LedgerError("The hooks ran, but the conversation was not captured.")
    return "In a trial, the brief arrived and a turn was captured."


def _try_mcp(store: Store, scratch: Store, status: HookStatus) -> str:
    if not status.mcp:
        return ""
    if (home := home_of(status.mcp)) != store.home.root:
        raise LedgerError(f"The MCP server reads another ledger, {home}.")
    if '"result"' not in _run(scratch, status.mcp, _PING, "MCP server"):
        raise LedgerError("The MCP server ran, but gave no answer.")
    return " MCP answers."


def _run(scratch: Store, command: str, payload: Json, name: str = "hook") -> str:
    words = [*shlex.split(command), "--home", str(scratch.home.root)]  # The last one counts.
    try:
        done = subprocess.run(
            words,
            input=json.dumps(payload) + "\n",
            capture_output=True,
            cwd=scratch.home.root.parent,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except OSError as error:
        raise LedgerError(f"{words[0]} cannot be run: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise LedgerError(f"{words[0]} gave no answer in {TIMEOUT_SECONDS} seconds.") from error
    if done.returncode or done.stderr or not done.stdout.startswith("{"):
        said = (done.stderr.strip() or f"exit status {done.returncode}, no answer").splitlines()[-1]
        raise LedgerError(f"The {name} failed: {one_line(said, 200)}")
    return done.stdout
