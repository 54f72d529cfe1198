"""Draft scripts. They are never run, and every word taken from elsewhere is quoted."""

import re
import shlex
from collections.abc import Iterable, Sequence

from ledger.codebase.shell import Command
from ledger.text.formats import one_line

COMMENT_CHARS = 160
_HEADER = ("#!/usr/bin/env bash", "# A draft: read it before you run it.", "set -euo pipefail")
_QUOTES = "\"'"
_PLACEHOLDER = re.compile(r"<([A-Za-z][\w-]*)>|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)")


def script(lines: Iterable[str]) -> str:
    return "\n".join([*_HEADER, *lines]) + "\n"


def comment(text: str) -> str:
    return f"# {one_line(text, COMMENT_CHARS)}"


def quoted(env: Sequence[str], words: Sequence[str]) -> str:
    settings = (assignment.partition("=") for assignment in env)
    values = [f"{name}={shlex.quote(value.strip(_QUOTES))}" for name, _, value in settings]
    return " ".join([*values, *map(shlex.quote, words)])


def from_document(line: str, commands: Sequence[Command]) -> str:
    """A documented line. One that quoting would change stops the script until it is adapted."""
    plain = _PLACEHOLDER.sub("", line)
    is_simple = all(c.then in ("", "&&", ";") and not c.has_glob() for c in commands)
    if not is_simple or re.search(r"[$`<>~(){}]|^\s*(?:if|for|while|case)\b", plain):
        return f"exit 1  {comment(f'To adapt: {line}')}"
    return "\n".join(
        " ".join(filter(None, [quoted(command.env, []), *map(_with_variables, command.words)]))
        for command in commands
    )


def as_variables(line: str) -> str:
    """`<version>` as `${VERSION}`, which the shell would otherwise take for a redirection."""
    return _PLACEHOLDER.sub(
        lambda found: f"${{{found[1].upper().replace('-', '_')}}}" if found[1] else found[0], line
    )


def _with_variables(word: str) -> str:
    parts, start = [], 0
    for found in _PLACEHOLDER.finditer(word):
        before = word[start : found.start()]
        parts += [before and shlex.quote(before), f'"${{{found[2] or found[3]}:?}}"']
        start = found.end()
    rest = word[start:]
    return "".join(parts) + (shlex.quote(rest) if rest or not parts else "")
