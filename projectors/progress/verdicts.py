"""The sentences of a reply that say what came of the work, wherever in it they stand."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ledger.projectors.progress import prose, signs

MAX_BLOCKS = 80
MIN_CUT_CHARS = 120
MIN_PROSE_WORDS = 3
FADING = 0.15
"""How much less each sentence is worth than the one before."""
MIN_WORTH = 0.3

_SEQUEL = re.compile(r"(?:This|That|It|These|They|So|But|However|Otherwise|Instead)\b")


class _Sentence(Struct, frozen=True):
    place: int
    text: str
    worth: float


def verdict(said: Sequence[prose.Block], max_chars: int, known: Sequence[str] = ()) -> str:
    """On one line and in their own order, without any that repeat what is `known`."""
    if len(said) > MAX_BLOCKS:
        said = [*said[: MAX_BLOCKS // 2], *said[-MAX_BLOCKS // 2 :]]
    if len(said) > 1 and said[0].text.startswith("That "):  # It speaks of the call before it.
        said = said[1:]
    sentences = list(_weighed(said, max_chars))
    heard = list(map(prose.terms, known))
    chosen: set[int] = set()
    line = ""
    for number in sorted(range(len(sentences)), key=lambda each: -sentences[each].worth):
        sentence = sentences[number]
        if chosen and sentence.worth < MIN_WORTH:
            break
        if prose.repeats(sentence.text, heard):
            continue
        longer = _joined(said, [sentences[each] for each in sorted({*chosen, number})])
        if chosen and len(longer) > max_chars:
            if len(line) > max_chars * 0.6:  # What still fits would only be short.
                break
            if number < max(chosen):  # The last can be cut to fit.
                continue
        chosen.add(number)
        heard.append(prose.terms(sentence.text))
        line = longer
    return prose.shortened(line, max_chars)


def _joined(said: Sequence[prose.Block], sentences: list[_Sentence]) -> str:
    texts: dict[int, str] = {}
    for each in sentences:
        texts[each.place] = f"{texts.get(each.place, '')} {each.text}".lstrip()
    for place, text in texts.items():
        if place + 1 not in texts:
            texts[place] = re.sub(r":$", "…" if signs.dangles(text) else ".", text)
    return prose.in_one_line(said, texts)


def _weighed(said: Sequence[prose.Block], max_chars: int) -> Iterator[_Sentence]:
    """Early ones are worth more, and so are those that are marked as a result or a failure."""
    rank, led = 0, 0.0
    headed: set[tuple[str, ...]] = set()
    for place, block in enumerate(said):
        for number, text in enumerate(_telling(block)):
            if _only_reassures(text):
                if rank:  # It may close a result, but is none.
                    yield _Sentence(place, text, MIN_WORTH)
                continue
            own_words = re.findall(r"[^\W\d]{2,}", re.sub(r"`[^`]*`|\S*[/_]\S*", "", text))
            is_prose = len(own_words) >= MIN_PROSE_WORDS
            labels = [text.partition(":")[0], *block.headings[-1:] * (block.headings not in headed)]
            headed.add(block.headings)
            worth = 1 / (1 + FADING * rank) - 0.2 * bool(number) - 0.3 * (not is_prose)
            if any(map(signs.names_problem, labels)):
                worth += 0.5
            else:
                is_claim = signs.reports_change(text) or signs.concludes(text)
                worth += 0 if block.is_item else 1.2 * (rank == 0) + 0.4 * is_claim
                worth += any(map(signs.names_verdict, labels))
            worth += 0.3 * any(map(signs.names_findings, labels[1:]))
            worth += 0.8 * (signs.admits_failure(text) and not signs.denies_open(text))
            worth = max(worth, led)
            led = worth * text.endswith(":")  # A lead-in is nothing without what it leads to.
            rank += is_prose
            most = max(MIN_CUT_CHARS, max_chars // 3 if block.is_item else max_chars * 3 // 4)
            yield _Sentence(place, prose.shortened(text, most), worth)


def _telling(block: prose.Block) -> list[str]:
    """Its sentences but for asides, each with those after it that need it to be understood."""
    if any(map(signs.names_aside, block.headings)):
        return []
    found: list[str] = []
    follows = False
    for sentence in prose.sentences(re.sub(r"^\d+[.)] ", "", block.text)):
        if _is_beside_the_point(sentence):
            follows = False
            continue
        plain = prose.without_listings(sentence).strip()
        if plain != sentence and not signs.dangles(plain):
            sentence = "" if _is_bare_label(plain) else re.sub(r":$", ".", plain)
        if follows and _SEQUEL.match(sentence):
            found[-1] += f" {sentence}"
        elif sentence:
            found.append(sentence)
        follows = bool(found) and not _only_reassures(sentence)
    return found


def _is_bare_label(lead_in: str) -> bool:
    """Such as "Per case:", which says nothing without its listing. "Checks passed:" does."""
    is_short = lead_in.endswith(":") and len(lead_in.split()) < MIN_PROSE_WORDS
    return is_short and not (lead_in.endswith("ed:") or signs.admits_failure(lead_in))


def _is_beside_the_point(sentence: str) -> bool:
    if signs.admits_failure(sentence):
        return False
    # "Ready to merge" is a review's verdict.
    asks = signs.offers(sentence.lower().replace("ready", ""))
    is_aside = signs.is_aside(sentence) and not signs.reports_change(sentence)
    return asks or is_aside or signs.announces(sentence) or signs.is_routine(sentence)


def _only_reassures(sentence: str) -> bool:
    return sentence != "No." and (signs.only_reassures(sentence) or signs.checks_pass(sentence))
