"""Finds Markdown's fenced code, and puts users' text into Markdown so that it stays text."""

import re
from collections.abc import Callable, Iterator

from ledger.text.formats import one_line

_MARKUP = re.compile(r"[\\<\[|`]|^#")
_FENCE = re.compile(r"(?m)^[ \t]*+(`{3,}+|~{3,}+)([^`\r\n]*+)(?=\r|$)")


def code_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Where each fenced block starts and ends, with its fences. One that is never closed is none.

    It takes linear time. A fence may be indented by any amount, as it is in a list.
    """
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening = None


def replace_code_blocks(text: str, new: str | Callable[[str], str] = "") -> str:
    """With `new`, or what it makes of the block, in the place of each fenced block."""
    pieces, done = [], 0
    for start, end in code_blocks(text):
        pieces += [text[done:start], new if isinstance(new, str) else new(text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def escaped(text: str) -> str:
    """No markup, mention or reference. Forges find the last two even behind a backslash, so a word
    joiner breaks them. Simple code spans stay, in which nothing is live."""

    def defused(found: re.Match[str]) -> str:
        return found[1] or f"\\{found[0]}" + ("\u2060" if found[0] in "@#" else "")

    return re.sub(r"(?<![`\\])(`[^`]+`)(?!`)|[\\`*_\[\]<>&~|@#!$]", defused, one_line(text))


def with_code(text: str) -> str:
    """One line with no markup but its simple code spans, and as few backslashes as that takes."""
    markup = r"(?<![`\\])(`[^`]+`)(?!`)|[\\`*\[<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+-]"
    return re.sub(markup, lambda found: found[1] or f"\\{found[0]}", one_line(text))


def literal(text: str) -> str:
    """One line that Markdown shows as written: no link, image, HTML or heading."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def plan_title(plan: str) -> str:
    """Its first heading, without a label such as "Plan:"."""
    heading = re.search(r"(?m)^#+ +(?:.{0,20}Plan: *)?(.+)", plan)
    return heading[1] if heading else ""
