"""The sentences of one exchange that are worth quoting: wishes, conclusions and loose ends."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.exchanges import Exchange
from ledger.projectors.progress.wording import QUESTION_CHARS, last_remarks
from ledger.sources.records import Turn

STATEMENT_CHARS = 280
MIN_STATEMENT_WORDS = 4
MIN_CONCLUSION_TERMS = 3
REVIEW_CHANGES = 5
LASTING_CHANGES = 12
"""After more exchanges that edited, a review's findings, or anything, may well be out of date."""
MAX_LABEL_WORDS = 6


class Quote(Struct, frozen=True):
    """Words from the turn `ref`, which may be shortened."""

    text: str
    ref: str
    session: str
    time: datetime | None = None


def quote(turn: Turn, text: str) -> Quote:
    return Quote(text, turn.key or "", turn.session, turn.time)


def only_agrees(typed: str) -> bool:
    return len(typed.split()) <= MAX_LABEL_WORDS and (
        signs.agrees(typed) or signs.asks_chore(typed)
    )


def wishes_in(typed: str) -> list[str]:
    parts = (part for block in prose.blocks(typed) for part in prose.sentences(block.text))
    stated = (part for part in parts if "?" not in part and not re.match(r"\d+[.)] ", part))
    return [part for part in stated if signs.constrains(part) and _is_whole(part)]


def conclusions_in(exchange: Exchange) -> Iterator[Quote]:
    """While the agent is still at work, its remarks in passing are all that there is."""
    remarks = exchange.replies[:1] if exchange.is_finished else last_remarks(exchange, 20)[::-1]
    for remark in remarks:
        said = prose.statements(remark.text, in_passing=not exchange.is_finished)
        for block in said:
            label = block.headings[-1] if block.headings else ""
            is_labelled = signs.concludes(label) and not block.is_item
            parts = prose.sentences(block.text)
            first = (
                0
                if is_labelled
                else next((n for n, p in enumerate(parts) if signs.concludes(p)), None)
            )
            if first is None or signs.offers(parts[first]) or not _is_whole(parts[first]):
                continue
            first -= first > 0 and bool(re.match(r"(?:This|That|It|These|They|So)\b", parts[first]))
            kept = (part for part in parts[first : first + 2] if not part.endswith(":"))
            text = prose.shortened(" ".join(kept), STATEMENT_CHARS)
            if len(prose.terms(text)) < MIN_CONCLUSION_TERMS:  # "The fix is complete."
                continue
            option = prose.option_named(text, said) if "option" in text.lower() else ""
            meaning = (
                f" ({prose.shortened(option, QUESTION_CHARS)})" if option not in block.text else ""
            )
            yield quote(remark, f"{label}: " * is_labelled + text + meaning)
            break


def loose_ends(exchange: Exchange, is_fresh: bool, changes_since: int) -> Iterator[str]:
    """Each after its heading and a line break, if it has one.

    What was put off on purpose lasts longest. A review's findings fade as the code moves on.
    """
    if changes_since > LASTING_CHANGES:
        return
    is_review = not exchange.edits and changes_since <= REVIEW_CHANGES
    above = None
    for block in exchange.said:
        heading = _open_heading(block, is_review)
        if heading and (is_fresh or not signs.names_next(heading) or not changes_since):
            title = block.headings[-1]
            is_titled = heading != title and len(title.split()) > 2
            is_first = block.headings != above or (block.is_item and not is_titled)
            if is_first and not signs.denies_open(block.text[:60]) and "?" not in block.text[-2:]:
                text = f"{title}: {block.text}" if is_titled else block.text
                yield f"{heading}:\n{prose.shortened(text, STATEMENT_CHARS)}"
            above = block.headings
        elif is_fresh:
            parts = prose.sentences(block.text)
            for place, part in enumerate(parts):
                is_long_lead_in = part.endswith(":") and len(part) > prose.MAX_LABEL_CHARS
                if is_long_lead_in and not signs.dangles(part):
                    part = parts[place] = f"{part[:-1]}."  # It stands without its list.
                if signs.leaves_open(part) and not (signs.denies_open(part) or part[-1:] in "?:"):
                    yield prose.shortened(" ".join(parts[place : place + 2]), STATEMENT_CHARS)
                    break


def _open_heading(block: prose.Block, is_review: bool) -> str:
    for heading in reversed(block.headings):
        if signs.names_open_work(heading):
            return heading
        if signs.names_finished_work(heading) or signs.names_option(heading):
            return ""
    labels = (each for each in reversed(block.headings) if len(each.split()) <= MAX_LABEL_WORDS)
    return next(filter(signs.names_findings, labels), "") if is_review else ""


def _is_whole(sentence: str) -> bool:
    return len(sentence.split()) >= MIN_STATEMENT_WORDS and not sentence.endswith(":")


def distinct(quotes: Iterable[Quote]) -> list[Quote]:
    """Without those that say again what one before them says."""
    found: dict[str, Quote] = {}
    said: list[set[str]] = []
    for each in quotes:
        if not prose.repeats(each.text, said[-50:]):
            found.setdefault(each.text, each)
            said.append(prose.terms(each.text))
    return list(found.values())
