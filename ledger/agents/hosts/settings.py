"""Our entries in a host's settings file, as functions from text to text."""

from collections.abc import Collection, Iterator
from typing import Any

from ledger.agents.hosts.command import is_ours
from ledger.agents.hosts.config_files import Document, JsonDocument, Place, open_document, value_at
from ledger.agents.hosts.protocol import Host

_EMPTY_GROUP: dict[str, Any] = {"hooks": []}
_IDLE_HANDLER = {"type": "command", "command": "true"}


class HookSettings:
    """Its methods raise `ValueError` for a text that is not what the host expects."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.events = list(host.hooks)

    def data(self, text: str) -> Any:
        return self._open(text).data()

    def commands(self, text: str) -> dict[str, str]:
        """Our command for each event that has one."""
        return {str(place[1]): command for place, command in _ours(self.data(text))}

    def parts(self, text: str) -> list[str]:
        """The keys that are there, of those that installing would otherwise add."""
        data = self.data(text)
        return [key for key in (*data, *(data.get("hooks") or ())) if key in self._our_keys()]

    def with_ours(self, text: str, command: str) -> str:
        document = self._open(text)
        # An entry keeps its place and its other keys, since a host's trust may follow both.
        self._remove(document, keeping=self.events)
        for place, old in _ours(document.data()):
            is_group = "hooks" in value_at(document.data(), place)
            handler = (*place, "hooks", 0) if is_group else place
            if old != command:
                document.replace((*handler, "command"), command)
            is_async = self.host.hooks[str(place[1])].is_async
            if is_async and "async" not in value_at(document.data(), handler):
                document.add(handler, "async", True)
        for key, value in self.host.preamble.items():
            if key not in document.data():
                document.add((), key, value)
        present = self.commands(document.text)
        for event, hook in self.host.hooks.items():
            if event not in present:
                self._add(document, event, self.host.entry(command, hook))
        return document.text

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        document, events = self._open(text), self.commands(text)
        self._remove(document, keeping=())
        for event in events:
            if not document.data()["hooks"][event] and event not in there_before:
                document.remove(("hooks", event))
        if not document.data()["hooks"] and "hooks" not in there_before:
            document.remove(("hooks",))
            for key, value in self.host.preamble.items():
                if key not in there_before and document.data().get(key) == value:
                    document.remove((key,))
        return document.text

    def is_blank(self, text: str) -> bool:
        return text.strip() in ("", "{}")

    def _add(self, document: Document, event: str, entry: Any) -> None:
        """Into the place that uninstalling left, if there is one."""
        entries = (document.data().get("hooks") or {}).get(event) or []
        if self.host.trusts_by_position and _EMPTY_GROUP in entries:
            document.replace(("hooks", event, entries.index(_EMPTY_GROUP)), entry)
        else:
            _append(document, event, entry)

    def _remove(self, document: Document, keeping: Collection[str]) -> None:
        """Ours go, but for the first of each event that is kept."""
        places = [place for place, _ in _ours(document.data())]
        first = {place[1]: place for place in reversed(places)}
        while extra := [
            place
            for place, _ in _ours(document.data())
            if place[1] not in keeping or place[:3] != first[place[1]][:3]
        ]:
            *within, index = place = extra[-1]
            is_last = index == len(value_at(document.data(), tuple(within))) - 1
            if is_last or not self.host.trusts_by_position:
                document.remove(place)
            else:
                document.replace(place, _IDLE_HANDLER if within[-1] == "hooks" else _EMPTY_GROUP)

    def _our_keys(self) -> set[str]:
        return {"hooks", *self.host.preamble, *self.events}

    def _open(self, text: str) -> Document:
        document = open_document(self.host.file, text, self.host.allows_comments)
        hooks = document.data().get("hooks")
        if not isinstance(hooks, dict | None):
            raise ValueError("`hooks` is not a mapping")
        for event in self.events:
            if hooks and not isinstance(hooks.get(event), list | None):
                raise ValueError(f"`hooks.{event}` is not a list")
        return document


def _ours(data: Any) -> Iterator[tuple[Place, str]]:
    """Each of our commands, with the place of the largest part that holds nothing else."""
    for event, entries in (data.get("hooks") or {}).items():
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            group = entry.get("hooks", [entry]) if isinstance(entry, dict) else None
            for inner, handler in enumerate(group) if isinstance(group, list) else ():
                if isinstance(handler, dict) and is_ours(handler.get("command")):
                    within: Place = ("hooks", inner) if len(group or ()) > 1 else ()
                    yield ("hooks", event, index, *within), handler["command"]


def _append(document: Document, event: str, entry: Any) -> None:
    steps: list[tuple[Place, str, Any]] = [
        ((), "hooks", {event: [entry]}),
        (("hooks",), event, [entry]),
    ]
    for container, key, value in steps:
        parent = value_at(document.data(), container)
        if parent.get(key) is None:
            if key in parent and isinstance(document, JsonDocument):
                document.remove((*container, key))
            document.add(container, key, value)
            return
    document.add(("hooks", event), None, entry)
