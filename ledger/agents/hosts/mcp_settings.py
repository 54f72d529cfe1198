"""Our entry in a host's list of MCP servers, as functions from text to text.

A server named `ledger` that the user has set up in another way is theirs, and is left alone.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Collection
from typing import Any

from ledger.agents.hosts.command import ledger_arguments
from ledger.agents.hosts.config_files import Document, open_document
from ledger.agents.hosts.protocol import Host, Json

NAME = "ledger"


class McpSettings:
    """Its methods raise `ValueError` for a text that is not what the host expects."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.key = host.mcp.key

    def commands(self, text: str) -> dict[str, str]:
        match self._servers(text).get(NAME):
            case {"command": str(program), "args": [*arguments]}:
                command = shlex.join([program, *map(str, arguments)])
                if ledger_arguments(command)[:-1] == ["mcp", *self.host.mcp.arguments, "--home"]:
                    return {NAME: command}
        return {}

    def parts(self, text: str) -> list[str]:
        return [self.key] if self.key in self._data(text) else []

    def with_ours(self, text: str, command: str) -> str:
        program, *arguments = shlex.split(command)
        fields = {"command": program, "args": arguments}
        if NAME not in self._servers(text):
            return self._add(text, self.host.mcp.options | fields)
        is_outdated = self.commands(text).get(NAME, command) != command
        return self._update(text, fields) if is_outdated else text

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        document = self._open(text)
        document.remove((self.key, NAME))
        if not document.data()[self.key] and self.key not in there_before:
            document.remove((self.key,))
        return document.text

    def is_blank(self, text: str) -> bool:
        return text.strip() in ("", "{}")

    def _add(self, text: str, entry: Json) -> str:
        document = self._open(text)
        if self.key not in document.data():
            document.add((), self.key, {NAME: entry})
        elif document.data()[self.key] is None:
            document.replace((self.key,), {NAME: entry})
        else:
            document.add((self.key,), NAME, entry)
        return document.text

    def _update(self, text: str, fields: Json) -> str:
        """The entry keeps its other keys, such as the tools that the user has approved."""
        document = self._open(text)
        for name, value in fields.items():
            document.replace((self.key, NAME, name), value)
        return document.text

    def _servers(self, text: str) -> Json:
        servers = self._data(text).get(self.key)
        if not isinstance(servers, dict | None):
            raise ValueError(f"`{self.key}` is not a mapping")
        return servers or {}

    def _data(self, text: str) -> Any:
        return self._open(text).data()

    def _open(self, text: str) -> Document:
        return open_document(self.host.mcp.file, text, self.host.allows_comments)


class TomlMcpSettings(McpSettings):
    """Ours is a table at the end of the file."""

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        """Its subtables go too, and the comments above the next table stay."""
        header = rf"^\[{self.key}\.{NAME}(?:\..+)?\].*\n?"
        line = r"(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s#\[].*\n?"
        rest = re.sub(rf"(?m)(?:^\n)?{header}(?:{line})*", "", text)
        if NAME in self._servers(rest):
            raise ValueError(f"`{self.key}.{NAME}` is not a table with a heading")
        return rest

    def _add(self, text: str, entry: Json) -> str:
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items()]
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        text += gap + "\n".join([f"[{self.key}.{NAME}]", *lines, ""])
        self._data(text)  # Servers that are listed inline cannot be added to.
        return text

    def _update(self, text: str, fields: Json) -> str:
        import tomlkit

        document: Any = tomlkit.parse(text)
        document[self.key][NAME].update(fields)
        return tomlkit.dumps(document)

    def _data(self, text: str) -> Any:
        return tomllib.loads(text)
