"""Markdown as plain statements, each under its heading, and shortening that keeps the point."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, pairwise

from msgspec import Struct

from ledger.projectors.progress import signs
from ledger.text.english import EVERYDAY_STEMS, FILLER, stem
from ledger.text.formats import one_line
from ledger.text.markdown import replace_code_blocks

MAX_READ_CHARS = 20_000
MAX_LABEL_CHARS = 90
MAX_INLINE_CODE_CHARS = 120
MIN_BLOCK_CHARS = 140
REPEAT_SHARE = 0.7
GAP = "[…]"

_CODE = "\0"
_RULE = r"^[^─\n]*─{5,}`? *$"
_ASIDE = rf"^(?=[^─\n]*\w ─){_RULE}(?:[^─]*\n(?= *`?─){_RULE})?"
_DATA = r'^(?:[{\[] *["{].*[}\]]|</?\w+>)$|^[{\[]\n\s*["{](?s:.*?)(?:^[}\]]|\Z)'
_NOT_PROSE = re.compile(f"(?m){_ASIDE}|{_DATA}")
_HEADING = re.compile(r"(#{1,6}) +(.+)|(?:\d+\. )?\*\*([^*]+)\*\*:?(?: \([^)]*\):?)?$")
_ITEM = re.compile(r"(?:[-*+•]|(\d+)[.)]) +")
_LINK = re.compile(r"\[([^\[\]\n]+)\]\((?!https?:)[^()\s]*\)")
_LISTING = re.compile(r"(?:^|(?<=[:.]) )`(?=[^`]*(?:; |…))[^`]{40,}`")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b\d\.)(?<!^\d\d\.) +(?=[^a-z])"
)
_OPTION = re.compile(
    r"(?i)\b(?:option|approach|alternative)s? #?(\d|[a-e])\b|^\W*(\d|[a-e])\b(?!')(?:$|[,.)])"
)


class Block(Struct, gc=False):
    """A paragraph, a list's item with what is nested in it, or a table's row.

    `headings` stand above it, the outermost first. A line that leads into a list counts as one.
    """

    text: str
    headings: tuple[str, ...] = ()
    is_item: bool = False


def blocks(markdown: str) -> list[Block]:
    """Without JSON, and without asides that stand between a titled rule and a plain one."""
    if len(markdown) > MAX_READ_CHARS:
        markdown = f"{markdown[: MAX_READ_CHARS // 2]}\n\n{markdown[-MAX_READ_CHARS // 2 :]}"
    markdown = _NOT_PROSE.sub("\n", replace_code_blocks(markdown, _inline))
    lines = _LINK.sub(r"\1", markdown).splitlines()
    found: list[Block] = []
    headings: dict[int, str] = {}
    continues = False
    for raw, following in pairwise([*lines, ""]):
        line = raw.strip()
        is_header_row = line.startswith("|") and re.fullmatch(r"[\s|:-]+", following)
        if is_header_row or not re.search(r"[^\W_]", line):
            continues = False
            continue
        if line.startswith(_CODE):
            if found and found[-1].headings == tuple(headings.values()):
                found[-1].text += f" {line[1:]}"
            else:
                found.append(Block(line[1:], tuple(headings.values())))
            continues = False
            continue
        titled, item = _HEADING.match(line), _ITEM.match(line)
        is_nested = raw.startswith(("  ", "\t")) and found and found[-1].is_item
        if titled and not is_nested and (titled[1] or len(line) <= MAX_LABEL_CHARS):
            level = len(titled[1]) if titled[1] else 7
            headings = {above: text for above, text in headings.items() if above < level}
            headings[level] = _plain(titled[2] or line).rstrip(":")
            continues = False
        elif is_nested or (continues and not item and not line.startswith(("|", "**"))):
            joint = "; " if item and not found[-1].text.endswith((":", ".")) else " "
            found[-1].text += joint + _plain(line[item.end() :] if item else line)
        elif item or line.startswith("|"):
            if found and not found[-1].is_item and _leads_in(found[-1], headings):
                headings[8] = found.pop().text.rstrip(":")
            cells = line.strip("|").split("|") if not item else [line if item[1] else line[2:]]
            text = " — ".join(filter(None, map(_plain, cells)))
            found.append(Block(text, tuple(headings.values()), is_item=True))
            continues = bool(item)
        else:
            if found and found[-1].is_item and found[-1].headings == tuple(headings.values()):
                headings = {level: text for level, text in headings.items() if level < 7}
            found.append(Block(_plain(line), tuple(headings.values())))
            continues = True
    return found


def sentences(text: str) -> list[str]:
    """None ends inside code."""
    found: list[str] = []
    is_open, is_paired = False, text.count("`") % 2 == 0
    for part in _SENTENCE_END.split(text):
        if is_open:
            found[-1] += f" {part}"
        else:
            found.append(part)
        is_open ^= is_paired and part.count("`") % 2 == 1
    return found


def statements(markdown: str, *, in_passing: bool = False) -> list[Block]:
    """An agent's blocks, without filler. Said `in_passing`, "I'll…" only announces a call."""

    def is_empty(text: str) -> bool:
        narrates = in_passing and signs.announces(text) and not signs.concludes(text)
        return narrates or signs.is_filler(text)

    found = blocks(markdown)
    for block in found:
        block.text = " ".join(text for text in sentences(block.text) if not is_empty(text))
    return [block for block in found if block.text]


