"""Cutting Markdown into passages that can be read alone, without narration or status reports."""

import re
from collections.abc import Iterator

from msgspec import Struct

from ledger.text.formats import one_line

MAX_PASSAGE_CHARS = 400
MAX_HEADING_CHARS = 70
MAX_QUOTE_CHARS = 120
GAP = "…"

_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#{1,6} +(.+)|(?:\d+\. )?\*\*([^*]+)\*\*:?$|\d+\. ([A-Z][\w ]+):$")
_ITEM = re.compile(r"(?:[-*+•]|\d+[.)]) +")
_NOT_PROSE = re.compile(r"[|>$<{}│├└┌]|[-=*_]{3}|.*─{3}|\[[ x]\]|[\w-]+-[bB]y: |🤖|- \[[ x]\]")
_PASTED = re.compile(r"(?m)(?<=\n\n)(?: {2,}(?![-*+•\d ]).+\n?)+")
"""People do not indent the paragraphs that they type. Programs indent what they print."""
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.) +(?=[^a-z])")
_NARRATION = re.compile(
    r"\W*(?:(?:now|first|next|then|so|ok|okay|good|great|but|and)\W+)*"
    r"(?:let me|let's|i'll|i will|i'm going to|i (?:also )?need to|i should|want me|would you"
    r"|shall i|should i|do you want|let me know|here(?:'s| is| are)|ready (?:to|for)|you can now"
    r"|(?:good|great|nice|fair) (?:question|catch|point|call|idea)\W*$"
    r"|(?:now )?i (?:can )?(?:see|understand|found|have)(?: it| the \w+(?: \w+)?)?(?: now)?\W*$"
    r"|(?:done|perfect|excellent|great|good|fixed|exactly|yes|pushed|committed)\W*$)"
    r"|.{0,60}\b(?:tests?|checks?|lint\w*|ci|builds?)\b.{0,25}\b(?:pass(?:e[sd]|ing)?|green|clean)\b"
    r".{0,30}$|.{0,30}\b(?:committed|pushed) (?:and|to|as)\b|.*\?\W*$"
    r"|.*\bi(?:'ll|'m (?:\w+ )?\w+ing)\b",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:(?:also|and|so|ok|okay|but|now),? )*(?:is|are|does|did|should|can(?! we)|could|what|how)\b"
    r"|.*\b(?:can|could|would) you\b|/\w",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:(?:you(?:'re| are| were) (?:absolutely )?right|(?:good|great) (?:question|catch|point)"
    r"|perfect|done|found (?:it|the \w+(?: \w+)?))(?:[.!,]| [-\u2014]) +)+",
    re.IGNORECASE,
)
_STOCK_HEADING = re.compile(
    r"(?i)(?:summary(?: of .*)?|key technical concepts|errors and fixes|problem solving)?"
)


class LessonPassage(Struct, frozen=True):
    """`text` leaves out markup and marks what else it skips. `quote` is its start, verbatim."""

    text: str
    quote: str


def passages(markdown: str, *, is_typed: bool = False) -> Iterator[LessonPassage]:
    """An agent's narration is left out, and so are a person's requests."""
    skipped = _REQUEST if is_typed else _NARRATION
    if is_typed:
        markdown = _PASTED.sub(f"{GAP}\n", markdown)
    elif courtesy := _COURTESY.match(markdown):
        markdown = markdown[courtesy.end() :]
    for heading, blocks in _sections(markdown):
        opening = "" if _STOCK_HEADING.fullmatch(heading) else f"{heading}: "
        held: list[str] = []
        for block in blocks:
            block = [GAP if skipped.match(it.replace("\u2019", "'")) else it for it in block]
            # A paragraph is split only if it does not fit in a passage of its own.
            fits = _length(block) <= MAX_PASSAGE_CHARS
            for part in [block] if fits else ([sentence] for sentence in block):
                if held and _length(held + part) > MAX_PASSAGE_CHARS:
                    lead_in = [held.pop()] if held[-1].endswith(":") and len(held[-1]) < 100 else []
                    yield from _passage(opening, held)
                    held = lead_in
                held += part
        yield from _passage(opening, held)


def _length(sentences: list[str]) -> int:
    return sum(len(sentence) + 1 for sentence in sentences)


def _passage(opening: str, sentences: list[str]) -> Iterator[LessonPassage]:
    if said := [sentence for sentence in sentences if sentence != GAP]:
        # A commit's subject or a list's item has no full stop, and would run into what follows.
        stopped = [re.sub(r"(?<=[\w`)])\Z", ".", sentence) for sentence in sentences[:-1]]
        text = " ".join([*stopped, sentences[-1]])
        text = re.sub(rf"{GAP}(?: {GAP})+", GAP, text).strip(f"{GAP} ")
        text = one_line(opening + text.replace("**", ""), MAX_PASSAGE_CHARS + MAX_HEADING_CHARS)
        yield LessonPassage(text, max(said, key=len).partition("\n")[0][:MAX_QUOTE_CHARS])


def _sections(markdown: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Under each heading, the sentences of each paragraph and list item."""
    blocks: list[str] = []
    heading, is_open = "", False
    for line in _FENCE.sub(f"\n{GAP}\n", markdown).splitlines():
        line = line.strip()
        if (titled := _HEADING.match(line)) and (line[0] == "#" or len(line) <= MAX_HEADING_CHARS):
            yield heading, [_SENTENCE_END.split(block) for block in blocks]
            heading = titled[titled.lastindex or 0].replace("**", "").rstrip(":.!")
            heading = one_line(re.sub(r"^\d+\. ", "", heading), MAX_HEADING_CHARS)
            blocks, is_open = [], False
        elif not line:
            is_open = False
        elif _NOT_PROSE.match(line):
            blocks.append(GAP)
            is_open = False
        elif is_open and not _ITEM.match(line):
            blocks[-1] += f"\n{line}"
        else:
            blocks.append(line)
            is_open = True
    yield heading, [_SENTENCE_END.split(block) for block in blocks]
