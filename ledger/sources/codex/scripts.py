"""Finds the tool calls in the JavaScript that Codex's `exec` tool runs, without running it.

Only what is written out can be read: literals, constants that hold them, and strings joined from
those. Any other value is left out of a call's arguments.
"""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

_TOKEN = re.compile(
    r"""\s+|//.*|/\*(?s:.*?)(?:\*/|\Z)|(
        "(?:[^"\\\n]++|\\(?s:.))*+"? | '(?:[^'\\\n]++|\\(?s:.))*+'? | `(?:[^`\\]++|\\(?s:.))*+`?
        | (?<=[(,=])/(?:[^/\\\n]++|\\.){1,200}+/ | [\w$]+ | &&|\|\||\?[.?]|[=!<>+]=+|=>|\S
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"\\(?:u\{(10[\dA-Fa-f]{4}|[\dA-Fa-f]{1,5})\}|u([\dA-Fa-f]{4})|x([\dA-Fa-f]{2})|(.))",
    re.DOTALL | re.ASCII,
)
_ESCAPE_OR_SLOT = re.compile(_ESCAPE.pattern + r"|\$\{(?P<slot>[^}]*)\}?", _ESCAPE.flags)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_WORDS = {"true": True, "false": False, "null": None}
_BRANCHES = frozenset({"if", "?", "&&", "||", "catch", "switch", "while", "for", "function"})
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_MAX_DEPTH = 20
_MAX_STRING_CHARS = 2**24


class ScriptCall(Struct):
    """`arguments` is None if they are computed. A `conditional` call may never have been made."""

    tool: str
    arguments: Any
    conditional: bool


class _ComputedError(Exception):
    """The value is known only when the script runs."""


def script_calls(source: str) -> list[ScriptCall]:
    return _Parser(source).calls()


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens = [token for token in _TOKEN.findall(source) if token]
        self.at = 0
        self.constants: dict[str, Any] = {}

    def calls(self) -> list[ScriptCall]:
        found, conditional = [], False
        for index, token in enumerate(self.tokens):
            conditional = conditional or token in _BRANCHES
            match self.tokens[index : index + 5]:
                case ["const" | "let" | "var", name, "=", *_]:
                    self.constants[name] = self._value_at(index + 3)
                case [name, "+=" | "=>", *_] | [name, ".", "push", *_] | [_, name, "of", *_]:
                    self.constants.pop(name, None)
                case [";" | "{", name, "=", *_]:
                    self.constants.pop(name, None)
                case ["tools", ".", name, "(", first]:
                    arguments = {} if first == ")" else self._value_at(index + 4)
                    found.append(ScriptCall(name, arguments, conditional))
                case ["tools", "[", name, "]", "("]:
                    found.append(
                        ScriptCall(name.strip("\"'`"), self._value_at(index + 5), conditional)
                    )
        return found

    def _value_at(self, index: int) -> Any:
        self.at = index
        with suppress(_ComputedError):
            return self._expression(0)
        return None

    def _peek(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def _accept(self, *tokens: str) -> bool:
        found = self.tokens[self.at : self.at + len(tokens)] == list(tokens)
        self.at += len(tokens) * found
        return found

    def _expression(self, depth: int) -> Any:
        value = self._term(depth)
        while self._accept("+"):
            value = _joined([value, self._term(depth)], "")
        if self._peek() in (".", "?.", "(", "[", "?", "??", "||", "&&", "*", "-", "/", "==="):
            raise _ComputedError
        return value

    def _term(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise _ComputedError
        raw = self._accept("String", ".", "raw")
        token = self._peek()
        self.at += 1
        value: Any
        if token.startswith(('"', "'", "`")):
            value = self._string(token, raw)
        elif token == "{":
            value = self._object(depth + 1)
        elif token == "[":
            value = []
            while not self._accept("]"):
                value.append(self._expression(depth + 1))
                self._accept(",")
        elif token.isdecimal() and len(token) < 19:
            value = int(token)
        else:
            value = _WORDS[token] if token in _WORDS else self._constant(token)
        if isinstance(value, list) and self._accept(".", "join", "("):
            value = _joined(value, self._expression(depth + 1))
            self._accept(")")
        return value

    def _object(self, depth: int) -> dict[str, Any]:
        members = {}
        while (name := self._peek()) and not self._accept("}"):
            start = self.at
            self.at += 2 * (self.tokens[start + 1 : start + 2] == [":"])
            try:
                members[name.strip("\"'")] = self._expression(depth)
            except _ComputedError:
                self.at = start
                self._skip_member()
            self._accept(",")
        return members

    def _skip_member(self) -> None:
        depth = 0
        while (token := self._peek()) and (depth > 0 or token not in (",", "}")):
            depth += (token in _OPENERS) - (token in _CLOSERS)
            self.at += 1

    def _constant(self, name: str) -> Any:
        if self.constants.get(name) is None:
            raise _ComputedError
        return self.constants[name]

    def _string(self, token: str, raw: bool) -> str:
        pieces, end, body = [], 0, token[1:-1]
        pattern = _ESCAPE_OR_SLOT if token[0] == "`" else _ESCAPE
        for found in pattern.finditer(body):
            pieces.append(body[end : found.start()])
            end = found.end()
            if found.lastgroup == "slot":
                pieces.append(self._constant(found["slot"].strip()))
            elif raw:
                pieces.append(found[0])
            elif found[4]:
                pieces.append(_ESCAPED.get(found[4], found[4]))
            else:
                pieces.append(chr(int(found[1] or found[2] or found[3], 16)))
        text = _joined([*pieces, body[end:]], "")
        # JavaScript escapes a character past U+FFFF as two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _joined(parts: list[Any], separator: Any) -> str:
    if not all(isinstance(part, str) for part in (*parts, separator)):
        raise _ComputedError
    if sum(map(len, parts)) + len(separator) * len(parts) > _MAX_STRING_CHARS:
        raise _ComputedError
    return str(separator.join(parts))
