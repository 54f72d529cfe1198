"""Puts users' text into Markdown so that it stays text."""

import re

from ledger.text.formats import one_line

_MARKUP = re.compile(r"[\\<\[|`]|^#")


def escaped(text: str) -> str:
    """No markup, mention or reference. Forges find the last two even behind a backslash, so a word
    joiner breaks them. Simple code spans stay, in which nothing is live."""

    def defused(found: re.Match[str]) -> str:
        return found[1] or f"\\{found[0]}" + ("\u2060" if found[0] in "@#" else "")

    return re.sub(r"(?<![`\\])(`[^`]+`)(?!`)|[\\`*_\[\]<>&~|@#!$]", defused, one_line(text))


def literal(text: str) -> str:
    """One line that Markdown shows as written: no link, image, HTML or heading."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
