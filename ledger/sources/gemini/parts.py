"""What Gemini CLI's and Qwen Code's transcripts share: the parts of a message in Google's API."""

import os
from functools import lru_cache
from typing import Any

from msgspec import Struct

from ledger.sources.decoding import text_of
from ledger.sources.gemini.habits import result_of
from ledger.sources.gemini.prompts import TypedInputs
from ledger.sources.inputs import Input
from ledger.sources.speakers import Markup
from ledger.sources.tools import Result
from ledger.text.values import nested


class Function(Struct, gc=False):
    """A call, or the response to one."""

    id: str | None = None
    name: str = "unknown"
    args: Any = None
    response: Any = None

    def result(self, tool: str) -> Result:
        error = nested(self.response, "error")
        return result_of(tool, text_of(error or nested(self.response, "output")), bool(error))


class Part(Struct, gc=False, rename="camel"):
    text: str | None = None
    thought: Any = None
    function_call: Function | None = None
    function_response: Function | None = None


Content = str | Part | list[str | Part] | None


def parts_of(content: Content) -> list[Part]:
    parts = content if isinstance(content, list) else [content]
    return [Part(part) if isinstance(part, str) else part for part in parts if part]


def words_of(content: Content) -> str:
    return "".join([part.text for part in parts_of(content) if part.text and not part.thought])


def folder_of(arguments: Any, cwd: str | None) -> str | None:
    """Where a command runs."""
    given = nested(arguments, "dir_path") or nested(arguments, "directory")
    if cwd and isinstance(given, str) and nested(arguments, "command"):
        return os.path.normpath(os.path.join(cwd, given))
    return cwd


@lru_cache(maxsize=2)  # A project's sessions are read one after another.
def typed_inputs(markup: Markup, history: Input | None) -> TypedInputs:
    return TypedInputs(markup, history.read() if history else b"")
