"""What an issue's Markdown says of its acceptance criteria, parent and dependencies."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from ledger.schemas.issues import Criterion
from ledger.sources.repos.checkouts import normalise_remote

MAX_PARSED_CHARS = 65_536
"""GitHub allows no more. The rest of a longer body is kept, but not parsed."""

_MARKDOWN = MarkdownIt("commonmark")
_REFERENCE = (
    r"(?:(?P<url>https?://[^\s()<>]{1,300}?)/issues/|(?<![\w/&])(?P<path>[\w.-]+/[\w.-]+)?#)"
    r"(?P<number>\d{1,9})\b"
)
_RELATIONS = {
    "parent": r"parent(?: issue| epic)?|epic|part of|(?:sub-?(?:issue|task)|child) of|tracked in",
    "depends_on": r"depend(?:s|ent) (?:up)?on|dependenc(?:y|ies)|blocked (?:by|on)|requires"
    r"|prerequisites?|blockers?|waiting (?:on|for)",
    "blocks": r"blocks|blocking|unblocks|(?:required|needed) (?:by|for)",
}
_RELATION = "|".join(f"(?P<{name}>{words})" for name, words in _RELATIONS.items())
_LEAD = re.compile(
    rf"(?P<denied>(?:\bnot|n['\u2019]t|\bno longer|\bnever|\bno) (?:\w+ )?)?\b(?:{_RELATION})"
    r"[ :]*(?:issues? )?(?=#\d|https?://|[\w.-]+/[\w.-]+#)",
    re.IGNORECASE,
)
_NEXT = re.compile(rf"(?: ?\([^()]*\))?(?:[ ,&+]|and\b)*{_REFERENCE}")
_CRITERIA = re.compile(
    r"(?:acceptance|success|exit|completion) (?:criteri(?:a|on)|tests?)|acceptance"
    r"|definition of done|done when|ac|dod"
)
_TASKS = re.compile(r"|tasks?|to ?-?dos?|requirements")
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")


class Parsed(Struct):
    criteria: list[Criterion] = []
    parent: list[str] = []
    depends_on: list[str] = []
    blocks: list[str] = []


def parse(body: str, project: str) -> Parsed:
    """Code, quotations and comments say nothing. With no criteria, a plain task list stands in."""
    parsed, tasks = Parsed(), []
    for section, text, is_item in _passages(body[:MAX_PARSED_CHARS]):
        box = _CHECKBOX.match(text) if is_item else None
        words = " ".join(text[box.end() if box else 0 :].split())
        if words and is_item and _CRITERIA.fullmatch(section):
            parsed.criteria.append(Criterion(words, bool(box and box[1] != " ")))
        elif words and box and _TASKS.fullmatch(section):
            tasks.append(Criterion(words, box[1] != " "))
        if (heading := re.fullmatch(_RELATION, section)) and heading.lastgroup:
            getattr(parsed, heading.lastgroup).extend(_run_of_references(words, 0, project))
        prose = re.sub(r"`[^`]*`", "`", text)
        for lead in _LEAD.finditer(prose):
            if lead.lastgroup and not lead["denied"]:
                found = _run_of_references(prose, lead.end(), project)
                getattr(parsed, lead.lastgroup).extend(found)
    parsed.criteria = parsed.criteria or tasks
    return parsed


def _run_of_references(text: str, start: int, project: str) -> Iterator[str]:
    """The issues in a list such as `#1, #2 and other/repo#3` that begins at `start`."""
    while found := _NEXT.match(text, start):
        url = found["url"] or f"https://{project.rsplit('/', 2)[0]}/{found['path']}"
        home = normalise_remote(url) if found["url"] or found["path"] else project
        yield f"{home}#{int(found['number'])}"
        start = found.end()


def _passages(body: str) -> Iterator[tuple[str, str, bool]]:
    """Each paragraph's section title, its text, and whether it opens a list item."""
    section, quotes, is_headed = "", 0, False
    tokens = _MARKDOWN.parse(body)
    for index, token in enumerate(tokens):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if token.type != "inline" or quotes:
            continue
        text = _text(token)
        if tokens[index - 1].type == "heading_open":
            section, is_headed = _title(text), True
        elif token.level == 1:
            last = text.rpartition("\n")[2]
            title = _title(last)
            if _CRITERIA.fullmatch(title) or re.fullmatch(_RELATION, title):
                section, is_headed = title, False
            elif token.content.endswith("**") or not is_headed:
                section = title if token.content.endswith((":", "**")) else ""
        yield section, text, index > 1 and tokens[index - 2].type == "list_item_open"


def _title(text: str) -> str:
    return " ".join(re.findall(r"[a-z-]+", text.lower().partition("(")[0]))


def _text(inline: Token) -> str:
    """Without emphasis or what is struck out. A link to an issue reads as its address."""
    parts, in_link = [], False
    for child in inline.children or ():
        if child.type == "link_open" and re.search(r"/issues/\d+$", str(child.attrs["href"])):
            parts.append(str(child.attrs["href"]))
            in_link = True
        elif in_link:
            in_link = child.type != "link_close"
        elif child.type == "code_inline":
            parts.append(f"`{child.content}`")
        elif child.type.endswith("break"):
            parts.append("\n")
        elif child.type == "text":
            parts.append(child.content)
    return re.sub(r"~~[^~]*~~", "", "".join(parts))
