"""Recognises the calls in which an agent asked ledger something.

What comes back is a copy of what is stored. Kept as history, it would crowd its original out of
search, and outlive that original's erasure.
"""

import re

from ledger.schemas.conversations import Action

_COMMANDS = (
    "init|append|remember|ingest|watch|hooks|ignore|project|search|show|why|log|diff|related|sql"
    "|status|repos|review|approve|reject|deprecate|edit|mark|revert|rollback|erase|derive|replay"
    "|study|compact|mine|check|analyze|issues|apply|export|sync|mcp|ui|verify|rebuild|doctor|model"
    "|resume|blame|machines"
)
"""Ours, as against those of the accounting program that has the same name."""

_LAUNCHERS = (
    r"env|g?timeout|time|nice|nohup|exec|command|sudo|xargs|watch|stdbuf|uvx?|pipx|poetry|pdm|hatch"
    r"|pipenv|pixi|rye|conda|(?:micro)?mamba|mise|direnv|nix|python[\d.]*|py|(?:ba|z|da|fi)?sh|pwsh"
    r"|powershell|cmd|wsl|ssh"
)
_OWN_COMMAND = (
    r"(?:^|[\n;&|({])[ \t]*(?:(?:if|then|else|do|while|!|\w+=\S*) +)*"
    rf"(?:(?:\S*[/\\])?(?:{_LAUNCHERS})(?:\.exe)? +(?:[^\s;&|]+ +){{0,12}})?"
    r"""(?:["'][^"'\n]*[/\\]|[^\s;&|]*[/\\]|["'])?ledger(?:\.exe|@\S+)?["']? +"""
    rf"""(?:-\S+ +(?:\S+ +)?){{0,4}}(?:{_COMMANDS})(?:$|[\s;&|)"'])"""
)
_OWN_TOOL = (
    r"(?:(?:^|[_.:/-])ledger(?:-\w+)?[_.:/]+|^ledger-)"
    r"(?:search|show|why|brief|blame|resume|diff|remember|(?:derive|study)_(?:next|submit))$"
)

_HERE_DOCUMENT_BODY = r"""(?s)(<<-? ?['"\\]?(\w+)[^\n]*)\n.*?(?:\n\t*\2\b|\Z)"""
_WRITTEN_FILE = r"""(?:>|\btee(?: -a)? |\s(?:-o|--output)[ =]) *["']?([^\s"';&|<>()]+)"""
_SAVED_BY_HOST = r"(?:saved to|written to|\bID):? ([^\s)]*\w)"
_NOTICE_CHARS = 500


def asks_ledger(tool: str, action: Action, target: str, script: object = None) -> bool:
    """Whether a call, or its `script`, uses one of ledger's MCP tools, or it runs our command."""
    if action != "run":
        names = re.findall(r"\btools\.(\w+)\(", script) if isinstance(script, str) else []
        return any("ledger" in name and re.search(_OWN_TOOL, name) for name in (tool, *names))
    return "ledger" in target and bool(
        re.search(_OWN_COMMAND, re.sub(_HERE_DOCUMENT_BODY, r"\1", target))
    )


class SavedOutput:
    """The files and background tasks that hold ledger's output, as one conversation goes on."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.names)

    def add(self, command: str, output: str) -> None:
        """Notes where a call to ledger sent its output, or where its host put it."""
        places = re.findall(_SAVED_BY_HOST, output[:_NOTICE_CHARS])
        self.names |= _file_names([*places, *re.findall(_WRITTEN_FILE, command)])

    def is_read_by(self, action: Action, target: str, arguments: str) -> bool:
        """A file that something else writes to holds our output no longer."""
        if action in ("run", "edit"):
            written = re.findall(_WRITTEN_FILE, target) if action == "run" else [target]
            self.names -= _file_names(written)
        words = re.findall(r"[\w.-]+", f"{target} {arguments}" if action != "run" else target)
        return action not in ("edit", "delegate") and not self.names.isdisjoint(words)


def _file_names(paths: list[str]) -> set[str]:
    return {re.split(r"[/\\]", path)[-1] for path in paths if not path.startswith("/dev/")}
