"""All printing. Results go to stdout and notes to stderr, and stored text stays text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeVar

import msgspec

from ledger.errors import InvalidInputError

T = TypeVar("T")

# Stored text must not move the cursor, retitle the window or reorder a line.
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: f"\\u{code:04x}" for code in _CONTROLS if chr(code) not in "\n\t"}


def say(text: str) -> None:
    _write(sys.stdout, text)


def note(text: str) -> None:
    _write(sys.stderr, text)


def present(result: T, as_json: bool, render: Callable[[T], str]) -> None:
    """Print a result as JSON for scripts, or rendered for people."""
    if as_json:
        say(msgspec.json.format(_encode(result), indent=2).decode())
    else:
        say(render(result))


def inert(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def confirm(question: str, yes: bool) -> None:
    """Go on only if the user agrees, now or with `--yes`."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInputError("Nothing was changed.", "Add --yes to go ahead without a terminal.")
    if not agrees(question):
        note("Nothing was changed.")
        raise SystemExit(1)


def agrees(question: str) -> bool:
    print(f"{inert(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = ""
    try:
        answer = sys.stdin.readline()
    finally:
        if not answer.endswith("\n"):  # Ctrl-C and Ctrl-D leave the cursor on the question's line.
            note("\n")
    return answer.strip().lower() in ("y", "yes")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback for (done, total) that draws on stderr, or None if nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: the work may fork.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)


_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def _write(stream: TextIO, text: str) -> None:
    if text:
        stream.buffer.write((inert(text).removesuffix("\n") + "\n").encode(errors="replace"))
        stream.flush()