def digest(said: Sequence[Block], max_chars: int) -> list[str]:
    """Lines that hold its start, its end and what it leaves open, and then what fits."""
    is_short = sum(len(block.text) for block in said) <= max_chars
    block_chars = max_chars if is_short else max(MIN_BLOCK_CHARS, max_chars // 6)
    last = len(said) - 1

    def need(place: int) -> tuple[bool, bool, int]:
        block = said[place]
        is_open = any(map(signs.names_open_work, block.headings)) or signs.leaves_open(block.text)
        return place > 0, not (is_open or (place == last and not block.is_item)), place

    texts: dict[int, str] = {}
    headed: set[tuple[str, ...]] = set()
    for place in sorted(range(len(said)), key=need):
        block = said[place]
        text = one_line(block.text, block_chars * (1 if block.is_item else 2))
        size = (
            len(text) + 4 + (0 if block.headings in headed else len("".join(block.headings[-2:])))
        )
        if size <= max_chars or not texts:
            texts[place] = text
            headed.add(block.headings)
            max_chars -= size
    return list(_lines(said, texts))


def gist(said: Sequence[Block], max_chars: int) -> str:
    """How it opens, on one line, without listings or a first word that all went well."""
    texts = {place: without_listings(block.text) for place, block in enumerate(said[:30])}
    for place, whole in texts.items():
        texts[place] = " ".join(dropwhile(signs.only_reassures, sentences(whole)))
        if texts[place]:
            break
    if not any(texts.values()):
        texts = {place: block.text for place, block in enumerate(said[:30])}
    return shortened(in_one_line(said, texts), max_chars)


def in_one_line(said: Sequence[Block], texts: dict[int, str]) -> str:
    """The `texts` that stand for some of the blocks, by their places, each after its heading."""
    text = ""
    for line in _lines(said, {place: kept for place, kept in texts.items() if kept}):
        if line != GAP:
            joint = " " if not text or text.endswith((":", ".", "!", "?")) else "; "
            text += joint + line.removeprefix("- ")
    return text.lstrip()


def without_listings(text: str) -> str:
    return _LISTING.sub("", text)


def without_rules(markdown: str) -> str:
    return re.sub(f"(?m){_RULE}", "", markdown)


def shortened(text: str, max_chars: int) -> str:
    """One line, cut at the end of a sentence if that loses little."""
    line = one_line(text, max_chars)
    if not line.endswith("…"):
        return line
    whole = line.removesuffix(sentences(line)[-1]).rstrip()
    return whole if len(whole) > max_chars * 0.6 else re.sub(r"[;:,]?(?: \d+\.| —)?…$", "…", line)


def option_named(text: str, said: Sequence[Block]) -> str:
    """What "option 2", or a bare "2", stands for among the blocks that offered it."""
    if not (named := _OPTION.search(text)):
        return ""
    label = named[1] or named[2]
    titled = re.compile(rf"(?i)\W*(?:\d\. )?(?:option|approach|alternative) {label}\b")
    for block in said:
        if heading := next(filter(titled.match, block.headings), None):
            return f"{heading}: {block.text}"
        if titled.match(block.text):
            return block.text
    numbered = re.compile(rf"(?i){label}[.)] ")
    texts = (text for block in reversed(said) for text in (block.text, *block.headings[-1:]))
    return next(filter(numbered.match, texts), "")


def terms(text: str) -> set[str]:
    """The stems of the words that tell its subject from others."""
    words = re.findall(r"[^\W_]{3,}", text.lower())
    return {stem(word) for word in words if word not in FILLER} - EVERYDAY_STEMS


def repeats(text: str, earlier: Iterable[set[str]]) -> bool:
    """Whether it says again what one of the `earlier` texts says, which are given as `terms`."""
    own = terms(text)
    return bool(own) and any(len(own & other) >= REPEAT_SHARE * len(own) for other in earlier)


def _lines(said: Sequence[Block], texts: dict[int, str]) -> Iterator[str]:
    above: tuple[str, ...] = ()
    for place, block in enumerate(said):
        if place not in texts:
            if place - 1 in texts:
                yield GAP
            continue
        new = [h for h in block.headings[-2:] if h not in above and not signs.is_filler(h)]
        if new:
            yield f"{': '.join(new)}:"
        above = block.headings
        is_bare_item = block.is_item and not _ITEM.match(block.text)
        yield f"- {texts[place]}" if is_bare_item else texts[place]


def _leads_in(block: Block, headings: dict[int, str]) -> bool:
    is_label = block.text.endswith(":") and len(block.text) <= MAX_LABEL_CHARS
    is_above = block.headings == tuple(headings.values())
    return is_label and is_above and len(sentences(block.text)) == 1


def _inline(listing: str) -> str:
    """A listing goes on the sentence before it, by its start."""
    code = [line.strip() for line in listing.splitlines()[1:-1] if line.strip()]
    text = one_line("; ".join(code[:10]).replace("`", "'"), MAX_INLINE_CODE_CHARS)
    return f"{_CODE}`{text}`" if text else ""


def _plain(text: str) -> str:
    return " ".join(text.replace("**", "").split())
