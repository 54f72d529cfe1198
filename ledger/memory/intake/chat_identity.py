"""Tells apart plain chat files that open alike, and knows again one that has grown.

Such a file is known only by how it opens, and its reader sees one file at a time.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from ledger.memory.intake.units import Options, Result, Unit, prepare
from ledger.sources import chat
from ledger.sources.inputs import Input
from ledger.store import Store

_MESSAGE_KEY = f"{chat.SOURCE}:m:"
_PATHS = "SELECT id, path FROM session_heads WHERE source = $source"
_KEYS = "SELECT key FROM live.message_recorded WHERE session = $session"


class ChatIdentifier:
    def __init__(self, store: Store, options: Options) -> None:
        self.store = store
        self.options = options
        self._longest: dict[str, Input] = {}

    def disambiguate(self, input: Input, results: Iterable[Result]) -> Iterator[Result]:
        """A chat that parts from its namesake is read again, and known by all up to that point."""
        for result in results:
            if isinstance(result, Unit) and (grown := self._grown_from_one(input, result)):
                yield grown
                continue
            while isinstance(result, Unit) and (opening := self._parting(input, result)):
                input = replace(input, opening_messages=opening)
                result = self._unit(input) or result
            yield result

    def _grown_from_one(self, input: Input, unit: Unit) -> Unit | None:
        """A file that had a single message when it was first read keeps that session."""
        is_chat = unit.session and _message_keys(unit.keys)
        if not is_chat or unit.session in self._stored_paths or input.name not in self._files:
            return None
        grown = self._unit(replace(input, opening_messages=1))
        session = grown.session if grown else None
        return grown if session and self._stored_paths.get(session) == input.name else None

    def _parting(self, input: Input, unit: Unit) -> int | None:
        """How many messages it takes to tell the two apart. None for a copy, grown or not."""
        if not (unit.session and (own := _message_keys(unit.keys))):
            return None
        other = self._keys_from_other_files(unit.session, input)
        shared = next((place for place, key in enumerate(own) if key not in other), None)
        if shared is None:
            return None
        if other.issubset(own) or shared < input.opening_messages:
            self._longest[unit.session] = input
            return None
        return max(shared + 1, 2)

    def _keys_from_other_files(self, session: str, input: Input) -> set[str]:
        keys: list[str] = []
        if self._stored_paths.get(session, input.name) != input.name:
            with self.store.read() as reading:
                keys += reading.column(_KEYS, session=session)
        if session in self._longest and (unit := self._unit(self._longest[session])):
            keys += unit.keys
        return set(_message_keys(keys))

    def _unit(self, input: Input) -> Unit | None:
        return next((each for each in prepare(input, self.options) if isinstance(each, Unit)), None)

    @cached_property
    def _files(self) -> set[str]:
        return set(self._stored_paths.values())

    @cached_property
    def _stored_paths(self) -> dict[str, str]:
        if not self.store.home.exists():
            return {}
        with self.store.read() as reading:
            return dict(reading.execute(_PATHS, source=chat.SOURCE))


def _message_keys(keys: list[str]) -> list[str]:
    """Without those of a very long message's later parts."""
    return [key for key in keys if key.startswith(_MESSAGE_KEY) and "+" not in key]
