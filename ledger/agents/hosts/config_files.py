"""Settings files, changed so that everything around the change keeps its bytes."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


def value_at(data: Any, place: Place) -> Any:
    for step in place:
        data = data[step]
    return data


class _Member(NamedTuple):
    name: str | int
    start: int
    value_start: int
    end: int


class JsonDocument:
    """Removing what was added gives back the very same text."""

    def __init__(self, text: str, allows_comments: bool = False) -> None:
        self.text = text if text.strip() else "{}\n"
        self.allows_comments = allows_comments

    def data(self) -> Any:
        return json.loads(self._plain(), object_pairs_hook=_without_repeats)

    def add(self, container: Place, key: str | None, value: Any) -> None:
        opening, members, closing = self._container(container)
        unit = self._indent()
        outer = "\n" + unit * len(container)
        label = "" if key is None else f"{json.dumps(key)}: "
        member = f"\n{label}{json.dumps(value, indent=unit)}".replace("\n", outer + unit)
        if members:
            self._splice(members[-1].end, members[-1].end, f",{member}")
        else:
            inside = self.text[opening + 1 : closing]
            self._splice(opening + 1, opening + 1, member + ("" if inside else outer))

    def replace(self, place: Place, value: Any) -> None:
        [member] = (m for m in self._container(place[:-1])[1] if m.name == place[-1])
        unit = self._indent()
        new = json.dumps(value, indent=unit).replace("\n", "\n" + unit * len(place))
        self._splice(member.value_start, member.end, new)

    def remove(self, place: Place) -> None:
        opening, members, closing = self._container(place[:-1])
        index = [member.name for member in members].index(place[-1])
        member = members[index]
        before = members[index - 1].end if index else opening + 1
        # Comments beside the member stay; the space in front of it, and one comma, go.
        start = before + len(self.text[before : member.start].rstrip())
        if len(members) == 1:
            blank = not (self.text[before:start] + self.text[member.end : closing]).strip()
            self._splice(start, closing if blank else member.end, "")
            return
        comma = self._plain().index(",", before if index else member.end)
        if "//" in self.text[before:start]:
            start = member.start
        for span in sorted([(comma, comma + 1), (start, member.end)], reverse=True):
            self._splice(*span, "")

    def _indent(self) -> str:
        first_level = re.search(r'\n([ \t]+)"', self._plain())
        return first_level[1] if first_level else "  "

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]

    def _plain(self) -> str:
        """The text with spaces for its comments."""
        if not self.allows_comments:
            return self.text
        return _STRING_OR_COMMENT.sub(lambda m: m[1] or re.sub(".", " ", m[0]), self.text)

    def _container(self, place: Place) -> tuple[int, list[_Member], int]:
        """Where it opens, its members, and where it closes."""
        text = self._plain()
        opening = _skip(text, 0)
        for step in place:
            opening = next(m.value_start for m in _members(text, opening) if m.name == step)
        return opening, list(_members(text, opening)), _decode_at(text, opening)[1] - 1


def _members(text: str, opening: int) -> Iterator[_Member]:
    at, index = _skip(text, opening + 1), 0
    while text[at] not in "]}":
        start, name = at, index
        if text[opening] == "{":
            name, at = _decode_at(text, at)
            at = _skip(text, at)
        end = _decode_at(text, at)[1]
        yield _Member(name, start, at, end)
        at, index = _skip(text, end), index + 1


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on which of two equal keys counts, so there is no safe one to change."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


class YamlDocument:
    """Only the lines of the top-level key that changes are written again."""

    def __init__(self, text: str) -> None:
        self.text = text

    def data(self) -> Any:
        return _load_yaml(self.text)

    def add(self, container: Place, key: str | None, value: Any) -> None:
        data = self.data()
        parent = value_at(data, container)
        if not parent and hasattr(parent, "fa"):
            parent.fa.set_block_style()
        if key is None:
            parent.append(value)
        else:
            parent[key] = value
        self._write(data, str(container[0] if container else key))

    def replace(self, place: Place, value: Any) -> None:
        data = self.data()
        value_at(data, place[:-1])[place[-1]] = value
        self._write(data, str(place[0]))

    def remove(self, place: Place) -> None:
        data = self.data()
        del value_at(data, place[:-1])[place[-1]]
        self._write(data, str(place[0]))

    def _write(self, data: Any, key: str) -> None:
        whole = _dump_yaml(data, self.text)
        start, end = _block(self.text, key)
        new_start, new_end = _block(whole, key)
        before = self.text[:start]
        gap = "\n" if before and not before.endswith("\n") else ""
        spliced = before + gap + whole[new_start:new_end] + self.text[end:]
        try:
            same = _load_yaml(spliced) == data
        except ValueError:
            same = False
        self.text = spliced if same else whole


Document = JsonDocument | YamlDocument
"""`data` raises `ValueError` for a text that cannot be parsed. With no key, `add` appends."""


def open_document(name: str, text: str, allows_comments: bool) -> Document:
    """Return the settings in a file of that name, or raise `ValueError`."""
    document = YamlDocument(text) if name.endswith(".yaml") else JsonDocument(text, allows_comments)
    if not isinstance(document.data(), dict):
        raise ValueError("it is not a mapping of settings")
    return document


def _block(text: str, key: str) -> tuple[int, int]:
    """A top-level key's lines, less the comments after its last value; else the text's end."""
    filler = r"(?:[ \t]*(?:#.*)?\n)*"
    found = re.search(rf"(?m)^{key}:.*\n?(?:{filler}(?:[ \t]+[^\s#]|- ).*\n?)*", text)
    return found.span() if found else (len(text), len(text))


def _load_yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        data = yaml.load(text)
    except YAMLError as error:
        # The full message quotes the line, and these files hold keys.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"invalid YAML at line {mark.line + 1 if mark else 1}") from error
    return {} if data is None else data


def _dump_yaml(data: Any, like: str) -> str:
    from ruamel.yaml import YAML

    own = like[slice(*_block(like, "hooks"))]
    nested = re.search(r"(?m)^\w.*:.*\n(?: *(?:#.*)?\n)*( +)\w", own + like)
    listed = re.search(r"(?m)^( *)\w.*:.*\n(?: *#.*\n)*\1( *)- ", own + like)
    offset = len(listed[2]) if listed else 2
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 2**20
    yaml.indent(mapping=len(nested[1]) if nested else 2, sequence=offset + 2, offset=offset)
    yaml.dump(data, stream)
    return stream.getvalue()
