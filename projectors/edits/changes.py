"""What a tool call did to files, in a form that outlasts formatters."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

_LAYOUT = b" \t\r\"'`,;()\\*_"
"""What formatters add, drop or exchange."""
_BOM = "\ufeff"
_NEW = ("new_string", "new_str", "newString", "newText", "new_source", "code_edit")
_WHOLE = ("content", "contents", "file_text")
_OLD = ("old_string", "old_str", "oldString", "oldText")
# Compiled on first use, since most hooks need none of them.
_PATCH_HEADER = r"(?m)^\*\*\* (?:Add|Update|Delete) File: *(.+)\n(?:\*\*\* Move to: *(.+)\n)?"
_HERE_DOCUMENT = r"(?ms)^([^\n]*?)<<-? ?['\"\\]?(\w+)['\"]?([^\n]*)\n(.*?)^\t*\2\b"
_WRITTEN_TO = r"""(?:(?<![\d&>])>>?|\btee(?: -a)?) *["']?([^\s"';|&<>]+)"""


class FileChange(Struct, frozen=True, array_like=True):
    """`written` is all the new text, and `kept` are those of its lines that were there before.

    Lines are `squeezed`. A change that `is_whole` replaced the file, whatever that held.
    """

    path: str
    written: list[bytes]
    kept: list[bytes] = []
    removed: list[bytes] = []
    is_whole: bool = False

    @property
    def added(self) -> list[bytes]:
        return _without(self.written, self.kept)


def squeezed(text: str) -> list[bytes]:
    """Each line without spaces, quotes and the like. A blank one stays, so numbers hold."""
    return text.removeprefix(_BOM).encode(errors="replace").translate(None, _LAYOUT).split(b"\n")


def of_edit(path: str, arguments: dict[str, Any]) -> Iterator[FileChange]:
    """The changes of an editing tool, whichever agent's it is."""
    return (_change(*each) for each in replacements(path, arguments))


def replacements(path: str, arguments: dict[str, Any]) -> Iterator[tuple[str, str | None, str]]:
    """Each path, old text and new text of an editing tool. A whole file has None for the old."""
    texts = {name: value for name, value in arguments.items() if isinstance(value, str)}
    if isinstance(parts := arguments.get("edits"), list):
        for part in parts:
            yield from replacements(path, part) if isinstance(part, dict) else ()
    elif not texts.keys().isdisjoint(_NEW):
        old, new = (next(filter(None, map(texts.get, names)), "") for names in (_OLD, _NEW))
        yield path, old, new
    elif whole := next(filter(None, map(texts.get, _WHOLE)), ""):
        yield path, None, whole
    else:
        yield from _of_patch("\n".join(texts.values()))


def of_command(command: str) -> Iterator[FileChange]:
    """The files that a shell line writes out in full, as with `cat > FILE <<EOF`."""
    for before, _, after, body in re.findall(_HERE_DOCUMENT, command) if "<<" in command else ():
        if body.startswith("*** Begin Patch"):
            yield from (_change(*each) for each in _of_patch(body))
        elif re.search(r"\b(?:cat|tee)\b", before) and (
            target := re.search(_WRITTEN_TO, before + after)
        ):
            is_whole = ">>" not in target[0] and " -a" not in target[0]
            yield FileChange(target[1], _lines(body), is_whole=is_whole)


def arguments_of(stored: str) -> dict[str, Any]:
    """A stored call's `input`. An early release cut long values, but kept the JSON valid."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(stored, type=dict[str, Any])
    return {}


def _of_patch(patch: str) -> Iterator[tuple[str, str, str]]:
    _, *parts = re.split(_PATCH_HEADER, patch)
    for path, moved_to, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = body.split("\n")
        old, new = ("\n".join(x[1:] for x in lines if x[:1] in (sign, " ")) for sign in "-+")
        yield (moved_to or path).strip(), old, new


def _change(path: str, old: str | None, new: str) -> FileChange:
    if old is None:
        return FileChange(path, _lines(new), is_whole=True)
    before, after = _lines(old), _lines(new)
    removed = _without(before, after)
    return FileChange(path, after, _without(before, removed), removed)


def _lines(text: str) -> list[bytes]:
    return list(filter(None, squeezed(text)))


def _without(lines: list[bytes], others: list[bytes]) -> list[bytes]:
    return list((Counter(lines) - Counter(others)).elements()) if others else lines
