"""Finds the examples in the manual and in the commands' help."""

import re
from typing import NamedTuple

from tests.docs.reference import DOCS, commands

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


class Example(NamedTuple):
    place: str
    lines: list[str]

    def __str__(self):
        return f"{self.place}: {self.lines[0]}"


def blocks(page, language):
    """The text of a page's fenced blocks whose language matches a pattern."""
    fenced = re.findall(r"^( *)```(\w*)\n(.*?)^\1```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for _, label, text in fenced if re.fullmatch(language, label)]


def shell_examples():
    """Each block of commands, and each command's example that no page has."""
    found = [
        Example(page.name, _lines(script))
        for page in PAGES
        for script in blocks(page, "sh|bash|shell") + list(map(_typed, blocks(page, "console")))
    ]
    on_a_page = {line for example in found for line in example.lines}
    for _, command in commands():
        lines = re.findall(r"`([^`]+)`", command.help.partition("Example:")[2].replace("\n", " "))
        if not on_a_page.issuperset(lines):
            found.append(Example("help", lines))
    return found


def _typed(session):
    return "\n".join(re.findall(r"^\$ (.*)", session, re.MULTILINE))


def _lines(script):
    lines = re.sub(r"\\\n *", "", script).splitlines()
    return [bare for line in lines if (bare := re.sub(r"(^|\s+)# .*", "", line).strip())]
