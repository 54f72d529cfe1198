"""Prompts are files, and one in the home's `prompts/` replaces the built-in one of its name."""

import os
from pathlib import Path

from ledger.errors import InvalidInputError
from ledger.home import Home

MAX_PROMPT_BYTES = 100_000

File = str | os.PathLike[str]


def find_prompt(home: Home, built_in: Path, given: File | None = None) -> str:
    """The text of the file that was `given`, else of the home's own, else of the built-in one."""
    own = home.root / "prompts" / built_in.name
    usual = own if own.exists() else built_in
    return read_prompt(usual if given is None else given)


def read_prompt(file: File) -> str:
    """The text, the same however an editor saved it."""
    path = Path(file).expanduser()
    try:
        too_long = path.stat().st_size > MAX_PROMPT_BYTES
        text = "" if too_long else path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise InvalidInputError(
            f"Could not read the prompt {path}: {getattr(error, 'strerror', error)}.",
            "A prompt is a UTF-8 text file.",
        ) from error
    if not text:
        problem = f"has over {MAX_PROMPT_BYTES:,} bytes" if too_long else "is empty"
        raise InvalidInputError(f"The prompt {path} {problem}.")
    return text
