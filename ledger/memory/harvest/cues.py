"""Decides whether a fact's cue fits the moment. Hooks use this, so it imports little."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.codebase.shell import Command
    from ledger.projectors.recall import RecallTrigger
    from ledger.schemas.facts import Cue

GLOB = "<*>"
"""Stands for an argument with an unquoted `*`, `?` or `[`."""

NO_CD = "!<cd>"
"""The line must not have changed folder first."""


def matches(cue: "Cue | RecallTrigger", on: str, text: str) -> bool:
    """Whether `cue` fits `text`, which is a shell line, a path or a failure's output, as `on` says.

    A command cue starts with the program. In its words `*` stands for any text, and a leading `!`
    means that the word, flag or variable must be absent. A path cue also fits what is inside it.
    """
    if cue.on != on or not cue.words:
        return False
    if on == "error":
        lowered = text.lower()
        return all(word.lower() in lowered for word in cue.words)
    if on == "path":
        path = "/" + text.replace("\\", "/") + "/"
        return any(_fits_word(f"*/{word.strip('/')}/*", path) for word in cue.words)
    plain = (word for word in cue.words if word[:1] != "!" and word != GLOB)
    if not all(piece in text for word in plain for piece in word.split("*")):
        return False
    if GLOB in cue.words and not any(mark in text for mark in "*?["):
        return False
    from ledger.codebase.shell import split  # Compiling its pattern is most of what a hook spends.

    commands = split(text)
    return any(_fits_command(cue.words, one, commands[:at]) for at, one in enumerate(commands))


def names_path(cue: "Cue | RecallTrigger", line: str) -> bool:
    """Whether a shell line has an argument that looks like a path, and that a path cue fits."""
    if not any(piece in line for word in cue.words for piece in word.split("*") if piece):
        return False
    from ledger.codebase.shell import split

    words = (word for command in split(line) for word in command.words if " " not in word)
    return any(matches(cue, "path", word) for word in words if "/" in word or "." in word)


def _fits_command(wanted: Sequence[str], command: "Command", earlier: "list[Command]") -> bool:
    names = (command.words[0], command.program, *command.wrappers)
    if not any(_fits_word(wanted[0], name) for name in names):
        return False
    words = command.words[1:] + command.env
    words += [word.partition("=")[0] for word in words if "=" in word]
    if GLOB in wanted and command.has_glob():
        words.append(GLOB)
    for other in earlier:
        if other.program == "export":
            words += [word.partition("=")[0] for word in other.words[1:]]
        elif other.program in ("cd", "pushd") and NO_CD in wanted:
            return False
    return all(
        any(_fits_word(pattern.removeprefix("!"), word) for word in words)
        != pattern.startswith("!")
        for pattern in wanted[1:]
    )


def _fits_word(pattern: str, word: str) -> bool:
    if "*" not in pattern:
        return pattern == word
    first, *middle, last = pattern.split("*")
    if not word.startswith(first):
        return False
    rest = word[len(first) :]
    for piece in middle:
        if piece not in rest:
            return False
        rest = rest[rest.index(piece) + len(piece) :]
    return rest.endswith(last)
