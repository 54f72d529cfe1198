"""Decides who spoke in a user turn, for transcript readers and hooks alike.

Hosts write much into the user's slot that no person typed. Each describes its own habits in a
`Markup`, and `who_spoke` applies the same steps to all of them.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from ledger.schemas.conversations import Role
from ledger.sources.text import clean, without_spans
from ledger.text.markdown import replace_code_blocks
from ledger.text.values import nested, strings_in

# Hosts name their tags in several words, on a line's start. No HTML element has such a name.
_HOST_STYLE_TAG = re.compile(r"^<([a-z][a-z\d]*(?:[-_][a-z\d]+)+)(?: [^<>\n]*)?>", re.MULTILINE)


class Markup(Struct, frozen=True, kw_only=True):
    """What one host writes into user turns. The last three are patterns for a text's start.

    `wrappers`: tags that are cut out with what they hold, wherever they stand.
    `unwrap`: finds the person's words in a template, such as the arguments of a command. It returns
    any other text as it is.
    `templates`: the whole text is the host's, and is dropped.
    `relays`: another agent or person wrote the text.
    `handovers`: an agent wrote the text to brief this one.
    """

    wrappers: tuple[str, ...] = ()
    unwrap: Callable[[str], str] = str
    templates: tuple[str, ...] = ()
    relays: tuple[str, ...] = ()
    handovers: tuple[str, ...] = ()


class Speech(Struct, frozen=True):
    """`text` is empty if the host wrote it all. If `scripted`, no person need have typed it."""

    role: Role
    text: str
    scripted: bool = False


def who_spoke(markup: Markup, *blocks: str, role: Role = "user", scripted: bool = False) -> Speech:
    """Reads the text blocks of one user turn.

    `role` and `scripted` are what the host's own fields say, such as that this is a subagent or a
    headless run. The text can take a turn away from the user, and never gives one to them.
    """
    texts = [text for block in blocks if (text := _without_host_text(markup, block))]
    text = "\n\n".join(texts)
    if role != "user":
        return Speech(role, text)
    if any(_starts_with(markup.relays, block) for block in texts):
        return Speech("other", text)
    if _starts_with(markup.handovers, text):
        return Speech("delegator", text)
    if "</" in text:
        # A wrapper that no table lists may be a newer host's or the person's own. Its text is kept,
        # and is not trusted as theirs.
        prose = replace_code_blocks(text, "code")
        outside = without_spans(prose, *dict.fromkeys(_HOST_STYLE_TAG.findall(prose)))
        if outside != prose:
            return Speech("user", text, True) if outside.strip() else Speech("other", text)
    return Speech("user", text, scripted)


def answered(question: Any, *answers: Any) -> Iterator[Speech]:
    """A dialog's question, then its answers. The model worded the options, which are `scripted`."""
    options = nested(question, "options")
    labels = [nested(each, "label") for each in options] if isinstance(options, list) else []
    if words := ", ".join(strings_in(list(answers))):
        yield Speech("assistant", "".join(strings_in(nested(question, "question"))))
        yield Speech("user", words, any(f", {label}, " in f", {words}, " for label in labels))


def _without_host_text(markup: Markup, block: str) -> str:
    text = markup.unwrap(clean(without_spans(block, *markup.wrappers))).strip()
    return "" if _starts_with(markup.templates, text) else text


def _starts_with(patterns: tuple[str, ...], text: str) -> bool:
    return bool(patterns and re.match("|".join(patterns), text))
